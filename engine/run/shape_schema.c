#include "io/path.h"
#include "run/shape.h"

/* Moves `field` up to place `index`, keeping the order of the others. */
static void move_field(sm_schema *schema, sm_field *field, size_t index)
{
    sm_field moved = *field, *place = &schema->fields[index];
    memmove(place + 1, place, (size_t)(field - place) * sizeof moved);
    *place = moved;
}

static sm_status add_field(sm_schema *schema, sm_span name, sm_type type, int32_t origin, sm_error *error)
{
    SM_TRY(sm_schema_add(schema, name, type, error));
    schema->fields[schema->count - 1].origin = origin;
    return SM_OK;
}

static sm_status apply_widenings(const sm_shape *shape, sm_reader *reader, sm_error *error)
{
    sm_schema *schema = &reader->schema;
    const sm_schema *hinted = &shape->widenings->fields;
    for (size_t i = 0; reader->open_schema && i < hinted->count; i++) {
        sm_span name = sm_span_of(hinted->fields[i].name);
        if (!sm_schema_find(schema, name))
            SM_TRY(add_field(schema, name, SM_TYPE_UNKNOWN, SM_ORIGIN_LEARNED, error));
    }
    for (size_t i = 0; reader->retypable && i < schema->count; i++) {
        sm_field *field = &schema->fields[i];
        const sm_field *hint = sm_schema_find(hinted, sm_span_of(sm_field_source_name(field)));
        sm_type wider = hint ? sm_type_join(field->type, hint->type) : field->type;
        if (wider == field->type)
            continue;
        if (!reader->records_are_lines && !reader->open_schema) { /* Elsewhere the type was only a guess. */
            sm_job_warn(reader->job, "%s: column \"%s\" is widened from %s to %s, to hold all its values",
                        reader->path, field->name, sm_type_name(field->type), sm_type_name(wider));
            reader->counts.repairs[SM_REPAIR_COLUMN_WIDENED]++;
        }
        sm_field_copy_type(&(sm_field){ .type = wider }, field);
    }
    return SM_OK;
}

static bool is_listed_exactly(const char *list, const char *name)
{
    for (sm_span item; sm_list_next(&list, &item);)
        if (sm_span_equal(item, sm_span_of(name)))
            return true;
    return false;
}

/* Gives the fields the order that they have in the other inputs, and a type to those that hold only nulls. */
static void follow_merged(const sm_schema *merged, sm_schema *schema)
{
    sm_schema unplaced = *schema;
    for (size_t i = 0; i < merged->count; i++) {
        const sm_field *model = &merged->fields[i];
        sm_field *field = sm_schema_find(&unplaced, sm_span_of(model->name));
        if (!field)
            continue;
        if (field->retypable && field->type == SM_TYPE_UNKNOWN)
            sm_field_copy_type(model, field);
        move_field(&unplaced, field, 0);
        unplaced.fields++;
        unplaced.count--;
    }
}

/* Looks a name up, and where rows name their own fields, adds one that has not been seen yet. There,
 * another letter case may be another key, and it surely is if `siblings` lists that one too. */
static sm_status find_or_learn(sm_reader *reader, sm_span name, const char *siblings, const char *option,
                               sm_field **field, sm_error *error)
{
    sm_schema *schema = &reader->schema;
    while (reader->open_schema && name.size && name.data[0] == ' ' && !sm_schema_find(schema, name))
        name = (sm_span){ name.data + 1, name.size - 1 };
    *field = sm_schema_lookup(schema, name);
    if (*field && reader->open_schema && !sm_schema_find(schema, name)) {
        if (is_listed_exactly(siblings, (*field)->name))
            *field = NULL;
        else
            sm_job_warn(reader->job, "%s: \"%s\" is taken to mean \"%s\"; if both occur, list both", option,
                        SM_EXCERPT(name), SM_EXCERPT(sm_span_of((*field)->name)));
    }
    if (*field)
        return SM_OK;
    if (!reader->open_schema || !name.size)
        return sm_schema_fail_lookup(schema, name, option, error);
    SM_TRY(add_field(schema, name, SM_TYPE_UNKNOWN, SM_ORIGIN_LEARNED, error));
    *field = &schema->fields[schema->count - 1];
    return SM_OK;
}

