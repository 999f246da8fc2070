#include "parquet/read/layout.h"

#include "base/utf8.h"

#define MAX_DEPTH 64
#define MAX_NAME (4 * SM_KIB)
#define MAX_DIGITS 38

static void carry(sm_pqr_leaf *leaf, sm_type type, sm_pqr_conversion conversion)
{
    leaf->field.type = type;
    leaf->conversion = conversion;
}

static void carry_decimal(sm_pqr_leaf *leaf, sm_pqr_conversion conversion, uint32_t precision, uint32_t scale)
{
    carry(leaf, SM_TYPE_DECIMAL, conversion);
    leaf->field.precision = (uint8_t)precision;
    leaf->field.scale = (uint8_t)scale;
    if (!precision || precision > MAX_DIGITS || scale > precision)
        leaf->obstacle = "a decimal of more than 38 digits";
}

static void carry_time(sm_pqr_leaf *leaf, sm_type type, sm_pqr_conversion conversion, uint32_t scale)
{
    carry(leaf, type, conversion);
    leaf->field.scale = (uint8_t)scale;
    leaf->field.is_utc = type == SM_TYPE_TIMESTAMP && leaf->element->is_utc;
    if ((scale != 3 && scale != 6 && scale != 9) || (type == SM_TYPE_TIME && scale == 3))
        leaf->obstacle = "a time in an unknown unit";
}

static void classify_integer(sm_pqr_leaf *leaf, const sm_pqr_element *element)
{
    bool is_long = element->physical == SM_PQ_INT64;
    leaf->width = is_long ? 8 : 4;
    if (element->logical == SM_PQ_LOGICAL_DECIMAL)
        carry_decimal(leaf, SM_PQR_SIGN_EXTEND, element->precision, element->scale);
    else if (element->logical == SM_PQ_LOGICAL_DATE && !is_long)
        carry(leaf, SM_TYPE_DATE, SM_PQR_AS_STORED);
    else if (element->logical == SM_PQ_LOGICAL_TIME && !is_long)
        carry_time(leaf, SM_TYPE_TIME, SM_PQR_FROM_MILLISECONDS, 6);
    else if (element->logical == SM_PQ_LOGICAL_TIME)
        carry_time(leaf, SM_TYPE_TIME, SM_PQR_AS_STORED, element->scale);
    else if (element->logical == SM_PQ_LOGICAL_TIMESTAMP && is_long)
        carry_time(leaf, SM_TYPE_TIMESTAMP, SM_PQR_AS_STORED, element->scale);
    else if (element->is_unsigned && is_long)
        carry_decimal(leaf, SM_PQR_ZERO_EXTEND, 20, 0);
    else if (element->is_unsigned && !element->is_narrow)
        carry(leaf, SM_TYPE_INT64, SM_PQR_ZERO_EXTEND);
    else
        carry(leaf, is_long ? SM_TYPE_INT64 : SM_TYPE_INT32, SM_PQR_AS_STORED);
}

static void classify_bytes(sm_pqr_leaf *leaf, const sm_pqr_element *element)
{
    uint32_t logical = element->logical;
    leaf->width = element->physical == SM_PQ_BYTE_ARRAY ? 0 : element->type_length;
    if (logical == SM_PQ_LOGICAL_DECIMAL)
        carry_decimal(leaf, SM_PQR_FROM_BIG_ENDIAN, element->precision, element->scale);
    else if (logical == SM_PQ_LOGICAL_UUID && leaf->width == 16)
        carry(leaf, SM_TYPE_TEXT, SM_PQR_FROM_UUID);
    else if (logical == SM_PQ_LOGICAL_FLOAT16 && leaf->width == 2)
        carry(leaf, SM_TYPE_FLOAT, SM_PQR_FROM_FLOAT16);
    else if (logical == SM_PQ_LOGICAL_STRING || logical == SM_PQ_LOGICAL_ENUM ||
             logical == SM_PQ_LOGICAL_JSON)
        carry(leaf, SM_TYPE_TEXT, SM_PQR_AS_STORED);
    else
        carry(leaf, SM_TYPE_BINARY, SM_PQR_AS_STORED);
    if (logical == SM_PQ_LOGICAL_JSON)
        leaf->field.role = SM_ROLE_STRICT_JSON;
    if (element->is_interval)
        leaf->obstacle = "an interval";
}

/* False if the element makes no sense as a leaf. */
static bool classify(sm_pqr_leaf *leaf, const sm_pqr_element *element)
{
    switch (element->physical) {
    case SM_PQ_BOOLEAN:
        leaf->width = 1;
        carry(leaf, SM_TYPE_BOOL, SM_PQR_AS_STORED);
        return true;
    case SM_PQ_INT32:
    case SM_PQ_INT64:
        classify_integer(leaf, element);
        return true;
    case SM_PQ_INT96:
        leaf->width = 12;
        carry_time(leaf, SM_TYPE_TIMESTAMP, SM_PQR_FROM_INT96, 9);
        return true;
    case SM_PQ_FLOAT:
    case SM_PQ_DOUBLE:
        carry(leaf, element->physical == SM_PQ_FLOAT ? SM_TYPE_FLOAT : SM_TYPE_DOUBLE, SM_PQR_AS_STORED);
        leaf->width = sm_type_width(leaf->field.type);
        return true;
    case SM_PQ_BYTE_ARRAY:
    case SM_PQ_FIXED_LEN_BYTE_ARRAY:
        classify_bytes(leaf, element);
        return element->physical == SM_PQ_BYTE_ARRAY || (leaf->width && leaf->width <= 16 * SM_MIB);
    default:
        return false;
    }
}

