#include "model/hive.h"

#include "io/remote/url.h"
#include "model/nested.h"

#define NULL_VALUE "__HIVE_DEFAULT_PARTITION__"

static bool is_plain(uint8_t byte)
{
    unsigned letter = (byte | 0x20u) - 'a', digit = (unsigned)byte - '0';
    return letter < 26 || digit < 10 || byte >= 0x80 || byte == '-' || byte == '_' || byte == '.';
}

/* DuckDB decodes values but not names, so a name keeps what it safely can. */
#define SAFE_IN_NAME " !$&'()+,;@^`~"

/* `disguise` escapes the first byte too, where the plain text would mean something else to a reader. */
static void append_escaped(sm_span text, const char *also_plain, bool disguise, sm_buffer *path)
{
    for (size_t i = 0; i < text.size; i++) {
        bool last_dot = i + 1 == text.size && text.data[i] == '.'; /* Some file systems drop it. */
        bool plain = is_plain(text.data[i]) || (text.data[i] && strchr(also_plain, text.data[i]));
        if (plain && !(disguise && i == 0) && !last_dot)
            sm_buffer_byte(path, text.data[i]);
        else
            sm_buffer_format(path, "%%%02X", text.data[i]);
    }
}

void sm_hive_append_level(const char *name, const sm_span *value, sm_buffer *path)
{
    append_escaped(sm_span_of(name), SAFE_IN_NAME, name[0] == '_' || name[0] == '.', path);
    sm_buffer_byte(path, '=');
    if (value)
        append_escaped(*value, "", sm_span_is(*value, NULL_VALUE) || sm_span_is(*value, "null"), path);
    else
        sm_buffer_text(path, NULL_VALUE);
    sm_buffer_byte(path, '/');
}

/* Appends a size and then the text. */
static void append_decoded(sm_span text, sm_buffer *map)
{
    sm_buffer_u32(map, 0);
    size_t start = map->size;
    sm_url_decode(text, false, map);
    if (!map->failed)
        sm_store_u32(map->data + start - 4, (uint32_t)(map->size - start));
}

void sm_hive_read_levels(const char *path, sm_buffer *map)
{
    size_t start = map->size;
    for (const char *slash; (slash = strchr(path, '/')); path = slash + 1) {
        size_t size = (size_t)(slash - path), name_size = strcspn(path, "=/");
        if (!name_size || name_size == size) {
            map->size = size ? start : map->size; /* A doubled slash breaks nothing. */
            continue;
        }
        sm_span value = { (const uint8_t *)path + name_size + 1, size - name_size - 1 };
        append_decoded((sm_span){ (const uint8_t *)path, name_size }, map);
        if (sm_span_equal(value, sm_span_of(NULL_VALUE)) || sm_span_equal(value, sm_span_of("NULL")))
            sm_buffer_u32(map, SM_NULL_ITEM); /* The second is DuckDB's spelling. */
        else
            append_decoded(value, map);
    }
}

static bool has_level(sm_span levels, sm_span name, sm_span value)
{
    for (sm_span key, held; sm_map_next(&levels, &key, &held);)
        if (sm_span_equal(key, name))
            return !held.data == !value.data && sm_span_equal(held, value);
    return false;
}

void sm_hive_read_new_levels(const char *path, const char *output, sm_buffer *map)
{
    sm_buffer all = sm_buffer_on(map->budget), shared = all;
    sm_hive_read_levels(path, &all);
    sm_hive_read_levels(output ? output : "", &shared);
    map->failed |= all.failed || shared.failed;
    for (sm_span rest = sm_buffer_span(&all), name, value; !map->failed && sm_map_next(&rest, &name, &value);)
        if (!has_level(sm_buffer_span(&shared), name, value))
            sm_map_append(map, name, value.data ? &value : NULL);
    sm_buffer_free(&all);
    sm_buffer_free(&shared);
}
