/* thrashcam's API for native code inside a JVM. It needs no library at link time (before glibc 2.34, -ldl), and each
 * call does nothing when the agent is absent. Any thread may call it, but not a signal handler. */
#pragma once

#include <dlfcn.h>
#include <stdbool.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* What the agent exports. Later releases only add to its end. */
struct thrashcam_api {
    bool (*is_thrashing)(void);
    bool (*await_healthy)(int64_t timeout_ms, const volatile int *cancel);
    bool (*record)(const char *reason);
    void (*tick)(void);
};

/* NULL if the agent was not loaded at the first call in this source file. */
static inline const struct thrashcam_api *thrashcam_find(void) {
    static const void *found;
    const void *api = __atomic_load_n(&found, __ATOMIC_ACQUIRE);
    if (!api) {
        void *library = dlopen("libthrashcam.so", RTLD_LAZY | RTLD_NOLOAD);
        api = library ? dlsym(library, "thrashcam_api_1") : NULL;
        if (!api) api = (const void *)&found;
        __atomic_store_n(&found, api, __ATOMIC_RELEASE);
    }
    return api == (const void *)&found ? NULL : (const struct thrashcam_api *)api;
}

static inline bool thrashcam_is_thrashing(void) {
    return thrashcam_find() && thrashcam_find()->is_thrashing();
}

/* Waits while the JVM is thrashing or its heap is nearly full. False if that outlasts the time-out, or if `*cancel`
 * becomes non-zero. `cancel` may be NULL. */
static inline bool thrashcam_await_healthy(int64_t timeout_ms, const volatile int *cancel) {
    return !thrashcam_find() || thrashcam_find()->await_healthy(timeout_ms, cancel);
}

/* Asks for a report, with `reason` in it. False if the agent is absent or already recording. */
static inline bool thrashcam_record(const char *reason) {
    return thrashcam_find() && thrashcam_find()->record(reason);
}

/* Ends this thread's unit of work and starts its next, for `thrashcam record --only-ticks-over`. */
static inline void thrashcam_tick(void) {
    if (thrashcam_find()) thrashcam_find()->tick();
}

#ifdef __cplusplus
}
#endif
