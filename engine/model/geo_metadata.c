#include "model/geo_metadata.h"

#include <stdio.h>

#include "base/json.h"
#include "base/number.h"

#define MAX_CODE 64

sm_span sm_geo_key_entry(sm_span key, const char *column)
{
    sm_span object, columns, entry;
    bool is_there = sm_json_take(&key, &object) && sm_json_member(object, "columns", &columns) &&
                    sm_json_member(columns, column, &entry);
    return is_there ? entry : sm_span_of("");
}

sm_status sm_geo_crs_from_text(sm_job *job, const char *text, const char *path, sm_crs *crs, sm_error *error)
{
    char code[MAX_CODE + 8];
    text += strspn(text, " \t\r\n");
    if (text[0] == '{')
        return sm_crs_from_projjson(job, sm_span_of(text), crs, error);
    const char *srid = strncmp(text, "srid:", 5) == 0 ? text + 5 : text;
    bool is_srid = srid[0] && !srid[strspn(srid, "0123456789")];
    if (is_srid && strcmp(srid, "0") == 0)
        return SM_OK;
    if (strlen(text) > MAX_CODE || strchr(text, '[') || !(is_srid || strchr(text, ':')))
        return sm_crs_from_wkt(job, sm_span_of(text), path, crs, error);
    snprintf(code, sizeof code, "%s%s", is_srid ? "EPSG:" : "", is_srid ? srid : text);
    return sm_crs_from_code(job, code, crs, error);
}

sm_status sm_geo_crs_from_json(sm_job *job, sm_span value, const char *path, sm_crs *crs, sm_error *error)
{
    if (value.data[0] == '{')
        return sm_crs_from_projjson(job, value, crs, error);
    sm_buffer text = sm_buffer_on(&job->budget);
    bool is_string = sm_json_unquote(value, &text);
    sm_buffer_byte(&text, 0);
    sm_status status = sm_buffer_status(&text, error);
    if (status == SM_OK && is_string)
        status = sm_geo_crs_from_text(job, (const char *)text.data, path, crs, error);
    sm_buffer_free(&text);
    return status;
}

const char *sm_geo_edges_name(uint32_t algorithm)
{
    static const char *const names[] = { "spherical", "vincenty", "thomas", "andoyer", "karney" };
    return algorithm < SM_COUNT(names) ? names[algorithm] : NULL;
}

void sm_geo_read_edges_and_epoch(sm_span entry, sm_schema *schema)
{
    sm_span value;
    if (sm_json_member(entry, "edges", &value) && value.data[0] == '"' && !sm_json_is(value, "planar")) {
        for (uint32_t i = 0; sm_geo_edges_name(i); i++)
            if (!schema->edges[0] || sm_json_is(value, sm_geo_edges_name(i)))
                snprintf(schema->edges, sizeof schema->edges, "%s", sm_geo_edges_name(i));
    }
    if (!sm_json_member(entry, "epoch", &value) || !sm_json_number(value, &schema->epoch) ||
        !isfinite(schema->epoch))
        schema->epoch = 0;
}

void sm_geo_put_edges_and_epoch(const sm_schema *schema, sm_buffer *into)
{
    if (schema->edges[0])
        sm_buffer_format(into, ",\"edges\":\"%s\"", schema->edges);
    if (schema->epoch != 0) {
        sm_buffer_text(into, ",\"epoch\":");
        sm_buffer_double(into, schema->epoch);
    }
}

void sm_geo_copy_members(sm_span entry, sm_buffer *into)
{
    static const char *const kept[] = { "crs", "edges", "epoch" }; /* The rest would not survive a filter. */
    sm_span value;
    for (size_t i = 0; i < SM_COUNT(kept); i++) {
        if (sm_json_member(entry, kept[i], &value)) {
            sm_buffer_format(into, ",\"%s\":", kept[i]);
            sm_json_append_compact(into, value);
        }
    }
}

bool sm_metadata_is_technical(sm_span key)
{
    const char *names = "geo,pandas,PANDAS_ATTRS,crs,content_defined_chunking,spatialpandas";
    const char *starts =
        "shapemill,ARROW:,PARQUET:,parquet.,org.apache.spark.,com.databricks.,avro.,thrift.,writer.,"
        "original.created.by,iceberg.,hoodie_,gdal:schema,gdal:creation,projjson,fastparquet,huggingface";
    sm_span head;
    for (sm_span start, rest = key; sm_list_next(&starts, &start); rest = key)
        if (sm_span_take(&rest, start.size, 1, &head) && sm_span_equal(head, start))
            return true;
    return sm_list_has(names, key);
}

uint32_t sm_geoarrow_kind(sm_span name)
{
    for (uint32_t kind = SM_WKB_POINT; kind <= SM_WKB_MULTIPOLYGON; kind++)
        if (sm_span_is(name, sm_wkb_kind_name(kind)))
            return kind;
    return 0;
}
