#include "inspect/heap/tracer.h"

#include "common/base/clock.h"
#include "inspect/heap/lanes.h"
#include "inspect/heap/special_objects.h"
#include "inspect/heap/tracer_queue.h"
#include "inspect/heap/visit.h"

#include <stdlib.h>

enum {
    TURNS = 300000,
    COARSE_TURNS = 30000,
    LEAST_TURNS = 2048, /* for each later run */
    LATE_ROOT_STEPS = 3,
    SCOUTING_PART = 5,
    TURNS_PART = 3,
    TURNS_PER_CLOCK_READ = 1024,
    MOST_SHORT_CHAIN_LINKS = 2048,
    MOST_FOLLOWED_LINKS = 1 << 14,
};

/* Reading in order of distance costs a system call for most objects, so it gets only a part of the time that is left.
 */
static void start(struct tracer *tracer, int time_part) {
    tracer->started_ns = clock_now_ns();
    tracer->turns_end_ns = tracer_after_part(tracer, time_part);
    frontier_init(&tracer->frontier, tracer->objects, tracer->is_coarse);
    tracer->turns_left = tracer->is_coarse ? COARSE_TURNS : TURNS;
}

void tracer_init(struct tracer *tracer) {
    start(tracer, SCOUTING_PART);
    tracer->element_edge = path_tree_plain_edge(tracer->tree, HEAP_STEP_ELEMENT);
    tracer->class_node = path_tree_root(tracer->tree, path_tree_plain_edge(tracer->tree, HEAP_STEP_CLASS));
    tracer->lanes = lanes_new(tracer);
}

void tracer_free(struct tracer *tracer) {
    frontier_free(&tracer->frontier);
    free(tracer->by_distance.items);
    free(tracer->late_roots.items);
    free(tracer->overflow.items);
    free(tracer->fronts.items);
    lanes_free(tracer->lanes);
    for (int i = 0; i < DELAY_TOTAL; i++) free(tracer->delayed[i].items);
    free(tracer->arrays.items);
    free(tracer->landmarks.items);
    free(tracer->loaders.items);
    free(tracer->sample_nodes);
    free(tracer->is_recent);
    free(tracer->owners);
    free(tracer->tallies);
    array_study_free(&tracer->array_study);
    free(tracer->chains.items);
    witnesses_free(&tracer->witnesses);
    map_free(&tracer->thread_local_edges);
    map_free(&tracer->sample_numbers);
    map_free(&tracer->threads_by_node);
    map_free(&tracer->table_nodes);
}

static int by_value(const void *left, const void *right) {
    return COMPARE(*(const int64_t *)left, *(const int64_t *)right);
}

/* What is still growing has samples in the later half, both of their time and of their number. */
static int64_t find_recent_ms(const struct heap_paths *paths) {
    size_t count = paths->samples.count;
    if (!count) return 0;
    int64_t *times_ms = memory_new(count, sizeof *times_ms);
    for (size_t i = 0; i < count; i++) times_ms[i] = paths->samples.items[i].sample.time_ms;
    qsort(times_ms, count, sizeof *times_ms, by_value);
    int64_t recent_ms = MAX(times_ms[count / 2], times_ms[0] / 2 + times_ms[count - 1] / 2);
    free(times_ms);
    return recent_ms;
}

void tracer_watch(struct tracer *tracer, const struct heap_paths *paths, const uint64_t *addresses) {
    size_t count = paths->samples.count;
    int64_t recent_ms = find_recent_ms(paths);
    tracer->sample_nodes = memory_new(count, sizeof *tracer->sample_nodes);
    tracer->is_recent = memory_new(count, sizeof *tracer->is_recent);
    for (size_t i = 0; i < count; i++) {
        tracer->is_recent[i] = paths->samples.items[i].sample.time_ms >= recent_ms;
        if (!addresses[i]) continue;
        *map_at(&tracer->sample_numbers, addresses[i]) = (uint32_t)i + 1;
        tracer->sample_filter[tracer_filter_bit(addresses[i]) / 64] |= UINT64_C(1)
                                                                       << tracer_filter_bit(addresses[i]) % 64;
    }
}

static inline bool may_go_on(struct tracer *tracer) {
    if (++tracer->work >= TRACER_WORK_PER_CHECK) {
        tracer->work = 0;
        tracer_check_limits(tracer);
    }
    return !tracer_must_stop(tracer);
}

