#include "model/settings.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>

#include "base/number.h"

struct sm_kept_text {
    struct sm_kept_text *next;
    char text[];
};

static sm_status refuse(const sm_option_row *row, const char *value, const char *wanted, sm_error *error)
{
    return sm_fail(error, SM_ERROR_USAGE, NULL, "--%s takes %s, not '%s'", row->about.name, wanted,
                   SM_EXCERPT(sm_span_of(value)));
}

static void store_number(sm_settings *settings, const sm_option_row *row, uint64_t number)
{
    memcpy((uint8_t *)&settings->options + row->offset, &number, row->size); /* Little-endian. */
}

/* Points the option's field at `size` new bytes that last as long as the settings. NULL when out of memory.
 */
static char *keep(sm_settings *settings, const sm_option_row *row, size_t size)
{
    struct sm_kept_text *kept = sm_alloc(&settings->budget, sizeof *kept + size);
    if (!kept)
        return NULL;
    kept->next = settings->texts;
    settings->texts = kept;
    char *bytes = kept->text;
    memcpy((uint8_t *)&settings->options + row->offset, (const void *)&bytes, sizeof bytes);
    return bytes;
}

static sm_status store_level(sm_settings *settings, const sm_option_row *row, uint64_t level, sm_error *error)
{
    char *bytes = keep(settings, row, sizeof(uint32_t));
    if (!bytes)
        return sm_fail_memory(error);
    sm_store_u32(bytes, (uint32_t)level);
    return SM_OK;
}

/* `earlier` may be NULL. Conditions are joined in brackets, as either may hold an OR. */
static sm_status set_text(sm_settings *settings, const sm_option_row *row, const char *earlier,
                          const char *value, sm_error *error)
{
    const char *joint = earlier ? row->joint : "", *first = earlier ? earlier : "";
    bool has_brackets = *joint == ')';
    size_t size = strlen(first) + strlen(joint) + strlen(value) + sizeof "()";
    char *text = keep(settings, row, size);
    if (!text)
        return sm_fail_memory(error);
    snprintf(text, size, "%s%s%s%s%s", has_brackets ? "(" : "", first, joint, value, has_brackets ? ")" : "");
    return SM_OK;
}

static sm_status set_choice(sm_settings *settings, const sm_option_row *row, const char *value,
                            sm_error *error)
{
    uint64_t index = 0;
    while (sm_option_choice(row, index).size && !sm_span_is(sm_option_choice(row, index), value))
        index++;
    if (!sm_option_choice(row, index).size)
        return refuse(row, value, row->about.value, error);
    settings->options.flags = (settings->options.flags & ~row->flag) | (index ? row->flag : 0);
    store_number(settings, row, index);
    return SM_OK;
}

/* Moves `text` past a whole number in a range. */
static bool take_integer(const char **text, int64_t least, int64_t most, int64_t *number)
{
    *text += strspn(*text, " ");
    size_t size = sm_parse_int64(sm_span_of(*text), number);
    *text += size;
    return size && *number >= least && *number <= most;
}

/* Moves `text` past a number and the blanks around it. */
static bool take_real(const char **text, double *number)
{
    *text += strspn(*text, " ");
    size_t size = sm_parse_double(sm_span_of(*text), '.', number);
    *text += size + strspn(*text + size, " ");
    return size != 0;
}

static sm_status set_count(sm_settings *settings, const sm_option_row *row, const char *value,
                           sm_error *error)
{
    int64_t most = row->size == sizeof(uint32_t) ? UINT32_MAX : INT64_MAX;
    if (row->most)
        most = (int64_t)row->most;
    int least = row->kind == SM_OPTION_COUNT;
    const char *rest = value;
    int64_t count;
    if (!take_integer(&rest, least, most, &count) || *rest) {
        char wanted[64];
        snprintf(wanted, sizeof wanted, "a whole number from %d to %" PRId64, least, most);
        return refuse(row, value, most == INT64_MAX ? "a whole number from 1" : wanted, error);
    }
    if (row->kind == SM_OPTION_LEVEL)
        return store_level(settings, row, (uint64_t)count, error);
    store_number(settings, row, (uint64_t)count);
    return SM_OK;
}

static sm_status set_distance(sm_settings *settings, const sm_option_row *row, const char *value,
                              sm_error *error)
{
    const char *rest = value;
    double distance;
    if (!take_real(&rest, &distance) || *rest || !sm_is_distance(distance))
        return refuse(row, value, "a number above 0, in the units of the CRS", error);
    store_number(settings, row, sm_load_u64(&distance));
    return SM_OK;
}

