/* What the parts of the companion share. For its main thread. */
#pragma once

#include "analysis/diagnosis/warning_policy.h"
#include "analysis/run_peaks.h"
#include "companion/incident/phases.h"
#include "companion/record/agent_channel.h"
#include "companion/report/incident_builder.h"
#include "delivery/spool/checkpoint.h"

/* Told once how a manual recording ended: with its incident and artifact, or else with `error`. */
typedef void recording_listener(void *context, const struct incident *incident, const struct buffer *artifact,
                                const struct error *error);

struct checkpointer {
    struct checkpoint checkpoint;
    int64_t written_ns, cost_ns, heap_bytes, total_bytes;
    uint32_t pauses;
    bool has_failed, was_growing;
};

struct warnings {
    struct warning_record memory, heap;
    struct memory_account live_set;
    uint32_t growth_marks;
    char *open_id; /* of the last warning, unless it has been withdrawn */
    enum warning_subject open_subject;
    bool lacks_line, suspects_heap, has_walked;
    bool has_kept_memory; /* malloc has not given back what the last warning took */
};

/* A heap dump that is planned, and not yet queued. */
struct dump_job {
    char *key;
    char *foreign_path; /* if the JVM wrote it by itself */
    bool is_asked;
};

struct companion_state {
    struct jvm_state jvm;
    struct tape *tape;
    struct spool spool;
    int launcher; /* the socket to `thrashcam run`, or -1 */
    struct agent_channel channel;
    struct checkpointer checkpointer;
    struct warnings warnings;
    struct dump_job dump;
    struct phases phases;
    struct incident_builder *open; /* the incident in its time box, or the manual recording */
    char *previous_id;
    struct buffer previous_evidence; /* as stored in that incident's last report */
    int64_t previous_closed_ns;
    bool previous_ran_out, previous_was_churn;
    bool has_told_failure; /* a report has said what ended the JVM */
    recording_listener *listener;
    void *listener_context;
    struct run_peaks peaks;
    uint32_t peak_pauses;                  /* how many are in `peaks` */
    json_t *cause;                         /* of its last incident that was trouble; or NULL */
    json_t *last_incident, *report_counts; /* for /status */
};

/* The open incident builder, unless it is a manual recording's. */
static inline struct incident_builder *companion_open_incident(const struct companion_state *state) {
    return state->open && !incident_builder_is_manual(state->open) ? state->open : NULL;
}

/* The detector's window still has the last incident's pauses after the program has let go of its heap, and thrashing on
 * a heap with room reads as churn. */
static inline bool companion_has_stale_thrashing(const struct companion_state *state, int64_t now_ns) {
    return state->previous_evidence.size && !state->previous_was_churn &&
           state->tape->state.thrashing_since_ns <= state->previous_closed_ns &&
           now_ns - state->previous_closed_ns <= state->jvm.config.trigger.cooldown_ns;
}
