/* Works out, for one input, where each working field comes from, and so what its reader is asked for.
 * It is done twice: first to list the reader's fields, which come first, and then to add the others. */
#include "run/bind/fill.h"

#define CURVED_ROW_COST (4 * SM_KIB) /* The lines of a circle whose radius is some 100 m. */

typedef struct {
    sm_binding *binding;
    sm_reader *reader;
    const sm_schema *offered, *widened;
    const sm_merge *merge;
    const size_t *positions; /* Of the offered fields, in the union. */
    size_t *first, *next;    /* The offered fields of each merged one, as lists that end in SM_NO_COLUMN. */
    const sm_derivation *derivation;
    const char *label;
    bool leaves_text;
    bool is_listing;
    size_t listed; /* Of the reader's fields, those that this round has come to. */
} binder;

static sm_status add_read(binder *b, const sm_field *field, size_t *column, sm_error *error)
{
    *column = b->listed++;
    return b->is_listing ? sm_schema_append(&b->binding->stored, field, error) : SM_OK;
}

static sm_status add_filled(binder *b, const sm_field *field, sm_fill fill, size_t *column, sm_error *error)
{
    *column = b->binding->stored.count;
    if (b->is_listing)
        return SM_OK;
    sm_buffer_append(&b->binding->fills, &fill, sizeof fill);
    SM_TRY(sm_buffer_status(&b->binding->fills, error));
    return sm_schema_append(&b->binding->stored, field, error);
}

static sm_status add_constant(binder *b, sm_field field, const char *text, size_t *column, sm_error *error)
{
    field.detail = (char *)text;
    return add_filled(b, &field, (sm_fill){ .how = SM_FILL_CONSTANT }, column, error);
}

static bool is_key(const binder *b, size_t offered)
{
    return offered >= b->reader->schema.count && b->offered->fields[offered].role == SM_ROLE_KEY;
}

static sm_field declared_type(const binder *b, size_t offered)
{
    if (offered < b->reader->schema.count)
        return b->reader->schema.fields[offered];
    return (sm_field){ .type = is_key(b, offered) || b->reader->typing == SM_TYPES_STORED ? SM_TYPE_TEXT
                                                                                          : SM_TYPE_UNKNOWN };
}

/* A reader that can retype is asked for the final type if that is a common one, which spares a cast and
 * keeps a value's own spelling. A rare type is made from text. */
static sm_field type_to_read(const binder *b, size_t offered, const sm_field *final)
{
    const sm_field *own = &b->offered->fields[offered];
    sm_field declared = declared_type(b, offered);
    if (b->reader->typing == SM_TYPES_STORED || is_key(b, offered))
        return declared;
    if (own->pinned && sm_type_width(own->type) && b->reader->parses_cells)
        return *own;
    if (own->pinned && (declared.type == SM_TYPE_TEXT || declared.type == SM_TYPE_UNKNOWN))
        return (sm_field){ .type = SM_TYPE_TEXT };
    bool is_common =
        final->type == SM_TYPE_TEXT || (final->type <= SM_TYPE_DATE && final->type != SM_TYPE_FLOAT);
    if (is_common && (!own->pinned || own->type == final->type))
        return *final;
    bool is_readable =
        own->type <= SM_TYPE_DATE || own->type == SM_TYPE_TEXT || sm_field_same_type(own, &declared);
    if (is_readable)
        return *own;
    /* A pinned type hides that some value did not fit the declared one. */
    const sm_field *wider = sm_schema_find(b->widened, sm_span_of(sm_field_source_name(own)));
    bool holds_only_times = (declared.type == SM_TYPE_TIMESTAMP || declared.type == SM_TYPE_DATE) &&
                            !(wider && wider->type == SM_TYPE_TEXT);
    return holds_only_times ? declared : (sm_field){ .type = SM_TYPE_TEXT };
}

