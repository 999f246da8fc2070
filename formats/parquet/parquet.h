/* The numbers of the Parquet format, shared by its reader and its writer. */
#ifndef SM_PARQUET_PARQUET_H
#define SM_PARQUET_PARQUET_H

#define SM_PARQUET_MAGIC "PAR1"

/* Keys of the footer's key/value metadata. */
#define SM_PARQUET_GEO_KEY "geo"
#define SM_PARQUET_RECORDED_KEY "shapemill"
#define SM_PARQUET_PRJ_KEY "shapemill:prj"

/* It lists the columns of JSON text. Parquet's own type for that comes out of some readers as bytes. */
#define SM_PARQUET_COLUMNS_KEY "shapemill:schema"
#define SM_PARQUET_STRICT_JSON "strict JSON"

typedef enum {
    SM_PQ_BOOLEAN,
    SM_PQ_INT32,
    SM_PQ_INT64,
    SM_PQ_INT96,
    SM_PQ_FLOAT,
    SM_PQ_DOUBLE,
    SM_PQ_BYTE_ARRAY,
    SM_PQ_FIXED_LEN_BYTE_ARRAY
} sm_pq_type;

typedef enum { SM_PQ_REQUIRED, SM_PQ_OPTIONAL, SM_PQ_REPEATED } sm_pq_repetition;

typedef enum {
    SM_PQ_PLAIN = 0,
    SM_PQ_PLAIN_DICTIONARY = 2,
    SM_PQ_RLE = 3,
    SM_PQ_BIT_PACKED = 4,
    SM_PQ_DELTA_BINARY_PACKED = 5,
    SM_PQ_DELTA_LENGTH_BYTE_ARRAY = 6,
    SM_PQ_DELTA_BYTE_ARRAY = 7,
    SM_PQ_RLE_DICTIONARY = 8,
    SM_PQ_BYTE_STREAM_SPLIT = 9
} sm_pq_encoding;

typedef enum { SM_PQ_DATA_PAGE, SM_PQ_INDEX_PAGE, SM_PQ_DICTIONARY_PAGE, SM_PQ_DATA_PAGE_V2 } sm_pq_page_type;

/* Members of the LogicalType union. */
typedef enum {
    SM_PQ_LOGICAL_NONE = 0,
    SM_PQ_LOGICAL_STRING = 1,
    SM_PQ_LOGICAL_MAP = 2,
    SM_PQ_LOGICAL_LIST = 3,
    SM_PQ_LOGICAL_ENUM = 4,
    SM_PQ_LOGICAL_DECIMAL = 5,
    SM_PQ_LOGICAL_DATE = 6,
    SM_PQ_LOGICAL_TIME = 7,
    SM_PQ_LOGICAL_TIMESTAMP = 8,
    SM_PQ_LOGICAL_INTEGER = 10,
    SM_PQ_LOGICAL_UNKNOWN = 11,
    SM_PQ_LOGICAL_JSON = 12,
    SM_PQ_LOGICAL_BSON = 13,
    SM_PQ_LOGICAL_UUID = 14,
    SM_PQ_LOGICAL_FLOAT16 = 15,
    SM_PQ_LOGICAL_VARIANT = 16,
    SM_PQ_LOGICAL_GEOMETRY = 17,
    SM_PQ_LOGICAL_GEOGRAPHY = 18
} sm_pq_logical;

typedef enum {
    SM_PQ_CONVERTED_NONE = -1,
    SM_PQ_CONVERTED_UTF8,
    SM_PQ_CONVERTED_MAP,
    SM_PQ_CONVERTED_MAP_KEY_VALUE,
    SM_PQ_CONVERTED_LIST,
    SM_PQ_CONVERTED_ENUM,
    SM_PQ_CONVERTED_DECIMAL,
    SM_PQ_CONVERTED_DATE,
    SM_PQ_CONVERTED_TIME_MILLIS,
    SM_PQ_CONVERTED_TIME_MICROS,
    SM_PQ_CONVERTED_TIMESTAMP_MILLIS,
    SM_PQ_CONVERTED_TIMESTAMP_MICROS,
    SM_PQ_CONVERTED_UINT_8,
    SM_PQ_CONVERTED_UINT_16,
    SM_PQ_CONVERTED_UINT_32,
    SM_PQ_CONVERTED_UINT_64,
    SM_PQ_CONVERTED_INT_8,
    SM_PQ_CONVERTED_INT_16,
    SM_PQ_CONVERTED_INT_32,
    SM_PQ_CONVERTED_INT_64,
    SM_PQ_CONVERTED_JSON
} sm_pq_converted;

/* Type codes of Thrift's compact protocol. */
typedef enum {
    SM_THRIFT_STOP,
    SM_THRIFT_TRUE,
    SM_THRIFT_FALSE,
    SM_THRIFT_I8,
    SM_THRIFT_I16,
    SM_THRIFT_I32,
    SM_THRIFT_I64,
    SM_THRIFT_DOUBLE,
    SM_THRIFT_BINARY,
    SM_THRIFT_LIST,
    SM_THRIFT_SET,
    SM_THRIFT_MAP,
    SM_THRIFT_STRUCT,
    SM_THRIFT_UUID
} sm_thrift_type;

#endif
