#include "pmtiles/write/packer.h"

#include <xxhash.h>

#include "base/crc32.h"

#define SEGMENT_BYTES (192 * SM_KIB)
#define TASK_BYTES (64 * SM_KIB) /* At least, unless the zoom ends. */
#define BREAK_BYTES (2 * SM_KIB) /* A smaller segment does not pay for codes of its own. */
#define WRITE_BYTES (128 * SM_KIB)
#define SHARED_BLOBS 8192
#define GZIP_HEADER "\x1F\x8B\x08\0\0\0\0\0\0\xFF"

struct sm_shared_blob {
    XXH128_hash_t hash;
    uint64_t offset;
    uint32_t size;
};

typedef struct {
    size_t plain_end, packed_end;
    bool is_first, is_last, may_repeat;
    uint32_t crc, plain_size, run; /* These and the id are of a tile that ends here. */
    uint64_t id;
} segment;

typedef struct {
    sm_task task;
    sm_packer *packer;
    sm_buffer plain, packed, segments;
    size_t segment_start;
    sm_status status;
    sm_error error;
} packer_slot;

/* ---- On the workers ---- */

static sm_status pack_segment(sm_deflater *deflater, const segment *one, sm_span plain, sm_buffer *into,
                              sm_error *error)
{
    if (one->is_first)
        sm_buffer_append(into, GZIP_HEADER, sizeof GZIP_HEADER - 1);
    SM_TRY(sm_deflate_chunk(deflater, plain, one->is_last, into, error));
    if (one->is_last) {
        sm_buffer_u32(into, one->crc);
        sm_buffer_u32(into, one->plain_size);
    }
    return sm_buffer_status(into, error);
}

static void run_slot(sm_task *task, size_t thread)
{
    packer_slot *slot = (packer_slot *)task;
    segment *segments = (void *)slot->segments.data;
    size_t count = slot->segments.size / sizeof *segments;
    for (size_t i = 0, start = 0; i < count && slot->status == SM_OK; start = segments[i++].plain_end) {
        sm_span plain = { slot->plain.data + start, segments[i].plain_end - start };
        slot->status =
            pack_segment(slot->packer->deflaters[thread], &segments[i], plain, &slot->packed, &slot->error);
        segments[i].packed_end = slot->packed.size;
    }
}

/* ---- Into the archive ---- */

static sm_status flush_pending(sm_packer *packer, sm_error *error)
{
    SM_TRY(sm_buffer_status(&packer->pending, error));
    sm_span bytes = sm_buffer_span(&packer->pending);
    uint64_t offset = SM_PMTILES_FRONT + packer->totals.size - bytes.size;
    packer->pending.size = 0;
    packer->totals.crc = bytes.size ? sm_crc32((uint32_t)packer->totals.crc, bytes) : packer->totals.crc;
    SM_TRY(sm_file_write_at(packer->file, offset, bytes, error));
    sm_file_pace_writeback(packer->file, &packer->written_back, offset + bytes.size);
    return SM_OK;
}

static sm_status flush_entry(sm_packer *packer, sm_error *error)
{
    if (!packer->entry.run)
        return SM_OK;
    packer->totals.entries++;
    packer->totals.tiles += packer->entry.run;
    return sm_spool_append(&packer->entries,
                           (sm_span){ (const uint8_t *)&packer->entry, sizeof packer->entry }, error);
}

static sm_status add_entry(sm_packer *packer, sm_pmtiles_entry entry, sm_error *error)
{
    sm_pmtiles_entry *last = &packer->entry;
    if (last->run && last->id + last->run == entry.id && last->offset == entry.offset &&
        entry.run <= INT32_MAX - last->run) {
        last->run += entry.run;
        return SM_OK;
    }
    SM_TRY(flush_entry(packer, error));
    *last = entry;
    return SM_OK;
}

/* The blob with these bytes that was stored before; or NULL, and then they are noted as the next one. */
static const sm_shared_blob *find_shared(const sm_packer *packer, sm_span bytes)
{
    XXH128_hash_t hash = XXH3_128bits(bytes.data, bytes.size);
    sm_shared_blob *blob = &packer->shared[hash.low64 % SHARED_BLOBS];
    if (blob->size == bytes.size && XXH128_isEqual(blob->hash, hash))
        return blob;
    *blob = (sm_shared_blob){ .hash = hash, .offset = packer->totals.size, .size = (uint32_t)bytes.size };
    return NULL;
}

