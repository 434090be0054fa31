/* The tape: the shared memory that the agent writes and the companion reads. It crosses a binary boundary but is not
 * a public interface: both sides must come from one build, which `version` checks.
 *
 * The writer can die at any instruction, so whatever changes is either one atomic word or a slot (see tape/tape.h).
 * Pages are committed when first touched, so the capacities below bound memory rather than set it.
 * Times are CLOCK_MONOTONIC nanoseconds. */
#pragma once

#include <stdatomic.h>
#include <stdint.h>

enum {
    TAPE_NAMES = 16384,
    TAPE_NODES = 262144,
    TAPE_LIVE = 8192,
    TAPE_RECENT = 8192,
    TAPE_RECENT_HISTORY = 2048, /* how much of `recent` keeps its names outside a recording */
    TAPE_WAITS = 8192,
    TAPE_TICKS = 1024,
    TAPE_THREADS = 256,
    TAPE_LEAF_FRAMES = 96, /* of a thread in a dump */
    TAPE_ROOT_FRAMES = 48, /* the outermost, of a stack that was cut */
    TAPE_THREAD_STARTS = 1024,
    TAPE_GC_CALLS = 64,
    TAPE_CLASSES = 50,
    TAPE_PAUSES = 2048,
    TAPE_POINTS = 1024,
    TAPE_INCIDENTS = 4,
    TAPE_ERRORS = 16,
    TAPE_BLOCKS = 4096,
    TAPE_BLOCK_COPIES = 64,
    TAPE_BLOCK_COPY_BYTES = 65536,
    TAPE_NOTICES = 256,
    TAPE_TASKS = 128,
    TAPE_FAILED_TASKS = 16,
    TAPE_JOB_NOTES = 96,
    TAPE_FLAGS = 40,
    TAPE_MOST_FRAMES = 1024,
    TAPE_MOST_TASK = (1 << 24) - 1,
    TAPE_BANNER_BYTES = 8192,
    TAPE_SETTINGS_BYTES = 131072,
};

/* The descriptors with which the companion is started. The last is the JVM's /proc/self/mem, read-only, if
 * `lends_memory` says so. */
enum { TAPE_DESCRIPTOR = 3, TAPE_MEMORY_DESCRIPTOR = 4 };

/* Names a slot and the generation of its contents, so that a reused slot is noticed. 0 is nothing. */
typedef uint32_t tape_ref;
enum { TAPE_REF_INDEX_BITS = 18 };

/* A stamp, then the record, as words. */
#define TAPE_SLOT(type)                                                                                                \
    struct {                                                                                                           \
        _Atomic uint32_t words[1 + sizeof(type) / sizeof(uint32_t)];                                                   \
    }

/* NUL-separated modified UTF-8. A method is its class signature, name, source file and descriptor; a class or a
 * thread is one field. */
struct tape_name {
    char text[380];
};

/* A frame and its caller. A stack is the reference to its leaf. */
struct tape_node {
    tape_ref caller, method;
    int32_t line;
};

enum {
    TAPE_SAMPLE_TRUNCATED = 1,    /* the stack was deeper than sampling.max_depth */
    TAPE_SAMPLE_GARBAGE_SITE = 2, /* recent objects from this place all died young */
    TAPE_SAMPLE_PARKED = 4,       /* a wait on a java.util.concurrent lock, not on a monitor */
    TAPE_SAMPLE_MALLOC = 8,       /* a block from malloc, not from Unsafe */
    TAPE_SAMPLE_MAPPING = 16,     /* a mapping of a file, which counts as a block of TAPE_MAPPING_BYTES */
};

enum { TAPE_MAPPING_BYTES = 1 << 14 };
#define TAPE_MAP_FAILED "Map failed" /* the message of an error for want of a mapping */

/* Something that happened on a stack. Each table of them says what `value` and `detail` hold. */
struct tape_sample {
    int64_t time_ns, value, detail, thread_id;
    int64_t allocated_bytes; /* of an allocation: all that the program had allocated by then */
    tape_ref stack, class_name, thread_name;
    uint32_t flags : 8, task : 24; /* the kernel's id of the thread, or 0 */
};

/* Another thread's stack, as the JVM gave it: the leaf frames, and then the root frames. */
struct tape_frames {
    uint32_t leaf_count, root_count, has_gap;
    struct tape_frame {
        uint64_t method_id;
        int64_t bytecode_index;
    } items[TAPE_LEAF_FRAMES + TAPE_ROOT_FRAMES];
};

