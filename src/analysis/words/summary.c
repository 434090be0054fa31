#include "analysis/words/words.h"

#include "analysis/words/healthy_words.h"
#include "analysis/words/holder_words.h"
#include "analysis/words/off_heap_words.h"
#include "analysis/words/origin_words.h"
#include "analysis/words/spark_words.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum { NAMED_CLASSES = 3 };

static const char *text_of(const struct words *w, uint32_t id) {
    return profile_text(w->evidence->profile, id);
}

/* Says nothing without a site. */
static void say_at(const struct words *w, const char *before, const struct site *site) {
    if (!site || !site->frame) return;
    buffer_add_text(w->out, before);
    words_site(w, site);
}

static const struct site *heap_site(const struct words *w, int index) {
    return index == NO_SITE ? NULL : &w->diagnosis->retention.sites.items[index];
}

static const struct site *failing_site(const struct words *w) {
    return blame_site_at(&w->diagnosis->failing, 0);
}

static void say_spread(const struct words *w) {
    buffer_printf(w->out, "The heap is %.0f%% full, but no one line or caller dominates", words_percent_full(w));
    say_at(w, ": the largest, ", heap_site(w, 0));
    buffer_printf(w->out, ", holds %.0f%%", words_percent(heap_site(w, 0)->value, w->diagnosis->live.bytes));
}

static void say_no_line(const struct words *w) {
    const sample_array *classes = &w->evidence->classes;
    const char *why = evidence_missing_history(w->evidence);
    buffer_printf(w->out, "The heap is %.0f%% full", words_percent_full(w));
    /* A count that was cut short may have missed what fills the heap. */
    bool is_counted = samples_total(classes).value >= w->diagnosis->live.used_bytes / 2;
    for (size_t i = 0; is_counted && i < MIN(classes->count, (size_t)NAMED_CLASSES); i++) {
        if (classes->items[i].value < classes->items[0].value / 10) break;
        buffer_printf(w->out, "%s%s (%s)", i ? " and " : ", mostly of ", text_of(w, classes->items[i].class_name),
                      text_bytes(classes->items[i].value).text);
    }
    buffer_printf(w->out, "; no line can be named, because %s", why ? why : "too few samples survive");
}

static void say_line(const struct words *w, const struct site *site) {
    const struct retention *retention = &w->diagnosis->retention;
    bool has_holder = w->diagnosis->holder;
    if (site->is_framework) buffer_add_text(w->out, "No application code is on the stack: ");
    buffer_add_text(w->out, (const char *[]){"Objects", "objects", "The objects are",
                                             "the objects are"}[site->is_framework + 2 * has_holder]);
    buffer_add_text(w->out, retention->caller && !site->is_framework ? " made under " : " made in ");
    words_site(w, site);
    const struct origin *origin = &w->diagnosis->origin;
    if (site->is_framework && site->thread_name && !origin->is_in_stage && !*origin->chain)
        buffer_printf(w->out, " on thread \"%s\"", text_of(w, site->thread_name));
    if (retention->caller) buffer_printf(w->out, ", on %zu lines%s", retention->lines.count, has_holder ? "" : ",");
    if (has_holder) return;
    buffer_printf(w->out, " hold %s, %.0f%% of the live heap", text_bytes(site->value).text,
                  words_percent(site->value, w->diagnosis->live.bytes));
    if (w->diagnosis->trend.shape != TREND_RISING) return;
    buffer_add_text(w->out, ", and are still growing by ");
    words_rate(w->out, w->diagnosis->trend.bytes_per_second);
}

static void say_other_holdings(const struct words *w) {
    const struct retention *retention = &w->diagnosis->retention;
    if (retention->beside) {
        buffer_add_text(w->out, ", while ");
        words_holding(w, retention->beside);
        const struct trend *trend = &retention->beside->trend;
        const char *verb = trend_has_risen(trend) && trend->is_load ? "has just loaded" : "holds";
        buffer_printf(w->out, " %s %s", trend->shape == TREND_LEVEL ? "has held a flat" : verb,
                      text_bytes(retention->beside->bytes).text);
    }
    if (!retention->rival || w->diagnosis->growth != GROWTH_UNDECIDED) return;
    buffer_add_text(w->out, ". The cause could also be ");
    words_holding(w, retention->rival);
    buffer_printf(w->out, ", with %s", text_bytes(retention->rival->bytes).text);
}

