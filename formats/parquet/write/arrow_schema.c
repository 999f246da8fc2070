/* Our columns as Arrow's schema. Readers that find one go by it alone, so it has to describe them all. */
#include "parquet/arrow_schema.h"

#include "base/base64.h"
#include "base/flatbuffer.h"
#include "model/nested.h"
#include "parquet/write/footer.h"

/* Each type's table starts with up to two numbers. */
typedef struct {
    sm_ipc_kind kind;
    size_t sizes[2];
    uint32_t numbers[2];
    const char *zone; /* In place of the second. */
} ipc_type;

static ipc_type type_of(const sm_field *field)
{
    uint32_t unit = field->scale / 3u;
    switch (field->type) {
    case SM_TYPE_BOOL:
        return (ipc_type){ .kind = SM_IPC_BOOL };
    case SM_TYPE_INT32:
    case SM_TYPE_INT64:
        if (field->is_duration)
            return (ipc_type){ .kind = SM_IPC_DURATION, .sizes = { 2 }, .numbers = { unit } };
        return (ipc_type){ .kind = SM_IPC_INT,
                           .sizes = { 4, 1 },
                           .numbers = { field->type == SM_TYPE_INT32 ? 32 : 64, true } };
    case SM_TYPE_FLOAT:
    case SM_TYPE_DOUBLE:
        return (ipc_type){ .kind = SM_IPC_REAL,
                           .sizes = { 2 },
                           .numbers = { field->type == SM_TYPE_FLOAT ? 1 : 2 } };
    case SM_TYPE_DATE: /* The unit 0 is days. */
        return (ipc_type){ .kind = SM_IPC_DATE, .sizes = { 2 } };
    case SM_TYPE_TIME:
        return (ipc_type){ .kind = SM_IPC_TIME, .sizes = { 2, 4 }, .numbers = { unit, 64 } };
    case SM_TYPE_TIMESTAMP:
        if (!field->is_utc)
            return (ipc_type){ .kind = SM_IPC_TIMESTAMP, .sizes = { 2 }, .numbers = { unit } };
        return (ipc_type){ .kind = SM_IPC_TIMESTAMP,
                           .sizes = { 2, 4 },
                           .numbers = { unit },
                           .zone = field->zone ? field->zone : "UTC" };
    case SM_TYPE_DECIMAL:
        return (ipc_type){ .kind = SM_IPC_DECIMAL,
                           .sizes = { 4, 4 },
                           .numbers = { field->precision, field->scale } };
    case SM_TYPE_BINARY:
        return (ipc_type){ .kind = SM_IPC_BINARY };
    case SM_TYPE_MAP:
        return (ipc_type){ .kind = SM_IPC_MAP };
    case SM_TYPE_LIST:
        return (ipc_type){ .kind = SM_IPC_LIST };
    case SM_TYPE_STRUCT:
        return (ipc_type){ .kind = SM_IPC_STRUCT };
    case SM_TYPE_UNKNOWN:
    case SM_TYPE_TEXT:
        break;
    }
    return (ipc_type){ .kind = SM_IPC_UTF8 };
}

static ipc_type type_of_element(const sm_layout *layout, const sm_element *element)
{
    if (element->field)
        return type_of(element->field);
    if (element->children)
        return (ipc_type){ .kind = SM_IPC_STRUCT };
    bool is_geometry = layout->leaves[element->first_leaf].role == SM_LEAF_GEOMETRY;
    return type_of(&(sm_field){ .type = is_geometry ? SM_TYPE_BINARY : SM_TYPE_FLOAT });
}

static void put_type(const sm_flat_builder *b, size_t from, const ipc_type *type)
{
    size_t offsets[] = { type->sizes[0], type->sizes[1] };
    sm_flat_add_table(b, from, offsets, SM_COUNT(offsets));
    for (size_t i = 0; i < SM_COUNT(offsets); i++)
        sm_flat_set(b, offsets[i], &type->numbers[i], type->sizes[i]);
    if (type->zone)
        sm_flat_add_string(b, offsets[SM_IPC_TYPE_ZONE], sm_span_of(type->zone));
}

