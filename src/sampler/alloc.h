/* The allocation sampler. It writes to the tape's `recent` ring and `live` table, and sets `sampler` there. */
#pragma once

#include "jvm/jvm.h"

/* At VMInit. `budget` is a share of the process's CPU time. */
void alloc_open(const struct jvm *jvm, double budget, bool always_on);
/* For the agent's JVM thread. With always-on sampling off, these take the JVM's one sampler and give it back. */
void alloc_begin_time_box(JNIEnv *jni);
void alloc_end_time_box(void);

/* These two make no JVM call, so a recording ends on time whatever the JVM is doing. */
void alloc_set_recording(bool is_recording);
void alloc_set_cores(double cores);

/* The JVMTI callbacks, on application threads. */
void JNICALL alloc_on_sample(jvmtiEnv *jvmti, JNIEnv *jni, jthread thread, jobject object, jclass type, jlong size);
void JNICALL alloc_on_thread_start(jvmtiEnv *jvmti, JNIEnv *jni, jthread thread);
