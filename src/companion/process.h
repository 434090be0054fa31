/* The companion as a process: what it keeps of its inheritance, and how it sees its JVM end. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Keeps only the tape, the socket and stderr, and ignores the signals that are meant to stop the JVM. */
void process_detach(int64_t jvm_pid);
/* Sleeps until the agent calls or `timeout_ns` passes (negative for never). False once the JVM has ended. */
bool process_wait(int64_t timeout_ns);
/* Lets go of the JVM's stderr, so that whoever reads it is not kept waiting. Later lines go to a bounded log in
 * `directory`, or nowhere if that is NULL. */
void process_log_to(const char *directory);
