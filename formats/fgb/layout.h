/* The numbers that header.fbs and feature.fbs give to fields and types. Geometry types are WKB's kinds. */
#ifndef SM_FGB_LAYOUT_H
#define SM_FGB_LAYOUT_H

#define SM_FGB_MAGIC "fgb\3fgb" /* The version is 3, and its NUL the patch level. */
#define SM_FGB_MAGIC_BYTES 8

/* Our members in the JSON of a header's metadata and of a column's. */
#define SM_FGB_OPTIONS_KEY "shapemill"
#define SM_FGB_TYPE_KEY "shapemill:type"

enum {
    SM_HEADER_NAME,
    SM_HEADER_ENVELOPE,
    SM_HEADER_GEOMETRY_TYPE,
    SM_HEADER_HAS_Z,
    SM_HEADER_HAS_M,
    SM_HEADER_HAS_T,
    SM_HEADER_HAS_TM,
    SM_HEADER_COLUMNS,
    SM_HEADER_FEATURES_COUNT,
    SM_HEADER_INDEX_NODE_SIZE,
    SM_HEADER_CRS,
    SM_HEADER_METADATA = 13,
    SM_HEADER_FIELDS
};
enum { SM_COLUMN_NAME, SM_COLUMN_TYPE, SM_COLUMN_METADATA = 10, SM_COLUMN_FIELDS };
enum { SM_SRS_ORG, SM_SRS_CODE, SM_SRS_NAME, SM_SRS_WKT = 4, SM_SRS_CODE_STRING, SM_SRS_FIELDS };
enum { SM_FEATURE_GEOMETRY, SM_FEATURE_PROPERTIES, SM_FEATURE_COLUMNS };
enum {
    SM_SHAPE_ENDS,
    SM_SHAPE_XY,
    SM_SHAPE_Z,
    SM_SHAPE_M,
    SM_SHAPE_TYPE = 6,
    SM_SHAPE_PARTS,
    SM_SHAPE_FIELDS
};

typedef enum {
    SM_FGB_BYTE,
    SM_FGB_UBYTE,
    SM_FGB_BOOL,
    SM_FGB_SHORT,
    SM_FGB_USHORT,
    SM_FGB_INT,
    SM_FGB_UINT,
    SM_FGB_LONG,
    SM_FGB_ULONG,
    SM_FGB_FLOAT,
    SM_FGB_DOUBLE,
    SM_FGB_STRING,
    SM_FGB_JSON,
    SM_FGB_DATETIME,
    SM_FGB_BINARY,
    SM_FGB_TYPES
} sm_fgb_type;

#endif
