#include "companion/evidence/jvm_state.h"

#include "analysis/diagnosis/blame.h"
#include "common/base/clock.h"
#include "common/base/log.h"
#include "inspect/cgroup.h"
#include "inspect/tape_reader.h"

#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>

#define OOM_KILLS_GAP_NS (10 * NS_PER_S) /* each wake-up is most of what an idle JVM pays for the companion */
#define OUTLIVED_GAP_NS NS_PER_S
#define KILL_DELAY_NS (250 * NS_PER_MS) /* the kernel counts a kill just before it sends the signal */

static void detect_identity(struct jvm_state *jvm) {
    const struct tape *tape = jvm->tape;
    char command[sizeof tape->origin.command];
    text_copy(command, sizeof command - 1, tape->origin.command);
    struct tape_note application;
    jvm->spark_applications = tape_read(tape->spark_application[0], &application);
    application.text[jvm->spark_applications ? sizeof application.text - 1 : 0] = '\0';
    blame_set_home(&jvm->config, command);
    identity_detect(&jvm->identity, &jvm->config, command, application.text, tape->origin.pid);
}

void jvm_state_follow_identity(struct jvm_state *jvm) {
    struct tape_note application;
    if (tape_read(jvm->tape->spark_application[0], &application) > jvm->spark_applications) detect_identity(jvm);
}

void jvm_state_init(struct jvm_state *jvm, struct tape *tape) {
    memset(jvm, 0, sizeof *jvm);
    jvm->tape = tape;
    memcpy(&jvm->config, tape->origin.settings, sizeof jvm->config);
    config_repair(&jvm->config);
    detect_identity(jvm);
    history_init(&jvm->history);
    last_calls_init(&jvm->last_calls);
    thread_dump_init(&jvm->thread_dump);
    heap_walks_init(&jvm->heap_walks, tape, &jvm->config);
    memory_watch_init(&jvm->memory, tape, &jvm->config);
    jvm->oom_kills_path = cgroup_new_oom_kills_path();
    jvm->oom_kills = jvm->oom_kills_outlived = cgroup_read_oom_kills(jvm->oom_kills_path);
}

void jvm_state_free(struct jvm_state *jvm) {
    history_free(&jvm->history);
    last_calls_free(&jvm->last_calls);
    thread_dump_free(&jvm->thread_dump);
    heap_walks_free(&jvm->heap_walks);
    memory_watch_free(&jvm->memory);
    buffer_free(&jvm->driver_notes.text);
    free(jvm->oom_kills_path);
}

static void read_oom_kills(struct jvm_state *jvm, int64_t now_ns) {
    if (jvm->oom_kills > jvm->oom_kills_outlived &&
        jvm->tape->state.alive_ns > jvm->oom_kills_rose_ns + KILL_DELAY_NS) {
        log_debug("this JVM has outlived an OOM kill in its cgroup");
        jvm->oom_kills_outlived = jvm->oom_kills;
    }
    int64_t count = cgroup_read_oom_kills(jvm->oom_kills_path);
    if (count > jvm->oom_kills) jvm->oom_kills_rose_ns = now_ns;
    jvm->oom_kills = MAX(count, jvm->oom_kills);
    jvm->oom_kills_read_ns = now_ns;
}

int64_t jvm_state_follow_oom_kills(struct jvm_state *jvm, int64_t now_ns) {
    if (!jvm->oom_kills_path) return -1;
    if (!jvm->oom_kills_read_ns) log_debug("following the cgroup's OOM kills in %s", jvm->oom_kills_path);
    if (!jvm->oom_kills_read_ns || now_ns - jvm->oom_kills_read_ns >= OUTLIVED_GAP_NS) read_oom_kills(jvm, now_ns);
    int64_t gap_ns = jvm->oom_kills > jvm->oom_kills_outlived ? OUTLIVED_GAP_NS : OOM_KILLS_GAP_NS;
    return jvm->oom_kills_read_ns + gap_ns - now_ns;
}

static void end_now(struct jvm_state *jvm, struct evidence_ending ending) {
    jvm->ended_ns = clock_now_ns();
    jvm->ending = ending;
    jvm->ending.has_ended = true;
    jvm->ending.pause_count = jvm->tape->state.pause_count;
    jvm->ending.allocated_bytes = CLAMP(jvm->tape->state.allocated_bytes, 0, PROFILE_MOST_VALUE);
    jvm->ending.at_ms = (int64_t)tape_uptime_ms(jvm->tape, jvm->ended_ns);
}

void jvm_state_note_end(struct jvm_state *jvm, const int *wait_status) {
    uint32_t bits = jvm->tape->state.ending;
    read_oom_kills(jvm, clock_now_ns());
    struct evidence_ending ending = {
        .is_orderly = bits & TAPE_ENDING_VM_DEATH,
        .is_halt = bits & TAPE_ENDING_HALT,
        .ran_exit_handlers = bits & TAPE_ENDING_C_EXIT,
        .began_shutdown = bits & TAPE_ENDING_SHUTDOWN,
        .has_status = bits & TAPE_ENDING_STATUS,
        .exit_status = (uint8_t)jvm->tape->state.exit_status,
        .signal = bits & TAPE_ENDING_ABORT ? SIGABRT : 0,
        .oom_kills = jvm->oom_kills - jvm->oom_kills_outlived,
    };
    int32_t c_exit_status = jvm->tape->state.c_exit_status;
    if (c_exit_status && !ending.has_status) {
        ending.has_status = true;
        ending.exit_status = (uint8_t)(c_exit_status - 1);
    }
    if (wait_status) {
        ending.has_status = WIFEXITED(*wait_status);
        ending.exit_status = WEXITSTATUS(*wait_status);
        ending.signal = WIFSIGNALED(*wait_status) ? WTERMSIG(*wait_status) : 0;
    }
    end_now(jvm, ending);
}

void jvm_state_note_action(struct jvm_state *jvm) {
    int signal = config_exit_signal(&jvm->config);
    /* PID 1 gets only the signals that it handles. */
    if (jvm->tape->origin.pid == 1 && (signal == SIGKILL || signal == SIGABRT)) signal = 0;
    end_now(jvm, (struct evidence_ending){.is_orderly = true,
                                          .is_by_action = true,
                                          .has_status = !signal,
                                          .exit_status = jvm->config.action.exit_code,
                                          .signal = signal});
    jvm->action = jvm->tape->state.exit_reason == TAPE_EXIT_REASON_OOM ? "exit_on_oom" : "exit_after";
}

int64_t jvm_state_flag(const struct jvm_state *jvm, const char *name) {
    for (size_t i = 0; i < TAPE_FLAGS; i++) {
        const struct tape_flag *flag = &jvm->tape->origin.flags[i];
        if (strncmp(flag->name, name, sizeof flag->name) == 0) return flag->value;
    }
    return 0;
}

int64_t jvm_state_now_ns(const struct jvm_state *jvm) {
    return jvm->ending.has_ended ? jvm->ended_ns : clock_now_ns();
}
