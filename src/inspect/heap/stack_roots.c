#include "inspect/heap/stack_roots.h"

#include "common/base/clock.h"
#include "common/base/hash.h"
#include "inspect/heap/tracer_queue.h"
#include "inspect/unwind/java.h"

#include <stdlib.h>

enum {
    THREAD_IN_JAVA = 8,
    RUNNING_STACK_BYTES = 32768,
    MOST_STACK_BYTES = 64 << 20,
    MOST_CANDIDATES = 1 << 15,
    MOST_TABLES = 1 << 12,
    MOST_BAD_POINTERS_PER_ROOT = 16,
};

/* A frame that works on a collection also has its array or its nodes, and a dead slot may hold anything.
 * So the likeliest owners go first, and among those the outermost frames. */
enum rank { RANK_OWN_CLASS, RANK_COLLECTION, RANK_PART, RANK_NARROW, RANK_RUNNING, RANK_LEFTOVER };

#define COUNTING_NS (20 * NS_PER_MS)

struct candidate {
    uint64_t address, thread;
    uint32_t stack, thread_name;
    uint32_t rank, height; /* from the stack's base */
    uint32_t table;        /* its place among the tables + 1, or 0 */
    uint32_t type;
    bool must_wait;
};

/* An array of a collection's nodes that a thread has in a variable. */
struct table {
    uint64_t address, thread;
    uint32_t type, length;
};

struct scan {
    struct tracer *tracer;
    struct code code;
    struct stack_copy copy;
    struct walk walk;
    uint64_t ends[PROFILE_MOST_FRAMES];
    uint32_t stacks[PROFILE_MOST_FRAMES + 1]; /* up to each frame */
    bool has_stacks;
    ARRAY(struct candidate) candidates;
    ARRAY(struct table) tables;
    struct map is_counted; /* by thread and root */
};

static uint32_t stack_up_to(struct scan *scan, size_t frame) {
    if (!scan->has_stacks) {
        scan->stacks[scan->walk.count] = 0;
        for (size_t i = scan->walk.count; i-- > 0;)
            scan->stacks[i] = profile_add_node(scan->code.target->profile, scan->stacks[i + 1], scan->walk.frames[i]);
        scan->has_stacks = true;
    }
    return scan->stacks[frame];
}

/* Where a thread's Java frames are. The word that the stack has at an address is read at that address + `shift`. */
struct stack_place {
    uint64_t sp, pc, fp; /* of its last Java frame; `sp` is 0 if that is not known */
    uint64_t end, base, shift;
};

static struct stack_place place_of(const struct objects *objects, const struct java_thread *thread) {
    const struct hotspot_layout *hotspot = &objects->layout->code;
    struct remote *remote = objects->remote;
    struct stack_place place = {0};
    struct failed_thread *copy = memory_resize(NULL, 1, sizeof *copy);
    if (thread->copy && remote_read(remote, thread->copy, copy, offsetof(struct failed_thread, stack))) {
        place = (struct stack_place){
            copy->anchor_sp,  copy->anchor_pc,
            copy->anchor_fp,  copy->stack_address + MIN(copy->stack_bytes, sizeof copy->stack),
            copy->stack_base, thread->copy + offsetof(struct failed_thread, stack) - copy->stack_address};
    } else {
        uint64_t anchor = thread->address + (uint64_t)hotspot->thread_anchor;
        place.sp = remote_word(remote, anchor, hotspot->anchor_sp);
        place.pc = remote_word(remote, anchor, hotspot->anchor_pc);
        place.fp = remote_word(remote, anchor, hotspot->anchor_fp);
        place.end = place.base = remote_word(remote, thread->address, hotspot->thread_stack_base);
    }
    free(copy);
    if (place.sp > place.end || place.end - place.sp > MOST_STACK_BYTES) place.sp = 0;
    return place;
}

