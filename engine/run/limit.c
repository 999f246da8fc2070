#include "run/limit.h"

#include "base/number.h"

/* Each line starts with its record. */
static void forget_rejects_after(sm_buffer *rejects, uint64_t last_record)
{
    size_t kept = 0;
    for (size_t at = 0; at < rejects->size;) {
        const uint8_t *line = rejects->data + at, *end = memchr(line, '\n', rejects->size - at);
        size_t size = (size_t)(end - line) + 1;
        int64_t record = 0;
        sm_parse_int64((sm_span){ line, size }, &record);
        if ((uint64_t)record <= last_record) {
            memmove(rejects->data + kept, line, size);
            kept += size;
        }
        at += size;
    }
    rejects->size = kept;
}

sm_status sm_limit_rows(sm_batch *batch, uint64_t room, sm_stage *stages, sm_error *error)
{
    size_t end = 0;
    for (; end < batch->rows && room; end++)
        room -= batch->fates[end] == SM_ROW_KEPT;
    uint64_t last_record = room ? UINT64_MAX : batch->records[end - 1];
    if (batch->fault.status != SM_OK && batch->fault.line + batch->fault.record <= last_record) {
        *error = batch->fault;
        return SM_ERROR_DATA;
    }
    if (end < batch->rows)
        memset(batch->fates + end, SM_ROW_PASSED, batch->rows - end);
    if (!room)
        sm_stages_end_at(stages, last_record);
    forget_rejects_after(&batch->rejects, last_record);
    return SM_OK;
}
