#include "analysis/diagnosis/fix.h"

#include "analysis/diagnosis/diagnosis.h"
#include "analysis/diagnosis/fix_keys.h"
#include "analysis/profile/names.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#define MIB (INT64_C(1) << 20)
#define SPARK_RESERVED_BYTES (300 * MIB)
#define SPARK_USUAL_RESULT_BYTES (1024 * MIB)
#define LEAST_STEP 1.5    /* from one heap to the next; less is lost in the noise of a rerun */
#define BUFFER_SHARE 0.05 /* of the heap, for the rows that a task buffers before it may spill */
#define YARN_VIRTUAL_RATIO 2.1
enum { USUAL_BUFFER_ROWS = 256, MOST_BUFFER_ROWS = 2048 }; /* under the 4,096 that Spark starts with */

struct fixer {
    struct fix_draft draft;
    const struct diagnosis *diagnosis;
    const struct evidence *evidence;
};

const char *fix_retry_name(enum fix_retry retry) {
    static const char *const NAMES[] = {[RETRY_UNKNOWN] = "unknown",
                                        [RETRY_AS_IS] = "as-is",
                                        [RETRY_WITH_SETTINGS] = "with-settings",
                                        [RETRY_NO] = "no"};
    return NAMES[retry];
}

static bool is_in_rows(const struct pattern *rows, const char *key) {
    size_t length = strlen(key);
    for (; length && rows->name; rows++) {
        for (const char *at = rows->settings ? strstr(rows->settings, key) : NULL; at; at = strstr(at + 1, key)) {
            if ((at == rows->settings || at[-1] == ' ') && at[length] == '=') return true;
        }
    }
    return false;
}

bool fix_reads_setting(const char *key) {
    return fix_keys_read(key) || is_in_rows(PATTERNS, key) || is_in_rows(OPERATOR_REMEDIES, key);
}

static int64_t size_of(const struct fixer *fixer, const char *key, int64_t bare_unit) {
    return job_size(&fixer->evidence->job, fixer->evidence->profile, key, bare_unit);
}

/* Without a walk, a row is taken to be as large as the objects that have most of the heap. */
static int64_t buffer_rows(const struct fixer *fixer) {
    struct sample live = samples_total(&fixer->diagnosis->live.samples);
    int64_t row_bytes = fixer->diagnosis->contents.entry.bytes;
    if (!row_bytes) row_bytes = live.sampled_bytes / MAX(live.count, 1);
    double room_bytes = BUFFER_SHARE * (double)fixer->evidence->jvm.max_heap_bytes /
                        (double)MAX(fixer->diagnosis->tasks.list.count, 1U);
    if (!row_bytes) return USUAL_BUFFER_ROWS;
    return (int64_t)exp2(floor(log2(CLAMP(room_bytes / (double)row_bytes, 1, MOST_BUFFER_ROWS))));
}

/* A limit that is lower already is left alone. */
static bool is_in_effect(const struct fixer *fixer, const char *key, const char *value) {
    const char *present = job_text(&fixer->evidence->job, fixer->evidence->profile, key);
    int64_t wanted = job_amount(value, 1);
    int64_t amount = job_amount(present, 1);
    return strcasecmp(present, value) == 0 || (wanted > 0 && amount > 0 && amount <= wanted);
}

/* Returns whether they change anything. If the job's code has set one otherwise, the rest would not do without it. */
static bool take_pattern_settings(const struct fixer *fixer) {
    const struct diagnosis *diagnosis = fixer->diagnosis;
    const struct pattern *pattern = diagnosis->pattern;
    const struct job *job = &fixer->evidence->job;
    if (!pattern || !pattern->settings || !job->platform) return false;
    if (pattern->settings_for && !names_match(pattern->settings_for, diagnosis->query.operator.name)) return false;
    if (pattern->settings_unless &&
        query_has_planned(&diagnosis->query, fixer->evidence->profile, pattern->settings_unless))
        return false;
    for (const char *at = pattern->settings; *at; at += strspn(at, " ")) {
        struct fix_setting setting;
        text_copy_span(setting.key, sizeof setting.key, at, strcspn(at, "="));
        at += strcspn(at, "=") + 1;
        text_copy_span(setting.value, sizeof setting.value, at, strcspn(at, " "));
        at += strcspn(at, " ");
        if (strcmp(setting.value, PATTERN_ROWS) == 0)
            snprintf(setting.value, sizeof setting.value, "%d", (int)buffer_rows(fixer));
        if (is_in_effect(fixer, setting.key, setting.value)) continue;
        const struct job_setting *present = job_setting(job, fixer->evidence->profile, setting.key);
        if (present && present->is_in_code) {
            fixer->draft.fix->count = 0;
            return false;
        }
        fix_keys_set(&fixer->draft, setting.key, setting.value);
    }
    return fixer->draft.fix->count > 0;
}

