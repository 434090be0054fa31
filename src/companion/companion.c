#include "companion/companion.h"

#include "base/clock.h"
#include "base/log.h"
#include "companion/cost.h"
#include "companion/courier.h"
#include "companion/dossier.h"
#include "companion/launcher.h"
#include "companion/process.h"
#include "companion/sidelines.h"
#include "spool/checkpoint.h"
#include "store/naming.h"

#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define DRAIN_GAP_NS (100 * NS_PER_MS)
#define REFRESH_GAP_NS NS_PER_S
#define EVIDENCE_WAIT_NS NS_PER_S /* the partial artifact goes without thread stacks after this */
#define EVIDENCE_LEAD_MS 100.0    /* after an OutOfMemoryError the stacks can be ready before the incident opens */
#define PRESSURE_TICK_NS (500 * NS_PER_MS)
#define LEAST_CHECKPOINT_GAP_NS NS_PER_S
#define MOST_CHECKPOINT_GAP_NS (60 * NS_PER_S)
#define CHECKPOINT_HEAP_SHARE 0.02
#define FATAL_OOM_MS 10000.0       /* an exit this soon after an OutOfMemoryError is a death */
enum { CHECKPOINT_SPACING = 200 }; /* a checkpoint waits this many times as long as the last one took */

struct companion {
    struct subject subject;
    struct tape *tape;
    struct spool spool;
    struct dossier *open; /* the incident in its time box */
    char *previous_id;
    uint32_t growth_marks;
    int64_t refreshed_ns;
    struct checkpoint checkpoint;
    int64_t checkpointed_ns, checkpoint_cost_ns, checkpointed_heap_bytes;
    uint32_t checkpointed_pauses;
    bool checkpoint_has_failed;
};

static void drop_checkpoint(struct companion *companion) {
    checkpoint_delete(&companion->checkpoint);
    companion->checkpointed_ns = 0;
    companion->tape->progress.has_checkpoint = false;
}

static bool is_wanted(const struct dossier *written) {
    return written->subject->config.trigger.report_died ||
           strcmp(facts_text(written->incident.facts, "verdict.kind"), "heap-healthy") != 0;
}

static void report(struct companion *companion, struct dossier *dossier, enum dossier_stage stage) {
    struct buffer artifact = {0};
    dossier_write(dossier, stage, &artifact);
    const json_t *facts = dossier->incident.facts;
    char *key = naming_new_key(companion->subject.identity.job, dossier->id, stage == DOSSIER_PARTIAL);
    struct error error;
    if (!is_wanted(dossier)) {
        log_debug("%s That is not reported, as trigger.report_died is off", facts_text(facts, "verdict.summary"));
    } else if (courier_send(key, &artifact, &error)) {
        log_warning("%s: %s %s report: %s/%s", facts_text(facts, "reason"), facts_text(facts, "verdict.summary"),
                    stage == DOSSIER_PARTIAL ? "First" : "Full",
                    companion->spool.store ? companion->spool.store->shown : companion->spool.directory, key);
    } else {
        log_warning("%s: %s The report was not saved: %s", facts_text(facts, "reason"),
                    facts_text(facts, "verdict.summary"), error.message);
    }
    free(key);
    buffer_free(&artifact);
}

static void close_incident(struct companion *companion) {
    struct dossier *dossier = companion->open;
    struct tape *tape = companion->tape;
    uint32_t ooms = tape->state.oom_count;
    report(companion, dossier, DOSSIER_FINAL);
    if (is_wanted(dossier)) sidelines_send(&companion->subject.config, &dossier->incident);
    if (dossier->number) tape->progress.finals_done = dossier->number;
    tape->progress.ooms_reported = ooms;
    drop_checkpoint(companion);
    free(companion->previous_id);
    companion->previous_id = memory_text(dossier->id);
    dossier_free(dossier);
    companion->open = NULL;
}

static bool open_next_incident(struct companion *companion) {
    struct tape *tape = companion->tape;
    uint32_t opened = tape->state.incidents_opened;
    uint32_t done = tape->progress.finals_done;
    for (uint32_t n = MAX(done, tape_ring_first(opened, TAPE_INCIDENTS)); n < opened; n++) {
        struct tape_incident opening;
        if (!tape_ring_read(tape->incidents, n, &opening)) continue;
        companion->open = dossier_new(&companion->subject, n + 1, &opening, companion->previous_id);
        companion->checkpointed_ns = 0;
        return true;
    }
    return false;
}

