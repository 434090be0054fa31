/* What JVMTI does not offer, read from the tables that HotSpot exports for its own debuggers: flags and perf counters.
 * On another JVM every look-up gives NULL. Call hotspot_open once, at VMInit. The addresses stay valid until the
 * process ends, and may be read in any context. */
#pragma once

#include <jni.h>

void hotspot_open(JavaVM *vm);
void *hotspot_symbol(const char *name);
const void *hotspot_flag(const char *name);
/* An int64_t, or a string; NULL under -XX:-UsePerfData. */
const void *hotspot_counter(const char *name);
