#include "analysis/diagnosis/warning_policy.h"

/* Short of FORECAST_NEAR_SHARE, a warning waits until there is just time to deliver it. A burst that soon ends is
 * common, so it also waits until most of the limit is in use. */
#define MOST_HASTY_ROOM_SHARE 0.4
#define LAST_ROOM_SHARE 0.02 /* a warning with less room than this is the last */
enum { DELIVERY_MS = 2500, HORIZON_MS = 24 * 3600 * 1000, LEAST_OPEN_MS = 5000, MOST_ROUNDS = 16 };

enum warning_step warning_policy_decide(struct warning_record *record, const struct warning_facts *facts) {
    int64_t quiet_ms = facts->now_ms - record->said_at_ms;
    bool is_near = facts->room_share <= 1 - FORECAST_NEAR_SHARE;
    /* A worker that is back at ease may be warned of afresh, but half as often each time. */
    if (record->room_share > 0 && !record->is_open && !is_near && quiet_ms >= facts->cooldown_ms << record->rounds)
        *record = (struct warning_record){.rounds = MIN(record->rounds + 1, MOST_ROUNDS)};

    /* A stall that comes back is news again, but after twice as long each time. */
    if (facts->is_stalled) {
        bool is_time = !record->stalls || quiet_ms >= (int64_t)LEAST_OPEN_MS << MIN(record->stalls - 1, MOST_ROUNDS);
        return !record->tells_of_stall && is_time ? WARNING_RAISE : WARNING_WAIT;
    }
    if (!facts->forecast.has_end || facts->forecast.left_ms > HORIZON_MS)
        return record->is_open && quiet_ms >= LEAST_OPEN_MS ? WARNING_WITHDRAW : WARNING_WAIT;
    bool is_due = is_near || (facts->room_share <= MOST_HASTY_ROOM_SHARE && facts->forecast.left_ms <= DELIVERY_MS);
    bool is_news = record->room_share <= 0 ||
                   (record->room_share >= LAST_ROOM_SHARE && facts->room_share <= record->room_share / 2);
    return is_due && is_news ? WARNING_RAISE : WARNING_WAIT;
}

void warning_policy_note(struct warning_record *record, const struct warning_facts *facts, enum warning_step step) {
    record->is_open = step == WARNING_RAISE;
    record->said_at_ms = facts->now_ms;
    record->tells_of_stall = facts->is_stalled;
    record->stalls += facts->is_stalled;
    if (record->is_open) record->room_share = MAX(facts->room_share, LAST_ROOM_SHARE / 2);
}
