#include "companion/incident/warnings.h"

#include "analysis/diagnosis/live_set.h"
#include "common/base/clock.h"
#include "companion/incident/reports.h"
#include "delivery/report_upload.h"

#include <stdlib.h>
#include <string.h>

/* A cache that is filling looks like a leak, so where the companion would outlive the JVM to report it, the heap is
 * warned of only after a growth this long. */
#define LEAST_HEAP_GROWTH_MS 60000
enum { MOST_HEAP_POINTS = 64, LIVE_SET_PAUSES = 8 };
#define WALK_OF_A_WARNING UINT32_MAX /* in place of an incident's number */

static struct incident_builder *new_builder(struct companion_state *state, enum warning_subject subject,
                                            enum warning_step step) {
    struct incident_builder *builder = incident_builder_new(&state->jvm, 0, NULL, state->previous_id);
    struct evidence_incident *incident = &builder->collector.evidence.incident;
    incident->opener = OPENED_BY_WARNING;
    incident->warning_of = subject;
    incident->is_withdrawal = step == WARNING_WITHDRAW;
    return builder;
}

static void consider_walk(struct companion_state *state, const struct incident_outlook *outlook, bool is_near) {
    state->warnings.suspects_heap = outlook->suspects_heap;
    if (!*outlook->owner_class || state->open || state->warnings.has_walked || !is_near) return;
    state->warnings.has_walked = true;
    heap_walks_start_for_owners(&state->jvm.heap_walks, WALK_OF_A_WARNING, outlook->owner_class);
}

/* As early as the container has the room, but after the warning has left: the walk could take the room for that. */
static void walk_suspect_heap(struct companion_state *state) {
    struct warnings *warnings = &state->warnings;
    if (!warnings->suspects_heap || !(warnings->memory.is_open || warnings->heap.is_open) || warnings->has_walked ||
        state->open || report_upload_is_busy())
        return;
    warnings->has_walked = true;
    heap_walks_start(&state->jvm.heap_walks, WALK_OF_A_WARNING, false);
}

/* Takes the builder. */
static void send_warning(struct companion_state *state, struct incident_builder *builder, bool is_near) {
    struct tape_progress *progress = &state->tape->progress;
    bool is_rising = !builder->collector.evidence.incident.is_withdrawal;
    progress->warned_wall_s = builder->id_wall_ns / NS_PER_S;
    reports_send_warning(state, builder, is_rising && is_near && !atomic_exchange(&progress->has_paged, true));
    free(state->warnings.open_id);
    state->warnings.open_id = is_rising ? memory_text(builder->id) : NULL;
    state->warnings.open_subject = builder->collector.evidence.incident.warning_of;
    const struct incident_outlook *outlook = &builder->outlook;
    state->warnings.lacks_line =
        is_rising && outlook->is_native && !outlook->has_culprit && state->jvm.config.memory.hooks;
    if (is_rising) consider_walk(state, outlook, is_near);
    incident_builder_free(builder);
    state->warnings.has_kept_memory = true;
}

static struct warning_facts facts_of(const struct companion_state *state, const struct memory_account *account,
                                     struct forecast forecast) {
    struct memory_point last = memory_account_last(account);
    double used = (double)memory_point_sum(&last, memory_account_counted(account));
    return (struct warning_facts){.now_ms = last.at_ms,
                                  .cooldown_ms = state->jvm.config.trigger.cooldown_ns / NS_PER_MS,
                                  .room_share = 1 - used / (double)MAX(account->limit_bytes, 1),
                                  .forecast = forecast,
                                  .is_stalled = account->stalled_at_ms != 0};
}

static bool is_near(const struct warning_facts *facts) {
    return facts->room_share <= 1 - FORECAST_NEAR_SHARE;
}

/* A warning is also renewed when it can say more: the line, once the hooks have found it, and the holder. */
static void watch_memory(struct companion_state *state, bool has_holder) {
    struct warnings *warnings = &state->warnings;
    const struct memory_watch *watch = &state->jvm.memory;
    struct warning_facts facts = facts_of(state, &watch->account, watch->forecast);
    enum warning_step step = warning_policy_decide(&warnings->memory, &facts);
    if (!step && !(warnings->memory.is_open && (has_holder || warnings->lacks_line))) return;
    /* A stall may leave no room for ever, but what the last warning took serves for one more. */
    if (!incident_builder_has_room() && !(step && facts.is_stalled && warnings->has_kept_memory)) return;
    struct incident_builder *builder = new_builder(state, WARNING_OF_MEMORY, step);
    if (!step && !has_holder && !incident_builder_look(builder).has_culprit) {
        incident_builder_free(builder);
        return;
    }
    send_warning(state, builder, is_near(&facts));
    if (step) warning_policy_note(&warnings->memory, &facts, step);
}