/* Results come in task by task, so their share that has come says how large they will be. */
static double growth_to_come(const struct fixer *fixer) {
    const struct query *query = &fixer->diagnosis->query;
    bool is_collecting = names_match(OPERATOR_COLLECT " BroadcastExchange", query->operator.name) && query->work &&
                         query->work->finished;
    return MAX(is_collecting ? (double)query->work->tasks / (double)query->work->finished : 0, UNFINISHED_GROWTH);
}

/* Room for `held_bytes` to grow, beside all that is not `freed_bytes`. */
static void grow_heap(const struct fixer *fixer, int64_t held_bytes, int64_t freed_bytes) {
    const struct diagnosis *diagnosis = fixer->diagnosis;
    const struct evidence *evidence = fixer->evidence;
    double rest_bytes = (double)MAX(
        MAX(diagnosis->live.bytes, diagnosis->live.has_history ? 0 : diagnosis->live.used_bytes) - freed_bytes, 0);
    double grown_bytes = growth_to_come(fixer) * (double)(held_bytes + evidence->error.request_bytes);
    int64_t bytes = fix_keys_round_up(
        MAX((rest_bytes + grown_bytes) / FULLNESS_TIGHT, UNFINISHED_GROWTH * (double)evidence->jvm.max_heap_bytes));
    fixer->draft.fix->is_guess = true;
    fix_keys_heap(&fixer->draft, bytes);
    const char *operator= diagnosis->query.operator.name;
    if (evidence->job.platform != JOB_SPARK_DRIVER || !names_match(OPERATOR_COLLECT " BroadcastExchange", operator))
        return;
    bool is_set = job_setting(&evidence->job, evidence->profile, "spark.driver.maxResultSize") != NULL;
    int64_t result_bytes = is_set ? size_of(fixer, "spark.driver.maxResultSize", 1) : SPARK_USUAL_RESULT_BYTES;
    if (result_bytes && (double)result_bytes < grown_bytes)
        fix_keys_set_size(&fixer->draft, "spark.driver.maxResultSize", bytes);
    /* Each executor gets the whole of a broadcast too. */
    bool is_local = job_setting(&evidence->job, evidence->profile, "spark.master") != NULL;
    if (*operator== 'B' && !is_local && size_of(fixer, "spark.executor.memory", MIB) < bytes)
        fix_keys_set_size(&fixer->draft, "spark.executor.memory", bytes);
}

/* Fewer tasks at once cost no memory, so they come first. */
static void make_room(const struct fixer *fixer) {
    const struct diagnosis *diagnosis = fixer->diagnosis;
    const struct task_loads *tasks = &diagnosis->tasks;
    int64_t running = (int64_t)tasks->list.count;
    if (running > 1 && tasks->fitting < running) {
        fix_keys_tasks(&fixer->draft, running, MAX(tasks->fitting, 1));
        fixer->draft.fix->is_guess = diagnosis->trend.shape != TREND_LEVEL;
        if (!tasks->fitting) grow_heap(fixer, tasks->list.items[0].bytes, tasks->bytes);
    } else if (diagnosis->heap_needed_bytes) {
        fix_keys_heap(&fixer->draft, diagnosis->heap_needed_bytes);
    } else {
        const struct holding *blamed = diagnosis->blames_heap ? diagnosis->retention.blamed : NULL;
        int64_t held_bytes = MAX(blamed ? blamed->bytes : 0, tasks->bytes);
        /* A file that is one record is needed whole, however little of it had been read. */
        const struct job_task *task = diagnosis->query.task;
        bool is_one_record =
            task && task->input && task->records <= 1 && diagnosis->pattern && diagnosis->pattern->reads_whole_file;
        grow_heap(fixer, MAX(held_bytes, is_one_record ? task->bytes : 0), held_bytes);
    }
}

