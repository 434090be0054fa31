#include "inspect/heap/tracer_queue.h"

#include "common/base/clock.h"

#define LEAST_TELLING_PART 0.125 /* of the time, before which the pace says nothing */
enum { MOST_TABLES = 1 << 14 };

void tracer_check_limits(struct tracer *tracer) {
    tracer->lacks_room |= tracer->has_room && !tracer->has_room();
    int64_t now_ns = clock_now_ns();
    tracer->is_late = tracer->lacks_room || now_ns > tracer->deadline_ns;
    double spent = (double)(now_ns - tracer->started_ns) / ((double)tracer->deadline_ns - (double)tracer->started_ns);
    tracer->is_hurried = spent > LEAST_TELLING_PART && (double)tracer->seen_bytes < spent * (double)tracer->used_bytes;
}

int64_t tracer_after_part(const struct tracer *tracer, int part) {
    int64_t now_ns = clock_now_ns();
    return now_ns + (MAX(tracer->deadline_ns, now_ns) - now_ns) / part;
}

bool tracer_has_reached(struct tracer *tracer, uint64_t address) {
    struct frontier_chunk *chunk =
        objects_may_be_at(tracer->objects, address) ? frontier_chunk_at(&tracer->frontier, address) : NULL;
    return !chunk || frontier_is_marked(&tracer->frontier, chunk, address);
}

void tracer_take_turn(struct tracer *tracer, frontier_entry entry) {
    entry_array *queue = &tracer->by_distance;
    if (queue->count == queue->capacity && tracer->next_by_distance > queue->count / 2) {
        queue->count -= tracer->next_by_distance;
        memmove(queue->items, queue->items + tracer->next_by_distance, queue->count * sizeof entry);
        tracer->next_by_distance = 0;
    }
    ARRAY_PUSH(*queue, entry);
}

void tracer_add_rest(struct tracer *tracer, uint64_t array, uint32_t type, struct array_rest rest) {
    ARRAY_PUSH(tracer->arrays, rest);
    if (tracer->classes->types.items[type].is_node && rest.node && tracer->table_nodes.count < MOST_TABLES)
        *map_at(&tracer->table_nodes, array) = rest.node;
}

bool tracer_add_front(struct tracer *tracer, frontier_entry entry) {
    struct path_tree *tree = tracer->tree;
    struct path_node *node = &tree->nodes[frontier_node(entry)];
    if (node->has_front || !path_tree_is_link(tree, frontier_node(entry)) ||
        !path_tree_is_long_chain(tree, node->parent))
        return false;
    node->has_front = true;
    ARRAY_PUSH(tracer->fronts, entry);
    return true;
}

void tracer_follow(struct tracer *tracer, uint64_t address, uint32_t parent, uint32_t edge) {
    struct frontier_chunk *chunk = tracer_claim(tracer, address);
    if (!chunk) return;
    bool is_root = parent == tracer->class_node && tracer->tree->edges.items[edge].kind == HEAP_STEP_STATIC;
    tracer_enqueue(tracer, chunk, address,
                   is_root ? path_tree_root(tracer->tree, edge) : path_tree_child(tracer->tree, parent, edge));
}

void tracer_add_root(struct tracer *tracer, uint64_t address, uint32_t node) {
    if (tracer_claim(tracer, address)) tracer_take_turn(tracer, frontier_entry_of(address, node));
}

void tracer_add_late_root(struct tracer *tracer, uint64_t address, uint32_t node) {
    if (tracer_claim(tracer, address)) ARRAY_PUSH(tracer->late_roots, frontier_entry_of(address, node));
}

void tracer_look_for_sample(const struct tracer *tracer, uint64_t address, uint32_t node) {
    uint32_t number = map_get(&tracer->sample_numbers, address);
    if (!number) return;
    tracer->sample_nodes[number - 1] = node;
    for (; node && tracer->is_recent[number - 1]; node = tracer->tree->nodes[node].parent)
        tracer->tree->nodes[node].is_growing = true;
}
