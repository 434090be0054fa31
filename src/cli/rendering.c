#include "cli/rendering.h"

#include "base/text.h"
#include "format/options.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

int rendering_parse_options(struct rendering *rendering, const struct arguments *arguments) {
    struct error error;
    bool ok = options_parse(&rendering->options, &arguments->flags, &arguments->config, "--", &error);
    return ok ? STATUS_OK : command_misused("%s", error.message);
}

static int refuse_format(const char *problem, const char *word) {
    char *names = format_new_names();
    int status = command_misused("%s \"%s\"; give --format with one of: %s", problem, word, names);
    free(names);
    return status;
}

int rendering_parse(struct rendering *rendering, const struct arguments *arguments) {
    const char *name = command_value(arguments, "format");
    const char *path = command_value(arguments, "output");
    if (!rendering->path) rendering->path = path ? path : "-";
    if (name || !rendering->format) rendering->format = name ? format_named(name) : format_for_path(rendering->path);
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
    options_free(&rendering->options);
}

bool rendering_write(const struct rendering *rendering, const struct incident *incident, struct error *error) {
    bool is_standard = strcmp(rendering->path, "-") == 0;
    struct output out = {.fd = is_standard ? STDOUT_FILENO
                                           : open(rendering->path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666)};
    if (out.fd < 0) out.write_errno = errno;
    bool ok = out.fd < 0 || format_write(rendering->format, &out, incident, &rendering->options, error);
    output_flush(&out);
    if (out.fd >= 0 && !is_standard && close(out.fd) != 0) out.write_errno = errno;
    if (out.write_errno)
        ok = error_set(error, ERROR_FAILED, "cannot write %s: %s", is_standard ? "the output" : rendering->path,
                       strerror(out.write_errno));
    buffer_free(&out.buffer);
    return ok;
}