/* Spark promises each of N tasks between a 2Nth and an Nth of the pool. */
static void widen_pool(const struct fixer *fixer) {
    const struct evidence *evidence = fixer->evidence;
    const struct job_task *failed = fixer->diagnosis->query.task;
    int64_t running = 0;
    for (size_t i = 0; failed && i < evidence->job.tasks.count; i++) {
        const struct job_task *task = &evidence->job.tasks.items[i];
        running += task->start_at_ms <= failed->end_at_ms && (!task->end_at_ms || task->end_at_ms >= failed->end_at_ms);
    }
    enum { WIDER = 2 * UNFINISHED_GROWTH };
    fixer->draft.fix->is_guess = true;
    if (running > 1) fix_keys_tasks(&fixer->draft, running, MAX(running / WIDER, 1));
    if (running >= WIDER) return;
    double factor = (double)WIDER / (double)MAX(running, 1);
    int64_t off_heap_bytes = size_of(fixer, "spark.memory.offHeap.size", 1);
    if (off_heap_bytes &&
        strcasecmp(job_text(&evidence->job, evidence->profile, "spark.memory.offHeap.enabled"), "true") == 0) {
        fix_keys_set_size(&fixer->draft, "spark.memory.offHeap.size",
                          fix_keys_round_up(factor * (double)off_heap_bytes));
    } else {
        double usable_bytes =
            (double)MAX(evidence->jvm.max_heap_bytes - SPARK_RESERVED_BYTES, evidence->jvm.max_heap_bytes / WIDER);
        fix_keys_heap(&fixer->draft,
                      fix_keys_round_up((double)evidence->jvm.max_heap_bytes + (factor - 1) * usable_bytes));
    }
}

static int64_t most_bytes(const struct memory_account *account, enum memory_part part) {
    int64_t most = 0;
    for (size_t i = 0; i < account->points.count; i++) most = MAX(most, account->points.items[i].bytes[part]);
    return most;
}

static void widen_python(const struct fixer *fixer) {
    int64_t limit_bytes = size_of(fixer, "spark.executor.pyspark.memory", MIB);
    fixer->draft.fix->is_guess = true;
    if (limit_bytes) {
        fix_keys_set_size(&fixer->draft, "spark.executor.pyspark.memory", UNFINISHED_GROWTH * limit_bytes);
    } else if (fixer->evidence->job.has_oom_kill) {
        const struct memory_account *account = &fixer->evidence->memory;
        fix_keys_overhead(&fixer->draft, MAX(most_bytes(account, PART_CHILDREN),
                                             account->limit_bytes - fixer->evidence->jvm.max_heap_bytes));
    }
}

static void make_room_outside(const struct fixer *fixer) {
    const struct diagnosis *diagnosis = fixer->diagnosis;
    const struct evidence *evidence = fixer->evidence;
    const struct off_heap *off_heap = &diagnosis->off_heap;
    fixer->draft.fix->is_guess = diagnosis->growth != GROWTH_LEVEL;
    if (diagnosis->outcome.exhausted == EXHAUSTED_DIRECT) {
        fix_keys_direct(&fixer->draft,
                        fix_keys_round_up(UNFINISHED_GROWTH * (double)evidence->memory.direct_limit_bytes));
        return;
    }
    int64_t beside_bytes = off_heap_outside_bytes(off_heap);
    if (off_heap->part != PART_HEAP && !diagnosis->limit_comes_first && !off_heap->is_level)
        beside_bytes += (UNFINISHED_GROWTH - 1) * off_heap->bytes;
    int64_t needed_bytes =
        fix_keys_round_up((double)(evidence->jvm.max_heap_bytes + beside_bytes) / FORECAST_NEAR_SHARE);
    if (evidence->memory.limit_bytes && needed_bytes > evidence->memory.limit_bytes)
        fix_keys_overhead(&fixer->draft, needed_bytes - evidence->memory.limit_bytes);
}

static bool settings_suffice(const struct fixer *fixer) {
    const struct pattern *pattern = fixer->diagnosis->pattern;
    const struct query *query = &fixer->diagnosis->query;
    if (pattern->settings_need) return query_has_planned(query, fixer->evidence->profile, pattern->settings_need);
    /* Other tasks have finished with as much input. */
    return !pattern->keeps_one_key || (query->skew.compared && !query->skew.is_from_shuffle && !query->skew.is_skewed);
}

