#include "companion/incident/reports.h"

#include "common/base/clock.h"
#include "common/base/log.h"
#include "companion/incident/heap_dump.h"
#include "companion/process/launcher.h"
#include "companion/process/process.h"
#include "companion/report/notices.h"
#include "companion/report/notify.h"
#include "delivery/report_upload.h"
#include "delivery/store/naming.h"
#include "report/cause.h"

#include <malloc.h>
#include <stdlib.h>
#include <string.h>

/* Warnings and first reports are followed by a final report or a withdrawal, unless the record is lost with them. */
static void note_cause(struct companion_state *state, const json_t *facts, const char *url) {
    json_t *cause = facts_at(facts, "warning") ? NULL : cause_new(facts, url);
    if (!cause) return;
    json_decref(state->cause);
    state->cause = cause;
}

static void send_report(struct companion_state *state, struct incident_builder *builder, enum report_stage stage,
                        bool pages, struct buffer *artifact) {
    incident_builder_write(builder, stage, artifact);
    const json_t *facts = builder->incident.facts;
    char *key = naming_new_key(state->jvm.identity.job, builder->id, stage == REPORT_PARTIAL);
    char *url = spool_new_url(&state->spool, key);
    bool ends_incident = stage == REPORT_FINAL && builder == companion_open_incident(state);
    struct error error;
    bool is_saved = report_upload_send(key, artifact, ends_incident ? &state->checkpointer.checkpoint : NULL, &error);
    const char *outcome = !is_saved                 ? "The report was not saved"
                          : stage == REPORT_PARTIAL ? "First report"
                                                    : "Full report";
    bool has_advice = stage == REPORT_FINAL && cause_is_trouble(facts);
    char *line = memory_format("%s: %s%s%s %s: %s", facts_text(facts, "reason"), facts_text(facts, "verdict.summary"),
                               has_advice ? " What to do: " : "", has_advice ? facts_text(facts, "verdict.advice") : "",
                               outcome, is_saved ? url : error.message);
    /* A warning may be withdrawn after the report of the JVM's end, which must stay the last word. */
    bool is_news = !state->has_told_failure || cause_is_trouble(facts) || !is_saved;
    state->has_told_failure |= has_advice && facts_at(facts, "ending");
    if (is_news && process_has_lost_stderr()) {
        process_log_to(&state->spool);
        if (state->jvm.config.log.level != LOG_OFF) launcher_tell(state->launcher, "%s", line);
    }
    if (is_news) log_line(is_saved && incident_builder_is_manual(builder) ? LOG_INFO : LOG_WARNING, "%s", line);
    free(line);
    if (is_news && !incident_builder_is_manual(builder))
        notices_publish(state->tape, &state->spool, facts, (struct saved_report){key, url, artifact});
    if (stage == REPORT_FINAL) note_cause(state, facts, url);
    if (pages) notify_send(state->tape, &state->spool, &builder->incident, url);
    free(url);
    free(key);
}

static void report(struct companion_state *state, enum report_stage stage, struct buffer *artifact) {
    heap_dump_plan(state, state->open);
    send_report(state, state->open, stage, stage == REPORT_FINAL && companion_open_incident(state), artifact);
}

static void count_report(struct companion_state *state, const json_t *facts) {
    const char *reason = facts_text(facts, "reason");
    json_object_set_new(state->report_counts, reason, json_integer(facts_integer(state->report_counts, reason) + 1));
    if (strcmp(reason, "manual") == 0) return;
    json_decref(state->last_incident);
    state->last_incident = json_pack(
        "{s:s, s:s, s:s, s:s, s:s}", "id", facts_text(facts, "id"), "time", facts_text(facts, "time"), "reason", reason,
        "kind", facts_text(facts, "verdict.kind"), "summary", facts_text(facts, "verdict.summary"));
}

void reports_send_warning(struct companion_state *state, struct incident_builder *builder, bool pages) {
    struct buffer artifact = {0};
    send_report(state, builder, REPORT_FINAL, pages, &artifact);
    buffer_free(&artifact);
    count_report(state, builder->incident.facts);
    free(state->previous_id);
    state->previous_id = memory_text(builder->id);
}

bool reports_find_problem(const struct incident_builder *builder, struct error *error) {
    struct tape_answer problem;
    if (!builder->number || tape_read(builder->jvm->tape->problem[0], &problem) != builder->number) return false;
    error_format(error, ERROR_FAILED, "%.*s", (int)sizeof problem.message, problem.message);
    return true;
}

static void close_manual(struct companion_state *state) {
    struct error error;
    struct buffer artifact = {0};
    bool has_failed = reports_find_problem(state->open, &error);
    if (!has_failed) report(state, REPORT_FINAL, &artifact);
    if (!has_failed) count_report(state, state->open->incident.facts);
    if (state->listener)
        state->listener(state->listener_context, &state->open->incident, &artifact, has_failed ? &error : NULL);
    state->listener = NULL;
    memory_watch_set_hooks(state->tape, TAPE_HOOKS_FOR_RECORDING, false);
    buffer_free(&artifact);
}

void reports_send_first(struct companion_state *state) {
    struct buffer artifact = {0};
    report(state, REPORT_PARTIAL, &artifact);
    buffer_free(&artifact);
}

static void close_incident(struct companion_state *state) {
    struct incident_builder *builder = state->open;
    struct error error;
    if (reports_find_problem(builder, &error)) log_warning("profile.also: %s", error.message);
    struct buffer artifact = {0};
    report(state, REPORT_FINAL, &artifact);
    buffer_free(&artifact);

    count_report(state, builder->incident.facts);
    if (state->jvm.last_calls.error.source) state->tape->progress.last_oom_call_is_reported = true;
    free(state->previous_id);
    state->previous_id = memory_text(builder->id);
    buffer_free(&state->previous_evidence);
    buffer_add(&state->previous_evidence, builder->incident.evidence.data, builder->incident.evidence.size);
    state->previous_closed_ns = clock_now_ns();
    state->previous_ran_out = builder->outlook.has_run_out;
    state->previous_was_churn = builder->outlook.illness == ILLNESS_CHURN;
}

void reports_send_final(struct companion_state *state) {
    struct incident_builder *builder = state->open;
    if (builder->recorder) recorder_stop(builder->recorder);
    (incident_builder_is_manual(builder) ? close_manual : close_incident)(state);
    heap_walks_note_reported(&state->jvm.heap_walks);
    incident_builder_free(builder);
    state->open = NULL;
    /* What a report took counts against the worker's limit, and malloc would keep it. */
    malloc_trim(0);
    state->warnings.has_kept_memory = false;
}
