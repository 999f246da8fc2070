#include "io/spool.h"

#define TRANSFER_BYTES (64 * SM_KIB) /* Few system calls, yet it stays in cache. */
#define FEW_BYTES (4 * SM_KIB)       /* Many spools never hold more. */
#define BLOCK_BYTES (32 * SM_KIB)

sm_spool sm_spool_on(sm_budget *budget, size_t memory, const char *folder)
{
    return (sm_spool){ .folder = folder,
                       .memory = memory,
                       .head = sm_buffer_on(budget),
                       .transfer = sm_buffer_on(budget),
                       .unwritten = sm_buffer_on(budget) };
}

static sm_status append_to_tail(sm_spool *spool, sm_span bytes, sm_error *error)
{
    sm_buffer *unwritten = &spool->unwritten;
    if (!spool->tail.path)
        SM_TRY(sm_file_open_temporary(&spool->tail, unwritten->budget, spool->folder, error));
    if (!sm_buffer_reserve(unwritten, BLOCK_BYTES - unwritten->size))
        return sm_fail_memory(error);
    uint64_t offset = spool->size - spool->head.size - unwritten->size;
    sm_span front;
    if (unwritten->size && sm_span_take(&bytes, BLOCK_BYTES - unwritten->size, 1, &front)) {
        sm_buffer_append(unwritten, front.data, front.size);
        SM_TRY(sm_file_write_at(&spool->tail, offset, sm_buffer_span(unwritten), error));
        offset += BLOCK_BYTES;
        unwritten->size = 0;
    }
    if (sm_span_take(&bytes, bytes.size / BLOCK_BYTES, BLOCK_BYTES, &front))
        SM_TRY(sm_file_write_at(&spool->tail, offset, front, error));
    sm_buffer_append(unwritten, bytes.data, bytes.size);
    return SM_OK;
}

sm_status sm_spool_append(sm_spool *spool, sm_span bytes, sm_error *error)
{
    sm_buffer *head = &spool->head;
    if (!bytes.size)
        return SM_OK;
    if (!spool->folder || (spool->size == head->size && bytes.size <= spool->memory - head->size)) {
        /* A little at first, and then all at once, as growing by steps would hold two large copies. */
        size_t room = head->size + bytes.size > FEW_BYTES ? spool->memory : SM_MIN(spool->memory, FEW_BYTES);
        if (head->capacity < room && !sm_buffer_reserve(head, room - head->size))
            return sm_fail_memory(error);
        sm_buffer_append(head, bytes.data, bytes.size);
        SM_TRY(sm_buffer_status(head, error));
    } else {
        SM_TRY(append_to_tail(spool, bytes, error));
    }
    spool->size += bytes.size;
    return SM_OK;
}

/* The part of a range that is in memory. */
static sm_span in_memory(const sm_spool *spool, uint64_t offset, uint64_t size)
{
    if (offset >= spool->head.size)
        return (sm_span){ NULL, 0 };
    return (sm_span){ spool->head.data + offset, (size_t)SM_MIN(size, spool->head.size - offset) };
}

sm_status sm_spool_read(const sm_spool *spool, uint64_t offset, void *into, size_t size, sm_error *error)
{
    sm_span held = in_memory(spool, offset, size);
    if (held.size)
        memcpy(into, held.data, held.size);
    uint64_t end = offset + size, written = spool->size - spool->unwritten.size;
    assert(end <= spool->size);
    size_t late = end > written ? (size_t)SM_MIN(end - written, size) : 0;
    if (late)
        memcpy((uint8_t *)into + size - late, spool->unwritten.data + (end - written) - late, late);
    return sm_file_read_at(&spool->tail, offset + held.size - spool->head.size, (uint8_t *)into + held.size,
                           size - held.size - late, error);
}

typedef sm_status receiver(void *to, sm_span bytes, sm_error *error);

static sm_status send(sm_spool *spool, uint64_t offset, uint64_t size, receiver *receive, void *to,
                      sm_error *error)
{
    sm_span held = in_memory(spool, offset, size);
    SM_TRY(receive(to, held, error));
    for (uint64_t done = held.size; done < size; done += TRANSFER_BYTES) {
        size_t step = (size_t)SM_MIN(TRANSFER_BYTES, size - done);
        uint8_t *transfer = sm_buffer_reserve(&spool->transfer, TRANSFER_BYTES);
        if (!transfer)
            return sm_fail_memory(error);
        SM_TRY(sm_spool_read(spool, offset + done, transfer, step, error));
        SM_TRY(receive(to, (sm_span){ transfer, step }, error));
    }
    return SM_OK;
}

static sm_status write_to_output(void *output, sm_span bytes, sm_error *error)
{
    return sm_output_write(output, bytes, error);
}

static sm_status append_to_spool(void *spool, sm_span bytes, sm_error *error)
{
    return sm_spool_append(spool, bytes, error);
}

sm_status sm_spool_copy(sm_spool *spool, uint64_t offset, uint64_t size, sm_output *to, sm_error *error)
{
    return send(spool, offset, size, write_to_output, to, error);
}

sm_status sm_spool_append_all(sm_spool *spool, sm_spool *from, sm_error *error)
{
    return send(from, 0, from->size, append_to_spool, spool, error);
}

void sm_spool_clear(sm_spool *spool)
{
    spool->head.size = spool->unwritten.size = 0;
    spool->size = 0;
}

void sm_spool_close(sm_spool *spool)
{
    sm_buffer_free(&spool->head);
    sm_buffer_free(&spool->transfer);
    sm_buffer_free(&spool->unwritten);
    sm_file_close(&spool->tail);
    spool->size = 0;
}
