/* A variant has a dictionary of keys, `metadata`, and a binary `value`. A writer may shred any part of that
 * value into an ordinary column, `typed_value`, whose elements and members are again such pairs. */
#include "parquet/read/variant.h"

#include "base/json.h"
#include "base/utf8.h"
#include "model/nested.h"
#include "model/value.h"
#include "parquet/read/columns.h"

enum { PRIMITIVE, SHORT_STRING, OBJECT, ARRAY };
enum { NULL_VALUE, TRUE_VALUE, FALSE_VALUE, UUID = 20 };

typedef struct {
    const sm_pqr_leaf *leaves;
    sm_span key_offsets, keys;
    size_t offset_width;
    size_t values_left; /* Each takes a byte, unless damage makes containers share their parts. */
    sm_buffer *into;
} conversion;

static size_t number_at(sm_span numbers, size_t index, size_t width)
{
    uint32_t number = 0;
    memcpy(&number, numbers.data + index * width, width);
    return number;
}

static bool take_number(sm_span *from, size_t width, size_t *number)
{
    sm_span bytes;
    bool is_there = sm_span_take(from, 1, width, &bytes);
    *number = is_there ? number_at(bytes, 0, width) : 0;
    return is_there;
}

static bool read_keys(conversion *c, sm_span metadata)
{
    size_t header, count;
    if (!take_number(&metadata, 1, &header) || (header & 15) != 1)
        return false;
    c->offset_width = (header >> 6) + 1;
    c->keys = metadata;
    return take_number(&c->keys, c->offset_width, &count) && count < c->keys.size &&
           sm_span_take(&c->keys, count + 1, c->offset_width, &c->key_offsets);
}

static bool put_string(const conversion *c, sm_span text)
{
    sm_json_append_string(c->into, text);
    return sm_utf8_prefix(text) == text.size;
}

/* Before any member or element but the first. */
static void put_comma(const conversion *c)
{
    uint8_t last = c->into->failed ? '[' : c->into->data[c->into->size - 1];
    if (last != '[' && last != '{')
        sm_buffer_byte(c->into, ',');
}

static bool put_key(const conversion *c, size_t id)
{
    if (id >= c->key_offsets.size / c->offset_width - 1)
        return false;
    size_t start = number_at(c->key_offsets, id, c->offset_width),
           end = number_at(c->key_offsets, id + 1, c->offset_width);
    bool is_sound =
        start <= end && end <= c->keys.size && put_string(c, (sm_span){ c->keys.data + start, end - start });
    sm_buffer_byte(c->into, ':');
    return is_sound;
}

static bool put_primitive(const conversion *c, size_t kind, sm_span rest)
{
    static const struct {
        sm_type type;
        uint8_t size, scale; /* A value with no size has its length before it. */
        bool is_utc;
    } kinds[] = {
        [3] = { .type = SM_TYPE_INT64, .size = 1 },
        [4] = { .type = SM_TYPE_INT64, .size = 2 },
        [5] = { .type = SM_TYPE_INT64, .size = 4 },
        [6] = { .type = SM_TYPE_INT64, .size = 8 },
        [7] = { .type = SM_TYPE_DOUBLE, .size = 8 },
        [8] = { .type = SM_TYPE_DECIMAL, .size = 4 },
        [9] = { .type = SM_TYPE_DECIMAL, .size = 8 },
        [10] = { .type = SM_TYPE_DECIMAL, .size = 16 },
        [11] = { .type = SM_TYPE_DATE, .size = 4 },
        [12] = { .type = SM_TYPE_TIMESTAMP, .size = 8, .scale = 6, .is_utc = true },
        [13] = { .type = SM_TYPE_TIMESTAMP, .size = 8, .scale = 6 },
        [14] = { .type = SM_TYPE_FLOAT, .size = 4 },
        [15] = { .type = SM_TYPE_BINARY },
        [16] = { .type = SM_TYPE_TEXT },
        [17] = { .type = SM_TYPE_TIME, .size = 8, .scale = 6 },
        [18] = { .type = SM_TYPE_TIMESTAMP, .size = 8, .scale = 9, .is_utc = true },
        [19] = { .type = SM_TYPE_TIMESTAMP, .size = 8, .scale = 9 },
        [UUID] = { .type = SM_TYPE_TEXT, .size = 16 },
    };
    static const char *const words[] = {
        [NULL_VALUE] = "null", [TRUE_VALUE] = "true", [FALSE_VALUE] = "false"
    };
    if (kind < SM_COUNT(words)) {
        sm_buffer_text(c->into, words[kind]);
        return true;
    }
    if (kind >= SM_COUNT(kinds))
        return false;
    size_t size = kinds[kind].size, scale = kinds[kind].scale;
    sm_span value;
    if ((kinds[kind].type == SM_TYPE_DECIMAL && !take_number(&rest, 1, &scale)) ||
        (!size && !take_number(&rest, 4, &size)) || !sm_span_take(&rest, size, 1, &value))
        return false;
    const sm_pqr_leaf leaf = {
        .field = { .type = kinds[kind].type, .scale = (uint8_t)scale, .is_utc = kinds[kind].is_utc },
        .conversion = kind == UUID ? SM_PQR_FROM_UUID : SM_PQR_SIGN_EXTEND
    };
    uint8_t room[SM_PQR_VALUE_ROOM];
    if (kinds[kind].size)
        sm_pqr_convert(&leaf, &value, room);
    if (leaf.field.type == SM_TYPE_TEXT)
        return put_string(c, value);
    sm_value_format_json(&leaf.field, value, c->into);
    return true;
}

