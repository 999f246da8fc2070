/* Puts nested values together from their leaves' levels. A damaged file's leaves may not agree, so each entry
 * is checked against what the first leaf of its list or struct has said. */
#include "model/nested.h"
#include "parquet/read/columns.h"
#include "parquet/read/variant.h"

typedef struct {
    const sm_pqr_leaf *leaf;
    const sm_pqr_vector *vector;
    size_t entry, value;
    bool is_as_stored;
} leaf_cursor;

typedef struct {
    leaf_cursor *cursors; /* For the column's leaves. */
    size_t first_leaf;
    const sm_pqr_leaf *leaves; /* All the file's. */
    sm_buffer variant;         /* The members of the one in hand. */
    sm_buffer *into;
    const char *fault; /* Of the row. */
    bool is_damaged;
} assembly;

static inline leaf_cursor *cursor_of(const assembly *a, const sm_pqr_node *node)
{
    return &a->cursors[node->first_leaf - a->first_leaf];
}

static inline uint8_t next_definition(const leaf_cursor *at)
{
    return at->entry < at->vector->definitions.size ? at->vector->definitions.data[at->entry] : 0;
}

static inline bool take_entry(assembly *a, leaf_cursor *at, uint8_t repetition)
{
    bool is_sound = at->entry < at->vector->entries && sm_pqr_repetition(at->vector, at->entry) == repetition;
    a->is_damaged |= !is_sound;
    at->entry += is_sound;
    return is_sound;
}

/* A null, or an empty list, is one entry in each of its leaves, at a level below `limit`. */
static inline void pass_over(assembly *a, const sm_pqr_node *node, uint8_t repetition, uint8_t limit)
{
    for (leaf_cursor *at = cursor_of(a, node), *end = at + node->leaf_count; at < end; at++) {
        a->is_damaged |= next_definition(at) >= limit;
        take_entry(a, at, repetition);
    }
}

static inline void put_plain_item(assembly *a, leaf_cursor *at, uint8_t repetition)
{
    uint8_t room[SM_PQR_VALUE_ROOM];
    if (!take_entry(a, at, repetition))
        return;
    sm_span value = sm_pqr_vector_get(at->vector, at->leaf->width, at->value++);
    if (!at->is_as_stored) {
        const char *fault = sm_pqr_convert(at->leaf, &value, room);
        a->fault = fault ? fault : a->fault;
        sm_item_append(a->into, &value);
        return;
    }
    uint8_t *to = sm_buffer_reserve(a->into, 4 + value.size);
    if (to) {
        sm_store_u32(to, (uint32_t)value.size);
        sm_copy_with_slack(to + 4, value.data, value.size);
        a->into->size += 4 + value.size;
    }
}

static void put_items(assembly *a, const sm_pqr_node *node, uint8_t repetition);

/* Replaces the members that were put from `start` on. */
static void convert_variant(assembly *a, const sm_pqr_node *node, size_t start)
{
    if (a->is_damaged || a->fault || a->into->failed)
        return;
    a->variant.size = 0;
    sm_buffer_append(&a->variant, a->into->data + start, a->into->size - start);
    a->into->size = start;
    a->into->failed = a->variant.failed;
    if (!a->variant.failed && !sm_pqr_variant_to_json(node, a->leaves, sm_buffer_span(&a->variant), a->into))
        a->fault = "a damaged VARIANT";
}

static inline void put_item(assembly *a, const sm_pqr_node *node, uint8_t repetition)
{
    leaf_cursor *at = cursor_of(a, node);
    if (next_definition(at) < node->present) {
        a->is_damaged |= node->is_required;
        pass_over(a, node, repetition, node->present);
        sm_item_append(a->into, NULL);
    } else if (sm_pqr_is_leaf(node)) {
        put_plain_item(a, at, repetition);
    } else {
        size_t start = sm_item_begin(a->into);
        put_items(a, node, repetition);
        sm_item_end(a->into, start);
    }
}

