#include "agent/executor.h"

enum executor_answer executor_trigger(struct executor *executor, enum tape_reason reason, int64_t now_ns) {
    enum executor_answer answer = EXECUTOR_JOINED;
    if (!executor->is_recording) {
        int64_t quiet_until_ns =
            reason == TAPE_REASON_OOM ? executor->quiet_oom_until_ns : executor->quiet_thrashing_until_ns;
        if (now_ns < quiet_until_ns) return EXECUTOR_COOLING;
        executor->is_recording = true;
        executor->end_ns = now_ns + executor->duration_ns;
        answer = EXECUTOR_STARTED;
    }
    executor->quiet_thrashing_until_ns = executor->end_ns + executor->cooldown_ns;
    if (reason == TAPE_REASON_OOM) executor->quiet_oom_until_ns = executor->quiet_thrashing_until_ns;
    return answer;
}

bool executor_expire(struct executor *executor, int64_t now_ns) {
    if (!executor->is_recording || now_ns < executor->end_ns) return false;
    executor->is_recording = false;
    return true;
}
