#include "inspect/heap/lane_visit.h"

#include "inspect/heap/visit.h"

#define INLINED static inline __attribute__((always_inline))
#define RARELY(condition) __builtin_expect(!!(condition), 0)
enum { LENGTH_BYTES = 4, FAR_OBJECTS = 128 };

/* What changes in a lane for each object, and what is read for each, as a local that can stay in registers. */
struct cursor {
    uint32_t *tail;
    struct lane_reference *reference;
    struct frontier_chunk *chunk;
    uint64_t start, foreign_mask; /* an address is followed here if it is `start` plus an offset without those bits */
    uint64_t picked, seen_bytes;
    bool is_shared;
};

INLINED struct cursor open_cursor(struct lane *lane) {
    return (struct cursor){.tail = lane->queue + lane->count,
                           .reference = lane->references + lane->reference_count,
                           .chunk = lane->chunk,
                           .start = lane->chunk ? (uint64_t)lane->chunk->number << CHUNK_SHIFT : 0,
                           .foreign_mask =
                               lane->chunk ? -(uint64_t)CHUNK_BYTES | lane->objects.alignment_mask : UINT64_MAX,
                           .picked = lane->picked,
                           .is_shared = lane->is_shared};
}

INLINED void close_cursor(struct lane *lane, const struct cursor *cursor) {
    lane->count = (size_t)(cursor->tail - lane->queue);
    lane->reference_count = (size_t)(cursor->reference - lane->references);
    lane->seen_bytes += cursor->seen_bytes;
}

/* Returns whether it is not null. */
INLINED bool follow(struct cursor *cursor, const struct objects *objects, const unsigned char *slot,
                    struct lane_field *field) {
    uint64_t address = objects_referent(objects, slot);
    if (!address) return false;
    uint64_t offset = address - cursor->start;
    if (!(offset & cursor->foreign_mask) && !RARELY(witnesses_picks(cursor->picked, address))) {
        size_t bit = offset >> (objects->header_bytes == 8 ? 3 : 4);
        if (atomic_load_explicit(&cursor->chunk->marks[bit / 64], memory_order_relaxed) >> bit % 64 & 1) return true;
        uint32_t child = field->child;
        if (!RARELY(child == LANE_UNKNOWN_CHILD)) {
            if (frontier_claim(cursor->chunk, bit, cursor->is_shared))
                *cursor->tail++ = (uint32_t)frontier_entry_of(offset, child);
            return true;
        }
    }
    cursor->reference->address = address;
    cursor->reference++->field = field;
    return true;
}

INLINED void follow_fields(struct cursor *cursor, const struct objects *objects, const unsigned char *object,
                           const struct lane_tally *tally) {
    for (struct lane_field *field = tally->fields, *end = tally->fields_end; field < end; field++)
        follow(cursor, objects, object + field->offset, field);
}

/* Returns how many are not null. */
INLINED uint32_t follow_elements(struct cursor *cursor, const struct objects *objects, const unsigned char *elements,
                                 uint32_t count, struct lane_field *field) {
    uint32_t filled = 0;
    for (size_t i = 0; i < count; i++)
        filled += follow(cursor, objects, elements + i * objects->reference_bytes, field);
    return filled;
}

/* Returns how many of its elements are not null. */
static uint32_t follow_slice(struct lane *lane, const struct array_rest *slice, struct lane_field *field) {
    const struct objects objects = lane->objects;
    const unsigned char *elements =
        chunk_cache_view(objects.cache, slice->address, (size_t)slice->count * objects.reference_bytes);
    lane->bad_pointers += !elements;
    lane->work += slice->count / 8;
    struct cursor cursor = open_cursor(lane);
    uint32_t filled = elements ? follow_elements(&cursor, &objects, elements, slice->count, field) : 0;
    close_cursor(lane, &cursor);
    return filled;
}

HOT void lane_visit_slice(struct lane *lane, const struct array_rest *slice) {
    struct lane_field field = {.edge = lane->tracer->element_edge, .from = slice->node, .child = LANE_UNKNOWN_CHILD};
    lane->chunk = NULL;
    uint32_t filled = follow_slice(lane, slice, &field);
    lane_hand_over(lane);
    lane_lock(lane);
    array_study_references(&lane->tracer->array_study, slice->node, slice->count, filled);
    lane_unlock(lane);
}

INLINED uint64_t *known_array(struct lane *lane, uint64_t key) {
    return &lane->known_arrays[key % LANE_KNOWN_ARRAYS];
}

