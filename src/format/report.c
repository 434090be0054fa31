#include "format/report.h"

#include "base/text.h"

#include <stdlib.h>

void report_write(struct buffer *out, const struct incident *incident) {
    buffer_add_text(out, "<!doctype html><meta charset=utf-8><title>thrashcam</title><h1>");
    buffer_add_markup(out, facts_text(incident->facts, "verdict.summary"));
    buffer_add_text(out, "</h1><table>");
    const json_t *sites = facts_at(incident->facts, "verdict.sites");
    for (size_t i = 0; i < json_array_size(sites); i++) {
        const json_t *site = json_array_get(sites, i);
        char *place = facts_site_place(site);
        buffer_printf(out, "<tr><td>%s<td>%.0f%%<td>", text_bytes(facts_integer(site, "bytes")).text,
                      100 * facts_number(site, "share"));
        buffer_add_markup(out, place);
        free(place);
    }
    buffer_add_text(out, "</table>\n");
}
