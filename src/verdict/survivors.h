/* Decides which live samples count as holding the heap. */
#pragma once

#include "profile/profile.h"

/* Keeps every proven survivor. Of the unswept samples, which are mostly garbage, it keeps only as many as are needed to
 * explain the rest of `heap_bytes`: the newest, and none from a garbage site. */
void survivors_select(sample_array *live, int64_t heap_bytes);
