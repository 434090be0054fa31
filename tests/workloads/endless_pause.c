/* An agent that never lets the JVM's first collection end. Load it after ours. */
#include <jvmti.h>
#include <unistd.h>

static void JNICALL hold(jvmtiEnv *jvmti) {
    (void)jvmti;
    for (;;) pause();
}

// NOLINTNEXTLINE(readability-non-const-parameter): JVMTI fixes the signature.
JNIEXPORT jint JNICALL Agent_OnLoad(JavaVM *vm, char *options, void *reserved) {
    (void)options, (void)reserved;
    jvmtiEnv *jvmti = NULL;
    (*vm)->GetEnv(vm, (void **)&jvmti, JVMTI_VERSION_1_2);
    (*jvmti)->AddCapabilities(jvmti, &(jvmtiCapabilities){.can_generate_garbage_collection_events = 1});
    (*jvmti)->SetEventCallbacks(jvmti, &(jvmtiEventCallbacks){.GarbageCollectionStart = hold},
                                sizeof(jvmtiEventCallbacks));
    return (*jvmti)->SetEventNotificationMode(jvmti, JVMTI_ENABLE, JVMTI_EVENT_GARBAGE_COLLECTION_START, NULL);
}
