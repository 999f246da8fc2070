/* Columns and their types, and the one path by which a type widens. */
#ifndef SM_MODEL_SCHEMA_H
#define SM_MODEL_SCHEMA_H

#include "base/buffer.h"
#include "model/crs.h"

#define SM_MAX_FIELDS 4096
#define SM_MAX_DECIMAL_DIGITS 38

/* Every column is nullable. Stored in journals: only ever appended. */
typedef enum {
    SM_TYPE_UNKNOWN, /* Only nulls so far, laid out as text. Writers get it as text. */
    SM_TYPE_BOOL,    /* One byte, 0 or 1. */
    SM_TYPE_INT32,
    SM_TYPE_INT64,
    SM_TYPE_FLOAT,
    SM_TYPE_DOUBLE,
    SM_TYPE_DATE,      /* int32: days since 1970. */
    SM_TYPE_TIME,      /* int64: 10^-scale seconds since midnight; `scale` is 6 or 9. */
    SM_TYPE_TIMESTAMP, /* int64: 10^-scale seconds since 1970; `scale` is 3, 6 or 9. */
    SM_TYPE_DECIMAL,   /* 16 bytes, little-endian two's complement, times 10^-scale. */
    SM_TYPE_TEXT,      /* Valid UTF-8. */
    SM_TYPE_BINARY,
    SM_TYPE_MAP, /* These three are packed as nested.h says. */
    SM_TYPE_LIST,
    SM_TYPE_STRUCT
} sm_type;

static inline bool sm_type_is_nested(sm_type type)
{
    return type >= SM_TYPE_MAP;
}

/* Bytes per value, or 0 where that varies. */
size_t sm_type_width(sm_type type);
const char *sm_type_name(sm_type type);

/* The narrowest type that holds the values of both: int32, int64, double, and else text. */
sm_type sm_type_join(sm_type a, sm_type b);

/* What a column is, beyond its type. */
typedef enum {
    SM_ROLE_PLAIN,
    SM_ROLE_FEATURE_ID,  /* A GeoJSON feature's own id. */
    SM_ROLE_JSON,        /* Text in which arrays and objects are JSON. */
    SM_ROLE_STRICT_JSON, /* Text in which every value is JSON, so that a string has its quotes. */
    SM_ROLE_UNTYPED,     /* Text that is copied as it was spelled, and may be numbers. */
    SM_ROLE_TAG,         /* Text that a condition may compare with a number. */
    SM_ROLE_GEOMETRY,    /* WKB beside the geometry. Its `detail` is members of GeoParquet's JSON. */
    SM_ROLE_KEY,         /* From a Hive folder's name. */
    SM_ROLE_PRIMARY_KEY, /* Its table's key: an int64 that is never null, and rises from row to row. */
    SM_ROLE_SOURCE,      /* --source-column */
    SM_ROLE_ROW_ID,      /* --row-id */
    SM_ROLE_REST,        /* --rest-as-map */
    SM_ROLE_MEMBER       /* Of a struct that is a column too. It is there as an option names it. */
} sm_role;

#define SM_NO_ORIGIN (-1)

/* What a column's text has shown of how it spells dates and numbers, as bits. */
enum {
    SM_SHOWS_DAY_FIRST = 1,
    SM_SHOWS_MONTH_FIRST = 2,
    SM_SHOWS_POINT = 4,
    SM_SHOWS_COMMA = 8,
    SM_SHOWS_NO_MORE = 16,   /* All of it has been looked at. */
    SM_SHOWS_FRACTIONS = 32, /* It was given the type "fraction", so a mark that is in doubt is decimal. */

    SM_SHOWS_ORDER = SM_SHOWS_DAY_FIRST | SM_SHOWS_MONTH_FIRST,
    SM_SHOWS_MARK = SM_SHOWS_POINT | SM_SHOWS_COMMA
};

typedef struct sm_schema sm_schema;

typedef struct {
    char *name;
    char *source_name; /* How the input spells it, if it has been renamed; else NULL. */
    char *detail;      /* See sm_role. NULL for most. */
    char *zone;        /* For a timestamp in UTC: the zone to show it in, such as "Europe/Oslo"; or NULL. */
    char *alias, *domain;     /* For `info`: its name for people, and that of its set of values; or NULL. */
    const sm_schema *members; /* Of a nested type: see sm_field_members. */
    sm_schema *own_members;   /* What a field in a schema frees. */
    sm_type type;
    sm_role role;
    int32_t origin; /* Its number in what it was made from: by default, its place when it was added. */
    uint8_t scale, precision;
    uint8_t shown;          /* SM_SHOWS_ bits, for text that --column-type gives another type. */
    bool is_guessed;        /* Its type is that of a sample, and another pass may widen it. */
    bool is_utc;            /* For a timestamp: an instant, not a reading of a local clock. */
    bool is_duration;       /* For an int64: it counts 10^-scale seconds, and `scale` is 0, 3, 6 or 9. */
    bool needs_nanoseconds; /* An earlier pass met a time that is finer than a microsecond. */
    bool pinned;          /* By --column-type: a value that does not fit is a bad row, and widens nothing. */
    bool is_required;     /* For a member: it is never null. */
    bool is_case_variant; /* It was renamed only as another column has its name in another letter case. */
    bool is_consumed;     /* It becomes the geometry, and is no column. */
    bool is_peeked; /* It is only looked at, so it is not written as a column, and may still go in a map. */
} sm_field;

