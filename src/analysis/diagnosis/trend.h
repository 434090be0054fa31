/* How the size of a holding has changed. The clock is the program's work, in bytes allocated, and not the time: a leak
 * grows with the work done, so it seems to stop whenever the program idles or thrashes. Pure. */
#pragma once

#include "analysis/diagnosis/live_set.h"

enum { TREND_POINTS = 25, TREND_LEAST_SAMPLES = 3 };

enum trend_shape {
    TREND_UNKNOWN,  /* there are too few samples */
    TREND_RISING,   /* up to the end */
    TREND_BLOCKED,  /* up to the moment when the heap was full */
    TREND_CREEPING, /* most of it is old, but it keeps gaining a little */
    TREND_LEVEL,
};

/* One holding's part of the evidence. The arrays are borrowed, and may be reordered. */
struct trend_input {
    sample_array survivors, dead; /* from the live set */
    sample_array as_taken;        /* from its reading */
    sample_array notes;           /* one for each note of the history, oldest first, with what the holding had */
    const sample_array *load;     /* the survivors of a larger holding that was loaded in one go; or NULL */
    int64_t made_bytes;           /* by its stacks in the time box or just before, kept or not */
    int64_t request_bytes;        /* that it failed to get */
};

struct trend {
    enum trend_shape shape;
    bool is_load;      /* while it grew, it kept most of what the program allocated */
    bool is_rough;     /* it rests on so few samples that it can choose a suspect, but not convict one */
    bool turns_over;   /* its objects die and are replaced */
    double heaps;      /* how many heaps' worth the program has allocated since it began */
    double kept_share; /* of all that was allocated while it grew */
    double bytes_per_second;
    int64_t from_ms, level_at_ms; /* when it began its last rise, and when it reached its size */
    int64_t tested_bytes; /* for one that turns over, the middle of its recent sizes without what has died; or 0 */

    /* Its size over time, as the corners of a line. They are close together where it changed, however long it ran. */
    struct {
        int64_t time_ms, bytes;
    } curve[TREND_POINTS];
    size_t curve_points;
};

struct trend trend_measure(struct trend_input *input, const struct evidence *evidence, const struct live_set *live);
/* For a holder of this size in a JVM without samples, from the heap's own figures. */
struct trend trend_from_figures(int64_t bytes, const struct evidence *evidence, const struct live_set *live);

/* Fewer samples are enough if they give as sure an estimate, as a huge object does. */
static inline bool trend_has_samples_enough(int64_t count, double bytes, double variance) {
    return count >= TREND_LEAST_SAMPLES || variance < bytes * bytes / TREND_LEAST_SAMPLES;
}

static inline bool trend_has_risen(const struct trend *trend) {
    return trend->shape == TREND_RISING || trend->shape == TREND_BLOCKED;
}

/* Whether it rises now, and keeps what it gains. */
static inline bool trend_is_piling_up(const struct trend *trend) {
    return trend->shape == TREND_RISING && !trend->turns_over;
}

/* Whether it has gained bit by bit over the program's work, as a leak does, and not in one go. */
static inline bool trend_is_steady(const struct trend *trend) {
    return trend_has_risen(trend) && !trend->is_load;
}

static inline bool trend_is_lasting(const struct trend *trend) {
    return trend->heaps >= 1;
}
