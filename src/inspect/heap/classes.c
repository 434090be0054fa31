#include "inspect/heap/classes.h"

#include "analysis/profile/names.h"
#include "common/base/hash.h"
#include "inspect/heap/field_names.h"
#include "inspect/unwind/java_threads.h"

#include <stdlib.h>

enum {
    LEAST_CLASSES = 3,
    MOST_CLASSES = 1 << 21,
    MOST_FIELDS = 1 << 20,
    MOST_SUPERS = 256,
    MOST_INTERFACES = 128,
    MOST_NAME_BYTES = 512,
    MOST_OOP_MAPS = 4096,
    HANDLES_SINCE = 9,
    MIRROR_HANDLES_SINCE = 10,
    /* A layout helper is an instance's size, or for an array: a tag, the header's size, a type and a shift. */
    ARRAY_TAG_SHIFT = 30,
    OBJECT_ARRAY_TAG = 2,
    ARRAY_HEADER_SHIFT = 16,
};

static const char *const ROLE_CLASSES[ROLE_TOTAL] = {
    [ROLE_MIRROR] = "java.lang.Class",
    [ROLE_LOADER] = "java.lang.ClassLoader",
    [ROLE_SOFT_REFERENCE] = "java.lang.ref.SoftReference",
    [ROLE_FINAL_REFERENCE] = "java.lang.ref.FinalReference",
    [ROLE_THREAD_LOCAL] = "java.lang.ThreadLocal",
    [ROLE_THREAD_LOCAL_ENTRY] = "java.lang.ThreadLocal$ThreadLocalMap$Entry",
    [ROLE_CLEANABLE] = "jdk.internal.ref.CleanerImpl$PhantomCleanableRef",
    [ROLE_STACK_CHUNK] = "jdk.internal.vm.StackChunk",
    [ROLE_THREAD] = "java.lang.Thread",
    [ROLE_STRING] = "java.lang.String",
};

void classes_free(struct classes *classes) {
    free(classes->types.items);
    free(classes->listings.items);
    free(classes->fields.items);
    free(classes->loaders.items);
    map_free(&classes->type_numbers);
    map_free(&classes->loader_numbers);
}

static uint32_t add_to_loader(struct classes *classes, uint64_t address) {
    const struct objects *objects = classes->objects;
    uint64_t data = remote_word(objects->remote, address, objects->layout->class_loader_data);
    uint64_t object = objects_in_handle(objects, data, objects->layout->loader_object, HANDLES_SINCE);
    if (!object) return 0;
    uint32_t *number = map_at(&classes->loader_numbers, object);
    if (!*number) {
        ARRAY_PUSH(classes->loaders, (struct class_loader){.object = object});
        *number = (uint32_t)classes->loaders.count;
    }
    classes->loaders.items[*number - 1].classes++;
    return *number;
}

/* A class and its siblings. Their first subclasses and their array classes go to `waiting`. */
static void add_types(struct classes *classes, uint64_t address, address_array *waiting) {
    const struct objects *objects = classes->objects;
    const struct heap_layout *layout = objects->layout;
    for (; address && classes->types.count < MOST_CLASSES && !map_get(&classes->type_numbers, address);
         address = remote_word(objects->remote, address, layout->class_sibling)) {
        bool is_array = remote_int(objects->remote, address, layout->class_layout) < 0;
        struct class_type type = {.address = address, .loader = is_array ? 0 : add_to_loader(classes, address)};
        struct class_listing listing = {.symbol = remote_word(objects->remote, address, layout->code.class_name)};
        if (!is_array) {
            listing.mirror = objects_in_handle(objects, address, layout->class_mirror, MIRROR_HANDLES_SINCE);
            listing.static_count = remote_short(objects->remote, address, layout->static_oop_count);
        }
        *map_at(&classes->type_numbers, address) = (uint32_t)classes->types.count;
        ARRAY_PUSH(classes->types, type);
        ARRAY_PUSH(classes->listings, listing);
        const int64_t links[] = {layout->class_child, is_array ? layout->array_of_arrays : layout->class_array};
        for (size_t i = 0; i < COUNT_OF(links); i++) {
            uint64_t next = remote_word(objects->remote, address, links[i]);
            if (next) ARRAY_PUSH(*waiting, next);
        }
    }
}