typedef struct {
    const sm_file *file;
    const sm_pqr_footer *footer;
    sm_pqr_layout *layout;
    size_t next;    /* Element. */
    sm_buffer path; /* Of the element in hand. */
} builder;

static sm_status fail_damaged(const builder *build, sm_error *error)
{
    return sm_fail(error, SM_ERROR_DATA, build->file->path,
                   "the footer's schema is damaged; get a fresh copy of the file");
}

static sm_status copy_path(builder *build, char **name, sm_error *error)
{
    *name = sm_copy_text(build->file->budget, sm_buffer_span(&build->path));
    return *name ? SM_OK : sm_fail_memory(error);
}

/* Where an element lies. */
typedef struct {
    sm_pqr_leaf leaf; /* Only the levels. */
    unsigned depth;
    bool in_list; /* Or in a map or a variant, so that it cannot be a column. */
} place;

/* Takes the next element: checks it, and adds its name to the path and its levels to `at`. */
static sm_status enter(builder *build, place *at, sm_error *error)
{
    if (build->next == build->footer->element_count)
        return fail_damaged(build, error);
    const sm_pqr_element *element = at->leaf.element = &build->footer->elements[build->next++];
    sm_span name = sm_span_of(element->name);
    sm_buffer_text(&build->path, at->depth ? "." : "");
    sm_buffer_append(&build->path, name.data, name.size);
    SM_TRY(sm_buffer_status(&build->path, error));
    if (at->depth++ == MAX_DEPTH || build->path.size > MAX_NAME)
        return sm_fail(error, SM_ERROR_UNSUPPORTED, build->file->path,
                       "column %s is past the limit of %d levels or %zu bytes of name",
                       SM_EXCERPT(sm_buffer_span(&build->path)), MAX_DEPTH, MAX_NAME);
    if (sm_utf8_prefix(name) != name.size)
        return fail_damaged(build, error);
    sm_pqr_leaf *leaf = &at->leaf;
    leaf->max_definition = (uint8_t)(leaf->max_definition + (element->repetition != SM_PQ_REQUIRED));
    if (element->repetition == SM_PQ_REPEATED && leaf->max_repetition++ < SM_COUNT(leaf->list_levels))
        leaf->list_levels[leaf->max_repetition - 1] = leaf->max_definition;
    return SM_OK;
}

static sm_pqr_node *begin_node(const builder *build, const place *at, bool is_required)
{
    sm_pqr_node *node = &build->layout->nodes[build->layout->node_count++];
    *node = (sm_pqr_node){ .name = at->leaf.element->name,
                           .first_leaf = build->layout->leaf_count,
                           .present = at->leaf.max_definition,
                           .is_required = is_required };
    return node;
}

static void end_node(const builder *build, sm_pqr_node *node)
{
    node->size = (size_t)(build->layout->nodes + build->layout->node_count - node);
    node->leaf_count = build->layout->leaf_count - node->first_leaf;
}

/* `at` is its repeated element. */
static void make_list(sm_pqr_node *node, sm_type type, place *at)
{
    node->type = type;
    node->filled = at->leaf.max_definition;
    node->repetition = at->leaf.max_repetition;
    at->in_list = true;
}

static sm_status add_element(builder *build, place at, sm_error *error);
static sm_status add_value(builder *build, place at, bool is_required, sm_error *error);

static sm_status add_children(builder *build, place at, sm_error *error)
{
    for (uint32_t i = 0; i < at.leaf.element->children; i++)
        SM_TRY(add_element(build, at, error));
    return SM_OK;
}

/* Whether a list's repeated element only wraps the value, by the format's rules for older files. */
static bool is_wrapper(const builder *build, const sm_pqr_element *list)
{
    const sm_pqr_element *repeated = list + 1;
    size_t size = strlen(list->name);
    bool is_tuple =
        strncmp(repeated->name, list->name, size) == 0 && strcmp(repeated->name + size, "_tuple") == 0;
    return repeated->children == 1 && build->next < build->footer->element_count &&
           repeated[1].repetition != SM_PQ_REPEATED && strcmp(repeated->name, "array") != 0 && !is_tuple;
}

