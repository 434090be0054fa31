/* Equal arrays are counted by counting the distinct ones. Each field looks up all of its first values, and after that
 * an ever smaller part, chosen by hash and size. A value that is new when it is looked up stands for all that had as
 * small a chance. The chance only falls, so a value that was passed over once is passed over again, and none counts
 * twice. */
#include "inspect/heap/array_study.h"

#include "common/base/hash.h"

#include <math.h>
#include <stdlib.h>

#define HASH_RANGE 4294967296.0 /* of its upper half */
#define MOST_PER_BYTE (HASH_RANGE / 8)
enum {
    PRECISION = 1024, /* the values that a field looks up each time its distinct bytes grow by a factor of e */
    MOST_VALUES = 3 << 15,
    MOST_TALLIES = 1 << 13,
    LEAST_ARRAYS = 8, /* on a path, or else LEAST_BYTES, before it is studied */
    LEAST_BYTES = 4096,
    MOST_COMPARED_BYTES = 16 << 20,
    FIRST_COMPARED = 4,
    PIECE_BYTES = 8192,
    LEAST_PROBED_BYTES = 1 << 16,
    PROBES = 16,
    PROBE_BYTES = 128,
};

void array_study_init(struct array_study *study, struct objects *objects, const struct path_tree *tree) {
    *study = (struct array_study){
        .objects = objects, .tree = tree, .tally_of = memory_new(PATH_MOST_NODES, sizeof *study->tally_of)};
}

void array_study_free(struct array_study *study) {
    free(study->tally_of);
    free(study->tallies.items);
    free(study->long_arrays.items);
    map_free(&study->groups);
    map_free(&study->values);
}

static struct array_tally *add_tally(struct array_study *study, uint32_t number) {
    const struct path_tree *tree = study->tree;
    const struct path_node *node = &tree->nodes[number];
    if ((node->objects < LEAST_ARRAYS && node->bytes < LEAST_BYTES) || study->tallies.count == MOST_TALLIES)
        return NULL;
    while (node->parent && !tree->edges.items[node->edge].is_named) node = &tree->nodes[node->parent];
    uint32_t *group = map_at(&study->groups, node->edge);
    if (!*group) *group = (uint32_t)study->tallies.count + 1;
    ARRAY_PUSH(study->tallies, (struct array_tally){.group = *group - 1, .per_byte = (uint64_t)MOST_PER_BYTE});
    study->tally_of[number] = (uint32_t)study->tallies.count;
    return &study->tallies.items[study->tallies.count - 1];
}

static inline struct array_tally *tally_at(struct array_study *study, uint32_t node) {
    if (!study->tally_of) return NULL;
    return study->tally_of[node] ? &study->tallies.items[study->tally_of[node] - 1] : add_tally(study, node);
}

static bool read_directly(const struct array_study *study, uint64_t address, void *out, size_t size) {
    struct memory_source *source = &study->objects->cache->source;
    return source->read(source, address, out, size);
}

uint64_t array_study_hash_long(struct memory_source *source, const struct array_view *array) {
    uint64_t hash = array_study_hash(array->bytes, array->start, array->header_bytes, ARRAY_STUDY_HEAD_BYTES);
    uint64_t tail_at = array->bytes - ARRAY_STUDY_TAIL_BYTES;
    if (array->bytes <= array->viewed_bytes)
        return array_study_hash(hash, array->start + tail_at, 0, ARRAY_STUDY_TAIL_BYTES);
    unsigned char tail[ARRAY_STUDY_TAIL_BYTES];
    return source->read(source, array->address + tail_at, tail, sizeof tail)
               ? array_study_hash(hash, tail, 0, sizeof tail)
               : hash;
}

static bool are_equal(struct array_study *study, uint64_t first, uint64_t second, uint64_t bytes) {
    unsigned char pieces[2][PIECE_BYTES];
    for (uint64_t at = ARRAY_STUDY_HEAD_BYTES; at < bytes; at += PIECE_BYTES) {
        size_t size = MIN(bytes - at, (uint64_t)PIECE_BYTES);
        study->compared_bytes += PIECE_BYTES;
        if (!read_directly(study, first + at, pieces[0], size) || !read_directly(study, second + at, pieces[1], size) ||
            memcmp(pieces[0], pieces[1], size) != 0)
            return false;
    }
    return true;
}

/* Long arrays with equal hashes may still differ, so ever fewer of them are compared whole. */
static void check_repeat(struct array_study *study, struct array_tally *tally, uint64_t first, uint64_t second,
                         uint64_t bytes) {
    tally->repeats++;
    bool is_due = tally->repeats <= FIRST_COMPARED || !(tally->repeats & (tally->repeats - 1));
    if (!is_due || study->compared_bytes + bytes > MOST_COMPARED_BYTES) return;
    tally->compared++;
    tally->equal += are_equal(study, first, second, bytes);
}

