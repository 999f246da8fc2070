#include "model/text/cells.h"

#include <inttypes.h>

#include "base/number.h"
#include "model/curves.h"
#include "model/text/geojson_geometry.h"
#include "model/text/wkt.h"

#define LONGEST_NULL 8 /* Of the ways to spell one. */

bool sm_geometry_text_looks_like(sm_span text)
{
    if (text.data[0] != '{')
        return sm_hex_wkb_looks_like(text) || sm_wkt_looks_like(text);
    return sm_memmem(text.data, text.size, "\"type\"", 6) &&
           (sm_memmem(text.data, text.size, "\"coordinates\"", 13) ||
            sm_memmem(text.data, text.size, "\"geometries\"", 12));
}

uint32_t sm_geometry_text_srid(sm_span text)
{
    return sm_hex_wkb_looks_like(text) ? sm_hex_wkb_srid(text) : sm_wkt_srid(text);
}

bool sm_geometry_text_is_curved(sm_span text)
{
    return sm_kind_is_curved(sm_hex_wkb_looks_like(text) ? sm_hex_wkb_kind(text) : sm_wkt_kind(text));
}

/* Makes the row's geometry what was appended, if all went well. SM_ERROR_DATA rejects the row. */
static sm_status conclude(sm_batch *batch, size_t row, sm_status status, sm_error *error)
{
    sm_column *geometry = &batch->geometry;
    if (status == SM_OK && geometry->bytes.size > geometry->offsets[row])
        sm_column_end_value(geometry, row);
    else
        sm_column_set_null(geometry, row);
    if (status != SM_ERROR_DATA)
        return status;
    sm_error fault = *error;
    return sm_batch_reject(batch, row, error, "%s", fault.cause);
}

static sm_status leave_missing(sm_batch *batch, size_t row, sm_error *error)
{
    batch->counts.repairs[SM_REPAIR_NO_POSITION]++;
    return conclude(batch, row, SM_OK, error);
}

sm_status sm_batch_set_point(sm_batch *batch, size_t row, const double xy[2], sm_error *error)
{
    uint8_t wkb[SM_WKB_HEADER + 2 * sizeof *xy];
    if (isnan(xy[0]) || isnan(xy[1]))
        return leave_missing(batch, row, error);
    memcpy(sm_wkb_put_header(wkb, SM_WKB_POINT), xy, 2 * sizeof *xy);
    sm_buffer_append(&batch->geometry.bytes, wkb, sizeof wkb);
    return conclude(batch, row, SM_OK, error);
}

sm_status sm_batch_parse_point(sm_batch *batch, size_t row, const sm_coordinate_rule *rule,
                               const sm_span texts[2], sm_error *error)
{
    double xy[2];
    if (!texts[0].size || !texts[1].size)
        return conclude(batch, row, SM_OK, error);
    sm_status status = sm_coordinates_read(rule, texts, xy, error);
    if (status == SM_OK)
        return sm_batch_set_point(batch, row, xy, error);
    return sm_stands_for_none(texts[0]) || sm_stands_for_none(texts[1]) ? leave_missing(batch, row, error)
                                                                        : conclude(batch, row, status, error);
}

sm_status sm_batch_add_height(sm_batch *batch, size_t row, const sm_spelling *style, sm_span text,
                              sm_error *error)
{
    sm_column *geometry = &batch->geometry;
    uint8_t z[sizeof(double)];
    if (!geometry->valid[row] || !text.size || sm_stands_for_none(text))
        return SM_OK;
    sm_spelled value = sm_spelled_read(style, text);
    if (!sm_spelled_store(style, &value, SM_TYPE_DOUBLE, z))
        return sm_batch_reject(batch, row, error,
                               "the height \"%s\" is not a plain number; if it stands for none, see --null",
                               SM_EXCERPT(text));
    sm_buffer_append(&geometry->bytes, z, sizeof z);
    SM_TRY(sm_buffer_status(&geometry->bytes, error));
    sm_wkb_put_header(geometry->bytes.data + geometry->offsets[row], SM_WKB_POINT + SM_WKB_Z);
    sm_column_end_value(geometry, row);
    return SM_OK;
}