enum tape_cause {
    TAPE_CAUSE_OTHER,
    TAPE_CAUSE_EXPLICIT,
    TAPE_CAUSE_METASPACE,
    TAPE_CAUSE_STALL,     /* a concurrent collector has left a thread waiting for memory */
    TAPE_CAUSE_GC_LOCKER, /* it was put off until the last thread left a JNI critical region */
};
enum tape_pause_kind {
    TAPE_PAUSE_UNKNOWN,
    TAPE_PAUSE_YOUNG,
    TAPE_PAUSE_FULL,
    TAPE_PAUSE_PHASE,
    TAPE_PAUSE_MARK, /* G1's remark or cleanup, which end a marking of the old generation */
};

struct tape_pause {
    int64_t start_ns, end_ns;
    int64_t heap_bytes; /* in use afterwards; 0 if not known */
    float fullness;     /* of the heap or of its old generation, whichever is fuller */
    uint8_t kind, cause;
    uint16_t had_run_dry; /* a concurrent collector had no free memory left */
};

/* The watchdog's view of the time since the point before. */
struct tape_point {
    int64_t time_ns, heap_bytes, rss_bytes;
    float lost_share;              /* to GC, by either signal */
    float gc_cores, process_cores; /* gc_cores is measured for concurrent collectors only */
    float fullness;
};

enum tape_reason { TAPE_REASON_THRASHING, TAPE_REASON_OOM, TAPE_REASON_MANUAL };
enum tape_signal { TAPE_SIGNAL_NONE, TAPE_SIGNAL_PAUSES, TAPE_SIGNAL_LONG_PAUSE, TAPE_SIGNAL_CONCURRENT };

struct tape_incident {
    int64_t start_ns, start_wall_ns, end_ns; /* end_ns is when the time box is due to end */
    uint32_t reason, signal;
    float lost_share;
    uint32_t first_recent; /* recent_count at the start */
    uint32_t pause_count;  /* at the start */
    uint32_t is_cut_short; /* end_ns is then when it ended */
};

enum { TAPE_USES_ALLOC = 1, TAPE_USES_LOCKS = 2, TAPE_USES_STACK_COPIER = 4, TAPE_USES_ALLOC_STACK_COPIER = 8 };

/* What the agent does during a recording. */
struct tape_plan {
    int64_t duration_ns;
    int64_t alloc_interval_bytes; /* 0 leaves it to the governor */
    int64_t block_interval_bytes; /* outside the heap; 0 for the usual */
    int64_t lock_threshold_ns;
    int64_t timer_interval_ns; /* 0 where the companion does the signalling */
    int64_t tick_threshold_ns; /* 0 ignores ticks */
    uint32_t uses;
};

enum tape_ask {
    TAPE_ASK_STACK_RING, /* the companion then opens `stack_ring_fd` through /proc */
    TAPE_ASK_START,
    TAPE_ASK_CHANGE, /* another plan for the running recording */
    TAPE_ASK_STOP,
    TAPE_ASK_PREPARE_DUMP, /* of the heap, to `dump_path` */
    TAPE_ASK_DUMP,
};

struct tape_note {
    char text[256];
};

/* A report in one line, for an adapter in the JVM. report/format/notice.h has the fields. */
struct tape_notice {
    char text[4348];
};

/* Where a cluster's reports meet. An adapter asks for it, and the companions do the rest. */
struct tape_relay {
    char address[256]; /* a host to listen on, or the receiver's host:port */
    char secret[128];
    uint32_t receives;
};

/* What an adapter knows of the job, in one line. companion/evidence/job_notes.h has the fields. */
struct tape_job_note {
    char text[2044];
};

/* A framework's task, and what it has read so far. */
struct tape_task {
    int64_t start_ns, end_ns; /* end_ns is 0 while it runs */
    int64_t records, bytes;
    int32_t stage, partition;
    char file[1024]; /* as the framework has it, credentials included; empty if it reads none */
};

enum tape_task_failure { TAPE_TASK_JVM_ERROR, TAPE_TASK_POOL, TAPE_TASK_PYTHON_DIED, TAPE_TASK_PYTHON_MEMORY };

struct tape_failed_task {
    struct tape_task task;
    struct tape_job_note note;
    uint32_t failure;
};

