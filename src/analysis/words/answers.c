/* The answers of the first screen. Each fact is in one of them. */
#include "analysis/diagnosis/holders_names.h"
#include "analysis/words/contents_words.h"
#include "analysis/words/holder_words.h"
#include "analysis/words/labels.h"
#include "analysis/words/off_heap_words.h"
#include "analysis/words/origin_words.h"
#include "analysis/words/spark_words.h"

static void say_heap_use(const struct words *w, const char *before) {
    int64_t used_bytes = w->diagnosis->live.used_bytes;
    if (!used_bytes) return;
    buffer_printf(w->out, "%s %s of %s in use.", before, text_bytes(used_bytes).text,
                  text_bytes(w->evidence->jvm.max_heap_bytes).text);
}

static void say_whole_worker(const struct words *w) {
    const struct diagnosis *diagnosis = w->diagnosis;
    const struct evidence *evidence = w->evidence;
    const struct off_heap *off_heap = &diagnosis->off_heap;
    bool is_ahead = evidence->incident.opener == OPENED_BY_WARNING && !evidence->memory.stalled_at_ms;
    buffer_add_text(w->out, !is_ahead                          ? "The worker's memory as a whole."
                            : evidence->incident.is_withdrawal ? "None."
                                                               : "None yet, but the worker is heading for its limit.");
    buffer_printf(w->out, " It had %s", text_bytes(off_heap->total_bytes).text);
    if (evidence->memory.limit_bytes) buffer_printf(w->out, " of %s", text_bytes(evidence->memory.limit_bytes).text);
    enum memory_part part = diagnosis->limit_comes_first ? PART_HEAP : off_heap->part;
    buffer_printf(w->out, " in use, and %s of that is %s.",
                  text_bytes(part == PART_HEAP ? off_heap->point.bytes[PART_HEAP] : off_heap->bytes).text,
                  labels_part(part));
}

void words_which_memory(const struct words *w) {
    const struct diagnosis *diagnosis = w->diagnosis;
    const struct evidence *evidence = w->evidence;
    enum exhausted exhausted = diagnosis->outcome.exhausted;
    if (exhausted == EXHAUSTED_DIRECT) {
        buffer_printf(w->out, "Direct memory, with %s in use.", text_bytes(diagnosis->off_heap.bytes).text);
    } else if (diagnosis_is_at_limit(diagnosis)) {
        say_whole_worker(w);
    } else if (exhausted == EXHAUSTED_HEAP) {
        buffer_add_text(w->out, "The Java heap.");
        say_heap_use(w, " It had");
    } else if (diagnosis->illness == ILLNESS_METASPACE) {
        buffer_add_text(w->out, "Metaspace, which holds the classes.");
    } else if (diagnosis->illness == ILLNESS_POOL) {
        spark_words_pool(w);
        buffer_add_byte(w->out, '.');
    } else if (diagnosis->illness == ILLNESS_PYTHON) {
        buffer_add_text(w->out, ending_python_ran_out(evidence) ? "That of a Python worker, which is outside the JVM."
                                                                : "None of the JVM's.");
    } else if (diagnosis->illness == ILLNESS_THREADS) {
        buffer_add_text(w->out, "No more threads could be started.");
    } else if (diagnosis->illness == ILLNESS_MAPPINGS) {
        buffer_add_text(w->out, "No more memory could be mapped, however much was free.");
    } else if (diagnosis->illness == ILLNESS_VIRTUAL_MEMORY) {
        buffer_add_text(w->out, "None. The limit is on address space, used or not.");
    } else if (exhausted) {
        buffer_printf(w->out, "Not the heap. The JVM said \"%s\".",
                      profile_text(evidence->profile, evidence->error.message));
    } else if (evidence->incident.warning_of == WARNING_OF_HEAP && !evidence->incident.is_withdrawal) {
        buffer_add_text(w->out, "None yet, but the Java heap is filling.");
        say_heap_use(w, " It has");
    } else if (diagnosis->illness == ILLNESS_RETENTION || diagnosis->illness == ILLNESS_REGION_WASTE) {
        bool has_ended = evidence->ending.has_ended;
        buffer_printf(w->out, "None yet, but the Java heap %s too full to collect.", has_ended ? "was" : "is");
        say_heap_use(w, has_ended ? " It had" : " It has");
    } else {
        buffer_add_text(w->out, diagnosis->outcome.was_oom_killed ? "Probably the container's memory."
                                                                  : "No memory was seen to run out.");
        say_heap_use(w, " The heap had");
    }
}

