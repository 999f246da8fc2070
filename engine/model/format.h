/* The formats of this build. The table itself is in formats/table.c. */
#ifndef SM_MODEL_FORMAT_H
#define SM_MODEL_FORMAT_H

#include "model/inspector.h"
#include "model/reader.h"
#include "model/writer.h"

/* What a format cannot keep, and verify therefore does not hold against it. */
typedef struct {
    bool loses_crs, loses_types, loses_number_types, loses_nan, loses_infinity, loses_winding,
        promotes_to_multi;
    bool loses_empty;     /* An empty geometry becomes a null one, and so does that of a plain table. */
    bool loses_missing_z; /* A geometry in which no vertex has a Z becomes flat. */
    bool loses_missing_m; /* One in which no vertex has an M loses that dimension. */
    bool loses_null_rows; /* A row of nothing but nulls begins with an empty text. */
    bool loses_decimals;  /* They become doubles, or text. */
    bool loses_names;     /* They are cut and stripped of punctuation, so columns go by their order. */
    bool spells_values;   /* All are stored as padded text, so blank is null, and types follow the values. */
    size_t longest_text;  /* In bytes, if values are spelled. */
    bool needs_a_column;  /* A table with none gets one. */
    bool winds_clockwise; /* It turns rings against the way that --orient does. */
    /* How it stores a CRS, if not as sm_crs_to_wkt does. */
    sm_status (*store_crs)(sm_job *job, const sm_crs *crs, char **text, sm_error *error);
    bool loses_nesting;      /* Lists, structs and maps become JSON text. */
    bool loses_geo_metadata; /* What only GeoParquet says: how edges run, and that other columns are geometry.
                              */
} sm_format_losses;

typedef struct {
    const char *name;              /* As --from and --to spell it. */
    const char *extensions;        /* Comma-separated, with their dots; the first is for new files. */
    const char *reserved_columns;  /* The names that its writer needs for a geometry; or NULL. */
    const char *reserved_prefixes; /* Comma-separated: what a table's name must not start with; or NULL. */
    const sm_reader_ops *reader;   /* Either may be NULL. */
    const sm_writer_ops *writer;
    const sm_inspector_ops *inspector; /* For one that is written, and has no reader; or NULL. */
    const char *missing;               /* The library that this build lacks for it, or NULL. */
    bool is_text;                      /* It has no header to describe it, and may be saved under any name. */
    bool reads_pipes, writes_pipes;
    bool reads_shards;         /* Its reader can take a range of records. */
    bool needs_more_memory;    /* The least ceiling is 16 MiB, and not 8. */
    bool holds_tables;         /* One file can take several layers. */
    bool holds_primary_key;    /* It numbers the rows itself, unless a field has SM_ROLE_PRIMARY_KEY. */
    bool splits_tables;        /* A folder of its files that share a schema is commonly meant as one table. */
    bool holds_metadata;       /* It stores the publisher's keys. */
    bool prefers_microseconds; /* Some of its readers have no nanoseconds. */
    bool cannot_resume;        /* A stopped run cannot go on inside a file. */
    bool needs_whole_rings;    /* It has no way to hold an open ring, or a line of one point. */
    bool needs_geometry;       /* It has no plain tables. */
    bool is_script; /* It is run on a database, so --if-exists append and replace-layer mean that. */
    bool needs_geometry_types; /* Before its first row. If they are not declared, the input is scanned. */
    bool holds_only_wgs84;     /* With heights in metres. Other CRSs are reprojected unasked. */
    const char *sidecars; /* Endings of files that a reader would take as part of a new output; or NULL. */
    sm_format_losses losses;
} sm_format;

#define SM_DEFAULT_FORMAT "parquet" /* Of an output whose name does not say. */
#define SM_MAX_FORMATS 16
#define SM_FORMAT_NAMES_SIZE 128

typedef bool sm_format_test(const sm_format *format);

/* One that this build lacks a library for still counts, so that asking for it gives the reason. */
bool sm_format_is_read(const sm_format *format);
bool sm_format_is_written(const sm_format *format);

/* "a, b or c": the formats that pass the test. Returns `into`. */
const char *sm_format_names(sm_format_test *test, char into[SM_FORMAT_NAMES_SIZE]);

/* Whether the name ends as one of any format's `sidecars` does. */
bool sm_format_has_sidecar(sm_span name);

/* Appends the extension for a new file. `to` may be NULL, or name the format, or one of its extensions. */
void sm_format_put_extension(const sm_format *format, const char *to, sm_buffer *into);

/* NULL if the name has none of their extensions. `stem_size` is that of what comes before. */
const sm_format *sm_format_by_extension(const char *path, size_t *stem_size);

/* Picks the format by `name` if that is given, else by the path's extension. With a name, `path` may be NULL.
 */
sm_status sm_format_for_input(const char *path, const char *name, const sm_format **format, sm_error *error);
sm_status sm_format_for_output(const char *path, const char *name, const sm_format **format, sm_error *error);

/* The format that `name`, or else the path's extension, stands for, if that has an inspector; or NULL. */
const sm_format *sm_format_to_inspect(const char *path, const char *name);

/* A format that people deliver data in, and that cannot be read. */
typedef struct sm_foreign_format sm_foreign_format;

/* By the extension of a file or a folder; or NULL. */
const sm_foreign_format *sm_foreign_format_of(sm_span name);

/* Gives SM_ERROR_UNSUPPORTED, with the format's name and a remedy. */
sm_status sm_foreign_format_refuse(const sm_foreign_format *format, const char *path, sm_error *error);

#endif