static void note_widening(const binder *b, size_t offered, const sm_field *final)
{
    sm_field declared = declared_type(b, offered);
    const sm_merged_field *facts = sm_merge_facts(b->merge, b->positions[offered]);
    const char *cause =
        facts->cause ? (const char *)b->merge->causes.data + facts->cause - 1 : b->reader->path;
    if (!b->is_listing || is_key(b, offered) || b->offered->fields[offered].pinned ||
        declared.type == SM_TYPE_UNKNOWN || declared.type == final->type)
        return;
    if (facts->is_narrowed && sm_type_join(declared.type, final->type) != final->type)
        return;
    if (b->reader->typing == SM_TYPES_GUESSED &&
        (final->role == SM_ROLE_UNTYPED || strcmp(cause, b->reader->path) == 0))
        return;
    sm_job_warn(b->reader->job, "%s: column \"%s\" is widened from %s to %s, to hold all its values", cause,
                final->name, sm_type_name(declared.type), sm_type_name(final->type));
    b->reader->counts.repairs[SM_REPAIR_COLUMN_WIDENED]++;
}

/* Gives the stored column that has an offered field as the type of `final`. */
static sm_status add_offered(binder *b, size_t offered, const sm_field *final, size_t *column,
                             sm_error *error)
{
    sm_field field = b->offered->fields[offered], read = type_to_read(b, offered, final);
    bool is_pinned = field.pinned;
    field.is_peeked = final->is_peeked;
    field.role = final->role == SM_ROLE_UNTYPED ? SM_ROLE_UNTYPED : field.role;
    field.pinned &= read.type == field.type;
    sm_field_copy_type(&read, &field);
    SM_TRY(is_key(b, offered) ? add_constant(b, field, field.detail, column, error)
                              : add_read(b, &field, column, error));
    sm_fill fill = { .how = SM_FILL_CAST, .from = *column };
    sm_field declared = declared_type(b, offered);
    if (read.type == SM_TYPE_TEXT && final->type == SM_TYPE_TEXT && sm_type_width(declared.type) &&
        b->reader->typing == SM_TYPES_DECLARED && !b->leaves_text) {
        fill.how = SM_FILL_RESPELL;
        sm_field_copy_type(&declared, &fill.declared);
        fill.declared.pinned = is_pinned;
    } else if (sm_field_same_type(&read, final)) {
        return SM_OK;
    } else if (read.type == SM_TYPE_TEXT && is_pinned && sm_type_width(final->type)) {
        fill.how = SM_FILL_PARSE;
    }
    field.pinned = is_pinned;
    sm_field_copy_type(final, &field);
    return add_filled(b, &field, fill, column, error);
}

static sm_status add_merged(binder *b, const sm_field *final, size_t *column, sm_error *error)
{
    size_t first = b->first[final->origin];
    if (first == SM_NO_COLUMN)
        return add_constant(b, *final, NULL, column, error);
    for (size_t offered = first, other; offered != SM_NO_COLUMN; offered = b->next[offered]) {
        if (!final->is_peeked)
            note_widening(b, offered, final);
        SM_TRY(add_offered(b, offered, final, offered == first ? column : &other, error));
        if (offered != first)
            SM_TRY(add_filled(b, final, (sm_fill){ .how = SM_FILL_EITHER, .from = *column, .other = other },
                              column, error));
    }
    return SM_OK;
}

static bool is_tested(const binder *b, size_t merged)
{
    const sm_schema *working = b->binding->working;
    for (size_t i = working->count; i && working->fields[i - 1].is_peeked; i--)
        if (working->fields[i - 1].origin == (int32_t)merged)
            return true;
    return false;
}

