#include "io/zip_writer.h"

#include "base/buffer.h"
#include "base/codecs.h"
#include "base/crc32.h"

/* Each chunk is deflated alone and ends on a whole byte, so that chunks can simply be joined. */
#define CHUNK_BYTES (256 * SM_KIB)
#define PACKED_BYTES (CHUNK_BYTES + SM_KIB)
#define LEVEL 3 /* On coordinates, higher levels take far longer and gain a few percent. */
#define MOST_CHUNKS 8

typedef struct {
    z_stream stream;
    bool is_open, is_last;
    uint8_t *plain; /* Room for the packed bytes follows. */
    size_t size;
} chunk;

typedef struct {
    const sm_zip_target *target;
    chunk chunks[MOST_CHUNKS];
    uint64_t position;
    sm_buffer header, directory;
} packer;

static void put(sm_buffer *into, uint64_t value, size_t size)
{
    sm_buffer_append(into, &value, size);
}

static void pack_chunk(void *context, size_t item, size_t thread)
{
    (void)thread;
    chunk *c = (chunk *)context + item;
    deflateReset(&c->stream);
    c->stream.next_in = c->plain;
    c->stream.avail_in = (uInt)c->size;
    c->stream.next_out = c->plain + CHUNK_BYTES;
    c->stream.avail_out = PACKED_BYTES;
    deflate(&c->stream, c->is_last ? Z_FINISH : Z_SYNC_FLUSH);
}

static sm_status emit(packer *p, sm_span bytes, sm_error *error)
{
    p->position += bytes.size;
    return sm_file_write_at(p->target->archive, p->position - bytes.size, bytes, error);
}

static sm_status load_chunk(packer *p, chunk *c, const sm_zip_source *source, uint64_t done, sm_error *error)
{
    sm_budget *budget = p->header.budget;
    if (!c->is_open) {
        c->stream = sm_zlib_stream(budget);
        c->plain = sm_alloc(budget, CHUNK_BYTES + PACKED_BYTES);
        c->is_open = c->plain &&
                     deflateInit2(&c->stream, LEVEL, Z_DEFLATED, -MAX_WBITS, 8, Z_DEFAULT_STRATEGY) == Z_OK;
        if (!c->is_open)
            return sm_fail_memory(error);
    }
    c->size = (size_t)SM_MIN(CHUNK_BYTES, source->size - done);
    c->is_last = done + c->size == source->size;
    return sm_file_read_at(source->file, done, c->plain, c->size, error);
}

static sm_status pack_contents(packer *p, const sm_zip_source *source, uint32_t *crc, sm_error *error)
{
    const sm_zip_target *target = p->target;
    uint64_t done = 0;
    for (bool is_over = false; !is_over;) {
        size_t count = 0;
        for (chunk *c = p->chunks; !is_over && count < SM_MIN(target->threads, MOST_CHUNKS); c++, count++) {
            SM_TRY(load_chunk(p, c, source, done, error));
            *crc = sm_crc32(*crc, (sm_span){ c->plain, c->size });
            done += c->size;
            is_over = c->is_last;
        }
        sm_workers_for_each(target->workers, count, pack_chunk, p->chunks);
        for (const chunk *c = p->chunks; c < p->chunks + count; c++)
            SM_TRY(emit(p, (sm_span){ c->plain + CHUNK_BYTES, c->stream.total_out }, error));
        SM_TRY(target->progress(target->context, (double)done / (double)SM_MAX(source->size, 1), error));
    }
    return SM_OK;
}

/* What a member's header and its entry in the directory share, up to the size of the name. */
static void put_facts(sm_buffer *into, const sm_zip_source *source, uint32_t crc, uint64_t packed,
                      bool is_far)
{
    enum { NAME_IS_UTF8 = 0x800, FIRST_DAY_OF_1980 = 0x21 };
    put(into, is_far ? 45 : 20, 2); /* The version that it takes to read it. */
    put(into, NAME_IS_UTF8, 2);
    put(into, Z_DEFLATED, 4); /* And midnight. */
    put(into, FIRST_DAY_OF_1980, 2);
    put(into, crc, 4);
    put(into, packed, 4);
    put(into, source->size, 4);
    put(into, strlen(source->name), 2);
}

static sm_status add_member(packer *p, const sm_zip_source *source, sm_error *error)
{
    enum { HEADER_SIZE = 30, MADE_ON_UNIX = 0x300 + 45, READABLE_FILE = 0100644 };
    uint64_t start = p->position, contents = p->position += HEADER_SIZE + strlen(source->name);
    uint32_t crc = 0;
    bool is_far = start >= UINT32_MAX;
    SM_TRY(pack_contents(p, source, &crc, error));
    p->header.size = 0;
    sm_buffer_text(&p->header, "PK\3\4");
    put_facts(&p->header, source, crc, p->position - contents, is_far);
    put(&p->header, 0, 2);
    sm_buffer_text(&p->header, source->name);

    sm_buffer *entry = &p->directory;
    sm_buffer_text(entry, "PK\1\2");
    put(entry, MADE_ON_UNIX, 2);
    put_facts(entry, source, crc, p->position - contents, is_far);
    put(entry, is_far ? 12 : 0, 8); /* The size of the extra; then no comment, disk or inner attributes. */
    put(entry, (uint64_t)READABLE_FILE << 16, 4);
    put(entry, SM_MIN(start, UINT32_MAX), 4);
    sm_buffer_text(entry, source->name);
    if (is_far) {
        put(entry, 1 | 8 << 16, 4);
        put(entry, start, 8);
    }
    SM_TRY(sm_buffer_status(&p->header, error));
    return sm_file_write_at(p->target->archive, start, sm_buffer_span(&p->header), error);
}

static sm_status end_archive(packer *p, size_t count, sm_error *error)
{
    sm_buffer *end = &p->directory;
    uint64_t size = end->size;
    if (p->position >= UINT32_MAX) {
        sm_buffer_text(end, "PK\6\6");
        const uint64_t fields[][2] = {
            { 44, 8 },    { 45, 2 },   { 45, 2 },          { 0, 8 },          { count, 8 },
            { count, 8 }, { size, 8 }, { p->position, 8 }, { 0x07064B50, 8 }, { p->position + size, 8 },
            { 1, 4 }
        };
        for (size_t i = 0; i < SM_COUNT(fields); i++) /* The ZIP64 record, and its locator. */
            put(end, fields[i][0], (size_t)fields[i][1]);
    }
    sm_buffer_text(end, "PK\5\6");
    put(end, 0, 4);
    put(end, count | count << 16, 4);
    put(end, size, 4);
    put(end, SM_MIN(p->position, UINT32_MAX), 6); /* And no comment. */
    SM_TRY(sm_buffer_status(end, error));
    return emit(p, sm_buffer_span(end), error);
}

sm_status sm_zip_write(const sm_zip_target *target, const sm_zip_source *sources, size_t count,
                       uint64_t *size, sm_error *error)
{
    sm_budget *budget = target->archive->budget;
    packer p = { .target = target, .header = sm_buffer_on(budget), .directory = sm_buffer_on(budget) };
    sm_status status = SM_OK;
    for (size_t i = 0; status == SM_OK && i < count; i++)
        status = add_member(&p, &sources[i], error);
    if (status == SM_OK)
        status = end_archive(&p, count, error);
    *size = p.position;
    for (chunk *c = p.chunks; c < p.chunks + MOST_CHUNKS; c++) {
        if (c->is_open)
            deflateEnd(&c->stream);
        sm_free(budget, c->plain);
    }
    sm_buffer_free(&p.header);
    sm_buffer_free(&p.directory);
    return status;
}
