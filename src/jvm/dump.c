#include "jvm/dump.h"

enum { LOCAL_REFS = 16 };

static struct {
    jobject bean;
    jmethodID method;
    jstring path;
} dump;

static void call(JNIEnv *jni, jstring path) {
    (*jni)->CallVoidMethod(jni, dump.bean, dump.method, path, JNI_TRUE);
}

/* Initialising the first class loads the library. The bean itself is never constructed, as its method uses no field. */
static bool find_bean(const struct jvm *jvm, JNIEnv *jni) {
    bool is_old = jvm->release == 8;
    if (!(*jni)->FindClass(jni, is_old ? "sun/management/ManagementFactoryHelper"
                                       : "com/sun/management/internal/PlatformMBeanProviderImpl"))
        return false;
    jclass type = (*jni)->FindClass(jni, is_old ? "sun/management/HotSpotDiagnostic"
                                                : "com/sun/management/internal/HotSpotDiagnostic");
    dump.method = type ? (*jni)->GetMethodID(jni, type, "dumpHeap0", "(Ljava/lang/String;Z)V") : NULL;
    jobject bean = dump.method ? (*jni)->AllocObject(jni, type) : NULL;
    dump.bean = bean ? (*jni)->NewGlobalRef(jni, bean) : NULL;
    /* This throws, but links the method. */
    if (dump.bean) call(jni, NULL);
    (*jni)->ExceptionClear(jni);
    return dump.bean != NULL;
}

bool dump_prepare(const struct jvm *jvm, JNIEnv *jni, const char *path, struct error *error) {
    if (!dump.path && (*jni)->PushLocalFrame(jni, LOCAL_REFS) == JNI_OK) {
        jstring text = dump.bean || find_bean(jvm, jni) ? (*jni)->NewStringUTF(jni, path) : NULL;
        dump.path = text ? (*jni)->NewGlobalRef(jni, text) : NULL;
        (*jni)->PopLocalFrame(jni, NULL);
    }
    (*jni)->ExceptionClear(jni);
    return dump.path ||
           error_set(error, ERROR_FAILED, "this JVM cannot dump its heap; it needs the jdk.management module");
}

bool dump_write(JNIEnv *jni, struct error *error) {
    call(jni, dump.path);
    bool has_failed = (*jni)->ExceptionCheck(jni);
    (*jni)->ExceptionClear(jni);
    return !has_failed || error_set(error, ERROR_FAILED, "the JVM could not write it; the disk may have filled");
}
