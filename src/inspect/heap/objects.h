/* Pointers and object headers, in each of the forms that HotSpot has for them. An address is always the plain one at
 * which the object can be read. Nothing that is read is trusted. For one thread. */
#pragma once

#include "inspect/heap/zgc.h"

#include <string.h>

enum { OBJECTS_ADDRESS_BITS = 48, OBJECTS_MOST_GUESSES = 2, OBJECTS_COMPACT_CLASS_SHIFT = 42 };

struct objects {
    const struct heap_layout *layout;
    struct remote *remote;
    struct chunk_cache *cache;
    struct zgc *zgc;      /* or NULL */
    uint64_t low, extent; /* of the heap's addresses */
    uint64_t oop_base, class_base, alignment_mask;
    unsigned oop_shift, class_shift;
    uint32_t reference_bytes; /* 4 or 8 */
    uint32_t header_bytes;    /* and so where an array has its length */
    bool forwards_by_mark;    /* Shenandoah leaves the new address in the header of an object that it has copied */
};

/* False if the layout is not one that is known. Close it either way. */
bool objects_open(struct objects *objects, const struct heap_layout *layout, struct remote *remote,
                  struct memory_source source);
void objects_close(struct objects *objects);

static inline uint32_t objects_u32(const unsigned char *bytes) {
    uint32_t value;
    memcpy(&value, bytes, sizeof value);
    return value;
}

static inline uint64_t objects_u64(const unsigned char *bytes) {
    uint64_t value;
    memcpy(&value, bytes, sizeof value);
    return value;
}

static inline bool objects_may_be_at(const struct objects *objects, uint64_t address) {
    return address - objects->low < objects->extent && !(address & objects->alignment_mask);
}

static inline uint64_t objects_padded(const struct objects *objects, uint64_t bytes) {
    return (bytes + objects->alignment_mask) & ~objects->alignment_mask;
}

/* Whether an object of that size at that address ends within the heap. */
static inline bool objects_fits(const struct objects *objects, uint64_t address, uint64_t bytes) {
    return bytes <= objects->low + objects->extent - address;
}

static inline uint64_t objects_widen(const struct objects *objects, uint32_t narrow) {
    return narrow ? objects->oop_base + ((uint64_t)narrow << objects->oop_shift) : 0;
}

/* What a field or an element refers to; 0 for null. */
static inline uint64_t objects_referent(const struct objects *objects, const unsigned char *field) {
    if (objects->reference_bytes == 4) return objects_widen(objects, objects_u32(field));
    return objects->zgc ? zgc_decode(objects->zgc, objects_u64(field)) : objects_u64(field);
}

/* The address of the Klass in a header. */
static inline uint64_t objects_class(const struct objects *objects, const unsigned char *header) {
    if (objects->header_bytes == 16) return objects_u64(header + 8);
    uint64_t narrow =
        objects->header_bytes == 8 ? objects_u64(header) >> OBJECTS_COMPACT_CLASS_SHIFT : objects_u32(header + 8);
    return objects->class_base + (narrow << objects->class_shift);
}

/* Whether a collector has copied the object with this header. Except on Shenandoah, no pointer to it is left then. */
static inline bool objects_is_old_copy(const unsigned char *header) {
    return (*header & 3) == 3;
}

/* For a guess. A compact header names its class in only 22 bits, which other data often matches, but it also has bits
 * that are always zero. */
static inline bool objects_may_be_header(const struct objects *objects, const unsigned char *header) {
    enum { COMPACT_UNUSED_BITS = 0x784 };
    return !objects_is_old_copy(header) && (objects->header_bytes != 8 || !(objects_u32(header) & COMPACT_UNUSED_BITS));
}

/* Where Shenandoah has copied the object with this header to, or 0. */
static inline uint64_t objects_copy(const struct objects *objects, const unsigned char *header) {
    return objects->forwards_by_mark && objects_is_old_copy(header) ? objects_u64(header) & ~UINT64_C(3) : 0;
}

/* The next three give the object's newest copy, or 0 if there is no object. */
uint64_t objects_newest(const struct objects *objects, uint64_t address);
uint64_t objects_field(const struct objects *objects, uint64_t object, uint32_t offset);
/* The object in a word outside the heap, such as the target of a JNI handle. */
uint64_t objects_in_slot(const struct objects *objects, uint64_t slot);
/* The object of a JNI weak reference, whose lowest bits are a tag. */
static inline uint64_t objects_in_reference(const struct objects *objects, uint64_t handle) {
    return handle ? objects_in_slot(objects, handle & ~UINT64_C(3)) : 0;
}
/* The object in a field of one of HotSpot's structures, which from release `indirect_since` on is a handle. */
uint64_t objects_in_handle(const struct objects *objects, uint64_t structure, int64_t offset, int64_t indirect_since);
/* The addresses that a word of a stack may stand for, if it is a full-width pointer. */
size_t objects_guess(const struct objects *objects, uint64_t word, uint64_t out[OBJECTS_MOST_GUESSES]);
