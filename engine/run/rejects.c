#include "run/rejects.h"

static sm_status append(sm_rejects *rejects, sm_span bytes, sm_error *error)
{
    uint64_t offset = rejects->size;
    rejects->size += bytes.size;
    return rejects->file.is_stream ? sm_file_write(&rejects->file, bytes, error)
                                   : sm_file_write_at(&rejects->file, offset, bytes, error);
}

static sm_span heading(bool records_are_lines)
{
    return sm_span_of(records_are_lines ? "line,cause,file\n" : "record,cause,file\n");
}

static bool starts_with(sm_span text, sm_span start)
{
    return sm_span_equal((sm_span){ text.data, SM_MIN(text.size, start.size) }, start);
}

/* --if-exists does not cover this file, and a slip must not cost the user an input's .dbf or other data. */
static sm_status check_replaceable(const sm_file *file, sm_error *error)
{
    uint8_t first[32];
    sm_span text = { first, (size_t)SM_MIN(file->size, sizeof first) };
    SM_TRY(sm_file_read_at(file, 0, first, text.size, error));
    if (!text.size || starts_with(text, heading(true)) || starts_with(text, heading(false)))
        return SM_OK;
    return sm_fail(error, SM_ERROR_EXISTS, file->path,
                   "already exists and is not a list of rejects; give --rejects another name");
}

sm_status sm_rejects_open(sm_rejects *rejects, sm_job *job, bool records_are_lines, sm_error *error)
{
    sm_file *file = &rejects->file;
    SM_TRY(sm_file_open(file, &job->budget, job->options.rejects, SM_FILE_UPDATE, error));
    if (!file->is_stream && file->size < rejects->size)
        return sm_fail(error, SM_ERROR_DATA, file->path,
                       "has lost lines since the run that is being resumed; run again to start afresh");
    if (!file->is_stream) {
        SM_TRY(check_replaceable(file, error));
        SM_TRY(sm_file_truncate(file, rejects->size, error));
    }
    if (rejects->size)
        return SM_OK;
    return append(rejects, heading(records_are_lines), error);
}

sm_status sm_rejects_add(sm_rejects *rejects, const sm_batch *batch, const char *input, sm_error *error)
{
    sm_buffer lines = sm_buffer_on(&batch->job->budget);
    for (size_t i = 0; i < batch->rejects.size; i++) {
        if (batch->rejects.data[i] == '\n') {
            sm_buffer_byte(&lines, ',');
            sm_rejects_put_cell(&lines, input);
        }
        sm_buffer_byte(&lines, batch->rejects.data[i]);
    }
    sm_status status = lines.failed ? sm_fail_memory(error) : append(rejects, sm_buffer_span(&lines), error);
    sm_buffer_free(&lines);
    return status;
}