static bool is_in_method(const struct profile *profile, const struct site *site, uint32_t frame) {
    return frame && blame_method_key(profile, &profile->frames.items[site->frame]) ==
                        blame_method_key(profile, &profile->frames.items[frame]);
}

static void say_no_maker(const struct words *w) {
    const struct diagnosis *diagnosis = w->diagnosis;
    const sample_array *children = &w->evidence->memory.children;
    const char *why = evidence_missing_history(w->evidence);
    if (diagnosis->illness == ILLNESS_OFF_HEAP && diagnosis->off_heap.part == PART_CHILDREN && children->count) {
        buffer_printf(w->out, "The child process %s",
                      profile_text(w->evidence->profile, children->items[0].class_name));
    } else if (diagnosis->illness == ILLNESS_HEAP_HEALTHY || diagnosis->illness == ILLNESS_LOADED) {
        buffer_add_text(w->out, "No line is to blame");
    } else if (diagnosis->illness == ILLNESS_RETENTION && why) {
        buffer_printf(w->out, "No line can be named, because %s", why);
    } else {
        buffer_add_text(w->out, "No one line can be named");
    }
}

static void say_call(const struct words *w, uint32_t call) {
    if (!call) return;
    buffer_add_text(w->out, ", by calling ");
    contents_words_call(w, call);
}

/* A helper that other code uses too is named by the caller that only this holder's objects have. Where the objects are
 * a library's, the call that makes them is named too. */
static void say_site(const struct words *w, const struct site *site) {
    const struct diagnosis *diagnosis = w->diagnosis;
    words_site(w, diagnosis->own_frame ? &(struct site){.frame = diagnosis->own_frame} : site);
    bool is_librarys =
        diagnosis->illness == ILLNESS_METASPACE ||
        (diagnosis->remedy && !diagnosis->contents.is_own && diagnosis->contents.library_call.site.key == site->key);
    if (is_librarys && !diagnosis->own_frame && !diagnosis->retention.caller)
        say_call(w, blame_called_frame(w->evidence->profile, site));
}

static void say_adder(const struct words *w, const struct site *site) {
    const struct diagnosis *diagnosis = w->diagnosis;
    const struct profile *profile = w->evidence->profile;
    const struct call_site *adder = &diagnosis->contents.adder;
    words_site(w, &adder->site);
    buffer_add_text(w->out, " adds the entries");
    say_call(w, adder->call);
    if (site && !site->is_framework && !diagnosis->retention.caller &&
        !is_in_method(profile, &adder->site, diagnosis->own_frame ? diagnosis->own_frame : site->frame)) {
        buffer_add_text(w->out, ". Most of their bytes are made in ");
        say_site(w, site);
    }
    struct buffer origin = {0};
    origin_words_describe(&origin, profile, &diagnosis->origin, diagnosis->origin.frame);
    if (origin.size) buffer_printf(w->out, ". It comes from %s", buffer_text(&origin));
    buffer_free(&origin);
    buffer_add_byte(w->out, '.');
}