/* Written by the adapters, through the agent. */
struct tape_job {
    _Atomic uint32_t note_extent, task_extent; /* no slot from here on has been used */
    _Atomic uint32_t failure_count;
    TAPE_SLOT(struct tape_job_note) notes[TAPE_JOB_NOTES];
    TAPE_SLOT(struct tape_task) tasks[TAPE_TASKS];
    TAPE_SLOT(struct tape_failed_task) failures[TAPE_FAILED_TASKS]; /* a ring */
};

/* Why the agent is about to end the JVM. */
enum tape_exit_reason { TAPE_EXIT_REASON_NONE, TAPE_EXIT_REASON_THRASHING, TAPE_EXIT_REASON_OOM };

struct tape_request {
    struct tape_plan plan;
    int64_t deadline_ns;
    uint32_t kind, incident;
};

struct tape_answer {
    uint32_t is_granted, incident, error_kind;
    char message[256];
};

enum tape_exhausted {
    TAPE_EXHAUSTED_HEAP,
    TAPE_EXHAUSTED_METASPACE,
    TAPE_EXHAUSTED_THREADS,
    TAPE_EXHAUSTED_OTHER,
    TAPE_EXHAUSTED_DIRECT,
    TAPE_EXHAUSTED_POOL,   /* Spark's own, for execution */
    TAPE_EXHAUSTED_PYTHON, /* a task's Python worker has died, or has run out */
    TAPE_EXHAUSTED_KINDS
};
/* What is known of an OutOfMemoryError besides its stack. */
struct tape_failure {
    int64_t request_bytes; /* 0 if not known */
    int64_t heap_bytes;    /* in use; 0 if not known */
    int64_t pause_count;
    char message[96]; /* HotSpot's, such as "Java heap space" */
};

enum tape_last_call_kind { TAPE_LAST_CALL_OOM, TAPE_LAST_CALL_CRASH, TAPE_LAST_CALL_KINDS };

/* A thread inside HotSpot that is about to end the JVM, and waits for the companion to read its memory. */
struct tape_last_call {
    int64_t time_ns;
    uint64_t thread, sp; /* HotSpot's Thread, or 0; and the top of its stack */
    struct tape_failure failure;
};

/* Where HotSpot keeps things: offsets of fields, sizes of types, and addresses of statics. -1 if this JVM has none. */
struct hotspot_layout {
    int64_t thread_anchor, thread_stack_base, thread_stack_size, anchor_sp, anchor_pc, anchor_fp, wrapper_anchor;
    int64_t thread_os_thread, os_thread_id;
    int64_t call_stub_return, code_heaps, code_heap, array_length, array_data;
    int64_t heap_memory, heap_segmap, heap_shift, space_low, space_high, space_committed, block_size, block_used;
    int64_t blob_name, blob_size, frame_size, frame_complete, code_begin, code_offset, data_offset;
    int64_t mutable_data, relocation_size, immutable_data;
    int64_t method, compile_id, original_pc, pcs_offset, dependencies_offset, scopes_begin, scopes_offset;
    int64_t metadata_offset, pc_size, pc_offset, pc_scope;
    int64_t const_method, const_method_size, constants, name_index, signature_index, code_size, method_flags;
    int64_t pool_size, pool_holder, pool_source, class_source, class_source_map, class_name, symbol_length, symbol_body;
    int64_t unloaded_classes; /* the address of that perf counter */
    int64_t release;
};

enum tape_sampler { TAPE_SAMPLER_ALWAYS, TAPE_SAMPLER_TIME_BOX, TAPE_SAMPLER_TAKEN, TAPE_SAMPLER_UNSUPPORTED };

/* Bits of `ending`. */
enum {
    TAPE_ENDING_VM_DEATH = 1,  /* an orderly end, SIGTERM included */
    TAPE_ENDING_STATUS = 2,    /* exit_status is known */
    TAPE_ENDING_HALT = 4,      /* by Runtime.halt, which skips shutdown hooks */
    TAPE_ENDING_C_EXIT = 8,    /* exit() ran its handlers */
    TAPE_ENDING_ABORT = 16,    /* HotSpot called abort() */
    TAPE_ENDING_SHUTDOWN = 32, /* System.exit or a signal has begun a shutdown */
    TAPE_ENDING_LEAVING = 64,  /* it waits in its exit for its last report */
};

