#include "parquet/write/thrift.h"

static void varint(sm_buffer *out, uint64_t value)
{
    uint8_t bytes[10];
    sm_buffer_append(out, bytes, (size_t)(sm_put_varint(bytes, value) - bytes));
}

void sm_thrift_integer_item(sm_buffer *out, int64_t value)
{
    varint(out, sm_zigzag(value));
}

void sm_thrift_binary_item(sm_buffer *out, sm_span value)
{
    varint(out, value.size);
    sm_buffer_append(out, value.data, value.size);
}

void sm_thrift_field(sm_struct *in, int id, sm_thrift_type type)
{
    int step = id - in->last_id;
    sm_buffer_byte(in->out, (uint8_t)((step <= 15 ? step << 4 : 0) | (int)type));
    if (step > 15)
        sm_thrift_integer_item(in->out, id);
    in->last_id = id;
}

void sm_thrift_bool(sm_struct *in, int id, bool value)
{
    sm_thrift_field(in, id, value ? SM_THRIFT_TRUE : SM_THRIFT_FALSE);
}

void sm_thrift_i32(sm_struct *in, int id, int64_t value)
{
    sm_thrift_field(in, id, SM_THRIFT_I32);
    sm_thrift_integer_item(in->out, value);
}

void sm_thrift_i64(sm_struct *in, int id, uint64_t value)
{
    sm_thrift_field(in, id, SM_THRIFT_I64);
    sm_thrift_integer_item(in->out, (int64_t)value);
}

void sm_thrift_double(sm_struct *in, int id, double value)
{
    sm_thrift_field(in, id, SM_THRIFT_DOUBLE);
    sm_buffer_append(in->out, &value, sizeof value);
}

void sm_thrift_binary(sm_struct *in, int id, sm_span value)
{
    sm_thrift_field(in, id, SM_THRIFT_BINARY);
    sm_thrift_binary_item(in->out, value);
}

sm_struct sm_thrift_struct(sm_struct *in, int id)
{
    sm_thrift_field(in, id, SM_THRIFT_STRUCT);
    return (sm_struct){ in->out, 0 };
}

void sm_thrift_empty_struct(sm_struct *in, int id)
{
    sm_struct empty = sm_thrift_struct(in, id);
    sm_thrift_end(&empty);
}

void sm_thrift_end(sm_struct *in)
{
    sm_buffer_byte(in->out, SM_THRIFT_STOP);
}

void sm_thrift_list(sm_struct *in, int id, sm_thrift_type items, size_t count)
{
    sm_thrift_field(in, id, SM_THRIFT_LIST);
    sm_buffer_byte(in->out, (uint8_t)(SM_MIN(count, 15) << 4 | items));
    if (count >= 15)
        varint(in->out, count);
}
