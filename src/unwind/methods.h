/* Turns HotSpot's Method structures into a profile's frames. An address may be stale or wild; it then gives 0. */
#pragma once

#include "profile/profile.h"
#include "thrashcam/reel_layout.h"
#include "unwind/remote.h"

/* What is remembered about the JVM's memory is checked again after this long, since code and classes are unloaded. */
#define UNWIND_TRUST_NS INT64_C(2000000000)

/* What the parts of the unwinder share. Everything is borrowed. */
struct target {
    struct remote *remote;
    const struct reel_hotspot *hotspot;
    struct profile *profile;
    int64_t now_ns;
};

struct method;

/* Set `target`, and zero the rest. */
struct methods {
    const struct target *target;
    ARRAY(struct method) list;
    struct map numbers, frames;
};

void methods_free(struct methods *methods);
/* A negative `bytecode_index` gives no line. */
uint32_t methods_frame(struct methods *methods, uint64_t address, int64_t bytecode_index);
/* The same for the interpreter, which keeps the bytecode's address; `other` is a second guess at that, or 0. */
uint32_t methods_frame_at(struct methods *methods, uint64_t address, uint64_t bytecode, uint64_t other);