/* NOLINTBEGIN(misc-no-recursion): `depth` and the nesting of the nodes are limited. */

static bool put_value(conversion *c, sm_span value, unsigned depth);

/* What is inside an object or an array. */
static bool put_parts(conversion *c, sm_span value, unsigned depth)
{
    size_t header, count;
    if (!take_number(&value, 1, &header) || depth == SM_JSON_MAX_DEPTH)
        return false;
    bool is_object = (header & 3) == OBJECT, is_large = header >> (is_object ? 6 : 4) & 1;
    size_t offset_width = (header >> 2 & 3) + 1, id_width = (header >> 4 & 3) + 1;
    sm_span ids, offsets;
    if (!take_number(&value, is_large ? 4 : 1, &count) || count >= value.size ||
        !sm_span_take(&value, is_object ? count : 0, id_width, &ids) ||
        !sm_span_take(&value, count + 1, offset_width, &offsets))
        return false;
    for (size_t i = 0; i < count; i++) {
        size_t start = number_at(offsets, i, offset_width);
        put_comma(c);
        if (start > value.size || (is_object && !put_key(c, number_at(ids, i, id_width))) ||
            !put_value(c, (sm_span){ value.data + start, value.size - start }, depth + 1))
            return false;
    }
    return true;
}

static bool put_value(conversion *c, sm_span value, unsigned depth)
{
    sm_span rest = value, text;
    size_t header;
    if (!c->values_left-- || !take_number(&rest, 1, &header))
        return false;
    size_t kind = header & 3;
    if (kind == PRIMITIVE)
        return put_primitive(c, header >> 2, rest);
    if (kind == SHORT_STRING)
        return sm_span_take(&rest, header >> 2, 1, &text) && put_string(c, text);
    sm_buffer_byte(c->into, kind == OBJECT ? '{' : '[');
    bool is_sound = put_parts(c, value, depth);
    sm_buffer_byte(c->into, kind == OBJECT ? '}' : ']');
    return is_sound;
}

/* Spans have a NULL `data` for what is null or absent. */
typedef struct {
    sm_span metadata, value, typed_value;
    const sm_pqr_node *typed;
} variant_parts;

static variant_parts split_parts(const sm_pqr_node *node, sm_span items)
{
    variant_parts parts = { 0 };
    for (const sm_pqr_node *member = node + 1; items.data && member < node + node->size;
         member += member->size) {
        sm_span item = sm_item_next(&items);
        if (strcmp(member->name, "typed_value") == 0) {
            parts.typed_value = item;
            parts.typed = member;
        } else if (member->type == SM_TYPE_BINARY) {
            *(strcmp(member->name, "metadata") == 0 ? &parts.metadata : &parts.value) = item;
        }
    }
    return parts;
}

static bool put_shredded(conversion *c, const variant_parts *parts);

static bool put_shredded_array(conversion *c, const sm_pqr_node *element, sm_span items)
{
    bool is_sound = element->type == SM_TYPE_STRUCT;
    sm_buffer_byte(c->into, '[');
    while (is_sound && items.size) {
        variant_parts parts = split_parts(element, sm_item_next(&items));
        put_comma(c);
        is_sound = put_shredded(c, &parts);
    }
    sm_buffer_byte(c->into, ']');
    return is_sound;
}

/* The members that were not shredded are an object in `value`. */
static bool put_shredded_object(conversion *c, const variant_parts *object)
{
    const sm_pqr_node *node = object->typed;
    sm_span items = object->typed_value, rest = object->value;
    sm_buffer_byte(c->into, '{');
    for (const sm_pqr_node *member = node + 1; member < node + node->size; member += member->size) {
        if (member->type != SM_TYPE_STRUCT)
            return false;
        variant_parts parts = split_parts(member, sm_item_next(&items));
        if (!parts.value.data && !parts.typed_value.data)
            continue;
        put_comma(c);
        sm_json_append_string(c->into, sm_span_of(member->name));
        sm_buffer_byte(c->into, ':');
        if (!put_shredded(c, &parts))
            return false;
    }
    bool is_sound = !rest.size || ((rest.data[0] & 3) == OBJECT && put_parts(c, rest, 0));
    sm_buffer_byte(c->into, '}');
    return is_sound;
}

static bool put_shredded(conversion *c, const variant_parts *parts)
{
    if (!parts->typed_value.data)
        return parts->value.data ? put_value(c, parts->value, 0) : put_primitive(c, NULL_VALUE, parts->value);
    if (parts->typed->type == SM_TYPE_LIST)
        return put_shredded_array(c, parts->typed + 1, parts->typed_value);
    if (parts->typed->type == SM_TYPE_STRUCT)
        return put_shredded_object(c, parts);
    if (!sm_pqr_is_leaf(parts->typed))
        return false;
    sm_value_format_json(&c->leaves[parts->typed->first_leaf].field, parts->typed_value, c->into);
    return true;
}

/* NOLINTEND(misc-no-recursion) */

bool sm_pqr_variant_to_json(const sm_pqr_node *node, const sm_pqr_leaf *leaves, sm_span items,
                            sm_buffer *into)
{
    conversion c = { .leaves = leaves, .values_left = items.size, .into = into };
    variant_parts parts = split_parts(node, items);
    return read_keys(&c, parts.metadata) && put_shredded(&c, &parts);
}
