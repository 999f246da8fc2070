#include "run/arrow/import/node.h"

#include <stdlib.h>

#include "base/utf8.h"
#include "model/foreign_values.h"
#include "model/nested.h"

#define MAX_DIGITS 38

_Static_assert(SM_MAX_NESTING == 30, "the obstacle names the limit");

sm_arrow_pairs sm_arrow_pairs_of(const struct ArrowSchema *schema)
{
    const uint8_t *start = (const uint8_t *)schema->metadata;
    return start ? (sm_arrow_pairs){ .at = start + 4, .left = sm_load_i32(start) } : (sm_arrow_pairs){ 0 };
}

static sm_span take_text(sm_arrow_pairs *pairs)
{
    sm_span text = { pairs->at + 4, (size_t)SM_MAX(sm_load_i32(pairs->at), 0) };
    pairs->at = text.data + text.size;
    return text;
}

bool sm_arrow_next_pair(sm_arrow_pairs *pairs, sm_span *key, sm_span *value)
{
    if (pairs->left <= 0)
        return false;
    pairs->left--;
    *key = take_text(pairs);
    *value = take_text(pairs);
    return true;
}

sm_span sm_arrow_metadata(const struct ArrowSchema *schema, const char *key)
{
    sm_span name, value;
    for (sm_arrow_pairs pairs = sm_arrow_pairs_of(schema); sm_arrow_next_pair(&pairs, &name, &value);)
        if (sm_span_equal(name, sm_span_of(key)))
            return value;
    return sm_span_of("");
}

#define FIXED(bytes, ...) .layout = SM_ARROW_FIXED, .width = (bytes), .field = { __VA_ARGS__ }
#define LAID_OUT(how, bytes, as) .layout = SM_ARROW_##how, .width = (bytes), .field.type = SM_TYPE_##as
#define RESIZED .conversion = SM_ARROW_RESIZE
#define TIMES(by) .conversion = SM_ARROW_MULTIPLY, .factor = (by)

/* Values take the types that they would have from a Parquet file. A format that ends in a colon has
 * parameters after it. */
static const struct {
    const char *format;
    sm_arrow_node node;
} formats[] = {
    { "n", { LAID_OUT(NULLS, 0, UNKNOWN) } },
    { "b", { LAID_OUT(BITS, 0, BOOL) } },
    { "c", { FIXED(1, .type = SM_TYPE_INT32), RESIZED } },
    { "C", { FIXED(1, .type = SM_TYPE_INT32), RESIZED, .is_unsigned = true } },
    { "s", { FIXED(2, .type = SM_TYPE_INT32), RESIZED } },
    { "S", { FIXED(2, .type = SM_TYPE_INT32), RESIZED, .is_unsigned = true } },
    { "i", { FIXED(4, .type = SM_TYPE_INT32) } },
    { "I", { FIXED(4, .type = SM_TYPE_INT64), RESIZED, .is_unsigned = true } },
    { "l", { FIXED(8, .type = SM_TYPE_INT64) } },
    { "L", { FIXED(8, .type = SM_TYPE_DECIMAL, .precision = 20), RESIZED, .is_unsigned = true } },
    { "e", { FIXED(2, .type = SM_TYPE_FLOAT), .conversion = SM_ARROW_FROM_HALF } },
    { "f", { FIXED(4, .type = SM_TYPE_FLOAT) } },
    { "g", { FIXED(8, .type = SM_TYPE_DOUBLE) } },
    { "d:", { FIXED(16, .type = SM_TYPE_DECIMAL) } },
    { "w:", { FIXED(0, .type = SM_TYPE_BINARY) } },
    { "z", { LAID_OUT(BYTES, 4, BINARY) } },
    { "Z", { LAID_OUT(BYTES, 8, BINARY) } },
    { "vz", { LAID_OUT(VIEWS, 16, BINARY) } },
    { "u", { LAID_OUT(BYTES, 4, TEXT) } },
    { "U", { LAID_OUT(BYTES, 8, TEXT) } },
    { "vu", { LAID_OUT(VIEWS, 16, TEXT) } },
    { "tdD", { FIXED(4, .type = SM_TYPE_DATE) } },
    { "tdm", { FIXED(8, .type = SM_TYPE_DATE), .conversion = SM_ARROW_TO_DAYS } },
    { "tts", { FIXED(4, .type = SM_TYPE_TIME, .scale = 6), TIMES(1000000) } },
    { "ttm", { FIXED(4, .type = SM_TYPE_TIME, .scale = 6), TIMES(1000) } },
    { "ttu", { FIXED(8, .type = SM_TYPE_TIME, .scale = 6) } },
    { "ttn", { FIXED(8, .type = SM_TYPE_TIME, .scale = 9) } },
    { "tss:", { FIXED(8, .type = SM_TYPE_TIMESTAMP, .scale = 3), TIMES(1000) } },
    { "tsm:", { FIXED(8, .type = SM_TYPE_TIMESTAMP, .scale = 3) } },
    { "tsu:", { FIXED(8, .type = SM_TYPE_TIMESTAMP, .scale = 6) } },
    { "tsn:", { FIXED(8, .type = SM_TYPE_TIMESTAMP, .scale = 9) } },
    { "tDs", { FIXED(8, .type = SM_TYPE_INT64, .is_duration = true) } },
    { "tDm", { FIXED(8, .type = SM_TYPE_INT64, .is_duration = true, .scale = 3) } },
    { "tDu", { FIXED(8, .type = SM_TYPE_INT64, .is_duration = true, .scale = 6) } },
    { "tDn", { FIXED(8, .type = SM_TYPE_INT64, .is_duration = true, .scale = 9) } },
    { "tiM", { .obstacle = "an interval" } },
    { "tiD", { .obstacle = "an interval" } },
    { "tin", { .obstacle = "an interval" } },
    { "+l", { LAID_OUT(LIST, 4, LIST), .child_count = 1 } },
    { "+L", { LAID_OUT(LIST, 8, LIST), .child_count = 1 } },
    { "+vl", { LAID_OUT(LIST_VIEW, 4, LIST), .child_count = 1 } },
    { "+vL", { LAID_OUT(LIST_VIEW, 8, LIST), .child_count = 1 } },
    { "+w:", { LAID_OUT(FIXED_LIST, 0, LIST), .child_count = 1 } },
    { "+m", { LAID_OUT(LIST, 4, MAP), .child_count = 1 } },
    { "+s", { LAID_OUT(STRUCT, 0, STRUCT) } },
    { "+r", { LAID_OUT(RUNS, 0, UNKNOWN), .child_count = 2 } },
    { "+ud:", { .obstacle = "a union" } },
    { "+us:", { .obstacle = "a union" } },
};