static void look_up(struct array_study *study, struct array_tally *tally, uint64_t hash, uint64_t address,
                    uint64_t bytes) {
    struct array_tally *group = &study->tallies.items[tally->group];
    double per_byte = MIN(HASH_RANGE * PRECISION / MAX(group->group_bytes, 1), MOST_PER_BYTE);
    tally->per_byte = (uint64_t)per_byte + 1;
    if ((double)(hash >> 32) >= (double)bytes * per_byte) return;
    uint64_t key = hash + tally->group;
    uint32_t known = map_get(&study->values, key);
    bool is_long = bytes > ARRAY_STUDY_HEAD_BYTES;
    if (known > 1 && is_long) check_repeat(study, tally, study->long_arrays.items[known - 2], address, bytes);
    if (known) return;
    /* Once the table is full, each value counts as new, which can only hide duplicates. */
    if (study->values.count < MOST_VALUES) {
        if (is_long) ARRAY_PUSH(study->long_arrays, address);
        *map_at(&study->values, key) = is_long ? (uint32_t)study->long_arrays.count + 1 : 1;
    }
    double weight = MAX(HASH_RANGE / ((double)bytes * per_byte), 1);
    double added_bytes = weight * (double)objects_padded(study->objects, bytes);
    tally->distinct_count += weight;
    tally->distinct_bytes += added_bytes;
    group->group_bytes += added_bytes;
}

/* The array stands for all that came since the last one that was probed. */
static void probe_end(struct array_study *study, struct array_tally *tally, uint64_t elements, uint64_t bytes) {
    static const unsigned char ZEROS[PROBE_BYTES];
    unsigned char probe[PROBE_BYTES];
    uint64_t empty = 0;
    for (; empty < PROBES; empty++) {
        uint64_t at = elements + (bytes - PROBE_BYTES) / PROBES * (PROBES - 1 - empty);
        if (!read_directly(study, at, probe, sizeof probe) || memcmp(probe, ZEROS, sizeof probe) != 0) break;
    }
    tally->unused_bytes += (tally->long_bytes - tally->probed_bytes) / PROBES * empty;
    tally->probed_bytes = tally->long_bytes;
}

static uint64_t next_probe_bytes(const struct array_tally *tally) {
    return tally->probed_bytes + MAX(tally->probed_bytes / 4, (uint64_t)LEAST_PROBED_BYTES);
}

void array_study_renew(struct array_study *study, uint32_t node, struct array_batch *batch) {
    struct array_tally *tally = tally_at(study, node);
    if (!tally) {
        bool is_closed = !study->tally_of || study->tallies.count == MOST_TALLIES;
        *batch = is_closed ? (struct array_batch){.largest_bytes = UINT64_MAX, .most_long_bytes = UINT64_MAX}
                           : (struct array_batch){0};
        return;
    }
    tally->count += batch->count;
    tally->bytes += batch->bytes;
    tally->long_bytes += batch->long_bytes;
    *batch = (struct array_batch){.per_byte = tally->per_byte,
                                  .largest_bytes = tally->largest_bytes,
                                  .most_long_bytes =
                                      next_probe_bytes(tally) - MIN(next_probe_bytes(tally), tally->long_bytes)};
}

void array_study_primitives(struct array_study *study, uint32_t node, const struct array_view *array, uint64_t hash) {
    uint64_t bytes = array->bytes;
    struct array_tally *tally = tally_at(study, node);
    if (!tally) return;
    uint64_t padded_bytes = objects_padded(study->objects, bytes);
    tally->count++;
    tally->bytes += padded_bytes;
    tally->largest_bytes = MAX(tally->largest_bytes, padded_bytes);
    look_up(study, tally, hash, array->address, bytes);
    if (bytes <= ARRAY_STUDY_HEAD_BYTES) return;
    tally->long_bytes += padded_bytes;
    if (tally->long_bytes >= next_probe_bytes(tally) && bytes > array->header_bytes + (uint64_t)PROBE_BYTES)
        probe_end(study, tally, array->address + array->header_bytes, bytes - array->header_bytes);
}

void array_study_references(struct array_study *study, uint32_t node, uint64_t slots, uint64_t filled_slots) {
    struct array_tally *tally = tally_at(study, node);
    if (!tally) return;
    tally->slots += slots;
    tally->filled_slots += filled_slots;
}

static int64_t bounded(double value) {
    return (int64_t)MIN(round(value), (double)PROFILE_MOST_VALUE);
}

void array_study_export(const struct array_study *study, uint32_t node, struct heap_step *step) {
    if (!study->tally_of || !study->tally_of[node]) return;
    const struct array_tally *tally = &study->tallies.items[study->tally_of[node] - 1];
    double count = (double)tally->count;
    double bytes = (double)tally->bytes;
    /* Only the long arrays' hashes are in doubt. */
    double long_share = (double)tally->long_bytes / MAX(bytes, 1);
    double equal_share = 1 - long_share + long_share * (double)tally->equal / MAX(tally->compared, 1U);
    step->arrays = bounded(count);
    step->array_bytes = bounded(bytes);
    step->largest_bytes = bounded((double)tally->largest_bytes);
    step->distinct_arrays = bounded(count - (count - tally->distinct_count) * equal_share);
    step->distinct_bytes = bounded(bytes - (bytes - tally->distinct_bytes) * equal_share);
    /* A list or a hash table needs about as many spare slots as it has filled ones. */
    double spare_slots = MAX((double)tally->slots - 2 * (double)tally->filled_slots, 0);
    step->unused_bytes =
        bounded((double)tally->unused_bytes / MAX((double)tally->probed_bytes, 1) * (double)tally->long_bytes +
                spare_slots * study->objects->reference_bytes);
}
