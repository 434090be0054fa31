/* report.html: the incident as one page that asks for nothing outside itself. */
#pragma once

#include "base/buffer.h"
#include "profile/incident.h"

void report_write(struct buffer *out, const struct incident *incident);
