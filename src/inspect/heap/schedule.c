#include "inspect/heap/schedule.h"

#include "common/base/clock.h"
#include "inspect/heap/tracer_queue.h"

#include <stdlib.h>

/* Of the frontier. A survey has memory of its own, so its links must leave more. */
#define MOST_FED_LOAD 0.75
#define MOST_SURVEYED_LOAD 0.25
enum {
    TURN_PART = 3,     /* of the time that is left, for one run */
    FEEDING_PART = 16, /* and for following arrays before their elements are visited */
    GROWING_TURNS = 8, /* that what grows gets, for each one of the rest */
    MOST_PUT_OFF = 16,
    MOST_LONE_ENTRIES = 2,
    MOST_SLOW_OBJECTS = 16, /* that a link's read leads to */
};

void schedule_init(struct schedule *schedule, struct tracer *tracer) {
    *schedule = (struct schedule){.tracer = tracer, .survey_at = SCHEDULE_HINTS};
}

void schedule_free(struct schedule *schedule) {
    survey_free(schedule->survey);
    free(schedule->parked_entries.items);
    free(schedule->parked_arrays.items);
}

static bool has_links(const struct schedule *schedule) {
    return schedule->survey && !schedule->is_survey_parked;
}

bool schedule_begin(struct schedule *schedule) {
    const struct tracer *tracer = schedule->tracer;
    schedule->turn_end_ns = tracer->has_resumed ? INT64_MAX : tracer_after_part(tracer, TURN_PART);
    return tracer->frontier.head || tracer->arrays.count || tracer->overflow.count || tracer->fronts.count ||
           has_links(schedule);
}

bool schedule_is_halted(const struct schedule *schedule) {
    return tracer_must_stop(schedule->tracer) || schedule->is_turn_over || schedule->chain.known_link;
}

/* The large arrays take turns, and each is followed from its end, where a list has what was added last. */
static struct errand take_slice(struct schedule *schedule) {
    struct tracer *tracer = schedule->tracer;
    if (!schedule->slices_left) schedule->next_array++;
    if (schedule->next_array >= tracer->arrays.count) schedule->next_array = 0;
    struct array_rest *rest = &tracer->arrays.items[schedule->next_array];
    if (!schedule->slices_left) schedule->slices_left = tracer->tree->nodes[rest->node].is_growing ? GROWING_TURNS : 1;
    schedule->slices_left--;
    uint32_t count = MIN(rest->count, (uint32_t)TRACER_SLICE_ELEMENTS);
    rest->count -= count;
    struct array_rest slice = {rest->address + (uint64_t)rest->count * tracer->objects->reference_bytes, count,
                               rest->node};
    if (!rest->count) *rest = tracer->arrays.items[--tracer->arrays.count];
    return (struct errand){.kind = ERRAND_SLICE, .slice = slice};
}

/* Whether all that was waiting of what grows has been visited, and an array has more of it. */
static bool lacks_growing(struct schedule *schedule) {
    const struct tracer *tracer = schedule->tracer;
    if (schedule->chunks_put_off < tracer->frontier.queued_chunks) return false;
    schedule->chunks_put_off = 0;
    for (size_t i = 0; i < tracer->arrays.count; i++) {
        if (tracer->tree->nodes[tracer->arrays.items[i].node].is_growing) return true;
    }
    return false;
}

/* The arrays fill the frontier before any of it is visited, so that a chunk is read once for many of their elements. */
static bool should_feed(struct schedule *schedule) {
    const struct tracer *tracer = schedule->tracer;
    if (!tracer->arrays.count || frontier_load(&tracer->frontier) > MOST_FED_LOAD) return false;
    if (schedule->is_feeding)
        return !tracer->frontier.head || !tracer->is_hurried || clock_now_ns() < schedule->feeding_end_ns;
    if (tracer->frontier.head && !lacks_growing(schedule)) return false;
    schedule->feeding_end_ns = tracer_after_part(tracer, FEEDING_PART);
    return true;
}

