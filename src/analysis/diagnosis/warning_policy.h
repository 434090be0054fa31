/* When a worker that is heading for a limit is worth a report. The rule bounds their number: each warning needs half of
 * the room that the last one left to be gone. Pure. */
#pragma once

#include "analysis/diagnosis/forecast.h"

/* What has been said about one limit. Zero is nothing. */
struct warning_record {
    bool is_open;        /* the last word was a warning */
    double room_share;   /* at that warning; 0 before the first, and once it is forgotten */
    int64_t said_at_ms;  /* the warning, or its withdrawal */
    bool tells_of_stall; /* the last word was a warning of one */
    int64_t stalls;      /* that were warned of */
    int64_t rounds;      /* how often it has been forgotten */
};

struct warning_facts {
    int64_t now_ms, cooldown_ms;
    double room_share; /* of the limit, that is still free */
    struct forecast forecast;
    bool is_stalled; /* at the limit */
};

enum warning_step { WARNING_WAIT, WARNING_RAISE, WARNING_WITHDRAW };

enum warning_step warning_policy_decide(struct warning_record *record, const struct warning_facts *facts);
/* After the report for that step has been sent. */
void warning_policy_note(struct warning_record *record, const struct warning_facts *facts, enum warning_step step);