/* Written before the companion starts, and never again. */
struct tape_origin {
    int64_t pid, start_ns, start_wall_ns, max_heap_bytes;
    uint64_t seed;  /* makes incident ids */
    uint32_t cores; /* that the JVM may use, within its container's quota */
    uint32_t is_concurrent, has_counters, has_fixed_generations;
    int64_t large_object_bytes, region_bytes; /* a larger object takes whole regions; 0 where none does */
    int64_t jni_offset;                       /* of the JNIEnv in a JavaThread; 0 if not known */
    uint64_t jni_functions;                   /* what every JNIEnv points to */
    uint32_t has_last_call;
    uint32_t dumps_on_oom;
    char oom_dump_path[4096]; /* -XX:HeapDumpPath */
    uint32_t ends_container;  /* the platform acts on this JVM's exit at once, so its last report must come first */
    uint32_t is_attached;     /* to a JVM that was already running; start_ns is then when */
    uint32_t pacing_threads;  /* Shenandoah's concurrent workers; 0 for another collector */
    char vm_name[96], vm_version[96], collector[32];
    struct tape_flag {
        char name[40];
        int64_t value;
        uint32_t is_boolean;
    } flags[TAPE_FLAGS];
    char command[16384]; /* for finding the job's name; it never leaves memory */
    _Alignas(8) unsigned char settings[TAPE_SETTINGS_BYTES];
};

/* Written by the agent. */
struct tape_state {
    _Atomic int64_t pause_since_ns;     /* 0 outside a pause */
    _Atomic int64_t paused_ns;          /* in all */
    _Atomic int64_t concurrent_lost_ns; /* in all, to a concurrent collector */
    _Atomic uint32_t lost_millionths;   /* of the detector's window */
    _Atomic int64_t callback_ns;
    _Atomic uint32_t pause_count, point_count, sparse_point_count, recent_count, gc_call_count, wait_count, tick_count;
    _Atomic uint32_t live_extent; /* no slot of `live` from here on has been used */
    _Atomic int64_t tick_threshold_ns;
    _Atomic int64_t proven_before_ns; /* a live sample older than this has outlived a collection able to clear it */
    _Atomic int64_t tested_before_ns; /* the same, for a collection that cleaned the old generation too */
    _Atomic int64_t allocated_bytes;  /* by the program so far, as the samples estimate it */
    _Atomic int64_t alive_ns;         /* the watchdog's last tick */
    _Atomic int64_t interval_bytes;
    _Atomic uint32_t sampler, lost_stacks, lost_live;
    _Atomic int64_t sampling_cpu_ns, threads_cpu_ns, process_cpu_ns;

    _Atomic uint32_t incidents_opened, incidents_closed;
    _Atomic uint32_t samplers_started; /* the last incident whose samplers the JVM has been asked for */
    _Atomic int64_t evidence_ns;       /* when thread stacks and the histogram were last completed */
    _Atomic uint32_t thread_total, histogram_is_partial;
    _Atomic uint32_t is_thrashing, is_under_pressure;
    _Atomic uint32_t growth_marks; /* raised when the live set has been measured anew, and is worth a note */
    _Atomic int64_t rss_bytes, metaspace_bytes, loaded_classes;
    _Atomic uint32_t oom_count, oom_exhausted;
    _Atomic uint32_t oom_holds;  /* raised when `live` is being held as it was at an error, for the companion to read */
    _Atomic uint32_t oom_sweeps; /* raised when `live` has been swept for an error, held or not */
    _Atomic uint32_t error_count;   /* of `errors` */
    _Atomic uint32_t cooled_errors; /* how many of those came in a cooldown, and so opened no incident */
    _Atomic int64_t oom_ns;
    _Atomic uint32_t oom_pause_count;   /* pause_count at the last error */
    _Atomic int64_t thrashing_since_ns; /* 0 once it has recovered */
    _Atomic uint32_t exit_reason, dumps_begun, dumps_ended, api_requests;
    _Atomic int64_t oom_heap_bytes; /* in use then; 0 if not known */
    _Atomic uint32_t has_layout, lends_memory, banner_bytes;
    _Atomic uint32_t adopts_orphans; /* as PID 1 does, so the companion cannot help being its child */
    _Atomic int32_t stack_ring_fd;
    _Atomic uint64_t stack_ring_inode;
    _Atomic uint32_t has_spark_context; /* a method of SparkContext has been on a stack */
    _Atomic uint32_t ending;
    _Atomic int32_t c_exit_status; /* that exit() was given, + 1; a launcher calls it after the JVM has ended */
    _Atomic int32_t exit_status;
};

/* Whose heap dump is planned, until it is the dump upload's. */
enum tape_dump { TAPE_DUMP_NONE, TAPE_DUMP_AGENTS, TAPE_DUMP_JVMS, TAPE_DUMP_QUEUED };

