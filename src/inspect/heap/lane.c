#include "inspect/heap/lane.h"

enum { LOCK_TRIES = 200 };

/* The lock is mostly held for less time than it takes to sleep. The tracer reads through this lane's cache meanwhile,
 * which has the chunk already. */
void lane_lock(struct lane *lane) {
    int tries = 0;
    while (tries < LOCK_TRIES && pthread_mutex_trylock(lane->lock) != 0) tries++;
    if (tries == LOCK_TRIES) pthread_mutex_lock(lane->lock);
    struct tracer *tracer = lane->tracer;
    tracer->objects->cache = lane->objects.cache;
    tracer->bad_pointers += lane->bad_pointers;
    tracer->work += lane->work;
    tracer->seen_bytes += lane->seen_bytes;
    lane->bad_pointers = lane->work = lane->seen_bytes = 0;
    if (tracer->work < TRACER_WORK_PER_CHECK) return;
    tracer->work = 0;
    tracer_check_limits(tracer);
}

void lane_unlock(struct lane *lane) {
    lane->must_stop = tracer_must_stop(lane->tracer);
    lane->picked = lane->tracer->witnesses.threshold;
    pthread_mutex_unlock(lane->lock);
}

static struct frontier_chunk *find_chunk(struct lane *lane, uint64_t address) {
    bool is_sound = objects_may_be_at(&lane->objects, address);
    struct frontier_chunk *chunk = is_sound ? frontier_known_chunk(&lane->tracer->frontier, address) : NULL;
    if (chunk) return chunk;
    lane_lock(lane);
    chunk = is_sound ? frontier_chunk_at(&lane->tracer->frontier, address) : NULL;
    lane->tracer->bad_pointers += !chunk;
    lane_unlock(lane);
    return chunk;
}

static void find_child(struct lane *lane, struct lane_field *field) {
    lane_lock(lane);
    field->child = path_tree_child(lane->tracer->tree, field->from, field->edge);
    lane_unlock(lane);
}

/* In three passes, so that the processor waits for many marks at once, and the lock for none. */
HOT void lane_hand_over(struct lane *lane) {
    struct tracer *tracer = lane->tracer;
    const unsigned mark_shift = tracer->frontier.mark_shift;
    struct lane_reference *const end = lane->references + lane->reference_count;
    if (!lane->reference_count) return;
    lane->reference_count = 0;
    for (struct lane_reference *one = lane->references; one < end; one++) {
        one->chunk = find_chunk(lane, one->address);
        if (!one->chunk) continue;
        __builtin_prefetch(one->chunk);
        __builtin_prefetch((void *)&one->chunk->marks[frontier_bit(mark_shift, one->address) / 64], 1);
    }
    struct lane_reference *kept = lane->references;
    for (struct lane_reference *one = lane->references; one < end; one++) {
        if (!one->chunk) continue;
        bool is_new = frontier_claim(one->chunk, frontier_bit(mark_shift, one->address), lane->is_shared);
        if (is_new && one->field->child == LANE_UNKNOWN_CHILD) find_child(lane, one->field);
        if (is_new || witnesses_picks(lane->picked, one->address))
            *kept++ = (struct lane_reference){one->address, one->field, one->chunk, is_new};
    }
    lane_lock(lane);
    for (struct lane_reference *one = lane->references; one < kept; one++)
        __builtin_prefetch(&tracer->frontier.blocks[one->chunk->block], 1);
    for (struct lane_reference *one = lane->references; one < kept; one++) {
        uint32_t node = one->field->child;
        witnesses_note(&tracer->witnesses, tracer->tree,
                       &(struct meeting){one->address, one->field->from, node, one->is_new});
        if (one->is_new && one->chunk == lane->chunk) {
            lane->queue[lane->count++] = (uint32_t)frontier_entry_of(one->address, node);
        } else if (one->is_new) {
            tracer_enqueue(tracer, one->chunk, one->address, node);
        }
    }
    lane_unlock(lane);
}

/* With the lock. */
static void settle(struct lane *lane, struct lane_tally *tally) {
    struct tracer *tracer = lane->tracer;
    tracer_count(tracer, tally->counted_node, tally->type, tally->counted);
    if (tally->slots)
        array_study_references(&tracer->array_study, tally->counted_node, tally->slots, tally->filled_slots);
    if (tally->kind == LANE_PRIMITIVE_ARRAY)
        array_study_renew(&tracer->array_study, tally->counted_node, &tally->arrays);
    tally->counted = (struct class_tally){0};
    tally->slots = tally->filled_slots = 0;
}

void lane_settle(struct lane *lane) {
    lane_lock(lane);
    for (size_t i = 0; i < COUNT_OF(lane->tallies); i++) {
        if (lane->tallies[i].counted.objects) settle(lane, &lane->tallies[i]);
    }
    lane_unlock(lane);
}

static void add_field(struct lane *lane, struct lane_tally *tally, uint32_t offset, uint32_t edge) {
    *tally->fields_end++ = (struct lane_field){offset, edge, tally->counted_node, LANE_UNKNOWN_CHILD};
    lane->field_count++;
}

/* With the lock. */
static void describe(struct lane *lane, struct lane_tally *tally) {
    static const uint8_t KINDS[] = {[CLASS_INSTANCE] = LANE_INSTANCE,
                                    [CLASS_OBJECT_ARRAY] = LANE_REFERENCE_ARRAY,
                                    [CLASS_PRIMITIVE_ARRAY] = LANE_PRIMITIVE_ARRAY};
    struct tracer *tracer = lane->tracer;
    tally->type = classes_find(tracer->classes, tally->class_address);
    const struct class_type *type = &tracer->classes->types.items[tally->type];
    if (!type->is_ordinary || type->field_count > LANE_MOST_FOLLOWED || type->view_bytes > type->bytes) return;
    tally->kind = KINDS[type->shape];
    tally->bytes = type->bytes;
    tally->view_bytes = type->view_bytes;
    tally->element_shift = type->element_shift;
    tally->counted_node = path_tree_place(tracer->tree, tally->node, tally->type);
    tally->fields = tally->fields_end = lane->fields + lane->field_count;
    if (type->shape == CLASS_OBJECT_ARRAY) add_field(lane, tally, 0, tracer->element_edge);
    for (uint32_t i = 0; i < type->field_count; i++) {
        const struct class_field *field = &tracer->classes->fields.items[type->first_field + i];
        add_field(lane, tally, field->offset, field->edge);
    }
}

struct lane_tally *lane_open_tally(struct lane *lane, uint64_t class_address, uint32_t node) {
    struct lane_tally *tally = lane_tally_at(lane, class_address, node);
    if (tally->class_address == class_address && tally->node == node) return tally;
    if (lane->field_count + LANE_MOST_FOLLOWED >= LANE_FIELDS) {
        lane_hand_over(lane);
        lane_settle(lane);
        memset(lane->tallies, 0, sizeof lane->tallies);
        lane->field_count = 0;
    }
    lane_lock(lane);
    if (tally->counted.objects) settle(lane, tally);
    *tally = (struct lane_tally){.class_address = class_address, .node = node};
    describe(lane, tally);
    lane_unlock(lane);
    return tally;
}

void lane_study_closely(struct lane *lane, struct lane_tally *tally, const struct array_view *array, uint64_t hash) {
    struct array_study *study = &lane->tracer->array_study;
    lane_lock(lane);
    settle(lane, tally);
    array_study_primitives(study, tally->counted_node, array, hash);
    array_study_renew(study, tally->counted_node, &tally->arrays);
    lane_unlock(lane);
}
