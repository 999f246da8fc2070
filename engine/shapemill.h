/* shapemill: converts bulky vector files in flat memory.
 *
 * The library never prints or exits, and keeps no global state: separate calls are safe on separate
 * threads. Callbacks run on the thread that made the call, except the allocator's. Strings are
 * borrowed for the length of the call. Every `options`, `report` and `error` may be NULL. */
#ifndef SHAPEMILL_H
#define SHAPEMILL_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define SM_VERSION "0.3.0"
#define SM_API __attribute__((visibility("default")))

/* The version of the library that is linked, which may be newer than SM_VERSION. */
SM_API const char *sm_version(void);

/* ---- Errors ---- */

/* The numbers never change. A later version may add to them: all but SM_OK are failures. */
typedef enum {
    SM_OK = 0,
    SM_ERROR_USAGE = 1,       /* The options are wrong, whatever the input holds. */
    SM_ERROR_IO = 2,          /* A system call failed. */
    SM_ERROR_DATA = 3,        /* The input is damaged or ambiguous, or does not suit the options. */
    SM_ERROR_UNSUPPORTED = 4, /* The input is sound, but past a limit or beyond this build. */
    SM_ERROR_MEMORY = 5,      /* The memory ceiling or the allocator refused. */
    SM_ERROR_EXISTS = 6,      /* The output exists, or another run is writing it. */
    SM_ERROR_MISMATCH = 7,    /* Verification found a difference. */
    SM_CANCELLED = 8          /* The progress callback asked to stop. */
} sm_status;

#define SM_NO_OFFSET UINT64_MAX

/* Owned by the caller and free of pointers, so it outlives the call. */
typedef struct {
    int32_t status;       /* An sm_status. */
    int32_t os_errno;     /* 0 unless a system call failed. */
    uint64_t record;      /* From 1; 0 when no record is involved. */
    uint64_t line;        /* From 1, in text formats; else 0. */
    uint64_t offset;      /* Byte in `path`, or SM_NO_OFFSET. */
    char path[256];       /* A longer path keeps its tail. */
    char cause[512];      /* What was found, and the remedy. */
    uint64_t reserved[8]; /* Zero for now. */
} sm_error;

/* Writes "roads.shp: record 812: cause" into `text`, with control characters escaped. Returns `text`. */
SM_API const char *sm_error_message(const sm_error *error, char *text, size_t size);

/* Cuts the login and the query out of a URL, in place, so that it can be shown. Other paths stay as they are.
 */
SM_API void sm_hide_secrets(char *path);

/* ---- Options ---- */

enum {
    SM_IF_EXISTS_FAIL,
    SM_IF_EXISTS_OVERWRITE,
    SM_IF_EXISTS_SKIP,
    SM_IF_EXISTS_VERIFY,
    SM_IF_EXISTS_APPEND,
    SM_IF_EXISTS_REPLACE_LAYER
};
enum { SM_DATE_ORDER_AUTO, SM_DATE_ORDER_DMY, SM_DATE_ORDER_MDY };
enum { SM_DOMAINS_CODES, SM_DOMAINS_LABELS };
enum { SM_GEOMETRY_ANY, SM_GEOMETRY_POINT, SM_GEOMETRY_LINE, SM_GEOMETRY_POLYGON };

/* Bits of sm_options.flags, and the command's options that they stand for. */
enum {
    SM_NO_COMPRESSION = 1 << 0,    /* --compression none */
    SM_NO_BBOX = 1 << 1,           /* --no-bbox */
    SM_GEOPARQUET_2 = 1 << 2,      /* --geoparquet-version 2.0 */
    SM_FORCE_2D = 1 << 3,          /* --force-2d */
    SM_DROP_M = 1 << 4,            /* --drop-m */
    SM_ORIENT_CCW = 1 << 5,        /* --orient ccw */
    SM_MAKE_VALID = 1 << 6,        /* --make-valid */
    SM_SKIP_BAD_ROWS = 1 << 7,     /* --on-error skip */
    SM_RESTART = 1 << 8,           /* --restart */
    SM_COMPACT_ENCODINGS = 1 << 9, /* --parquet-encodings compact */
    SM_ONE_SCHEMA = 1 << 10,       /* --one-schema */
    SM_ALL_LAYERS = 1 << 11,       /* --all-layers */
    SM_ALLOW_BALLPARK = 1 << 12,   /* --allow-ballpark */
    SM_TIME_TASKS = 1 << 13,       /* --time-tasks */
    SM_KEEP_STRUCTS = 1 << 14,     /* --nested keep */
    SM_NO_HEADER = 1 << 15,        /* --no-header */
    SM_CUT_LONG_TEXT = 1 << 16,    /* --long-text cut */
    SM_NO_INDEX = 1 << 17,         /* --no-index */
    SM_EXPLODE = 1 << 18,          /* --explode */
    SM_NO_GEOMETRY = 1 << 19       /* --no-geometry */
};

