/* What one input has to offer: its fields, with the types and the names that the options give them. */
#include "io/path.h"
#include "run/bind/bind.h"

typedef struct {
    sm_reader *reader;
    sm_schema *schema;
    sm_mentions *mentions;
    const sm_widenings *widenings;
} offering;

/* Adds a field that no row has had so far. A reader that cannot retype its fields gives such a one as text.
 */
static sm_status learn(const offering *o, sm_span name, sm_error *error)
{
    bool is_tag = o->reader->typing == SM_TYPES_STORED;
    SM_TRY(sm_schema_add(o->schema, name, is_tag ? SM_TYPE_TEXT : SM_TYPE_UNKNOWN, error));
    sm_schema_last(o->schema)->origin = SM_NO_ORIGIN;
    sm_schema_last(o->schema)->role = is_tag ? SM_ROLE_TAG : SM_ROLE_PLAIN;
    return SM_OK;
}

/* Users seldom see a primary key, so it gives way when another column is to have its name. */
static sm_status displace_primary_key(const offering *o, sm_span name, sm_error *error)
{
    sm_budget *budget = o->schema->budget;
    sm_field *key = sm_schema_primary_key(o->schema);
    if (!key || key->source_name || !sm_span_is(name, key->name))
        return SM_OK;
    char *other = NULL;
    for (unsigned number = 1; !other; number++) {
        if (!(other = sm_path_format(budget, "%s_%u", key->name, number)))
            return sm_fail_memory(error);
        if (sm_schema_lookup(o->schema, sm_span_of(other))) {
            sm_free(budget, other);
            other = NULL;
        }
    }
    sm_status status = sm_field_rename(budget, key, sm_span_of(other), error);
    sm_free(budget, other);
    return status;
}

static sm_status add_keys(const offering *o, const sm_schema *keys, sm_error *error)
{
    for (size_t i = 0; i < keys->count; i++) {
        SM_TRY(displace_primary_key(o, sm_span_of(keys->fields[i].name), error));
        if (!sm_schema_lookup(o->schema, sm_span_of(keys->fields[i].name)))
            SM_TRY(sm_schema_append(o->schema, &keys->fields[i], error));
    }
    return SM_OK;
}

static sm_status apply_widenings(const offering *o, sm_error *error)
{
    const sm_schema *needed = &o->widenings->fields;
    for (size_t i = 0;
         o->reader->has_open_schema && o->reader->typing != SM_TYPES_STORED && i < needed->count; i++)
        if (!sm_schema_find(o->schema, sm_span_of(needed->fields[i].name)))
            SM_TRY(learn(o, sm_span_of(needed->fields[i].name), error));
    for (size_t i = 0; i < o->schema->count; i++) {
        sm_field *field = &o->schema->fields[i];
        const sm_field *wider = sm_schema_find(needed, sm_span_of(sm_field_source_name(field)));
        /* A widening to a timestamp keeps the type. It asks for the nanoseconds, or in pin_type for the zone.
         */
        field->needs_nanoseconds = wider && wider->type == SM_TYPE_TIMESTAMP;
        if (wider && wider->type != SM_TYPE_TIMESTAMP)
            SM_TRY(sm_field_widen(o->schema->budget, field, wider, error));
    }
    return SM_OK;
}

static bool is_mentioned_exactly(const sm_mentions *all, const char *name)
{
    for (size_t i = 0; i < all->count; i++)
        if (sm_span_equal(all->names[i], sm_span_of(name)))
            return true;
    return false;
}

/* Whether a name that is not there yet needs a field now. With no list of columns, any that turns up later
 * is added then, and a mere guess must not become a column of nulls. */
static bool is_worth_learning(const offering *o, sm_named_by option)
{
    const sm_options *options = &o->reader->job->options;
    bool selects = options->columns || options->rest_as_map, is_tagged = o->reader->typing == SM_TYPES_STORED;
    if (option == SM_NAMED_BY_ORDER)
        return is_tagged;
    if (option == SM_NAMED_BY_RENAME)
        return selects || is_tagged;
    return option == SM_NAMED_BY_COLUMNS || option == SM_NAMED_BY_TYPE || !o->reader->has_sampled_all;
}

/* Where rows name their own fields, another letter case may be another key. It surely is if both are named.
 */
static sm_status learn_mentioned(const offering *o, sm_span name, sm_named_by option, sm_error *error)
{
    sm_job *job = o->reader->job;
    name = sm_schema_find(o->schema, name) ? name : sm_span_trim(name);
    const sm_field *alike = sm_schema_lookup(o->schema, name);
    if (!name.size || sm_schema_find(o->schema, name) || sm_is_added_column(&job->options, name) ||
        sm_span_is(name, "geometry"))
        return SM_OK;
    if (alike && !is_mentioned_exactly(o->mentions, alike->name)) {
        sm_job_warn(job, "\"%s\" is taken to mean \"%s\"; if both occur, list both", SM_EXCERPT(name),
                    SM_EXCERPT(sm_span_of(alike->name)));
        return SM_OK;
    }
    if (!is_worth_learning(o, option))
        return SM_OK;
    SM_TRY(learn(o, name, error));
    /* A pipe has no second pass in which to show a column that was hidden. */
    sm_schema_last(o->schema)->is_peeked =
        (option == SM_NAMED_BY_WHERE && !o->reader->is_stream) || option == SM_NAMED_BY_EXCLUDE;
    return SM_OK;
}

