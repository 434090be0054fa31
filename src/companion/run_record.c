#include "companion/run_record.h"

#include "analysis/diagnosis/fix_keys.h"
#include "common/base/clock.h"
#include "common/base/log.h"
#include "companion/evidence/job_names.h"
#include "companion/report/incident_json.h"
#include "delivery/relay_message.h"
#include "delivery/report_upload.h"
#include "delivery/spool/runs.h"
#include "delivery/store/naming.h"
#include "inspect/room.h"
#include "report/fix_json.h"

#include <pthread.h>
#include <stdlib.h>

#define LAUNCHED_WAIT_NS (700 * NS_PER_MS) /* while `thrashcam run` waits for this process */
#define LONE_WAIT_NS (10 * NS_PER_S)
#define RELAY_WAIT_NS (2 * NS_PER_S)
#define NAP_NS (2 * NS_PER_MS)
#define LARGEST_SAVING_SHARE 0.9 /* a smaller one is not worth a change */
enum { RECORD_FORMAT = 1, MOST_SITES = 5, RECORD_NUMBER = INT32_MAX, SENDING_BYTES = 8 << 20 };

static struct {
    const struct spool *spool;
    struct tape_relay relay;
    bool has_relay, is_spooled;
    char *key;
    struct buffer data;
    atomic_bool is_sending;
} record;

void run_record_follow(struct companion_state *state) {
    const struct tape *tape = state->tape;
    /* The last pause of a concurrent collector gets its figure a little later. */
    uint32_t count = tape->state.pause_count - (tape->state.pause_count && !state->jvm.ending.has_ended);
    uint32_t first = tape_ring_first(tape->state.pause_count, TAPE_PAUSES);
    state->peaks.has_gap |= state->peak_pauses < first;
    for (state->peak_pauses = MAX(state->peak_pauses, first); state->peak_pauses < count; state->peak_pauses++) {
        struct tape_pause pause;
        if (!tape_ring_read(tape->pauses, state->peak_pauses, &pause)) continue;
        run_peaks_add_pause(
            &state->peaks,
            &(struct evidence_pause){.heap_bytes = CLAMP(pause.heap_bytes, 0, PROFILE_MOST_VALUE), .kind = pause.kind},
            tape->origin.is_concurrent);
    }
    run_peaks_add_memory(&state->peaks, &state->jvm.memory.account);
}

/* A platform stops its workers when it is done with them, and replaces one that it has lost. */
static bool has_failed(const struct companion_state *state, const struct diagnosis *diagnosis, const struct job *job) {
    const struct evidence_ending *ending = &state->jvm.ending;
    bool is_worker = job->platform == JOB_SPARK_EXECUTOR || job->platform == JOB_FLINK_TASKMANAGER;
    if (ending->has_status && !ending->exit_status) return false;
    if (is_worker || diagnosis->outcome.was_terminated) return state->has_told_failure;
    return state->has_told_failure || ending->has_status || diagnosis->outcome.is_death;
}

static json_t *new_sites(const struct diagnosis *diagnosis, const struct profile *profile) {
    json_t *list = json_array();
    const site_array *sites = &diagnosis->retention.sites;
    for (size_t i = 0; i < MIN(sites->count, (size_t)MOST_SITES); i++) {
        json_t *site = facts_new_place(profile, sites->items[i].frame);
        json_object_set_new(site, "bytes", json_integer(sites->items[i].value));
        json_array_append_new(list, site);
    }
    return list;
}

static json_t *new_memory(const struct run_peaks *peaks, const struct memory_account *account) {
    json_t *parts = json_object();
    for (enum memory_part part = 0; part < PART_TOTAL; part++)
        json_object_set_new(parts, memory_part_name(part), json_integer(peaks->parts.bytes[part]));
    return json_pack("{s:o, s:o, s:o}", "limit_bytes", facts_new_positive(account->limit_bytes), "peak_bytes",
                     facts_new_positive(peaks->total_bytes), "peak_parts", parts);
}

static json_t *new_suggestion(struct live_peak peak, double lost_share, const struct evidence *evidence) {
    int64_t heap_bytes = evidence->jvm.max_heap_bytes;
    int64_t bytes = run_peaks_suggest(peak, lost_share, evidence);
    if (!bytes) return json_null();
    bytes = bytes <= heap_bytes && (double)fix_keys_round_up((double)bytes) > LARGEST_SAVING_SHARE * (double)heap_bytes
                ? heap_bytes
                : fix_keys_round_up((double)bytes);
    struct fix fix = {0};
    if (bytes != heap_bytes) fix_keys_heap(&(struct fix_draft){&fix, evidence}, bytes);
    /* Spark's overhead would otherwise shrink with the heap, while what is in it does not. */
    if (bytes < heap_bytes && job_is_spark(&evidence->job) && evidence->memory.limit_bytes)
        fix_keys_overhead(&(struct fix_draft){&fix, evidence}, 0);
    json_t *json = fix_json_new_settings(&fix);
    json_object_set_new(json, "heap_bytes", json_integer(bytes));
    return json;
}

/* A concurrent collector's work is in no pause. */
static double lost_ms(const struct tape *tape) {
    return (double)MAX(tape->state.paused_ns, tape->state.concurrent_lost_ns) / (double)NS_PER_MS;
}