/* Takes a number and any comma after it. Negative if there is none. */
static long take_number(const char **text)
{
    char *end;
    long number = strtol(*text, &end, 10);
    bool is_sound = end != *text && number <= INT32_MAX;
    *text = end + (*end == ',');
    return is_sound ? number : -1;
}

static void read_decimal(sm_arrow_node *node, const char *parameters)
{
    long precision = take_number(&parameters), scale = take_number(&parameters);
    long bits = *parameters ? take_number(&parameters) : 128;
    node->field.precision = (uint8_t)precision;
    node->field.scale = (uint8_t)scale;
    node->width = (size_t)bits / 8;
    node->conversion = bits == 128 ? SM_ARROW_AS_STORED : SM_ARROW_RESIZE;
    if (precision > MAX_DIGITS)
        node->obstacle = "a decimal of more than 38 digits";
    else if (precision < 1 || scale < 0 || scale > precision ||
             (bits != 32 && bits != 64 && bits != 128 && bits != 256))
        node->obstacle = "a decimal whose point lies outside its digits";
}

static void read_parameters(sm_arrow_node *node, const char *parameters)
{
    if (node->field.type == SM_TYPE_TIMESTAMP) {
        node->zone = parameters;
        node->field.is_utc = *parameters != 0;
    } else if (node->field.type == SM_TYPE_DECIMAL) {
        read_decimal(node, parameters);
    } else if (!node->obstacle) {
        long width = take_number(&parameters);
        node->width = (size_t)width;
        if (width < 0)
            node->obstacle = "of a type with no size";
    }
}

static sm_arrow_node node_of_format(const char *format)
{
    size_t size = strcspn(format, ":");
    bool has_parameters = format[size] == ':';
    for (size_t i = 0; i < SM_COUNT(formats); i++) {
        if (strncmp(format, formats[i].format, size + 1) != 0)
            continue;
        sm_arrow_node node = formats[i].node;
        if (has_parameters)
            read_parameters(&node, format + size + 1);
        return node;
    }
    return (sm_arrow_node){ .obstacle = "of an unknown Arrow type" };
}

static void apply_extension(sm_arrow_node *node)
{
    sm_span extension = sm_arrow_metadata(node->schema, SM_ARROW_EXTENSION_NAME);
    sm_type type = node->field.type;
    if (sm_span_is(extension, "arrow.uuid") && type == SM_TYPE_BINARY && node->layout == SM_ARROW_FIXED &&
        node->width == SM_UUID_BYTES) {
        node->field.type = SM_TYPE_TEXT;
        node->conversion = SM_ARROW_FROM_UUID;
    } else if (sm_span_is(extension, "arrow.bool8") && type == SM_TYPE_INT32 && node->width == 1) {
        node->field.type = SM_TYPE_BOOL;
        node->conversion = SM_ARROW_FROM_BYTE;
    } else if (sm_span_is(extension, "arrow.json") && type == SM_TYPE_TEXT) {
        node->field.role = SM_ROLE_STRICT_JSON;
    }
}

