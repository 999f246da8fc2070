#include "parquet/read/geo.h"

#include <stdio.h>

#include "base/json.h"
#include "model/geo_metadata.h"

typedef struct {
    sm_reader *reader;
    sm_thrift_in *in;
    const sm_pqr_footer *footer;
    const sm_pqr_layout *layout;
    bool is_verifying;
    sm_pqr_geo *geo;
    sm_buffer name, text; /* The geometry column's name, and scratch. */
    sm_span entry;        /* That column's object in the `geo` key; empty if it has none. */
} parser;

static const char *const box_members[] = { "xmin", "ymin", "xmax", "ymax", "zmin", "zmax" };

static sm_status fail_key(const parser *parse, const char *fault, sm_error *error)
{
    return sm_fail(error, SM_ERROR_DATA, parse->reader->path,
                   "the geo key %s; write the file again from its source", fault);
}

/* The meaning of a JSON string, in `into`. Empty for any other value, and when `into` has failed. */
static const char *unquote(sm_span value, sm_buffer *into)
{
    into->size = 0;
    bool is_string = sm_json_unquote(value, into);
    sm_buffer_byte(into, 0);
    return is_string && !into->failed ? (const char *)into->data : "";
}

static bool is_coordinate(const sm_pqr_leaf *leaf, const char *axis, size_t lists)
{
    return !strcmp(leaf->element->name, axis) && leaf->field.type == SM_TYPE_DOUBLE &&
           leaf->max_repetition == lists;
}

/* A GeoArrow encoding is a struct of x, y and perhaps z and m, inside as many lists as its type needs. */
static bool adopt_coordinates(parser *parse, const char *name, sm_span encoding)
{
    const sm_pqr_layout *layout = parse->layout;
    uint32_t code = sm_geoarrow_kind(sm_span_of(unquote(encoding, &parse->text)));
    size_t lists = code ? sm_geoarrow_lists(code) : 0;
    const sm_pqr_column *column = sm_pqr_layout_find(layout, name, lists ? NULL : "x");
    if (!code || !column)
        return false;
    const sm_pqr_leaf *leaves = &layout->leaves[column->first_leaf];
    size_t count = 0, available = layout->leaf_count - column->first_leaf;
    for (unsigned axis = 0; axis < 4; axis++) {
        if (count < available &&
            is_coordinate(&leaves[count], (const char *[]){ "x", "y", "z", "m" }[axis], lists) &&
            leaves[count].element == leaves[0].element + count && count < leaves[0].element[-1].children) {
            count++;
            code += (uint32_t[]){ 0, 0, SM_WKB_Z, SM_WKB_M }[axis];
        } else if (axis < 2) {
            return false;
        }
    }
    *parse->geo =
        (sm_pqr_geo){ .first_leaf = column->first_leaf, .leaf_count = count, .coordinates_code = code };
    return true;
}

static sm_status adopt_geometry(parser *parse, const char *name, sm_error *error)
{
    sm_span encoding = sm_span_of("\"WKB\"");
    if (parse->entry.size && !sm_json_member(parse->entry, "encoding", &encoding))
        return fail_key(parse, "gives no encoding", error);
    if (!sm_json_is(encoding, "WKB")) {
        if (adopt_coordinates(parse, name, encoding))
            return SM_OK;
        SM_TRY(sm_buffer_status(&parse->text, error));
        return sm_fail(
            error, SM_ERROR_UNSUPPORTED, parse->reader->path,
            "column %s has the geometry encoding %s in a form that we do not read; write it as WKB",
            SM_EXCERPT(sm_span_of(name)), SM_EXCERPT(encoding));
    }
    const sm_pqr_column *column = sm_pqr_layout_find(parse->layout, name, NULL);
    const sm_pqr_leaf *leaf = column ? &parse->layout->leaves[column->first_leaf] : NULL;
    if (!leaf || leaf->field.type != SM_TYPE_BINARY || leaf->width || leaf->max_repetition)
        return sm_fail(error, SM_ERROR_DATA, parse->reader->path,
                       "there is no binary column %s to hold the geometry; name one with --geometry-column",
                       SM_EXCERPT(sm_span_of(name)));
    parse->geo->first_leaf = column->first_leaf;
    parse->geo->leaf_count = 1;
    parse->geo->is_spherical = leaf->element->logical == SM_PQ_LOGICAL_GEOGRAPHY;
    return SM_OK;
}

