#include "analysis/diagnosis/retention.h"

#include "analysis/diagnosis/common_caller.h"

#include <stdlib.h>

/* Shares of all holdings. */
#define LEAST_LEAK_SHARE 0.1   /* to be blamed before a larger holding that has stopped growing */
#define LEAST_BURST_SHARE 0.25 /* the same for what grew in one go, which may be just the work in hand */
/* Shares of the suspects. */
#define LEAST_LEADING_SHARE 0.2
#define DOMINANT_SHARE 0.5       /* below it, lines are joined under their caller */
#define LEAST_MEASURED_SHARE 0.1 /* of a row, by a walk that was cut short or is old, for its holder to be named */

enum suspects { SUSPECT_ALL, SUSPECT_RISING, SUSPECT_STEADY };

void retention_free(struct retention *retention) {
    holdings_free(&retention->rows);
    holdings_free(&retention->by_site);
    free(retention->sites.items);
    free(retention->lines.items);
}

const struct trend *retention_trend(const struct retention *retention) {
    static const struct trend UNKNOWN;
    return retention->blamed ? &retention->blamed->trend : &UNKNOWN;
}

static bool has_share(const holding_array *rows, int64_t bytes, double share) {
    return (double)bytes >= share * (double)MAX(holdings_total(rows), 1);
}

/* A slow leak may have too few samples to show that it still grows, but they do show that it took long. Samples that no
 * collection has reached show nothing. */
static bool is_steady(const holding_array *rows, const struct holding *row) {
    const struct trend *trend = &row->trend;
    if (trend->is_load || !trend_is_lasting(trend) || row->samples.items[row->samples.count / 2].flags & SAMPLE_UNSWEPT)
        return false;
    return trend_has_risen(trend) ||
           (trend->shape == TREND_UNKNOWN && !trend->turns_over && has_share(rows, row->bytes, LEAST_LEAK_SHARE));
}

static bool is_suspect(const holding_array *rows, const struct holding *row, enum suspects suspects) {
    return suspects == SUSPECT_STEADY ? is_steady(rows, row) : suspects == SUSPECT_ALL || trend_has_risen(&row->trend);
}

static int64_t suspect_bytes(const holding_array *rows, enum suspects suspects) {
    int64_t bytes = 0;
    for (const struct holding *row = rows->items; row < ARRAY_END(*rows); row++) {
        if (is_suspect(rows, row, suspects)) bytes = profile_sum(bytes, row->bytes);
    }
    return bytes;
}

/* What grew comes before what is only large, and what grew bit by bit before a load that the heap ran out in. A site
 * that grew along with one that has levelled off may only make another part of the same entries. */
static enum suspects choose_suspects(const holding_array *rows) {
    const struct trend *largest = &rows->items[0].trend;
    int64_t steady_bytes = 0;
    for (const struct holding *row = rows->items; row < ARRAY_END(*rows); row++) {
        bool may_be_part = !row->holder && largest->shape == TREND_LEVEL;
        if (is_steady(rows, row))
            steady_bytes = profile_sum(
                steady_bytes, may_be_part ? samples_value_after(&row->samples, largest->level_at_ms) : row->bytes);
    }
    if (has_share(rows, steady_bytes, largest->shape == TREND_RISING ? LEAST_BURST_SHARE : LEAST_LEAK_SHARE))
        return SUSPECT_STEADY;
    return has_share(rows, suspect_bytes(rows, SUSPECT_RISING), LEAST_BURST_SHARE) ? SUSPECT_RISING : SUSPECT_ALL;
}

/* Returns the largest suspect, and appends the samples of all. */
static struct holding *find_suspects(const holding_array *rows, sample_array *samples, int64_t *bytes) {
    enum suspects suspects = choose_suspects(rows);
    struct holding *lead = NULL;
    for (struct holding *row = rows->items; row < ARRAY_END(*rows); row++) {
        if (!is_suspect(rows, row, suspects)) continue;
        if (!lead) lead = row;
        samples_append(samples, &row->samples);
    }
    *bytes = suspect_bytes(rows, suspects);
    return lead ? lead : rows->items;
}

/* One collection can hold a table and a leak, from different lines. Then the leak's trend is the one to tell of. */
static void narrow_to_suspects(const struct holdings_source *source, struct holding *row, sample_array *samples) {
    holding_array parts = holdings_by_site(source, &row->samples, 0);
    int64_t bytes = 0;
    samples->count = 0;
    const struct holding *lead = parts.count ? find_suspects(&parts, samples, &bytes) : NULL;
    if (!lead || lead == parts.items || row->trend.turns_over) {
        samples->count = 0;
        samples_append(samples, &row->samples);
    } else {
        row->trend = lead->trend;
        row->trend.bytes_per_second *= (double)bytes / (double)MAX(lead->bytes, 1);
    }
    holdings_free(&parts);
}

/* One sample is enough if it comes from where the heap ran out. */
static bool is_sure(const struct holdings_source *source, const struct site *site) {
    bool has_failed = source->failing_stack &&
                      blame_stack(source->config, source->evidence->profile, source->failing_stack).key == site->key;
    return site->frame && (has_failed || trend_has_samples_enough(site->count, (double)site->value, site->variance));
}

