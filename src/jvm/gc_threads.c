#include "jvm/gc_threads.h"

#include "base/clock.h"
#include "base/descriptor.h"

#include <dirent.h>
#include <stdio.h>
#include <stdlib.h>

enum { MOST_THREADS = 1024, SCAN_COST_DIVISOR = 2000 };
#define LEAST_SCAN_GAP_NS NS_PER_S

static const char *const NAME_PREFIXES[] = {"ZWorker", "ZDriver", "XWorker", "XDriver", "Shenandoah"};

static struct {
    long id;
    int64_t cpu_ns;
} threads[MOST_THREADS];
static size_t thread_count;
static int64_t next_scan_ns;

/* The kernel's encoding of a thread's scheduler clock, which libc offers only for a pthread_t. */
static int64_t thread_cpu_ns(long id) {
    return clock_read_ns((clockid_t)(~(unsigned)id << 3 | 6U));
}

static bool is_known(long id) {
    for (size_t i = 0; i < thread_count; i++) {
        if (threads[i].id == id) return true;
    }
    return false;
}

static bool has_collector_name(long id) {
    char path[64];
    char name[32];
    snprintf(path, sizeof path, "/proc/self/task/%ld/comm", id);
    if (!descriptor_read_path(path, name, sizeof name)) return false;
    for (size_t i = 0; i < COUNT_OF(NAME_PREFIXES); i++) {
        if (text_starts_with(name, NAME_PREFIXES[i])) return true;
    }
    return false;
}

/* Repeated, because the JVM adds workers as it needs them; and spaced by its own cost, because a JVM can have
 * thousands of threads. */
static void scan(int64_t now_ns) {
    int64_t started_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID);
    DIR *tasks = opendir("/proc/self/task");
    for (struct dirent *entry; tasks && thread_count < MOST_THREADS && (entry = readdir(tasks));) {
        long id = strtol(entry->d_name, NULL, 10);
        if (id <= 0 || is_known(id) || !has_collector_name(id)) continue;
        threads[thread_count].id = id;
        threads[thread_count++].cpu_ns = thread_cpu_ns(id);
    }
    if (tasks) closedir(tasks);
    int64_t cost_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID) - started_ns;
    next_scan_ns = now_ns + MAX(LEAST_SCAN_GAP_NS, cost_ns * SCAN_COST_DIVISOR);
}

int64_t gc_threads_cpu_since_last_ns(int64_t now_ns) {
    if (now_ns >= next_scan_ns) scan(now_ns);
    int64_t used_ns = 0;
    for (size_t i = 0; i < thread_count; i++) {
        int64_t cpu_ns = thread_cpu_ns(threads[i].id);
        used_ns += MAX(cpu_ns - threads[i].cpu_ns, 0);
        threads[i].cpu_ns = cpu_ns;
    }
    return used_ns;
}
