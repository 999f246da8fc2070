/* A first guess at the schema, from the features at the front of the input. */
#include <stdio.h>

#include "geojson/geojson.h"
#include "geojson/input.h"
#include "model/wkb.h"

typedef struct {
    sm_geojson_input *input;
    const sm_read_request *request;
    sm_geojson_code crs; /* What it declares, if anything. */
    sm_geojson_feature feature;
    sm_buffer wkb;
    sm_geojson_names fields;
    sm_type id_type;
    size_t features, properties, feature_ids, property_ids;
    bool names_crs, crs_settled, beyond_degrees, warned_of_member;
} sample;

/* Letter case is ignored, since the job may match a name in another case. */
static bool deserves_column(const sample *s, sm_span key)
{
    const sm_options *options = &s->input->base.job->options;
    bool deserves = !s->input->selects_columns || sm_geojson_is(key, "id") ||
                    sm_list_has(options->x_column, key) || sm_list_has(options->y_column, key) ||
                    sm_list_has(options->z_column, key) || sm_list_has(options->geometry_column, key);
    for (size_t i = 0; !deserves && i < s->request->name_count; i++)
        deserves = sm_span_equal_any_case(sm_span_trim(s->request->names[i]), sm_span_trim(key));
    return deserves && !memchr(key.data, 0, key.size);
}

static sm_status note_property(sample *s, const sm_geojson_property *property, sm_error *error)
{
    sm_schema *schema = &s->input->base.schema;
    sm_geojson_name *slot = sm_geojson_names_slot(&s->fields, property->key);
    s->property_ids += sm_geojson_is(property->key, "id");
    if (!slot->name.data) {
        if (!deserves_column(s, property->key))
            return SM_OK;
        if (schema->count + 1 >= SM_MAX_FIELDS)
            return sm_fail(error, SM_ERROR_UNSUPPORTED, NULL, SM_GEOJSON_TOO_MANY_KEYS, schema->count);
        SM_TRY(sm_schema_add(schema, property->key, SM_TYPE_UNKNOWN, error));
        *slot = (sm_geojson_name){ sm_span_of(schema->fields[schema->count - 1].name), schema->count - 1 };
    }
    sm_field *field = &schema->fields[slot->number];
    if (property->type == SM_TYPE_UNKNOWN || sm_geojson_means_null(s->input, property))
        return SM_OK;
    if (property->form != SM_FORM_NESTED)
        field->role = SM_ROLE_PLAIN;
    else if (field->type == SM_TYPE_UNKNOWN)
        field->role = SM_ROLE_JSON;
    field->type = sm_type_join(field->type, property->type);
    return SM_OK;
}

static sm_status settle_crs(sample *s, sm_span member, sm_error *error)
{
    if (s->crs_settled)
        return SM_OK;
    s->crs_settled = true;
    s->names_crs = member.size && !sm_span_is(member, "null");
    if (!s->input->base.job->options.crs)
        return sm_geojson_crs_code(member, &s->input->crs, error);
    sm_error overruled;
    if (member.size && sm_geojson_crs_code(member, &s->crs, &overruled) != SM_OK)
        s->crs.text[0] = 0;
    return SM_OK;
}

static void note_coordinates(sample *s)
{
    sm_box box = SM_EMPTY_BOX;
    for (sm_wkb_runs runs = sm_wkb_walk(sm_buffer_span(&s->wkb)); sm_wkb_next_run(&runs);)
        sm_box_add_points(&box, runs.vertices, runs.count, runs.stride);
    s->beyond_degrees |= !sm_geojson_in_degrees(&box);
}

