#include "run/sort/key.h"

#include "base/number.h"
#include "model/hilbert.h"

/* The first byte for each column, which puts nulls last. */
enum { HAS_VALUE, IS_NULL };

static sm_status add_column(sm_sort_key *key, const sm_schema *schema, sm_span name, const char *option,
                            sm_error *error)
{
    const sm_field *field = sm_schema_lookup(schema, name);
    if (!field)
        field = sm_schema_lookup(schema, sm_span_trim(name));
    if (!field && !sm_span_trim(name).size)
        return sm_fail(error, SM_ERROR_USAGE, NULL, "%s has an empty column name", option);
    if (!field && sm_span_is(sm_span_trim(name), "hilbert"))
        return sm_fail(error, SM_ERROR_USAGE, NULL, "hilbert can only come last in --sort");
    if (!field)
        return sm_schema_fail_lookup(schema, name, option, error);
    if (sm_type_is_nested(field->type))
        return sm_fail(error, SM_ERROR_USAGE, NULL, "%s cannot use \"%s\", which is a %s", option,
                       SM_EXCERPT(name), sm_type_name(field->type));
    size_t index = (size_t)(field - schema->fields);
    for (size_t i = 0; i < key->count; i++)
        if (key->fields[i] == index)
            return SM_OK;
    if (key->count == SM_MAX_KEY_COLUMNS)
        return sm_fail(error, SM_ERROR_USAGE, NULL, "--partition-by and --sort take at most %d columns",
                       SM_MAX_KEY_COLUMNS);
    key->fields[key->count++] = index;
    return SM_OK;
}

sm_status sm_sort_key_init(sm_sort_key *key, const sm_options *options, const sm_schema *schema,
                           sm_error *error)
{
    *key = (sm_sort_key){ .spatial = options->partition_size && !options->sort && schema->has_geometry };
    sm_span name;
    for (const char *list = options->partition_by; sm_list_next(&list, &name);)
        SM_TRY(add_column(key, schema, name, "--partition-by", error));
    key->partition_count = key->count;
    for (const char *list = options->sort; sm_list_next(&list, &name);) {
        key->spatial = !list && sm_span_is(sm_span_trim(name), "hilbert");
        if (!key->spatial)
            SM_TRY(add_column(key, schema, name, "--sort", error));
    }
    key->spatial &= schema->has_geometry || !sm_options_want_layers(options);
    if (key->spatial && !schema->has_geometry)
        return sm_fail(error, SM_ERROR_UNSUPPORTED, NULL,
                       "--sort hilbert needs a geometry, and the input has none: sort by a column instead");
    return SM_OK;
}

/* Two's complement, most significant byte first, with the sign flipped. */
static void append_integer(sm_span value, sm_buffer *into)
{
    uint8_t *to = sm_buffer_reserve(into, value.size);
    if (!to)
        return;
    for (size_t i = 0; i < value.size; i++)
        to[i] = value.data[value.size - 1 - i];
    to[0] ^= 0x80;
    into->size += value.size;
}

/* NaN follows every number. The two zeros are equal, except as the names of two folders. */
static void append_real(double value, bool signed_zero, sm_buffer *into)
{
    uint64_t bits = value == 0 && !signed_zero ? 0 : sm_load_u64(&value);
    if (isnan(value))
        bits = UINT64_MAX;
    else if (bits >> 63)
        bits = ~bits;
    else
        bits = bits | (uint64_t)1 << 63;
    bits = __builtin_bswap64(bits);
    sm_buffer_append(into, &bits, sizeof bits);
}

/* A zero byte becomes 0 1 and the end is 0 0, so that no value is a prefix of another. */
static void append_bytes(sm_span value, sm_buffer *into)
{
    const uint8_t *zero;
    sm_span part;
    while (value.size && (zero = memchr(value.data, 0, value.size)) != NULL &&
           sm_span_take(&value, (size_t)(zero - value.data) + 1, 1, &part)) {
        sm_buffer_append(into, part.data, part.size);
        sm_buffer_byte(into, 1);
    }
    sm_buffer_append(into, value.data, value.size);
    sm_buffer_append(into, "\0", 2);
}

static void append_number_or_text(sm_span text, sm_buffer *into)
{
    sm_span digits = sm_span_trim(text);
    double real;
    bool is_number = digits.size && (sm_parse_double(digits, '.', &real) == digits.size ||
                                     sm_parse_double(digits, ',', &real) == digits.size);
    sm_buffer_byte(into, !is_number);
    if (!is_number) {
        append_bytes(text, into);
        return;
    }
    int64_t exact = 0; /* Orders the integers that round to one double. */
    if (fabs(real) < 0x1p53 || sm_parse_int64(digits, &exact) != digits.size)
        exact = 0;
    append_real(real, false, into);
    append_integer((sm_span){ (const uint8_t *)&exact, sizeof exact }, into);
}

size_t sm_sort_key_bytes(const sm_sort_key *key, const sm_batch *batch)
{
    size_t bytes = key->spatial ? batch->rows * SM_HILBERT_KEY_SIZE : 0;
    for (size_t i = 0; i < key->count; i++) {
        const sm_column *column = &batch->columns[key->fields[i]];
        bytes += column->width ? batch->rows * (1 + SM_MAX(column->width, sizeof(double)))
                               : batch->rows * 3 + column->offsets[batch->rows];
    }
    return bytes;
}

void sm_sort_key_append(const sm_sort_key *key, const sm_batch *batch, size_t row, sm_buffer *into)
{
    for (size_t i = 0; i < key->count; i++) {
        const sm_column *column = &batch->columns[key->fields[i]];
        sm_buffer_byte(into, column->valid[row] ? HAS_VALUE : IS_NULL);
        if (!column->valid[row])
            continue;
        const sm_field *field = &batch->schema->fields[key->fields[i]];
        sm_type type = field->type;
        sm_span value = sm_column_get(column, row);
        if (type == SM_TYPE_DOUBLE)
            append_real(sm_load_f64(value.data), i < key->partition_count, into);
        else if (type == SM_TYPE_FLOAT)
            append_real((double)sm_load_f32(value.data), i < key->partition_count, into);
        else if (column->width)
            append_integer(value, into);
        else if (field->role == SM_ROLE_UNTYPED && i >= key->partition_count)
            append_number_or_text(value, into);
        else
            append_bytes(value, into);
    }
    uint8_t *to = key->spatial ? sm_buffer_reserve(into, SM_HILBERT_KEY_SIZE) : NULL;
    if (to) {
        sm_hilbert_begin_key(&batch->boxes[row], !batch->geometry.valid[row], to);
        into->size += SM_HILBERT_KEY_SIZE;
    }
}
