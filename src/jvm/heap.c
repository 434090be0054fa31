#include "jvm/heap.h"

#include "jvm/hotspot.h"

#include <stdio.h>
#include <string.h>

enum { GENERATIONS = 2, SPACES = 3, OLD = 1 };

/* Serial and Parallel give the old generation two thirds of the heap by default, and thrash once it is full. */
#define FIXED_OLD_SHARE 0.69
#define DRY_SHARE 0.97F

typedef const volatile int64_t *counter;

static struct {
    int64_t max_bytes, old_max_bytes;
    bool is_concurrent, is_shenandoah, has_fixed_generations;
    counter used[GENERATIONS][SPACES], young_runs, full_runs, metaspace, loaded, unloaded;
    const char *last_cause, *cause;
    int64_t young_seen, full_seen;
    jlong (*total_memory)(void), (*free_memory)(void);
} heap;

static int64_t value_of(counter address) {
    return address ? *address : 0;
}

static void find_function(const char *name, jlong (**out)(void)) {
    void *symbol = hotspot_symbol(name);
    memcpy((void *)out, (const void *)&symbol, sizeof symbol);
}

void heap_open(const struct jvm *jvm) {
    struct tape_origin *origin = &jvm->tape->origin;
    for (int generation = 0; generation < GENERATIONS; generation++) {
        for (int space = 0; space < SPACES; space++) {
            char name[64];
            snprintf(name, sizeof name, "sun.gc.generation.%d.space.%d.used", generation, space);
            heap.used[generation][space] = hotspot_counter(name);
        }
    }
    heap.young_runs = hotspot_counter("sun.gc.collector.0.invocations");
    heap.full_runs = hotspot_counter("sun.gc.collector.1.invocations");
    heap.cause = hotspot_counter("sun.gc.cause");
    heap.last_cause = hotspot_counter("sun.gc.lastCause");
    heap.metaspace = hotspot_counter("sun.gc.metaspace.capacity");
    heap.loaded = hotspot_counter("java.cls.loadedClasses");
    heap.unloaded = hotspot_counter("java.cls.unloadedClasses");
    heap.young_seen = value_of(heap.young_runs);
    heap.full_seen = value_of(heap.full_runs);
    find_function("JVM_TotalMemory", &heap.total_memory);
    find_function("JVM_FreeMemory", &heap.free_memory);

    jlong (*max_memory)(void) = NULL;
    find_function("JVM_MaxMemory", &max_memory);
    heap.max_bytes = value_of(hotspot_flag("MaxHeapSize"));
    if (!heap.max_bytes && max_memory) heap.max_bytes = max_memory();
    heap.is_concurrent = origin->is_concurrent;
    heap.is_shenandoah = origin->pacing_threads > 0;
    heap.has_fixed_generations = strcmp(origin->collector, "Serial") == 0 ||
                                 strcmp(origin->collector, "Parallel") == 0 || strcmp(origin->collector, "CMS") == 0;
    if (heap.has_fixed_generations) heap.old_max_bytes = value_of(hotspot_counter("sun.gc.generation.1.maxCapacity"));
    origin->max_heap_bytes = heap.max_bytes;
    origin->has_counters = heap.used[OLD][0] != NULL;
}

int64_t heap_used_bytes(void) {
    int64_t total = 0;
    for (int generation = 0; generation < GENERATIONS; generation++) {
        for (int space = 0; space < SPACES; space++) total += value_of(heap.used[generation][space]);
    }
    return total;
}

static float share_of(int64_t bytes, double capacity) {
    return capacity > 0 ? (float)MIN((double)bytes / capacity, 1) : 0;
}

static uint8_t read_cause(void) {
    enum { LOOK = 12 }; /* enough to tell "Allocation Stall" from "Allocation Rate" */
    if (!heap.cause || !heap.last_cause) return TAPE_CAUSE_OTHER;
    const char *cause = strncmp(heap.cause, "No GC", LOOK) == 0 ? heap.last_cause : heap.cause;
    if (strncmp(cause, "System.gc()", LOOK) == 0) return TAPE_CAUSE_EXPLICIT;
    if (heap.is_concurrent &&
        (strncmp(cause, "Allocation Stall", LOOK) == 0 || strncmp(cause, "Allocation Failure", LOOK) == 0))
        return TAPE_CAUSE_STALL;
    bool is_metaspace = strncmp(cause, "Metadata GC ", LOOK) == 0 || strncmp(cause, "Last ditch c", LOOK) == 0;
    return is_metaspace ? TAPE_CAUSE_METASPACE : TAPE_CAUSE_OTHER;
}

static uint8_t read_kind(void) {
    int64_t young = value_of(heap.young_runs);
    int64_t full = value_of(heap.full_runs);
    uint8_t kind = young != heap.young_seen ? TAPE_PAUSE_YOUNG : TAPE_PAUSE_PHASE;
    if (full != heap.full_seen) kind = TAPE_PAUSE_FULL;
    heap.young_seen = young;
    heap.full_seen = full;
    return kind;
}

void heap_describe_pause(struct tape_pause *pause, int64_t used_before_bytes) {
    if (!heap.used[OLD][0]) return;
    pause->heap_bytes = heap_used_bytes();
    pause->cause = read_cause();
    pause->had_run_dry = heap.is_concurrent && (pause->cause == TAPE_CAUSE_STALL ||
                                                share_of(pause->heap_bytes, (double)heap.max_bytes) >= DRY_SHARE);
    /* When Shenandoah stalls, it does the whole collection inside the pause. */
    bool is_degenerate = heap.is_shenandoah && pause->cause == TAPE_CAUSE_STALL;
    /* A concurrent collector's counters still show the end of the last cycle when its next pause starts. */
    if (heap.is_concurrent && used_before_bytes > 0 && !is_degenerate)
        pause->heap_bytes = MIN(pause->heap_bytes, used_before_bytes);
    pause->fullness = MAX(share_of(pause->heap_bytes, (double)heap.max_bytes),
                          share_of(value_of(heap.used[OLD][0]), (double)heap.old_max_bytes));
    pause->kind = heap.is_concurrent ? TAPE_PAUSE_PHASE : read_kind();
}

void heap_note_metaspace(struct tape_state *state) {
    state->metaspace_bytes = value_of(heap.metaspace);
    state->loaded_classes = value_of(heap.loaded) - value_of(heap.unloaded);
}

void heap_ask(struct tape_pause *pause) {
    if (!heap.total_memory || !heap.free_memory) return;
    int64_t free_bytes = heap.free_memory();
    int64_t used_bytes = heap.total_memory() - free_bytes;
    if (used_bytes <= 0 || (pause->heap_bytes && used_bytes >= pause->heap_bytes)) return;
    pause->heap_bytes = used_bytes;
    pause->fullness = share_of(used_bytes, (double)heap.max_bytes * (heap.has_fixed_generations ? FIXED_OLD_SHARE : 1));
}
