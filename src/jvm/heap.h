/* How full the heap is: from perf counters, or else by asking the JVM as Runtime.freeMemory does. */
#pragma once

#include "jvm/jvm.h"

/* At VMInit, after jvm_describe. Sets the tape's max_heap_bytes and has_counters. */
void heap_open(const struct jvm *jvm);

/* These three only read memory, so they are safe in a GC callback. Without counters they give zero. */
int64_t heap_used_bytes(void);
/* Sets the pause's heap figures, kind and cause. For the GC finish callback alone. */
void heap_describe_pause(struct tape_pause *pause, int64_t used_before_bytes);
void heap_note_metaspace(struct tape_state *state);

/* The fallback: lowers the pause's figures to the heap's present ones. For a JVM thread; it waits out any pause. */
void heap_ask(struct tape_pause *pause);