/* The live set, as an account with one part. Its last point is for now, and moves on until a collection gives a new
 * figure. Returns whether one has. */
static bool note_live_set(struct companion_state *state, int64_t now_ns) {
    const struct tape *tape = state->tape;
    struct memory_account *live = &state->warnings.live_set;
    bool is_new = state->warnings.growth_marks != tape->state.growth_marks;
    double max_bytes = (double)CLAMP(tape->origin.max_heap_bytes, 0, PROFILE_MOST_VALUE);
    struct memory_point point = memory_account_last(live);
    point.at_ms = (int64_t)tape_uptime_ms(tape, now_ns);
    if (is_new)
        point.bytes[PART_HEAP] = (int64_t)(evidence_share(tape_least_heap(tape, LIVE_SET_PAUSES).fullness) * max_bytes);
    state->warnings.growth_marks = tape->state.growth_marks;
    live->limit_bytes = (int64_t)(FULLNESS_EXHAUSTED * max_bytes);
    if (live->points.count) live->points.count--;
    if (live->points.count == MOST_HEAP_POINTS) memory_points_thin_out(&live->points);
    if (is_new) ARRAY_PUSH(live->points, point);
    if (live->points.count) ARRAY_PUSH(live->points, point);
    return is_new;
}

static bool may_lose_companion(const struct companion_state *state) {
    return state->tape->origin.pid == 1 || state->jvm.config.memory.limit_bytes || memory_limit_has_scheduler();
}

static void watch_heap(struct companion_state *state, int64_t now_ns, bool has_holder) {
    struct warnings *warnings = &state->warnings;
    const struct memory_account *live = &warnings->live_set;
    bool is_new = note_live_set(state, now_ns);
    /* An incident says more, and the heap that it leaves behind is no news. */
    if (companion_open_incident(state) ||
        (state->previous_closed_ns && now_ns - state->previous_closed_ns < state->jvm.config.trigger.cooldown_ns)) {
        warnings->heap.is_open = false;
        return;
    }
    struct warning_facts facts = facts_of(state, live, forecast_make(live, PROFILE_MOST_VALUE));
    enum warning_step step = warning_policy_decide(&warnings->heap, &facts);
    int64_t half_at_ms =
        forecast_trend((struct memory_series){live, live->points.count, PART_BIT(PART_HEAP)}).half_at_ms;
    bool is_lasting = 2 * (facts.now_ms - half_at_ms) >= LEAST_HEAP_GROWTH_MS;
    if (step == WARNING_RAISE && !(is_new && (is_lasting || may_lose_companion(state)))) step = WARNING_WAIT;
    if (!(step || (has_holder && warnings->heap.is_open)) || !incident_builder_has_room()) return;
    struct incident_builder *builder = new_builder(state, WARNING_OF_HEAP, step);
    builder->collector.evidence.incident.heap_left_ms = facts.forecast.has_end ? MAX(facts.forecast.left_ms, 1) : 0;
    if (step != WARNING_WITHDRAW && incident_builder_look(builder).illness != ILLNESS_FILLING) {
        incident_builder_free(builder);
        return;
    }
    send_warning(state, builder, is_near(&facts));
    if (step) warning_policy_note(&warnings->heap, &facts, step);
}

void warnings_attend(struct companion_state *state, int64_t now_ns, bool has_reading, bool has_walk) {
    if (!state->jvm.config.memory.warnings) return;
    bool has_holder = has_walk && state->tape->hold.walked_incident == WALK_OF_A_WARNING;
    if (has_holder) heap_walks_note_reported(&state->jvm.heap_walks);
    if (has_reading || has_holder) watch_memory(state, has_holder);
    if (has_reading || has_holder || state->warnings.growth_marks != state->tape->state.growth_marks)
        watch_heap(state, now_ns, has_holder && !state->warnings.memory.is_open);
    walk_suspect_heap(state);
}

/* Readers go by the order of the ids, and an incident that was open all along has an earlier one. */
bool warnings_is_last_word(const struct companion_state *state) {
    return state->warnings.open_id && strcmp(state->previous_id, state->warnings.open_id) <= 0;
}

void warnings_withdraw(struct companion_state *state) {
    send_warning(state, new_builder(state, state->warnings.open_subject, WARNING_WITHDRAW), false);
}
