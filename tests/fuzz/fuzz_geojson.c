/* Any bytes as GeoJSON, cut into tiny pieces. All WKB and text that come out must be well-formed.
 * The first byte picks the options. */
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/utf8.h"
#include "run/source.h"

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
        sm_span wkb = sm_column_get(&batch->geometry, row);
        copy.size = 0;
        require(!wkb.size || sm_wkb_import(wkb, &copy, &error) == SM_OK);
        require(sm_span_equal(wkb, sm_buffer_span(&copy)));
        for (size_t i = 0; i < batch->schema->count; i++) {
            sm_span value = sm_column_get(&batch->columns[i], row);
            require(batch->schema->fields[i].type != SM_TYPE_TEXT || sm_utf8_prefix(value) == value.size);
        }
    }
    sm_buffer_free(&copy);
}

static sm_status read_once(sm_job *job, const char *path, sm_hints *hints, sm_error *error)
{
    sm_source_request request = { .inputs = &path, .input_count = 1, .from = "geojsonseq", .hints = hints };
    sm_source *source;
    SM_TRY(sm_source_open(job, &request, &source, error));
    sm_feed *feed = sm_source_feed(source);
    const sm_batch *batch;
    sm_status status;
    while ((status = feed->next(feed, &batch, error)) == SM_OK && batch)
        check_batch(batch);
    if (status == SM_REDO && sm_source_scan(source, hints, error) != SM_OK)
        status = SM_ERROR_DATA;
    sm_source_close(source);
    return status;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (!size)
        return 0;
    int fd = memfd_create("input", 0);
    require(fd >= 0 && write(fd, data + 1, size - 1) == (ssize_t)(size - 1));
    char path[64];
    snprintf(path, sizeof path, "/proc/self/fd/%d", fd);

    sm_options options = SM_OPTIONS_INIT;
    options.threads = 1;
    options.flags = data[0] & 1 ? SM_SKIP_BAD_ROWS : 0;
    options.rest_as_map = data[0] & 2 ? "rest" : NULL;
    options.columns = data[0] & 4 ? "a,b" : NULL;
    options.column_types = data[0] & 8 ? "a=int32,b=date" : NULL;
    sm_job job;
    sm_error error;
    sm_status status = sm_job_begin(&job, &options, NULL, false, &error);
    require(status == SM_OK);
    job.plan.piece_bytes = 512;
    job.plan.layout_memory = 4096;
    sm_hints hints = { .fields.budget = &job.budget };
    for (int passes = 1; (status = read_once(&job, path, &hints, &error)) == SM_REDO; passes++)
        require(passes < 4);
    sm_schema_free(&hints.fields);
    sm_job_end(&job, status, &error);
    require(job.budget.used == 0);
    close(fd);
    return 0;
}
