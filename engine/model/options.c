#include "model/options.h"

#include <stdio.h>
#include <xxhash.h>

#include "io/remote/url.h"

/* An older caller's padding would be read as the member that a later version put there. */
_Static_assert(sizeof(sm_options) == offsetof(sm_options, tile_size) + sizeof(uint64_t),
               "sm_options must end without padding");

const sm_option *sm_option_at(size_t index)
{
    for (const sm_option_row *row = sm_option_table; row->about.name; row++)
        if (index-- == 0)
            return &row->about;
    return NULL;
}

const sm_option_row *sm_option_find(const char *name)
{
    for (const sm_option_row *row = sm_option_table; row->about.name; row++)
        if (strcmp(row->about.name, name) == 0)
            return row;
    return NULL;
}

static const uint8_t *field_of(const sm_option_row *row, const sm_options *options)
{
    return (const uint8_t *)options + row->offset;
}

bool sm_option_is_set(const sm_option_row *row, const sm_options *options)
{
    bool is_set = options->flags & row->flag;
    for (size_t i = 0; i < row->size; i++)
        is_set |= field_of(row, options)[i] != 0;
    return is_set;
}

void sm_option_copy(const sm_option_row *row, const sm_options *from, sm_options *to)
{
    to->flags = (to->flags & ~row->flag) | (from->flags & row->flag);
    memcpy((uint8_t *)to + row->offset, field_of(row, from), row->size);
}

static const void *pointer_of(const sm_option_row *row, const sm_options *options)
{
    const void *pointer;
    memcpy((void *)&pointer, field_of(row, options), sizeof pointer);
    return pointer;
}

const char *sm_option_text(const sm_option_row *row, const sm_options *options)
{
    return pointer_of(row, options);
}

double sm_option_distance(const sm_option_row *row, const sm_options *options)
{
    return sm_load_f64(field_of(row, options));
}

uint64_t sm_option_number(const sm_option_row *row, const sm_options *options)
{
    if (row->kind == SM_OPTION_LEVEL)
        return sm_load_u32(pointer_of(row, options));
    const uint8_t *field = field_of(row, options);
    return row->size == sizeof(uint64_t) ? sm_load_u64(field) : sm_load_u32(field);
}

sm_span sm_option_choice(const sm_option_row *row, uint64_t index)
{
    const char *word = row->about.value;
    for (; index && *word; index--) {
        word += strcspn(word, "|");
        word += *word == '|';
    }
    return (sm_span){ (const uint8_t *)word, strcspn(word, "|") };
}

static bool sets_what_the_table_lacks(const sm_options *options)
{
    uint32_t flags = options->flags;
    for (const sm_option_row *row = sm_option_table; row->about.name; row++) {
        flags &= ~row->flag;
        if (row->kind == SM_OPTION_CHOICE && !sm_option_choice(row, sm_option_number(row, options)).size)
            return true;
    }
    return flags != 0;
}

static sm_status fail_unknown(sm_error *error)
{
    return sm_fail(error, SM_ERROR_USAGE, NULL, "an option is set that version " SM_VERSION " lacks");
}

/* A program may set these fields without the parser's checks. */
static sm_status check_ranges(const sm_options *options, sm_error *error)
{
    for (const sm_option_row *row = sm_option_table; row->about.name; row++) {
        if (!sm_option_is_set(row, options))
            continue;
        if (row->kind == SM_OPTION_LEVEL && sm_option_number(row, options) > row->most)
            return sm_fail(error, SM_ERROR_USAGE, NULL, "--%s is at most %d", row->about.name,
                           (int)row->most);
        if (row->kind == SM_OPTION_DISTANCE && !sm_is_distance(sm_option_distance(row, options)))
            return sm_fail(error, SM_ERROR_USAGE, NULL, "--%s must be a distance above 0", row->about.name);
    }
    return SM_OK;
}

/* An option whose value was left out takes the input's URL for it, and would repeat its secrets. */
static sm_status refuse_secret_urls(const sm_options *options, sm_error *error)
{
    for (const sm_option_row *row = sm_option_table; row->about.name; row++) {
        sm_url url;
        if (row->kind != SM_OPTION_TEXT || row->is_needed_again || !sm_option_is_set(row, options))
            continue;
        const char *text = sm_option_text(row, options);
        if (sm_url_parse(text, &url) && (url.login.size || url.query.size)) {
            char why[128];
            (void)snprintf(why, sizeof why, "--%s takes %s, not a URL; check that its value is not missing",
                           row->about.name, row->about.value);
            return sm_refuse_url(text, why, error);
        }
    }
    return SM_OK;
}

sm_status sm_options_take_members(sm_options *into, const sm_options *given, sm_error *error)
{
    *into = (sm_options)SM_OPTIONS_INIT;
    if (!given)
        return SM_OK;
    if (given->struct_size < offsetof(sm_options, memory))
        return sm_fail(error, SM_ERROR_USAGE, NULL, "options must start from SM_OPTIONS_INIT");
    memcpy(into, given, SM_MIN(given->struct_size, sizeof *into));
    into->struct_size = sizeof *into;
    for (size_t i = sizeof *into; i < given->struct_size; i++)
        if (((const uint8_t *)given)[i])
            return fail_unknown(error);
    if (!into->allocate != !into->release)
        return sm_fail(error, SM_ERROR_USAGE, NULL, "set both `allocate` and `release`, or neither");
    return SM_OK;
}

sm_status sm_options_take(sm_options *into, const sm_options *given, sm_error *error)
{
    SM_TRY(sm_options_take_members(into, given, error));
    SM_TRY(sets_what_the_table_lacks(into) ? fail_unknown(error) : check_ranges(into, error));
    return refuse_secret_urls(into, error);
}

bool sm_options_have_effect(const sm_options *options, uint32_t effects)
{
    for (const sm_option_row *row = sm_option_table; row->about.name; row++)
        if ((row->effects & effects) && sm_option_is_set(row, options))
            return true;
    return false;
}

void sm_options_unset_effect(sm_options *options, uint32_t effects)
{
    for (const sm_option_row *row = sm_option_table; row->about.name; row++)
        if (row->effects & effects)
            sm_option_copy(row, &(sm_options){ 0 }, options);
}

void sm_options_narrow(sm_options *options, uint32_t command)
{
    for (const sm_option_row *row = sm_option_table; row->about.name; row++)
        if (!(row->about.commands & command))
            sm_option_copy(row, &(sm_options){ 0 }, options);
}

static sm_span value_bytes(const sm_option_row *row, const sm_options *options)
{
    if (sm_option_is_text(row))
        return sm_span_of(sm_option_text(row, options));
    if (row->kind == SM_OPTION_LEVEL)
        return (sm_span){ pointer_of(row, options), sizeof(uint32_t) };
    if (row->kind == SM_OPTION_BOX)
        return (sm_span){ (const uint8_t *)options->bbox, 4 * sizeof *options->bbox };
    return (sm_span){ field_of(row, options), row->size };
}

/* A sum over the options that are set, so that a new row or a new order in the table changes no hash. */
uint64_t sm_options_identity(const sm_options *options, uint64_t seed)
{
    uint64_t sum = seed;
    for (const sm_option_row *row = sm_option_table; row->about.name; row++) {
        if (row->spares_resume || !sm_option_is_set(row, options))
            continue;
        sm_span value = value_bytes(row, options);
        sum += XXH3_64bits_withSeed(value.data, value.size,
                                    XXH3_64bits(row->about.name, strlen(row->about.name)));
    }
    return sum;
}
