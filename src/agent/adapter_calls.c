/* What the jar's adapters ask of a running agent. They pass messages to and from the companion. Only the wait for news
 * blocks, on a thread of ours. */
#include "agent/agent.h"
#include "agent/companion_link.h"
#include "agent/endings.h"
#include "agent/jvm/class_maps.h"
#include "common/base/clock.h"
#include "common/base/text.h"
#include "common/base/wakeup.h"

#include <string.h>

JNIEXPORT jboolean JNICALL Java_io_thrashcam_Agent_isWatching0(JNIEnv *jni, jclass type) {
    (void)jni, (void)type;
    return agent.tape != NULL;
}

JNIEXPORT void JNICALL Java_io_thrashcam_Agent_copySourceMaps0(JNIEnv *jni, jclass type) {
    (void)jni, (void)type;
    if (agent.jvm.intern) class_maps_open(&agent.jvm);
}

JNIEXPORT void JNICALL Java_io_thrashcam_Agent_relay0(JNIEnv *jni, jclass type, jstring address, jstring secret,
                                                      jboolean receives) {
    (void)type;
    static _Atomic uint32_t count;
    struct tape_relay relay = {.receives = receives};
    const char *texts[] = {(*jni)->GetStringUTFChars(jni, address, NULL), NULL};
    texts[1] = texts[0] ? (*jni)->GetStringUTFChars(jni, secret, NULL) : NULL;
    if (texts[1] && agent.tape && agent.config.relay.enabled) {
        text_copy(relay.address, sizeof relay.address, texts[0]);
        text_copy(relay.secret, sizeof relay.secret, texts[1]);
        tape_write(agent.tape->relay[0], ++count, &relay);
        companion_link_wake();
    }
    if (texts[0]) (*jni)->ReleaseStringUTFChars(jni, address, texts[0]);
    if (texts[1]) (*jni)->ReleaseStringUTFChars(jni, secret, texts[1]);
}

JNIEXPORT jint JNICALL Java_io_thrashcam_Agent_relayPort0(JNIEnv *jni, jclass type) {
    (void)jni, (void)type;
    return agent.tape && agent.config.relay.enabled ? agent.tape->progress.relay_port : -1;
}

/* For one thread at a time. Returns NULL if there is no new one. */
JNIEXPORT jbyteArray JNICALL Java_io_thrashcam_Agent_nextNotice0(JNIEnv *jni, jclass type) {
    (void)type;
    static uint32_t next;
    uint32_t count = agent.tape ? agent.tape->progress.notice_count : 0;
    next = MAX(next, tape_ring_first(count, TAPE_NOTICES));
    struct tape_notice notice;
    if (next == count || !tape_ring_read(agent.tape->notices, next, &notice)) return NULL;
    jsize length = (jsize)strnlen(notice.text, sizeof notice.text);
    jbyteArray bytes = (*jni)->NewByteArray(jni, length);
    if (!bytes) return NULL;
    (*jni)->SetByteArrayRegion(jni, bytes, 0, length, (const jbyte *)notice.text);
    next++;
    return bytes;
}

static wakeup_word *news_wakeup(void) {
    static wakeup_word without_tape;
    return agent.tape ? &agent.tape->progress.news_wakeup : &without_tape;
}

JNIEXPORT void JNICALL Java_io_thrashcam_Agent_awaitNews0(JNIEnv *jni, jclass type, jlong timeout_ns) {
    (void)jni, (void)type;
    wakeup_wait(news_wakeup(), timeout_ns);
}

JNIEXPORT void JNICALL Java_io_thrashcam_Agent_signalNews0(JNIEnv *jni, jclass type) {
    (void)jni, (void)type;
    wakeup_send(news_wakeup());
}

/* Text that does not fit is left out whole, since half of a URL may hide where its credentials end. */
static void copy_bytes(JNIEnv *jni, jbyteArray bytes, char *zeroed, size_t capacity) {
    jsize length = bytes ? (*jni)->GetArrayLength(jni, bytes) : 0;
    if (length && (size_t)length < capacity) (*jni)->GetByteArrayRegion(jni, bytes, 0, length, (jbyte *)zeroed);
}

static void extend(_Atomic uint32_t *extent, jint slot) {
    uint32_t seen = *extent;
    while (seen <= (uint32_t)slot && !atomic_compare_exchange_weak(extent, &seen, (uint32_t)slot + 1)) {
    }
}

JNIEXPORT void JNICALL Java_io_thrashcam_Agent_note0(JNIEnv *jni, jclass type, jint slot, jbyteArray line) {
    (void)type;
    if (!agent.tape || slot < 0 || slot >= TAPE_JOB_NOTES) return;
    struct tape_job *job = &agent.tape->job;
    if (!line) {
        if ((uint32_t)slot < job->note_extent) tape_clear(job->notes[slot]);
        return;
    }
    static _Atomic uint32_t count;
    struct tape_job_note note = {{0}};
    copy_bytes(jni, line, note.text, sizeof note.text);
    tape_write(job->notes[slot], ++count, &note);
    extend(&job->note_extent, slot);
}

JNIEXPORT void JNICALL Java_io_thrashcam_Agent_task0(JNIEnv *jni, jclass type, jint slot, jint stage, jint partition,
                                                     jlong start_ns, jlong end_ns, jlong records, jlong bytes,
                                                     jbyteArray file) {
    (void)type;
    static _Atomic uint32_t count;
    if (!agent.tape || slot < 0 || slot >= TAPE_TASKS) return;
    struct tape_task task = {start_ns, end_ns, records, bytes, stage, partition, ""};
    copy_bytes(jni, file, task.file, sizeof task.file);
    tape_write(agent.tape->job.tasks[slot], ++count, &task);
    extend(&agent.tape->job.task_extent, slot);
}

JNIEXPORT void JNICALL Java_io_thrashcam_Agent_taskFailed0(JNIEnv *jni, jclass type, jint slot, jint failure,
                                                           jbyteArray note) {
    (void)type;
    struct tape_failed_task failed = {.failure = (uint32_t)failure};
    if (!agent.tape || slot < 0 || slot >= TAPE_TASKS || !tape_read(agent.tape->job.tasks[slot], &failed.task)) return;
    failed.task.end_ns = clock_now_ns();
    copy_bytes(jni, note, failed.note.text, sizeof failed.note.text);
    uint32_t number = agent.tape->job.failure_count++;
    tape_ring_write(agent.tape->job.failures, number, &failed);
    if (note) endings_on_task_failed(jni, (enum tape_task_failure)failure);
}
