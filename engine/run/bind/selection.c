/* Picks the output's columns from the union, adds the job's own, and finds those of the condition. */
#include "io/path.h"
#include "run/bind/bind.h"

typedef struct {
    sm_job *job;
    sm_merge *merge;
    const sm_mentions *mentions;
    sm_selection_rules rules;
    sm_schema *working;
} selector;

static bool names_geometry(const selector *s, sm_span name)
{
    return s->merge->schema.has_geometry && sm_span_is(sm_span_trim(name), "geometry");
}

/* SM_NO_COLUMN if there is none. */
static size_t position_of(const sm_schema *schema, sm_span name)
{
    const sm_field *field = sm_schema_lookup(schema, name);
    field = field ? field : sm_schema_lookup(schema, sm_span_trim(name));
    return field ? (size_t)(field - schema->fields) : SM_NO_COLUMN;
}

static sm_status check_unmet(const selector *s, sm_error *error)
{
    const sm_mentions *all = s->mentions;
    for (size_t i = 0; i < all->count; i++) {
        const sm_mention *mention = &all->mentions[i];
        if (mention->option == SM_NAMED_BY_TYPE && !mention->is_met)
            return sm_schema_fail_lookup(&s->merge->schema, all->names[i], "--column-type", error);
        if (mention->option == SM_NAMED_BY_RENAME && !mention->is_met)
            sm_job_warn(s->job, "--rename has no effect on \"%s\", which is not a column",
                        SM_EXCERPT(all->names[i]));
    }
    return SM_OK;
}

/* A struct that was flattened is named by all its members. */
static bool is_member_of(const sm_field *field, sm_span name)
{
    sm_span rest = sm_span_of(field->name), head;
    name = sm_span_trim(name);
    return sm_span_take(&rest, name.size, 1, &head) && sm_span_equal_any_case(head, name) && rest.size &&
           rest.data[0] == '.';
}

static bool exclude_named(const selector *s, sm_span name)
{
    const sm_schema *merged = &s->merge->schema;
    size_t position = position_of(merged, name);
    bool found = position != SM_NO_COLUMN;
    if (found)
        sm_merge_facts(s->merge, position)->use = SM_USE_EXCLUDED;
    for (size_t i = 0; position == SM_NO_COLUMN && i < merged->count; i++) {
        if (is_member_of(&merged->fields[i], name)) {
            sm_merge_facts(s->merge, i)->use = SM_USE_EXCLUDED;
            found = true;
        }
    }
    return found;
}

static sm_status exclude_fields(const selector *s, sm_error *error)
{
    const sm_mentions *all = s->mentions;
    for (size_t i = 0; i < s->merge->schema.count; i++)
        if (s->merge->schema.fields[i].is_consumed)
            sm_merge_facts(s->merge, i)->use = SM_USE_EXCLUDED;
    for (size_t i = 0; i < all->count; i++) {
        if (all->mentions[i].option != SM_NAMED_BY_EXCLUDE || exclude_named(s, all->names[i]))
            continue;
        if (names_geometry(s, all->names[i]))
            return sm_fail(error, SM_ERROR_USAGE, NULL,
                           "--exclude cannot leave out the geometry; use --no-geometry");
        else if (!s->rules.is_one_of_many)
            return sm_schema_fail_lookup(&s->merge->schema, all->names[i], "--exclude", error);
        else
            sm_job_warn(s->job, "--exclude has no effect on \"%s\", which is not a column",
                        SM_EXCERPT(all->names[i]));
    }
    return SM_OK;
}

/* A key that could repeat or come out of order is written as an ordinary column. */
static bool stays_primary_key(const selector *s, const sm_field *field)
{
    const sm_options *options = &s->job->options;
    bool keeps_order =
        !s->rules.is_merge && !options->sort && !options->partition_by && !options->partition_size;
    return field->role == SM_ROLE_PRIMARY_KEY && field->type == SM_TYPE_INT64 && keeps_order &&
           !sm_job_has(s->job, SM_EXPLODE);
}

static sm_status add_merged(const selector *s, size_t position, bool is_peeked, sm_error *error)
{
    SM_TRY(sm_schema_append(s->working, &s->merge->schema.fields[position], error));
    sm_field *field = sm_schema_last(s->working);
    field->origin = (int32_t)position;
    field->is_peeked = is_peeked;
    if (field->role == SM_ROLE_PRIMARY_KEY && !stays_primary_key(s, field))
        field->role = SM_ROLE_PLAIN;
    return SM_OK;
}

