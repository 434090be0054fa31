/* The JVM prints a warning for each method unless the caller belongs to the boot loader, so the call goes through a
 * class of ours that does. */
#include "jvm/rebind.h"

/* final class ThrashcamBinder { static native void run(); } */
static const char BINDER[] = "\xCA\xFE\xBA\xBE\0\0\0\x34\0\x07"
                             "\x01\0\x0FThrashcamBinder\x07\0\x01"
                             "\x01\0\x10java/lang/Object\x07\0\x03"
                             "\x01\0\x03run\x01\0\x03()V"
                             "\0\x30\0\x02\0\x04\0\0\0\0"
                             "\0\x01\x01\x08\0\x05\0\x06\0\0"
                             "\0\0";

static const char *unsafe_name;

static void call_static(JNIEnv *jni, jclass type, const char *name) {
    jmethodID method = type ? (*jni)->GetStaticMethodID(jni, type, name, "()V") : NULL;
    if (method) (*jni)->CallStaticVoidMethod(jni, type, method);
}

static void JNICALL run(JNIEnv *jni, jclass binder) {
    (void)binder;
    call_static(jni, (*jni)->FindClass(jni, unsafe_name), "registerNatives");
}

bool rebind_unsafe(const struct jvm *jvm, JNIEnv *jni, struct error *error) {
    unsafe_name = jvm->release > 8 ? "jdk/internal/misc/Unsafe" : "sun/misc/Unsafe";
    jclass binder = (*jni)->DefineClass(jni, "ThrashcamBinder", NULL, (const jbyte *)BINDER, sizeof BINDER - 1);
    JNINativeMethod method = {"run", "()V", (void *)run};
    if (binder && (*jni)->RegisterNatives(jni, binder, &method, 1) == JNI_OK) call_static(jni, binder, "run");
    bool ok = binder && !(*jni)->ExceptionCheck(jni);
    (*jni)->ExceptionClear(jni);
    return ok || error_set(error, ERROR_FAILED, "the JVM would not let Unsafe.park be watched; is its heap full?");
}
