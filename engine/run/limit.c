#include "run/limit.h"

#include "model/batch_split.h"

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
    if (!room) {
        sm_stages_end_at(stages, last_record);
        sm_rejects_split(&batch->rejects, last_record + 1, NULL);
    }
    return SM_OK;
}