static void apply_role(sm_arrow_node *node)
{
    sm_span name = sm_arrow_metadata(node->schema, SM_ARROW_ROLE_KEY);
    for (sm_role role = SM_ROLE_FEATURE_ID; sm_arrow_role_name(role); role++)
        if (sm_span_is(name, sm_arrow_role_name(role)) &&
            (role == SM_ROLE_FEATURE_ID || node->field.type == SM_TYPE_TEXT))
            node->field.role = role;
}

static bool is_integer(const struct ArrowSchema *schema)
{
    return schema->format[0] && !schema->format[1] && strchr("cCsSiIlL", schema->format[0]);
}

static bool has_sound_children(const sm_arrow_node *node)
{
    const sm_arrow_node *first = node->children;
    if (node->layout == SM_ARROW_DICTIONARY)
        return is_integer(node->schema);
    if (node->layout == SM_ARROW_RUNS)
        return is_integer(first->schema) && first->layout == SM_ARROW_FIXED;
    return node->field.type != SM_TYPE_MAP || (first->layout == SM_ARROW_STRUCT && first->child_count == 2);
}

static sm_status fail_damaged(const char *name, sm_error *error)
{
    return sm_fail(error, SM_ERROR_DATA, NULL, "the type of column \"%s\" breaks the rules of Arrow",
                   SM_EXCERPT(sm_span_of(name)));
}

/* NOLINTNEXTLINE(misc-no-recursion): the depth is capped. */
static sm_status build(sm_budget *budget, const struct ArrowSchema *schema, sm_arrow_node *parent,
                       unsigned depth, sm_arrow_node *node, sm_error *error)
{
    if (!schema || !schema->format)
        return fail_damaged(parent ? parent->name : "", error);
    *node = node_of_format(schema->format);
    node->schema = schema;
    node->name = schema->name ? schema->name : "";
    node->parent = parent;
    size_t count = node->layout == SM_ARROW_STRUCT ? (size_t)schema->n_children : node->child_count;
    node->child_count = 0;
    if (sm_utf8_prefix(sm_span_of(node->name)) != strlen(node->name))
        return fail_damaged(node->name, error);
    if (node->layout == SM_ARROW_STRUCT && !count && parent)
        node->obstacle = "a struct with no members";
    /* A map and its struct of a key and a value are one level. */
    bool is_entry = parent && parent->field.type == SM_TYPE_MAP && node->layout == SM_ARROW_STRUCT;
    if (depth > SM_MAX_NESTING && !is_entry && (count || schema->dictionary))
        node->obstacle = "values nested more than 30 deep";
    if (node->obstacle) {
        node->layout = SM_ARROW_NULLS;
        node->field = (sm_field){ 0 };
        return SM_OK;
    }
    if (schema->n_children < 0 || schema->n_children != (int64_t)count || (count && !schema->children))
        return fail_damaged(node->name, error);
    if (schema->dictionary) {
        node->layout = SM_ARROW_DICTIONARY;
        count = 1;
    } else {
        apply_extension(node);
        apply_role(node);
    }
    if (!count)
        return SM_OK;
    if (!(node->children = sm_alloc_array(budget, count, sizeof *node)))
        return sm_fail_memory(error);
    node->child_count = count;
    for (size_t i = 0; i < count; i++)
        SM_TRY(build(budget, schema->dictionary ? schema->dictionary : schema->children[i], node,
                     depth + !is_entry, &node->children[i], error));
    return has_sound_children(node) ? SM_OK : fail_damaged(node->name, error);
}

sm_status sm_arrow_tree_build(sm_budget *budget, const struct ArrowSchema *schema, sm_arrow_node *root,
                              sm_error *error)
{
    SM_TRY(build(budget, schema, NULL, 0, root, error));
    if (root->layout != SM_ARROW_STRUCT)
        return sm_fail(error, SM_ERROR_USAGE, NULL,
                       "the stream has one column's values, not rows; put that column in a table");
    return SM_OK;
}

/* NOLINTNEXTLINE(misc-no-recursion): the depth is capped. */
void sm_arrow_tree_free(sm_budget *budget, sm_arrow_node *root)
{
    for (size_t i = 0; i < root->child_count; i++)
        sm_arrow_tree_free(budget, &root->children[i]);
    sm_free(budget, root->children);
}