static void add_memory(const struct fixer *fixer) {
    const struct diagnosis *diagnosis = fixer->diagnosis;
    const struct evidence *evidence = fixer->evidence;
    if (diagnosis_is_at_limit(diagnosis)) {
        make_room_outside(fixer);
        return;
    }
    switch (diagnosis->illness) {
    case ILLNESS_POOL: widen_pool(fixer); break;
    case ILLNESS_PYTHON: widen_python(fixer); break;
    case ILLNESS_VIRTUAL_MEMORY:
        fix_keys_overhead(&fixer->draft, (int64_t)((LEAST_STEP * (double)evidence->process.virtual_bytes -
                                                    (double)evidence->process.virtual_limit_bytes) /
                                                   YARN_VIRTUAL_RATIO));
        break;
    case ILLNESS_EXPLICIT_GC:
        if (evidence->job.platform == JOB_JVM && !evidence->jvm.has_fixed_generations)
            fix_keys_set(&fixer->draft, "-XX:+ExplicitGCInvokesConcurrent", "");
        break;
    case ILLNESS_LARGE_REQUEST:
    case ILLNESS_CRITICAL_REGIONS:
    case ILLNESS_REGION_WASTE:
    case ILLNESS_FRAGMENTATION:
    case ILLNESS_RETENTION:
    case ILLNESS_CHURN:
        if (!diagnosis->outcome.is_array_limit) make_room(fixer);
        break;
    default: break;
    }
}

/* What one task loads in one go may be a table that has an end. What Flink keeps for an operator ends with its keys or
 * its input, which are not seen. */
static bool is_certain_leak(const struct diagnosis *diagnosis) {
    const struct pattern *pattern = diagnosis->pattern;
    if (pattern && pattern->has_no_bound) return true;
    const struct origin *origin = &diagnosis->origin;
    bool may_be_table = (origin->is_in_stage && origin->tasks <= 1 && diagnosis->trend.is_load) ||
                        (*origin->chain && diagnosis->holder && !diagnosis->holder->is_application);
    return diagnosis->growth == GROWTH_ACCUMULATING && !may_be_table && !(pattern && pattern->settings);
}

static bool has_end(const struct diagnosis *diagnosis) {
    bool is_open = diagnosis->growth == GROWTH_ACCUMULATING || diagnosis->growth == GROWTH_UNDECIDED;
    return !is_open && diagnosis->alternative != ILLNESS_RETENTION;
}

/* The driver's JVM has started before its code can set its memory. */
bool fix_is_overridden(const struct evidence *evidence, const char *key) {
    const struct job_setting *present = job_setting(&evidence->job, evidence->profile, key);
    return present && present->is_in_code && !text_starts_with(key, "spark.driver.memory");
}

static void choose_settings(const struct fixer *fixer) {
    struct fix *fix = fixer->draft.fix;
    bool has_settings = take_pattern_settings(fixer);
    const struct retention *retention = &fixer->diagnosis->retention;
    bool is_bounded =
        has_settings && fixer->diagnosis->pattern->settings_bound_it && !retention->fellow && !retention->rival;
    /* What the work would have needed after this point was never seen. */
    fix->is_guess = has_settings && !is_bounded;
    if (!has_settings || !settings_suffice(fixer)) add_memory(fixer);
    fix->is_guess &= fix->count > 0;
    if (!fix->count || !(is_bounded || has_end(fixer->diagnosis))) return;
    for (size_t i = 0; i < fix->count; i++) fix->needs_code |= fix_is_overridden(fixer->evidence, fix->settings[i].key);
    if (!fix->needs_code) fix->retry = RETRY_WITH_SETTINGS;
}

struct fix fix_find(const struct diagnosis *diagnosis, const struct evidence *evidence) {
    struct fix fix = {0};
    if (diagnosis->illness == ILLNESS_HEAP_HEALTHY) {
        const struct outcome *outcome = &diagnosis->outcome;
        bool was_stopped = outcome->was_killed || outcome->was_terminated;
        fix.retry = was_stopped && !outcome->was_oom_killed ? RETRY_AS_IS : RETRY_UNKNOWN;
    } else if (is_certain_leak(diagnosis)) {
        fix.retry = RETRY_NO;
    } else {
        choose_settings(&(struct fixer){{&fix, evidence}, diagnosis, evidence});
    }
    return fix;
}
