#include "analysis/words/healthy_words.h"

#include "analysis/words/off_heap_words.h"

#include <inttypes.h>

static void say_ending(const struct words *w) {
    const struct evidence_ending *ending = &w->evidence->ending;
    if (!ending->has_ended) {
        buffer_add_text(w->out, w->evidence->incident.is_checkpoint ? "The JVM was last seen" : "The JVM is running");
    } else if (ending->has_status) {
        buffer_printf(w->out, "The JVM %s with status %" PRId64, ending->is_halt ? "was halted" : "exited",
                      ending->exit_status);
    } else if (ending->began_shutdown && !ending->is_orderly) {
        buffer_add_text(w->out, "The JVM was killed while it was shutting down,");
    } else if (ending->signal) {
        buffer_printf(w->out, "The JVM was killed by signal %" PRId64, ending->signal);
    } else {
        buffer_add_text(w->out, "The JVM vanished");
    }
}

static void say_live_set(const struct words *w) {
    const struct live_set *live = &w->diagnosis->live;
    if (!live->used_bytes) return;
    if (live->is_exact) {
        buffer_printf(w->out, " (%.0f%% full after GC)", words_percent_full(w));
    } else if (w->evidence->jvm.is_concurrent) {
        buffer_printf(w->out, " (at most %s live)", text_bytes(live->used_bytes).text);
    } else if (live->has_history && live->reading->tested_at_ms) {
        buffer_printf(w->out, " (%s live when last tested, and at most %s)",
                      text_bytes(MIN(live->tested_bytes, live->used_bytes)).text, text_bytes(live->used_bytes).text);
    } else {
        buffer_printf(w->out, " (the live set is unknown, and at most %s)", text_bytes(live->used_bytes).text);
    }
}

static void say_process(const struct words *w) {
    const struct evidence_process *process = &w->evidence->process;
    const struct memory_account *account = &w->evidence->memory;
    if (account->limit_bytes && account->limit_source != LIMIT_CGROUP) {
        buffer_printf(w->out, "; the worker used %s of its %s limit",
                      text_bytes(w->diagnosis->off_heap.total_bytes).text, text_bytes(account->limit_bytes).text);
    } else {
        if (process->rss_bytes) buffer_printf(w->out, "; its last RSS was %s", text_bytes(process->rss_bytes).text);
        buffer_printf(w->out, process->cgroup_limit_bytes ? " under a cgroup limit of %s" : " with no cgroup limit",
                      text_bytes(process->cgroup_limit_bytes).text);
    }
    if (!w->evidence->ending.has_ended) return;
    buffer_add_text(w->out, w->diagnosis->outcome.was_oom_killed ? ", and the kernel's OOM killer acted in its cgroup"
                                                                 : ", and there is no sign of the kernel's OOM killer");
}

void healthy_words_summary(const struct words *w) {
    say_ending(w);
    buffer_add_text(w->out, w->diagnosis->illness == ILLNESS_END_UNSEEN ? " with a collector that kept up"
                                                                        : " with a healthy heap");
    say_live_set(w);
    say_process(w);
    off_heap_words_aside(w);
}

void healthy_words_filling(const struct words *w) {
    const struct retention *retention = &w->diagnosis->retention;
    say_ending(w);
    buffer_printf(w->out, " with its heap %.0f%% full and a collector that kept up", words_percent_full(w));
    if (w->evidence->incident.heap_left_ms && !w->evidence->incident.is_withdrawal) {
        buffer_add_text(w->out, "; at this pace it runs out in about ");
        words_span(w->out, w->evidence->incident.heap_left_ms);
    } else {
        say_process(w);
    }
    if (retention->culprit == NO_SITE) {
        const char *why = evidence_missing_history(w->evidence);
        buffer_printf(w->out, ". No line can be named, because %s", why ? why : "none made most of it");
        return;
    }
    buffer_add_text(w->out, ". Objects made in ");
    words_site(w, &retention->sites.items[retention->culprit]);
    buffer_printf(
        w->out, " hold %s and were still growing: that fits a leak, and also a cache or a load that has an end",
        text_bytes(retention->blamed->holder ? retention->blamed->holder->bytes : retention->blamed->bytes).text);
}
