#include "companion/companion.h"

#include "common/base/clock.h"
#include "common/base/log.h"
#include "common/base/wakeup.h"
#include "companion/control.h"
#include "companion/http/server.h"
#include "companion/incident/checkpointer.h"
#include "companion/incident/heap_dump.h"
#include "companion/incident/incident_walks.h"
#include "companion/incident/incidents.h"
#include "companion/incident/manual_recordings.h"
#include "companion/incident/warnings.h"
#include "companion/last_delivery.h"
#include "companion/process/cost.h"
#include "companion/process/launcher.h"
#include "companion/process/marker.h"
#include "companion/process/process.h"
#include "companion/relay_server.h"
#include "companion/report/notify.h"
#include "companion/report/termination.h"
#include "companion/run_record.h"
#include "companion/status.h"
#include "delivery/dump_upload.h"
#include "delivery/report_upload.h"
#include "delivery/sender.h"
#include "delivery/store/kept_files.h"

#define HOLD_WAIT_NS NS_PER_S
#define PRESSURE_TICK_NS (500 * NS_PER_MS)
#define DUMP_TICK_NS (100 * NS_PER_MS)
#define WALK_TICK_NS (5 * NS_PER_MS)
#define STATUS_WAIT_NS (5 * NS_PER_S)
#define DISMISSAL_NS NS_PER_S
#define LAST_SEND_NS NS_PER_S /* while the JVM waits in its exit */
#define FOOTPRINT_GAP_NS (10 * NS_PER_S)
#define ACTION_TICK_NS (20 * NS_PER_MS)
enum { WATCHED_SERVER = PROCESS_WATCHED, WATCHED_CONTROL, WATCHED_TOTAL = WATCHED_CONTROL + CONTROL_WATCHED };

struct companion {
    struct companion_state state;
    struct control control;
    struct server *server;
    struct pollfd watched[WATCHED_TOTAL];
    uint32_t growth_marks;
    int64_t next_footprint_ns;
};

/* Of two waits, where a negative one is for ever. */
static int64_t sooner(int64_t a_ns, int64_t b_ns) {
    return a_ns < 0 || b_ns < 0 ? MAX(a_ns, b_ns) : MIN(a_ns, b_ns);
}

static bool read_last_calls(struct companion_state *state) {
    return last_calls_read(&state->jvm.last_calls, state->tape, state->jvm.config.trigger.last_call_timeout_ns);
}

/* A cgroup counts these by itself. */
static void follow_footprint(struct companion *companion, int64_t now_ns) {
    struct companion_state *state = &companion->state;
    struct memory_watch *watch = &state->jvm.memory;
    if (watch->cgroup_directory || !watch->account.limit_bytes || now_ns < companion->next_footprint_ns) return;
    companion->next_footprint_ns = now_ns + FOOTPRINT_GAP_NS;
    watch->beside_bytes = launcher_resident_bytes(state->launcher) +
                          (watch->account.counts_mapped ? 0 : spool_memory_bytes(&state->spool));
}

static int64_t attend(struct companion *companion) {
    struct companion_state *state = &companion->state;
    struct tape *tape = state->tape;
    bool has_last_call = read_last_calls(state);
    bool has_new_walk = heap_walks_attend(&state->jvm.heap_walks) && (!state->open || companion_open_incident(state));
    incident_walks_take_offer(state);
    thread_dump_attend(&state->jvm.thread_dump, tape);
    /* The JVM is about to stand still for this process, which must not be busy then. */
    if (tape->hold.state == TAPE_HOLD_DUE && !has_last_call && clock_now_ns() - tape->state.oom_ns < HOLD_WAIT_NS)
        return WALK_TICK_NS;
    if (!state->open) jvm_state_follow_identity(&state->jvm);
    control_attend(&companion->control);
    if (companion->server) server_attend(companion->server);
    relay_server_attend(tape, &state->spool);
    marker_set(&state->jvm.config, tape->state.thrashing_since_ns);
    manual_recordings_grant_api_request(state);
    int64_t now_ns = clock_now_ns();
    uint32_t holds = tape->state.oom_holds;
    bool is_urgent = holds != tape->progress.oom_holds_seen;
    follow_footprint(companion, now_ns);
    bool has_reading = memory_watch_attend(&state->jvm.memory, now_ns, is_urgent);
    run_record_follow(state);
    int64_t wait_ns = incidents_follow(state, now_ns);
    if (!state->open) heap_walks_give_up_unclaimed(&state->jvm.heap_walks, now_ns);
    if (!has_last_call) warnings_attend(state, now_ns, has_reading, has_new_walk);
    /* The JVM's end may take its container with it, so a last call is answered only once it is in a checkpoint. */
    checkpointer_attend(state, now_ns,
                        is_urgent || has_last_call || (has_new_walk && !state->jvm.heap_walks.last_is_reported));
    heap_walks_note_saved(&state->jvm.heap_walks);
    last_calls_answer(&state->jvm.last_calls, tape);
    /* The hold lasts until an incident has the evidence; the watchdog may not have opened it yet. */
    if (companion_open_incident(state) || !is_urgent ||
        tape_uptime_ms(tape, now_ns - HOLD_WAIT_NS) > tape_uptime_ms(tape, tape->state.oom_ns))
        tape->progress.oom_holds_seen = holds;
    if (state->jvm.heap_walks.running) wait_ns = sooner(wait_ns, WALK_TICK_NS);
    if (companion->growth_marks != tape->state.growth_marks) {
        companion->growth_marks = tape->state.growth_marks;
        history_note(&state->jvm.history, tape);
    }
    wait_ns = sooner(wait_ns, jvm_state_follow_oom_kills(&state->jvm, now_ns));
    if (heap_dump_attend(state, true)) wait_ns = sooner(wait_ns, DUMP_TICK_NS);
    if (companion->server) wait_ns = sooner(wait_ns, server_timeout_ns(companion->server));
    wait_ns = sooner(wait_ns, MAX(state->jvm.memory.next_ns - clock_now_ns(), 0));
    return sooner(wait_ns, state->checkpointer.written_ns && tape->state.is_under_pressure ? PRESSURE_TICK_NS : -1);
}

