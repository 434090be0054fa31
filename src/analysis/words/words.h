/* A diagnosis in words. This folder has all of the verdict's sentences, and the commands and pages only lay them out.
 * Each function appends plain, unescaped text. Pure. */
#pragma once

#include "analysis/diagnosis/diagnosis.h"
#include "common/base/buffer.h"

/* Everything is borrowed. */
struct words {
    struct buffer *out;
    const struct diagnosis *diagnosis;
    const struct evidence *evidence;
};

/* The finding in one sentence, without the facts that the answers give. */
void words_headline(const struct words *words);
/* The answers of the first screen, after "How did it end?". */
void words_which_memory(const struct words *words);
void words_who_made_it(const struct words *words);
void words_who_holds_it(const struct words *words);
void words_is_it_a_leak(const struct words *words);

/* All of the finding, for a log or an alert: what is wrong; then the second cause, where one fits. */
void words_summary(const struct words *words);
/* What to do about it. */
void words_advice(const struct words *words);
/* The same from the holder's facts alone. */
void words_remedy(const struct words *words);
/* What the verdict rests on that was seen, and what in it was worked out or is not known. */
void words_observed(const struct words *words);
void words_inferred(const struct words *words);

/* "Memo.lookup (Memo.java:12)". */
void words_site(const struct words *words, const struct site *site);
/* "Memo.CACHE", or for a row with no holder, its site. */
void words_holding(const struct words *words, const struct holding *row);
/* A clause on how many tasks hold what is blamed, and how much each has. */
void words_work_in_flight(const struct words *words);
double words_percent(int64_t part, int64_t whole);
/* How much of the largest heap was in use after the last collection. */
double words_percent_full(const struct words *words);
/* "1,093,120". */
void words_count(struct buffer *out, int64_t count);
/* Compiled code keeps its line only at calls and loops, so a crash inside it has the nearest one. */
bool words_crash_line_is_exact(const struct words *words);
/* In the shortest unit of time in which it comes to a megabyte. */
void words_rate(struct buffer *out, double bytes_per_second);
/* Roughly: "40 s", "12 min". */
void words_span(struct buffer *out, int64_t ms);
/* "SIGSEGV", or "signal 40". */
struct label words_signal(int64_t signal);