static void unwind(struct scan *scan, const struct stack_place *place) {
    scan->walk.count = 0;
    scan->has_stacks = false;
    struct stack_copy *copy = &scan->copy;
    copy->anchor_sp = place->sp;
    copy->anchor_pc = place->pc;
    copy->anchor_fp = place->fp;
    copy->stack_address = place->sp - 16;
    copy->stack_bytes = (uint32_t)MIN(place->end - copy->stack_address, (uint64_t)STACK_RING_STACK_BYTES);
    copy->is_whole = copy->stack_address + copy->stack_bytes == place->base;
    if (place->sp &&
        remote_read(scan->code.target->remote, copy->stack_address + place->shift, copy->stack, copy->stack_bytes))
        java_walk_anchored(&scan->code, &scan->walk);
}

static uint32_t add_table(struct scan *scan, const struct candidate *candidate, uint32_t type) {
    const struct objects *objects = scan->tracer->objects;
    const unsigned char *length = chunk_cache_view(objects->cache, candidate->address + objects->header_bytes, 4);
    if (!length || objects_u32(length) < TRACER_SLICE_ELEMENTS || scan->tables.count == MOST_TABLES) return 0;
    ARRAY_PUSH(scan->tables, (struct table){candidate->address, candidate->thread, type, objects_u32(length)});
    return (uint32_t)scan->tables.count;
}

/* While a hash map grows, the entries that it has not yet moved are only in its old table, which is only in a variable.
 * The same thread has the new table, of twice the length. Returns the node of that, or 0. */
static uint32_t find_new_table(const struct scan *scan, const struct table *old) {
    for (const struct table *table = scan->tables.items; table < ARRAY_END(scan->tables); table++) {
        bool is_new = table->thread == old->thread && table->type == old->type && table->length / 2 == old->length;
        uint32_t node = is_new ? map_get(&scan->tracer->table_nodes, table->address) : 0;
        if (node) return node;
    }
    return 0;
}

static void consider(struct scan *scan, uint64_t guess, struct candidate candidate, size_t frame) {
    struct tracer *tracer = scan->tracer;
    candidate.address = objects_newest(tracer->objects, guess);
    uint32_t number = candidate.address ? classes_of_object(tracer->classes, candidate.address) : 0;
    if (!number) return;
    const struct class_type *type = &tracer->classes->types.items[number];
    if (type->is_node && type->shape == CLASS_OBJECT_ARRAY) candidate.table = add_table(scan, &candidate, number);
    if (tracer_has_reached(tracer, candidate.address) || scan->candidates.count == MOST_CANDIDATES) return;
    bool is_part = type->shape != CLASS_INSTANCE || type->is_node;
    uint32_t rank = is_part ? RANK_PART : type->is_container ? RANK_COLLECTION : RANK_OWN_CLASS;
    candidate.rank = MAX(candidate.rank, rank);
    candidate.type = number;
    candidate.stack = stack_up_to(scan, frame);
    ARRAY_PUSH(scan->candidates, candidate);
}

