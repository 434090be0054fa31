#include "analysis/diagnosis/growth.h"

#include "analysis/diagnosis/holders_names.h"
#include "analysis/profile/names.h"

#include <stdlib.h>
#include <string.h>

enum {
    LOOP_HEAPS = 50,    /* a call that has outlasted this many heaps' worth of allocation may be a main loop */
    START_UP_PART = 10, /* of a JVM's life; so may a call that has been adding ever since then */
    LEAST_MAKERS = 4,
};

/* The threads that made a holding's samples. */
struct makers {
    int64_t count;
    int64_t busy;     /* that the thread dump shows in the application's code */
    bool began_early; /* in the JVM's start-up */
    bool took_turns;  /* most added for only a part of the time in which the holding grew */
};

static int by_thread_and_time(const void *left, const void *right) {
    const struct sample *a = left;
    const struct sample *b = right;
    return a->thread_id != b->thread_id ? COMPARE(a->thread_id, b->thread_id) : COMPARE(a->time_ms, b->time_ms);
}

static bool is_busy(const struct config *config, const struct evidence *evidence, int64_t thread_id) {
    for (size_t i = 0; i < evidence->threads.count; i++) {
        const struct sample *thread = &evidence->threads.items[i];
        if (thread->thread_id == thread_id) return !blame_stack(config, evidence->profile, thread->stack).is_framework;
    }
    return false;
}

static struct makers find_makers(const struct config *config, const struct evidence *evidence,
                                 const sample_array *samples, const struct trend *trend) {
    sample_array sorted = {0};
    samples_append(&sorted, samples);
    ARRAY_SORT(sorted, by_thread_and_time);
    struct makers makers = {0};
    size_t brief = 0;
    for (size_t first = 0, end = 0; first < sorted.count; first = end) {
        while (end < sorted.count && sorted.items[end].thread_id == sorted.items[first].thread_id) end++;
        makers.count++;
        makers.busy += is_busy(config, evidence, sorted.items[first].thread_id);
        int64_t span_ms = sorted.items[end - 1].time_ms - sorted.items[first].time_ms;
        if (span_ms <= (trend->level_at_ms - trend->from_ms) / 2) brief += end - first;
    }
    for (size_t i = 0; i < sorted.count; i++)
        makers.began_early |= sorted.items[i].time_ms < trend->level_at_ms / START_UP_PART;
    makers.took_turns = makers.count > 1 && brief > sorted.count / 2;
    free(sorted.items);
    return makers;
}

/* What is outside a local variable's frame. */
struct call {
    int64_t depth; /* frames of the application, its own included */
    bool is_task;  /* a pool or a framework called the outermost of those, and not the thread itself */
};

static struct call find_call(const struct config *config, const struct profile *profile, uint32_t stack) {
    struct call call = {0};
    for (; stack; stack = profile_caller(profile, stack)) {
        const char *class_name = profile_leaf_class(profile, stack);
        if (blame_is_application(config, class_name)) {
            call = (struct call){.depth = call.depth + 1};
        } else if (!names_is_generated(class_name) && strcmp(class_name, "java.lang.Thread") != 0) {
            call.is_task = true;
        }
    }
    return call;
}

/* `new Service().run()` and `new Export().run()` look alike, and so do a thread's own loop and its one long job. */
static enum root_life life_of_local(const struct config *config, const struct profile *profile,
                                    const struct holder *holder, const struct heap_step *root,
                                    const struct makers *makers) {
    if (root->parent || makers->took_turns) return LIFE_CALL;
    if (!root->stack) return root->threads > 1 ? LIFE_CALL : LIFE_LOOP;
    if (strcmp(profile_text(profile, holders_own_frame(profile, root->stack)->method), "main") == 0)
        return LIFE_PROCESS;
    struct call call = find_call(config, profile, root->stack);
    bool is_outermost = !call.is_task && call.depth <= (holder->kind == HOLDER_LOCAL ? 1 : 2);
    return is_outermost || (makers->began_early && root->threads < 2) ? LIFE_LOOP : LIFE_CALL;
}

