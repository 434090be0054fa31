/* Has the JVM write a heap dump, through the native method behind HotSpotDiagnosticMXBean. For the agent's JVM thread.
 */
#pragma once

#include "jvm/jvm.h"

/* Does everything that allocates on the Java heap, while there is room. */
MUST_USE bool dump_prepare(const struct jvm *jvm, JNIEnv *jni, const char *path, struct error *error);
/* To the prepared path, which must not exist. It stops the JVM for as long as that takes. */
MUST_USE bool dump_write(JNIEnv *jni, struct error *error);
