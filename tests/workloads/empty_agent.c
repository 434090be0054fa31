/* An agent that asks for JVMTI and does nothing with it: what any agent costs merely by being loaded. */
#include <jvmti.h>

// NOLINTNEXTLINE(readability-non-const-parameter): JVMTI fixes the signature.
JNIEXPORT jint JNICALL Agent_OnLoad(JavaVM *vm, char *options, void *reserved) {
    (void)options;
    (void)reserved;
    jvmtiEnv *jvmti = NULL;
    return (*vm)->GetEnv(vm, (void **)&jvmti, JVMTI_VERSION_1_2);
}
