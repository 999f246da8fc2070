#include "csv/dataset.h"

#include "base/json.h"
#include "io/path.h"
#include "io/stream.h"

/* Whether the text starts as {"name": does, which no header would. */
static bool starts_as_json(sm_span text)
{
    const uint8_t *at = text.data, *end = at + text.size;
    while (at < end && (sm_json_is_blank(*at) || *at == 0x1E || *at > 0x7F)) /* Or a byte order mark. */
        at++;
    if (at == end || *at++ != '{' || sm_json_skip(&at, end) != SM_JSON_SOUND)
        return false;
    while (at < end && sm_json_is_blank(*at))
        at++;
    return at < end && *at == ':';
}

sm_status sm_csv_identify(sm_job *job, const sm_container *container, const char *member,
                          sm_identity *identity, sm_error *error)
{
    uint8_t text[64 + SM_BUFFER_SLACK * 2] = { 0 };
    size_t size = 0;
    identity->rank = SM_RANK_TABLE;
    if (!identity->is_format_given)
        SM_TRY(sm_stream_peek(&job->budget, container, member, text, 64, &size, error));
    if (starts_as_json((sm_span){ text, size }))
        identity->other_format = "geojsonseq";
    return SM_OK;
}

sm_status sm_csv_find_sidecar(const sm_dataset *dataset, const char *extension, sm_buffer *found,
                              sm_error *error)
{
    const sm_container *container = dataset->container;
    sm_span stem = sm_span_of(dataset->member);
    stem.size -= sm_name_ends_in(stem, SM_STREAM_EXTENSIONS);
    sm_span last = sm_name_basename(stem);
    for (size_t i = last.size; i--;)
        if (last.data[i] == '.') {
            stem.size -= last.size - i;
            break;
        }
    sm_member_facts facts = { 0 };
    SM_TRY(container->ops->find(container, (sm_sidecar_query){ .stem = stem, .extension = extension }, found,
                                error));
    if (found->size)
        SM_TRY(container->ops->inspect(container, (const char *)found->data, &facts, error));
    found->size = facts.exists ? found->size : 0;
    return SM_OK;
}

static sm_status visit_sidecars(const sm_options *options, const sm_dataset *dataset, sm_buffer *name,
                                sm_file_visitor *visit, void *context, sm_error *error)
{
    SM_TRY(sm_csv_find_sidecar(dataset, ".csvt", name, error));
    if (name->size)
        SM_TRY(visit(context, (const char *)name->data, SM_FILE_SIDECAR, error));
    /* A shapefile's .prj may be replaced along with it, but not by one in another CRS than the CSV is read
     * in. */
    SM_TRY(sm_csv_find_sidecar(dataset, ".shp", name, error));
    sm_file_role role = name->size && (options->crs || !options->to_crs) ? SM_FILE_BORROWED : SM_FILE_SIDECAR;
    SM_TRY(sm_csv_find_sidecar(dataset, ".prj", name, error));
    return name->size ? visit(context, (const char *)name->data, role, error) : SM_OK;
}

sm_status sm_csv_list_files(sm_job *job, const sm_dataset *dataset, sm_file_visitor *visit, void *context,
                            sm_error *error)
{
    SM_TRY(visit(context, dataset->member, SM_FILE_OF_ROWS, error));
    sm_buffer name = sm_buffer_on(&job->budget);
    sm_status status = visit_sidecars(&job->options, dataset, &name, visit, context, error);
    sm_buffer_free(&name);
    return status;
}
