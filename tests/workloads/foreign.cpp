// The native half of Foreign.java. It is built without frame pointers, as most libraries are.
#include <atomic>
#include <csignal>
#include <dlfcn.h>
#include <jni.h>
#include <stdexcept>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

namespace acme {

volatile long sink;
thread_local long calls;

template <typename T> __attribute__((noinline)) void inner_loop(T steps) {
    for (T i = 0; i < steps; i++) sink = sink * 31 + i;
}

__attribute__((noinline)) void outer_step(int steps) {
    inner_loop(steps);
    calls++;
}

__attribute__((noinline)) jbyteArray new_buffer(JNIEnv *jni, jint size) {
    jbyteArray array = jni->NewByteArray(size);
    calls++;
    return array;
}

std::atomic<long> ticks, strays;

void on_tick(int /*unused*/, siginfo_t *info, void * /*unused*/) {
    (info->si_signo == SIGPROF && info->si_code == SI_KERNEL ? ticks : strays)++;
}

bool is_ours(int signal) {
    struct sigaction present {};
    return sigaction(signal, nullptr, &present) == 0 && present.sa_sigaction == on_tick;
}

} // namespace acme

extern "C" {

JNIEXPORT void JNICALL Java_Foreign_crunch(JNIEnv * /*unused*/, jclass /*unused*/) {
    acme::outer_step(1000000);
    acme::calls++;
}

JNIEXPORT jbyteArray JNICALL Java_Foreign_makeArray(JNIEnv *jni, jclass /*unused*/, jint size) {
    jbyteArray array = acme::new_buffer(jni, size);
    acme::calls++;
    return array;
}

JNIEXPORT void JNICALL Java_Foreign_callBack(JNIEnv *jni, jclass /*unused*/, jobject work) {
    jni->CallVoidMethod(work, jni->GetMethodID(jni->GetObjectClass(work), "run", "()V"));
}

JNIEXPORT void JNICALL Java_Foreign_forkOnce(JNIEnv * /*unused*/, jclass /*unused*/) {
    pid_t child = fork();
    if (child == 0) _exit(0);
    while (child > 0 && waitpid(child, nullptr, 0) < 0 && errno == EINTR) continue;
}

JNIEXPORT void JNICALL Java_Foreign_loadAndUnload(JNIEnv *jni, jclass type, jstring library) {
    const char *path = jni->GetStringUTFChars(library, nullptr);
    void *handle = dlopen(path, RTLD_NOW);
    jni->ReleaseStringUTFChars(library, path);
    if (handle == nullptr) abort();
    reinterpret_cast<void (*)(JNIEnv *, jclass)>(dlsym(handle, "Java_Foreign_crunch"))(jni, type);
    dlclose(handle);
}

JNIEXPORT void JNICALL Java_Foreign_throwAndCatch(JNIEnv * /*unused*/, jclass /*unused*/) {
    try {
        throw std::runtime_error("thrown on purpose");
    } catch (const std::exception &error) {
        acme::sink = acme::sink + *error.what();
    }
}

JNIEXPORT void JNICALL Java_Foreign_startRival(JNIEnv * /*unused*/, jclass /*unused*/) {
    struct sigaction action {};
    action.sa_sigaction = acme::on_tick;
    action.sa_flags = SA_SIGINFO | SA_RESTART;
    sigaction(SIGPROF, &action, nullptr);
    sigaction(SIGURG, &action, nullptr);
    itimerval period = {{0, 10000}, {0, 10000}};
    setitimer(ITIMER_PROF, &period, nullptr);
}

JNIEXPORT jlong JNICALL Java_Foreign_rivalTicks(JNIEnv * /*unused*/, jclass /*unused*/) {
    return acme::is_ours(SIGPROF) && acme::is_ours(SIGURG) && acme::strays == 0 ? acme::ticks.load() : -1;
}
}