/* Owned by the library, which may append fields. */
typedef struct {
    const char *phase; /* "converting", "sorting", "scanning types", "indexing", "verifying", ... */
    uint64_t rows;     /* Handled so far in this phase. */
    double fraction;   /* Of this phase, from 0 to 1; negative when unknown. */
    const char *file;  /* The output, or the file being verified or described. NULL for a pipe. */
} sm_progress;

typedef struct sm_outcome sm_outcome;

/* Fields are only ever appended, and take 0 or NULL as the default. Start from SM_OPTIONS_INIT.
 * A field with no comment is the command's option of that name; lists are comma-separated. */
typedef struct {
    uint32_t struct_size;
    uint32_t flags;
    uint64_t memory; /* The ceiling in bytes. Once set, it is never passed. */
    uint64_t row_group_bytes;
    uint64_t partition_size;
    uint32_t row_group_rows; /* --row-group-size */
    uint32_t threads;
    int32_t compression_level;
    uint32_t if_exists; /* An SM_IF_EXISTS_ value. */
    uint32_t shard_index, shard_count;

    const char *from, *to;
    const char *temp_dir;
    const char *layer; /* Several are separated by newlines. */
    const char *output_layer;
    const char *columns;
    const char *column_types; /* NAME=TYPE,... */
    const char *rest_as_map;
    const char *row_id;
    const double *bbox; /* West, south, east, north. A west past the east crosses the antimeridian. */
    const char *encoding;
    const char *crs;
    const char *geometry_column, *x_column, *y_column, *delimiter;
    const char *null_text; /* --null */
    const char *sort, *keep_together, *partition_by;
    const char *rejects;

    void *context; /* Handed to each callback. */
    void (*on_warning)(void *context, const char *message);
    bool (*on_progress)(void *context, const sm_progress *progress); /* Return false to cancel. */
    /* Both or neither. Called from any of the job's threads; blocks are aligned as malloc's are. */
    void *(*allocate)(void *context, size_t size);
    void (*release)(void *context, void *block, size_t size);

    uint64_t limit;
    uint64_t geometry_type; /* An SM_GEOMETRY_ value. */
    const char *where;
    const char *exclude;
    const char *rename; /* OLD=NEW,... */
    const char *source_column;
    const char *to_crs;
    const char *default_encoding;
    /* Called once for each operation that --to-crs uses. The accuracy is negative if it is unknown. */
    void (*on_transformation)(void *context, const char *name, double accuracy_m);
    /* Called as each output of a conversion is finished or fails, and once for a verification. */
    void (*on_outcome)(void *context, const sm_outcome *outcome);

    const char *picture;
    size_t width;        /* 0 shows every column. */
    uint64_t date_order; /* An SM_DATE_ORDER_ value. */
    const char *z_column;
    const char *transformation; /* The code of the one datum shift to use. */
    const char *default_crs, *bbox_crs;
    uint64_t domains; /* An SM_DOMAINS_ value. */
    const char *clip, *intersects;
    const char *page;
    const uint32_t *precision, *min_zoom, *max_zoom; /* These are pointers because 0 is a value. */
    double arc_tolerance, simplify;
    uint64_t tile_size;
} sm_options;

/* clang-format off */
#ifdef __cplusplus
#define SM_OPTIONS_INIT [] { sm_options o = {}; o.struct_size = sizeof o; return o; }()
#define SM_REPORT_INIT [] { sm_report r = {}; r.struct_size = sizeof r; return r; }()
#else
#define SM_OPTIONS_INIT { .struct_size = sizeof(sm_options) }
#define SM_REPORT_INIT { .struct_size = sizeof(sm_report) }
#endif
/* clang-format on */

/* ---- Options by name, as the command spells them ---- */

/* The commands, as bits. SM_READ is sm_read_arrow. */
enum { SM_CONVERT = 1, SM_INFO = 2, SM_VERIFY = 4, SM_READ = 8, SM_HEAD = 16, SM_INDEX = 32 };

/* Owned by the library, which may append fields. */
typedef struct {
    const char *name;  /* Without its dashes. */
    const char *value; /* What it takes, such as "SIZE" or "fail|skip"; NULL for a switch. */
    const char *help;
    const char *heading; /* Set on the first option of each group. */
    uint32_t commands;   /* Those that take it. */
    uint32_t adds_up;    /* 1 if a second value adds to the first, and does not replace it. */
} sm_option;

SM_API const sm_option *sm_option_at(size_t index); /* NULL past the last. */

/* Options that own their strings, and are set from text. */
typedef struct sm_settings sm_settings;

