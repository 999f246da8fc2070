#include "model/writer.h"

sm_status sm_writer_open(sm_job *job, const sm_writer_ops *ops, const sm_write_request *request,
                         sm_writer **opened, sm_error *error)
{
    sm_writer *writer = *opened = sm_alloc(&job->budget, ops->writer_size);
    if (!writer)
        return sm_fail_memory(error);
    *writer = (sm_writer){ .ops = ops, .job = job, .request = *request };
    sm_status status = ops->open(writer, error);
    if (status != SM_OK) {
        sm_writer_close(writer);
        *opened = NULL;
    }
    return status;
}

void sm_writer_close(sm_writer *writer)
{
    if (!writer)
        return;
    writer->ops->close(writer);
    sm_free(&writer->job->budget, writer);
}