/* A reader with an open schema puts in the map whatever it is not asked for. */
static sm_status add_map(binder *b, const sm_field *map, size_t *column, sm_error *error)
{
    const sm_reader *reader = b->reader;
    size_t given = SM_NO_COLUMN, gathered = 0;
    if (reader->has_open_schema)
        SM_TRY(add_read(b, map, &given, error));
    for (size_t i = 0; i < b->offered->count; i++) {
        sm_field field = b->offered->fields[i];
        if (sm_merge_facts(b->merge, b->positions[i])->use != SM_USE_IN_MAP ||
            (reader->has_open_schema && !is_key(b, i) &&
             (!field.source_name || is_tested(b, b->positions[i]))))
            continue;
        if (reader->typing == SM_TYPES_GUESSED && !field.pinned) { /* A guess could only respell a value. */
            sm_field_copy_type(&(sm_field){ .type = SM_TYPE_TEXT }, &field);
            field.role = SM_ROLE_UNTYPED;
        }
        note_widening(b, i, &field);
        SM_TRY(add_offered(b, i, &field, column, error));
        if (!b->is_listing)
            sm_buffer_append(&b->binding->gathered, column, sizeof *column);
        gathered++;
    }
    SM_TRY(sm_buffer_status(&b->binding->gathered, error));
    *column = given;
    return given != SM_NO_COLUMN && !gathered
               ? SM_OK
               : add_filled(b, map, (sm_fill){ .how = SM_FILL_MAP, .from = given }, column, error);
}

/* Such a reader would take any field that it is not asked for as a new one, or put it in the map. */
static sm_status add_excluded(binder *b, sm_error *error)
{
    for (size_t i = 0, column; b->reader->has_open_schema && i < b->offered->count; i++)
        if (sm_merge_facts(b->merge, b->positions[i])->use == SM_USE_EXCLUDED && !is_key(b, i) &&
            !is_tested(b, b->positions[i]))
            SM_TRY(add_offered(b, i, &(sm_field){ .type = SM_TYPE_TEXT }, &column, error));
    return SM_OK;
}

/* A reader that can retype is asked for text, in which no value is a misfit. */
static sm_status add_derivation(binder *b, sm_error *error)
{
    sm_derivation *own = &b->binding->derivation;
    own->count = b->derivation->count;
    for (size_t i = 0; i < own->count; i++) {
        sm_field field = b->reader->schema.fields[b->derivation->positions[i]];
        field.is_peeked = true;
        if (b->reader->typing != SM_TYPES_STORED && field.type != SM_TYPE_BINARY) {
            sm_field_copy_type(&(sm_field){ .type = SM_TYPE_TEXT }, &field);
            field.role = SM_ROLE_UNTYPED;
        }
        SM_TRY(add_read(b, &field, &own->positions[i], error));
    }
    return SM_OK;
}

static sm_status add_all(binder *b, size_t *columns, sm_error *error)
{
    const sm_schema *working = b->binding->working;
    b->listed = 0;
    for (size_t i = 0; i < working->count; i++) {
        sm_field field = working->fields[i];
        if (field.origin != SM_NO_ORIGIN) {
            field.is_peeked &= sm_merge_facts(b->merge, (size_t)field.origin)->use != SM_USE_EXCLUDED;
            SM_TRY(add_merged(b, &field, &columns[i], error));
        } else if (field.role == SM_ROLE_SOURCE) {
            SM_TRY(add_constant(b, field, b->label, &columns[i], error));
        } else if (field.role == SM_ROLE_ROW_ID) {
            SM_TRY(add_filled(b, &field, (sm_fill){ .how = SM_FILL_ROW_ID }, &columns[i], error));
        } else {
            SM_TRY(add_map(b, &field, &columns[i], error));
        }
    }
    SM_TRY(add_derivation(b, error));
    return add_excluded(b, error);
}

/* Leaves `order` NULL if no column has to move. */
static sm_status settle_order(sm_binding *binding, const size_t *columns, sm_error *error)
{
    size_t count = binding->stored.count, placed = 0;
    while (placed < binding->working->count && columns[placed] == placed)
        placed++;
    if (placed == binding->working->count)
        return SM_OK;
    if (!(binding->order = sm_alloc(binding->stored.budget, count * (sizeof *binding->order + sizeof(bool)))))
        return sm_fail_memory(error);
    bool *is_placed = (bool *)(binding->order + count);
    for (placed = 0; placed < binding->working->count; placed++)
        is_placed[binding->order[placed] = columns[placed]] = true;
    for (size_t i = 0; i < count; i++)
        if (!is_placed[i])
            binding->order[placed++] = i;
    return SM_OK;
}

