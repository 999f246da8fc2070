#include "run/rejects.h"

static sm_status append(sm_rejects *rejects, sm_span bytes, sm_error *error)
{
    uint64_t offset = rejects->size;
    rejects->size += bytes.size;
    return rejects->file.is_stream ? sm_file_write(&rejects->file, bytes, error)
                                   : sm_file_write_at(&rejects->file, offset, bytes, error);
}

sm_status sm_rejects_open(sm_rejects *rejects, sm_job *job, bool records_are_lines, sm_error *error)
{
    sm_file *file = &rejects->file;
    SM_TRY(sm_file_open(file, &job->budget, job->options.rejects, SM_FILE_UPDATE, error));
    if (!file->is_stream && file->size < rejects->size)
        return sm_fail(error, SM_ERROR_DATA, file->path,
                       "has lost lines since the run that is being resumed; run again to start afresh");
    if (!file->is_stream)
        SM_TRY(sm_file_truncate(file, rejects->size, error));
    if (rejects->size)
        return SM_OK;
    return append(rejects, sm_span_of(records_are_lines ? "line,cause,file\n" : "record,cause,file\n"),
                  error);
}

sm_status sm_rejects_add(sm_rejects *rejects, const sm_batch *batch, const char *input, sm_error *error)
{
    sm_buffer lines = sm_buffer_on(&batch->job->budget);
    for (size_t i = 0; i < batch->rejects.size; i++) {
        if (batch->rejects.data[i] == '\n') {
            sm_buffer_text(&lines, ",\"");
            for (const char *at = input; *at; at++)
                sm_buffer_append(&lines, *at == '"' ? "\"\"" : at, *at == '"' ? 2 : 1);
            sm_buffer_byte(&lines, '"');
        }
        sm_buffer_byte(&lines, batch->rejects.data[i]);
    }
    sm_status status = lines.failed ? sm_fail_memory(error) : append(rejects, sm_buffer_span(&lines), error);
    sm_buffer_free(&lines);
    return status;
}
