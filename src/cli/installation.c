#include "cli/installation.h"

#include "base/memory.h"
#include "base/text.h"

#include <stdlib.h>
#include <sys/auxv.h>

char *installation_find_agent(struct error *error) {
    static const char *const PLACES[] = {"", "../lib/"};
    char *program = realpath("/proc/self/exe", NULL);
    // NOLINTNEXTLINE(performance-no-int-to-ptr): that is how getauxval gives a string.
    if (!program) program = realpath((const char *)getauxval(AT_EXECFN), NULL);
    char *agent = NULL;
    for (size_t i = 0; program && !agent && i < COUNT_OF(PLACES); i++) {
        char *path =
            memory_format("%.*s%slibthrashcam.so", (int)(text_after_last(program, '/') - program), program, PLACES[i]);
        agent = realpath(path, NULL);
        free(path);
    }
    if (!agent)
        error_format(error, ERROR_NOT_FOUND, "libthrashcam.so is neither beside %s nor in ../lib",
                     program ? program : "this program");
    free(program);
    return agent;
}
