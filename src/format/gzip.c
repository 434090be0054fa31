#include "format/gzip.h"

#include "base/memory.h"

#include <limits.h>
#include <stdlib.h>
#include <zlib.h>

enum { GZIP_WINDOW = 15 + 16, MEMORY_LEVEL = 8, CHUNK_BYTES = 1 << 16, LARGE_BYTES = 4 << 20 };

static void *allocate(void *unused, uInt count, uInt size) {
    (void)unused;
    return memory_new(count, size);
}

static void release(void *unused, void *memory) {
    (void)unused;
    free(memory);
}

void gzip_compress(struct buffer *out, const struct buffer *data) {
    z_stream stream = {.zalloc = allocate, .zfree = release};
    deflateInit2(&stream, data->size > LARGE_BYTES ? Z_BEST_SPEED : Z_DEFAULT_COMPRESSION, Z_DEFLATED, GZIP_WINDOW,
                 MEMORY_LEVEL, Z_DEFAULT_STRATEGY);
    stream.next_in = (Bytef *)data->data;
    size_t left = data->size;
    for (int result = Z_OK; result == Z_OK;) {
        uInt offered = (uInt)MIN(left, UINT_MAX);
        stream.avail_in = offered;
        stream.next_out = (Bytef *)buffer_extend(out, CHUNK_BYTES);
        stream.avail_out = CHUNK_BYTES;
        result = deflate(&stream, offered == left ? Z_FINISH : Z_NO_FLUSH);
        left -= offered - stream.avail_in;
        buffer_truncate(out, out->size - stream.avail_out);
    }
    deflateEnd(&stream);
}

void gzip_open(struct gzip_reader *reader, const struct buffer *data) {
    *reader = (struct gzip_reader){.stream = memory_new(1, sizeof(z_stream))};
    *reader->stream = (z_stream){.zalloc = allocate,
                                 .zfree = release,
                                 .next_in = (Bytef *)data->data,
                                 .avail_in = (uInt)MIN(data->size, UINT_MAX)};
    inflateInit2(reader->stream, GZIP_WINDOW);
}

void gzip_close(struct gzip_reader *reader) {
    inflateEnd(reader->stream);
    free(reader->stream);
}

bool gzip_read(struct gzip_reader *reader, void *out, size_t size, size_t *count, struct error *error) {
    z_stream *stream = reader->stream;
    stream->next_out = out;
    stream->avail_out = (uInt)size;
    while (stream->avail_out && !reader->has_ended) {
        int result = inflate(stream, Z_NO_FLUSH);
        reader->has_ended = result == Z_STREAM_END;
        if (result == Z_BUF_ERROR) return error_set(error, ERROR_INVALID, "it is truncated; fetch it again");
        if (result != Z_OK && result != Z_STREAM_END)
            return error_set(error, ERROR_INVALID, "its compressed data is damaged");
    }
    *count = size - stream->avail_out;
    return true;
}