/* A short array that has been looked up before would only be found again. False, with nothing done, if it needs a
 * closer look. */
INLINED bool pass_array(struct lane *lane, struct lane_tally *tally, uint64_t hash, uint64_t bytes,
                        uint64_t padded_bytes) {
    uint64_t key = hash + tally->counted_node;
    return (!array_study_picks(&tally->arrays, hash, bytes) || *known_array(lane, key) == key) &&
           array_study_pass(&tally->arrays, bytes, padded_bytes);
}

static void study_array(struct lane *lane, struct lane_tally *tally, struct array_view *array, uint64_t padded_bytes) {
    struct chunk_cache *cache = lane->objects.cache;
    array->viewed_bytes = (uint32_t)MIN(array->bytes, (uint64_t)ARRAY_STUDY_HEAD_BYTES);
    if (array->bytes <= CHUNK_MOST_VIEW_BYTES && chunk_cache_whole(cache, array->address >> CHUNK_SHIFT))
        array->viewed_bytes = (uint32_t)array->bytes;
    array->start = chunk_cache_view(cache, array->address, array->viewed_bytes);
    if (!array->start) return;
    uint64_t hash = array_study_hash_of(&cache->source, array);
    if (pass_array(lane, tally, hash, array->bytes, padded_bytes)) return;
    uint64_t key = hash + tally->counted_node;
    if (array->bytes <= ARRAY_STUDY_HEAD_BYTES && tally->arrays.per_byte) *known_array(lane, key) = key;
    lane_study_closely(lane, tally, array, hash);
}

static void follow_array(struct lane *lane, struct lane_tally *tally, uint64_t array, uint32_t count) {
    uint64_t first = array + tally->bytes;
    struct array_rest slice = {first, MIN(count, (uint32_t)TRACER_SLICE_ELEMENTS), tally->counted_node};
    tally->filled_slots += follow_slice(lane, &slice, tally->fields);
    tally->slots += slice.count;
    if (slice.count == count) return;
    lane_lock(lane);
    tracer_add_rest(lane->tracer, array, tally->type,
                    (struct array_rest){first + (uint64_t)slice.count * lane->objects.reference_bytes,
                                        count - slice.count, slice.node});
    lane_unlock(lane);
}

INLINED void count_object(struct cursor *cursor, const struct tracer *tracer, struct lane_tally *tally,
                          uint64_t address, uint64_t bytes) {
    tally->counted.objects++;
    tally->counted.bytes += bytes;
    cursor->seen_bytes += bytes;
    tracer_note_sample(tracer, address, tally->counted_node);
}

/* For an object wherever it lies. False, with nothing done, unless it is an ordinary one. */
static bool visit_ordinary(struct lane *lane, uint64_t address, uint32_t node) {
    const struct objects *objects = &lane->objects;
    const unsigned char *object = chunk_cache_view(objects->cache, address, objects->header_bytes);
    if (!object || objects_is_old_copy(object)) return false;
    struct lane_tally *tally = lane_open_tally(lane, objects_class(objects, object), node);
    if (lane->reference_count >= LANE_REFERENCES) lane_hand_over(lane);
    object = tally->kind == LANE_SPECIAL ? NULL : chunk_cache_view(objects->cache, address, tally->view_bytes);
    if (!object) return false;
    uint32_t length = tally->kind == LANE_INSTANCE ? 0 : objects_u32(object + objects->header_bytes);
    uint64_t unpadded_bytes = tally->bytes + ((uint64_t)length << tally->element_shift);
    uint64_t bytes = objects_padded(objects, unpadded_bytes);
    if (!objects_fits(objects, address, bytes)) return false;
    struct cursor cursor = open_cursor(lane);
    count_object(&cursor, lane->tracer, tally, address, bytes);
    if (tally->kind == LANE_INSTANCE) follow_fields(&cursor, objects, object, tally);
    close_cursor(lane, &cursor);
    struct array_view array = {.address = address, .bytes = unpadded_bytes, .header_bytes = tally->bytes};
    if (tally->kind == LANE_PRIMITIVE_ARRAY) study_array(lane, tally, &array, bytes);
    if (tally->kind == LANE_REFERENCE_ARRAY && length) follow_array(lane, tally, address, length);
    return true;
}