SM_API sm_settings *sm_settings_new(void);           /* NULL when out of memory. */
SM_API void sm_settings_free(sm_settings *settings); /* `settings` may be NULL. */

/* Does what `--name value` does on a command line. `value` is NULL for a switch. */
SM_API sm_status sm_settings_set(sm_settings *settings, const char *name, const char *value, sm_error *error);

/* To pass to a job, or to set fields in. They last as long as the settings. */
SM_API sm_options *sm_settings_options(sm_settings *settings);

/* ---- Results ---- */

#define SM_REPAIR_SLOTS 64 /* No version has more kinds of repair than this. */
#define SM_ZOOM_SLOTS 25   /* Tiles have zooms from 0 to 24. */

typedef struct {
    uint64_t zoom, features, largest_tile_bytes; /* A row is a feature in each tile that it meets. */
} sm_zoom;

/* Fields are only ever appended. Start from SM_REPORT_INIT.
 * rows_in + rows_added = rows_out + rows_skipped; the other rows are counted apart. */
typedef struct {
    uint32_t struct_size;
    uint32_t kept_existing; /* 1 if `if_exists` left a finished output alone. */
    uint64_t rows_in, rows_out, rows_skipped, rows_deleted, rows_filtered;
    uint64_t resumed_from; /* Rows that an earlier run had already dealt with. */
    uint64_t bytes_out, files_out;
    uint64_t repairs[SM_REPAIR_SLOTS];
    /* Under SM_TIME_TASKS: all CPU time, and that of the longest chain of work that has an order. */
    uint64_t cpu_nanoseconds, chain_nanoseconds;
    /* From OpenStreetMap: objects that the extract has cut, and relations that are not areas. */
    uint64_t rows_incomplete, other_relations;
    /* The commonest cause among the rows that this run skipped, or an empty string; and how many had it. */
    char commonest_cause[512];
    uint64_t commonest_cause_rows;
    uint64_t rows_added;              /* By SM_EXPLODE. */
    uint64_t bytes_fetched, requests; /* From URLs. */
    uint64_t zoom_count;
    sm_zoom zooms[SM_ZOOM_SLOTS]; /* Of tiles, from the lowest. */
} sm_report;

/* What came of one output. Owned by the library, which may append fields, and valid for the callback. */
struct sm_outcome {
    const char *file;
    size_t input_count; /* After folders have been replaced by their files. */
    const sm_report *report;
    const sm_error *error; /* Its status is SM_OK on success. */
    uint32_t in_batch;     /* 1 if the job makes an output for each input or layer. */
    uint32_t ends_batch;   /* 1 if it failed in a way that every other would too. */
    const char *layer;     /* Of its input, in a batch of layers; else NULL. */
};

/* The path of an input, valid until the next call; NULL if it cannot be had. */
SM_API const char *sm_outcome_input(const sm_outcome *outcome, size_t index);

/* The JSON key of repairs[index], and a phrase to follow its count. NULL past the last kind. */
SM_API const char *sm_repair_key(size_t index);
SM_API const char *sm_repair_phrase(size_t index);

/* ---- Jobs. "-" is standard input or output. An input may be an http, https or s3 URL. ---- */

/* Converts the inputs, one after another, into one output or one partitioned dataset. The output takes
 * its name only when complete. After a cancel, a kill or a full disk, the same call resumes.
 *
 * An input may be a folder, which stands for the files under it. If the output is a folder or ends in a
 * slash, each input gets an output of its own there: the batch goes on past a failure and returns the first,
 * and `report` has the totals. */
SM_API sm_status sm_convert(const char *const *inputs, size_t input_count, const char *output,
                            const sm_options *options, sm_report *report, sm_error *error);

/* Checks a file or dataset, and that it holds exactly the rows of the sources, if any are given. */
SM_API sm_status sm_verify(const char *path, const char *const *sources, size_t source_count,
                           const sm_options *options, sm_report *report, sm_error *error);

/* Hands `print` a description of a file, in one or more pieces with no NUL, as JSON or as text that is
 * safe for a terminal. Its `context` is that of the options. With `picture`, also draws the file there. */
SM_API sm_status sm_describe(const char *path, bool as_json, const sm_options *options,
                             void (*print)(void *context, const char *text, size_t size), sm_error *error);

/* Likewise hands `print` the first rows, ten unless there is a `limit`, as a table for a terminal. */
SM_API sm_status sm_head(const char *const *inputs, size_t input_count, const sm_options *options,
                         void (*print)(void *context, const char *text, size_t size), sm_error *error);

/* Opens the inputs as an Arrow C stream whose geometry is geoarrow.wkb. Its schema cannot change, so files
 * are first read once for their types. The callbacks' `context`, and `report`, which is brought up to date
 * with each batch, must last until the stream is released; the allocator, until the last batch is. */