static bool is_box_side(const parser *parse, const sm_pqr_column *column)
{
    if (!column || !sm_pqr_is_leaf(column->node))
        return false;
    const sm_pqr_leaf *leaf = &parse->layout->leaves[column->first_leaf];
    return leaf->element->physical == SM_PQ_FLOAT || leaf->element->physical == SM_PQ_DOUBLE;
}

/* Takes the struct called `name` as the geometry's box, if it has the members of one. */
static bool adopt_box(parser *parse, const char *name)
{
    const sm_pqr_column *sides[SM_COUNT(box_members)];
    for (size_t i = 0; i < SM_COUNT(sides); i++) {
        sides[i] = sm_pqr_layout_find(parse->layout, name, box_members[i]);
        if (i < 4 && !is_box_side(parse, sides[i]))
            return false;
    }
    memcpy(parse->geo->box, sides, sizeof sides);
    return true;
}

static sm_status read_covering(parser *parse, const char *name, sm_error *error)
{
    sm_span covering, paths, path, step;
    sm_pqr_geo *geo = parse->geo;
    if (!sm_json_member(parse->entry, "covering", &covering) || !sm_json_member(covering, "bbox", &paths)) {
        /* Tools that rewrite a file keep the struct but drop its declaration. */
        parse->text.size = 0;
        sm_buffer_format(&parse->text, "%s_bbox", name);
        SM_TRY(sm_buffer_status(&parse->text, error));
        if (!adopt_box(parse, (const char *)parse->text.data))
            adopt_box(parse, "bbox");
        return SM_OK;
    }
    const sm_pqr_column *sides[4] = { NULL };
    geo->box_is_declared = true;
    for (size_t i = 0; i < SM_COUNT(sides) && geo->box_is_declared; i++) {
        geo->box_is_declared = sm_json_member(paths, box_members[i], &path) &&
                               sm_json_next(&path, NULL, &step) &&
                               adopt_box(parse, unquote(step, &parse->text)) &&
                               sm_json_next(&path, NULL, &step) && sm_json_is(step, box_members[i]);
        sides[i] = geo->box[i];
    }
    geo->box_is_declared &= !memcmp(sides, geo->box, sizeof sides);
    SM_TRY(sm_buffer_status(&parse->text, error));
    /* A reader can do without it, as when another tool has dropped the column and kept the key. */
    return geo->box_is_declared || !parse->is_verifying
               ? SM_OK
               : fail_key(parse, "names a covering that is not there", error);
}

static uint32_t type_bit_named(sm_span value)
{
    for (unsigned bit = 0; bit < 32; bit++) {
        uint32_t code = sm_wkb_code_of_bit(bit);
        char name[32];
        if (!sm_wkb_kind(code))
            continue;
        snprintf(name, sizeof name, "%s%s", sm_wkb_kind_name(code), sm_wkb_suffix(code));
        if (sm_json_is(value, name))
            return (uint32_t)1 << bit;
    }
    return 0;
}

static sm_status read_extent(parser *parse, sm_error *error)
{
    sm_extent *extent = &parse->reader->declared_extent;
    sm_span list, value;
    bool sound = sm_json_member(parse->entry, "geometry_types", &list) && list.data[0] == '[';
    while (sound && sm_json_next(&list, NULL, &value)) {
        sound = type_bit_named(value) != 0;
        extent->types = sound ? extent->types | type_bit_named(value) : 0;
    }
    if (!sound && parse->is_verifying)
        return fail_key(parse, "has no valid list of geometry_types", error);
    if (!sm_json_member(parse->entry, "bbox", &list))
        return SM_OK;
    double sides[9];
    size_t count = 0;
    while (count < SM_COUNT(sides) && sm_json_next(&list, NULL, &value))
        count = sm_json_number(value, &sides[count]) ? count + 1 : SM_COUNT(sides);
    if (count != 4 && count != 6 && count != 8)
        return parse->is_verifying ? fail_key(parse, "has a bbox that is not 4, 6 or 8 numbers", error)
                                   : SM_OK;
    const double *low = sides, *high = sides + count / 2;
    if (low[0] > high[0]) /* It crosses the antimeridian, and so says nothing of the least and greatest X. */
        return SM_OK;
    parse->reader->declares_extent = true;
    extent->box = (sm_box){ low[0], low[1], high[0], high[1] };
    if (count >= 6) {
        extent->zmin = low[2];
        extent->zmax = high[2];
    }
    if (count == 8) {
        extent->mmin = low[3];
        extent->mmax = high[3];
    }
    return SM_OK;
}

