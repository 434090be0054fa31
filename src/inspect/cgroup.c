#include "inspect/cgroup.h"

#include "common/base/descriptor.h"
#include "common/base/memory.h"
#include "common/base/text.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define OOM_KILLS "oom_kill "
#define UNLIMITED (INT64_C(1) << 60)

/* It starts with a line break, so that each counter has one before it. */
struct file_text {
    char text[8192];
};

static bool read_file(const char *directory, const char *file, struct file_text *out) {
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/%s", directory, file);
    text_copy(out->text, sizeof out->text, "\n");
    return descriptor_read_path(path, out->text + 1, sizeof out->text - 1);
}

static int64_t read_number(const char *directory, const char *file, const char *label) {
    struct file_text read;
    const char *found = read_file(directory, file, &read) ? strstr(read.text, label) : NULL;
    return found ? strtoll(found + strlen(label), NULL, 10) : -1;
}

/* 0 for none. */
static int64_t read_limit(const char *directory, const char *file, const char *label) {
    int64_t bytes = read_number(directory, file, label);
    return bytes > 0 && bytes < UNLIMITED ? bytes : 0;
}

static int64_t counter_in(const struct file_text *stat, const char *name) {
    char label[64];
    snprintf(label, sizeof label, "\n%s ", name);
    const char *found = strstr(stat->text, label);
    return found ? CLAMP(strtoll(found + strlen(label), NULL, 10), 0, UNLIMITED / 16) : 0;
}

static bool usage_in(const struct file_text *stat, struct cgroup_usage *out) {
    static const char *const OF_VERSION_2[] = {"anon", "kernel_stack", "pagetables", "sock", "slab_unreclaimable"};
    int64_t private_bytes = counter_in(stat, "total_rss");
    out->shared_bytes = counter_in(stat, private_bytes ? "total_shmem" : "shmem");
    for (size_t i = 0; i < COUNT_OF(OF_VERSION_2); i++) private_bytes += counter_in(stat, OF_VERSION_2[i]);
    out->unreclaimable_bytes = private_bytes + out->shared_bytes;
    return private_bytes > 0;
}

bool cgroup_read_usage(const char *directory, struct cgroup_usage *out) {
    struct file_text stat;
    return read_file(directory, "memory.stat", &stat) && usage_in(&stat, out);
}

/* The counters of memory.stat lag, by megabytes on a machine with many cores, and leave out some of the kernel's
 * memory. The total does neither. Version 1 does not say how much of the kernel's memory is cache, so there it all
 * counts. */
static int64_t read_used_bytes(const char *directory, bool is_version_1) {
    static const char *const RECLAIMABLE[2][3] = {{"active_file", "inactive_file", "slab_reclaimable"},
                                                  {"total_active_file", "total_inactive_file", ""}};
    struct file_text stat;
    struct cgroup_usage usage = {0};
    if (!read_file(directory, "memory.stat", &stat) || !usage_in(&stat, &usage)) return 0;
    int64_t bytes =
        MIN(read_number(directory, is_version_1 ? "memory.usage_in_bytes" : "memory.current", ""), UNLIMITED);
    for (size_t i = 0; i < COUNT_OF(RECLAIMABLE[0]); i++) bytes -= counter_in(&stat, RECLAIMABLE[is_version_1][i]);
    return MAX(bytes, usage.unreclaimable_bytes);
}

static void offer_limit(struct cgroup_memory *memory, const char *directory, int64_t bytes, bool is_throttling) {
    if (!bytes || (memory->limit_bytes && bytes >= memory->limit_bytes)) return;
    memory->limit_bytes = bytes;
    memory->is_throttling = is_throttling;
    text_copy(memory->directory, sizeof memory->directory, directory);
}

static void read_level(struct cgroup_memory *memory, const char *directory, bool is_version_1, bool is_top) {
    int64_t limit = read_limit(directory, is_version_1 ? "memory.limit_in_bytes" : "memory.max", "");
    /* ECS and Fargate put the limit on a parent that the container cannot see. */
    int64_t inherited =
        is_version_1 && is_top ? read_limit(directory, "memory.stat", "\nhierarchical_memory_limit ") : 0;
    if (inherited) limit = inherited;
    offer_limit(memory, directory, limit, false);
    if (!is_version_1) offer_limit(memory, directory, read_limit(directory, "memory.high", ""), true);
    if (limit) memory->room_bytes = MIN(memory->room_bytes, limit - read_used_bytes(directory, is_version_1));
    const char *events = is_version_1 ? "memory.oom_control" : "memory.events";
    if (!*memory->oom_kills_path && read_number(directory, events, OOM_KILLS) >= 0)
        snprintf(memory->oom_kills_path, sizeof memory->oom_kills_path, "%s/%s", directory, events);
}

/* In a container the mount may begin at its own cgroup, so that only the root of the path exists. */
struct cgroup_memory cgroup_read_from(const char *membership, const char *mount) {
    const char *first = strstr(membership, ":memory:");
    const char *second = strstr(membership, "0::");
    struct cgroup_memory memory = {.room_bytes = INT64_MAX};
    if (!first && !second) return memory;
    const char *path = first ? first + strlen(":memory:") : second + strlen("0::");
    char *directory = memory_format("%s%s%.*s", mount, first ? "/memory" : "", (int)strcspn(path, "\n"), path);
    size_t root_length = strlen(mount) + (first ? strlen("/memory") : 0);
    for (char *slash = directory + strlen(directory); slash; slash = strrchr(directory + root_length, '/')) {
        *slash = '\0';
        if (!text_ends_with(directory, "/")) read_level(&memory, directory, first, slash == directory + root_length);
    }
    free(directory);
    return memory;
}

struct cgroup_memory cgroup_read(void) {
    char membership[8192];
    return cgroup_read_from(descriptor_read_path("/proc/self/cgroup", membership, sizeof membership) ? membership : "",
                            "/sys/fs/cgroup");
}

struct cgroup_stalls cgroup_read_stalls(const char *directory) {
    struct cgroup_stalls stalls = {.stalled_us = read_number(directory, "memory.pressure", " total="), .hits = -1};
    struct file_text read;
    if (read_file(directory, "memory.events", &read))
        stalls.hits = counter_in(&read, "high") + counter_in(&read, "max");
    if (read_file(directory, "cpu.stat", &read)) {
        stalls.cpu_us = counter_in(&read, "usage_usec");
        stalls.kernel_us = counter_in(&read, "system_usec");
    }
    if (read_file(directory, "memory.stat", &read)) {
        stalls.pages_taken = counter_in(&read, "pgsteal");
        /* Linux 5.9 renamed the counter. */
        stalls.pages_taken_back =
            counter_in(&read, "workingset_refault_file") + counter_in(&read, "workingset_refault");
    }
    return stalls;
}

char *cgroup_new_oom_kills_path(void) {
    struct cgroup_memory memory = cgroup_read();
    return *memory.oom_kills_path ? memory_text(memory.oom_kills_path) : NULL;
}

int64_t cgroup_read_oom_kills(const char *path) {
    return path ? read_number("", path, OOM_KILLS) : -1;
}
