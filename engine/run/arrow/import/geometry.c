#include "run/arrow/import/geometry.h"

#include "base/json.h"
#include "model/geo_metadata.h"

static sm_span geo_key(const sm_arrow_node *root)
{
    sm_span text = sm_arrow_metadata(root->schema, "geo"), object;
    return sm_json_take(&text, &object) ? object : sm_span_of("");
}

static sm_span geo_entry(const sm_arrow_node *column)
{
    return sm_geo_key_entry(geo_key(column->parent), column->name);
}

/* "wkb", "wkt" or the name of a native layout, in any letter case. Empty for a column that is no geometry. */
static sm_span encoding_of(const sm_arrow_node *column)
{
    sm_span name = sm_arrow_metadata(column->schema, SM_ARROW_EXTENSION_NAME), start, quoted;
    if (sm_span_is(name, "ogc.wkb"))
        return sm_span_of("wkb");
    if (sm_span_take(&name, strlen("geoarrow."), 1, &start) && sm_span_is(start, "geoarrow.") &&
        !sm_span_is(name, "box"))
        return name;
    if (sm_json_member(geo_entry(column), "encoding", &quoted) && quoted.data[0] == '"')
        return (sm_span){ quoted.data + 1, quoted.size - 2 };
    return sm_span_of("");
}

static bool is_double(const sm_arrow_node *node)
{
    return node->layout == SM_ARROW_FIXED && node->field.type == SM_TYPE_DOUBLE;
}

/* Adds a vertex's dimensions to `code`. False unless it is a struct of axes, or a list of them. */
static bool add_dimensions(const sm_arrow_node *vertex, uint32_t *code)
{
    static const char *const axes[] = { "xy", "xyz", "xym", "xyzm" }; /* In the order of WKB's codes. */
    for (uint32_t i = 0; i < SM_COUNT(axes); i++) {
        size_t count = strlen(axes[i]);
        bool fits = vertex->layout == SM_ARROW_STRUCT && vertex->child_count == count;
        for (size_t axis = 0; fits && axis < count; axis++)
            fits = is_double(&vertex->children[axis]) &&
                   sm_span_is((sm_span){ (const uint8_t *)&axes[i][axis], 1 }, vertex->children[axis].name);
        /* Some libraries rename a list's item, so only a measure needs to be named. */
        fits |= vertex->layout == SM_ARROW_FIXED_LIST && vertex->width == count &&
                is_double(vertex->children) &&
                (strcmp(vertex->children->name, "xym") == 0) == (strcmp(axes[i], "xym") == 0);
        if (fits) {
            *code += i * SM_WKB_Z;
            return true;
        }
    }
    return false;
}

/* False if the column is not laid out as its encoding needs. */
static bool adopt_layout(sm_arrow_node *column, sm_span encoding)
{
    const sm_arrow_node *node = sm_arrow_values(column);
    if (sm_span_is(encoding, "wkb") || sm_span_is(encoding, "wkt"))
        return node->field.type == (sm_span_is(encoding, "wkb") ? SM_TYPE_BINARY : SM_TYPE_TEXT) &&
               node->conversion == SM_ARROW_AS_STORED;
    uint32_t code = sm_geoarrow_kind(encoding);
    if (!code || node != column)
        return false;
    for (size_t lists = sm_geoarrow_lists(code); lists; lists--, node = node->children)
        if (node->field.type != SM_TYPE_LIST)
            return false;
    if (!add_dimensions(node, &code))
        return false;
    column->wkb_code = code;
    return true;
}

typedef struct {
    const sm_reader *reader;
    const sm_arrow_node *column;
    sm_span entry;
    bool is_from_geo_key;
    sm_schema *into;
} description;

/* The extension's metadata comes first, as a `geo` key may be older than the column. */
static sm_status describe(const sm_reader *reader, const sm_arrow_node *column, sm_schema *into,
                          description *about, sm_error *error)
{
    sm_span text = sm_arrow_metadata(column->schema, SM_ARROW_EXTENSION_METADATA), own = sm_span_of(""), crs;
    if (text.size && !sm_json_take(&text, &own))
        return sm_fail(error, SM_ERROR_DATA, NULL, "the GeoArrow metadata of column %s is not valid JSON",
                       SM_EXCERPT(sm_span_of(column->name)));
    sm_span listed = geo_entry(column);
    bool uses_key = listed.size && !sm_json_member(own, "crs", &crs);
    *about = (description){ .reader = reader,
                            .column = column,
                            .entry = uses_key ? listed : own,
                            .is_from_geo_key = uses_key,
                            .into = into };
    sm_geo_read_edges_and_epoch(listed, into);
    double listed_epoch = into->epoch;
    sm_geo_read_edges_and_epoch(own, into);
    if (into->epoch == 0)
        into->epoch = listed_epoch;
    return SM_OK;
}

static sm_status load_crs(void *context, sm_error *error)
{
    const description *about = context;
    sm_job *job = about->reader->job;
    sm_crs *crs = &about->into->crs;
    sm_span value;
    bool is_stated = sm_json_member(about->entry, "crs", &value);
    if (is_stated && !sm_span_is(value, "null"))
        return sm_geo_crs_from_json(job, value, about->reader->path, crs, error);
    if (!is_stated && about->is_from_geo_key)
        return sm_crs_from_code(job, "OGC:CRS84", crs, error);
    const sm_arrow_node *holder = about->is_from_geo_key ? about->column->parent : about->column;
    return sm_crs_from_wkt(job, sm_arrow_metadata(holder->schema, SM_ARROW_PRJ_KEY), about->reader->path, crs,
                           error);
}

