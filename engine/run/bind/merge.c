/* The union of the inputs' columns, by the exact name, or failing that by the name in any letter case. */
#include "run/bind/bind.h"

/* Inputs mostly list their columns in one order, so the search starts at `guess`. */
static size_t find_from(const sm_schema *merged, size_t guess, const sm_field *field, const bool *is_taken)
{
    sm_span wanted = sm_span_of(field->name);
    const char *exact = sm_field_exact_name(field);
    for (size_t i = 0; i < merged->count; i++) {
        size_t position = (guess + i) % merged->count;
        const sm_field *known = &merged->fields[position];
        if (is_taken ? !is_taken[position] && sm_span_is(wanted, known->name)
                     : strcmp(exact, sm_field_exact_name(known)) == 0)
            return position;
    }
    return SM_NO_COLUMN;
}

size_t *sm_merge_match(const sm_merge *merge, const sm_schema *offered)
{
    const sm_schema *merged = &merge->schema;
    size_t *positions =
        sm_alloc(merged->budget, offered->count * sizeof *positions + merged->count * sizeof(bool));
    if (!positions)
        return NULL;
    bool *is_taken = (bool *)(positions + offered->count);
    for (int any_case = 0; any_case <= 1; any_case++) {
        for (size_t i = 0, guess = 0; i < offered->count; i++) {
            if (!any_case || positions[i] == SM_NO_COLUMN)
                positions[i] = find_from(merged, guess, &offered->fields[i], any_case ? is_taken : NULL);
            if (positions[i] != SM_NO_COLUMN) {
                is_taken[positions[i]] = true;
                guess = positions[i] + 1;
            }
        }
    }
    return positions;
}

static sm_status add_field(sm_merge *merge, const sm_field *offered, size_t *position, sm_error *error)
{
    /* Only a rename can give two of one input's fields the same name. */
    const sm_field *twin =
        offered->source_name ? sm_schema_find(&merge->schema, sm_span_of(offered->name)) : NULL;
    for (size_t i = 0; !twin && i < merge->schema.count; i++)
        if (merge->schema.fields[i].source_name && strcmp(merge->schema.fields[i].name, offered->name) == 0)
            twin = &merge->schema.fields[i];
    *position = twin ? (size_t)(twin - merge->schema.fields) : merge->schema.count;
    if (twin)
        return SM_OK;
    sm_merged_field facts = { .last_holder = SIZE_MAX, .first_lacker = merge->offers ? 0 : SIZE_MAX };
    sm_buffer_append(&merge->facts, &facts, sizeof facts);
    SM_TRY(sm_buffer_status(&merge->facts, error));
    return sm_schema_append(&merge->schema, offered, error);
}

static bool is_same_text(const char *a, const char *b)
{
    return a && b ? strcmp(a, b) == 0 : a == b;
}

static bool holds_json(const sm_field *field)
{
    return sm_field_is_json(field) || sm_type_is_nested(field->type);
}

static sm_status join_field(sm_merge *merge, sm_field *field, const sm_field *offered, sm_error *error)
{
    if (field->role == SM_ROLE_GEOMETRY && offered->role == SM_ROLE_GEOMETRY &&
        !is_same_text(field->detail, offered->detail))
        return sm_fail(error, SM_ERROR_DATA, NULL,
                       "its geometry column \"%s\" has another CRS than in the inputs before it; leave it "
                       "out with --exclude",
                       SM_EXCERPT(sm_span_of(offered->name)));
    bool is_json = holds_json(field) && holds_json(offered);
    if (!sm_field_same_type(field, offered))
        merge->types_differ = sm_merge_facts(merge, (size_t)(field - merge->schema.fields))->types_differ =
            true;
    field->is_guessed |= offered->is_guessed;
    if (field->type == SM_TYPE_UNKNOWN)
        field->role = offered->role == SM_ROLE_GEOMETRY ? SM_ROLE_PLAIN : offered->role;
    else if (offered->type != SM_TYPE_UNKNOWN && offered->role != field->role)
        field->role = SM_ROLE_PLAIN;
    SM_TRY(sm_field_widen(merge->schema.budget, field, offered, error));
    if (is_json && field->type == SM_TYPE_TEXT && field->role == SM_ROLE_PLAIN)
        field->role = SM_ROLE_JSON;
    field->pinned &= offered->pinned;
    field->is_peeked &= offered->is_peeked;
    return SM_OK;
}

sm_status sm_merge_add(sm_merge *merge, const sm_schema *offered, sm_error *error)
{
    size_t *positions = sm_merge_match(merge, offered);
    sm_status status = positions ? SM_OK : sm_fail_memory(error);
    for (size_t i = 0; status == SM_OK && i < offered->count; i++) {
        if (positions[i] == SM_NO_COLUMN &&
            (status = add_field(merge, &offered->fields[i], &positions[i], error)) != SM_OK)
            break;
        sm_merged_field *facts = sm_merge_facts(merge, positions[i]);
        facts->holders += facts->last_holder != merge->offers;
        facts->last_holder = merge->offers;
        status = join_field(merge, &merge->schema.fields[positions[i]], &offered->fields[i], error);
    }
    sm_free(merge->schema.budget, positions);
    SM_TRY(status);
    for (size_t i = 0; i < merge->schema.count; i++) {
        sm_merged_field *facts = sm_merge_facts(merge, i);
        if (facts->last_holder != merge->offers)
            facts->first_lacker = SM_MIN(facts->first_lacker, merge->offers);
    }
    merge->offers++;
    return SM_OK;
}

sm_status sm_merge_blame(sm_merge *merge, size_t field, const char *input, sm_error *error)
{
    sm_merge_facts(merge, field)->cause = merge->causes.size + 1;
    sm_buffer_append(&merge->causes, input, strlen(input) + 1);
    return sm_buffer_status(&merge->causes, error);
}
