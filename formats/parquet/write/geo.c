#include "base/json.h"
#include "base/number.h"
#include "parquet/write/footer.h"

static void put_types(const sm_layout *layout, uint64_t types, sm_buffer *json)
{
    if (types & SM_WKB_ANY_M && !layout->is_version_2) {
        sm_job_warn(layout->job, "GeoParquet 1.1 cannot name types with measures, so they are kept but "
                                 "geometry_types is left empty; see --drop-m and --geoparquet-version 2.0");
        types = 0;
    }
    sm_buffer_text(json, ",\"geometry_types\":[");
    for (unsigned bit = 0; types >> bit; bit++) {
        uint32_t code = sm_wkb_code_of_bit(bit);
        if (types >> bit & 1)
            sm_buffer_format(json, "\"%s%s\"%s", sm_wkb_kind_name(code), sm_wkb_suffix(code),
                             types >> bit > 1 ? "," : "");
    }
    sm_buffer_byte(json, ']');
}

/* JSON has no infinity, so the box stops at the first axis that has no finite range. */
static void put_box(const sm_layout *layout, const sm_extent *extent, sm_buffer *json)
{
    const double corners[2][4] = { { extent->box.xmin, extent->box.ymin, extent->zmin, extent->mmin },
                                   { extent->box.xmax, extent->box.ymax, extent->zmax, extent->mmax } };
    size_t axes = 0;
    while (axes < (layout->is_version_2 ? 4 : 3) && isfinite(corners[0][axes]) && isfinite(corners[1][axes]))
        axes++;
    if (axes < 2)
        return;
    sm_buffer_text(json, ",\"bbox\":");
    for (size_t i = 0; i < 2 * axes; i++) {
        sm_buffer_byte(json, i ? ',' : '[');
        sm_buffer_double(json, corners[i / axes][i % axes]);
    }
    sm_buffer_byte(json, ']');
}

sm_span sm_other_geometry_member(const sm_field *field, const char *key)
{
    sm_span rest = sm_span_of(field->detail), comma, name, colon, value;
    while (sm_span_take(&rest, 1, 1, &comma) && sm_json_take(&rest, &name) &&
           sm_span_take(&rest, 1, 1, &colon) && sm_json_take(&rest, &value))
        if (sm_json_is(name, key))
            return value;
    return sm_span_of("");
}

#define SIDE(name) "\"" name "\":[\"" SM_PQ_COVERING_NAME "\",\"" name "\"]"

void sm_put_geo(const sm_layout *layout, const sm_extent *extent, sm_buffer *json)
{
    const sm_schema *schema = layout->schema;
    const char *crs = schema->crs.projjson;
    sm_buffer_format(json,
                     "{\"version\":\"%s\",\"primary_column\":\"" SM_PQ_GEOMETRY_NAME
                     "\",\"columns\":{\"" SM_PQ_GEOMETRY_NAME "\":{\"encoding\":\"WKB\"",
                     layout->is_version_2 ? "2.0.0" : "1.1.0");
    put_types(layout, extent->types, json);
    sm_buffer_format(json, ",\"crs\":%s", crs ? crs : "null"); /* Leaving the key out would claim WGS 84. */
    if (sm_job_has(layout->job, SM_ORIENT_CCW))
        sm_buffer_text(json, ",\"orientation\":\"counterclockwise\"");
    const char *curved =
        layout->is_version_2 ? schema->edges : "spherical"; /* Version 1.1 knows only the sphere. */
    sm_buffer_format(json, ",\"edges\":\"%s\"", schema->edges[0] ? curved : "planar");
    if (schema->epoch != 0) {
        sm_buffer_text(json, ",\"epoch\":");
        sm_buffer_double(json, schema->epoch);
    }
    put_box(layout, extent, json);
    if (layout->has_covering)
        sm_buffer_text(json, ",\"covering\":{\"bbox\":{" SIDE("xmin") "," SIDE("ymin") "," SIDE(
                                 "xmax") "," SIDE("ymax") "}}");
    for (size_t i = 0; i < schema->count; i++) {
        if (schema->fields[i].role != SM_ROLE_GEOMETRY)
            continue;
        sm_buffer_text(json, "},");
        sm_json_append_string(json, sm_span_of(schema->fields[i].name));
        sm_buffer_format(json, ":{\"encoding\":\"WKB\",\"geometry_types\":[]%s", schema->fields[i].detail);
        if (!sm_other_geometry_member(&schema->fields[i], "edges").size)
            sm_buffer_text(json, ",\"edges\":\"planar\"");
    }
    sm_buffer_text(json, "}}}");
}