static sm_status add_group(builder *build, place at, sm_pqr_node *node, sm_error *error)
{
    const sm_pqr_element *group = at.leaf.element;
    bool holds_repeats = group->children == 1 && build->next < build->footer->element_count &&
                         group[1].repetition == SM_PQ_REPEATED;
    bool is_map = holds_repeats && group->logical == SM_PQ_LOGICAL_MAP && group[1].children - 1 < 2;
    node->is_variant = group->logical == SM_PQ_LOGICAL_VARIANT;
    node->type = node->is_variant ? SM_TYPE_TEXT : SM_TYPE_STRUCT;
    at.in_list |= node->is_variant;
    if (!is_map && !(holds_repeats && group->logical == SM_PQ_LOGICAL_LIST))
        return add_children(build, at, error);
    SM_TRY(enter(build, &at, error));
    make_list(node, is_map && group[1].children == 2 ? SM_TYPE_MAP : SM_TYPE_LIST,
              &at); /* Keys alone are a list. */
    return is_map || is_wrapper(build, group) ? add_children(build, at, error)
                                              : add_value(build, at, true, error);
}

/* The element that `at` has entered, apart from whether it repeats. */
static sm_status add_value(builder *build, place at, bool is_required, sm_error *error)
{
    sm_pqr_layout *layout = build->layout;
    sm_pqr_node *node = begin_node(build, &at, is_required);
    if (at.leaf.element->children) {
        SM_TRY(add_group(build, at, node, error));
    } else {
        if (!classify(&at.leaf, at.leaf.element))
            return fail_damaged(build, error);
        SM_TRY(copy_path(build, &at.leaf.name, error));
        layout->leaves[layout->leaf_count++] = at.leaf;
        node->type = at.leaf.field.type;
    }
    end_node(build, node);
    return SM_OK;
}

static sm_status add_element(builder *build, place at, sm_error *error)
{
    sm_pqr_layout *layout = build->layout;
    size_t parent_path = build->path.size;
    sm_pqr_column *column = at.in_list ? NULL : &layout->columns[layout->column_count++];
    SM_TRY(enter(build, &at, error));
    if (column) {
        *column = (sm_pqr_column){ .node = &layout->nodes[layout->node_count],
                                   .first_leaf = layout->leaf_count,
                                   .is_member = at.depth > 1 };
        SM_TRY(copy_path(build, &column->name, error));
    }
    uint32_t repetition = at.leaf.element->repetition;
    sm_pqr_node *list = repetition == SM_PQ_REPEATED ? begin_node(build, &at, true) : NULL;
    if (list) { /* With no group around it to say so. */
        list->present--;
        make_list(list, SM_TYPE_LIST, &at);
    }
    SM_TRY(add_value(build, at, repetition != SM_PQ_OPTIONAL, error));
    if (list)
        end_node(build, list);
    if (column)
        column->leaf_count = column->node->leaf_count;
    build->path.size = parent_path;
    return SM_OK;
}

sm_status sm_pqr_layout_build(const sm_file *file, const sm_pqr_footer *footer, sm_pqr_layout *layout,
                              sm_error *error)
{
    layout->leaves = sm_alloc_array(file->budget, footer->element_count, sizeof *layout->leaves);
    layout->columns = sm_alloc_array(file->budget, footer->element_count, sizeof *layout->columns);
    layout->nodes = sm_alloc_array(file->budget, 2 * footer->element_count, sizeof *layout->nodes);
    if (!layout->leaves || !layout->columns || !layout->nodes)
        return sm_fail_memory(error);
    builder build = {
        .file = file, .footer = footer, .layout = layout, .next = 1, .path = sm_buffer_on(file->budget)
    };
    sm_status status = SM_OK;
    for (uint32_t i = 0; i < footer->elements[0].children && status == SM_OK; i++)
        status = add_element(&build, (place){ 0 }, error);
    if (status == SM_OK && build.next != footer->element_count)
        status = fail_damaged(&build, error);
    sm_buffer_free(&build.path);
    return status;
}

void sm_pqr_layout_free(sm_budget *budget, sm_pqr_layout *layout)
{
    for (size_t i = 0; i < layout->leaf_count; i++) {
        sm_free(budget, layout->leaves[i].name);
        sm_free(budget, layout->leaves[i].field.zone);
    }
    for (size_t i = 0; i < layout->column_count; i++)
        sm_free(budget, layout->columns[i].name);
    sm_free(budget, layout->leaves);
    sm_free(budget, layout->columns);
    sm_free(budget, layout->nodes);
}

const sm_pqr_column *sm_pqr_layout_find(const sm_pqr_layout *layout, const char *name, const char *member)
{
    size_t size = strlen(name);
    for (size_t i = 0; i < layout->column_count; i++) {
        const sm_pqr_column *column = &layout->columns[i];
        if (column->node->type == SM_TYPE_STRUCT || column->node->is_variant ||
            strncmp(column->name, name, size) != 0)
            continue;
        const char *rest = column->name + size, *last_step = layout->leaves[column->first_leaf].element->name;
        /* A plain column may have a dot in its name too. */
        if (member ? rest[0] == '.' && !strcmp(rest + 1, member) && !strcmp(last_step, member) : !rest[0])
            return column;
    }
    return NULL;
}
