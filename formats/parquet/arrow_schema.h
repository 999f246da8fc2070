/* The numbers of Arrow's own schema, which its writers keep in a footer's entry, as a FlatBuffer in base64.
 * Only that says what unit a duration has, and in which zone an instant is shown. */
#ifndef SM_PARQUET_ARROW_SCHEMA_H
#define SM_PARQUET_ARROW_SCHEMA_H

#define SM_PARQUET_ARROW_KEY "ARROW:schema"
#define SM_IPC_CONTINUATION 0xFFFFFFFFu /* It comes before a message's size, except in the oldest files. */
#define SM_IPC_VERSION_5 4
#define SM_IPC_HEADER_SCHEMA 1

/* The fields of its tables. */
enum { SM_IPC_MESSAGE_VERSION, SM_IPC_MESSAGE_KIND, SM_IPC_MESSAGE_HEADER };
enum { SM_IPC_SCHEMA_FIELDS = 1, SM_IPC_SCHEMA_METADATA };
enum {
    SM_IPC_FIELD_NAME,
    SM_IPC_FIELD_NULLABLE,
    SM_IPC_FIELD_KIND,
    SM_IPC_FIELD_TYPE,
    SM_IPC_FIELD_CHILDREN = 5,
    SM_IPC_FIELD_METADATA
};
enum { SM_IPC_PAIR_KEY, SM_IPC_PAIR_VALUE };
enum { SM_IPC_TYPE_UNIT, SM_IPC_TYPE_ZONE };

typedef enum {
    SM_IPC_INT = 2,
    SM_IPC_REAL,
    SM_IPC_BINARY,
    SM_IPC_UTF8,
    SM_IPC_BOOL,
    SM_IPC_DECIMAL,
    SM_IPC_DATE,
    SM_IPC_TIME,
    SM_IPC_TIMESTAMP,
    SM_IPC_LIST = 12,
    SM_IPC_STRUCT,
    SM_IPC_MAP = 17,
    SM_IPC_DURATION
} sm_ipc_kind;

#endif
