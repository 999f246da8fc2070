/* The formats of this build. The table itself is in formats/table.c. */
#ifndef SM_MODEL_FORMAT_H
#define SM_MODEL_FORMAT_H

#include "model/reader.h"
#include "model/writer.h"

/* What a format cannot keep, and verify therefore does not hold against it. */
typedef struct {
    bool loses_crs, loses_types, loses_number_types, loses_nan, loses_infinity, loses_winding,
        promotes_to_multi;
    bool loses_empty;        /* An empty geometry becomes a null one, and so does that of a plain table. */
    bool loses_missing_z;    /* A geometry in which no vertex has a Z becomes flat. */
    bool is_dbase;           /* Names and text are cut, blank text is null, and types follow the values. */
    bool loses_nesting;      /* Lists, structs and maps become JSON text. */
    bool loses_geo_metadata; /* What only GeoParquet says: how edges run, and that other columns are geometry.
                              */
} sm_format_losses;

typedef struct {
    const char *name;             /* As --from and --to spell it. */
    const char *extensions;       /* Comma-separated, with their dots; the first is for new files. */
    const char *reserved_columns; /* The names that its writer needs for a geometry; or NULL. */
    const sm_reader_ops *reader;  /* Either may be NULL. */
    const sm_writer_ops *writer;
    const char *missing; /* The library that this build lacks for it, or NULL. */
    bool reads_pipes, writes_pipes;
    bool shards;               /* Its reader can take a range of records. */
    bool heavy;                /* It needs 16 MiB. */
    bool holds_tables;         /* One file can take several layers. */
    bool holds_primary_key;    /* It numbers the rows itself, unless a field has SM_ROLE_PRIMARY_KEY. */
    bool holds_metadata;       /* It stores the publisher's keys. */
    bool prefers_microseconds; /* Some of its readers have no nanoseconds. */
    bool begins_again;         /* A stopped run cannot go on inside a file. */
    bool needs_whole_rings;    /* It has no way to hold an open ring, or a line of one point. */
    bool holds_only_wgs84;     /* With heights in metres. Other CRSs are reprojected unasked. */
    const char *side_files; /* Endings of files that a reader would take as part of a new output; or NULL. */
    sm_format_losses losses;
} sm_format;

#define SM_DBASE_TEXT_BYTES 254
#define SM_SHP_COMPANIONS ".shx,.dbf,.prj,.cpg"

/* NULL if the name has none of their extensions. `stem_size` is that of what comes before. */
const sm_format *sm_format_by_extension(const char *path, size_t *stem_size);

/* Picks the format by `name` if that is given, else by the path's extension. Fails with SM_ERROR_USAGE. */
sm_status sm_format_for_input(const char *path, const char *name, const sm_format **format, sm_error *error);
sm_status sm_format_for_output(const char *path, const char *name, const sm_format **format, sm_error *error);

#endif
