#include "unwind/methods.h"

#include "base/hash.h"
#include "profile/names.h"

#include <stdlib.h>
#include <string.h>

enum { MOST_NAME_BYTES = 1024, HAS_LINE_TABLE = 1, LONG_LINE_ENTRY = 0xFF, MOST_LINE_ENTRIES = 65536 };

struct method {
    uint64_t identity, code;
    int64_t checked_ns;
    uint16_t code_size;
    bool has_lines;
    struct frame frame; /* without a method name if the address holds no method */
};

void methods_free(struct methods *methods) {
    free(methods->list.items);
    map_free(&methods->numbers);
    map_free(&methods->frames);
}

static void read_symbol(const struct target *target, uint64_t symbol, char out[MOST_NAME_BYTES]) {
    size_t length = remote_short(target->remote, symbol, target->hotspot->symbol_length);
    length = MIN(length, MOST_NAME_BYTES - 1);
    out[remote_read(target->remote, symbol + (uint64_t)target->hotspot->symbol_body, out, length) ? length : 0] = '\0';
}

/* JDK 8 keeps a tag in an entry's lowest bit. */
static void read_constant(const struct target *target, uint64_t pool, uint16_t index, char out[MOST_NAME_BYTES]) {
    uint64_t symbol = index ? remote_word(target->remote, pool, target->hotspot->pool_size + 8 * (int64_t)index) : 0;
    read_symbol(target, symbol & ~UINT64_C(1), out);
}

/* As JVMTI would give it, where a hidden class's suffix follows a dot rather than a plus. */
static uint32_t add_class(struct profile *profile, char *internal) {
    char *suffix = strstr(internal, "+0x");
    if (suffix) *suffix = '.';
    char *signature = memory_format("L%s;", internal);
    uint32_t id = names_add_class(profile, signature);
    free(signature);
    return id;
}

static struct frame read_names(const struct target *target, uint64_t constant, uint64_t pool, uint64_t holder) {
    const struct reel_hotspot *hotspot = target->hotspot;
    struct remote *remote = target->remote;
    char descriptor[MOST_NAME_BYTES];
    char class_name[MOST_NAME_BYTES];
    char text[MOST_NAME_BYTES];
    read_constant(target, pool, remote_short(remote, constant, hotspot->signature_index), descriptor);
    read_symbol(target, remote_word(remote, holder, hotspot->class_name), class_name);
    if (*descriptor != '(' || !*class_name) return (struct frame){0};
    struct frame frame = {.class_name = add_class(target->profile, class_name)};
    if (strlen(descriptor) < MOST_NAME_BYTES - 1) frame.descriptor = profile_add_string(target->profile, descriptor);
    read_constant(target, pool, remote_short(remote, constant, hotspot->name_index), text);
    frame.method = profile_add_string(target->profile, text);
    read_constant(target, pool,
                  hotspot->pool_source >= 0 ? remote_short(remote, pool, hotspot->pool_source)
                                            : remote_short(remote, holder, hotspot->class_source),
                  text);
    frame.file = profile_add_string(target->profile, text);
    return frame;
}

static void read_method(const struct target *target, uint64_t address, struct method *method) {
    const struct reel_hotspot *hotspot = target->hotspot;
    struct remote *remote = target->remote;
    uint64_t constant = remote_word(remote, address, hotspot->const_method);
    uint64_t pool = remote_word(remote, constant, hotspot->constants);
    uint64_t holder = remote_word(remote, pool, hotspot->pool_holder);
    uint64_t identity = hash_mix(hash_mix(constant, pool), remote_word(remote, holder, hotspot->class_name));
    method->checked_ns = target->now_ns;
    if (identity == method->identity) return;
    method->identity = identity;
    method->code = constant + (uint64_t)hotspot->const_method_size;
    method->code_size = remote_short(remote, constant, hotspot->code_size);
    method->has_lines = remote_byte(remote, constant, hotspot->method_flags) & HAS_LINE_TABLE;
    method->frame = read_names(target, constant, pool, holder);
}

static const struct method *find(struct methods *methods, uint64_t address) {
    uint32_t number = map_get(&methods->numbers, address);
    if (!number) {
        struct method fresh = {0};
        read_method(methods->target, address, &fresh);
        if (!fresh.frame.method) return NULL;
        ARRAY_PUSH(methods->list, fresh);
        number = *map_at(&methods->numbers, address) = (uint32_t)methods->list.count;
    }
    struct method *method = &methods->list.items[number - 1];
    if (methods->target->now_ns - method->checked_ns > UNWIND_TRUST_NS) read_method(methods->target, address, method);
    return method->frame.method ? method : NULL;
}

static int64_t next_signed(const struct target *target, uint64_t *at) {
    uint32_t number = remote_next_number(target->remote, at, target->hotspot->release);
    return number & 1 ? -(int64_t)(number >> 1) - 1 : (int64_t)(number >> 1);
}

/* The table follows the bytecodes. Each entry is the step to the next index and line, in one byte if both are small. */
static int32_t line_of(const struct target *target, const struct method *method, int64_t bytecode_index) {
    uint64_t at = method->code + method->code_size;
    int64_t index = 0;
    int64_t line = 0;
    int64_t best_index = -1;
    int64_t best_line = 0;
    for (int count = 0; method->has_lines && count < MOST_LINE_ENTRIES; count++) {
        uint8_t byte = remote_byte(target->remote, at++, 0);
        if (!byte) break;
        index += byte == LONG_LINE_ENTRY ? next_signed(target, &at) : byte >> 3;
        line += byte == LONG_LINE_ENTRY ? next_signed(target, &at) : byte & 7;
        if (index > bytecode_index || index <= best_index) continue;
        best_index = index;
        best_line = line;
    }
    return (int32_t)CLAMP(best_line, 0, UINT16_MAX);
}

static uint32_t frame_of(struct methods *methods, const struct method *method, int64_t bytecode_index) {
    uint32_t *id = map_at(&methods->frames, method->identity + (uint64_t)bytecode_index);
    if (!*id) {
        struct frame frame = method->frame;
        frame.line = line_of(methods->target, method, bytecode_index);
        *id = profile_add_frame(methods->target->profile, frame);
    }
    return *id;
}

uint32_t methods_frame(struct methods *methods, uint64_t address, int64_t bytecode_index) {
    const struct method *method = find(methods, address);
    return method ? frame_of(methods, method, bytecode_index) : 0;
}

uint32_t methods_frame_at(struct methods *methods, uint64_t address, uint64_t bytecode, uint64_t other) {
    const struct method *method = find(methods, address);
    if (!method) return 0;
    if (other - method->code < method->code_size) bytecode = other;
    return frame_of(methods, method,
                    bytecode - method->code < method->code_size ? (int64_t)(bytecode - method->code) : -1);
}
