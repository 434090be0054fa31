#include "companion/memory/stall_watch.h"

#include "analysis/evidence.h"
#include "common/base/clock.h"

/* Pressure counts the reclaim of a page, but mostly not the work of reading it again, which is about as long. So the
 * worker's time in the kernel is lost too, as far as its pages come back, and for no longer than their reclaim took. */
double stall_watch_lost_share(const struct stall_reading *then, const struct stall_reading *now) {
    const struct cgroup_stalls *first = &then->totals;
    const struct cgroup_stalls *last = &now->totals;
    double span_us = 1000 * (double)MAX(now->at_ms - then->at_ms, 1);
    double waiting = evidence_share((double)(last->stalled_us - first->stalled_us) / span_us);
    double in_kernel = evidence_share((double)(last->kernel_us - first->kernel_us) /
                                      MAX((double)(last->cpu_us - first->cpu_us), span_us));
    double coming_back = evidence_share((double)(last->pages_taken_back - first->pages_taken_back) /
                                        (double)MAX(last->pages_taken - first->pages_taken, 1));
    return MAX(waiting, MIN(in_kernel, waiting * (1 + coming_back)));
}

/* The rule is that for thrashing: trigger.gc_percent of the time is lost. The limit must have been hit too, as the
 * whole machine may be short of memory. Without pressure figures, only a worker that is over memory.high is surely held
 * back.
 */
void stall_watch_attend(struct stall_watch *watch, const char *directory, const struct config *config,
                        struct memory_account *account) {
    struct memory_point point = memory_account_last(account);
    struct stall_reading now = {MAX(point.at_ms, 1),
                                directory ? cgroup_read_stalls(directory) : (struct cgroup_stalls){.hits = -1}};
    if (!watch->newer.at_ms || now.at_ms - watch->newer.at_ms >= config->trigger.window_ns / NS_PER_MS / 2) {
        watch->older = watch->newer;
        watch->newer = now;
    }
    const struct stall_reading *then = &watch->older;
    if (!then->at_ms) return;
    double share = stall_watch_lost_share(then, &now);
    bool is_over_high = account->limit_source == LIMIT_CGROUP_HIGH &&
                        memory_point_sum(&point, memory_account_counted(account)) >= account->limit_bytes;
    /* Half of the share keeps a stall open, so that one near the threshold does not come and go. */
    double least_share = config->trigger.gc_percent / 100 / (account->stalled_at_ms ? 2 : 1);
    bool is_stalled = then->totals.hits >= 0 && now.totals.hits > then->totals.hits &&
                      (now.totals.stalled_us >= 0 ? share >= least_share : is_over_high);
    account->stalled_share = is_stalled ? share : 0;
    if (!is_stalled || !account->stalled_at_ms) account->stalled_at_ms = is_stalled ? then->at_ms : 0;
}