static void follow_incidents(struct companion *companion, int64_t now_ns, bool is_urgent) {
    struct tape *tape = companion->tape;
    while (companion->open || open_next_incident(companion)) {
        struct dossier *dossier = companion->open;
        if (tape->state.incidents_closed >= dossier->number) {
            close_incident(companion);
            continue;
        }
        dossier_drain(dossier);
        bool has_evidence =
            capture_ms(tape, tape->state.evidence_ns) + EVIDENCE_LEAD_MS >= capture_ms(tape, dossier->opening.start_ns);
        if (tape->progress.partials_done < dossier->number &&
            (has_evidence ||
             capture_ms(tape, now_ns - EVIDENCE_WAIT_NS) >= capture_ms(tape, dossier->opening.start_ns))) {
            report(companion, dossier, DOSSIER_PARTIAL);
            tape->progress.partials_done = dossier->number;
        } else if (is_urgent || now_ns - companion->refreshed_ns >= REFRESH_GAP_NS) {
            dossier_refresh(dossier);
            companion->refreshed_ns = now_ns;
        }
        return;
    }
}

/* Often while the heap moves, seldom while a large heap is merely steady, and never while no collection runs. */
static bool checkpoint_is_due(const struct companion *companion, int64_t now_ns) {
    const struct tape *tape = companion->tape;
    if (!companion->checkpointed_ns) return true;
    int64_t age_ns = now_ns - companion->checkpointed_ns;
    if (tape->state.pause_count == companion->checkpointed_pauses || age_ns < LEAST_CHECKPOINT_GAP_NS) return false;
    double grown_bytes = (double)tape_settled_heap(tape).heap_bytes - (double)companion->checkpointed_heap_bytes;
    if (grown_bytes > CHECKPOINT_HEAP_SHARE * (double)tape->origin.max_heap_bytes) return true;
    return age_ns > (companion->open ? MIN(companion->checkpoint_cost_ns * CHECKPOINT_SPACING, MOST_CHECKPOINT_GAP_NS)
                                     : MOST_CHECKPOINT_GAP_NS);
}

static void keep_checkpoint(struct companion *companion, int64_t now_ns, bool is_urgent) {
    struct tape *tape = companion->tape;
    if (!companion->open && !tape->state.is_under_pressure && !is_urgent) {
        /* Not at once, or a heap that swings across the threshold would pay for a new one at each swing. */
        if (now_ns - companion->checkpointed_ns > MOST_CHECKPOINT_GAP_NS) drop_checkpoint(companion);
        return;
    }
    if (!is_urgent && !checkpoint_is_due(companion, now_ns)) return;
    int64_t started_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID);
    companion->checkpointed_ns = now_ns;
    companion->checkpointed_pauses = tape->state.pause_count;
    int64_t heap_bytes = tape_settled_heap(tape).heap_bytes;
    companion->checkpointed_heap_bytes =
        MAX(companion->checkpoint.path ? companion->checkpointed_heap_bytes : 0, heap_bytes);
    struct dossier *dossier =
        companion->open ? companion->open : dossier_new(&companion->subject, 0, NULL, companion->previous_id);
    struct buffer artifact = {0};
    dossier_write(dossier, DOSSIER_CHECKPOINT, &artifact);
    char *key = naming_new_key(companion->subject.identity.job, dossier->id, false);
    struct error error;
    tape->progress.has_checkpoint = true;
    bool ok = checkpoint_write(&companion->checkpoint, &companion->spool, key, &artifact, &error);
    if (!ok && !companion->checkpoint_has_failed) log_warning("no checkpoint can be kept: %s", error.message);
    companion->checkpoint_has_failed = !ok;
    free(key);
    buffer_free(&artifact);
    if (dossier != companion->open) dossier_free(dossier);
    companion->checkpoint_cost_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID) - started_ns;
}

static int64_t attend(struct companion *companion) {
    struct tape *tape = companion->tape;
    int64_t now_ns = clock_now_ns();
    uint32_t holds = tape->state.oom_holds;
    bool is_urgent = holds != tape->progress.oom_holds_seen;
    follow_incidents(companion, now_ns, is_urgent);
    keep_checkpoint(companion, now_ns, is_urgent);
    /* The hold lasts until an incident has the evidence; the watchdog may not have opened it yet. */
    if (companion->open || !is_urgent ||
        capture_ms(tape, now_ns - EVIDENCE_WAIT_NS) > capture_ms(tape, tape->state.oom_ns))
        tape->progress.oom_holds_seen = holds;
    if (companion->growth_marks != tape->state.growth_marks) {
        companion->growth_marks = tape->state.growth_marks;
        subject_note_growth(&companion->subject);
    }
    if (companion->open) return DRAIN_GAP_NS;
    return companion->checkpointed_ns ? PRESSURE_TICK_NS : -1;
}