static sm_type type_named(sm_span name)
{
    static const struct {
        const char *names;
        sm_type type;
    } spellings[] = {
        { "text,string,varchar", SM_TYPE_TEXT },
        { "int32", SM_TYPE_INT32 },
        { "int64,int,integer,bigint", SM_TYPE_INT64 },
        { "double,float64,float,real", SM_TYPE_DOUBLE },
        { "boolean,bool", SM_TYPE_BOOL },
        { "date", SM_TYPE_DATE },
    };
    for (size_t i = 0; i < SM_COUNT(spellings); i++) {
        const char *names = spellings[i].names;
        for (sm_span known; sm_list_next(&names, &known);) {
            char spelling[16] = { 0 };
            if (sm_span_is(name, memcpy(spelling, known.data, known.size)))
                return spellings[i].type;
        }
    }
    return SM_TYPE_UNKNOWN;
}

static sm_status pin_types(const char *list, sm_reader *reader, sm_error *error)
{
    for (sm_span item; sm_list_next(&list, &item);) {
        size_t split = item.size;
        while (split && item.data[split - 1] != '=')
            split--;
        sm_type type = type_named((sm_span){ item.data + split, item.size - split });
        if (!split || type == SM_TYPE_UNKNOWN)
            return sm_fail(error, SM_ERROR_USAGE, NULL,
                           "--column-type takes NAME=TYPE, with text, int32, int64, double, date or boolean, "
                           "not \"%s\"",
                           SM_EXCERPT(item));
        sm_field *field;
        SM_TRY(
            find_or_learn(reader, (sm_span){ item.data, split - 1 }, NULL, "--column-type", &field, error));
        if (!reader->retypable && !field->retypable && field->type != type)
            return sm_fail(error, SM_ERROR_DATA, NULL,
                           "--column-type cannot change \"%s\", which this format stores as %s", field->name,
                           sm_type_name(field->type));
        sm_field_copy_type(&(sm_field){ .type = type }, field);
        field->pinned = true;
    }
    return SM_OK;
}

/* Brings the chosen fields to the front, in the order given. */
static sm_status select_columns(sm_shape *shape, sm_reader *reader, sm_error *error)
{
    sm_schema *schema = &reader->schema;
    const char *list = shape->options->columns;
    shape->visible = list || shape->options->rest_as_map ? 0 : schema->count;
    if (list && !*list)
        return SM_OK;
    for (sm_span name; sm_list_next(&list, &name);) {
        bool names_geometry = sm_span_is(name, "geometry") || sm_span_is(name, " geometry");
        if (names_geometry && schema->has_geometry && !sm_schema_lookup(schema, name))
            continue; /* It is always written. */
        sm_field *field;
        SM_TRY(find_or_learn(reader, name, shape->options->columns, "--columns", &field, error));
        if (field >= schema->fields + shape->visible)
            move_field(schema, field, shape->visible++);
    }
    return SM_OK;
}

/* Renames the input's columns out of the way of those that we add. */
static sm_status avoid_reserved_names(const sm_shape *shape, sm_reader *reader, sm_error *error)
{
    const sm_options *options = shape->options;
    sm_budget *budget = &reader->job->budget;
    char *reserved = sm_path_format(
        budget, "%s,%s,%s", shape->reserved && reader->schema.has_geometry ? shape->reserved : "",
        options->row_id ? options->row_id : "", options->rest_as_map ? options->rest_as_map : "");
    if (!reserved)
        return sm_fail_memory(error);
    sm_schema visible = reader->schema;
    visible.count = shape->visible;
    sm_status status = sm_schema_make_unique(reader->job, &visible, reserved,
                                             &reader->counts.repairs[SM_REPAIR_COLUMN_RENAMED], error);
    sm_free(budget, reserved);
    return status;
}