/* What waited for a turn is left to the lanes. */
static void give_up_turns(struct tracer *tracer) {
    tracer->turns_left = 0;
    for (size_t i = 0; i < tracer->late_roots.count; i++) tracer_take_turn(tracer, tracer->late_roots.items[i]);
    for (size_t i = tracer->next_by_distance; i < tracer->by_distance.count; i++) {
        uint64_t address = frontier_address(tracer->by_distance.items[i]);
        tracer_enqueue(tracer, frontier_known_chunk(&tracer->frontier, address), address,
                       frontier_node(tracer->by_distance.items[i]));
    }
}

static bool visit_by_distance(struct tracer *tracer) {
    size_t turns = 0;
    for (int steps = 0; tracer->next_by_distance < tracer->by_distance.count || tracer->late_roots.count; steps++) {
        for (size_t i = 0; steps == LATE_ROOT_STEPS && i < tracer->late_roots.count; i++)
            tracer_take_turn(tracer, tracer->late_roots.items[i]);
        if (steps == LATE_ROOT_STEPS) tracer->late_roots.count = 0;
        for (size_t left = tracer->by_distance.count - tracer->next_by_distance; left > 0; left--) {
            if (!may_go_on(tracer)) return false;
            if (++turns >= COARSE_TURNS && turns % TURNS_PER_CLOCK_READ == 0 && clock_now_ns() > tracer->turns_end_ns) {
                give_up_turns(tracer);
                return true;
            }
            visit_object(tracer, tracer->by_distance.items[tracer->next_by_distance++]);
        }
    }
    return true;
}

bool tracer_run(struct tracer *tracer) {
    if (visit_by_distance(tracer) && !tracer->is_scouting) lanes_run(tracer->lanes);
    bool is_done = may_go_on(tracer);
    schedule_clear(lanes_schedule(tracer->lanes));
    tracer->by_distance.count = tracer->next_by_distance = tracer->late_roots.count = 0;
    tracer->turns_left = MAX(tracer->turns_left, (size_t)LEAST_TURNS);
    return is_done;
}

size_t tracer_parked_runs(const struct tracer *tracer) {
    return lanes_schedule(tracer->lanes)->parked_runs;
}

bool tracer_resume(struct tracer *tracer) {
    tracer->has_resumed = true;
    schedule_resume(lanes_schedule(tracer->lanes));
    return tracer_run(tracer);
}

bool tracer_run_delayed(struct tracer *tracer, enum tracer_delay delay) {
    entry_array *delayed = &tracer->delayed[delay];
    tracer->first_delayed = delay + 1;
    for (size_t i = 0; i < delayed->count && may_go_on(tracer); i++)
        special_objects_follow_delayed(tracer, delay, frontier_address(delayed->items[i]),
                                       frontier_node(delayed->items[i]));
    free(delayed->items);
    *delayed = (entry_array){0};
    return tracer_run(tracer);
}

void tracer_follow_chains(struct tracer *tracer, const uint32_t *witness_counts, crossing_array *crossings) {
    size_t left = MOST_FOLLOWED_LINKS;
    for (size_t i = 0; i < tracer->chains.count && !tracer->is_late; i++) {
        uint32_t from = frontier_node(tracer->chains.items[i]);
        const struct path_node *chain = &tracer->tree->nodes[from];
        uint64_t address = chain->objects <= MOST_SHORT_CHAIN_LINKS ? frontier_address(tracer->chains.items[i]) : 0;
        uint32_t node = 0;
        for (size_t links = 0; address && (!node || node == from) && links < left / 2; links++, left--) {
            address = objects_field(tracer->objects, address, tracer->tree->edges.items[chain->link].detail);
            node = witnesses_node_of(&tracer->witnesses, tracer->tree, address);
        }
        if (node && node != from) ARRAY_PUSH(*crossings, (struct crossing){node, from, witness_counts[node]});
    }
}

void tracer_scout(struct tracer *tracer) {
    tracer->is_scouting = true;
    tracer_run(tracer);
    tracer->is_scouting = false;
    size_t kept = 0;
    for (size_t i = 0; i < tracer->landmarks.count; i++) {
        uint32_t node = frontier_node(tracer->landmarks.items[i]);
        if (node && tracer->tree->nodes[node].objects <= VISIT_LANDMARKS_PER_PATH)
            tracer->landmarks.items[kept++] = tracer->landmarks.items[i];
    }
    tracer->landmarks.count = kept;
    tracer->bad_pointers = tracer->seen_bytes = 0;
    path_tree_reset(tracer->tree);
    frontier_free(&tracer->frontier);
    start(tracer, TURNS_PART);
    if (tracer->is_coarse) return;
    array_study_init(&tracer->array_study, tracer->objects, tracer->tree);
    witnesses_init(&tracer->witnesses);
}
