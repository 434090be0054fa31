/* The JVM's loaded classes: how large their objects are, and where those have references. All are listed at the start,
 * and each is described when its first object is met. A type is a place in that list; 0 is none. For one thread. */
#pragma once

#include "inspect/heap/objects.h"
#include "inspect/heap/path_tree.h"
#include "inspect/unwind/methods.h"

enum class_shape { CLASS_INSTANCE, CLASS_OBJECT_ARRAY, CLASS_PRIMITIVE_ARRAY };

/* Classes whose objects lead to more than their fields do. Subclasses have the same role. */
enum class_role {
    ROLE_NONE,
    ROLE_MIRROR,
    ROLE_LOADER,
    ROLE_SOFT_REFERENCE,
    ROLE_FINAL_REFERENCE,
    ROLE_THREAD_LOCAL,
    ROLE_THREAD_LOCAL_ENTRY,
    ROLE_CLEANABLE,
    ROLE_STACK_CHUNK,
    ROLE_THREAD,
    ROLE_STRING,
    ROLE_TOTAL,
};

struct class_field {
    uint32_t offset, edge;
    uint32_t last_parent, last_child; /* the nodes between which it was last followed */
};

struct class_type {
    uint64_t address;
    uint32_t bytes;                       /* of an instance, or of an array's header */
    uint32_t first_field, field_count;    /* its references, in `fields` */
    uint32_t view_bytes;                  /* up to the end of the last of them */
    uint32_t loader;                      /* a place in `loaders` + 1; 0 for the boot loader */
    uint16_t length_offset, chunk_offset; /* of an owner that is a piece of a pool's chunk, as Netty's are; or 0 */
    uint8_t shape, role, element_shift;
    bool is_described, is_sound, is_container, is_application;
    bool is_owner;    /* it is `owner_class`, or extends that */
    bool is_node;     /* of a collection, or an array of those, by its name */
    bool is_plain;    /* its objects need nothing but their fields followed */
    bool is_ordinary; /* it is plain and no owner, or an array */
};

/* What every class is asked for. It is read with the list, since each later read would be a system call. */
struct class_listing {
    uint64_t mirror, symbol; /* an array class has no mirror here */
    uint16_t static_count;   /* of references */
};

struct class_loader {
    uint64_t object;
    uint32_t classes;
    bool is_copy; /* one of several of its class */
};

typedef bool class_filter(const void *context, const char *class_name);
enum { CLASSES_RECENT = 4096 };

struct classes {
    struct objects *objects;
    struct methods *names;
    struct path_tree *tree;
    class_filter *is_application;
    const void *filter_context;
    const char *owner_class;
    ARRAY(struct class_type) types;
    ARRAY(struct class_listing) listings; /* by type */
    ARRAY(struct class_field) fields;
    ARRAY(struct class_loader) loaders;
    struct map type_numbers, loader_numbers;
    uint32_t recent[CLASSES_RECENT];
    uint32_t role_types[ROLE_TOTAL]; /* the class that has the role in its own right, once it has been described */
};

/* Set the first six members, and zero the rest. False if the list is too short to be a JVM's. */
bool classes_list(struct classes *classes);
void classes_free(struct classes *classes);

static inline size_t classes_recent_place(uint64_t address) {
    return (address * UINT64_C(0x9E3779B97F4A7C15) >> 40) % CLASSES_RECENT;
}

/* The type of a Klass if it was found lately, or else 0. */
static inline uint32_t classes_find_recent(const struct classes *classes, uint64_t address) {
    uint32_t type = classes->recent[classes_recent_place(address)];
    return classes->types.items[type].address == address ? type : 0;
}

/* The type of a Klass, described; 0 if there is no such class. */
uint32_t classes_find(struct classes *classes, uint64_t address);
/* For an address that may be a guess: 0 if there is no object. */
uint32_t classes_of_object(struct classes *classes, uint64_t address);
/* A string of the profile. */
uint32_t classes_name(struct classes *classes, uint32_t type);
/* The edge of a field that `type` declares. Copies of a class in several loaders share their edges. */
uint32_t classes_edge(struct classes *classes, uint32_t type, uint32_t offset, bool is_static);
/* Whether it has one of these interfaces, which spaces separate. */
bool classes_implements(struct classes *classes, uint32_t type, const char *interfaces);
bool classes_is_collection(struct classes *classes, uint32_t type);
bool classes_is_in_copy(const struct classes *classes, uint32_t type);
