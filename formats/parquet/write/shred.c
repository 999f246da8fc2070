#include "parquet/write/shred.h"

#include "model/nested.h"

sm_shreds sm_shreds_on(sm_budget *budget, const sm_leaf *leaf)
{
    return (sm_shreds){ .column = { .width = leaf->width, .bytes = sm_buffer_on(budget) },
                        .arena = sm_buffer_on(budget) };
}

void sm_shreds_free(sm_shreds *shreds)
{
    sm_buffer_free(&shreds->column.bytes);
    sm_buffer_free(&shreds->arena);
    shreds->capacity = 0;
}

static bool grow(sm_shreds *shreds)
{
    sm_column *column = &shreds->column;
    size_t count = shreds->count, room = count + count / 2 + 16,
           width = column->width ? column->width : sizeof(uint32_t);
    sm_buffer arena = sm_buffer_on(shreds->arena.budget);
    uint8_t *slots = room < SIZE_MAX / 32 ? sm_buffer_reserve(&arena, (room + 1) * (width + 3)) : NULL;
    shreds->arena.failed = !slots;
    if (!slots)
        return false;
    uint8_t *valid = slots + (room + 1) * width, *definitions = valid + room,
            *repetitions = definitions + room;
    if (count) {
        memcpy(slots, column->values, (count + 1) * width);
        memcpy(valid, column->valid, count);
        memcpy(definitions, shreds->definitions, count);
        memcpy(repetitions, shreds->repetitions, count);
    }
    sm_buffer_free(&shreds->arena);
    *column = (sm_column){ column->width, valid, slots, (void *)slots, column->bytes };
    *shreds = (sm_shreds){ *column, definitions, repetitions, count, room, arena };
    return true;
}

/* A NULL `data` is for an entry with no value. */
static inline void add_entry(sm_shreds *shreds, sm_span value, uint8_t definition, uint8_t repetition)
{
    size_t entry = shreds->count, width = shreds->column.width;
    if (entry == shreds->capacity && (shreds->arena.failed || !grow(shreds)))
        return;
    sm_buffer *bytes = &shreds->column.bytes;
    uint8_t *to = width ? shreds->column.values + entry * width : sm_buffer_reserve(bytes, value.size);
    if (value.data && to) {
        if (width == 8)
            memcpy(to, value.data, 8);
        else if (width)
            memcpy(to, value.data, width);
        else
            sm_copy_with_slack(to, value.data, value.size);
    }
    if (!width)
        shreds->column.offsets[entry + 1] = (uint32_t)(bytes->size += to ? value.size : 0);
    shreds->column.valid[entry] = value.data != NULL;
    shreds->definitions[entry] = definition;
    shreds->repetitions[entry] = repetition;
    shreds->count = entry + 1;
}

static void shred_items(const sm_element *element, sm_span items, uint8_t repetition, sm_shreds *all);

static inline void shred_value(const sm_element *element, sm_span value, uint8_t repetition, sm_shreds *all)
{
    sm_shreds *own = all + element->first_leaf;
    uint8_t definition = (uint8_t)(element->definition_level - !value.data);
    if (!element->children)
        add_entry(own, value, definition, repetition);
    else if (value.size)
        shred_items(element, value, repetition, all);
    else /* A null or an empty list, which each leaf has to tell of. */
        for (size_t i = 0; i < element->leaf_count; i++)
            add_entry(own + i, (sm_span){ NULL, 0 }, definition, repetition);
}

static void shred_items(const sm_element *element, sm_span items, uint8_t repetition, sm_shreds *all)
{
    const sm_element *holder = element + (element->field->type != SM_TYPE_STRUCT),
                     *end = holder + holder->size;
    for (; items.size; repetition = holder->repetition_level)
        for (const sm_element *member = holder + 1; member < end; member += member->size)
            shred_value(member, sm_item_next(&items), repetition, all);
}

sm_status sm_shred(const sm_layout *layout, const sm_element *element, const sm_column *column, size_t first,
                   size_t end, sm_shreds *all, sm_error *error)
{
    sm_shreds *own = all + element->first_leaf;
    for (size_t i = 0; i < element->leaf_count; i++) {
        /* Leaves take turns at being large, so none keeps far more than it last needed. */
        size_t keep = 2 * SM_MIN(own[i].column.bytes.size + 8 * own[i].count, layout->page_bytes) + SM_KIB;
        if (own[i].arena.capacity + own[i].column.bytes.capacity > 2 * keep)
            sm_shreds_free(&own[i]);
        own[i].count = own[i].column.bytes.size = 0;
    }
    for (size_t row = first; row < end; row++)
        shred_value(element, column->valid[row] ? sm_column_get(column, row) : (sm_span){ NULL, 0 }, 0, all);
    for (size_t i = 0; i < element->leaf_count; i++)
        if (own[i].arena.failed || own[i].column.bytes.failed)
            return sm_fail_memory(error);
    return SM_OK;
}