static sm_status read_native_crs(parser *parse, const char *text, sm_crs *crs, sm_error *error)
{
    static const char reference[] = "projjson:";
    if (!text || !text[0])
        return sm_crs_from_code(parse->reader->job, "OGC:CRS84", crs, error);
    if (strncmp(text, reference, strlen(reference)) != 0)
        return sm_geo_crs_from_text(parse->reader->job, text, parse->reader->path, crs, error);
    char *value;
    sm_status status =
        sm_pqr_footer_lookup(parse->in, parse->footer, text + strlen(reference), &value, error);
    if (status == SM_OK && !value)
        status = sm_fail(error, SM_ERROR_DATA, parse->reader->path,
                         "the CRS is said to be in the entry %s, which is missing; give it with --crs",
                         SM_EXCERPT(sm_span_of(text)));
    if (status == SM_OK)
        status = sm_geo_crs_from_text(parse->reader->job, value, parse->reader->path, crs, error);
    sm_free(&parse->reader->job->budget, value);
    return status;
}

static sm_status check_native_crs(parser *parse, const char *text, sm_error *error)
{
    sm_crs native = { 0 };
    const sm_crs *declared = &parse->reader->schema.crs;
    sm_status status = read_native_crs(parse, text, &native, error);
    if (status == SM_OK && (native.projjson || declared->projjson) && !sm_crs_equal(&native, declared))
        status = sm_fail(error, SM_ERROR_MISMATCH, parse->reader->path,
                         "the geo key and the column's type give different CRSs, so readers will disagree");
    sm_crs_free(&parse->reader->job->budget, &native);
    return status;
}

static sm_status read_crs(void *context, sm_error *error)
{
    parser *parse = context;
    sm_reader *reader = parse->reader;
    sm_crs *crs = &reader->schema.crs;
    const sm_pqr_element *element = parse->layout->leaves[parse->geo->first_leaf].element;
    bool is_native = sm_pqr_is_native_geometry(element);
    sm_span value;
    if (!sm_json_member(parse->entry, "crs", &value))
        return is_native || parse->entry.size ? read_native_crs(parse, element->crs, crs, error) : SM_OK;
    if (value.data[0] == '{' || value.data[0] == '"')
        SM_TRY(sm_geo_crs_from_json(reader->job, value, reader->path, crs, error));
    else if (parse->footer->prj)
        SM_TRY(sm_crs_from_wkt(reader->job, sm_span_of(parse->footer->prj), reader->path, crs, error));
    return is_native && parse->is_verifying ? check_native_crs(parse, element->crs, error) : SM_OK;
}

/* Leaves `name` NULL if the file has no geometry. */
static sm_status choose_column(parser *parse, sm_span *version, const char **name, sm_error *error)
{
    const sm_pqr_layout *layout = parse->layout;
    *name = parse->reader->job->options.geometry_column;
    const sm_pqr_column *named = *name ? sm_pqr_layout_find(layout, *name, NULL) : NULL;
    if (named && named->node->type == SM_TYPE_TEXT) /* The job parses that, as for any table. */
        *name = NULL;
    parse->reader->reads_geometry_columns = *name != NULL;
    if (!parse->footer->geo) {
        for (size_t i = 0; i < layout->leaf_count && !*name; i++)
            if (sm_pqr_is_native_geometry(layout->leaves[i].element) && !layout->leaves[i].max_repetition)
                *name = layout->leaves[i].name;
        return SM_OK;
    }
    sm_span text = sm_span_of(parse->footer->geo), key, primary, columns;
    if (!sm_json_take(&text, &key))
        return fail_key(parse, "is not valid JSON", error);
    if (!sm_json_member(key, "version", version) && parse->is_verifying)
        return fail_key(parse, "has no version", error);
    if (!sm_json_member(key, "primary_column", &primary) || !sm_json_member(key, "columns", &columns))
        return fail_key(parse, "lacks primary_column or columns", error);
    bool is_chosen = *name != NULL;
    if (!is_chosen)
        *name = unquote(primary, &parse->name);
    SM_TRY(sm_buffer_status(&parse->name, error));
    if (sm_json_member(columns, *name, &text))
        parse->entry = text;
    return parse->entry.size || is_chosen ? SM_OK
                                          : fail_key(parse, "does not describe its primary_column", error);
}

