/* Sees a worker that the kernel holds back at its cgroup's limit. Such a worker is not killed and hardly grows: its
 * threads spend their time waiting for pages to be reclaimed. For the companion's main thread. */
#pragma once

#include "analysis/memory_account.h"
#include "common/config/config.h"
#include "inspect/cgroup.h"

/* Zero to begin with. The two readings are from about one half and one whole trigger.window ago. */
struct stall_watch {
    struct stall_reading {
        int64_t at_ms;
        struct cgroup_stalls totals;
    } older, newer;
};

/* Of the time between two readings, lost to the limit. Pure. */
double stall_watch_lost_share(const struct stall_reading *then, const struct stall_reading *now);
/* After each new point of the account, whose stall it sets. `directory` is the cgroup's that has the limit, or NULL. */
void stall_watch_attend(struct stall_watch *watch, const char *directory, const struct config *config,
                        struct memory_account *account);
