/* An agent that keeps the news of an OutOfMemoryError from those loaded after it, as a busy machine can. */
#include <jvmti.h>
#include <unistd.h>

static void JNICALL hold(jvmtiEnv *jvmti, JNIEnv *jni, jint flags, const void *reserved, const char *description) {
    (void)jvmti, (void)jni, (void)flags, (void)reserved, (void)description;
    for (;;) pause();
}

// NOLINTNEXTLINE(readability-non-const-parameter): JVMTI fixes the signature.
JNIEXPORT jint JNICALL Agent_OnLoad(JavaVM *vm, char *options, void *reserved) {
    (void)options, (void)reserved;
    jvmtiEnv *jvmti = NULL;
    (*vm)->GetEnv(vm, (void **)&jvmti, JVMTI_VERSION_1_2);
    (*jvmti)->AddCapabilities(jvmti, &(jvmtiCapabilities){.can_generate_resource_exhaustion_heap_events = 1});
    (*jvmti)->SetEventCallbacks(jvmti, &(jvmtiEventCallbacks){.ResourceExhausted = hold}, sizeof(jvmtiEventCallbacks));
    return (*jvmti)->SetEventNotificationMode(jvmti, JVMTI_ENABLE, JVMTI_EVENT_RESOURCE_EXHAUSTED, NULL);
}