/* `count` elements with one parent, from `element` on. */
/* NOLINTNEXTLINE(misc-no-recursion): types nest only so deep. */
static void put_fields(const sm_flat_builder *b, size_t from, const sm_layout *layout,
                       const sm_element *element, size_t count)
{
    size_t items = sm_flat_add_vector(b, from, count, 4);
    for (size_t i = 0; i < count; i++, element += element->size) {
        ipc_type type = type_of_element(layout, element);
        size_t offsets[] = { [SM_IPC_FIELD_NAME] = 4,
                             [SM_IPC_FIELD_NULLABLE] = 1,
                             [SM_IPC_FIELD_KIND] = 1,
                             [SM_IPC_FIELD_TYPE] = 4,
                             [SM_IPC_FIELD_CHILDREN] = 4 };
        sm_flat_add_table(b, items + 4 * i, offsets, SM_COUNT(offsets));
        sm_flat_set(b, offsets[SM_IPC_FIELD_NULLABLE], &(uint8_t){ element->repetition == SM_PQ_OPTIONAL },
                    1);
        sm_flat_set(b, offsets[SM_IPC_FIELD_KIND], &(uint8_t){ (uint8_t)type.kind }, 1);
        sm_flat_add_string(b, offsets[SM_IPC_FIELD_NAME], sm_span_of(element->name));
        put_type(b, offsets[SM_IPC_FIELD_TYPE], &type);
        /* Arrow has no field for a list's repeated group, though it has one for a map's. */
        put_fields(b, offsets[SM_IPC_FIELD_CHILDREN], layout, element + (type.kind == SM_IPC_LIST ? 2 : 1),
                   element->children);
    }
}

static void put_pairs(const sm_flat_builder *b, size_t from, sm_span pairs, size_t count)
{
    size_t item = sm_flat_add_vector(b, from, count, 4);
    for (sm_span key, value; sm_map_next(&pairs, &key, &value); item += 4) {
        size_t offsets[] = { 4, 4 };
        sm_flat_add_table(b, item, offsets, SM_COUNT(offsets));
        sm_flat_add_string(b, offsets[0], key);
        sm_flat_add_string(b, offsets[1], value);
    }
}

bool sm_needs_arrow_schema(const sm_layout *layout)
{
    for (size_t i = 0; i < layout->leaf_count; i++) {
        const sm_field *field = layout->leaves[i].element->field;
        if (field && (field->is_duration || (field->is_utc && field->zone)))
            return true;
    }
    return false;
}

void sm_put_arrow_schema(const sm_layout *layout, sm_span pairs, size_t pair_count, sm_buffer *into)
{
    sm_buffer bytes = sm_buffer_on(into->budget);
    sm_flat_builder b;
    sm_buffer_u32(&bytes, SM_IPC_CONTINUATION);
    size_t root = sm_flat_begin(&b, &bytes);
    size_t message[] = {
        [SM_IPC_MESSAGE_VERSION] = 2, [SM_IPC_MESSAGE_KIND] = 1, [SM_IPC_MESSAGE_HEADER] = 4
    };
    size_t schema[] = { [SM_IPC_SCHEMA_FIELDS] = 4, [SM_IPC_SCHEMA_METADATA] = 4 };
    sm_flat_add_table(&b, root, message, SM_COUNT(message));
    sm_flat_set(&b, message[SM_IPC_MESSAGE_VERSION], &(uint16_t){ SM_IPC_VERSION_5 }, 2);
    sm_flat_set(&b, message[SM_IPC_MESSAGE_KIND], &(uint8_t){ SM_IPC_HEADER_SCHEMA }, 1);
    sm_flat_add_table(&b, message[SM_IPC_MESSAGE_HEADER], schema, SM_COUNT(schema));
    put_fields(&b, schema[SM_IPC_SCHEMA_FIELDS], layout, layout->elements, layout->column_count);
    put_pairs(&b, schema[SM_IPC_SCHEMA_METADATA], pairs, pair_count);
    b.start = 0; /* Arrow pads a message to a multiple of 8, counting both of the words before it. */
    sm_flat_end(&b);
    sm_flat_set(&b, 0, (uint32_t[]){ SM_IPC_CONTINUATION, (uint32_t)bytes.size - 8 }, 8);
    sm_base64_encode(sm_buffer_span(&bytes), into);
    into->failed |= bytes.failed;
    sm_buffer_free(&bytes);
}
