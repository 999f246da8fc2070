/* Writes Thrift's compact protocol into a buffer. */
#ifndef SM_PARQUET_WRITE_THRIFT_H
#define SM_PARQUET_WRITE_THRIFT_H

#include "base/buffer.h"
#include "base/protobuf.h"
#include "parquet/parquet.h"

/* One struct that is being written. Its fields must come in the order of their ids. */
typedef struct {
    sm_buffer *out;
    int last_id;
} sm_struct;

void sm_thrift_field(sm_struct *in, int id, sm_thrift_type type);
void sm_thrift_bool(sm_struct *in, int id, bool value);
void sm_thrift_i32(sm_struct *in, int id, int64_t value);
void sm_thrift_i64(sm_struct *in, int id, uint64_t value);
void sm_thrift_double(sm_struct *in, int id, double value);
void sm_thrift_binary(sm_struct *in, int id, sm_span value);
sm_struct sm_thrift_struct(sm_struct *in, int id);
void sm_thrift_empty_struct(sm_struct *in, int id);
void sm_thrift_end(sm_struct *in);

/* A list's items follow it with no field headers. A struct item is a fresh sm_struct on the same buffer. */
void sm_thrift_list(sm_struct *in, int id, sm_thrift_type items, size_t count);
void sm_thrift_integer_item(sm_buffer *out, int64_t value);
void sm_thrift_binary_item(sm_buffer *out, sm_span value);

#endif