static sm_status take_segment(sm_packer *packer, const segment *one, sm_span packed, size_t plain_size,
                              sm_error *error)
{
    packer->packed_size = (one->is_first ? 0 : packer->packed_size) + packed.size;
    packer->packed_plain_size = (one->is_first ? 0 : packer->packed_plain_size) + plain_size;
    packer->largest = SM_MAX(packer->largest, packer->packed_size);
    if (one->may_repeat)
        packer->largest_repeating = SM_MAX(packer->largest_repeating, packer->packed_size);
    packer->is_over_limit = packer->largest > packer->limit;
    if (packer->largest > UINT32_MAX)
        return sm_fail(error, SM_ERROR_UNSUPPORTED, NULL, "a tile would pass 4 GiB; raise --max-zoom");
    const sm_shared_blob *shared = one->is_first && one->may_repeat ? find_shared(packer, packed) : NULL;
    if (!shared) {
        sm_buffer_append(&packer->pending, packed.data, packed.size);
        packer->totals.size += packed.size;
        packer->totals.blobs += one->is_last;
    }
    if (packer->pending.size >= WRITE_BYTES)
        SM_TRY(flush_pending(packer, error));
    if (!one->is_last)
        return SM_OK;
    sm_pmtiles_entry entry = { .id = one->id,
                               .offset = shared ? shared->offset : packer->totals.size - packer->packed_size,
                               .size = (uint32_t)packer->packed_size,
                               .run = one->run };
    return add_entry(packer, entry, error);
}

static sm_status take_oldest(sm_packer *packer, sm_error *error)
{
    packer_slot *slot = sm_task_queue_await(&packer->queue);
    if (slot->status != SM_OK) {
        *error = slot->error;
        return slot->status;
    }
    const segment *segments = (const void *)slot->segments.data, *before = &(segment){ 0 };
    for (size_t i = 0; !packer->is_over_limit && i < slot->segments.size / sizeof *segments; i++) {
        sm_span packed = { slot->packed.data + before->packed_end,
                           segments[i].packed_end - before->packed_end };
        SM_TRY(take_segment(packer, &segments[i], packed, segments[i].plain_end - before->plain_end, error));
        before = &segments[i];
    }
    slot->plain.size = slot->packed.size = slot->segments.size = slot->segment_start = 0;
    sm_task_queue_pop(&packer->queue);
    return SM_OK;
}

/* ---- From the caller ---- */

sm_status sm_packer_open(sm_packer *packer, sm_error *error)
{
    sm_job *job = packer->job;
    size_t threads = job->plan.threads;
    packer->entries = sm_spool_on(&job->budget, 64 * SM_KIB, job->temp_dir);
    packer->pending = sm_buffer_on(&job->budget);
    packer->shared = sm_alloc_array(&job->budget, SHARED_BLOBS, sizeof *packer->shared);
    packer->deflaters = (sm_deflater **)sm_alloc_array(&job->budget, threads, sizeof(sm_deflater *));
    if (!packer->shared || !packer->deflaters)
        return sm_fail_memory(error);
    for (size_t i = 0; i < threads; i++)
        if (!(packer->deflaters[i] = sm_deflater_new(&job->budget)))
            return sm_fail_memory(error);
    SM_TRY(sm_task_queue_open(&packer->queue, &job->budget, job->workers, job->plan.pieces_ahead,
                              sizeof(packer_slot), (sm_task){ .run = run_slot }, error));
    for (size_t i = 0; i < packer->queue.capacity; i++) {
        packer_slot *slot = sm_task_queue_at(&packer->queue, i);
        slot->packer = packer;
        slot->plain = slot->packed = slot->segments = sm_buffer_on(&job->budget);
    }
    return SM_OK;
}

static packer_slot *open_slot(const sm_packer *packer)
{
    return sm_task_queue_at(&packer->queue, packer->queue.count);
}