enum { TAPE_COMPANION_DIED = 0x40000000 };

/* Written by the companion, so that the agent can wait for it and a successor can take over from it. */
struct tape_progress {
    _Atomic uint32_t partials_done, finals_done; /* incident numbers */
    _Atomic uint32_t oom_holds_seen, ooms_reported;
    _Atomic uint32_t last_calls_seen; /* a bit for each kind */
    _Atomic uint32_t last_oom_call_is_reported;
    _Atomic uint32_t has_checkpoint, end_is_reported, end_is_handled;
    _Atomic uint32_t requests, api_requests_seen, dump_stage;
    char dump_path[4096], dump_key[1024];
    _Atomic uint32_t watchdog_wakeup, companion_wakeup;
    _Atomic int32_t companion_pid;
    _Atomic uint32_t companion_life;            /* a robust futex: the kernel sets TAPE_COMPANION_DIED in it */
    _Atomic int64_t named_evidence_ns;          /* the `evidence_ns` of the last thread dump that it has read */
    _Atomic uint32_t has_paged;                 /* for a warning */
    _Atomic int32_t relay_port;                 /* that it receives on; 0 until it has tried, and -1 if it cannot */
    _Atomic uint32_t notice_count, news_wakeup; /* the second wakes the adapter that reads the notices */
    _Atomic uint32_t id_number;                 /* the last incident that was given an id, and the time in that */
    _Atomic int64_t id_wall_ns;
    _Atomic int64_t warned_wall_s; /* the time in the last warning's id */
};

enum { TAPE_HOOKS_FOR_GROWTH = 1, TAPE_HOOKS_FOR_RECORDING = 2 };

/* Memory outside the heap. */
struct tape_off_heap {
    _Atomic uint32_t hook_reasons; /* written by the companion: why it wants malloc to be sampled */
    /* Written by the agent. */
    _Atomic uint32_t samples_direct;
    _Atomic uint32_t block_extent;                      /* no slot of `blocks` from here on has been used */
    _Atomic uint64_t layout;                            /* the address of its struct heap_layout, once that is filled */
    _Atomic int64_t hooked_ns;                          /* since when malloc is sampled; or 0 */
    _Atomic int64_t direct_bytes, sampled_malloc_bytes; /* live, as the samples estimate it */
    _Atomic int64_t mapping_bytes;                      /* the same for mappings */
    _Atomic int64_t mappings_at_failure;                /* of every kind, when a file could last not be mapped; or 0 */
    _Atomic int64_t malloc_used_bytes, malloc_free_bytes; /* by glibc's own count, while malloc is sampled */
    _Atomic uint8_t copy_states[TAPE_BLOCK_COPIES];       /* as in the stack ring */
};

/* The heap is kept still for a walk: at a safepoint or a last call, or after the JVM's end by a process that shares its
 * memory. The companion may want a hold, and an OutOfMemoryError makes one due. The agent holds, and either may let go.
 */
enum { TAPE_HOLD_NONE = 0, TAPE_HOLD_WANTED = 1, TAPE_HOLD_HELD = 2, TAPE_HOLD_KEPT = 4, TAPE_HOLD_DUE = 8 };
enum tape_walk { TAPE_WALK_NONE, TAPE_WALK_PART, TAPE_WALK_WHOLE };

struct tape_hold {
    _Atomic uint32_t state;
    _Atomic uint32_t was_too_soon; /* a hold was refused for `allowed_from_ns`, since the last report */
    /* Written by the agent. */
    _Atomic uint32_t is_noting;           /* a thread may have counted an error, and not yet made its hold due */
    _Atomic uint32_t number;              /* raised before each hold */
    _Atomic uint32_t precedes_collection; /* the JVM has announced a collection, which waits for this hold */
    _Atomic int64_t limit_ns, deadline_ns;
    _Atomic int64_t allowed_from_ns; /* for the next hold that nobody has asked for */
    _Atomic int64_t most_held_bytes; /* of the heap, at any such hold */
    _Atomic int64_t exit_due_ns;     /* until then a JVM that is shutting down may still offer its heap */
    _Atomic uint64_t layout;         /* the address of its struct heap_layout; 0 if it does not hold */
    _Atomic int32_t keeper;          /* the pid of that process */
    /* Written by the companion. */
    _Atomic uint32_t is_on_request;
    _Atomic uint32_t walks_saved; /* the number of the last hold whose walk is in a checkpoint */
    _Atomic uint32_t walked_incident;
    _Atomic uint32_t unreported_walk; /* an enum tape_walk */
    _Atomic uint32_t new_causes;      /* raised by an error that an earlier walk may not explain */
    _Atomic uint32_t avoids_vm_readv; /* a seccomp filter has killed a walker for it */
};