static void pin_type(const offering *o, sm_field *field, sm_mention *mention)
{
    const sm_field *needed = sm_schema_find(&o->widenings->fields, sm_span_of(sm_field_source_name(field)));
    bool was_utc = field->type == SM_TYPE_TIMESTAMP && field->is_utc;
    sm_field_copy_type(&mention->type, field);
    if (field->type == SM_TYPE_TIMESTAMP)
        field->is_utc |= was_utc || (needed && needed->type == SM_TYPE_TIMESTAMP);
    field->role = field->role == SM_ROLE_GEOMETRY ? SM_ROLE_PLAIN : field->role;
    field->pinned = mention->is_met = true;
    field->shown |= mention->type.shown;
    field->is_guessed = false;
    if (needed &&
        !(field->shown & (SM_SHOWS_ORDER | SM_SHOWS_MARK))) /* The input's own sample comes first. */
        field->shown |= needed->shown;
    else if (needed)
        field->shown |= needed->shown & SM_SHOWS_NO_MORE;
}

/* A type is given by a column's own name. Failing that, it is for every column that takes this name. */
static void pin_types(const offering *o)
{
    sm_mentions *all = o->mentions;
    for (size_t i = 0; i < all->count && all->mentions[i].option == SM_NAMED_BY_TYPE; i++) {
        sm_field *field = sm_schema_lookup(o->schema, all->names[i]);
        if (field)
            pin_type(o, field, &all->mentions[i]);
        for (size_t k = 0; k < all->count; k++)
            if (all->mentions[k].option == SM_NAMED_BY_RENAME &&
                sm_span_equal_any_case(all->mentions[k].new_name, sm_span_trim(all->names[i])) &&
                (field = sm_schema_lookup(o->schema, all->names[k])) && !field->pinned)
                pin_type(o, field, &all->mentions[i]);
    }
}

/* All are found before any is renamed, so that two columns can swap their names. */
static sm_status rename_fields(const offering *o, sm_error *error)
{
    sm_mentions *all = o->mentions;
    sm_budget *budget = o->schema->budget;
    size_t *found = sm_alloc_array(budget, all->count, sizeof *found);
    sm_status status = found ? SM_OK : sm_fail_memory(error);
    for (size_t i = 0; found && i < all->count; i++) {
        const sm_field *field = NULL;
        if (all->mentions[i].option == SM_NAMED_BY_RENAME &&
            !(field = sm_schema_lookup(o->schema, all->names[i])))
            field = sm_schema_lookup(o->schema, sm_span_trim(all->names[i]));
        found[i] = field ? (size_t)(field - o->schema->fields) : SM_NO_COLUMN;
        all->mentions[i].is_met |= field != NULL;
    }
    for (size_t i = 0; status == SM_OK && i < all->count; i++)
        if (found[i] != SM_NO_COLUMN)
            status = sm_field_rename(budget, &o->schema->fields[found[i]], all->mentions[i].new_name, error);
    for (size_t i = 0; status == SM_OK && i < all->count; i++)
        if (found[i] != SM_NO_COLUMN)
            status = displace_primary_key(o, all->mentions[i].new_name, error);
    sm_free(budget, found);
    return status;
}

sm_status sm_offer_make(sm_offer *offer, sm_reader *reader, sm_mentions *mentions,
                        const sm_widenings *widenings, sm_error *error)
{
    sm_schema *schema = &offer->schema;
    const offering o = { .reader = reader, .schema = schema, .mentions = mentions, .widenings = widenings };
    offer->widened = &widenings->fields;
    SM_TRY(sm_schema_copy(&reader->schema, reader->schema.count, schema, error));
    SM_TRY(add_keys(&o, &offer->keys, error));
    SM_TRY(apply_widenings(&o, error));
    if (!reader->has_open_schema) /* So that options can tell repeated names apart. */
        SM_TRY(sm_schema_make_unique(reader->job, schema, NULL,
                                     &reader->counts.repairs[SM_REPAIR_COLUMN_RENAMED], error));
    for (size_t i = 0; reader->has_open_schema && i < mentions->count; i++)
        SM_TRY(learn_mentioned(&o, mentions->names[i], mentions->mentions[i].option, error));
    for (size_t i = 0; i < schema->count; i++)
        schema->fields[i].is_guessed =
            reader->typing == SM_TYPES_GUESSED && !reader->has_sampled_all && !reader->is_stream;
    pin_types(&o);

    /* A pipe has no second pass, so a column that has been empty so far must be ready for anything. */
    for (size_t i = 0; reader->is_stream && i < schema->count; i++) {
        if (schema->fields[i].type == SM_TYPE_UNKNOWN) {
            schema->fields[i].type = SM_TYPE_TEXT;
            schema->fields[i].role = SM_ROLE_TAG;
        }
    }
    return reader->job->options.rename ? rename_fields(&o, error) : SM_OK;
}