static bool is_a_death(const struct subject *subject) {
    const struct tape *tape = subject->tape;
    const struct ending *ending = &subject->ending;
    bool has_new_oom = tape->state.oom_count != tape->progress.ooms_reported;
    if (has_new_oom && capture_ms(tape, ending->time_ns) - capture_ms(tape, tape->state.oom_ns) < FATAL_OOM_MS)
        return true;
    bool has_failed = ending->has_status && ending->exit_status != 0;
    if (ending->is_orderly) return has_failed && (tape->state.is_thrashing || ending->is_halt);
    if (ending->ran_exit_handlers && !subject_flag(subject, "ExitOnOutOfMemoryError")) return false;
    if (tape->state.is_thrashing || subject_infer_exhausted(subject) != EXHAUSTED_NOTHING) return true;
    return !ending->ran_exit_handlers && ending->signal != SIGTERM;
}

static void see_off(struct companion *companion, int launcher) {
    struct tape *tape = companion->tape;
    int wait_status = 0;
    bool is_orderly = tape->state.ending & TAPE_ENDING_VM_DEATH;
    bool has_status = !is_orderly && launcher_wait_status(launcher, tape->origin.pid, &wait_status);
    subject_note_end(&companion->subject, has_status ? &wait_status : NULL);
    bool is_reported = false;
    while (companion->open || open_next_incident(companion)) {
        close_incident(companion);
        is_reported = true;
    }
    if (!is_reported && is_a_death(&companion->subject)) {
        companion->open = dossier_new(&companion->subject, 0, NULL, companion->previous_id);
        close_incident(companion);
    }
    drop_checkpoint(companion);
    tape->progress.end_is_handled = true;
}

/* After a restart: the JVM has outlived whatever checkpoint the last companion left. */
static void take_over(struct companion *companion) {
    struct tape *tape = companion->tape;
    uint32_t done = tape->progress.finals_done;
    struct tape_incident last;
    if (done && tape_ring_read(tape->incidents, done - 1, &last))
        companion->previous_id = dossier_new_id(&companion->subject, done, last.start_wall_ns);
    const uint32_t numbers[] = {0, done + 1};
    for (size_t i = 0; i < COUNT_OF(numbers) && tape->progress.has_checkpoint; i++) {
        char *id = dossier_new_id(&companion->subject, numbers[i], 0);
        char *suffix = memory_format("%s.tar.gz", strchr(id, '-'));
        checkpoint_disown(&companion->spool, suffix);
        free(suffix);
        free(id);
    }
}

static struct store *open_store(const struct config *config) {
    struct error error;
    struct store *store = *config->upload.url ? store_new(config->upload.url, config, &error) : NULL;
    if (*config->upload.url && !store) log_warning("upload.url: %s; reports will stay in the spool", error.message);
    return store;
}

bool companion_run(struct error *error) {
    /* Static, since the courier's thread uses it until the process ends. */
    static struct companion companion;
    companion.tape = tape_attach(TAPE_DESCRIPTOR, error);
    if (!companion.tape) return false;
    process_detach(companion.tape->origin.pid);
    int launcher = launcher_connect();
    subject_init(&companion.subject, companion.tape);
    const struct config *config = &companion.subject.config;
    log_set_level((enum log_level)config->log.level);
    spool_init(&companion.spool, config, open_store(config));
    take_over(&companion);
    courier_start(&companion.spool);

    for (int64_t wait_ns = 0; process_wait(wait_ns) && !(companion.tape->state.ending & TAPE_ENDING_VM_DEATH);)
        wait_ns = attend(&companion);
    see_off(&companion, launcher);

    struct error unusable;
    bool has_more_to_say = courier_has_work() || sidelines_are_busy() || config->log.level == LOG_DEBUG;
    process_log_to(has_more_to_say && spool_check(&companion.spool, false, &unusable) ? companion.spool.directory
                                                                                      : NULL);
    cost_log(companion.tape);
    int64_t deadline_ns = clock_now_ns() + config->upload.exit_timeout_ns;
    courier_finish(deadline_ns);
    sidelines_finish(deadline_ns);
    return true;
}