static json_t *new_record(struct companion_state *state, struct incident_builder *builder) {
    static const char *const BASES[] = {[PEAK_BOUND] = "bound", [PEAK_MEASURED] = "measured"};
    const struct jvm_state *jvm = &state->jvm;
    const struct evidence *evidence = &builder->collector.evidence;
    incident_builder_look(builder);
    struct diagnosis diagnosis = diagnosis_make(&jvm->config, evidence);
    struct live_peak peak = run_peaks_live(&state->peaks, diagnosis.live.tested_bytes + diagnosis.live.unswept_bytes);
    double lost_share = MIN(lost_ms(jvm->tape) / (double)MAX(jvm->ending.at_ms, 1), 1);
    json_t *ending = incident_json_new_ending(builder);
    json_object_del(ending, "stack");
    json_t *json = json_pack("{s:i, s:s, s:o, s:o}", "record", RECORD_FORMAT, "id", builder->id, "job",
                             facts_new_text(jvm->identity.job), "worker", facts_new_text(jvm->identity.worker));
    job_names_add(json, jvm, &evidence->job, evidence->profile);
    json_object_update_new(json, json_pack("{s:s, s:I, s:I, s:o, s:b, s:O?}", "time",
                                           clock_iso(builder->opening.start_wall_ns).text, "started_ms",
                                           (json_int_t)(jvm->tape->origin.start_wall_ns / NS_PER_MS), "uptime_ms",
                                           (json_int_t)jvm->ending.at_ms, "ending", ending, "failed",
                                           has_failed(state, &diagnosis, &evidence->job), "cause", state->cause));
    json_object_update_new(
        json, json_pack("{s:{s:I, s:o, s:s?}, s:o, s:{s:I, s:I}, s:o, s:o, s:s}", "heap", "max_bytes",
                        (json_int_t)evidence->jvm.max_heap_bytes, "peak_live_bytes", facts_new_positive(peak.bytes),
                        "peak_basis", BASES[peak.basis], "memory", new_memory(&state->peaks, &evidence->memory), "gc",
                        "lost_ms", (json_int_t)lost_ms(jvm->tape), "pauses", (json_int_t)jvm->ending.pause_count,
                        "sites", new_sites(&diagnosis, evidence->profile), "suggestion",
                        state->cause ? json_null() : new_suggestion(peak, lost_share, evidence), "written_by",
                        "thrashcam " THRASHCAM_VERSION));
    diagnosis_free(&diagnosis);
    return json;
}

static bool send_to_driver(struct error *error) {
    struct buffer sealed = {0};
    struct buffer reply = {0};
    bool ok =
        relay_message_seal(&sealed, &(struct relay_message){"", "", record.key, record.data}, record.relay.secret) &&
        relay_message_send(&(struct relay_sending){record.spool->config, &record.relay, &sealed, RELAY_WAIT_NS}, &reply,
                           error);
    buffer_free(&sealed);
    buffer_free(&reply);
    return ok;
}

static void *send_record(void *unused) {
    (void)unused;
    struct drain drain = {0};
    if (record.has_relay) {
        drain.failed = !send_to_driver(&drain.error);
    } else if (record.is_spooled) {
        runs_drain(record.spool, &drain);
    } else {
        drain.failed = !store_put(record.spool->store, record.key, PAYLOAD_OF(&record.data), &drain.error);
    }
    if (drain.failed) log_debug("the record of this run was not delivered: %s", drain.error.message);
    record.is_sending = false;
    return NULL;
}

void run_record_write(struct companion_state *state) {
    const struct config *config = &state->jvm.config;
    bool is_brief = state->jvm.ending.at_ms < config->runs.min_uptime_ns / NS_PER_MS && !state->cause;
    if (!config->runs.enabled || !state->jvm.ending.has_ended || is_brief || !incident_builder_has_room()) return;
    run_record_follow(state);
    jvm_state_follow_identity(&state->jvm);
    struct incident_builder *builder = incident_builder_new(&state->jvm, 0, NULL, NULL);
    builder->opening.start_wall_ns = state->tape->origin.start_wall_ns + state->jvm.ending.at_ms * NS_PER_MS;
    free(builder->id);
    builder->id = incident_builder_new_id(&state->jvm, RECORD_NUMBER, builder->opening.start_wall_ns);
    json_t *json = new_record(state, builder);
    facts_dump(&record.data, json, JSON_COMPACT);
    buffer_add_byte(&record.data, '\n');
    record.key = naming_new_run_key(builder->opening.start_wall_ns, builder->id);
    json_decref(json);
    incident_builder_free(builder);

    struct error error;
    record.spool = &state->spool;
    record.is_spooled = runs_enqueue(&state->spool, record.key, &record.data, &error);
    if (!record.is_spooled) log_debug("the record of this run is not in the spool: %s", error.message);
}

void run_record_send(const struct companion_state *state) {
    record.has_relay = !state->spool.store && relay_message_target(state->tape, &record.relay);
    record.is_sending = record.key && (record.has_relay || state->spool.store) && !report_upload_has_work() &&
                        room_bytes() >= SENDING_BYTES;
    pthread_t thread;
    if (!record.is_sending || pthread_create(&thread, NULL, send_record, NULL) != 0) return;
    int64_t deadline_ns = clock_now_ns() + (state->launcher >= 0 ? LAUNCHED_WAIT_NS : LONE_WAIT_NS);
    while (record.is_sending && clock_now_ns() < deadline_ns) clock_sleep(NAP_NS);
}
