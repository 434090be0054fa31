#include "inspect/heap/visit.h"

#include "inspect/heap/special_objects.h"
#include "inspect/heap/tracer_queue.h"

enum { MOST_LANDMARKS = 1 << 14, EARLY_LINK = 8 };

static inline uint32_t child_by(struct tracer *tracer, struct class_field *field, uint32_t node) {
    if (field->last_parent != node) {
        field->last_parent = node;
        field->last_child = path_tree_child(tracer->tree, node, field->edge);
    }
    return field->last_child;
}

static inline void follow_field(struct tracer *tracer, struct class_field *field, uint64_t address, uint32_t node) {
    struct frontier_chunk *chunk = tracer_claim(tracer, address);
    uint32_t child = chunk ? child_by(tracer, field, node) : 0;
    if (chunk) tracer_enqueue(tracer, chunk, address, child);
    witnesses_note(&tracer->witnesses, tracer->tree, &(struct meeting){address, node, child, chunk != NULL});
}

static void follow_fields(struct tracer *tracer, const struct class_type *type, const unsigned char *object,
                          uint32_t node) {
    for (uint32_t i = 0; i < type->field_count; i++) {
        struct class_field *field = &tracer->classes->fields.items[type->first_field + i];
        follow_field(tracer, field, objects_referent(tracer->objects, object + field->offset), node);
    }
}

/* The first slice is followed now, and the rest is left to the lanes. */
static void follow_elements(struct tracer *tracer, frontier_entry array, uint32_t type, uint32_t count) {
    const struct objects *objects = tracer->objects;
    uint64_t first = frontier_address(array) + tracer->classes->types.items[type].bytes;
    uint32_t node = frontier_node(array);
    uint32_t child = path_tree_child(tracer->tree, node, tracer->element_edge);
    uint32_t sliced = MIN(count, (uint32_t)TRACER_SLICE_ELEMENTS);
    size_t bytes = (size_t)sliced * objects->reference_bytes;
    const unsigned char *elements = chunk_cache_view(objects->cache, first, bytes);
    tracer->bad_pointers += !elements;
    tracer->work += sliced / 8;
    uint32_t filled = 0;
    for (size_t at = 0; elements && at < bytes; at += objects->reference_bytes) {
        uint64_t address = objects_referent(objects, elements + at);
        filled += address != 0;
        struct frontier_chunk *chunk = tracer_claim(tracer, address);
        if (chunk) tracer_enqueue(tracer, chunk, address, child);
        witnesses_note(&tracer->witnesses, tracer->tree, &(struct meeting){address, node, child, chunk != NULL});
    }
    array_study_references(&tracer->array_study, node, sliced, filled);
    if (elements && sliced < count && !tracer->is_scouting)
        tracer_add_rest(tracer, frontier_address(array), type,
                        (struct array_rest){first + bytes, count - sliced, node});
}

/* A pooled buffer that has been released waits to be reused, and has no chunk meanwhile. */
static void note_owner(struct tracer *tracer, uint64_t address, const struct class_type *type, uint32_t node) {
    if (!tracer->owners) tracer->owners = memory_new(PATH_MOST_NODES, sizeof *tracer->owners);
    bool is_pooled = type->length_offset && type->chunk_offset;
    if (is_pooled && !objects_field(tracer->objects, address, type->chunk_offset)) return;
    const unsigned char *length =
        is_pooled ? chunk_cache_view(tracer->objects->cache, address + type->length_offset, 4) : NULL;
    tracer->owners[node].count++;
    tracer->owners[node].pooled_bytes += length ? objects_u32(length) : 0;
}

void visit_object(struct tracer *tracer, frontier_entry entry) {
    const struct objects *objects = tracer->objects;
    uint64_t address = frontier_address(entry);
    uint32_t node = frontier_node(entry);
    const unsigned char *object = chunk_cache_view(objects->cache, address, objects->header_bytes);
    uint64_t copy = object ? objects_copy(objects, object) : 0;
    if (copy) {
        struct frontier_chunk *chunk = tracer_claim(tracer, copy);
        if (chunk) tracer_enqueue(tracer, chunk, copy, node);
        return;
    }
    uint32_t number =
        object && !objects_is_old_copy(object) ? classes_find(tracer->classes, objects_class(objects, object)) : 0;
    const struct class_type *type = &tracer->classes->types.items[number];
    object = number ? chunk_cache_view(objects->cache, address, type->view_bytes) : NULL;
    uint32_t length = object && type->shape != CLASS_INSTANCE ? objects_u32(object + objects->header_bytes) : 0;
    uint64_t unpadded_bytes = type->bytes + ((uint64_t)length << type->element_shift);
    uint64_t bytes = objects_padded(objects, unpadded_bytes);
    if (!object || !objects_fits(objects, address, bytes)) {
        tracer->bad_pointers++;
        return;
    }
    node = path_tree_place(tracer->tree, node, number);
    tracer_count(tracer, node, number, (struct class_tally){1, bytes});
    tracer->seen_bytes += bytes;
    tracer_note_sample(tracer, address, node);
    if (type->shape == CLASS_INSTANCE) {
        follow_fields(tracer, type, object, node);
        if (tracer->witnesses.threshold && tracer->tree->nodes[node].link &&
            tracer->tree->nodes[node].objects == EARLY_LINK)
            ARRAY_PUSH(tracer->chains, frontier_entry_of(address, node));
        if (type->is_owner && !tracer->is_scouting) note_owner(tracer, address, type, node);
        if (!type->is_plain) special_objects_follow(tracer, address, number, node);
        if (tracer->is_scouting && type->is_application && tracer->landmarks.count < MOST_LANDMARKS &&
            tracer->tree->nodes[node].objects <= VISIT_LANDMARKS_PER_PATH)
            ARRAY_PUSH(tracer->landmarks, frontier_entry_of(address, node));
    } else if (type->shape == CLASS_OBJECT_ARRAY && length) {
        follow_elements(tracer, frontier_entry_of(address, node), number, length);
    } else if (type->shape == CLASS_PRIMITIVE_ARRAY && tracer->array_study.tally_of) {
        uint32_t viewed_bytes = (uint32_t)MIN(unpadded_bytes, (uint64_t)ARRAY_STUDY_HEAD_BYTES);
        struct array_view array = {address, unpadded_bytes, chunk_cache_view(objects->cache, address, viewed_bytes),
                                   type->bytes, viewed_bytes};
        if (array.start)
            array_study_primitives(&tracer->array_study, node, &array,
                                   array_study_hash_of(&objects->cache->source, &array));
    }
}
