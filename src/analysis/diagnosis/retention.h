/* Which row of the holdings is to blame for a full heap, and which line made it. Pure. */
#pragma once

#include "analysis/diagnosis/holdings.h"

struct retention {
    holding_array rows;    /* by holder */
    holding_array by_site; /* the same samples, with the lines under `caller` as one site */
    site_array sites;      /* of `by_site` */
    uint64_t caller;       /* the key of the method under which several lines have been joined, or 0 */
    site_array lines;      /* those lines */

    /* These point into the tables, or are NULL. */
    const struct holding *blamed; /* a holder's row, or else the culprit's */
    const struct holding
        *beside; /* a larger one that is not growing as it does; or beside a level one, the next largest */
    const struct holding *rival;  /* that may be the cause just as well */
    const struct holding *fellow; /* another that grows, and might go on if the blamed one were cured */
    int culprit;                  /* an index into `sites`, or NO_SITE */
    bool is_sampled;              /* there are samples enough to speak of lines */
};

/* Lines are joined under their caller only if it `may_join`. */
struct retention retention_find(const struct holdings_source *source, bool may_join);
void retention_free(struct retention *retention);

/* Of the blamed row; unknown if there is none. */
const struct trend *retention_trend(const struct retention *retention);
