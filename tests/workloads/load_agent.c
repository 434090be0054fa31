/* Loads the agent with every symbol bound, and calls its API, which must act as if no JVM were watched. */
#include <stdio.h>
#include <thrashcam/thrashcam.h>

int main(int argc, char **argv) {
    void *library = argc > 1 ? dlopen(argv[1], RTLD_NOW) : NULL;
    const struct thrashcam_api *api = library ? dlsym(library, "thrashcam_api_1") : NULL;
    if (!api) fprintf(stderr, "%s\n", dlerror());
    return !api || !dlsym(library, "Agent_OnLoad") || api->is_thrashing() || !api->await_healthy(0, NULL);
}
