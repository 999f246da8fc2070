#include "parquet/read/thrift.h"
#include "io/file_source.h"

#include <errno.h>

#define MAX_DEPTH 32
#define MAX_BINARY (64 * SM_MIB)

/* A member's boolean is in its header, but a list's take a byte each: they get a type of their own. */
#define BOOL_ELEMENT 16

sm_thrift_in sm_thrift_in_on(const sm_file *file, size_t reach)
{
    return (sm_thrift_in){ .file = file, .buffer = sm_buffer_on(file->budget), .reach = reach };
}

void sm_thrift_in_free(sm_thrift_in *in)
{
    sm_buffer_free(&in->buffer);
}

void sm_thrift_in_stop(sm_thrift_in *in, sm_status status)
{
    if (in->status == SM_OK)
        in->status = status;
    in->buffer.size = in->at;
}

void sm_thrift_in_fail(sm_thrift_in *in)
{
    sm_thrift_in_stop(in, SM_ERROR_DATA);
}

void sm_thrift_in_seek(sm_thrift_in *in, uint64_t offset, uint64_t end)
{
    in->offset = offset;
    in->end = end;
    in->at = in->buffer.size = 0;
    if (offset > end || end > in->file->size)
        sm_thrift_in_fail(in);
}

sm_status sm_thrift_in_status(const sm_thrift_in *in, const char *what, sm_error *error)
{
    if (in->status == SM_OK)
        return SM_OK;
    if (in->status == SM_ERROR_MEMORY)
        return sm_fail_memory(error);
    SM_TRY(sm_file_check_source(in->file, error));
    if (in->os_errno) {
        errno = in->os_errno;
        return sm_fail_errno(error, in->file->path, "read");
    }
    sm_error_set(error, SM_ERROR_DATA, in->file->path, "%s is damaged; get a fresh copy of the file", what);
    error->offset = sm_thrift_in_position(in);
    return SM_ERROR_DATA;
}

static uint64_t remaining(const sm_thrift_in *in)
{
    return in->status == SM_OK ? in->end - sm_thrift_in_position(in) : 0;
}

static bool refill(sm_thrift_in *in, size_t size)
{
    if (size > remaining(in)) {
        sm_thrift_in_fail(in);
        return false;
    }
    size_t amount = (size_t)SM_MIN(remaining(in), SM_MAX(size, in->reach));
    sm_thrift_in_seek(in, sm_thrift_in_position(in), in->end);
    uint8_t *to = sm_buffer_reserve(&in->buffer, amount);
    sm_error error;
    if (!to) {
        sm_thrift_in_stop(in, SM_ERROR_MEMORY);
    } else if (sm_file_read_at(in->file, in->offset, to, amount, &error) != SM_OK) {
        in->os_errno = error.os_errno;
        sm_thrift_in_stop(in, SM_ERROR_IO);
    } else {
        in->buffer.size = amount;
    }
    return in->status == SM_OK;
}

static inline const uint8_t *take(sm_thrift_in *in, size_t size)
{
    if (size > in->buffer.size - in->at && !refill(in, size))
        return NULL;
    in->at += size;
    return in->buffer.data + in->at - size;
}

static inline uint8_t take_byte(sm_thrift_in *in)
{
    const uint8_t *at = take(in, 1);
    return at ? *at : 0;
}

static void pass(sm_thrift_in *in, uint64_t size)
{
    if (size > remaining(in))
        sm_thrift_in_fail(in);
    else if (size <= in->buffer.size - in->at)
        in->at += (size_t)size;
    else
        sm_thrift_in_seek(in, sm_thrift_in_position(in) + size, in->end);
}

static uint64_t take_varint(sm_thrift_in *in)
{
    uint64_t value = 0;
    for (unsigned shift = 0; shift < 64; shift += 7) {
        uint8_t byte = take_byte(in);
        value |= (uint64_t)(byte & 0x7F) << shift;
        if (byte < 0x80)
            return value;
    }
    sm_thrift_in_fail(in);
    return 0;
}

static int64_t take_zigzag(sm_thrift_in *in)
{
    uint64_t value = take_varint(in);
    return (int64_t)((value >> 1) ^ (0 - (value & 1)));
}

static bool require(sm_thrift_in *in, bool condition)
{
    if (!condition)
        sm_thrift_in_fail(in);
    return in->status == SM_OK;
}

bool sm_thrift_read_member(sm_thrift_in *in, sm_thrift_in_field parent, sm_thrift_in_field *field)
{
    uint8_t header = require(in, parent.type == SM_THRIFT_STRUCT) ? take_byte(in) : 0;
    if (!header)
        return false;
    int64_t id = header >> 4 ? field->id + (header >> 4) : take_zigzag(in);
    if (!require(in, id >= INT16_MIN && id <= INT16_MAX))
        return false;
    *field = (sm_thrift_in_field){ (int32_t)id, header & 15 };
    return true;
}