static sm_status write_field(const selector *s, size_t position, sm_error *error)
{
    sm_merged_field *facts = sm_merge_facts(s->merge, position);
    if (facts->use != SM_USE_NONE)
        return SM_OK;
    facts->use = SM_USE_WRITTEN;
    SM_TRY(add_merged(s, position, false, error));
    sm_field *field = sm_schema_last(s->working);
    if (s->rules.prefers_text && !field->pinned) {
        sm_field_copy_type(&(sm_field){ .type = SM_TYPE_TEXT }, field);
        field->role = SM_ROLE_UNTYPED;
    }
    return SM_OK;
}

static sm_status write_named(const selector *s, sm_span name, sm_error *error)
{
    size_t position = position_of(&s->merge->schema, name);
    if (position != SM_NO_COLUMN)
        return write_field(s, position, error);
    bool found =
        names_geometry(s, name) || sm_is_added_column(&s->job->options, name); /* Those are always written. */
    for (size_t i = 0; i < s->merge->schema.count; i++) {
        if (is_member_of(&s->merge->schema.fields[i], name)) {
            found = true;
            SM_TRY(write_field(s, i, error));
        }
    }
    return found ? SM_OK : sm_schema_fail_lookup(&s->merge->schema, name, "--columns", error);
}

static bool belongs_in_map(const sm_field *field)
{
    bool only_counts_rows = field->role == SM_ROLE_PRIMARY_KEY && field->is_peeked;
    return field->role != SM_ROLE_MEMBER && !only_counts_rows;
}

static sm_status choose_fields(const selector *s, sm_error *error)
{
    const sm_options *options = &s->job->options;
    const sm_schema *merged = &s->merge->schema;
    for (size_t i = 0; i < s->mentions->count; i++)
        if (s->mentions->mentions[i].option == SM_NAMED_BY_COLUMNS)
            SM_TRY(write_named(s, s->mentions->names[i], error));
    bool takes_all = !options->columns && !options->rest_as_map && !s->rules.is_geometry_only;
    for (size_t i = 0; i < merged->count; i++) {
        sm_merged_field *facts = sm_merge_facts(s->merge, i);
        const sm_field *field = &merged->fields[i];
        /* Rows keep their keys as they do their geometries, whichever columns are chosen. */
        if ((takes_all && !field->is_peeked) || (s->rules.holds_primary_key && stays_primary_key(s, field)))
            SM_TRY(write_field(s, i, error));
        else if (options->rest_as_map && facts->use == SM_USE_NONE && belongs_in_map(field))
            facts->use = SM_USE_IN_MAP;
    }
    return SM_OK;
}

static bool narrow_times(sm_schema *written)
{
    bool is_narrowed = false;
    for (size_t i = 0; i < written->count; i++) {
        sm_field *field = &written->fields[i];
        if (field->pinned || field->needs_nanoseconds || !sm_field_has_nanoseconds(field))
            continue;
        sm_field_use_microseconds(field);
        is_narrowed = true;
    }
    return is_narrowed;
}

/* Renames the inputs' columns out of the way of those that we add. */
static sm_status avoid_reserved_names(const selector *s, uint64_t *renamed, sm_error *error)
{
    const sm_options *options = &s->job->options;
    char *reserved = sm_path_format(
        &s->job->budget, "%s,%s,%s,%s", s->rules.reserved ? s->rules.reserved : "",
        options->source_column ? options->source_column : "", options->row_id ? options->row_id : "",
        options->rest_as_map ? options->rest_as_map : "");
    sm_status status = reserved ? sm_schema_make_unique(s->job, s->working, reserved, renamed, error)
                                : sm_fail_memory(error);
    sm_free(&s->job->budget, reserved);
    return status;
}

static sm_status add_own(const selector *s, const char *option, const char *name, sm_type type, sm_role role,
                         sm_error *error)
{
    if (!name)
        return SM_OK;
    if (!*name || strchr(name, ',') || sm_list_has(s->rules.reserved, sm_span_of(name)) ||
        sm_schema_lookup(s->working, sm_span_of(name)))
        return sm_fail(error, SM_ERROR_USAGE, NULL, "%s cannot be called \"%s\"; choose another name", option,
                       name);
    return sm_schema_append(
        s->working, &(sm_field){ .name = (char *)name, .type = type, .role = role, .origin = SM_NO_ORIGIN },
        error);
}