/* Sets `chain` if the entry's class has the field by which it came. */
static void ask_for_survey(struct schedule *schedule, frontier_entry entry) {
    const struct tracer *tracer = schedule->tracer;
    const struct path_node *node = &tracer->tree->nodes[frontier_node(entry)];
    const struct class_type *type = &tracer->classes->types.items[tracer->tree->nodes[node->parent].type];
    for (uint32_t i = 0; type->is_ordinary && i < type->field_count; i++) {
        const struct class_field *field = &tracer->classes->fields.items[type->first_field + i];
        if (field->edge == node->edge)
            schedule->chain =
                (struct chain){frontier_address(entry), type->address, field->offset, field->edge, node->parent};
    }
}

static struct errand visit_queue(struct schedule *schedule, struct lane *lane) {
    struct tracer *tracer = schedule->tracer;
    struct errand errand = {.kind = ERRAND_CHUNK};
    for (size_t i = 0; lane->count <= MOST_LONE_ENTRIES && i < lane->count; i++) {
        if (path_tree_is_link(tracer->tree, frontier_node(lane_entry_at(lane, i))))
            errand.lone_link = lane_entry_at(lane, i);
    }
    if (errand.lone_link && schedule->slow_links >= schedule->survey_at && !schedule->survey && !tracer->is_coarse)
        ask_for_survey(schedule, errand.lone_link);
    if (!schedule->chain.known_link) return errand;
    for (size_t i = 0; i < lane->count; i++) ARRAY_PUSH(tracer->overflow, lane_entry_at(lane, i));
    return (struct errand){0};
}

static struct errand visit_entry(struct schedule *schedule, struct lane *lane, frontier_entry entry) {
    lane->chunk = frontier_known_chunk(&schedule->tracer->frontier, frontier_address(entry));
    lane->queue[0] = (uint32_t)entry;
    lane->count = 1;
    return visit_queue(schedule, lane);
}

static struct errand take_front(struct schedule *schedule, struct lane *lane) {
    struct tracer *tracer = schedule->tracer;
    frontier_entry *place = &tracer->fronts.items[schedule->next_front++ % tracer->fronts.count];
    frontier_entry entry = *place;
    *place = tracer->fronts.items[--tracer->fronts.count];
    tracer->tree->nodes[frontier_node(entry)].has_front = false;
    return visit_entry(schedule, lane, entry);
}

static void drop_survey(struct schedule *schedule) {
    survey_free(schedule->survey);
    schedule->survey = NULL;
}

static struct errand take_links(struct schedule *schedule, struct lane *lane) {
    struct tracer *tracer = schedule->tracer;
    while (survey_next_chunk(schedule->survey, &schedule->next_chunk)) {
        lane->chunk = frontier_known_chunk(&tracer->frontier, schedule->next_chunk++ << CHUNK_SHIFT);
        if (!lane->chunk) continue;
        const struct chain *chain = survey_chain(schedule->survey);
        schedule->link_errands++;
        return (struct errand){.kind = ERRAND_LINKS,
                               .survey = schedule->survey,
                               .link_node = path_tree_child(tracer->tree, chain->node, chain->edge)};
    }
    if (!schedule->link_errands) drop_survey(schedule);
    return (struct errand){0};
}

static void prefer_growing(struct schedule *schedule) {
    struct frontier *frontier = &schedule->tracer->frontier;
    if (!frontier->head || ++schedule->hurried_takes % GROWING_TURNS == 0) return;
    for (int i = 0; i < MOST_PUT_OFF; i++, schedule->chunks_put_off++) {
        if (schedule->tracer->tree->nodes[frontier_next_node(frontier)].is_growing) {
            schedule->chunks_put_off = 0;
            return;
        }
        frontier_put_off(frontier);
    }
}

static struct errand take_bulk(struct schedule *schedule, struct lane *lane) {
    struct tracer *tracer = schedule->tracer;
    schedule->is_feeding = should_feed(schedule);
    if (schedule->is_feeding) return take_slice(schedule);
    struct errand errand = {0};
    if (has_links(schedule) && frontier_load(&tracer->frontier) < MOST_SURVEYED_LOAD)
        errand = take_links(schedule, lane);
    if (errand.kind) return errand;
    if (tracer->is_hurried) prefer_growing(schedule);
    lane->chunk = frontier_take(&tracer->frontier, lane->queue, &lane->count);
    return lane->chunk ? visit_queue(schedule, lane) : errand;
}

