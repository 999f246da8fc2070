/* Decides which column or columns hold the geometry, and what its CRS is. */
#include <inttypes.h>
#include <stdio.h>

#include "csv/input.h"

#define HOW_TO_SAY "--geometry-column, or --x-column and --y-column"
#define LONGITUDES "longitude,lon,long,lng,decimallongitude"
#define LATITUDES "latitude,lat,decimallatitude"

static bool is_called(const sm_csv_input *input, size_t column, const char *names)
{
    sm_span name = sm_span_trim(sm_span_of(input->base.schema.fields[column].name));
    for (sm_span known; sm_list_next(&names, &known);)
        if (known.size == name.size && sm_span_is(name, memcpy((char[24]){ 0 }, known.data, known.size)))
            return true;
    return false;
}

static sm_status fail_rivals(const sm_csv_input *input, size_t a, size_t b, sm_error *error)
{
    const sm_field *fields = input->base.schema.fields;
    return sm_fail(error, SM_ERROR_DATA, NULL,
                   "the geometry could be in \"%s\" or in \"%s\"; pass " HOW_TO_SAY,
                   SM_EXCERPT(sm_span_of(fields[a].name)), SM_EXCERPT(sm_span_of(fields[b].name)));
}

/* Coordinates beat the first three. Among columns of WKT or WKB, the usual names win. */
enum { NO_GEOMETRY, NAMED_BUT_EMPTY, GEOJSON, WELL_KNOWN };

static size_t geometry_rank(const sm_csv_input *input, size_t i)
{
    const sm_csv_column *column = &input->columns[i];
    bool is_named = is_called(input, i, SM_GEOMETRY_NAMES);
    if (column->geometries && (is_named || 2 * column->geometries >= column->values))
        return column->holds_geojson ? GEOJSON
                                     : WELL_KNOWN + (is_called(input, i, "geometry") ? 2 : (size_t)is_named);
    return is_named && !column->values;
}

static sm_status guess_column(const sm_csv_input *input, size_t *found, size_t *rank, sm_error *error)
{
    size_t rival = SM_CSV_NO_COLUMN;
    for (size_t i = 0; i < input->column_count; i++) {
        size_t its_rank = geometry_rank(input, i);
        if (its_rank > *rank) {
            *rank = its_rank;
            *found = i;
            rival = SM_CSV_NO_COLUMN;
        } else if (its_rank > NAMED_BUT_EMPTY && its_rank == *rank) {
            rival = i;
        }
    }
    return rival == SM_CSV_NO_COLUMN ? SM_OK : fail_rivals(input, *found, rival, error);
}

/* The next column from `from` on with one of these names and mostly numbers, or if `is_lax`, coordinates. */
static size_t find_coordinate(const sm_csv_input *input, const char *names, size_t from, bool is_lax)
{
    for (size_t i = from; i < input->column_count; i++)
        if (is_called(input, i, names) &&
            2 * (is_lax ? input->columns[i].coordinates : input->columns[i].numbers) >=
                input->columns[i].values)
            return i;
    return SM_CSV_NO_COLUMN;
}

static sm_status guess_coordinates(sm_csv_input *input, bool is_lax, sm_error *error)
{
    static const char *const pairs[][2] = {
        { LONGITUDES, LATITUDES },
        { "x,point_x,x_coord,xcoord", "y,point_y,y_coord,ycoord" },
        { "easting", "northing" },
    };
    for (size_t i = 0; i < SM_COUNT(pairs); i++) {
        size_t x = find_coordinate(input, pairs[i][0], 0, is_lax),
               y = find_coordinate(input, pairs[i][1], 0, is_lax);
        if (x == SM_CSV_NO_COLUMN || y == SM_CSV_NO_COLUMN)
            continue;
        size_t rival =
            input->x != SM_CSV_NO_COLUMN ? input->x : find_coordinate(input, pairs[i][0], x + 1, is_lax);
        if (rival != SM_CSV_NO_COLUMN)
            return fail_rivals(input, SM_MIN(x, rival), SM_MAX(x, rival), error);
        input->x = x;
        input->y = y;
    }
    return SM_OK;
}

static sm_status guess(sm_csv_input *input, sm_error *error)
{
    size_t column = SM_CSV_NO_COLUMN, rank = 0;
    sm_status of_column = guess_column(input, &column, &rank, error);
    for (int is_lax = 0; rank < WELL_KNOWN && is_lax <= 1 && input->x == SM_CSV_NO_COLUMN; is_lax++)
        SM_TRY(guess_coordinates(input, is_lax, error));
    if (input->x != SM_CSV_NO_COLUMN)
        return SM_OK;
    input->geometry = column;
    return of_column;
}

static sm_status look_up(const sm_schema *schema, const char *name, const char *option, size_t *column,
                         sm_error *error)
{
    const sm_field *field = sm_schema_lookup(schema, sm_span_of(name));
    if (!field)
        return sm_schema_fail_lookup(schema, sm_span_of(name), option, error);
    *column = (size_t)(field - schema->fields);
    return SM_OK;
}

/* Text to text is a plain copy, unless an option works on the geometry. */
static bool needs_geometry(const sm_options *options)
{
    const char *keys = options->sort;
    for (sm_span key; sm_list_next(&keys, &key);)
        if (sm_span_is(sm_csv_trim(key), "hilbert"))
            return true;
    return sm_options_have_effect(options, SM_USES_GEOMETRY);
}