/* At a death, a thread may have been running Java code. Where its stack ended is then not known. */
static void scan_thread(struct scan *scan, const struct java_thread *thread) {
    const struct objects *objects = scan->tracer->objects;
    struct stack_place place = place_of(objects, thread);
    uint64_t sp = place.sp;
    uint64_t base = place.base;
    unwind(scan, &place);
    if (!sp && remote_int(objects->remote, thread->address, objects->layout->thread_state) != THREAD_IN_JAVA) return;
    /* A native method, such as the one that an idle thread parks in, has no variables, and mostly leftovers. */
    bool ends_in_native = scan->walk.count && !profile_leaf(scan->code.target->profile, stack_up_to(scan, 0))->line;
    size_t frame = 0;
    for (uint64_t at = sp ? sp - 16 : base - RUNNING_STACK_BYTES; at < place.end && place.end - at >= 8; at += 8) {
        /* Which of the methods inlined in one frame has the variable is not known; the outermost lives longest. */
        while (frame < scan->walk.count && (at >= scan->ends[frame] || (frame + 1 < scan->walk.count &&
                                                                        scan->ends[frame + 1] == scan->ends[frame])))
            frame++;
        size_t owner = frame == scan->walk.count && frame && scan->copy.is_whole ? frame - 1 : frame;
        struct candidate candidate = {.thread = thread->object,
                                      .thread_name = thread->name,
                                      .rank = sp ? 0 : RANK_RUNNING,
                                      .height = (uint32_t)(base - at)};
        if (owner != frame) candidate.rank = RANK_PART; /* the arguments of the thread's first call */
        if (ends_in_native && owner == 0) candidate.rank = RANK_LEFTOVER;
        uint64_t word = remote_word(objects->remote, at + place.shift, 0);
        uint64_t guesses[OBJECTS_MOST_GUESSES];
        size_t count = objects_guess(objects, word, guesses);
        for (size_t i = 0; i < count; i++) consider(scan, guesses[i], candidate, owner);
        candidate.rank = MAX(candidate.rank, (uint32_t)RANK_NARROW);
        for (int shift = 0; objects->reference_bytes == 4 && shift < 64; shift += 32)
            consider(scan, objects_widen(objects, (uint32_t)(word >> shift)), candidate, owner);
    }
}

static int likeliest_first(const void *left, const void *right) {
    const struct candidate *a = left;
    const struct candidate *b = right;
    if (a->rank != b->rank) return COMPARE(a->rank, b->rank);
    return a->height != b->height ? COMPARE(a->height, b->height) : COMPARE(a->address, b->address);
}

static uint32_t root_for(struct scan *scan, const struct candidate *candidate) {
    struct tracer *tracer = scan->tracer;
    const struct frame *frame = profile_leaf(tracer->classes->names->target->profile, candidate->stack);
    struct path_edge edge = {
        .kind = HEAP_STEP_LOCAL, .is_named = true, .type = candidate->thread_name, .detail = candidate->stack};
    uint64_t key = hash_mix(hash_mix(frame->class_name, frame->method), candidate->thread_name);
    uint32_t node = path_tree_root(tracer->tree, path_tree_edge(tracer->tree, key, edge));
    if (!(*map_at(&scan->is_counted, hash_mix(candidate->thread, node)))++) ++*map_at(&tracer->threads_by_node, node);
    return node;
}

/* A dead slot can point at garbage whose own pointers are stale. That ends the one root, and is no sign of damage. */
static void trace(struct scan *scan, const struct candidate *candidate) {
    struct tracer *tracer = scan->tracer;
    if (tracer_has_reached(tracer, candidate->address)) return;
    uint64_t bad_pointers = tracer->bad_pointers;
    uint64_t most_bad_pointers = tracer->most_bad_pointers;
    tracer->most_bad_pointers = bad_pointers + MOST_BAD_POINTERS_PER_ROOT;
    uint32_t node = candidate->table ? find_new_table(scan, &scan->tables.items[candidate->table - 1]) : 0;
    tracer_add_root(tracer, candidate->address, node ? node : root_for(scan, candidate));
    tracer_run(tracer);
    tracer->bad_pointers = bad_pointers;
    tracer->most_bad_pointers = most_bad_pointers;
}

static bool has_long_chain(const struct path_tree *tree) {
    for (uint32_t i = 1; i < tree->count; i++) {
        if (path_tree_is_long_chain(tree, i)) return true;
    }
    return false;
}

/* One link leads to all the rest of a chain, and an iterator or any other cursor can have one. */
static bool may_lead_into_parked(struct scan *scan, const struct candidate *candidate, bool has_chain) {
    struct classes *classes = scan->tracer->classes;
    const struct class_type *type = &classes->types.items[candidate->type];
    if (candidate->rank > RANK_PART) return true;
    return type->shape == CLASS_INSTANCE &&
           (type->is_node || (has_chain && !classes_is_collection(classes, candidate->type)));
}

