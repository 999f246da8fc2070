/* Geometry columns beside the primary one. They travel as bytes, with what the file says of them. */
#include "base/json.h"
#include "model/geo_metadata.h"
#include "parquet/read/geo.h"

/* False if the `geo` key does not list the column as WKB. */
static bool copy_members(const char *key, const char *name, sm_buffer *into)
{
    sm_span entry = sm_geo_key_entry(sm_span_of(key ? key : ""), name), encoding;
    if (!sm_json_member(entry, "encoding", &encoding) || !sm_json_is(encoding, "WKB"))
        return false;
    sm_geo_copy_members(entry, into);
    return true;
}

static sm_status describe_native(sm_job *job, const sm_pqr_element *element, sm_buffer *into, sm_error *error)
{
    sm_crs crs = { 0 };
    const char *text = element->crs && element->crs[0] ? element->crs : "OGC:CRS84";
    sm_status status = text[0] == '{' ? sm_crs_from_projjson(job, sm_span_of(text), &crs, error)
                                      : sm_crs_from_code(job, text, &crs, error);
    sm_buffer_format(into, ",\"crs\":%s%s", crs.projjson ? crs.projjson : "null",
                     element->logical == SM_PQ_LOGICAL_GEOGRAPHY ? ",\"edges\":\"spherical\"" : "");
    sm_crs_free(&job->budget, &crs);
    return status == SM_ERROR_MEMORY ? status : SM_OK;
}

static sm_status mark_field(sm_job *job, const char *key, const sm_pqr_element *element, sm_field *field,
                            sm_buffer *members, sm_error *error)
{
    members->size = 0;
    if (!copy_members(key, field->name, members)) {
        if (!sm_pqr_is_native_geometry(element))
            return SM_OK;
        SM_TRY(describe_native(job, element, members, error));
    }
    SM_TRY(sm_buffer_status(members, error));
    field->role = SM_ROLE_GEOMETRY;
    field->detail = sm_copy_text(&job->budget, sm_buffer_span(members));
    return field->detail ? SM_OK : sm_fail_memory(error);
}

sm_status sm_pqr_mark_other_geometries(sm_reader *reader, const sm_pqr_footer *footer,
                                       const sm_pqr_layout *layout, sm_error *error)
{
    sm_buffer members = sm_buffer_on(&reader->job->budget);
    sm_status status = SM_OK;
    for (size_t i = 0; status == SM_OK && i < reader->schema.count; i++) {
        sm_field *field = &reader->schema.fields[i];
        if (field->type == SM_TYPE_BINARY)
            status = mark_field(reader->job, footer->geo,
                                layout->leaves[layout->columns[field->origin].first_leaf].element, field,
                                &members, error);
    }
    sm_buffer_free(&members);
    return status;
}
