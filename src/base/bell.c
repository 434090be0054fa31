#include "base/bell.h"

#include "base/clock.h"

#include <sys/syscall.h>
#include <unistd.h>

/* From the kernel's ABI; musl ships no <linux/futex.h>. */
enum { FUTEX_WAIT_IN_PROCESS = 128, FUTEX_WAKE_IN_PROCESS = 129 };

void bell_ring(struct bell *bell) {
    if (!atomic_exchange(&bell->rung, 1)) syscall(SYS_futex, &bell->rung, FUTEX_WAKE_IN_PROCESS, 1, NULL, NULL, 0);
}

void bell_wait(struct bell *bell, int64_t timeout_ns) {
    struct timespec timeout = clock_timespec(timeout_ns);
    syscall(SYS_futex, &bell->rung, FUTEX_WAIT_IN_PROCESS, 0, timeout_ns < 0 ? NULL : &timeout, NULL, 0);
    atomic_store(&bell->rung, 0);
}