struct errand schedule_take(struct schedule *schedule, struct lane *lane) {
    struct tracer *tracer = schedule->tracer;
    schedule->is_turn_over |= tracer->is_hurried && clock_now_ns() > schedule->turn_end_ns;
    if (schedule_is_halted(schedule)) return (struct errand){0};
    if (tracer->overflow.count) return visit_entry(schedule, lane, tracer->overflow.items[--tracer->overflow.count]);
    schedule->is_fronts_turn = !schedule->is_fronts_turn;
    struct errand errand =
        schedule->is_fronts_turn && tracer->fronts.count ? (struct errand){0} : take_bulk(schedule, lane);
    return errand.kind || !tracer->fronts.count || schedule_is_halted(schedule) ? errand : take_front(schedule, lane);
}

void schedule_finish(struct schedule *schedule, const struct lane *lane, const struct errand *errand) {
    schedule->link_errands -= errand->kind == ERRAND_LINKS;
    if (errand->lone_link && lane->count <= MOST_SLOW_OBJECTS)
        schedule->hints[schedule->slow_links++ % SCHEDULE_HINTS] = frontier_address(errand->lone_link);
}

/* All are marked before any is visited, or each visit would queue its neighbours one by one. Returns their number. */
static uint64_t mark_links(struct tracer *tracer, struct survey *survey) {
    const struct chain *chain = survey_chain(survey);
    uint32_t node = path_tree_child(tracer->tree, chain->node, chain->edge);
    uint64_t count = 0;
    for (uint64_t number = 0; survey_next_chunk(survey, &number) && !tracer->is_late; number++) {
        for (uint64_t link = 0; (link = survey_next_link(survey, number, link + 8));) {
            struct frontier_chunk *chunk = frontier_chunk_at(&tracer->frontier, link);
            if (chunk && frontier_claim(chunk, frontier_bit(tracer->frontier.mark_shift, link), false)) {
                witnesses_note(&tracer->witnesses, tracer->tree, &(struct meeting){link, chain->node, node, true});
                count++;
            } else {
                survey_forget(survey, link);
            }
        }
        tracer_check_limits(tracer);
    }
    return count;
}

/* After a survey that found little, the next waits for more links than it wasted, so surveys never take most of the
 * time. */
void schedule_adopt(struct schedule *schedule, struct survey *survey, uint64_t wasted_links) {
    uint64_t found_links = survey ? mark_links(schedule->tracer, survey) : 0;
    bool has_paid = found_links > schedule->slow_links + wasted_links / 4;
    schedule->survey_at = has_paid ? SCHEDULE_HINTS : 2 * schedule->survey_at + wasted_links;
    schedule->slow_links = schedule->next_chunk = 0;
    schedule->chain = (struct chain){0};
    schedule->survey = survey;
}

static void move_entries(entry_array *to, entry_array *from) {
    for (size_t i = 0; i < from->count; i++) ARRAY_PUSH(*to, from->items[i]);
    from->count = 0;
}

static void move_rests(rest_array *to, rest_array *from) {
    for (size_t i = 0; i < from->count; i++) ARRAY_PUSH(*to, from->items[i]);
    from->count = 0;
}

void schedule_clear(struct schedule *schedule) {
    struct tracer *tracer = schedule->tracer;
    for (size_t i = 0; i < tracer->fronts.count; i++)
        tracer->tree->nodes[frontier_node(tracer->fronts.items[i])].has_front = false;
    if (schedule->is_turn_over && !tracer_must_stop(tracer)) {
        frontier_park(&tracer->frontier);
        move_entries(&schedule->parked_entries, &tracer->overflow);
        move_entries(&schedule->parked_entries, &tracer->fronts);
        move_rests(&schedule->parked_arrays, &tracer->arrays);
        schedule->is_survey_parked = schedule->survey != NULL;
        schedule->parked_runs++;
    }
    frontier_clear(&tracer->frontier);
    tracer->overflow.count = tracer->fronts.count = tracer->arrays.count = 0;
    if (!schedule->is_survey_parked) drop_survey(schedule);
    schedule->is_turn_over = schedule->is_feeding = false;
    schedule->chain = (struct chain){0};
}

void schedule_resume(struct schedule *schedule) {
    struct tracer *tracer = schedule->tracer;
    frontier_resume(&tracer->frontier);
    move_entries(&tracer->overflow, &schedule->parked_entries);
    move_rests(&tracer->arrays, &schedule->parked_arrays);
    schedule->parked_runs = 0;
    schedule->is_survey_parked = false;
}
