/* The native half of Client.java, on the C API. */
#include <jni.h>
#include <stdio.h>
#include <thrashcam/thrashcam.h>

JNIEXPORT jstring JNICALL Java_Client_useNativeApi(JNIEnv *jni, jclass type) {
    (void)type;
    thrashcam_tick();
    char text[32];
    bool is_thrashing = thrashcam_is_thrashing();
    bool is_healthy = thrashcam_await_healthy(10, NULL);
    snprintf(text, sizeof text, "%d %d %d", is_thrashing, is_healthy, thrashcam_record("from C"));
    return (*jni)->NewStringUTF(jni, text);
}
