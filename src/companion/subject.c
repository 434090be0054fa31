#include "companion/subject.h"

#include "base/clock.h"
#include "companion/cgroup.h"
#include "record/capture.h"
#include "verdict/survivors.h"

#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>

#define LEAST_FULLNESS_MS 2000.0
#define DYING_MS 5000.0 /* a crash log or a kill command comes between the last collection and the end */
#define AT_ONCE_MS 1000.0
#define EXHAUSTED_FULLNESS 0.9
#define LEAST_DRY_FULLNESS 0.45 /* Shenandoah does not count the waste after an object just larger than a region */
#define EXHAUSTED_METASPACE_SHARE 0.75 /* its counter lags by up to a collection */
enum { LEAST_FULLNESS_PAUSES = 3, EXIT_ON_OOM_STATUS = 3 };

void subject_init(struct subject *subject, struct tape *tape) {
    memset(subject, 0, sizeof *subject);
    subject->tape = tape;
    memcpy(&subject->config, tape->origin.settings, sizeof subject->config);
    config_repair(&subject->config);
    char command[sizeof tape->origin.command];
    text_copy(command, sizeof command - 1, tape->origin.command);
    identity_detect(&subject->identity, &subject->config, command, tape->origin.pid);
    subject->oom_kills_at_start = cgroup_read().oom_kills;
}

void subject_free(struct subject *subject) {
    free(subject->history.items);
}

void subject_note_end(struct subject *subject, const int *wait_status) {
    uint32_t bits = subject->tape->state.ending;
    struct ending *ending = &subject->ending;
    *ending = (struct ending){
        .has_ended = true,
        .time_ns = clock_now_ns(),
        .is_orderly = bits & TAPE_ENDING_VM_DEATH,
        .is_halt = bits & TAPE_ENDING_HALT,
        .ran_exit_handlers = bits & TAPE_ENDING_C_EXIT,
        .has_status = bits & TAPE_ENDING_STATUS,
        .exit_status = subject->tape->state.exit_status,
    };
    if (wait_status) {
        ending->has_status = WIFEXITED(*wait_status);
        ending->exit_status = WEXITSTATUS(*wait_status);
        ending->signal = WIFSIGNALED(*wait_status) ? WTERMSIG(*wait_status) : 0;
    }
    bool may_be_killed = !ending->is_orderly && !ending->ran_exit_handlers && !ending->has_status;
    ending->was_oom_killed = may_be_killed && cgroup_read().oom_kills > subject->oom_kills_at_start;
}

void subject_note_doom(struct subject *subject) {
    int signal = config_exit_signal(&subject->config);
    subject->ending = (struct ending){
        .has_ended = true,
        .time_ns = clock_now_ns(),
        .is_orderly = true,
        .has_status = !signal,
        .exit_status = (int)subject->config.action.exit_code,
        .signal = signal,
        .action = subject->tape->state.doom == TAPE_DOOM_OOM ? "exit_on_oom" : "exit_after",
    };
}

void subject_note_growth(struct subject *subject) {
    struct profile profile;
    profile_init(&profile);
    struct capture capture = {.tape = subject->tape, .profile = &profile};
    capture_live(&capture, &profile.views[VIEW_LIVE]);
    survivors_select(&profile.views[VIEW_LIVE], 0);
    site_array sites = blame_samples(&subject->config, &profile, &profile.views[VIEW_LIVE]);
    growth_remember(&subject->history, &sites, (int64_t)capture_ms(subject->tape, clock_now_ns()));
    free(sites.items);
    capture_free(&capture);
    profile_free(&profile);
}

int64_t subject_flag(const struct subject *subject, const char *name) {
    for (size_t i = 0; i < TAPE_FLAGS; i++) {
        const struct tape_flag *flag = &subject->tape->origin.flags[i];
        if (strncmp(flag->name, name, sizeof flag->name) == 0) return flag->value;
    }
    return 0;
}

int64_t subject_now_ns(const struct subject *subject) {
    return subject->ending.has_ended ? subject->ending.time_ns : clock_now_ns();
}

/* The last few, and any others lately; but none from before a full collection, which settles what is live. */
static uint32_t count_telling_pauses(const struct tape *tape, double now_ms) {
    uint32_t count = tape->state.pause_count;
    uint32_t telling = 0;
    struct tape_pause pause = {0};
    while (pause.kind != TAPE_PAUSE_FULL && telling < MIN(count, TAPE_PAUSES) &&
           tape_ring_read(tape->pauses, count - 1 - telling, &pause)) {
        if (telling >= LEAST_FULLNESS_PAUSES && now_ms - capture_ms(tape, pause.end_ns) >= LEAST_FULLNESS_MS) break;
        telling++;
    }
    return MAX(telling, 1);
}

