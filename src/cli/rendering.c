#include "cli/rendering.h"

#include "base/text.h"
#include "config/value.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static text_array every_value(const struct arguments *arguments, const char *name) {
    text_array values = {0};
    for (size_t i = 0; i < arguments->flags.count; i++) {
        if (strcmp(arguments->flags.items[i].name, name) == 0) ARRAY_PUSH(values, arguments->flags.items[i].value);
    }
    return values;
}

int rendering_parse_options(struct rendering *rendering, const struct arguments *arguments) {
    const char *view = command_value(arguments, "view");
    const char *least = command_value(arguments, "minwidth");
    struct render_options *options = &rendering->options;
    *options = (struct render_options){
        .config = &arguments->config,
        .title = command_value(arguments, "title"),
        .view = view && strcmp(view, "alloc") == 0 ? VIEW_ALLOC : VIEW_LIVE,
        .is_view_chosen = view,
        .by_thread = command_value(arguments, "threads"),
        .simple_names = command_value(arguments, "simple"),
        .signatures = command_value(arguments, "sig"),
        .annotated = command_value(arguments, "ann"),
        .lines = command_value(arguments, "lines"),
        .reversed = command_value(arguments, "reverse"),
        .in_bytes = command_value(arguments, "total"),
        .include = every_value(arguments, "include"),
        .exclude = every_value(arguments, "exclude"),
        .threads = every_value(arguments, "thread"),
        .threads_are_patterns = command_value(arguments, "regex"),
        .grouping = command_value(arguments, "not-combined") ? GROUP_BY_NAME : GROUP_BY_POOL,
    };
    if (command_value(arguments, "combine-all")) {
        if (options->grouping == GROUP_BY_NAME)
            return command_misused("give --not-combined or --combine-all, not both");
        options->grouping = GROUP_ALL;
    }
    if (view && options->view == VIEW_LIVE && strcmp(view, "live") != 0)
        return command_misused("--view %s: expected live or alloc", view);
    struct error error;
    if (least && (!value_parse_percent(least, &options->least_percent, &error) || options->least_percent > 100))
        return command_misused("--minwidth %s: expected a percentage from 0 to 100", least);
    return STATUS_OK;
}

static int refuse_format(const char *problem, const char *word) {
    struct buffer names = {0};
    for (size_t i = 0; i < FORMAT_TOTAL; i++) buffer_printf(&names, "%s%s", i ? ", " : "", FORMATS[i].name);
    int status = command_misused("%s \"%s\"; give --format with one of: %s", problem, word, names.data);
    buffer_free(&names);
    return status;
}

int rendering_parse(struct rendering *rendering, const struct arguments *arguments) {
    const char *name = command_value(arguments, "format");
    const char *path = command_value(arguments, "output");
    rendering->path = path ? path : "-";
    rendering->format = name ? format_named(name) : format_for_path(rendering->path);
    if (!rendering->format && name && format_for_path(name))
        return command_misused("%s is a file, not a format; give it with --output", name);
    if (!rendering->format)
        return name ? refuse_format("there is no format", name)
                    : refuse_format("no format goes with the output", rendering->path);
    if (strcmp(rendering->format->name, "pprof") == 0 && text_ends_with(rendering->path, ".gz"))
        rendering->format = format_named("pprof-gz");
    if (strcmp(rendering->path, "-") == 0 && rendering->format->is_binary && isatty(STDOUT_FILENO)) {
        return command_misused("%s is not text; give --output FILE", rendering->format->name);
    }
    return rendering_parse_options(rendering, arguments);
}

void rendering_free(struct rendering *rendering) {
    free((void *)rendering->options.include.items);
    free((void *)rendering->options.exclude.items);
    free((void *)rendering->options.threads.items);
}

bool rendering_write(const struct rendering *rendering, const struct incident *incident, struct error *error) {
    struct render_options options = rendering->options;
    if (!options.is_view_chosen) options.view = format_default_view(incident);
    char *title = memory_format("%s memory, %s", options.view == VIEW_LIVE ? "Retained" : "Allocated",
                                facts_text(incident->facts, "id"));
    if (!options.title) options.title = title;
    bool is_standard = strcmp(rendering->path, "-") == 0;
    struct output out = {.fd = is_standard ? STDOUT_FILENO
                                           : open(rendering->path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666)};
    if (out.fd < 0) out.write_errno = errno;
    bool ok = out.fd < 0 || format_write(rendering->format, &out, incident, &options, error);
    output_flush(&out);
    if (out.fd >= 0 && !is_standard && close(out.fd) != 0) out.write_errno = errno;
    if (out.write_errno)
        ok = error_set(error, ERROR_FAILED, "cannot write %s: %s", is_standard ? "the output" : rendering->path,
                       strerror(out.write_errno));
    buffer_free(&out.buffer);
    free(title);
    return ok;
}
