/* Makes the JVM bind Unsafe's native methods again, so that a NativeMethodBind callback can wrap one. They are first
 * bound before any agent can ask their names, and their addresses are not exported. For the agent's JVM thread. */
#pragma once

#include "jvm/jvm.h"

MUST_USE bool rebind_unsafe(const struct jvm *jvm, JNIEnv *jni, struct error *error);
