/* The summary of a JVM whose collector kept up: how it ended, and how much memory it had. Pure. */
#pragma once

#include "analysis/words/words.h"

void healthy_words_summary(const struct words *words);
/* For a heap that was filling all the same. */
void healthy_words_filling(const struct words *words);