/* What was parked may include a dead slot's garbage. */
static bool resume(struct tracer *tracer, bool has_variables) {
    uint64_t bad_pointers = tracer->bad_pointers;
    bool is_done = tracer_resume(tracer);
    if (has_variables) {
        tracer->has_dropped |= !is_done;
        tracer->bad_pointers = bad_pointers;
    }
    return is_done;
}

/* A variable that points into the middle of a parked structure must not be given the rest of it. */
static void trace_all(struct scan *scan) {
    struct tracer *tracer = scan->tracer;
    size_t fields_runs = tracer_parked_runs(tracer);
    size_t parked_runs = 0;
    bool has_chain = false;
    for (size_t i = 0; i < scan->candidates.count && !tracer->is_late; i++) {
        struct candidate *candidate = &scan->candidates.items[i];
        if (parked_runs != tracer_parked_runs(tracer)) has_chain = has_long_chain(tracer->tree);
        parked_runs = tracer_parked_runs(tracer);
        candidate->must_wait = parked_runs && may_lead_into_parked(scan, candidate, has_chain);
        if (!candidate->must_wait) trace(scan, candidate);
    }
    bool is_going = resume(tracer, tracer_parked_runs(tracer) > fields_runs);
    for (size_t i = 0; is_going && i < scan->candidates.count && !tracer->is_late; i++) {
        if (scan->candidates.items[i].must_wait) trace(scan, &scan->candidates.items[i]);
    }
}

static struct scan *scan_new(struct tracer *tracer) {
    struct methods *methods = tracer->classes->names;
    struct scan *scan = memory_new(1, sizeof *scan);
    scan->tracer = tracer;
    scan->walk.copy = &scan->copy;
    scan->walk.ends = scan->ends;
    code_init(&scan->code, methods->target, methods);
    return scan;
}

static void scan_free(struct scan *scan) {
    code_free(&scan->code);
    free(scan->candidates.items);
    free(scan->tables.items);
    map_free(&scan->is_counted);
    free(scan);
}

/* Of the thread that was last unwound. */
static bool is_in_application(const struct scan *scan) {
    const struct classes *classes = scan->tracer->classes;
    const struct profile *profile = scan->code.target->profile;
    for (size_t i = 0; classes->is_application && i < scan->walk.count; i++) {
        if (classes->is_application(classes->filter_context,
                                    profile_text(profile, profile->frames.items[scan->walk.frames[i]].class_name)))
            return true;
    }
    return false;
}

void stack_roots_trace(struct tracer *tracer, const thread_array *threads, struct heap_paths *paths) {
    struct scan *scan = scan_new(tracer);
    for (size_t i = 0; i < threads->count && !tracer->is_late; i++) {
        scan_thread(scan, &threads->items[i]);
        paths->busy_threads += is_in_application(scan);
        if (strcmp(profile_text(scan->code.target->profile, threads->items[i].name), "Finalizer") == 0)
            paths->finalizer_stack = stack_up_to(scan, 0);
        tracer_check_limits(tracer);
    }
    ARRAY_SORT(scan->candidates, likeliest_first);
    trace_all(scan);
    scan_free(scan);
}

void stack_roots_count_busy(struct tracer *tracer, const thread_array *threads, struct heap_paths *paths) {
    struct scan *scan = scan_new(tracer);
    int64_t until_ns = tracer->deadline_ns + MIN(COUNTING_NS, INT64_MAX - tracer->deadline_ns);
    for (size_t i = 0; i < threads->count && clock_now_ns() < until_ns; i++) {
        struct stack_place place = place_of(tracer->objects, &threads->items[i]);
        unwind(scan, &place);
        paths->busy_threads += is_in_application(scan);
    }
    scan_free(scan);
}