static uint64_t class_of_loader(const struct classes *classes, size_t index) {
    const struct objects *objects = classes->objects;
    const unsigned char *header =
        chunk_cache_view(objects->cache, classes->loaders.items[index].object, objects->header_bytes);
    return header ? objects_class(objects, header) : 0;
}

static void find_copies(struct classes *classes) {
    struct map counts = {0};
    for (size_t i = 0; i < classes->loaders.count; i++) ++*map_at(&counts, class_of_loader(classes, i));
    for (size_t i = 0; i < classes->loaders.count; i++)
        classes->loaders.items[i].is_copy = map_get(&counts, class_of_loader(classes, i)) >= HEAP_LEAST_LOADER_COPIES;
    map_free(&counts);
}

bool classes_list(struct classes *classes) {
    const struct objects *objects = classes->objects;
    ARRAY_PUSH(classes->types, (struct class_type){0});
    ARRAY_PUSH(classes->listings, (struct class_listing){0});
    address_array waiting = {0};
    add_types(classes, remote_word(objects->remote, 0, objects->layout->object_class), &waiting);
    for (size_t i = 0; i < waiting.count; i++) add_types(classes, waiting.items[i], &waiting);
    free(waiting.items);
    find_copies(classes);
    return classes->types.count > LEAST_CLASSES;
}

/* Appends it in the form that people read. */
static void read_name(const struct classes *classes, uint32_t type, struct buffer *out) {
    const struct objects *objects = classes->objects;
    uint64_t symbol = classes->listings.items[type].symbol;
    char signature[MOST_NAME_BYTES] = "L";
    size_t length = remote_short(objects->remote, symbol, objects->layout->code.symbol_length);
    if (!remote_read(objects->remote, symbol + (uint64_t)objects->layout->code.symbol_body, signature + 1,
                     MIN(length, sizeof signature - 2)))
        return;
    char *hidden_suffix = strstr(signature, "+0x");
    if (hidden_suffix) *hidden_suffix = '.';
    names_from_signature(out, signature + (signature[1] == '['));
}

uint32_t classes_name(struct classes *classes, uint32_t type) {
    struct buffer name = {0};
    struct buffer stable = {0};
    if (type) read_name(classes, type, &name);
    names_stable_class(&stable, buffer_text(&name));
    uint32_t id = profile_add_string(classes->names->target->profile, buffer_text(&stable));
    buffer_free(&name);
    buffer_free(&stable);
    return id;
}

/* HotSpot lists them all, inherited ones too, in an array that has its length in its first word. */
bool classes_implements(struct classes *classes, uint32_t type, const char *interfaces) {
    const struct objects *objects = classes->objects;
    if (!type || objects->layout->class_interfaces < 0) return false;
    uint64_t list = remote_word(objects->remote, classes->types.items[type].address, objects->layout->class_interfaces);
    int64_t count = MIN(remote_int(objects->remote, list, 0), MOST_INTERFACES);
    struct buffer name = {0};
    bool is_found = false;
    for (int64_t i = 1; i <= count && !is_found; i++) {
        uint32_t other = map_get(&classes->type_numbers, remote_word(objects->remote, list, 8 * i));
        buffer_truncate(&name, 0);
        if (other) read_name(classes, other, &name);
        is_found = names_match(interfaces, buffer_text(&name));
    }
    buffer_free(&name);
    return is_found;
}

bool classes_is_collection(struct classes *classes, uint32_t type) {
    return classes_implements(classes, type, "java.util.Collection java.util.Map scala.collection.Iterable");
}