/* Returns the key of the line or the common caller that made most of these samples, or 0. A walk vouches for those of a
 * holder, however few. */
static uint64_t choose_site(struct retention *out, const struct holdings_source *source, const sample_array *samples,
                            bool may_join) {
    site_array lines = blame_samples(source->config, source->evidence->profile, samples);
    struct site lead = lines.count ? lines.items[0] : (struct site){0};
    double share = (double)lead.value / (double)MAX(blame_total(&lines), 1);
    free(lines.items);
    bool leads = lead.frame && share >= LEAST_LEADING_SHARE && (out->blamed || is_sure(source, &lead));
    if (share < DOMINANT_SHARE && may_join && samples->count >= TREND_LEAST_SAMPLES)
        out->caller = common_caller_find(source->config, source->evidence->profile, samples, !leads);
    if (out->caller) return out->caller;
    return leads ? lead.key : 0;
}

/* Sets `blamed` if a holder leads the suspects. Returns the key of their site, or 0. */
static uint64_t choose(struct retention *out, const struct holdings_source *source, bool may_join) {
    sample_array samples = {0};
    int64_t bytes = 0;
    struct holding *lead = find_suspects(&out->rows, &samples, &bytes);
    bool is_measured = lead->holder && (double)lead->holder->bytes >= LEAST_MEASURED_SHARE * (double)lead->bytes;
    if (is_measured && (double)lead->bytes >= LEAST_LEADING_SHARE * (double)bytes) out->blamed = lead;
    bool has_lines = source->live->has_history && (out->blamed || out->is_sampled);
    if (has_lines && out->blamed) narrow_to_suspects(source, lead, &samples);
    uint64_t key = has_lines ? choose_site(out, source, &samples, may_join) : 0;
    free(samples.items);
    return key;
}

static bool is_blamed(const struct retention *retention, const struct holdings_source *source,
                      const struct holding *row) {
    if (retention->blamed->holder && row->holder) return row == retention->blamed;
    uint64_t key = blame_stack_under(source->config, source->evidence->profile, row->site.stack, retention->caller).key;
    return row->samples.count && retention->culprit != NO_SITE && key == retention->sites.items[retention->culprit].key;
}

static bool is_notable_other(const struct retention *retention, const struct holdings_source *source,
                             const struct holding *row) {
    return !is_blamed(retention, source, row) && has_share(&retention->rows, row->bytes, LEAST_LEAK_SHARE);
}

/* Beside a holding that is level, any other that may be growing could be what filled the heap. Beside one that grows,
 * only a larger one whose trend is not known could. */
static void find_others(struct retention *out, const struct holdings_source *source) {
    bool has_risen = trend_has_risen(&out->blamed->trend);
    for (const struct holding *row = out->rows.items; row < ARRAY_END(out->rows) && !out->rival; row++) {
        if (!is_notable_other(out, source, row)) continue;
        bool is_larger = row->bytes > out->blamed->bytes;
        bool is_cleared = row->trend.shape == TREND_LEVEL || row->root.life == LIFE_CALL;
        if (has_risen ? is_larger && row->trend.shape == TREND_UNKNOWN : !is_cleared) {
            out->rival = row;
        } else if (!out->beside &&
                   (is_larger || (!has_risen && has_share(&out->rows, row->bytes, LEAST_BURST_SHARE)))) {
            out->beside = row;
        }
    }
}

/* Without a walk, another line may only make another part of the same entries. */
static const struct holding *find_fellow(const struct retention *retention, const struct holdings_source *source) {
    const holding_array *rows = &retention->rows;
    for (const struct holding *row = rows->items; row < ARRAY_END(*rows); row++) {
        if (!is_notable_other(retention, source, row)) continue;
        bool is_apart = row->holder || retention->blamed->holder;
        if (is_apart && row->root.life != LIFE_CALL && trend_is_piling_up(&row->trend)) return row;
    }
    return NULL;
}

struct retention retention_find(const struct holdings_source *source, bool may_join) {
    const struct live_set *live = source->live;
    struct retention out = {.rows = holdings_by_holder(source), .culprit = NO_SITE};
    out.sites = blame_samples(source->config, source->evidence->profile, &live->samples);
    out.is_sampled = live->has_history && out.sites.count && is_sure(source, &out.sites.items[0]) &&
                     (double)live->bytes >= LEAST_LEAK_SHARE * (double)live->used_bytes;
    uint64_t key = out.rows.count ? choose(&out, source, may_join) : 0;

    out.by_site = holdings_by_site(source, &live->samples, out.caller);
    for (size_t i = 0; i < out.by_site.count; i++) out.sites.items[i] = out.by_site.items[i].site;
    out.sites.count = out.by_site.count;
    const struct holding *culprit = key ? holdings_find(&out.by_site, key) : NULL;
    if (culprit) out.culprit = (int)(culprit - out.by_site.items);
    if (culprit && out.caller) out.lines = blame_samples(source->config, source->evidence->profile, &culprit->samples);
    if (!out.blamed) out.blamed = culprit;
    if (!out.blamed) return out;
    find_others(&out, source);
    out.fellow = find_fellow(&out, source);
    return out;
}
