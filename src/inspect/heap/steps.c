#include "inspect/heap/steps.h"

#include "inspect/heap/field_names.h"

#include <stdlib.h>

/* A branch is kept if it has this part of all bytes, or ten times that of all classes in like loaders, or of
 * all owners. */
enum { FIRST_LEAST_PART = 1000 };
/* A crossing is kept if it leads to this part of all bytes, and the path that it comes from is then kept too. */
enum { LEAST_CROSSED_PART = 500 };

struct total {
    uint64_t bytes;
    uint32_t objects, loader_classes, owners;
    bool leads_to_crossing;
};

static struct total *sum_branches(const struct tracer *tracer) {
    const struct path_tree *tree = tracer->tree;
    struct total *totals = memory_new(tree->count, sizeof *totals);
    for (size_t i = 0; i < tracer->loaders.count; i++)
        totals[tracer->loaders.items[i].node].loader_classes += tracer->loaders.items[i].classes;
    for (uint32_t i = tree->count; i-- > 0;) {
        const struct path_node *node = &tree->nodes[i];
        totals[i].bytes += node->bytes;
        totals[i].objects += node->objects;
        totals[i].owners += tracer->owners ? tracer->owners[i].count : 0;
        if (!i) break;
        totals[node->parent].owners += totals[i].owners;
        totals[node->parent].bytes += totals[i].bytes;
        totals[node->parent].objects += totals[i].objects;
        totals[node->parent].loader_classes += totals[i].loader_classes;
    }
    return totals;
}

static void choose_crossings(const struct path_tree *tree, struct total *totals, const uint32_t *witnesses,
                             crossing_array *crossings) {
    size_t kept = 0;
    for (size_t i = 0; i < crossings->count && kept < HEAP_MOST_CROSSINGS; i++) {
        struct crossing crossing = crossings->items[i];
        uint64_t bytes = totals[crossing.node].bytes / witnesses[crossing.node] * crossing.count;
        if (!crossing.node || bytes <= totals[0].bytes / LEAST_CROSSED_PART) continue;
        crossings->items[kept++] = crossing;
        for (uint32_t at = crossing.from; at; at = tree->nodes[at].parent) totals[at].leads_to_crossing = true;
    }
    crossings->count = kept;
}

static bool is_kept(const struct total *totals, uint32_t node, uint32_t part) {
    return !node || (part && (totals[node].leads_to_crossing || totals[node].bytes > totals[0].bytes / part ||
                              totals[node].loader_classes > totals[0].loader_classes / part * 10 ||
                              totals[node].owners > (uint64_t)totals[0].owners * 10 / part));
}

static uint32_t choose_part(const struct total *totals, uint32_t count) {
    for (uint32_t part = FIRST_LEAST_PART;; part /= 2) {
        size_t kept = 0;
        for (uint32_t i = 0; i < count; i++) kept += is_kept(totals, i, part);
        if (kept <= HEAP_MOST_STEPS) return part;
    }
}

static void name_field(struct classes *classes, const struct path_edge *edge, uint32_t *class_name, uint32_t *field) {
    *class_name = classes_name(classes, edge->type);
    *field = field_names_at(classes, edge->type, edge->detail, edge->is_static);
}

static struct heap_step step_of(struct tracer *tracer, const struct path_node *node, const struct total *total) {
    const struct path_edge *edges = tracer->tree->edges.items;
    const struct path_edge *edge = &edges[node->edge];
    struct heap_step step = {.kind = edge->kind,
                             .type = classes_name(tracer->classes, node->type),
                             .is_closeable = classes_implements(tracer->classes, node->type, "java.lang.AutoCloseable"),
                             .is_collection = classes_is_collection(tracer->classes, node->type),
                             .objects = node->objects,
                             .total_objects = total->objects,
                             .bytes = (int64_t)MIN(total->bytes, (uint64_t)PROFILE_MOST_VALUE)};
    if (edge->kind == HEAP_STEP_THREAD || edge->kind == HEAP_STEP_LOCAL) {
        step.thread_name = edge->type;
        step.stack = edge->detail;
    } else {
        name_field(tracer->classes, edge, &step.class_name, &step.field);
    }
    name_field(tracer->classes, &edges[node->link], &step.link_class, &step.link_field);
    return step;
}

void steps_export(struct tracer *tracer, struct heap_paths *paths) {
    const struct path_tree *tree = tracer->tree;
    struct total *totals = sum_branches(tracer);
    uint32_t *witnesses = memory_new(tree->count, sizeof *witnesses);
    crossing_array crossings = witnesses_count(&tracer->witnesses, tree, witnesses);
    tracer_follow_chains(tracer, witnesses, &crossings);
    choose_crossings(tree, totals, witnesses, &crossings);
    uint32_t part = choose_part(totals, tree->count);
    /* Each node's step, or that of its nearest ancestor that is kept. */
    uint32_t *steps = memory_new(tree->count, sizeof *steps);
    for (uint32_t i = 0; i < tree->count; i++) {
        steps[i] = steps[tree->nodes[i].parent];
        if (!is_kept(totals, i, part)) continue;
        struct heap_step step = step_of(tracer, &tree->nodes[i], &totals[i]);
        step.parent = steps[i];
        step.threads = map_get(&tracer->threads_by_node, i);
        step.witnesses = witnesses[i];
        array_study_export(&tracer->array_study, i, &step);
        steps[i] = (uint32_t)paths->steps.count;
        ARRAY_PUSH(paths->steps, step);
    }
    for (size_t i = 0; i < tracer->loaders.count; i++) {
        const struct loader_tally *tally = &tracer->loaders.items[i];
        if (!is_kept(totals, tally->node, part) || !paths->steps.items) continue;
        paths->steps.items[steps[tally->node]].loaders++;
        paths->steps.items[steps[tally->node]].loader_classes += tally->classes;
    }
    for (uint32_t i = 0; tracer->owners && paths->steps.items && i < tree->count; i++) {
        struct heap_step *step = &paths->steps.items[steps[i]];
        step->owners += tracer->owners[i].count;
        step->pooled_bytes =
            profile_sum(step->pooled_bytes, (int64_t)MIN(tracer->owners[i].pooled_bytes, (uint64_t)PROFILE_MOST_VALUE));
    }
    for (size_t i = 0; i < paths->samples.count; i++) paths->samples.items[i].step = steps[tracer->sample_nodes[i]];
    for (size_t i = 0; i < crossings.count; i++) {
        const struct crossing *crossing = &crossings.items[i];
        if (is_kept(totals, crossing->node, part))
            ARRAY_PUSH(paths->crossings,
                       (struct heap_crossing){steps[crossing->node], steps[crossing->from], crossing->count});
    }
    free(crossings.items);
    free(witnesses);
    free(steps);
    free(totals);
}