/* 32M, 32m, 32MB, 32Mi and "32 MiB" are all one size. */
static sm_status set_size(sm_settings *settings, const sm_option_row *row, const char *value, sm_error *error)
{
    const char *unit = value;
    double size = 0;
    bool is_number = take_real(&unit, &size);
    for (int power = 0; power < 4; power++) {
        if ((*unit | 0x20) == "kmgt"[power]) {
            size = ldexp(size, 10 * (power + 1));
            unit += 1 + ((unit[1] | 0x20) == 'i');
            break;
        }
    }
    if (!is_number || !(size >= 1 && size < 0x1p62) || (*unit && !sm_span_is(sm_span_of(unit), "B")))
        return refuse(row, value, "a size such as 32M or 1G", error);
    store_number(settings, row, (uint64_t)size);
    return SM_OK;
}

bool sm_parse_box(const char *text, double box[4])
{
    for (size_t i = 0; i < 4; i++) {
        if (!take_real(&text, &box[i]) || (i == 3 ? *text != '\0' : *text != ',' && text[-1] != ' '))
            return false;
        text += *text == ',';
    }
    return true;
}

static sm_status set_box(sm_settings *settings, const sm_option_row *row, const char *value, sm_error *error)
{
    double box[4];
    if (!sm_parse_box(value, box))
        return refuse(row, value, "four numbers: west,south,east,north", error);
    settings->options.bbox = memcpy(settings->bbox, box, sizeof box);
    return SM_OK;
}

static sm_status set_shard(sm_settings *settings, const sm_option_row *row, const char *value,
                           sm_error *error)
{
    const char *rest = value;
    int64_t index, count;
    if (!take_integer(&rest, 0, UINT32_MAX, &index) || *rest++ != '/' ||
        !take_integer(&rest, index + 1, UINT32_MAX, &count) || *rest)
        return refuse(row, value, "K/N with K from 0 to N-1, such as 0/8", error);
    settings->options.shard_index = (uint32_t)index;
    settings->options.shard_count = (uint32_t)count;
    return SM_OK;
}

sm_status sm_settings_set(sm_settings *settings, const char *name, const char *value, sm_error *error)
{
    sm_error unread;
    error = error ? error : &unread;
    const sm_option_row *row = sm_option_find(name);
    if (!row)
        return sm_fail(error, SM_ERROR_USAGE, NULL, "unknown option --%s", SM_EXCERPT(sm_span_of(name)));
    if (!value != !row->about.value)
        return sm_fail(error, SM_ERROR_USAGE, NULL, "--%s takes %s", name,
                       value ? "no value" : row->about.value);
    if (!value) {
        settings->options.flags |= row->flag;
        return SM_OK;
    }
    switch (row->kind) {
    case SM_OPTION_FLAG:
    case SM_OPTION_CHOICE:
        return set_choice(settings, row, value, error);
    case SM_OPTION_DISTANCE:
        return set_distance(settings, row, value, error);
    case SM_OPTION_COUNT:
    case SM_OPTION_LEVEL:
        return set_count(settings, row, value, error);
    case SM_OPTION_SIZE:
        return set_size(settings, row, value, error);
    case SM_OPTION_BOX:
        return set_box(settings, row, value, error);
    case SM_OPTION_SHARD:
        return set_shard(settings, row, value, error);
    case SM_OPTION_TEXT:
    case SM_OPTION_CRS:
        break;
    }
    return set_text(settings, row, row->joint ? sm_option_text(row, &settings->options) : NULL, value, error);
}

sm_status sm_settings_copy(sm_settings *settings, const sm_options *taken, sm_error *error)
{
    settings->options = *taken;
    settings->budget = sm_options_allocator(taken);
    if (taken->bbox)
        settings->options.bbox = memcpy(settings->bbox, taken->bbox, sizeof settings->bbox);
    for (const sm_option_row *row = sm_option_table; row->about.name; row++) {
        if (sm_option_is_text(row) && sm_option_is_set(row, taken))
            SM_TRY(set_text(settings, row, NULL, sm_option_text(row, taken), error));
        if (row->kind == SM_OPTION_LEVEL && sm_option_is_set(row, taken))
            SM_TRY(store_level(settings, row, sm_option_number(row, taken), error));
    }
    return SM_OK;
}

void sm_settings_clear(sm_settings *settings)
{
    while (settings->texts) {
        struct sm_kept_text *kept = settings->texts;
        settings->texts = kept->next;
        sm_free(&settings->budget, kept);
    }
}

sm_settings *sm_settings_new(void)
{
    sm_settings *settings = sm_alloc(&(sm_budget){ 0 }, sizeof *settings);
    if (settings)
        settings->options.struct_size = sizeof settings->options;
    return settings;
}

void sm_settings_free(sm_settings *settings)
{
    if (settings)
        sm_settings_clear(settings);
    sm_free(&(sm_budget){ 0 }, settings);
}

sm_options *sm_settings_options(sm_settings *settings)
{
    return &settings->options;
}