static sm_arrow_node *column_called(sm_arrow_node *root, sm_span quoted)
{
    for (size_t i = 0; i < root->child_count; i++)
        if (sm_json_is(quoted, root->children[i].name))
            return &root->children[i];
    return NULL;
}

static sm_arrow_node *column_typed(sm_arrow_node *root, const char *name)
{
    sm_arrow_node *alike = NULL;
    for (sm_arrow_node *column = root->children; column < root->children + root->child_count; column++) {
        if (strcmp(column->name, name) == 0)
            return column;
        if (!alike && sm_span_is(sm_span_of(column->name), name))
            alike = column;
    }
    return alike;
}

/* A column that --geometry-column names and nothing marks is left for the job to parse, as in any table. */
static sm_arrow_node *choose_column(sm_reader *reader, sm_arrow_node *root)
{
    const char *option = reader->job->options.geometry_column;
    sm_arrow_node *column = option && root->child_count ? column_typed(root, option) : NULL;
    reader->reads_geometry_columns = column && encoding_of(column).size;
    if (reader->reads_geometry_columns)
        return column;
    sm_span primary;
    bool has_primary = sm_json_member(geo_key(root), "primary_column", &primary);
    if (has_primary && (column = column_called(root, primary)) && encoding_of(column).size)
        return column;
    for (size_t i = 0; i < root->child_count; i++)
        if (encoding_of(&root->children[i]).size)
            return &root->children[i];
    return NULL;
}

/* The output gets a covering of its own. */
static void leave_out_covering(sm_arrow_node *root, const sm_arrow_node *geometry)
{
    sm_span covering, box, path, name;
    if (!sm_json_member(geo_entry(geometry), "covering", &covering) ||
        !sm_json_member(covering, "bbox", &box) || !sm_json_member(box, "xmin", &path) ||
        !sm_json_next(&path, NULL, &name))
        return;
    sm_arrow_node *column = column_called(root, name);
    if (column && column->layout == SM_ARROW_STRUCT)
        column->is_left_out = true;
}

static void warn_of_unmarked(sm_reader *reader, const sm_arrow_node *root)
{
    const sm_options *options = &reader->job->options;
    for (size_t i = 0; !options->geometry_column && !options->x_column && i < root->child_count; i++) {
        const sm_arrow_node *column = &root->children[i];
        if (sm_arrow_values(column)->field.type == SM_TYPE_BINARY &&
            sm_list_has(SM_GEOMETRY_NAMES, sm_span_of(column->name)))
            sm_job_warn(reader->job,
                        "%s: nothing marks column %s as a geometry, so it is copied as plain bytes; if it is "
                        "WKB, pass --geometry-column and --crs",
                        reader->path, column->name);
    }
}

sm_status sm_arrow_find_geometry(sm_reader *reader, sm_arrow_node *root, const sm_arrow_node **geometry,
                                 sm_error *error)
{
    sm_arrow_node *chosen = choose_column(reader, root);
    if (!(*geometry = chosen)) {
        warn_of_unmarked(reader, root);
        return SM_OK;
    }
    if (!adopt_layout(chosen, encoding_of(chosen)))
        return sm_fail(error, SM_ERROR_UNSUPPORTED, NULL,
                       "column %s has the geometry encoding %s in a form that we do not read; give it as WKB",
                       SM_EXCERPT(sm_span_of(chosen->name)), SM_EXCERPT(encoding_of(chosen)));
    chosen->is_left_out = true;
    leave_out_covering(root, chosen);
    for (sm_arrow_node *other = root->children; other < root->children + root->child_count; other++) {
        sm_span encoding = encoding_of(other);
        if (other != chosen && !sm_span_is(encoding, "wkt") && adopt_layout(other, encoding))
            other->field.role = SM_ROLE_GEOMETRY;
    }
    reader->schema.has_geometry = true;
    reader->schema.geometry_types = chosen->wkb_code ? sm_wkb_type_bit(chosen->wkb_code) : 0;
    description about;
    SM_TRY(describe(reader, chosen, &reader->schema, &about, error));
    return sm_reader_load_crs(reader, load_crs, &about, error);
}

sm_status sm_arrow_describe_other_geometry(sm_reader *reader, const sm_arrow_node *node, sm_field *field,
                                           sm_error *error)
{
    sm_budget *budget = &reader->job->budget;
    sm_schema facts = { .budget = budget };
    sm_buffer members = sm_buffer_on(budget);
    description about;
    sm_status status = describe(reader, node, &facts, &about, error);
    if (status == SM_OK)
        status = load_crs(&about, error);
    if (status == SM_ERROR_DATA || status == SM_ERROR_UNSUPPORTED) { /* No option could mend it. */
        sm_job_warn(reader->job, "%s: the CRS of column %s is left unknown: %s", reader->path,
                    SM_EXCERPT(sm_span_of(node->name)), error->cause);
        status = SM_OK;
    }
    sm_buffer_format(&members, ",\"crs\":%s", facts.crs.projjson ? facts.crs.projjson : "null");
    sm_geo_put_edges_and_epoch(&facts, &members);
    if (status == SM_OK &&
        (members.failed || !(field->detail = sm_copy_text(budget, sm_buffer_span(&members)))))
        status = sm_fail_memory(error);
    sm_buffer_free(&members);
    sm_schema_free(&facts);
    return status;
}
