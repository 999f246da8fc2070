/* Reads any bytes as a text format, in tiny pieces. All WKB and text that come out must be well-formed. */
#ifndef TEXT_INPUT_H
#define TEXT_INPUT_H

#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/utf8.h"
#include "run/source/source.h"

static void require(bool holds)
{
    if (!holds)
        abort();
}

static void check_batch(const sm_batch *batch)
{
    sm_error error;
    sm_buffer copy = sm_buffer_on(&batch->job->budget);
    for (size_t row = 0; row < batch->rows; row++) {
        sm_span wkb = batch->schema->has_geometry ? sm_column_get(&batch->geometry, row) : sm_span_of("");
        copy.size = 0;
        require(!wkb.size || sm_wkb_import(wkb, &copy, NULL, &error) == SM_OK);
        require(sm_span_equal(wkb, sm_buffer_span(&copy)));
        for (size_t i = 0; i < batch->schema->count; i++) {
            sm_span value = sm_column_get(&batch->columns[i], row);
            require(batch->schema->fields[i].type != SM_TYPE_TEXT || sm_utf8_prefix(value) == value.size);
        }
    }
    sm_buffer_free(&copy);
}

static sm_status read_once(sm_job *job, const char *path, sm_widenings *widenings, sm_error *error)
{
    sm_source_request request = { .input.path = path, .from = job->options.from, .widenings = widenings };
    sm_source *source;
    SM_TRY(sm_source_open(job, &request, &source, error));
    sm_iterator *feed = sm_source_iterator(source);
    const sm_batch *batch;
    sm_status status;
    while ((status = feed->next(feed, &batch, error)) == SM_OK && batch)
        check_batch(batch);
    if (status == SM_REDO && sm_source_scan(source, widenings, error) != SM_OK)
        status = SM_ERROR_DATA;
    sm_source_close(source);
    return status;
}

static void read_text(const uint8_t *data, size_t size, sm_options *options)
{
    int fd = memfd_create("input", 0);
    require(fd >= 0 && write(fd, data, size) == (ssize_t)size);
    char path[64];
    snprintf(path, sizeof path, "/proc/self/fd/%d", fd);

    options->threads = 1;
    sm_job job;
    sm_error error;
    sm_status status = sm_job_begin(&job, options, NULL, false, &error);
    require(status == SM_OK);
    job.plan.piece_bytes = 512;
    job.plan.layout_memory = 4096;
    sm_widenings widenings = { .fields.budget = &job.budget };
    for (int passes = 1; (status = read_once(&job, path, &widenings, &error)) == SM_REDO; passes++)
        require(passes < 4);
    sm_schema_free(&widenings.fields);
    sm_job_end(&job, status, &error);
    require(job.budget.used == 0);
    close(fd);
}

#endif