bool sm_thrift_read_bool(sm_thrift_in *in, sm_thrift_in_field field)
{
    if (field.type == BOOL_ELEMENT)
        return take_byte(in) == SM_THRIFT_TRUE;
    return field.type != SM_THRIFT_FALSE && require(in, field.type == SM_THRIFT_TRUE);
}

int64_t sm_thrift_read_i64(sm_thrift_in *in, sm_thrift_in_field field)
{
    if (field.type == SM_THRIFT_I8)
        return (int8_t)take_byte(in);
    return require(in, field.type >= SM_THRIFT_I16 && field.type <= SM_THRIFT_I64) ? take_zigzag(in) : 0;
}

int32_t sm_thrift_read_i32(sm_thrift_in *in, sm_thrift_in_field field)
{
    int64_t value = sm_thrift_read_i64(in, field);
    return require(in, value >= INT32_MIN && value <= INT32_MAX) ? (int32_t)value : 0;
}

uint32_t sm_thrift_read_u32(sm_thrift_in *in, sm_thrift_in_field field)
{
    int32_t value = sm_thrift_read_i32(in, field);
    return require(in, value >= 0) ? (uint32_t)value : 0;
}

uint64_t sm_thrift_read_u64(sm_thrift_in *in, sm_thrift_in_field field)
{
    int64_t value = sm_thrift_read_i64(in, field);
    return require(in, value >= 0) ? (uint64_t)value : 0;
}

double sm_thrift_read_double(sm_thrift_in *in, sm_thrift_in_field field)
{
    const uint8_t *at = require(in, field.type == SM_THRIFT_DOUBLE) ? take(in, 8) : NULL;
    return at ? sm_load_f64(at) : 0;
}

sm_span sm_thrift_read_binary(sm_thrift_in *in, sm_thrift_in_field field)
{
    uint64_t size = require(in, field.type == SM_THRIFT_BINARY) ? take_varint(in) : 0;
    const uint8_t *at = size && require(in, size <= MAX_BINARY) ? take(in, (size_t)size) : NULL;
    return at ? (sm_span){ at, (size_t)size } : sm_span_of("");
}

static sm_thrift_in_field element_of(uint8_t type)
{
    bool is_bool = type == SM_THRIFT_TRUE || type == SM_THRIFT_FALSE;
    return (sm_thrift_in_field){ .type = is_bool ? BOOL_ELEMENT : type };
}

uint32_t sm_thrift_read_list(sm_thrift_in *in, sm_thrift_in_field field, sm_thrift_in_field *element)
{
    require(in, field.type == SM_THRIFT_LIST || field.type == SM_THRIFT_SET);
    uint8_t header = take_byte(in);
    uint64_t count = header >> 4 == 15 ? take_varint(in) : header >> 4;
    *element = element_of(header & 15);
    /* Every element takes a byte at least, which bounds all loops over a list. */
    return require(in, count <= remaining(in) && count <= INT32_MAX) ? (uint32_t)count : 0;
}

static void skip(sm_thrift_in *in, sm_thrift_in_field field, unsigned depth);

static void skip_map(sm_thrift_in *in, unsigned depth)
{
    uint64_t count = take_varint(in);
    uint8_t types = count ? take_byte(in) : 0;
    for (; count && in->status == SM_OK; count--) {
        skip(in, element_of(types >> 4), depth);
        skip(in, element_of(types & 15), depth);
    }
}

static void skip(sm_thrift_in *in, sm_thrift_in_field field, unsigned depth)
{
    sm_thrift_in_field inner = { 0 };
    if (!require(in, depth < MAX_DEPTH))
        return;
    switch (field.type) {
    case SM_THRIFT_TRUE:
    case SM_THRIFT_FALSE:
        break;
    case BOOL_ELEMENT:
    case SM_THRIFT_I8:
        pass(in, 1);
        break;
    case SM_THRIFT_I16:
    case SM_THRIFT_I32:
    case SM_THRIFT_I64:
        take_varint(in);
        break;
    case SM_THRIFT_DOUBLE:
        pass(in, 8);
        break;
    case SM_THRIFT_UUID:
        pass(in, 16);
        break;
    case SM_THRIFT_BINARY:
        pass(in, take_varint(in));
        break;
    case SM_THRIFT_LIST:
    case SM_THRIFT_SET:
        for (uint32_t left = sm_thrift_read_list(in, field, &inner); left && in->status == SM_OK; left--)
            skip(in, inner, depth + 1);
        break;
    case SM_THRIFT_MAP:
        skip_map(in, depth + 1);
        break;
    case SM_THRIFT_STRUCT:
        while (sm_thrift_read_member(in, field, &inner))
            skip(in, inner, depth + 1);
        break;
    default:
        sm_thrift_in_fail(in);
    }
}

void sm_thrift_read_past(sm_thrift_in *in, sm_thrift_in_field field)
{
    skip(in, field, 0);
}
