/* One thread's part in the bulk of a walk. It visits a chunk of the heap at a time. What it counts and what it finds
 * in other chunks, it keeps to itself, and hands to the tracer in batches under the lock. Only the marks are shared
 * without it. */
#pragma once

#include "inspect/heap/tracer_queue.h"

#include <pthread.h>

enum {
    LANE_TALLY_BITS = 10,
    LANE_FIELDS = 8192,
    LANE_KNOWN_ARRAYS = 1024,
    LANE_REFERENCES = 512,                      /* after which they are handed over */
    LANE_MOST_FOLLOWED = TRACER_SLICE_ELEMENTS, /* at once: the fields of an object, or a slice of an array */
};
#define LANE_UNKNOWN_CHILD UINT32_MAX
#define LANE_ODD UINT64_C(0x9E3779B97F4A7C15)

/* A field, or the elements, of the objects at the node `from`. Its `child` is found when it first leads to a new one.
 */
struct lane_field {
    uint32_t offset, edge, from, child;
};

/* Of the objects of one class that came by one node. */
struct lane_tally {
    uint64_t class_address; /* 0 for an unused tally */
    uint32_t node, counted_node;
    enum { LANE_SPECIAL, LANE_INSTANCE, LANE_REFERENCE_ARRAY, LANE_PRIMITIVE_ARRAY } kind;
    uint32_t bytes; /* of an instance, or of an array's header */
    struct lane_field *fields, *fields_end;
    struct class_tally counted;
    uint8_t element_shift;
    uint32_t type, view_bytes;
    uint64_t slots, filled_slots;
    struct array_batch arrays;
};

struct lane {
    struct tracer *tracer;
    pthread_mutex_t *lock;  /* of the tracer */
    struct objects objects; /* with a cache and a reader of ZGC's tables that no other lane uses */
    bool is_shared;         /* other lanes are at work */
    bool must_stop, has_followed_far;
    uint64_t work, seen_bytes, bad_pointers, picked;

    struct frontier_chunk *chunk; /* or NULL */
    size_t count;
    uint32_t queue[FRONTIER_CHUNK_OBJECTS]; /* the lower halves of its entries; each object comes once */

    size_t reference_count; /* of those that it cannot follow by itself */
    struct lane_reference {
        uint64_t address;
        struct lane_field *field;
        struct frontier_chunk *chunk;
        bool is_new;
    } references[LANE_REFERENCES + LANE_MOST_FOLLOWED];

    struct lane_tally tallies[1 << LANE_TALLY_BITS];
    size_t field_count;
    struct lane_field fields[LANE_FIELDS];
    uint64_t known_arrays[LANE_KNOWN_ARRAYS];
};

/* Each hands over the lane's bad pointers and sees whether it must stop. */
void lane_lock(struct lane *lane);
void lane_unlock(struct lane *lane);

static inline frontier_entry lane_entry_at(const struct lane *lane, size_t place) {
    return frontier_entry_of((uint64_t)lane->chunk->number << CHUNK_SHIFT, 0) | lane->queue[place];
}

/* Where the tally is, if it is open. */
static inline struct lane_tally *lane_tally_at(struct lane *lane, uint64_t class_address, uint32_t node) {
    return &lane->tallies[(class_address + node) * LANE_ODD >> (64 - LANE_TALLY_BITS)];
}

/* The rest are called without the lock. This one may hand over the references. */
struct lane_tally *lane_open_tally(struct lane *lane, uint64_t class_address, uint32_t node);
void lane_hand_over(struct lane *lane);
void lane_study_closely(struct lane *lane, struct lane_tally *tally, const struct array_view *array, uint64_t hash);
/* Hands over all that it has counted. */
void lane_settle(struct lane *lane);