/* The user's own line comes first, whether it is the adder, the site or the origin. */
void words_who_made_it(const struct words *w) {
    const struct diagnosis *diagnosis = w->diagnosis;
    const struct profile *profile = w->evidence->profile;
    const struct site *site = diagnosis_culprit(diagnosis);
    bool has_entries = diagnosis->illness == ILLNESS_RETENTION && diagnosis->contents.entry.count;
    if (has_entries && diagnosis->contents.adder.site.frame) {
        say_adder(w, site);
        return;
    }
    bool is_origin = site && is_in_method(profile, site, diagnosis->origin.frame);
    bool replaces_origin = is_origin && !site->is_framework && !diagnosis->origin.action;
    struct buffer origin = {0};
    origin_words_describe(&origin, profile, &diagnosis->origin, replaces_origin ? diagnosis->origin.frame : 0);
    bool site_leads = replaces_origin || (site && !is_origin && (!origin.size || !site->is_framework));
    if (site_leads) say_site(w, site);
    const char *joint = replaces_origin           ? ", in "
                        : site_leads              ? ", called from "
                        : diagnosis->origin.frame ? ""
                                                  : "Work for ";
    if (origin.size) buffer_printf(w->out, "%s%s", joint, buffer_text(&origin));
    if (site && !is_origin && !site_leads) {
        buffer_add_text(w->out, ", in the framework's ");
        words_site(w, site);
    }
    if (site && diagnosis->blames_heap && diagnosis->retention.caller)
        buffer_printf(w->out, ", on %zu lines under it", diagnosis->retention.lines.count);
    if (site && diagnosis->illness == ILLNESS_OFF_HEAP) off_heap_words_means(w);
    if (!site && !origin.size) say_no_maker(w);
    buffer_add_byte(w->out, '.');
    if (has_entries && site && !site->is_framework && diagnosis->remedy != REMEDY_BY_ROOT &&
        !diagnosis->contents.is_head)
        buffer_add_text(w->out, " No sample shows which line adds the entries.");
    buffer_free(&origin);
}

static void say_owners(const struct words *w) {
    const struct diagnosis *diagnosis = w->diagnosis;
    const char *owner = diagnosis->counts_owners ? text_after_last(diagnosis->off_heap.owner_class, '.') : "";
    if (diagnosis->holder) {
        holders_name(w->out, w->evidence->profile, &w->evidence->heap_paths, diagnosis->holder);
        buffer_printf(w->out, ", through its %s objects.", owner);
        contents_words_keepers(w);
    } else if (diagnosis->lacks_owners && diagnosis->off_heap.trend.is_growing) {
        buffer_printf(w->out, "Nobody: the %s objects were dropped unclosed.", owner);
    } else {
        buffer_add_text(w->out, "Not known: no object on the heap was traced to it.");
    }
}

static void say_neighbour(const struct words *w) {
    const struct retention *retention = &w->diagnosis->retention;
    if (w->diagnosis->illness != ILLNESS_RETENTION) return;
    if (retention->fellow && retention->fellow != retention->rival) {
        buffer_add_byte(w->out, ' ');
        words_holding(w, retention->fellow);
        buffer_printf(w->out, " has %s, and is growing too.", text_bytes(retention->fellow->bytes).text);
    }
    const struct holding *beside = retention->beside;
    if (!beside || beside == retention->fellow) return;
    buffer_add_text(w->out, " Beside it, ");
    words_holding(w, beside);
    buffer_printf(w->out, " has %s%s.", text_bytes(beside->bytes).text,
                  beside->trend.shape == TREND_LEVEL ? " and is not growing" : "");
}

static void say_why_unheld(const struct words *w) {
    const struct heap_paths *walk = &w->evidence->heap_paths;
    const struct holding *blamed = w->diagnosis->retention.blamed;
    if (blamed && samples_value_after(&blamed->samples, walk->time_ms) > samples_total(&blamed->samples).value / 2) {
        buffer_add_text(w->out, "Not known. The last heap walk was made before most of these objects were.");
    } else if (blamed && blamed->bytes > walk->steps.items[0].bytes) {
        buffer_add_text(w->out,
                        "Not known. The heap walk did not find these objects, so they had been let go by then.");
    } else {
        buffer_add_text(w->out, "No one field or variable.");
    }
}