static sm_status add_own_column(sm_shape *shape, sm_schema *schema, const char *name, sm_type type,
                                int32_t origin, sm_error *error)
{
    bool taken = !*name || strchr(name, ',');
    const char *reserved = schema->has_geometry ? shape->reserved : NULL;
    for (sm_span item; sm_list_next(&reserved, &item);)
        taken |= sm_span_is(item, name);
    for (size_t i = 0; i < shape->visible; i++)
        taken |= sm_span_is(sm_span_of(name), schema->fields[i].name);
    if (taken)
        return sm_fail(error, SM_ERROR_USAGE, NULL, "%s cannot be called \"%s\"; choose another name",
                       origin == SM_ORIGIN_REST ? "--rest-as-map" : "--row-id", name);
    SM_TRY(add_field(schema, sm_span_of(name), type, origin, error));
    move_field(schema, &schema->fields[schema->count - 1], shape->visible++);
    return SM_OK;
}

static void settle_geometry(const sm_shape *shape, sm_schema *schema)
{
    uint32_t flags = shape->options->flags, types = schema->geometry_types;
    if (flags & (SM_FORCE_2D | SM_DROP_M))
        types = (types | types >> 16) & ~SM_WKB_ANY_M;
    if (flags & SM_FORCE_2D)
        types = (types | types >> 8) & ~SM_WKB_ANY_Z;
    uint32_t single_polygons = 0x01010101u << SM_WKB_POLYGON, single_lines = 0x01010101u << SM_WKB_LINESTRING;
    if (flags & SM_MAKE_VALID && types & (single_polygons | single_lines))
        types = 0; /* A repair may split one in parts. */
    schema->geometry_types = shape->widenings->geometry_types ? shape->widenings->geometry_types : types;
}

sm_status sm_shape_schema(sm_shape *shape, sm_reader *reader, sm_error *error)
{
    const sm_options *options = shape->options;
    sm_schema *schema = &reader->schema;
    SM_TRY(apply_widenings(shape, reader, error));
    follow_merged(shape->merged, schema);
    if (!reader->open_schema) /* So that options can tell repeated names apart. */
        SM_TRY(sm_schema_make_unique(reader->job, schema, NULL,
                                     &reader->counts.repairs[SM_REPAIR_COLUMN_RENAMED], error));
    SM_TRY(pin_types(options->column_types, reader, error));
    SM_TRY(select_columns(shape, reader, error));
    SM_TRY(avoid_reserved_names(shape, reader, error));

    shape->fills_rest = options->rest_as_map && !reader->open_schema;
    if (!shape->fills_rest)
        sm_schema_truncate(schema, shape->visible);
    shape->row_id_column = shape->visible;
    if (options->row_id)
        SM_TRY(add_own_column(shape, schema, options->row_id, SM_TYPE_INT64, SM_ORIGIN_ROW_ID, error));
    shape->rest_column = shape->visible;
    if (options->rest_as_map)
        SM_TRY(add_own_column(shape, schema, options->rest_as_map, SM_TYPE_MAP, SM_ORIGIN_REST, error));

    /* A pipe has no second pass, so a column that has been empty so far must be ready for anything. */
    for (size_t i = 0; reader->is_stream && i < schema->count; i++)
        if (schema->fields[i].type == SM_TYPE_UNKNOWN)
            schema->fields[i].type = SM_TYPE_TEXT;

    if (!schema->has_geometry && options->bbox)
        return sm_fail(error, SM_ERROR_DATA, NULL, "--bbox needs a geometry, and this input has none");
    if (!schema->has_geometry && !shape->visible)
        return sm_fail(error, SM_ERROR_DATA, NULL, "there is neither a geometry nor a column to convert");
    settle_geometry(shape, schema);
    if (!options->crs)
        return SM_OK;
    sm_crs_free(schema->budget, &schema->crs);
    return sm_crs_from_option(reader->job, options->crs, &schema->crs, error);
}
