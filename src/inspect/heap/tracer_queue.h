/* Marks an object as reached, puts it where it waits for its visit, and counts it. */
#pragma once

#include "inspect/heap/tracer.h"

enum {
    TRACER_TURNS_PER_PATH = 512,
    TRACER_MOST_OVERFLOW = 1 << 17,
    TRACER_SLICE_ELEMENTS = 1024,
    TRACER_WORK_PER_CHECK = 4096
};

/* Sets `is_late` and `is_hurried`. */
void tracer_check_limits(struct tracer *tracer);
/* When that part of the time which is left will have passed: 3 for a third. */
int64_t tracer_after_part(const struct tracer *tracer, int part);

static inline bool tracer_must_stop(const struct tracer *tracer) {
    return tracer->is_late || tracer->bad_pointers > tracer->most_bad_pointers;
}

bool tracer_has_reached(struct tracer *tracer, uint64_t address);
/* Does nothing if the object has been reached. */
void tracer_add_root(struct tracer *tracer, uint64_t address, uint32_t node);
/* The same for a root that starts a few steps behind the others. */
void tracer_add_late_root(struct tracer *tracer, uint64_t address, uint32_t node);
/* The same for an object that one at `parent` leads to. A static field of a class that is a root is itself one. */
void tracer_follow(struct tracer *tracer, uint64_t address, uint32_t parent, uint32_t edge);
/* Queues an object among those that are visited in order of distance. */
void tracer_take_turn(struct tracer *tracer, frontier_entry entry);
/* Leaves the rest of a large array, whose class is `type`, to the lanes. */
void tracer_add_rest(struct tracer *tracer, uint64_t array, uint32_t type, struct array_rest rest);
/* False, with nothing done, unless it is the only waiting link of a long chain. */
bool tracer_add_front(struct tracer *tracer, frontier_entry entry);

/* The object's chunk if it has not been reached before; it then has been. */
static inline struct frontier_chunk *tracer_claim(struct tracer *tracer, uint64_t address) {
    if (!address) return NULL;
    struct frontier_chunk *chunk =
        objects_may_be_at(tracer->objects, address) ? frontier_chunk_at(&tracer->frontier, address) : NULL;
    if (!chunk) {
        tracer->bad_pointers++;
        return NULL;
    }
    return frontier_claim(chunk, frontier_bit(tracer->frontier.mark_shift, address), true) ? chunk : NULL;
}

static inline void tracer_enqueue(struct tracer *tracer, struct frontier_chunk *chunk, uint64_t address,
                                  uint32_t node) {
    frontier_entry entry = frontier_entry_of(address, node);
    if (!tracer->is_in_lanes) {
        if (tracer->turns_left && tracer->tree->nodes[node].queued < TRACER_TURNS_PER_PATH) {
            tracer->tree->nodes[node].queued++;
            tracer->turns_left--;
            tracer_take_turn(tracer, entry);
            return;
        }
        if (tracer->is_scouting) return;
    }
    if (tracer->is_hurried && tracer_add_front(tracer, entry)) return;
    if (frontier_put(&tracer->frontier, chunk, entry)) return;
    tracer->has_dropped |= tracer->overflow.count >= TRACER_MOST_OVERFLOW;
    if (tracer->overflow.count < TRACER_MOST_OVERFLOW) ARRAY_PUSH(tracer->overflow, entry);
}

static inline void tracer_count(struct tracer *tracer, uint32_t node, uint32_t type, struct class_tally more) {
    path_tree_add(tracer->tree, node, type, (uint32_t)more.objects, more.bytes);
    if (!tracer->tallies || tracer->is_scouting) return;
    tracer->tallies[type].objects += more.objects;
    tracer->tallies[type].bytes += more.bytes;
}

static inline size_t tracer_filter_bit(uint64_t address) {
    return (address >> 3) % TRACER_SAMPLE_FILTER_BITS;
}

__attribute__((cold)) void tracer_look_for_sample(const struct tracer *tracer, uint64_t address, uint32_t node);

/* An object is visited once, so this needs no lock. */
static inline void tracer_note_sample(const struct tracer *tracer, uint64_t address, uint32_t node) {
    size_t bit = tracer_filter_bit(address);
    if (tracer->sample_filter[bit / 64] >> bit % 64 & 1) tracer_look_for_sample(tracer, address, node);
}
