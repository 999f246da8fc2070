/* Describes and verifies any bytes as an archive of tiles, and reads it as for a comparison. */
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/json.h"
#include "pmtiles/pmtiles.h"

static void require(bool holds)
{
    if (!holds)
        abort();
}

static void describe(sm_job *job, const char *path, bool as_json)
{
    sm_error error;
    sm_buffer text = sm_buffer_on(&job->budget);
    sm_buffer_text(&text, "{\"a\":1");
    sm_status status = sm_pmtiles_inspector.describe(job, path, as_json, &text, &error);
    sm_buffer_text(&text, "}");
    sm_span rest = sm_buffer_span(&text), object;
    require(status != SM_OK || !as_json || text.failed || (sm_json_take(&rest, &object) && !rest.size));
    sm_buffer_free(&text);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    int fd = memfd_create("input", 0);
    require(fd >= 0 && write(fd, data, size) == (ssize_t)size);
    char path[64];
    snprintf(path, sizeof path, "/proc/self/fd/%d", fd);

    sm_options options = SM_OPTIONS_INIT;
    options.threads = 1;
    options.memory = 16 * SM_MIB;
    sm_job job;
    sm_error error;
    require(sm_job_begin(&job, &options, NULL, true, &error) == SM_OK);
    describe(&job, path, false);
    describe(&job, path, true);
    sm_provenance provenance = { 0 };
    (void)sm_pmtiles_inspector.read_provenance(&job, path, &provenance, &error);
    sm_free(&job.budget, provenance.recorded);
    uint64_t features;
    sm_writer *comparer = NULL;
    if (sm_pmtiles_inspector.check(&job, path, &features, &error) == SM_OK)
        (void)sm_writer_open(&job, sm_pmtiles_inspector.comparer, &(sm_write_request){ .path = path },
                             &comparer, &error);
    sm_writer_close(comparer);
    sm_job_end(&job, SM_OK, &error);
    require(job.budget.used == 0);
    close(fd);
    return 0;
}