static void say_retention(const struct words *w) {
    const struct diagnosis *diagnosis = w->diagnosis;
    const struct site *site = heap_site(w, diagnosis->retention.culprit);
    if (site) {
        say_line(w, site);
    } else if (diagnosis->retention.is_sampled && diagnosis->holder) {
        buffer_add_text(w->out, "No one line or caller made most of it");
    } else {
        (diagnosis->retention.is_sampled ? say_spread : say_no_line)(w);
    }
    say_other_holdings(w);
    if (diagnosis->growth == GROWTH_LEVEL) {
        buffer_printf(w->out, ". %s has levelled off, so it is no leak, but it is too large for a heap of %s",
                      diagnosis->retention.beside ? "The first" : "That",
                      text_bytes(w->evidence->jvm.max_heap_bytes).text);
    } else if (diagnosis->growth == GROWTH_IN_FLIGHT && !diagnosis->pattern) {
        buffer_add_text(w->out, ". It is no leak: ");
        words_work_in_flight(w);
    }
}

static void say_loading(const struct words *w) {
    say_retention(w);
    buffer_printf(w->out,
                  ". Copying that keeps the collector busy, but the heap is only %.0f%% full: this fits a load that "
                  "has an end, and also a fast leak",
                  words_percent_full(w));
}

static void say_loaded(const struct words *w) {
    buffer_printf(w->out, "The collector was busy only while %s was loaded",
                  text_bytes(w->diagnosis->retention.blamed->bytes).text);
    say_at(w, " in ", heap_site(w, w->diagnosis->retention.culprit));
    buffer_printf(w->out, ". That load has ended, and has left the heap %.0f%% full", words_percent_full(w));
}

static void say_churn(const struct words *w) {
    const struct site *site = diagnosis_culprit(w->diagnosis);
    buffer_add_text(w->out, "The heap has room, but garbage is made faster than it can be collected");
    if (!site) buffer_add_text(w->out, "; there are too few samples to say where");
    say_at(w, ": ", site);
    if (site)
        buffer_printf(w->out, " allocates %.0f%% of it",
                      words_percent(site->value, blame_total(&w->diagnosis->callers)));
}

static void say_explicit_gc(const struct words *w) {
    buffer_add_text(w->out, "Calls of System.gc()");
    say_at(w, " from ", diagnosis_culprit(w->diagnosis));
    buffer_printf(w->out, " cause %.0f%% of the collector's work, with the heap %.0f%% full",
                  100 * w->diagnosis->explicit_share, words_percent_full(w));
}

static void say_metaspace(const struct words *w) {
    const struct evidence_process *process = &w->evidence->process;
    const struct site *site = diagnosis_culprit(w->diagnosis);
    buffer_add_text(w->out, "Metaspace, not the heap, is full");
    if (process->metaspace_bytes > 0)
        buffer_printf(w->out, " (%s, %" PRId64 " classes)", text_bytes(process->metaspace_bytes).text,
                      process->loaded_classes);
    say_at(w,
           site && site->value ? ": the classes that stay loaded are defined from "
                               : ": the class that did not fit was defined from ",
           site);
}

static void say_largest_pool(const struct words *w) {
    const sample_array *threads = &w->evidence->threads;
    char **pools = memory_new(threads->count, sizeof *pools);
    size_t best = 0;
    size_t best_size = 0;
    for (size_t i = 0; i < threads->count; i++) {
        /* Up to the first digit, since a leak of whole pools numbers them too. */
        const char *name = text_of(w, threads->items[i].thread_name);
        pools[i] = memory_format("%.*s", (int)strcspn(name, "0123456789"), name);
        size_t size = 0;
        for (size_t j = 0; j <= i; j++) size += strcmp(pools[i], pools[j]) == 0;
        if (size > best_size) best = i;
        best_size = MAX(best_size, size);
    }
    if (best_size * 2 > threads->count && *pools[best])
        buffer_printf(w->out, ", most of them named \"%s*\"", pools[best]);
    for (size_t i = 0; i < threads->count; i++) free(pools[i]);
    free((void *)pools);
}

