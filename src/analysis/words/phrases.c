/* The phrases that every kind of verdict uses. */
#include "analysis/words/words.h"

#include "analysis/diagnosis/holders_names.h"
#include "analysis/profile/names.h"

#include <inttypes.h>
#include <signal.h>
#include <stdio.h>

struct label words_signal(int64_t signal) {
    static const char *const NAMES[] = {
        [SIGILL] = "SIGILL", [SIGABRT] = "SIGABRT", [SIGBUS] = "SIGBUS", [SIGFPE] = "SIGFPE", [SIGSEGV] = "SIGSEGV"};
    struct label label;
    snprintf(label.text, sizeof label.text, "signal %" PRId64, signal);
    if (signal >= 0 && signal < (int64_t)COUNT_OF(NAMES) && NAMES[signal])
        text_copy(label.text, sizeof label.text, NAMES[signal]);
    return label;
}

void words_site(const struct words *w, const struct site *site) {
    const struct profile *profile = w->evidence->profile;
    names_short_frame(w->out, profile, &profile->frames.items[site->frame], !site->is_framework && !site->spans_lines);
}

void words_rate(struct buffer *out, double bytes_per_second) {
    static const struct {
        const char *name;
        double seconds;
    } UNITS[] = {{"a second", 1}, {"a minute", 60}, {"an hour", 3600}, {"a day", 86400}};
    size_t unit = 0;
    while (unit + 1 < COUNT_OF(UNITS) && bytes_per_second * UNITS[unit].seconds < 1 << 20) unit++;
    double bytes = MIN(bytes_per_second * UNITS[unit].seconds, (double)PROFILE_MOST_VALUE);
    buffer_printf(out, "%s %s", text_bytes((int64_t)bytes).text, UNITS[unit].name);
}

void words_span(struct buffer *out, int64_t ms) {
    int64_t seconds = MAX((ms + 500) / 1000, 1);
    if (seconds < 120) {
        buffer_printf(out, "%" PRId64 " s", seconds);
    } else {
        buffer_printf(out, seconds < 7200 ? "%" PRId64 " min" : "%" PRId64 " h",
                      seconds / (seconds < 7200 ? 60 : 3600));
    }
}

void words_count(struct buffer *out, int64_t count) {
    enum { THOUSAND = 1000 };
    int64_t scale = 1;
    while (count / scale >= THOUSAND) scale *= THOUSAND;
    buffer_printf(out, "%d", (int)(count / scale));
    for (scale /= THOUSAND; scale > 0; scale /= THOUSAND) buffer_printf(out, ",%03d", (int)(count / scale % THOUSAND));
}

void words_holding(const struct words *w, const struct holding *row) {
    if (row->holder) {
        holders_name_as(&(struct naming){w->out, w->evidence->profile, true}, &w->evidence->heap_paths, row->holder);
    } else if (row->site.frame) {
        words_site(w, &row->site);
    } else {
        buffer_add_text(w->out, row->samples.count ? "a line that is not known" : "what the walk did not reach");
    }
}

void words_work_in_flight(const struct words *w) {
    const struct diagnosis *diagnosis = w->diagnosis;
    const struct holding *blamed = diagnosis->retention.blamed;
    if (diagnosis->root.tasks < 2) {
        buffer_add_text(w->out, "one call or task that is still running holds it, and frees it when it ends");
        return;
    }
    words_count(w->out, diagnosis->root.tasks);
    buffer_add_text(w->out, " tasks or requests are in flight");
    /* Some of Spark's tasks may have let go of their part before the walk. */
    if (blamed && diagnosis->illness == ILLNESS_RETENTION)
        buffer_printf(w->out, " with about %s each",
                      text_bytes(MAX(blamed->bytes, diagnosis->tasks.bytes) / diagnosis->root.tasks).text);
    buffer_add_text(w->out, ", and each frees its part when it ends");
}

double words_percent(int64_t part, int64_t whole) {
    return 100 * (double)part / (double)MAX(whole, 1);
}

double words_percent_full(const struct words *w) {
    return words_percent(w->diagnosis->live.used_bytes, w->evidence->jvm.max_heap_bytes);
}