uint32_t classes_edge(struct classes *classes, uint32_t type, uint32_t offset, bool is_static) {
    struct path_edge edge = {.kind = is_static ? HEAP_STEP_STATIC : HEAP_STEP_FIELD,
                             .is_named = is_static || !classes->types.items[type].is_container,
                             .is_static = is_static,
                             .type = type,
                             .detail = offset};
    return path_tree_edge(classes->tree, hash_mix(classes->listings.items[type].symbol, offset), edge);
}

bool classes_is_in_copy(const struct classes *classes, uint32_t type) {
    uint32_t loader = classes->types.items[type].loader;
    return loader && classes->loaders.items[loader - 1].is_copy;
}

static void classify(struct classes *classes, uint32_t number, const struct class_type *super) {
    struct class_type *type = &classes->types.items[number];
    struct buffer text = {0};
    read_name(classes, number, &text);
    const char *name = buffer_text(&text);
    type->is_container = heap_is_container(name);
    type->is_node =
        text_ends_with(name, "Node") || text_ends_with(name, "Entry") || text_ends_with(name, "$colon$colon");
    type->is_application =
        !type->is_container && classes->is_application && classes->is_application(classes->filter_context, name);
    type->is_owner = super->is_owner || names_match(classes->owner_class, name);
    if (type->is_owner) {
        type->length_offset = (uint16_t)field_names_offset_in(classes, number, "length");
        type->chunk_offset = (uint16_t)field_names_offset_in(classes, number, "chunk");
    }
    type->role = super->role;
    for (int role = ROLE_NONE + 1; role < ROLE_TOTAL && !type->loader; role++) {
        if (strcmp(name, ROLE_CLASSES[role]) != 0) continue;
        type->role = (uint8_t)role;
        classes->role_types[role] = number;
    }
    type->is_plain = (!type->role || type->role >= ROLE_THREAD) && !classes_is_in_copy(classes, number);
    buffer_free(&text);
}

static uint32_t inherited_edge(const struct classes *classes, const struct class_type *super, uint32_t offset) {
    for (uint32_t i = super->first_field; i < super->first_field + super->field_count; i++) {
        if (classes->fields.items[i].offset == offset) return classes->fields.items[i].edge;
    }
    return 0;
}

/* The oop maps follow the Klass and its two tables of methods. Each is an offset and a count of references. They leave
 * out a Reference's referent. A thread-local's value and a cleaner's action are left out here, as they too are followed
 * later. */
static bool read_fields(struct classes *classes, uint32_t number, const struct class_type *super) {
    const struct objects *objects = classes->objects;
    const struct heap_layout *layout = objects->layout;
    struct class_type *type = &classes->types.items[number];
    uint64_t table_words = (uint64_t)(uint32_t)remote_int(objects->remote, type->address, layout->vtable_length) +
                           (uint32_t)remote_int(objects->remote, type->address, layout->itable_length);
    uint64_t maps = type->address + (uint64_t)layout->class_size + 8 * table_words;
    int32_t map_count = remote_int(objects->remote, type->address, layout->oop_map_count);
    if (map_count > MOST_OOP_MAPS) return false;
    uint32_t skipped =
        type->role == ROLE_THREAD_LOCAL_ENTRY ? field_names_offset(classes, ROLE_THREAD_LOCAL_ENTRY, "value") : 0;
    if (type->role == ROLE_CLEANABLE) skipped = field_names_offset(classes, ROLE_CLEANABLE, "action");
    type->first_field = (uint32_t)classes->fields.count;
    for (int64_t map = 0; map < map_count; map++) {
        uint32_t offset = (uint32_t)remote_int(objects->remote, maps, 8 * map);
        uint64_t end =
            offset + (uint64_t)(uint32_t)remote_int(objects->remote, maps, 8 * map + 4) * objects->reference_bytes;
        if (offset < type->view_bytes || end > type->bytes) return false;
        for (; offset < MIN(end, (uint64_t)CHUNK_MOST_VIEW_BYTES - 8); offset += objects->reference_bytes) {
            if (classes->fields.count == MOST_FIELDS) return false;
            if (offset == skipped) continue;
            uint32_t edge = inherited_edge(classes, super, offset);
            struct class_field field = {offset, edge ? edge : classes_edge(classes, number, offset, false), 0, 0};
            ARRAY_PUSH(classes->fields, field);
            type->field_count++;
            type->view_bytes = offset + objects->reference_bytes;
        }
    }
    return true;
}