/* Goes on answering, since a liveness probe would otherwise end the wait. False once there is nothing to wait for. */
static bool serve_a_while(struct companion *companion, int64_t deadline_ns) {
    if (clock_now_ns() >= deadline_ns || !process_wait(companion->watched, WATCHED_TOTAL, ACTION_TICK_NS)) return false;
    control_attend(&companion->control);
    if (companion->server) server_attend(companion->server);
    return true;
}

/* The agent waits for this, but has the same deadlines of its own. */
static void report_before_action(struct companion *companion) {
    struct companion_state *state = &companion->state;
    const struct config *config = &state->jvm.config;
    int64_t deadline_ns = clock_now_ns() + config->upload.exit_timeout_ns;
    jvm_state_note_action(&state->jvm);
    thread_dump_attend(&state->jvm.thread_dump, state->tape);
    incidents_finish(state, JVM_ENDED);
    checkpointer_drop(state);
    report_upload_hurry();
    while ((report_upload_is_busy() || notify_is_busy()) && serve_a_while(companion, deadline_ns)) continue;
    deadline_ns = clock_now_ns() + config->dump.timeout_ns;
    while (serve_a_while(companion, deadline_ns) && (heap_dump_attend(state, true) || dump_upload_is_busy())) continue;
    state->tape->progress.end_is_handled = true;
    wakeup_send(&state->tape->progress.watchdog_wakeup);
}

static bool is_sending(void) {
    return report_upload_is_busy() || notify_is_busy();
}

static void report_end(struct companion_state *state) {
    struct tape *tape = state->tape;
    if (tape->progress.end_is_handled || tape->progress.end_is_reported) return;
    read_last_calls(state);
    last_calls_answer(&state->jvm.last_calls, tape);
    thread_dump_attend(&state->jvm.thread_dump, tape);
    int wait_status = 0;
    bool is_orderly = tape->state.ending & TAPE_ENDING_VM_DEATH;
    bool has_status = !is_orderly && launcher_wait_status(state->launcher, tape->origin.pid, &wait_status);
    jvm_state_note_end(&state->jvm, has_status ? &wait_status : NULL);
    if (tape->state.exit_reason) jvm_state_note_action(&state->jvm);
    incidents_finish(state, JVM_ENDED);
    heap_walks_let_go(&state->jvm.heap_walks);
    checkpointer_drop(state);
    const struct evidence_ending *ending = &state->jvm.ending;
    if (!state->has_told_failure || (ending->has_status && !ending->exit_status))
        termination_set(&state->jvm.config, "");
    if (tape->origin.ends_container) {
        report_upload_hurry();
        sender_wait_while(is_sending, clock_now_ns() + LAST_SEND_NS);
    }
    tape->progress.end_is_handled = true;
}

static struct store *open_store(const struct config *config) {
    struct error error;
    struct store *store = *config->upload.url ? store_new(config->upload.url, config, &error) : NULL;
    if (*config->upload.url && !store) log_warning("upload.url: %s; reports will stay in the spool", error.message);
    return store;
}

static void deliver_to_server(void *companion, const struct incident *incident, const struct buffer *artifact,
                              const struct error *error) {
    (void)artifact;
    server_deliver(((struct companion *)companion)->server, incident, error);
}

static bool record_for_server(void *companion, const struct request *request, struct error *error) {
    return manual_recordings_start(&((struct companion *)companion)->state, request, deliver_to_server, companion,
                                   error);
}

static json_t *status_for_server(void *companion) {
    return status_new(&((struct companion *)companion)->state);
}