/* A bad feature is passed over here, and reported when it is decoded. */
static sm_status note_feature(sample *s, sm_span text, sm_error *error)
{
    sm_geojson_feature *feature = &s->feature;
    feature->parser.at = text.data;
    feature->parser.end = text.data + text.size;
    s->wkb.size = 0;
    bool sound = sm_geojson_read_feature(feature, &s->wkb);
    SM_TRY(sm_buffer_status(&s->wkb, error));
    if (!sound)
        return sm_geojson_feature_status(feature, error);

    if (s->wkb.size) {
        note_coordinates(s);
        if (feature->notes.crs.size || !s->input->splitter.state.lists) /* A collection's may yet follow. */
            SM_TRY(settle_crs(s, feature->notes.crs, error));
    }
    if (feature->foreign.size && !s->warned_of_member) {
        s->warned_of_member = true;
        sm_job_warn(s->input->base.job, "%s: members outside \"properties\", such as \"%s\", are left out",
                    sm_input_label(s->input->base.path), SM_EXCERPT(feature->foreign));
    }
    s->feature_ids += feature->id.type != SM_TYPE_UNKNOWN;
    s->id_type = sm_type_join(s->id_type, feature->id.type);
    size_t count;
    const sm_geojson_property *properties = sm_geojson_properties(feature, &count);
    s->features++;
    s->properties += count;
    for (size_t i = 0; i < count; i++)
        SM_TRY(note_property(s, &properties[i], error));
    return SM_OK;
}

static sm_status read_features(sample *s, sm_error *error)
{
    sm_geojson_input *input = s->input;
    sm_geojson_splitter *splitter = &input->splitter;
    if (!sm_geojson_names_reset(&s->fields, SM_MAX_FIELDS))
        return sm_fail_memory(error);
    sm_geojson_item item = { .kind = SM_ITEM_FEATURE };
    sm_error met_again_later;
    while (splitter->state.at < input->base.job->plan.layout_memory / 32 &&
           sm_geojson_split(splitter, &item, &met_again_later) == SM_OK && item.kind != SM_ITEM_END) {
        s->crs_settled |= splitter->state.lists > 1;
        if (item.kind == SM_ITEM_CRS)
            SM_TRY(settle_crs(s, sm_geojson_item_text(&splitter->text, &item), error));
        else if (item.kind == SM_ITEM_FEATURE)
            SM_TRY(note_feature(s, sm_geojson_item_text(&splitter->text, &item), error));
    }
    input->base.has_sampled_all = item.kind == SM_ITEM_END;
    return SM_OK;
}

/* The end of a plain file shows that at little cost. In a packed one, only the coordinates give a hint. */
static sm_status may_end_in_crs(const sample *s, bool *may, sm_error *error)
{
    const sm_geojson_splitter *splitter = &s->input->splitter;
    const sm_file *file = sm_stream_file(splitter->stream);
    *may = !s->crs_settled && splitter->state.nesting == SM_IN_COLLECTION && !file->is_stream &&
           !splitter->job->options.crs;
    if (!*may || !sm_stream_is_plain(splitter->stream)) {
        *may &= s->beyond_degrees;
        return SM_OK;
    }
    uint8_t tail[16 * SM_KIB];
    size_t size = (size_t)SM_MIN(file->size, sizeof tail);
    SM_TRY(sm_file_read_at(file, file->size - size, tail, size, error));
    const uint8_t *key = sm_memmem(tail, size, "\"crs\"", 5);
    *may = key && !sm_memmem(key, (size_t)(tail + size - key), "\"geometry\"", 10);
    return SM_OK;
}

/* Reads the first collection through, for a "crs" after its features. Damage is met again later. */
static sm_status seek_late_crs(sample *s, sm_error *error)
{
    sm_job *job = s->input->base.job;
    sm_geojson_splitter ahead;
    sm_geojson_item item = { .kind = SM_ITEM_FEATURE };
    sm_buffer passed = sm_buffer_on(&job->budget);
    sm_error ignored;
    sm_status status = sm_geojson_splitter_open(&ahead, job, s->request, error);
    while (status == SM_OK && !s->crs_settled && sm_geojson_split(&ahead, &item, &ignored) == SM_OK &&
           item.kind != SM_ITEM_END && ahead.state.lists <= 1) {
        passed.size = 0;
        if (item.kind == SM_ITEM_CRS)
            status = settle_crs(s, sm_geojson_item_text(&ahead.text, &item), error);
        else if (ahead.state.at > job->plan.piece_bytes &&
                 (status = sm_geojson_split_off(&ahead, &passed, error)) == SM_OK)
            status = sm_job_progress(job, "scanning", ahead.state.features, sm_stream_fraction(ahead.stream),
                                     error);
    }
    sm_buffer_free(&passed);
    sm_geojson_splitter_close(&ahead);
    return status;
}