struct heap_state subject_heap(const struct subject *subject, bool has_run_out) {
    const struct tape *tape = subject->tape;
    struct tape_pause settled = has_run_out ? tape_least_heap(tape, 1) : tape_settled_heap(tape);
    /* The error may have freed the heap since. */
    bool has_new_oom = has_run_out && tape->state.oom_count != tape->progress.ooms_reported;
    struct tape_pause at_error = tape_least_heap_at(tape, has_new_oom ? tape->state.oom_pause_count : 0, 1);
    if (at_error.heap_bytes > settled.heap_bytes) settled = at_error;
    double now_ms = capture_ms(tape, subject_now_ns(subject));
    struct heap_state heap = {(int64_t)now_ms, MIN(settled.heap_bytes, PROFILE_MOST_VALUE), -1, -1};
    if (!settled.heap_bytes) return heap;
    float least = tape_least_heap(tape, count_telling_pauses(tape, now_ms)).fullness;
    heap.fullness = settled.fullness;
    heap.least_fullness = MIN(least, settled.fullness);
    return heap;
}

static bool is_last_resort(const struct tape *tape, uint32_t age, struct tape_pause *pause) {
    uint32_t count = tape->state.pause_count;
    if (count <= age || !tape_ring_read(tape->pauses, count - 1 - age, pause)) return false;
    if (tape->origin.is_concurrent)
        return pause->had_run_dry &&
               pause->fullness >= (tape->origin.pacing_threads ? LEAST_DRY_FULLNESS : EXHAUSTED_FULLNESS);
    return pause->kind == TAPE_PAUSE_FULL && pause->cause != TAPE_CAUSE_EXPLICIT;
}

static bool status_says_oom(const struct subject *subject) {
    const struct ending *ending = &subject->ending;
    return subject_flag(subject, "ExitOnOutOfMemoryError") && ending->has_status &&
           ending->exit_status == EXIT_ON_OOM_STATUS && !ending->is_orderly;
}

static bool oom_is_fatal(const struct subject *subject) {
    return subject_flag(subject, "ExitOnOutOfMemoryError") || subject_flag(subject, "CrashOnOutOfMemoryError") ||
           subject_flag(subject, "OnOutOfMemoryError");
}

static bool metaspace_is_full(const struct subject *subject) {
    double limit = (double)subject_flag(subject, "MaxMetaspaceSize");
    return limit > 0 && (double)subject->tape->state.metaspace_bytes >= EXHAUSTED_METASPACE_SHARE * limit;
}

/* What the last collections before an end show. */
struct last_words {
    enum tape_cause cause;
    bool are_recent, gave_up;
};

/* Before it gives up, a collector runs its last resort back to back, however full the heap looks. One is enough where
 * an option makes the error fatal, as when a single large request fails on a roomy heap. */
static struct last_words read_last_words(const struct subject *subject) {
    const struct tape *tape = subject->tape;
    struct tape_pause last = {0};
    struct tape_pause before = {0};
    bool ended_full = is_last_resort(tape, 0, &last);
    bool has_stalled = last.cause == TAPE_CAUSE_STALL;
    bool tried_twice =
        ended_full && (is_last_resort(tape, 1, &before) || (has_stalled && last.heap_bytes >= before.heap_bytes));
    double silent_ms = capture_ms(tape, subject_now_ns(subject)) - capture_ms(tape, last.end_ns);
    bool are_recent = last.end_ns && silent_ms < DYING_MS;
    bool died_of_one = oom_is_fatal(subject) && (ended_full || has_stalled) && silent_ms < AT_ONCE_MS;
    return (struct last_words){last.cause, are_recent, (are_recent && tried_twice) || died_of_one};
}

enum exhausted subject_infer_exhausted(const struct subject *subject) {
    struct last_words words = read_last_words(subject);
    bool is_certain = status_says_oom(subject);
    /* Writing a heap dump can take any time. */
    bool is_unrelated =
        subject->ending.was_oom_killed || (!words.are_recent && !subject_flag(subject, "HeapDumpOnOutOfMemoryError"));
    if (is_unrelated && !is_certain) return EXHAUSTED_NOTHING;
    bool has_run_out = is_certain || words.gave_up;
    if (words.cause == TAPE_CAUSE_METASPACE && (has_run_out || metaspace_is_full(subject))) return EXHAUSTED_METASPACE;
    return has_run_out || subject_heap(subject, false).fullness >= EXHAUSTED_FULLNESS ? EXHAUSTED_HEAP
                                                                                      : EXHAUSTED_NOTHING;
}