/* Open data portals write "(37.8, -122.4)", and map services the same without the brackets. */
static bool read_latitude_first(sm_span text, double xy[2])
{
    if (text.data[0] == '(' && text.data[text.size - 1] == ')')
        text = (sm_span){ text.data + 1, text.size - 2 };
    const uint8_t *comma = memchr(text.data, ',', text.size);
    if (!comma)
        return false;
    size_t before = (size_t)(comma - text.data);
    sm_span y = sm_span_trim((sm_span){ text.data, before });
    sm_span x = sm_span_trim((sm_span){ comma + 1, text.size - before - 1 });
    return x.size && y.size && sm_parse_double(x, '.', &xy[0]) == x.size &&
           sm_parse_double(y, '.', &xy[1]) == y.size;
}

static sm_status parse_geojson(sm_span text, sm_buffer *into, sm_buffer *scratch, sm_geometry_notes *notes,
                               sm_error *error)
{
    sm_span inner;
    if (!sm_memmem(text.data, text.size, "\"Feature\"", 9) || !sm_json_member(text, "geometry", &inner))
        inner = text;
    sm_geojson_parser parser = { .at = inner.data, .end = inner.data + inner.size, .keys = *scratch };
    parser.keys.size = 0;
    *notes = (sm_geometry_notes){ 0 };
    bool is_sound = sm_span_is(inner, "null") ||
                    (sm_geojson_read_geometry(&parser, into, notes) &&
                     (!sm_geojson_peek(&parser) || sm_geojson_expected(&parser, "the cell's end")));
    *scratch = parser.keys;
    SM_TRY(sm_buffer_status(scratch, error));
    SM_TRY(sm_buffer_status(into, error));
    return is_sound ? SM_OK : sm_fail(error, SM_ERROR_DATA, NULL, "in the GeoJSON, %s", parser.fault);
}

sm_status sm_batch_parse_geometry(sm_batch *batch, size_t row, sm_span text, uint32_t srid,
                                  sm_buffer *scratch, sm_error *error)
{
    if (!text.size)
        return conclude(batch, row, SM_OK, error);
    sm_buffer *into = &batch->geometry.bytes;
    sm_geometry_notes notes;
    sm_curves curves = sm_curves_begin(batch);
    sm_status status;
    if (text.data[0] == '{')
        status = parse_geojson(text, into, scratch, &notes, error);
    else if (text.data[0] == '0' || text.data[0] == '\\')
        status = sm_hex_wkb_parse(text, into, scratch, &curves, &notes, error);
    else
        status = sm_wkt_parse(text, into, &curves, &notes, error);
    if (status == SM_ERROR_DATA && sm_stands_for_none(text))
        return leave_missing(batch, row, error);
    double xy[2];
    if (status == SM_ERROR_DATA && batch->job->options.geometry_column && read_latitude_first(text, xy)) {
        sm_column_set_null(&batch->geometry, row);
        if (fabs(xy[1]) <= 90)
            return sm_batch_set_point(batch, row, xy, error);
        sm_error_set(error, status, NULL, "\"%s\" does not start with a latitude, as a pair in one cell must",
                     SM_EXCERPT(text));
    } else if (status == SM_ERROR_DATA && text.size <= LONGEST_NULL && !sm_wkt_looks_like(text))
        sm_error_set(error, status, NULL,
                     "the geometry \"%s\" is neither WKT nor WKB; if it stands for none, see --null",
                     SM_EXCERPT(text));
    if (status == SM_OK && srid && notes.srid && notes.srid != srid)
        status =
            sm_fail(error, SM_ERROR_DATA, NULL,
                    "the SRID is %" PRIu32 " after rows with %" PRIu32
                    ", and one input can have only one CRS; put the rows of each SRID in a file of their own",
                    notes.srid, srid);
    if (status == SM_OK) {
        sm_geometry_notes_count(&notes, &batch->counts);
        sm_curves_count(&curves, &batch->counts);
    }
    return conclude(batch, row, status, error);
}

sm_status sm_batch_import_geometry(sm_batch *batch, size_t row, sm_span wkb, sm_error *error)
{
    sm_curves curves = sm_curves_begin(batch);
    sm_status status = sm_wkb_import(wkb, &batch->geometry.bytes, &curves, error);
    if (status == SM_OK && curves.is_straightened)
        sm_curves_count(&curves, &batch->counts);
    return conclude(batch, row, status, error);
}