void words_who_holds_it(const struct words *w) {
    const struct diagnosis *diagnosis = w->diagnosis;
    const struct heap_paths *walk = &w->evidence->heap_paths;
    bool is_request = diagnosis->illness == ILLNESS_LARGE_REQUEST || diagnosis->illness == ILLNESS_FRAGMENTATION;
    if (diagnosis->holder && !diagnosis->counts_owners) {
        holder_words_finding(w, false);
        if (diagnosis->illness != ILLNESS_METASPACE) contents_words_keepers(w);
        say_neighbour(w);
    } else if (diagnosis->illness == ILLNESS_POOL) {
        spark_words_consumers(w);
    } else if (diagnosis->illness == ILLNESS_PYTHON) {
        buffer_add_text(w->out, "Not known: Python's objects cannot be seen from the JVM.");
    } else if (diagnosis->illness == ILLNESS_OFF_HEAP || diagnosis->illness == ILLNESS_THREADS ||
               diagnosis->illness == ILLNESS_MAPPINGS) {
        say_owners(w);
    } else if ((!diagnosis->growth || is_request) && diagnosis->alternative != ILLNESS_RETENTION) {
        buffer_add_text(w->out, "Nobody: what is kept is not the cause.");
    } else if (walk->outcome == HEAP_WHOLE && walk->steps.count) {
        say_why_unheld(w);
    } else if (walk->outcome == HEAP_CUT_SHORT) {
        buffer_add_text(w->out, "Not known. The heap walk was cut short before it had reached the holder.");
    } else if (walk->outcome) {
        buffer_printf(w->out, "Not known. %s", holder_words_caveat(walk));
    } else {
        bool is_early = !w->evidence->ending.has_ended && !w->evidence->incident.is_checkpoint;
        buffer_printf(w->out, "Not known: the heap %s walked.", is_early ? "has not yet been" : "was not");
    }
}

static void say_rise(const struct words *w, const char *before, const char *after) {
    buffer_add_text(w->out, before);
    words_rate(w->out, w->diagnosis->trend.bytes_per_second);
    buffer_add_text(w->out, after);
}

static void say_why_rise_is_undecided(const struct words *w) {
    const struct diagnosis *diagnosis = w->diagnosis;
    if (diagnosis->illness == ILLNESS_LOADING || diagnosis->illness == ILLNESS_FILLING) {
        say_rise(w, "It is growing by ", ", but the heap still has room, and a load that has an end looks the same.");
    } else if (diagnosis->trend.turns_over) {
        say_rise(w, "Entries are removed from it, but it still grew by ", ". That fits a backlog, and also a leak.");
    } else if (diagnosis->root.life == LIFE_LOOP) {
        say_rise(w, "It grew by ",
                 ", and lasts as long as a call that is still running. It is a leak if that call is meant to go on for "
                 "ever, and otherwise that call collects too much.");
    } else if (diagnosis->illness == ILLNESS_METASPACE) {
        say_rise(w, "It was still growing by ", ". It is a leak if classes are made for each piece of work.");
    } else if (diagnosis->illness == ILLNESS_OFF_HEAP && !diagnosis->off_heap.owner_class) {
        say_rise(w, "It was still growing by ",
                 ". That fits a leak, but what keeps this memory cannot be seen from the JVM.");
    } else {
        say_rise(w, "It was still growing by ",
                 ". It is a leak unless work that is still running holds it, and only a heap walk shows that.");
    }
}

