/* Best-effort copies of an incident, sent beside the queue so that neither waits for the other: today, the push to
 * Pyroscope. For the companion's main thread. */
#pragma once

#include "config/config.h"
#include "profile/incident.h"

/* `config` must last. */
void sidelines_send(const struct config *config, const struct incident *incident);
bool sidelines_are_busy(void);
void sidelines_finish(int64_t deadline_ns);