/* A call has outlived other work if that work has come and gone in its variable, or if it has run for very long. */
static bool may_be_loop(const struct trend *trend, int64_t tasks) {
    if (trend->turns_over) return tasks == 1 && !(trend_has_risen(trend) && trend->is_load);
    return trend_has_risen(trend) && trend->heaps >= LOOP_HEAPS;
}

/* A root's name has lost the thread's number in its pool. */
static bool is_made_by(const struct profile *profile, const sample_array *samples, const struct heap_step *root) {
    size_t count = 0;
    for (size_t i = 0; i < samples->count; i++)
        count += text_starts_with(profile_text(profile, samples->items[i].thread_name),
                                  profile_text(profile, root->thread_name));
    return count > samples->count / 2;
}

struct root growth_find_root(const struct config *config, const struct evidence *evidence, const struct holder *holder,
                             const sample_array *samples, const struct trend *trend) {
    struct makers makers = find_makers(config, evidence, samples, trend);
    if (!holder) return (struct root){LIFE_UNKNOWN, makers.count};
    const struct heap_step *root = holders_root_step(&evidence->heap_paths, holder);
    if (holder->is_task_queue || holder->is_soft || holder->loaders) return (struct root){LIFE_PROCESS, 0};
    if (root->kind == HEAP_STEP_LOCAL) {
        enum root_life life = life_of_local(config, evidence->profile, holder, root, &makers);
        int64_t tasks = root->parent ? holder->instances : MAX(root->threads, 1);
        if (life == LIFE_CALL && may_be_loop(trend, tasks)) life = LIFE_LOOP;
        if (life != LIFE_PROCESS) return (struct root){life, tasks};
    }
    bool is_own = root->kind == HEAP_STEP_THREAD && is_made_by(evidence->profile, samples, root);
    if (is_own && makers.took_turns) return (struct root){LIFE_CALL, root->objects};
    if (is_own && trend->is_load) return (struct root){LIFE_LOOP, root->objects};
    /* A registry of running requests has an entry for each of the threads that made them. */
    bool is_registry = root->kind != HEAP_STEP_THREAD_LOCAL && makers.took_turns && makers.count >= LEAST_MAKERS &&
                       holder->entries && holder->entries <= 2 * makers.count;
    /* A full heap may leave no room for a thread dump. */
    bool are_at_work = evidence->threads.count
                           ? makers.busy > MIN(makers.count, (int64_t)evidence->threads.count) / 2
                           : evidence->heap_paths.busy_threads > MAX(makers.count, holder->entries) / 2;
    if (is_registry && are_at_work) return (struct root){LIFE_CALL, holder->entries};
    return (struct root){is_registry && !evidence->threads.count ? LIFE_LOOP : LIFE_PROCESS, holder->entries};
}

enum growth growth_judge(const struct trend *trend, struct root root) {
    bool is_level = trend->shape == TREND_LEVEL;
    /* Calls that come and go, or many that wait, are level too. */
    bool may_be_calls = trend->turns_over || root.tasks > 1;
    switch (root.life) {
    case LIFE_CALL: return is_level && !may_be_calls ? GROWTH_LEVEL : GROWTH_IN_FLIGHT;
    case LIFE_UNKNOWN: return is_level && !may_be_calls ? GROWTH_LEVEL : GROWTH_UNDECIDED;
    case LIFE_LOOP: return is_level ? GROWTH_LEVEL : GROWTH_UNDECIDED;
    default: break;
    }
    if (is_level) return GROWTH_LEVEL;
    return trend_is_piling_up(trend) ? GROWTH_ACCUMULATING : GROWTH_UNDECIDED;
}

const char *growth_name(enum growth growth) {
    static const char *const NAMES[] = {[GROWTH_ACCUMULATING] = "accumulating",
                                        [GROWTH_IN_FLIGHT] = "in-flight",
                                        [GROWTH_LEVEL] = "level",
                                        [GROWTH_UNDECIDED] = "undecided"};
    return NAMES[growth];
}