struct ArrowArrayStream;
SM_API sm_status sm_read_arrow(const char *const *inputs, size_t input_count, const sm_options *options,
                               struct ArrowArrayStream *stream, sm_report *report, sm_error *error);

/* Writes a shapefile's spatial index beside it as FILE.qix, in place of any that is there. */
SM_API sm_status sm_index(const char *path, const sm_options *options, sm_error *error);

/* As sm_convert, from an Arrow C stream to one file or one partitioned dataset. The geometry is the column
 * that a `geo` key makes primary, or else the first of a GeoArrow type. The stream is called only on this
 * thread, and is released whatever the result. A run that fails leaves no output, and nothing to resume. */
SM_API sm_status sm_write_arrow(struct ArrowArrayStream *stream, const char *output,
                                const sm_options *options, sm_report *report, sm_error *error);

/* The format that a file name implies ("shp", "parquet", ...), or NULL. `stem_size`, if given,
 * receives the length of the name without its extensions. */
SM_API const char *sm_format_of(const char *path, size_t *stem_size);

/* The names that `from` takes, or `to` if `written`, in turn. NULL past the last. */
SM_API const char *sm_format_name(size_t index, bool written);

/* Inputs are mapped, so one that shrinks during a job raises SIGBUS. This installs a process-wide
 * handler, in place of yours, that turns it into an error. Any other SIGBUS still ends the process. */
SM_API void sm_catch_shrinking_inputs(void);

/* ---- A cursor over one shapefile's records, in any order. For one thread at a time. ---- */

typedef struct sm_cursor sm_cursor;

/* A record as the file has it, with no repairs. The arrays point into the mapped file, so they are
 * little-endian and unaligned: read them with memcpy. Each is NULL where the record has none.
 * Owned by the cursor; a later version may append fields. */
typedef struct {
    uint32_t shape_type; /* The format's own number; 0 for a null shape. */
    uint32_t deleted;    /* 1 if its row is marked as deleted. */
    uint32_t part_count, point_count;
    const void *part_starts, *part_types; /* An int32_t for each part. */
    const void *xy, *z, *m;               /* Two doubles, one and one for each point. */
    double box[4];                        /* As stored: west, south, east, north. NaN for a null shape. */
} sm_record;

/* The strings of `options` are borrowed until the close. On failure `cursor` is NULL. */
SM_API sm_status sm_cursor_open(const char *path, const sm_options *options, sm_cursor **cursor,
                                sm_error *error);
SM_API uint64_t sm_cursor_count(const sm_cursor *cursor);
SM_API const char *sm_cursor_field(const sm_cursor *cursor, size_t field); /* Its name; NULL past the last. */
SM_API char sm_cursor_field_type(const sm_cursor *cursor,
                                 size_t field);                 /* Its dBase letter; 0 past the last. */
SM_API const double *sm_cursor_extent(const sm_cursor *cursor); /* The header's box; NaN with no .shp. */
SM_API const char *sm_cursor_prj(const sm_cursor *cursor);      /* The .prj's text, or NULL. */

/* Moves to the record at `index`, from 0. It and its views last until the next move.
 * On failure `record` is NULL, and the cursor can still move. */
SM_API sm_status sm_cursor_read(sm_cursor *cursor, uint64_t index, const sm_record **record, sm_error *error);

/* A field of that record as UTF-8 text with no NUL, or NULL for a null. It lasts until the next call. */
SM_API sm_status sm_cursor_text(sm_cursor *cursor, size_t field, const char **text, size_t *size,
                                sm_error *error);

/* The same as a number, which is 0 for a null. A value that is not one, or that is not a whole number of
 * 64 bits, is SM_ERROR_DATA. */
SM_API sm_status sm_cursor_integer(sm_cursor *cursor, size_t field, int64_t *value, bool *is_null,
                                   sm_error *error);
SM_API sm_status sm_cursor_double(sm_cursor *cursor, size_t field, double *value, bool *is_null,
                                  sm_error *error);

/* Begins a search, by the .qix if there is a sound one. A box whose west is past its east crosses the
 * antimeridian. Each `next` then moves to a record that is not deleted and whose box meets or touches `box`,
 * in file order. `record` is NULL after the last, and after a failure, from which the search can go on. */
SM_API sm_status sm_cursor_search(sm_cursor *cursor, const double box[4], sm_error *error);
SM_API sm_status sm_cursor_next(sm_cursor *cursor, uint64_t *index, const sm_record **record,
                                sm_error *error);

/* Whether the record is a polygon that holds the point. A hole is outside, and every edge is inside. */
SM_API bool sm_record_contains(const sm_record *record, double x, double y);

SM_API void sm_cursor_close(sm_cursor *cursor); /* `cursor` may be NULL. */

#ifdef __cplusplus
}
#endif

#endif