static sm_status tell_reader(const binder *b, const sm_filter *filter, const size_t *columns, sm_error *error)
{
    sm_binding *binding = b->binding;
    size_t count = sm_condition_column_count(filter->condition);
    if (!(binding->positions = sm_alloc_array(binding->stored.budget, count, sizeof *binding->positions)))
        return sm_fail_memory(error);
    for (size_t i = 0; i < count; i++) {
        size_t position = filter->positions[i];
        bool is_as_read = position != SM_GEOMETRY_COLUMN && columns[position] < b->listed;
        binding->positions[i] = is_as_read ? columns[position] : SM_NO_COLUMN;
    }
    binding->wanted = binding->stored;
    binding->wanted.count = b->listed;
    binding->stored.has_geometry |= binding->derivation.count > 0;
    b->reader->wanted = &binding->wanted;
    b->reader->filter = (sm_filter){ filter->condition, binding->positions };
    b->reader->row_cost = sm_batch_row_cost(&binding->stored) + (b->reader->has_curves ? CURVED_ROW_COST : 0);
    for (size_t i = b->listed; i < binding->stored.count; i++)
        b->reader->row_cost +=
            binding->stored.fields[i].detail ? strlen(binding->stored.fields[i].detail) : 0;
    return SM_OK;
}

static sm_status bind(binder *b, const sm_selection *selection, size_t *columns, sm_error *error)
{
    memset(b->first, 0xFF, b->merge->schema.count * sizeof *b->first);
    for (size_t i = b->offered->count; i--;) {
        if (b->positions[i] == SM_NO_COLUMN)
            return sm_fail(error, SM_ERROR_DATA, NULL,
                           "it has changed while it was being read; run again once nothing is writing to it");
        b->next[i] = b->first[b->positions[i]];
        b->first[b->positions[i]] = i;
    }
    SM_TRY(add_all(b, columns, error));
    b->is_listing = false;
    SM_TRY(add_all(b, columns, error));
    SM_TRY(settle_order(b->binding, columns, error));
    return tell_reader(b, &selection->filter, columns, error);
}

sm_status sm_binding_make(sm_binding *binding, sm_reader *reader, const sm_offer *offer,
                          const sm_merge *merge, const sm_selection *selection, const char *label,
                          sm_error *error)
{
    sm_budget *budget = &reader->job->budget;
    size_t merged = merge->schema.count, offered = offer->schema.count;
    binding->fills = binding->gathered = sm_buffer_on(budget);
    binding->working = &selection->working;
    binding->null = reader->parses_cells || offer->leaves_text ? NULL : reader->job->options.null_text;
    SM_TRY(sm_schema_copy(&reader->schema, 0, &binding->stored, error));
    size_t *positions = sm_merge_match(merge, &offer->schema);
    size_t *lists = sm_alloc_array(budget, merged + offered + selection->working.count, sizeof *lists);
    sm_status status = positions && lists ? SM_OK : sm_fail_memory(error);
    if (status == SM_OK) {
        binder b = { .binding = binding,
                     .reader = reader,
                     .offered = &offer->schema,
                     .widened = offer->widened,
                     .merge = merge,
                     .positions = positions,
                     .first = lists,
                     .next = lists + merged,
                     .derivation = &offer->derivation,
                     .label = label,
                     .leaves_text = offer->leaves_text,
                     .is_listing = true };
        status = bind(&b, selection, lists + merged + offered, error);
    }
    sm_free(budget, positions);
    sm_free(budget, lists);
    return status;
}

void sm_binding_free(sm_binding *binding)
{
    sm_free(binding->stored.budget, binding->order);
    sm_free(binding->stored.budget, binding->positions);
    sm_buffer_free(&binding->fills);
    sm_buffer_free(&binding->gathered);
    sm_schema_free(&binding->stored);
    *binding = (sm_binding){ 0 };
}
