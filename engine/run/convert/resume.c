#include "run/convert/resume.h"

#include <xxhash.h>
#include <zstd.h>

/* Raise it when any entry's layout changes, or the way that an input is cut into pieces. */
#define JOURNAL_VERSION 5

/* Widened fields follow: a type byte, a byte of SM_SHOWS_ bits, a u32 size and a name each. */
typedef struct {
    uint32_t version, compressor;
    uint64_t release, options, fingerprint;
    uint32_t measures, geometry_types;
} job_entry;

/* Another release may encode pages differently, and one file must never mix the two. */
static uint64_t hash_release(void)
{
    return XXH3_64bits(SM_VERSION, sizeof SM_VERSION);
}

static uint64_t hash_options(const sm_job *job)
{
    return sm_options_identity(&job->options, job->plan.layout_memory);
}

static sm_status parse(const sm_job *job, sm_span payload, sm_earlier_run *earlier, sm_widenings *widenings,
                       sm_error *error)
{
    job_entry entry = { 0 };
    sm_span part, name;
    if (sm_span_take(&payload, 1, sizeof entry, &part))
        memcpy(&entry, part.data, sizeof entry);
    if (entry.version != JOURNAL_VERSION || entry.release != hash_release())
        earlier->objection = "it was begun by another version of shapemill";
    else if (entry.compressor != ZSTD_versionNumber())
        earlier->objection = "it was made with another version of zstd, which gives other bytes";
    else if (entry.options != hash_options(job))
        earlier->objection = "the options have changed";
    if (earlier->objection)
        return SM_OK;
    earlier->fingerprint = entry.fingerprint;
    widenings->measures = entry.measures;
    widenings->geometry_types = entry.geometry_types;
    while (sm_span_take(&payload, 1, 6, &part) && part.data[0] <= SM_TYPE_MAP &&
           sm_span_take(&payload, sm_load_u32(part.data + 2), 1, &name)) {
        SM_TRY(sm_schema_add(&widenings->fields, name, part.data[0], error));
        sm_schema_last(&widenings->fields)->shown = part.data[1];
    }
    return SM_OK;
}

sm_status sm_resume_load(sm_job *job, sm_journal *journal, sm_earlier_run *earlier, sm_widenings *widenings,
                         sm_error *error)
{
    *earlier = (sm_earlier_run){ 0 };
    sm_journal_entry entry = { .payload = sm_buffer_on(&job->budget) };
    sm_status status = sm_journal_next(journal, SM_ENTRY_JOB, &entry, &earlier->found, error);
    if (earlier->found && sm_job_has(job, SM_RESTART))
        earlier->objection = "--restart was given";
    else if (earlier->found)
        status = parse(job, sm_buffer_span(&entry.payload), earlier, widenings, error);
    sm_buffer_free(&entry.payload);
    return status;
}

sm_status sm_resume_begin(sm_job *job, sm_journal *journal, uint64_t fingerprint,
                          const sm_widenings *widenings, sm_error *error)
{
    SM_TRY(sm_journal_cut(journal, 0, error));
    job_entry entry = { .version = JOURNAL_VERSION,
                        .compressor = ZSTD_versionNumber(),
                        .release = hash_release(),
                        .options = hash_options(job),
                        .fingerprint = fingerprint,
                        .measures = widenings->measures,
                        .geometry_types = widenings->geometry_types };
    sm_buffer payload = sm_buffer_on(&job->budget);
    sm_buffer_append(&payload, &entry, sizeof entry);
    for (size_t i = 0; i < widenings->fields.count; i++) {
        const sm_field *field = &widenings->fields.fields[i];
        sm_buffer_byte(&payload, (uint8_t)field->type);
        sm_buffer_byte(&payload, field->shown);
        sm_buffer_u32(&payload, (uint32_t)strlen(field->name));
        sm_buffer_text(&payload, field->name);
    }
    sm_status status = payload.failed
                           ? sm_fail_memory(error)
                           : sm_journal_append(journal, SM_ENTRY_JOB, sm_buffer_span(&payload), error);
    sm_buffer_free(&payload);
    return status;
}