struct tape {
    uint64_t version;
    struct tape_origin origin;
    struct tape_state state;
    struct tape_progress progress;
    struct tape_hold hold;
    struct tape_off_heap off_heap;
    struct tape_job job;
    struct hotspot_layout hotspot; /* once `has_layout` */

    /* Rings: record n is in slot n % capacity, stamped n + 1. */
    TAPE_SLOT(struct tape_incident) incidents[TAPE_INCIDENTS];
    TAPE_SLOT(struct tape_pause) pauses[TAPE_PAUSES];
    TAPE_SLOT(struct tape_point) points[TAPE_POINTS], sparse_points[TAPE_POINTS];
    TAPE_SLOT(struct tape_sample) recent[TAPE_RECENT]; /* value: the bytes it stands for; detail: the object's size */
    TAPE_SLOT(struct tape_sample) gc_calls[TAPE_GC_CALLS]; /* value: time inside System.gc() */
    TAPE_SLOT(struct tape_sample) waits[TAPE_WAITS];       /* value: time waited for a lock of that class */
    TAPE_SLOT(struct tape_sample) ticks[TAPE_TICKS];       /* value: the length of a slow unit of work */

    TAPE_SLOT(struct tape_notice) notices[TAPE_NOTICES]; /* written by the companion */

    /* The companion writes a request, stamped with its number; the watchdog stamps its answer alike. */
    TAPE_SLOT(struct tape_request) request[1];
    TAPE_SLOT(struct tape_answer) answer[1];
    TAPE_SLOT(struct tape_answer) problem[1]; /* why a sampler did not start; stamped with the incident's number */
    TAPE_SLOT(struct tape_answer) dump_outcome[1];
    TAPE_SLOT(struct tape_note)
    api_request[1]; /* the program's reason for asking for a recording; stamped with `api_requests` */

    TAPE_SLOT(struct tape_relay) relay[1];
    TAPE_SLOT(struct tape_note) spark_application[1]; /* a driver's id; stamped with how many it has had */

    /* Tables: a slot with any stamp is in use. */
    TAPE_SLOT(struct tape_sample) live[TAPE_LIVE];              /* as `recent` */
    TAPE_SLOT(struct tape_sample) blocks[TAPE_BLOCKS];          /* the same, outside the heap */
    TAPE_SLOT(struct tape_sample) blocks_at_error[TAPE_BLOCKS]; /* `blocks`, when direct memory last ran out */
    TAPE_SLOT(struct tape_sample) threads[TAPE_THREADS];        /* detail: the JVMTI thread state */
    TAPE_SLOT(struct tape_frames) thread_frames[TAPE_THREADS];  /* stamped as `threads` is */
    TAPE_SLOT(struct tape_sample) classes[TAPE_CLASSES];        /* value: bytes; detail: instances */
    TAPE_SLOT(struct tape_sample) failure[1];                   /* the last OutOfMemoryError's thread */
    TAPE_SLOT(struct tape_sample) errors[TAPE_ERRORS]; /* a ring of those with evidence; detail: the resource */
    TAPE_SLOT(struct tape_failure) failure_detail[1];  /* stamped as `failure` is */
    TAPE_SLOT(struct tape_last_call) last_calls[TAPE_LAST_CALL_KINDS];
    TAPE_SLOT(struct tape_sample) thread_starts[TAPE_THREAD_STARTS]; /* a thread, with the stack that started it */
    _Atomic uint64_t live_handles[TAPE_LIVE];                        /* the jweak of each used slot of `live` */
    char banner[TAPE_BANNER_BYTES];        /* what HotSpot printed as it crashed; it never leaves memory whole */
    TAPE_SLOT(struct tape_sample) halt[1]; /* the caller of Runtime.halt */

    /* Stamped with their tape_ref. */
    TAPE_SLOT(struct tape_name) names[TAPE_NAMES];
    TAPE_SLOT(struct tape_node) nodes[TAPE_NODES];

    /* Each is the start of a struct stack_copy, whose `detail` and `value` are the slot and stamp of a block. */
    _Alignas(16) unsigned char block_copies[TAPE_BLOCK_COPIES][TAPE_BLOCK_COPY_BYTES];
};