/* A written field will do, unless it is only text that was copied. */
static sm_status position_tested(const selector *s, size_t column, size_t *position, sm_error *error)
{
    const sm_schema *merged = &s->merge->schema;
    sm_span name = sm_condition_column_name(s->mentions->condition, column);
    size_t origin = position_of(merged, name);
    if (sm_is_added_column(&s->job->options, name)) {
        *position = position_of(s->working, name);
        return SM_OK;
    }
    if (origin == SM_NO_COLUMN) {
        char where[64];
        *position = SM_GEOMETRY_COLUMN;
        return names_geometry(s, name)
                   ? SM_OK
                   : sm_schema_fail_lookup(
                         merged, name,
                         sm_condition_locate(s->mentions->condition, column, where, sizeof where), error);
    }
    for (*position = 0; *position < s->working->count; ++*position) {
        const sm_field *field = &s->working->fields[*position];
        if (field->origin == (int32_t)origin && sm_field_same_type(field, &merged->fields[origin]))
            return SM_OK;
    }
    return add_merged(s, origin, true, error);
}

static sm_status bind_condition(const selector *s, sm_filter *filter, sm_error *error)
{
    sm_condition *condition = s->mentions->condition;
    size_t count = sm_condition_column_count(condition);
    filter->condition = condition;
    if (!(filter->positions = sm_alloc_array(&s->job->budget, count, sizeof *filter->positions)))
        return sm_fail_memory(error);
    for (size_t i = 0; i < count; i++) {
        SM_TRY(position_tested(s, i, &filter->positions[i], error));
        sm_condition_set_type(condition, i,
                              filter->positions[i] == SM_GEOMETRY_COLUMN
                                  ? &(sm_field){ .type = SM_TYPE_MAP }
                                  : &s->working->fields[filter->positions[i]]);
    }
    return condition ? sm_condition_bind(condition, error) : SM_OK;
}

/* A sort may go by a column that is not written. */
static sm_status add_sorted(const selector *s, sm_error *error)
{
    const char *list = s->job->options.sort;
    for (sm_span name; sm_list_next(&list, &name);) {
        size_t origin = position_of(&s->merge->schema, name);
        if (origin != SM_NO_COLUMN && position_of(s->working, name) == SM_NO_COLUMN &&
            (list || !sm_span_is(sm_span_trim(name), "hilbert")))
            SM_TRY(add_merged(s, origin, true, error));
    }
    return SM_OK;
}

sm_status sm_selection_make(sm_selection *selection, sm_job *job, sm_merge *merge,
                            const sm_mentions *mentions, sm_selection_rules rules, sm_error *error)
{
    const sm_options *options = &job->options;
    bool writes_geometry = merge->schema.has_geometry && !sm_job_has(job, SM_NO_GEOMETRY);
    rules.reserved = writes_geometry ? rules.reserved : NULL;
    const selector s = {
        .job = job, .merge = merge, .mentions = mentions, .rules = rules, .working = &selection->working
    };
    SM_TRY(sm_schema_copy(&merge->schema, 0, s.working, error));
    SM_TRY(check_unmet(&s, error));
    SM_TRY(exclude_fields(&s, error));
    SM_TRY(choose_fields(&s, error));
    selection->narrows_times = rules.prefers_microseconds && narrow_times(s.working);
    SM_TRY(avoid_reserved_names(&s, &selection->renamed, error));
    SM_TRY(add_own(&s, "--source-column", options->source_column, SM_TYPE_TEXT, SM_ROLE_SOURCE, error));
    SM_TRY(add_own(&s, "--row-id", options->row_id, SM_TYPE_INT64, SM_ROLE_ROW_ID, error));
    SM_TRY(add_own(&s, "--rest-as-map", options->rest_as_map, SM_TYPE_MAP, SM_ROLE_REST, error));
    size_t written = s.working->count;
    if (!written && !writes_geometry && !rules.is_geometry_only)
        return sm_fail(error, SM_ERROR_DATA, NULL, "there is neither a geometry nor a column to convert");
    SM_TRY(bind_condition(&s, &selection->filter, error));
    SM_TRY(add_sorted(&s, error));
    SM_TRY(sm_schema_copy(s.working, written, &selection->written, error));
    if (sm_job_has(job, SM_NO_GEOMETRY))
        SM_TRY(sm_schema_copy_geometry(&(sm_schema){ .budget = &job->budget }, &selection->written, error));
    for (size_t i = 0; i < written; i++)
        if (selection->written.fields[i].type == SM_TYPE_UNKNOWN)
            selection->written.fields[i].type = SM_TYPE_TEXT;
    return SM_OK;
}

void sm_selection_free(sm_selection *selection)
{
    sm_free(selection->working.budget, selection->filter.positions);
    sm_schema_free(&selection->working);
    sm_schema_free(&selection->written);
}