/* pyarrow keeps the geo key of a table whose geometry is dropped or renamed. */
static bool has_column(const sm_pqr_layout *layout, const char *name)
{
    return sm_pqr_layout_find(layout, name, NULL) || sm_pqr_layout_find(layout, name, "x");
}

static void read_edges_and_epoch(const parser *parse)
{
    sm_schema *schema = &parse->reader->schema;
    uint32_t algorithm = parse->layout->leaves[parse->geo->first_leaf].element->algorithm;
    if (parse->geo->is_spherical)
        snprintf(schema->edges, sizeof schema->edges, "%s",
                 sm_geo_edges_name(sm_geo_edges_name(algorithm) ? algorithm : 0));
    sm_geo_read_edges_and_epoch(parse->entry, schema);
    parse->geo->is_spherical = schema->edges[0] != 0;
}

static sm_status read_all(parser *parse, sm_error *error)
{
    sm_pqr_geo *geo = parse->geo;
    sm_span version = sm_span_of(""), value;
    const char *name;
    parse->reader->declared_extent = SM_EMPTY_EXTENT;
    SM_TRY(choose_column(parse, &version, &name, error));
    if (!name)
        return SM_OK;
    if (!parse->is_verifying && !parse->reader->reads_geometry_columns && !has_column(parse->layout, name)) {
        sm_job_warn(parse->reader->job,
                    "%s: the geo key names the column %s, which is gone, so this is a plain table; if it was "
                    "renamed, pass --geometry-column and --crs",
                    parse->reader->path, SM_EXCERPT(sm_span_of(name)));
        return SM_OK;
    }
    SM_TRY(adopt_geometry(parse, name, error));
    SM_TRY(read_covering(parse, name, error));
    sm_printable(sm_span_of(unquote(version, &parse->text)), geo->version, sizeof geo->version);
    SM_TRY(sm_buffer_status(&parse->text, error));
    geo->is_counterclockwise =
        sm_json_member(parse->entry, "orientation", &value) && sm_json_is(value, "counterclockwise");
    if (parse->entry.size)
        SM_TRY(read_extent(parse, error));
    parse->reader->schema.has_geometry = true;
    read_edges_and_epoch(parse);
    return sm_reader_load_crs(parse->reader, read_crs, parse, error);
}

sm_status sm_pqr_geo_read(sm_reader *reader, sm_thrift_in *in, const sm_pqr_footer *footer,
                          const sm_pqr_layout *layout, bool is_verifying, sm_pqr_geo *geo, sm_error *error)
{
    sm_buffer empty = sm_buffer_on(&reader->job->budget);
    parser parse = { .reader = reader,
                     .in = in,
                     .footer = footer,
                     .layout = layout,
                     .is_verifying = is_verifying,
                     .geo = geo,
                     .name = empty,
                     .text = empty,
                     .entry = sm_span_of("") };
    sm_status status = read_all(&parse, error);
    sm_buffer_free(&parse.name);
    sm_buffer_free(&parse.text);
    return status;
}

bool sm_pqr_geo_owns(const sm_pqr_geo *geo, const sm_pqr_column *column)
{
    for (size_t i = 0; i < SM_COUNT(geo->box); i++)
        if (column == geo->box[i])
            return true;
    return column->first_leaf >= geo->first_leaf && column->first_leaf < geo->first_leaf + geo->leaf_count;
}
