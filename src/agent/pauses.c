#include "agent/pauses.h"

#include "agent/agent.h"
#include "agent/service.h"
#include "base/clock.h"
#include "jvm/heap.h"

/* Waking a thread costs more than the rest of the callback, so it is kept for a heap that may be about to run out. */
#define URGENT_FULLNESS 0.75F
#define LEAST_URGENT_GAP_NS (2 * NS_PER_MS)
#define LEAST_ASKING_GAP_NS (20 * NS_PER_MS)

/* Only the VM thread runs these callbacks. */
static int depth; /* the events nest, whatever the specification says */
static int64_t used_before_bytes, woke_ns, callback_ns;

void JNICALL pauses_on_start(jvmtiEnv *jvmti) {
    (void)jvmti;
    if (depth++ > 0) return;
    int64_t now_ns = clock_now_ns();
    atomic_store_explicit(&agent.tape->state.pause_since_ns, now_ns, memory_order_release);
    if (!agent.tape->origin.is_concurrent) return;
    used_before_bytes = heap_used_bytes();
}

static bool needs_service(const struct tape_pause *pause) {
    int64_t gap_ns = pause->end_ns - woke_ns;
    if (agent.tape->origin.has_counters) return pause->fullness >= URGENT_FULLNESS && gap_ns >= LEAST_URGENT_GAP_NS;
    return gap_ns >= LEAST_ASKING_GAP_NS ||
           (gap_ns >= LEAST_URGENT_GAP_NS && tape_settled_heap(agent.tape).fullness >= URGENT_FULLNESS / 2);
}

void JNICALL pauses_on_finish(jvmtiEnv *jvmti) {
    (void)jvmti;
    if (depth == 0 || --depth > 0) return;
    struct tape_state *state = &agent.tape->state;
    struct tape_pause pause = {.start_ns = state->pause_since_ns, .end_ns = clock_now_ns()};
    heap_describe_pause(&pause, used_before_bytes);
    if (pause.cause == TAPE_CAUSE_METASPACE) heap_note_metaspace(state);
    uint32_t number = state->pause_count;
    tape_ring_write(agent.tape->pauses, number, &pause);
    /* In this order, so that a reader may miss the pause for an instant but never counts it twice. */
    atomic_store_explicit(&state->pause_since_ns, 0, memory_order_release);
    atomic_store_explicit(&state->paused_ns, state->paused_ns + pause.end_ns - pause.start_ns, memory_order_release);
    atomic_store_explicit(&state->pause_count, number + 1, memory_order_release);
    if (needs_service(&pause)) {
        woke_ns = pause.end_ns;
        service_ask(SERVICE_AFTER_PAUSE);
    }
    callback_ns += clock_now_ns() - pause.end_ns;
    atomic_store_explicit(&state->callback_ns, callback_ns, memory_order_release);
}