/* A property called "id" keeps that name unless it is rare beside the features' own ids, as in OSM. */
static sm_status add_id_column(const sample *s, sm_error *error)
{
    sm_geojson_input *input = s->input;
    sm_schema *schema = &input->base.schema;
    input->feature_owns_id = s->feature_ids > 2 * s->property_ids;
    const char *other = input->feature_owns_id ? "property_id" : "feature_id";
    snprintf(input->other_id, sizeof input->other_id, "%s", other);
    for (unsigned n = 2; sm_schema_find(schema, sm_span_of(input->other_id)); n++)
        snprintf(input->other_id, sizeof input->other_id, "%s_%u", other, n);

    sm_field *property = sm_schema_find(schema, sm_span_of("id"));
    if (property && input->feature_owns_id) {
        char *name = sm_copy_text(schema->budget, sm_span_of(input->other_id));
        if (!name)
            return sm_fail_memory(error);
        sm_free(schema->budget, property->name);
        property->name = name;
    }
    if (!s->feature_ids)
        return SM_OK;
    SM_TRY(sm_schema_add(schema, sm_geojson_id_column(input), s->id_type, error));
    sm_field id = schema->fields[schema->count - 1];
    memmove(schema->fields + 1, schema->fields, (schema->count - 1) * sizeof id);
    id.role = SM_ROLE_FEATURE_ID;
    schema->fields[0] = id;
    return SM_OK;
}

static sm_status choose_crs(const sample *s, sm_error *error)
{
    sm_reader *reader = &s->input->base;
    const sm_options *options = &reader->job->options;
    const char *code = options->crs ? s->crs.text : s->input->crs.text;
    reader->is_crs_implied = !s->names_crs;
    /* WGS 84 goes without saying only for coordinates that can be degrees. */
    if (reader->is_crs_implied && s->beyond_degrees && (options->crs || options->default_crs))
        return SM_OK;
    if (reader->is_crs_implied)
        code = SM_GEOJSON_WGS84;
    sm_status status = *code ? sm_crs_from_code(reader->job, code, &reader->schema.crs, error) : SM_OK;
    return status == SM_ERROR_UNSUPPORTED && options->crs ? SM_OK : status;
}

static sm_status conclude(const sample *s, sm_error *error)
{
    sm_geojson_input *input = s->input;
    SM_TRY(add_id_column(s, error));
    input->properties_per_feature = s->properties / SM_MAX(s->features, 1);
    return choose_crs(s, error);
}

sm_status sm_geojson_sample(sm_geojson_input *input, const sm_read_request *request, sm_error *error)
{
    sm_buffer empty = sm_buffer_on(&input->base.job->budget);
    sample s = { .input = input,
                 .request = request,
                 .feature = { .parser.keys = empty, .properties = empty },
                 .wkb = empty,
                 .fields.slots = empty };
    sm_geojson_state start = input->splitter.state;
    sm_status status = read_features(&s, error);
    bool may_follow = false;
    if (status == SM_OK && (status = may_end_in_crs(&s, &may_follow, error)) == SM_OK && may_follow)
        status = seek_late_crs(&s, error);
    input->base.records_are_lines = !input->splitter.state.lists;
    input->splitter.state = start;
    sm_geojson_feature_free(&s.feature);
    sm_buffer_free(&s.wkb);
    sm_buffer_free(&s.fields.slots);
    return status == SM_OK ? conclude(&s, error) : status;
}
