#include "io/zip_writer.h"

#include <zlib.h>

#include "base/crc32.h"
#include "base/deflater.h"
#include "base/task_queue.h"

#define CHUNK_BYTES (256 * SM_KIB)

/* One thread's. */
typedef struct {
    sm_deflater *deflater;
    uint8_t *plain;
} workspace;

typedef struct {
    const sm_zip_target *target;
    sm_budget *budget;
    workspace *workspaces;
    sm_task_queue chunks;
    sm_buffer header, directory;
} packer;

typedef struct {
    sm_task task;
    const packer *packer;
    const sm_zip_source *source;
    uint64_t offset;
    size_t size;
    uint32_t crc;
    sm_buffer packed;
    sm_status status;
    sm_error error;
} chunk;

static void put(sm_buffer *into, uint64_t value, size_t size)
{
    sm_buffer_append(into, &value, size);
}

static sm_status pack_chunk(chunk *c, workspace *own, sm_error *error)
{
    if (!own->plain && (own->plain = sm_alloc(c->packer->budget, CHUNK_BYTES)))
        own->deflater = sm_deflater_new(c->packer->budget);
    if (!own->deflater)
        return sm_fail_memory(error);
    sm_span plain = { own->plain, c->size };
    SM_TRY(sm_file_read_at(c->source->file, c->offset, own->plain, c->size, error));
    c->crc = sm_crc32(0, plain);
    c->packed.size = 0;
    return sm_deflate_chunk(own->deflater, plain, c->offset + c->size == c->source->size, &c->packed, error);
}

static void run_chunk(sm_task *task, size_t thread)
{
    chunk *c = (chunk *)task;
    c->status = pack_chunk(c, &c->packer->workspaces[thread], &c->error);
}

static sm_status write_oldest_chunk(packer *p, uint32_t *crc, sm_error *error)
{
    const chunk *c = sm_task_queue_await(&p->chunks);
    sm_task_queue_pop(&p->chunks);
    if (c->status != SM_OK) {
        *error = c->error;
        return c->status;
    }
    *crc = (uint32_t)crc32_combine(*crc, c->crc, (z_off_t)c->size);
    SM_TRY(sm_output_write(p->target->archive, sm_buffer_span(&c->packed), error));
    double fraction = (double)(c->offset + c->size) / (double)SM_MAX(c->source->size, 1);
    return p->target->progress(p->target->context, fraction, error);
}

static sm_status pack_contents(packer *p, const sm_zip_source *source, uint32_t *crc, sm_error *error)
{
    uint64_t offset = 0;
    do {
        if (sm_task_queue_is_full(&p->chunks))
            SM_TRY(write_oldest_chunk(p, crc, error));
        chunk *c = sm_task_queue_at(&p->chunks, p->chunks.count);
        c->packer = p;
        c->packed.budget = p->budget;
        c->source = source;
        c->offset = offset;
        c->size = (size_t)SM_MIN(CHUNK_BYTES, source->size - offset);
        offset += c->size;
        sm_task_queue_push(&p->chunks, true);
    } while (offset < source->size);
    while (p->chunks.count)
        SM_TRY(write_oldest_chunk(p, crc, error));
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
    sm_output *archive = p->target->archive;
    uint64_t start = sm_output_position(archive), contents = start + HEADER_SIZE + strlen(source->name);
    uint32_t crc = 0;
    bool is_far = start >= UINT32_MAX;
    SM_TRY(sm_output_seek(archive, contents, error));
    SM_TRY(pack_contents(p, source, &crc, error));
    uint64_t packed = sm_output_position(archive) - contents;
    p->header.size = 0;
    sm_buffer_text(&p->header, "PK\3\4");
    put_facts(&p->header, source, crc, packed, is_far);
    put(&p->header, 0, 2);
    sm_buffer_text(&p->header, source->name);

    sm_buffer *entry = &p->directory;
    sm_buffer_text(entry, "PK\1\2");
    put(entry, MADE_ON_UNIX, 2);
    put_facts(entry, source, crc, packed, is_far);
    put(entry, is_far ? 12 : 0, 8); /* The size of the extra; then no comment, disk or inner attributes. */
    put(entry, (uint64_t)READABLE_FILE << 16, 4);
    put(entry, SM_MIN(start, UINT32_MAX), 4);
    sm_buffer_text(entry, source->name);
    if (is_far) {
        put(entry, 1 | 8 << 16, 4);
        put(entry, start, 8);
    }
    SM_TRY(sm_buffer_status(&p->header, error));
    return sm_output_patch(archive, start, sm_buffer_span(&p->header), error);
}

static sm_status end_archive(packer *p, size_t count, sm_error *error)
{
    sm_buffer *end = &p->directory;
    uint64_t start = sm_output_position(p->target->archive), size = end->size;
    if (start >= UINT32_MAX) {
        sm_buffer_text(end, "PK\6\6");
        const uint64_t fields[][2] = { { 44, 8 },         { 45, 2 },           { 45, 2 },   { 0, 8 },
                                       { count, 8 },      { count, 8 },        { size, 8 }, { start, 8 },
                                       { 0x07064B50, 8 }, { start + size, 8 }, { 1, 4 } };
        for (size_t i = 0; i < SM_COUNT(fields); i++) /* The ZIP64 record, and its locator. */
            put(end, fields[i][0], (size_t)fields[i][1]);
    }
    sm_buffer_text(end, "PK\5\6");
    put(end, 0, 4);
    put(end, count | count << 16, 4);
    put(end, size, 4);
    put(end, SM_MIN(start, UINT32_MAX), 6); /* And no comment. */
    SM_TRY(sm_buffer_status(end, error));
    return sm_output_write(p->target->archive, sm_buffer_span(end), error);
}

static sm_status write_archive(packer *p, const sm_zip_source *sources, size_t count, sm_error *error)
{
    const sm_zip_target *target = p->target;
    if (!(p->workspaces = sm_alloc_array(p->budget, target->threads, sizeof *p->workspaces)))
        return sm_fail_memory(error);
    SM_TRY(sm_task_queue_open(&p->chunks, p->budget, target->workers, 2 * target->threads - 1, sizeof(chunk),
                              (sm_task){ .run = run_chunk }, error));
    for (size_t i = 0; i < count; i++)
        SM_TRY(add_member(p, &sources[i], error));
    return end_archive(p, count, error);
}

sm_status sm_zip_write(const sm_zip_target *target, const sm_zip_source *sources, size_t count,
                       sm_error *error)
{
    sm_budget *budget = sm_output_file(target->archive)->budget;
    packer p = {
        .target = target, .budget = budget, .header = sm_buffer_on(budget), .directory = sm_buffer_on(budget)
    };
    sm_status status = write_archive(&p, sources, count, error);
    sm_task_queue_cancel(&p.chunks);
    for (size_t i = 0; i < p.chunks.capacity; i++)
        sm_buffer_free(&((chunk *)sm_task_queue_at(&p.chunks, i))->packed);
    sm_task_queue_close(&p.chunks, budget);
    for (size_t i = 0; p.workspaces && i < target->threads; i++) {
        sm_deflater_free(p.workspaces[i].deflater);
        sm_free(budget, p.workspaces[i].plain);
    }
    sm_free(budget, p.workspaces);
    sm_buffer_free(&p.header);
    sm_buffer_free(&p.directory);
    return status;
}
