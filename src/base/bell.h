/* Wakes one sleeping thread without a lock, so that a GC callback can ring it. A ring is kept until it is heard. */
#pragma once

#include <stdatomic.h>
#include <stdint.h>

struct bell {
    _Atomic uint32_t rung;
};

/* Safe in every context. */
void bell_ring(struct bell *bell);
/* Returns at the next ring, after `timeout_ns` (negative for never), or spuriously. One thread waits on a bell. */
void bell_wait(struct bell *bell, int64_t timeout_ns);