static void say_threads(const struct words *w) {
    const struct site *site = diagnosis_culprit(w->diagnosis);
    buffer_add_text(w->out, "The JVM could not start another thread");
    if (w->evidence->process.thread_total)
        buffer_printf(w->out, " beside its %" PRId64, w->evidence->process.thread_total);
    say_largest_pool(w);
    if (site)
        buffer_printf(w->out, ": %.0f%% of those alive",
                      words_percent(site->value, blame_total(&w->diagnosis->callers)));
    say_at(w, " were started from ", site);
    if (!site)
        say_at(w, "; who started them is not known, and the start that happened to fail was in ", failing_site(w));
}

static void say_mappings(const struct words *w) {
    const struct site *site = diagnosis_culprit(w->diagnosis);
    buffer_add_text(w->out, "The JVM has used up the ");
    words_count(w->out, w->evidence->process.most_mappings);
    buffer_add_text(w->out, " memory mappings that vm.max_map_count allows");
    if (!site) return;
    buffer_printf(w->out, ". About %.0f%% of them are files mapped",
                  MIN(words_percent(site->value, w->evidence->process.mappings), 100));
    say_at(w, " from ", site);
}

static void say_virtual_memory(const struct words *w) {
    const struct evidence_process *process = &w->evidence->process;
    buffer_printf(w->out,
                  "YARN's check of virtual memory probably killed it: it had reserved %s of address space, and the "
                  "container may have %s",
                  text_bytes(process->virtual_bytes).text, text_bytes(process->virtual_limit_bytes).text);
}

/* HotSpot gives a native frame as "[library+offset]". */
bool words_crash_line_is_exact(const struct words *w) {
    return *text_of(w, w->evidence->crash.frame) == '[';
}

static void say_crash(const struct words *w) {
    const struct evidence_crash *crash = &w->evidence->crash;
    buffer_add_text(w->out, "The JVM crashed");
    if (w->diagnosis->outcome.crash_signal)
        buffer_printf(w->out, " with %s", words_signal(w->diagnosis->outcome.crash_signal).text);
    if (crash->cause) buffer_printf(w->out, " (%s)", text_of(w, crash->cause));
    if (crash->frame) buffer_printf(w->out, " in %s", text_of(w, crash->frame));
    say_at(w, words_crash_line_is_exact(w) ? ", under " : ", in compiled code near ", diagnosis_culprit(w->diagnosis));
    if (crash->log_path) buffer_printf(w->out, ". Its log is %s, on the worker", text_of(w, crash->log_path));
}

static void say_request(const struct words *w) {
    int64_t bytes = w->evidence->error.request_bytes;
    buffer_printf(w->out, bytes ? "request for %s" : "very large request", text_bytes(bytes).text);
    say_at(w, " in ", failing_site(w));
}

static void say_free(const struct words *w) {
    const struct live_set *live = &w->diagnosis->live;
    int64_t max_bytes = w->evidence->jvm.max_heap_bytes;
    if (!live->used_bytes) {
        buffer_printf(w->out, ", with a heap of %s", text_bytes(max_bytes).text);
        return;
    }
    buffer_printf(w->out, ", with %s of the %s heap free", text_bytes(MAX(max_bytes - live->used_bytes, 0)).text,
                  text_bytes(max_bytes).text);
    if (w->evidence->jvm.has_fixed_generations && w->evidence->error.request_bytes &&
        w->evidence->error.request_bytes < max_bytes - live->used_bytes && !w->diagnosis->outcome.is_array_limit)
        buffer_add_text(w->out, ", but not within one generation");
}

static void say_large_request(const struct words *w) {
    if (w->diagnosis->outcome.is_array_limit) {
        buffer_add_text(w->out, "A request for an array longer than the JVM allows");
        say_at(w, " in ", failing_site(w));
    } else {
        buffer_add_text(w->out, "One ");
        say_request(w);
    }
    buffer_add_text(w->out, " failed");
    say_free(w);
}

static void say_fragmentation(const struct words *w) {
    buffer_add_text(w->out, "The heap is fragmented: a ");
    say_request(w);
    buffer_add_text(w->out, " found no run of free regions long enough");
    say_free(w);
}

static void say_critical_regions(const struct words *w) {
    const struct live_set *live = &w->diagnosis->live;
    buffer_add_text(w->out, "JNI critical regions");
    say_at(w, ", entered from ", diagnosis_culprit(w->diagnosis));
    buffer_add_text(w->out, diagnosis_culprit(w->diagnosis) ? ", held off GC until a " : " held off GC until a ");
    if (w->evidence->error.request_bytes) say_request(w);
    if (!w->evidence->error.request_bytes) buffer_add_text(w->out, "request");
    buffer_printf(w->out, " failed, although at most %s of the %s heap is live",
                  text_bytes((int64_t)(live->least_fullness * (double)live->capacity_bytes)).text,
                  text_bytes(w->evidence->jvm.max_heap_bytes).text);
}