/* Choosing columns never leaves out the geometry. One that is chosen by name is copied like the others. */
static sm_status keep_unlisted_geometry(sm_csv_input *input, sm_error *error)
{
    const sm_schema *schema = &input->base.schema;
    const char *list = input->base.job->options.columns;
    for (sm_span name; sm_list_next(&list, &name);) {
        const sm_field *field = sm_schema_lookup(schema, name);
        if (field && geometry_rank(input, (size_t)(field - schema->fields)))
            return SM_OK;
    }
    size_t rank = 0;
    return guess_column(input, &input->geometry, &rank, error);
}

static sm_status choose_columns(sm_csv_input *input, sm_error *error)
{
    const sm_options *options = &input->base.job->options;
    const sm_schema *schema = &input->base.schema;
    SM_TRY(sm_check_geometry_options(options, error));
    if (options->geometry_column || options->x_column) /* They overrule a .csvt. */
        input->geometry = input->x = input->y = SM_CSV_NO_COLUMN;
    if (options->geometry_column)
        return look_up(schema, options->geometry_column, "--geometry-column", &input->geometry, error);
    if (options->x_column) {
        SM_TRY(look_up(schema, options->x_column, "--x-column", &input->x, error));
        return look_up(schema, options->y_column, "--y-column", &input->y, error);
    }
    if (input->copies_text && !needs_geometry(options)) {
        input->geometry = input->x = input->y = SM_CSV_NO_COLUMN;
        return options->columns || options->rest_as_map ? keep_unlisted_geometry(input, error) : SM_OK;
    }
    if (input->geometry == SM_CSV_NO_COLUMN && input->x == SM_CSV_NO_COLUMN)
        SM_TRY(guess(input, error));
    if (input->geometry != SM_CSV_NO_COLUMN || input->x != SM_CSV_NO_COLUMN)
        return SM_OK;
    const char *advice = input->column_count > 1 ? HOW_TO_SAY : "--delimiter, as only one column was found";
    if ((options->crs || needs_geometry(options)) && !sm_options_want_layers(options))
        return sm_fail(error, SM_ERROR_DATA, NULL,
                       "the options call for a geometry, and no column holds one; pass %s", advice);
    sm_job_warn(input->base.job,
                "%s: no column holds a geometry, so this is a plain table; if one does, pass %s",
                sm_input_label(input->base.path), advice);
    return SM_OK;
}

static sm_status load_prj(void *context, sm_error *error)
{
    sm_csv_input *input = context;
    return sm_crs_from_wkt(input->base.job, sm_buffer_span(&input->prj), input->base.path,
                           &input->base.schema.crs, error);
}

/* The job applies --crs and --default-crs only later. */
static sm_status note_units(sm_csv_input *input, sm_error *error)
{
    sm_job *job = input->base.job;
    sm_coordinate_rule *rule = &input->coordinates;
    sm_crs given = { 0 };
    const sm_crs *own = &input->base.schema.crs;
    sm_status status = sm_reader_given_crs(&input->base, &given, error);
    const sm_crs *crs = given.projjson ? &given : own;
    rule->is_geographic = crs->is_geographic;
    rule->is_in_degrees =
        crs->projjson ? crs->is_geographic
                      : is_called(input, input->x, LONGITUDES) && is_called(input, input->y, LATITUDES);
    sm_crs_free(&job->budget, &given);
    return status;
}

static sm_status choose_crs(sm_csv_input *input, sm_error *error)
{
    sm_reader *reader = &input->base;
    char code[24];
    snprintf(code, sizeof code, "EPSG:%" PRIu32, input->srid);
    sm_status status =
        input->srid ? sm_crs_from_code(reader->job, code, &reader->schema.crs, error) : SM_ERROR_UNSUPPORTED;
    if (reader->job->options.crs) /* It overrules every row's SRID. */
        input->srid = 0;
    if (status != SM_ERROR_UNSUPPORTED)
        return status;
    if (input->prj.size)
        return sm_reader_load_crs(reader, load_prj, input, error);
    if (!input->copies_text)
        sm_reader_warn_of_no_crs(reader);
    return SM_OK;
}

sm_status sm_csv_find_geometry(sm_csv_input *input, sm_error *error)
{
    sm_schema *schema = &input->base.schema;
    const char *z_column = input->base.job->options.z_column;
    SM_TRY(choose_columns(input, error));
    if (z_column && input->x == SM_CSV_NO_COLUMN)
        return sm_fail(error, SM_ERROR_USAGE, NULL, SM_Z_NEEDS_X_AND_Y);
    if (z_column)
        SM_TRY(look_up(schema, z_column, "--z-column", &input->z, error));
    if (input->geometry != SM_CSV_NO_COLUMN) {
        sm_field *field = &schema->fields[input->geometry], moved = *field;
        memmove(field, field + 1, (schema->count - 1 - input->geometry) * sizeof moved);
        schema->fields[schema->count - 1] = moved;
        sm_schema_truncate(schema, schema->count - 1);
        input->srid = input->columns[input->geometry].srid;
        input->base.has_curves = input->columns[input->geometry].holds_curves;
    } else if (input->x != SM_CSV_NO_COLUMN) {
        schema->geometry_types = sm_point_types(z_column != NULL);
    } else { /* Coordinates that are copied as text are still in the CRS of the .prj. */
        return input->copies_text && input->prj.size
                   ? sm_reader_load_crs(&input->base, load_prj, input, error)
                   : SM_OK;
    }
    schema->has_geometry = input->base.has_geometry_from_cells = true;
    SM_TRY(choose_crs(input, error));
    return input->x == SM_CSV_NO_COLUMN ? SM_OK : note_units(input, error);
}