static void say_missing_fact(const struct words *w) {
    const struct diagnosis *diagnosis = w->diagnosis;
    const struct holding *rival = diagnosis->illness == ILLNESS_RETENTION ? diagnosis->retention.rival : NULL;
    buffer_add_text(w->out, "Not known. ");
    if (diagnosis->illness == ILLNESS_LARGE_REQUEST || diagnosis->illness == ILLNESS_FRAGMENTATION) {
        buffer_add_text(w->out,
                        "The request was large, but so is what the program keeps, and either may be the fault.");
        return;
    }
    if (diagnosis->illness == ILLNESS_OFF_HEAP && diagnosis->off_heap.part == PART_HEAP &&
        diagnosis->live.has_history && !diagnosis->alternative) {
        buffer_add_text(w->out, "No collection has yet shown how much of the heap is live.");
        return;
    }
    if (diagnosis->illness == ILLNESS_MAPPINGS) {
        buffer_add_text(w->out, "The buffers may still be in use, or may have been dropped and wait for a collection.");
        return;
    }
    if (rival) {
        buffer_add_text(w->out, "The cause could also be ");
        words_holding(w, rival);
        buffer_printf(w->out, ", which has %s and %s.", text_bytes(rival->bytes).text,
                      trend_has_risen(&rival->trend) ? "was growing" : "may be growing");
        return;
    }
    switch (diagnosis->trend.shape) {
    case TREND_RISING: say_why_rise_is_undecided(w); break;
    case TREND_BLOCKED: buffer_add_text(w->out, "It stopped growing only when there was no more room."); break;
    case TREND_CREEPING:
        buffer_add_text(w->out,
                        "Most of it stopped growing long ago, but it keeps gaining a little, as a slow leak would.");
        break;
    case TREND_LEVEL:
        buffer_add_text(w->out, "It had stopped growing. It is either data that is too large or too much work at once, "
                                "and only a heap walk shows which.");
        break;
    default:
        buffer_add_text(w->out, diagnosis->trend.turns_over
                                    ? "Its entries are replaced, but its size was measured only once."
                                : evidence_missing_history(w->evidence)
                                    ? "Without samples of allocation, nothing shows whether it was growing."
                                    : "Too few samples show whether it was growing.");
    }
}

static void say_level(const struct words *w) {
    const struct diagnosis *diagnosis = w->diagnosis;
    bool is_outside = diagnosis->illness == ILLNESS_OFF_HEAP;
    if (is_outside && diagnosis->off_heap.part == PART_HEAP) {
        buffer_add_text(w->out,
                        "No. What is live was not growing: the heap was only taking the size that it was given.");
    } else if (is_outside && diagnosis->off_heap.part == PART_MALLOC_FREE) {
        buffer_add_text(w->out, "No. The program has freed it.");
    } else {
        buffer_add_text(w->out, diagnosis->trend.turns_over
                                    ? "No. As much is removed from it as is added, but it is too large."
                                    : "No. It stopped growing while there was still room, but it is too large.");
    }
}

void words_is_it_a_leak(const struct words *w) {
    const struct diagnosis *diagnosis = w->diagnosis;
    if (diagnosis->illness == ILLNESS_PYTHON) {
        buffer_add_text(w->out,
                        "Not known. Spark reuses Python workers, so what a global variable keeps outlives its task.");
        return;
    }
    switch (diagnosis->growth) {
    case GROWTH_ACCUMULATING:
        say_rise(w, "Yes, unless all of it is needed. It grew by ",
                 diagnosis->illness == ILLNESS_OFF_HEAP ? ", and nothing frees it when the work that made it is done."
                                                        : " while there was room, little or nothing was removed, and "
                                                          "its holder outlives the work that adds to it.");
        break;
    case GROWTH_IN_FLIGHT:
        if (diagnosis->illness == ILLNESS_LARGE_REQUEST || diagnosis->illness == ILLNESS_FRAGMENTATION) {
            buffer_add_text(w->out, "No. One request was too large.");
            break;
        }
        buffer_add_text(w->out, "No: ");
        words_work_in_flight(w);
        buffer_add_byte(w->out, '.');
        break;
    case GROWTH_LEVEL: say_level(w); break;
    case GROWTH_UNDECIDED: say_missing_fact(w); break;
    default:
        /* Beside churn, what is kept has levelled off, or it would be the first cause. */
        buffer_add_text(w->out, diagnosis->alternative == ILLNESS_RETENTION && diagnosis->illness != ILLNESS_CHURN
                                    ? "There may be one too: it is the second cause that fits."
                                    : "There is no sign of one.");
    }
}
