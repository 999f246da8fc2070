/* Thrift's compact protocol, read from a range of a file through a small buffer, so that a footer of any
 * size costs the same. The first failure is remembered, and every later read gives zero. */
#ifndef SM_PARQUET_READ_THRIFT_H
#define SM_PARQUET_READ_THRIFT_H

#include "base/buffer.h"
#include "io/file.h"
#include "parquet/parquet.h"

typedef struct {
    const sm_file *file;
    sm_buffer buffer;
    size_t reach;         /* Bytes to read at a time. */
    size_t at;            /* In `buffer`. */
    uint64_t offset, end; /* In the file: where `buffer` starts, and where the range ends. */
    sm_status status;
    int os_errno;
} sm_thrift_in;

/* A member of a struct, or an element of a list. Zero it before a struct's first member. */
typedef struct {
    int32_t id;
    uint8_t type;
} sm_thrift_in_field;

sm_thrift_in sm_thrift_in_on(const sm_file *file, size_t reach);
void sm_thrift_in_free(sm_thrift_in *in);
void sm_thrift_in_seek(sm_thrift_in *in, uint64_t offset, uint64_t end);
void sm_thrift_in_stop(sm_thrift_in *in, sm_status status);
void sm_thrift_in_fail(sm_thrift_in *in); /* Stops with SM_ERROR_DATA. */

static inline uint64_t sm_thrift_in_position(const sm_thrift_in *in)
{
    return in->offset + in->at;
}

/* Reports a failure as damage to `what`, such as "the footer". */
sm_status sm_thrift_in_status(const sm_thrift_in *in, const char *what, sm_error *error);

/* The `parent` of an outermost struct's members. */
#define SM_THRIFT_IN_ROOT ((sm_thrift_in_field){ .type = SM_THRIFT_STRUCT })

/* Steps `field` to the next member of the struct `parent`. False at its end. */
bool sm_thrift_read_member(sm_thrift_in *in, sm_thrift_in_field parent, sm_thrift_in_field *field);

/* Each of these fails unless `field` has the type that it reads. */
bool sm_thrift_read_bool(sm_thrift_in *in, sm_thrift_in_field field);
int32_t sm_thrift_read_i32(sm_thrift_in *in, sm_thrift_in_field field);
int64_t sm_thrift_read_i64(sm_thrift_in *in, sm_thrift_in_field field);
uint32_t sm_thrift_read_u32(sm_thrift_in *in, sm_thrift_in_field field); /* Also fails if negative. */
uint64_t sm_thrift_read_u64(sm_thrift_in *in, sm_thrift_in_field field); /* Likewise. */
double sm_thrift_read_double(sm_thrift_in *in, sm_thrift_in_field field);
sm_span sm_thrift_read_binary(sm_thrift_in *in, sm_thrift_in_field field); /* Valid until the next read. */

/* Returns the list's length, and the `element` to read each entry with. */
uint32_t sm_thrift_read_list(sm_thrift_in *in, sm_thrift_in_field field, sm_thrift_in_field *element);

void sm_thrift_read_past(sm_thrift_in *in, sm_thrift_in_field field);

#endif
