#include "companion/report/notices.h"

#include "common/base/clock.h"
#include "common/base/text.h"
#include "common/base/wakeup.h"
#include "companion/report/termination.h"
#include "delivery/relay_message.h"
#include "delivery/sender.h"
#include "report/cause.h"
#include "report/format/notice.h"

#include <stdlib.h>
#include <string.h>

#define RELAY_TIMEOUT_NS (5 * NS_PER_S)
enum { MOST_UNDER_WAY = 16 };

struct parcel {
    const struct config *config;
    struct tape_relay relay;
    struct buffer sealed;
};

static void free_parcel(void *context) {
    buffer_free(&((struct parcel *)context)->sealed);
    free(context);
}

static enum sender_result send_parcel(void *context, struct error *error) {
    const struct parcel *parcel = context;
    struct buffer reply = {0};
    bool ok = relay_message_send(
        &(struct relay_sending){parcel->config, &parcel->relay, &parcel->sealed, RELAY_TIMEOUT_NS}, &reply, error);
    buffer_free(&reply);
    if (!ok)
        error_format_prefix(error, "the verdict did not reach the driver at %s (see relay.port)",
                            parcel->relay.address);
    return ok ? SENDER_DONE : SENDER_FAILED;
}

static void relay(const struct tape *tape, const struct spool *spool, const char *fields, struct saved_report report) {
    struct parcel *parcel = memory_new(1, sizeof *parcel);
    parcel->config = spool->config;
    bool is_wanted = relay_message_target(tape, &parcel->relay);
    /* A key without an artifact names a report that the driver has already. */
    bool travels = !spool->store && (!report.artifact || report.artifact->size < RELAY_MOST_BYTES / 2);
    struct relay_message message = {fields, report.url, travels ? report.key : "", {0}};
    if (travels && report.artifact) message.artifact = *report.artifact;
    if (is_wanted && sender_count_messages() < MOST_UNDER_WAY &&
        relay_message_seal(&parcel->sealed, &message, parcel->relay.secret)) {
        sender_send_plain(send_parcel, parcel, free_parcel);
    } else {
        free_parcel(parcel);
    }
}

void notices_post(struct tape *tape, const char *fields, const char *place) {
    struct buffer line = {0};
    buffer_add_text(&line, fields);
    notice_add_place(&line, place);
    struct tape_notice notice = {{0}};
    text_copy(notice.text, sizeof notice.text, line.data);
    uint32_t number = tape->progress.notice_count++;
    tape_ring_write(tape->notices, number, &notice);
    wakeup_send(&tape->progress.news_wakeup);
    buffer_free(&line);
}

void notices_publish(struct tape *tape, const struct spool *spool, const json_t *facts, struct saved_report report) {
    /* A withdrawal takes back a warning, and not an incident that has come since. */
    static bool has_incident;
    bool is_warning = strcmp(facts_text(facts, "reason"), "warning") == 0;
    if (is_warning && has_incident && !cause_is_trouble(facts)) return;
    has_incident = !is_warning && cause_is_trouble(facts);
    struct buffer text = {0};
    const json_t *status = facts_at(facts, "ending.exit_status");
    bool has_succeeded = status && !json_integer_value(status);
    if (cause_is_trouble(facts) && !has_succeeded) notice_write_text(&text, facts, report.url);
    termination_set(spool->config, buffer_text(&text));
    buffer_truncate(&text, 0);
    notice_write_fields(&text, facts, clock_wall_ns() / NS_PER_MS);
    notices_post(tape, text.data, report.url);
    relay(tape, spool, text.data, report);
    buffer_free(&text);
}