static void say_waste(const struct words *w) {
    buffer_printf(w->out, "take whole regions of %s, and leave %s of the heap unusable",
                  text_bytes(w->evidence->jvm.region_bytes).text, text_bytes(w->diagnosis->live.waste_bytes).text);
}

static void say_region_waste(const struct words *w) {
    const struct site *site = diagnosis_culprit(w->diagnosis);
    buffer_add_text(w->out, "Large objects");
    say_at(w, " made in ", site);
    if (site) buffer_printf(w->out, " hold only %s, but", text_bytes(site->value).text);
    buffer_add_byte(w->out, ' ');
    say_waste(w);
}

static void say_other_resource(const struct words *w) {
    buffer_add_text(w->out, "The JVM ran out of a resource other than heap, metaspace or threads");
    if (w->evidence->error.message) buffer_printf(w->out, ": %s", text_of(w, w->evidence->error.message));
}

static void say_no_figures(const struct words *w) {
    buffer_add_text(w->out,
                    "The JVM is losing its time to GC, but no collection has ended yet to show how full the heap is");
}

static void say_untested(const struct words *w) {
    buffer_printf(w->out,
                  "The collector cannot keep up, and no cycle has cleaned the whole heap yet. The live set is unknown, "
                  "and at most %s: that fits a heap that is filling, and also garbage that is made too fast",
                  text_bytes(w->diagnosis->live.used_bytes).text);
}

static void say_alternative(const struct words *w) {
    const struct diagnosis *diagnosis = w->diagnosis;
    const struct site *site = heap_site(w, diagnosis->retention.culprit);
    const struct trend *trend = retention_trend(&diagnosis->retention);
    buffer_add_text(w->out, " A second cause fits too: ");
    if (diagnosis->alternative == ILLNESS_RETENTION && site) {
        say_at(w, "objects made in ", site);
        buffer_printf(w->out, " hold %s%s", text_bytes(site->value).text,
                      trend_has_risen(trend) ? " and are still growing" : "");
    } else if (diagnosis->alternative == ILLNESS_RETENTION) {
        buffer_add_text(w->out, "much of the heap is live");
    } else if (diagnosis->alternative == ILLNESS_LARGE_REQUEST) {
        buffer_add_text(w->out, "what failed was a single ");
        say_request(w);
    } else if (diagnosis->alternative == ILLNESS_REGION_WASTE) {
        buffer_add_text(w->out, "these objects ");
        say_waste(w);
    } else if (trend->turns_over) {
        buffer_add_text(w->out, "these objects are replaced faster than the collector can follow");
    } else {
        buffer_add_text(w->out, "much of the heap may be garbage that no collection has reached yet");
    }
    buffer_add_byte(w->out, '.');
}

static void say_origin(const struct words *w) {
    const struct site *culprit = diagnosis_culprit(w->diagnosis);
    struct buffer origin = {0};
    origin_words_describe(&origin, w->evidence->profile, &w->diagnosis->origin, culprit ? culprit->frame : 0);
    if (origin.size) buffer_printf(w->out, " It comes from %s.", buffer_text(&origin));
    buffer_truncate(&origin, 0);
    spark_words_place(&(struct words){&origin, w->diagnosis, w->evidence});
    if (origin.size) buffer_printf(w->out, " That is in %s.", buffer_text(&origin));
    const struct skew *skew = &w->diagnosis->query.skew;
    if (skew->is_skewed && w->diagnosis->root.life == LIFE_CALL)
        buffer_printf(w->out, " The task's input is skewed, at %.0f times that of the others.", skew->ratio);
    buffer_truncate(&origin, 0);
    spark_words_loss(&(struct words){&origin, w->diagnosis, w->evidence});
    if (origin.size) buffer_printf(w->out, " %s", buffer_text(&origin));
    buffer_free(&origin);
}