struct sm_schema {
    sm_budget *budget;
    sm_field *fields; /* The attributes. The geometry is not among them. */
    size_t count, capacity;
    bool has_geometry;
    uint32_t geometry_types; /* Every sm_wkb_type_bit that can occur, or 0 if that is not known. */
    sm_crs crs;
    double epoch;   /* Of the coordinates, as a decimal year; 0 if there is none. */
    char edges[16]; /* How they run over the globe, such as "spherical"; empty if they are straight. */
};

/* A list's element, a map's key and value, or a struct's members. A map with no `members` is text to text. */
const sm_schema *sm_field_members(const sm_field *field);

/* Gives a field that is in a schema a new, empty set of members. NULL if memory runs out. */
sm_schema *sm_field_begin_members(sm_budget *budget, sm_field *field);

/* Or a copy of those that it borrows. */
sm_status sm_field_own_members(sm_budget *budget, sm_field *field, sm_error *error);

static inline const char *sm_field_source_name(const sm_field *field)
{
    return field->source_name ? field->source_name : field->name;
}

/* The name by which it is told from such a column. */
static inline const char *sm_field_exact_name(const sm_field *field)
{
    return field->is_case_variant ? field->source_name : field->name;
}

/* The members are borrowed, until `to` is appended to a schema. */
static inline void sm_field_copy_type(const sm_field *from, sm_field *to)
{
    to->type = from->type;
    to->scale = from->scale;
    to->precision = from->precision;
    to->is_utc = from->is_utc;
    to->is_duration = from->is_duration;
    to->members = from->members;
}

static inline bool sm_field_is_json(const sm_field *field)
{
    return field->type == SM_TYPE_TEXT && (field->role == SM_ROLE_JSON || field->role == SM_ROLE_STRICT_JSON);
}

/* "s", "ms", "us" or "ns", for a time, a timestamp or a duration. */
const char *sm_field_unit(const sm_field *field);

/* Whether it, or a member at any depth, is a time or a timestamp in nanoseconds. */
bool sm_field_has_nanoseconds(const sm_field *field);

/* Makes all of those microseconds, in a field that is in a schema. */
void sm_field_use_microseconds(sm_field *field);

/* For a field that is in a schema. An empty `zone`, or "UTC", leaves it with none. */
sm_status sm_field_set_zone(sm_budget *budget, sm_field *field, sm_span zone, sm_error *error);

bool sm_field_same_type(const sm_field *a, const sm_field *b);

/* Makes `field`, which is in a schema, the narrowest type that holds the values of `other` too. Structs get
 * the members of both. */
sm_status sm_field_widen(sm_budget *budget, sm_field *field, const sm_field *other, sm_error *error);

/* "int32", "decimal(9,2)", "timestamp(us,UTC)", "duration(s)" or "list<struct<name:text>>"; and for plain
 * types the reverse, which also takes other names for them. */
void sm_field_format_type(const sm_field *field, sm_buffer *into);
bool sm_field_parse_type(sm_span text, sm_field *field);

sm_status sm_field_rename(sm_budget *budget, sm_field *field, sm_span name, sm_error *error);

/* Appends a field, which is then fields[count - 1]. */
sm_status sm_schema_add(sm_schema *schema, sm_span name, sm_type type, sm_error *error);

/* The same for a copy of `field`, which may be one of the schema's own. */
sm_status sm_schema_append(sm_schema *schema, const sm_field *field, sm_error *error);

static inline sm_field *sm_schema_last(const sm_schema *schema)
{
    return &schema->fields[schema->count - 1];
}

/* The field with SM_ROLE_PRIMARY_KEY, or NULL. */
static inline sm_field *sm_schema_primary_key(const sm_schema *schema)
{
    for (size_t i = 0; i < schema->count; i++)
        if (schema->fields[i].role == SM_ROLE_PRIMARY_KEY)
            return &schema->fields[i];
    return NULL;
}

/* The field with exactly this name, or NULL. */
sm_field *sm_schema_find(const sm_schema *schema, sm_span name);

/* The same for a name that a user typed: failing an exact match, the only match in another case. */
sm_field *sm_schema_lookup(const sm_schema *schema, sm_span name);

/* An error for a failed lookup under `option`, which lists the columns there are. */
sm_status sm_schema_fail_lookup(const sm_schema *schema, sm_span name, const char *option, sm_error *error);

/* Joins `type` into the field called `name`, adding the field if there is none. */
sm_status sm_schema_widen(sm_schema *schema, sm_span name, sm_type type, sm_error *error);

/* Renames fields, with a warning each, until no name is empty, repeats an earlier one, or is in the
 * comma-separated `reserved`. Letter case does not tell names apart. `renamed` is added to. */
sm_status sm_schema_make_unique(sm_job *job, sm_schema *schema, const char *reserved, uint64_t *renamed,
                                sm_error *error);

/* Fills a zeroed schema with the first `count` fields, and all the rest, of `from`. */
sm_status sm_schema_copy(const sm_schema *from, size_t count, sm_schema *to, sm_error *error);

/* Replaces all that `to` says of its geometry. */
sm_status sm_schema_copy_geometry(const sm_schema *from, sm_schema *to, sm_error *error);

/* Removes the fields from `count` on. */
void sm_schema_truncate(sm_schema *schema, size_t count);

/* Whether columns and CRS agree. If not, `difference` says how, as "... in one and ... in the other". */
bool sm_schema_agrees(const sm_schema *a, const sm_schema *b, char *difference, size_t size);

void sm_schema_free(sm_schema *schema); /* A zeroed schema may be freed. */

#endif