static sm_status end_segment(sm_packer *packer, segment ended, sm_error *error)
{
    packer_slot *slot = open_slot(packer);
    ended.plain_end = slot->segment_start = slot->plain.size;
    ended.is_first = !packer->is_in_tile;
    packer->is_in_tile = !ended.is_last;
    sm_buffer_append(&slot->segments, &ended, sizeof ended);
    if (slot->segments.failed || slot->plain.failed)
        return sm_fail_memory(error);
    if (slot->plain.size < TASK_BYTES)
        return SM_OK;
    sm_task_queue_push(&packer->queue, true);
    return sm_task_queue_is_full(&packer->queue) ? take_oldest(packer, error) : SM_OK;
}

sm_status sm_packer_write(sm_packer *packer, sm_span bytes, sm_error *error)
{
    packer->plain_size += bytes.size;
    while (bytes.size && !packer->is_over_limit) {
        packer_slot *slot = open_slot(packer);
        size_t room = SEGMENT_BYTES - (slot->plain.size - slot->segment_start);
        sm_span taken = { 0 };
        (void)sm_span_take(&bytes, SM_MIN(bytes.size, room), 1, &taken);
        if (!slot->plain.data && !sm_buffer_reserve(&slot->plain, SEGMENT_BYTES + TASK_BYTES))
            return sm_fail_memory(error);
        sm_buffer_append(&slot->plain, taken.data, taken.size);
        packer->crc = sm_crc32(packer->crc, taken);
        if (bytes.size)
            SM_TRY(end_segment(packer, (segment){ 0 }, error));
    }
    return SM_OK;
}

sm_status sm_packer_break(sm_packer *packer, sm_error *error)
{
    const packer_slot *slot = open_slot(packer);
    if (packer->is_over_limit || slot->plain.size - slot->segment_start < BREAK_BYTES)
        return SM_OK;
    return end_segment(packer, (segment){ 0 }, error);
}

sm_status sm_packer_end_tile(sm_packer *packer, uint64_t id, uint32_t run, bool may_repeat, sm_error *error)
{
    segment last = { .is_last = true,
                     .may_repeat = may_repeat,
                     .crc = packer->crc,
                     .plain_size = (uint32_t)packer->plain_size,
                     .run = run,
                     .id = id };
    packer->largest_plain = SM_MAX(packer->largest_plain, packer->plain_size);
    if (may_repeat)
        packer->largest_repeating_plain = SM_MAX(packer->largest_repeating_plain, packer->plain_size);
    packer->plain_size = packer->crc = 0;
    return packer->is_over_limit ? SM_OK : end_segment(packer, last, error);
}

sm_status sm_packer_finish(sm_packer *packer, sm_error *error)
{
    if (!packer->is_over_limit && open_slot(packer)->segments.size)
        sm_task_queue_push(&packer->queue, true);
    while (packer->queue.count && !packer->is_over_limit)
        SM_TRY(take_oldest(packer, error));
    if (packer->is_over_limit) {
        /* Only the first such tile is sure to have been compressed, whatever the number of threads. */
        double ratio = (double)packer->packed_size / (double)packer->packed_plain_size;
        packer->largest = SM_MAX(packer->largest, (uint64_t)(ratio * (double)packer->largest_plain));
        return SM_OK;
    }
    SM_TRY(flush_pending(packer, error));
    return flush_entry(packer, error);
}

void sm_packer_close(sm_packer *packer)
{
    sm_budget *budget = &packer->job->budget;
    sm_task_queue_cancel(&packer->queue);
    for (size_t i = 0; i < packer->queue.capacity; i++) {
        packer_slot *slot = sm_task_queue_at(&packer->queue, i);
        sm_buffer_free(&slot->plain);
        sm_buffer_free(&slot->packed);
        sm_buffer_free(&slot->segments);
    }
    sm_task_queue_close(&packer->queue, budget);
    for (size_t i = 0; packer->deflaters && i < packer->job->plan.threads; i++)
        sm_deflater_free(packer->deflaters[i]);
    sm_free(budget, (void *)packer->deflaters);
    sm_free(budget, packer->shared);
    sm_buffer_free(&packer->pending);
    sm_spool_close(&packer->entries);
}