/* The same, for the usual case: its tally is open, it is short, and all of it is in the `chunk` that has been read. */
INLINED bool visit_within(struct lane *lane, struct cursor *cursor, const struct objects *objects,
                          const unsigned char *chunk, uint32_t entry) {
    uint32_t offset = (uint32_t)frontier_address(entry);
    uint32_t node = frontier_node(entry);
    const unsigned char *object = chunk + offset;
    if (RARELY(offset > CHUNK_BYTES - objects->header_bytes - LENGTH_BYTES || objects_is_old_copy(object)))
        return false;
    uint64_t class_address = objects_class(objects, object);
    struct lane_tally *tally = lane_tally_at(lane, class_address, node);
    if (RARELY(tally->class_address != class_address || tally->node != node)) return false;
    uint32_t length = tally->kind == LANE_INSTANCE ? 0 : objects_u32(object + objects->header_bytes);
    uint64_t unpadded_bytes = tally->bytes + ((uint64_t)length << tally->element_shift);
    uint64_t bytes = objects_padded(objects, unpadded_bytes);
    if (RARELY(offset + bytes > CHUNK_BYTES)) return false;
    if (tally->kind == LANE_INSTANCE) {
        follow_fields(cursor, objects, object, tally);
    } else if (tally->kind == LANE_PRIMITIVE_ARRAY && unpadded_bytes <= ARRAY_STUDY_HEAD_BYTES) {
        uint64_t hash = array_study_hash(unpadded_bytes, object, tally->bytes, unpadded_bytes);
        if (RARELY(!pass_array(lane, tally, hash, unpadded_bytes, bytes))) return false;
    } else if (tally->kind == LANE_REFERENCE_ARRAY && length <= LANE_MOST_FOLLOWED) {
        tally->filled_slots += follow_elements(cursor, objects, object + tally->bytes, length, tally->fields);
        tally->slots += length;
    } else {
        return false;
    }
    count_object(cursor, lane->tracer, tally, cursor->start + offset, bytes);
    return true;
}

/* Returns the place in the queue at which it has stopped. As a queue, so that the processor can work on several objects
 * that do not depend on each other. */
INLINED size_t visit_run(struct lane *lane, const struct objects *objects, const unsigned char *chunk, size_t next) {
    struct cursor cursor = open_cursor(lane);
    const uint32_t *entry = lane->queue + next;
    while (entry < cursor.tail && cursor.reference < lane->references + LANE_REFERENCES &&
           visit_within(lane, &cursor, objects, chunk, *entry))
        entry++;
    close_cursor(lane, &cursor);
    return (size_t)(entry - lane->queue);
}

/* With the usual sizes as constants, the compiler leaves out the other forms of pointer. */
static HOT __attribute__((noinline)) size_t visit_usual_run(struct lane *lane, const unsigned char *chunk,
                                                            size_t next) {
    struct objects objects = lane->objects;
    objects.reference_bytes = 4;
    objects.header_bytes = 12;
    return visit_run(lane, &objects, chunk, next);
}

static HOT __attribute__((noinline)) size_t visit_any_run(struct lane *lane, const unsigned char *chunk, size_t next) {
    const struct objects objects = lane->objects;
    return visit_run(lane, &objects, chunk, next);
}

static void visit_any(struct lane *lane, frontier_entry entry) {
    if (visit_ordinary(lane, frontier_address(entry), frontier_node(entry))) return;
    lane_lock(lane);
    visit_object(lane->tracer, entry);
    lane_unlock(lane);
}

void lane_visit_chunk(struct lane *lane) {
    struct chunk_cache *cache = lane->objects.cache;
    uint64_t start = (uint64_t)lane->chunk->number << CHUNK_SHIFT;
    bool is_usual = lane->objects.reference_bytes == 4 && lane->objects.header_bytes == 12;
    /* A chain that has filled one chunk is likely to fill the next. */
    if (lane->count > FRONTIER_BLOCK_ENTRIES || lane->has_followed_far) chunk_cache_expect(cache, start);
    size_t waiting = lane->count;
    for (size_t next = 0; next < lane->count && !lane->must_stop;) {
        size_t first = next;
        const unsigned char *chunk = chunk_cache_whole(cache, lane->chunk->number);
        if (chunk) next = (is_usual ? visit_usual_run : visit_any_run)(lane, chunk, next);
        if (next < lane->count) visit_any(lane, lane_entry_at(lane, next++));
        lane->work += next - first;
        if (next == lane->count || lane->reference_count >= LANE_REFERENCES) lane_hand_over(lane);
    }
    lane->reference_count = 0;
    lane->has_followed_far = lane->count / FAR_OBJECTS > waiting;
}
