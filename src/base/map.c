#include "base/map.h"

#include "base/hash.h"
#include "base/memory.h"

#include <stdlib.h>

void map_free(struct map *map) {
    free(map->keys);
    free(map->values);
    *map = (struct map){0};
}

static size_t position_of(const struct map *map, uint64_t key) {
    size_t mask = map->capacity - 1;
    size_t at = hash_scramble(key) & mask;
    while (map->values[at] && map->keys[at] != key) at = (at + 1) & mask;
    return at;
}

static void grow(struct map *map) {
    struct map old = *map;
    map->capacity = old.capacity ? old.capacity * 2 : 64;
    map->keys = memory_new(map->capacity, sizeof *map->keys);
    map->values = memory_new(map->capacity, sizeof *map->values);
    for (size_t i = 0; i < old.capacity; i++) {
        if (!old.values[i]) continue;
        size_t at = position_of(map, old.keys[i]);
        map->keys[at] = old.keys[i];
        map->values[at] = old.values[i];
    }
    map_free(&old);
}

uint32_t map_get(const struct map *map, uint64_t key) {
    return map->capacity ? map->values[position_of(map, key)] : 0;
}

uint32_t *map_at(struct map *map, uint64_t key) {
    if (map->count * 4 >= map->capacity * 3) grow(map);
    size_t at = position_of(map, key);
    if (!map->values[at]) {
        map->keys[at] = key;
        map->count++;
    }
    return &map->values[at];
}