static uint32_t super_of(const struct classes *classes, uint32_t type) {
    const struct objects *objects = classes->objects;
    return map_get(&classes->type_numbers,
                   remote_word(objects->remote, classes->types.items[type].address, objects->layout->class_super));
}

static bool is_array_of_nodes(struct classes *classes, uint32_t number) {
    struct buffer name = {0};
    read_name(classes, number, &name);
    bool is_of_nodes = names_match("*Node[] *Entry[]", buffer_text(&name));
    buffer_free(&name);
    return is_of_nodes;
}

static void describe(struct classes *classes, uint32_t number) {
    const struct objects *objects = classes->objects;
    struct class_type *type = &classes->types.items[number];
    uint32_t helper = (uint32_t)remote_int(objects->remote, type->address, objects->layout->class_layout);
    type->is_described = true;
    type->view_bytes = objects->header_bytes;
    if ((int32_t)helper < 0) {
        type->shape = helper >> ARRAY_TAG_SHIFT == OBJECT_ARRAY_TAG ? CLASS_OBJECT_ARRAY : CLASS_PRIMITIVE_ARRAY;
        type->bytes = (uint8_t)(helper >> ARRAY_HEADER_SHIFT);
        type->element_shift = (uint8_t)helper;
        type->view_bytes += 4;
        type->is_container = true;
        type->is_sound = type->bytes >= type->view_bytes && type->element_shift <= 3;
        type->is_ordinary = true;
        type->is_node = type->shape == CLASS_OBJECT_ARRAY && is_array_of_nodes(classes, number);
        return;
    }
    const struct class_type *super = &classes->types.items[super_of(classes, number)];
    type->bytes = helper & ~7U;
    classify(classes, number, super);
    type->is_sound = type->bytes >= objects->header_bytes && read_fields(classes, number, super);
    type->is_ordinary = type->is_plain && !type->is_owner;
}

uint32_t classes_find(struct classes *classes, uint64_t address) {
    uint32_t number = classes_find_recent(classes, address);
    if (number) return number;
    number = map_get(&classes->type_numbers, address);
    uint32_t waiting[MOST_SUPERS];
    size_t count = 0;
    for (uint32_t at = number; at && !classes->types.items[at].is_described && count < MOST_SUPERS;
         at = super_of(classes, at))
        waiting[count++] = at;
    while (count-- > 0) {
        if (!classes->types.items[waiting[count]].is_described) describe(classes, waiting[count]);
    }
    return classes->types.items[number].is_sound ? classes->recent[classes_recent_place(address)] = number : 0;
}

uint32_t classes_of_object(struct classes *classes, uint64_t address) {
    const struct objects *objects = classes->objects;
    const unsigned char *header =
        objects_may_be_at(objects, address) ? chunk_cache_view(objects->cache, address, objects->header_bytes) : NULL;
    uint32_t number =
        header && objects_may_be_header(objects, header) ? classes_find(classes, objects_class(objects, header)) : 0;
    const struct class_type *type = &classes->types.items[number];
    if (type->shape == CLASS_INSTANCE) return number;
    header = chunk_cache_view(objects->cache, address, type->view_bytes);
    uint64_t bytes = header ? (uint64_t)objects_u32(header + objects->header_bytes) << type->element_shift : UINT64_MAX;
    bool fits = bytes < (uint64_t)objects->layout->max_heap_bytes &&
                chunk_cache_view(objects->cache, address + type->bytes + bytes - 1, 1);
    return fits ? number : 0;
}
