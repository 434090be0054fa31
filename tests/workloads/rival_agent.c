/* Another profiler that wants the JVM's one allocation sampler: at load, or once the file in its option exists. */
#include <jvmti.h>
#include <pthread.h>
#include <stdio.h>
#include <unistd.h>

static JavaVM *java;
static jvmtiEnv *jvmti;
static char trigger[4096];

static int take_sampler(void) {
    jvmtiCapabilities wanted = {.can_generate_sampled_object_alloc_events = 1};
    if ((*jvmti)->AddCapabilities(jvmti, &wanted) != JVMTI_ERROR_NONE) return JNI_ERR;
    fputs("rival has the sampler\n", stderr);
    return JNI_OK;
}

static void *take_later(void *unused) {
    JNIEnv *jni = NULL;
    while (access(trigger, F_OK) != 0) usleep(10000);
    (*java)->AttachCurrentThreadAsDaemon(java, (void **)&jni, NULL);
    while (take_sampler() != JNI_OK) usleep(10000);
    (*java)->DetachCurrentThread(java);
    return unused;
}

// NOLINTNEXTLINE(readability-non-const-parameter): JVMTI fixes the signature.
JNIEXPORT jint JNICALL Agent_OnLoad(JavaVM *vm, char *options, void *reserved) {
    (void)reserved;
    java = vm;
    (*vm)->GetEnv(vm, (void **)&jvmti, JVMTI_VERSION_1_2);
    if (!options) return take_sampler();
    snprintf(trigger, sizeof trigger, "%s", options);
    pthread_t thread;
    return pthread_create(&thread, NULL, take_later, NULL);
}
