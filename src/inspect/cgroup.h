/* The memory cgroup that the companion shares with its JVM, in either version of the interface. For any thread. */
#pragma once

#include <limits.h>
#include <stdbool.h>
#include <stdint.h>

struct cgroup_memory {
    int64_t limit_bytes;           /* the tightest on the way to the root; 0 for none */
    bool is_throttling;            /* that limit is memory.high, which slows the worker down and does not kill it */
    int64_t room_bytes;            /* the least that any limit that kills leaves; INT64_MAX if there is none */
    char oom_kills_path[PATH_MAX]; /* the nearest file that counts OOM kills; empty for none */
    char directory[PATH_MAX];      /* of the cgroup that has the limit */
};

/* `membership` is the text of /proc/self/cgroup, and `mount` is usually /sys/fs/cgroup. */
struct cgroup_memory cgroup_read_from(const char *membership, const char *mount);
struct cgroup_memory cgroup_read(void);

struct cgroup_usage {
    int64_t unreclaimable_bytes; /* all but the page cache, and the kernel's caches */
    int64_t shared_bytes;        /* the part of that which is in tmpfs */
};

bool cgroup_read_usage(const char *directory, struct cgroup_usage *out);

/* Totals so far. Where this kernel keeps none, the first two are -1 and the others 0. */
struct cgroup_stalls {
    int64_t stalled_us;                    /* in which some thread waited for memory to be reclaimed */
    int64_t hits;                          /* of memory.high or memory.max */
    int64_t cpu_us, kernel_us;             /* of all threads, and the part of it in the kernel */
    int64_t pages_taken, pages_taken_back; /* by reclaim, and read again from their files after that */
};

struct cgroup_stalls cgroup_read_stalls(const char *directory);

/* Its `oom_kills_path`, which the caller frees; or NULL. */
char *cgroup_new_oom_kills_path(void);
/* The count so far; -1 if it cannot be read. Takes NULL. */
int64_t cgroup_read_oom_kills(const char *path);
