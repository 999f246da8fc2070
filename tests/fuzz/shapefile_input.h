/* Reads files that a fuzzer made as a shapefile set or a geodatabase, and checks what the reader promises of
 * its batches. */
#ifndef SM_TESTS_SHAPEFILE_INPUT_H
#define SM_TESTS_SHAPEFILE_INPUT_H

#include <assert.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/utf8.h"
#include "run/source/source.h"

static char folder[] = "/tmp/shapemill-fuzz-XXXXXX";

static void remove_folder(void)
{
    rmdir(folder);
}

static const char *path_of(const char *name)
{
    static char path[sizeof folder + 32];
    static bool made;
    if (!made && (made = mkdtemp(folder)))
        atexit(remove_folder);
    snprintf(path, sizeof path, "%s/%s", folder, name);
    return path;
}

static void check_batch(const sm_batch *batch)
{
    sm_buffer copy = sm_buffer_on(&batch->job->budget);
    for (size_t row = 0; row < batch->rows; row++) {
        for (size_t i = 0; i < batch->schema->count; i++) {
            sm_span value = sm_column_get(&batch->columns[i], row);
            assert(batch->columns[i].valid[row] <= 1);
            assert(batch->schema->fields[i].type != SM_TYPE_TEXT || sm_utf8_prefix(value) == value.size);
        }
        if (!batch->schema->has_geometry || !batch->geometry.valid[row])
            continue;
        sm_span wkb = sm_column_get(&batch->geometry, row);
        sm_error error;
        copy.size = 0;
        assert(sm_wkb_import(wkb, &copy, NULL, &error) == SM_OK && copy.size == wkb.size);
        for (sm_wkb_runs runs = sm_wkb_walk(wkb); sm_wkb_next_run(&runs);) {
            const uint8_t *last = runs.vertices + (runs.count - 1) * runs.stride;
            assert(sm_wkb_kind(runs.code) != SM_WKB_LINESTRING || runs.count >= 2);
            assert(sm_wkb_kind(runs.code) != SM_WKB_POLYGON || runs.count >= 4);
            assert(sm_wkb_kind(runs.code) != SM_WKB_POLYGON ||
                   !islessgreater(sm_load_f64(last), sm_load_f64(runs.vertices)));
        }
    }
    sm_buffer_free(&copy);
}

static sm_status read_pass(sm_job *job, const char *path, sm_widenings *widenings, sm_error *error)
{
    sm_source_request request = { .input.path = path, .widenings = widenings };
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

/* Writes the files, and reads `source`, which is empty for their folder. All but the last start with their
 * size, as a uint16_t; an empty one is left out. */
static void read_files(sm_span input, const char *const *names, size_t count, const char *source,
                       sm_options options)
{
    for (size_t i = 0; i < count; i++) {
        sm_span size, content = input;
        if (i + 1 < count && sm_span_take(&input, 1, 2, &size))
            sm_span_take(&input, SM_MIN(sm_load_u16(size.data), input.size), 1, &content);
        FILE *file = content.size ? fopen(path_of(names[i]), "wb") : NULL;
        if (file) {
            fwrite(content.data, 1, content.size, file);
            fclose(file);
        }
    }
    options.struct_size = sizeof options;
    options.threads = 1;
    options.flags = SM_SKIP_BAD_ROWS;
    sm_job job;
    sm_error error;
    sm_status status = sm_job_begin(&job, &options, path_of(source), false, &error);
    sm_widenings widenings = { .fields.budget = &job.budget };
    for (bool again = status == SM_OK; again; again = status == SM_REDO)
        status = read_pass(&job, path_of(source), &widenings, &error);
    sm_schema_free(&widenings.fields);
    sm_job_end(&job, status, &error);
    assert(job.budget.used == 0);
    for (size_t i = 0; i < count; i++)
        unlink(path_of(names[i]));
}

#endif