/* Of a value that is not null. */
static void put_items(assembly *a, const sm_pqr_node *node, uint8_t repetition)
{
    const leaf_cursor *first = cursor_of(a, node);
    size_t start = a->into->size;
    bool repeats = node->type == SM_TYPE_LIST || node->type == SM_TYPE_MAP;
    if (repeats && next_definition(first) < node->filled) {
        pass_over(a, node, repetition, node->filled);
        return;
    }
    do {
        if (node->type == SM_TYPE_MAP && next_definition(first) < node[1].present)
            a->fault = "a null key";
        for (const sm_pqr_node *member = node + 1; member < node + node->size; member += member->size) {
            size_t before = a->into->size;
            const char *fault = a->fault;
            put_item(a, member, repetition);
            if (member->is_left_out) {
                a->into->size = before;
                a->fault = fault;
            }
        }
        repetition = node->repetition;
    } while (repeats && !a->is_damaged && sm_pqr_repetition(first->vector, first->entry) == repetition);
    if (node->is_variant)
        convert_variant(a, node, start);
}

static sm_status fill_rows(assembly *a, const sm_pqr_node *node, sm_batch *batch, size_t field,
                           sm_error *error)
{
    sm_column *column = &batch->columns[field];
    for (size_t row = 0; row < batch->rows && !a->is_damaged; row++) {
        bool is_null = next_definition(a->cursors) < node->present;
        a->fault = NULL;
        if (is_null)
            pass_over(a, node, 0, node->present);
        else
            put_items(a, node, 0);
        SM_TRY(sm_buffer_status(a->into, error));
        if (node->is_variant && !is_null) { /* DuckDB stores a null as a variant that says so. */
            size_t start = column->offsets[row];
            is_null =
                sm_span_equal((sm_span){ a->into->data + start, a->into->size - start }, sm_span_of("null"));
        }
        if (a->into->size > SM_MAX_VALUE_BYTES)
            a->fault = "a value of more than 2 GB";
        if (is_null || a->fault)
            sm_column_set_null(column, row);
        else
            sm_column_end_value(column, row);
        if (a->fault && !a->is_damaged)
            SM_TRY(sm_pqr_reject(batch, row, field, a->fault, error));
    }
    for (size_t i = 0; i < node->leaf_count; i++)
        a->is_damaged |= a->cursors[i].entry != a->cursors[i].vector->entries;
    if (a->is_damaged)
        return sm_fail(error, SM_ERROR_DATA, NULL,
                       "the parts of column %s do not pair up; get a fresh copy of the file",
                       SM_EXCERPT(sm_span_of(batch->schema->fields[field].name)));
    return SM_OK;
}

sm_status sm_pqr_fill_nested(const sm_pqr_node *node, const sm_pqr_leaf *leaves, const sm_pqr_vector *vectors,
                             sm_batch *batch, size_t field, sm_error *error)
{
    sm_budget *budget = &batch->job->budget;
    assembly a = { .cursors = sm_alloc_array(budget, node->leaf_count, sizeof *a.cursors),
                   .first_leaf = node->first_leaf,
                   .leaves = leaves,
                   .variant = sm_buffer_on(budget),
                   .into = &batch->columns[field].bytes };
    if (!a.cursors)
        return sm_fail_memory(error);
    for (size_t i = 0; i < node->leaf_count; i++) {
        const sm_pqr_leaf *leaf = &leaves[node->first_leaf + i];
        a.cursors[i] = (leaf_cursor){ .leaf = leaf,
                                      .vector = &vectors[i],
                                      .is_as_stored = sm_pqr_is_as_stored(leaf, &vectors[i]) };
    }
    sm_status status = fill_rows(&a, node, batch, field, error);
    sm_buffer_free(&a.variant);
    sm_free(budget, a.cursors);
    return status;
}