void words_summary(const struct words *w) {
    static void (*const SUMMARIES[ILLNESS_TOTAL])(const struct words *) = {
        [ILLNESS_CRASH] = say_crash,
        [ILLNESS_THREADS] = say_threads,
        [ILLNESS_MAPPINGS] = say_mappings,
        [ILLNESS_VIRTUAL_MEMORY] = say_virtual_memory,
        [ILLNESS_METASPACE] = say_metaspace,
        [ILLNESS_OTHER_RESOURCE] = say_other_resource,
        [ILLNESS_POOL] = spark_words_pool,
        [ILLNESS_PYTHON] = spark_words_python,
        [ILLNESS_OFF_HEAP] = off_heap_words_summary,
        [ILLNESS_LARGE_REQUEST] = say_large_request,
        [ILLNESS_CRITICAL_REGIONS] = say_critical_regions,
        [ILLNESS_REGION_WASTE] = say_region_waste,
        [ILLNESS_FRAGMENTATION] = say_fragmentation,
        [ILLNESS_RETENTION] = say_retention,
        [ILLNESS_LOADING] = say_loading,
        [ILLNESS_LOADED] = say_loaded,
        [ILLNESS_TOO_FEW_SAMPLES] = say_no_line,
        [ILLNESS_EXPLICIT_GC] = say_explicit_gc,
        [ILLNESS_CHURN] = say_churn,
        [ILLNESS_NO_FIGURES] = say_no_figures,
        [ILLNESS_UNTESTED] = say_untested,
        [ILLNESS_FILLING] = healthy_words_filling,
        [ILLNESS_END_UNSEEN] = healthy_words_summary,
        [ILLNESS_HEAP_HEALTHY] = healthy_words_summary,
    };
    const struct diagnosis *diagnosis = w->diagnosis;
    bool has_holder = diagnosis->holder && !diagnosis->counts_owners;
    if (diagnosis->pattern) buffer_printf(w->out, "%s ", diagnosis->pattern->explanation);
    if (has_holder && diagnosis->holder_is_cause) {
        holder_words_finding(w, true);
        buffer_add_byte(w->out, ' ');
    }
    SUMMARIES[diagnosis->illness](w);
    buffer_add_byte(w->out, '.');
    say_origin(w);
    off_heap_words_limit(w);
    if (diagnosis->alternative) say_alternative(w);
    if (has_holder && !diagnosis->holder_is_cause) {
        buffer_add_byte(w->out, ' ');
        holder_words_finding(w, false);
    }
}

/* Where the answers do not have all of the finding, the headline is the summary. */
void words_headline(const struct words *w) {
    static const char *const FULL_HEAP[] = {
        [GROWTH_ACCUMULATING] = "The heap is filling with objects that are added and never removed.",
        [GROWTH_IN_FLIGHT] = "Work that is still running holds too much of the heap at once.",
        [GROWTH_LEVEL] = "The program keeps more data than this heap has room for.",
        [GROWTH_UNDECIDED] = "The heap is full of objects that are still in use.",
    };
    static const char *const WASTED_HEAP[WASTE_KINDS] = {
        [WASTE_DUPLICATES] = "The heap is full of copies of the same values.",
        [WASTE_UNUSED_CAPACITY] = "The heap is full of buffers and tables that are mostly empty.",
        [WASTE_BOXING] = "The heap is full of boxed numbers.",
    };
    const struct diagnosis *diagnosis = w->diagnosis;
    bool is_plain = !diagnosis->alternative && !w->evidence->memory.stalled_at_ms;
    if (diagnosis->pattern) {
        buffer_add_text(w->out, diagnosis->pattern->explanation);
    } else if (diagnosis->limit_comes_first && is_plain) {
        buffer_add_text(w->out, "Live objects are growing towards the worker's memory limit, which comes before -Xmx.");
    } else if (diagnosis->remedy == REMEDY_UNWASTE && is_plain) {
        buffer_add_text(w->out, WASTED_HEAP[diagnosis->contents.wastes[0].kind]);
    } else if (diagnosis->remedy == REMEDY_COPY && is_plain) {
        buffer_add_text(w->out, "The heap is full because each entry of a collection keeps much more than it shows.");
    } else if (diagnosis->illness == ILLNESS_RETENTION && diagnosis->retention.blamed && is_plain) {
        buffer_add_text(w->out, FULL_HEAP[diagnosis->growth]);
    } else if (diagnosis->illness == ILLNESS_OFF_HEAP && diagnosis_culprit(diagnosis) && is_plain) {
        buffer_add_text(w->out, "The worker uses too much memory outside the Java heap.");
    } else {
        words_summary(w);
    }
}