static void open_server(struct companion *companion) {
    struct companion_state *state = &companion->state;
    struct backend backend = {&state->jvm.config, &state->spool,     state->jvm.identity.job, state->tape->origin.pid,
                              companion,          record_for_server, status_for_server};
    struct error error;
    companion->server = *backend.config->http.listen ? server_new(&backend, &error) : NULL;
    if (*backend.config->http.listen && !companion->server)
        log_warning("http.listen: %s; going on without the endpoint", error.message);
    companion->watched[WATCHED_SERVER] =
        (struct pollfd){.fd = companion->server ? server_descriptor(companion->server) : -1, .events = POLLIN};
}

static void deliver(struct companion_state *state) {
    const struct config *config = &state->jvm.config;
    struct error unusable;
    bool has_more_to_say =
        report_upload_has_work() || notify_is_busy() || dump_upload_is_busy() || config->log.level == LOG_DEBUG;
    process_log_to(has_more_to_say && spool_check(&state->spool, false, &unusable) ? &state->spool : NULL);
    cost_log(state->tape);
    last_delivery_run(&state->spool, state->launcher);
}

/* A JVM that is shutting down may yet leave its heap to the keeper. Negative once there is nothing to wait for. */
static int64_t time_to_exit_ns(const struct tape *tape) {
    if (tape->state.ending & TAPE_ENDING_LEAVING) return -1;
    if (!(tape->state.ending & TAPE_ENDING_VM_DEATH)) return INT64_MAX;
    return (tape->hold.state == TAPE_HOLD_HELD ? tape->hold.deadline_ns : tape->hold.exit_due_ns) - clock_now_ns();
}

/* When `main` returns or throws, only the launcher knows which, and it exits a moment after the JVM's end. A program
 * that embeds the JVM may live on. */
static void await_status(struct companion *companion) {
    const struct tape_state *told = &companion->state.tape->state;
    int64_t deadline_ns = clock_now_ns() + STATUS_WAIT_NS;
    while (!told->c_exit_status && !(told->ending & (TAPE_ENDING_STATUS | TAPE_ENDING_C_EXIT)) &&
           clock_now_ns() < deadline_ns && process_wait(companion->watched, PROCESS_WATCHED, WALK_TICK_NS))
        continue;
}

/* False if the JVM lives on, and has dismissed this process. */
static bool serve_until_the_end(struct companion *companion) {
    const struct tape *tape = companion->state.tape;
    int64_t wait_ns = 0;
    while (process_wait(companion->watched, WATCHED_TOTAL, wait_ns) && time_to_exit_ns(tape) > 0 &&
           !tape->state.exit_reason) {
        if (process_is_dismissed()) return false;
        wait_ns = attend(companion);
        if (tape->state.ending & TAPE_ENDING_VM_DEATH) wait_ns = sooner(wait_ns, WALK_TICK_NS);
    }
    if (!tape->state.exit_reason) return true;
    if (!tape->progress.end_is_handled) report_before_action(companion);
    while (process_wait(companion->watched, PROCESS_WATCHED, -1)) continue;
    return true;
}

/* The JVM is probably shutting down, so what is open is reported now. What cannot be delivered soon stays in the spool.
 */
static void leave_early(struct companion_state *state) {
    incidents_finish(state, JVM_LEFT);
    checkpointer_drop(state);
    report_upload_finish(clock_now_ns() + DISMISSAL_NS);
}

bool companion_run(struct error *error) {
    /* Static, since the report upload's thread uses it until the process ends. */
    static struct companion companion;
    struct companion_state *state = &companion.state;
    state->tape = state->channel.tape = tape_attach(TAPE_DESCRIPTOR, error);
    if (!state->tape) return false;
    process_detach(state->tape);
    state->channel.end_fd = process_end_descriptor();
    state->launcher = launcher_connect();
    jvm_state_init(&state->jvm, state->tape);
    const struct config *config = &state->jvm.config;
    log_set_level((enum log_level)config->log.level);
    kept_files_open(config);
    spool_init(&state->spool, config, open_store(config));
    state->report_counts = json_pack("{s:i, s:i, s:i, s:i}", "thrashing", 0, "oom", 0, "warning", 0, "manual", 0);
    incidents_take_over(state);
    checkpointer_take_over(state);
    report_upload_start(&state->spool);
    control_open(&companion.control, state, &companion.watched[WATCHED_CONTROL]);
    open_server(&companion);

    heap_dump_prepare(state);

    if (!serve_until_the_end(&companion)) {
        leave_early(state);
        return true;
    }
    await_status(&companion);
    process_let_go_of_stderr_soon();
    report_end(state);
    heap_dump_attend(state, false);
    marker_set(config, false);
    /* At once, so that the JVM's successor can have the port. */
    server_free(companion.server);
    control_close(&companion.control);
    /* A driver's record is written last, so that those of its executors go to the store with it. */
    relay_server_finish(config->runs.enabled && state->launcher < 0);
    run_record_write(state);
    deliver(state);
    run_record_send(state);
    return true;
}
