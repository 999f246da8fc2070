/* What a format does to be an input.
 *
 * The job calls `open`, in which the reader declares what it has. It then says what is `wanted` of that, and
 * calls `start`. From there on it calls `claim` in order on its own thread, to cut the next
 * piece off the input, and `decode` on any thread, to turn a piece into a batch. A resumed run claims
 * pieces again and skips their decoding, so cuts must follow from the input and `piece_bytes` alone. */
#ifndef SM_MODEL_READER_H
#define SM_MODEL_READER_H

#include "io/path.h"
#include "model/condition.h"
#include "model/dataset.h"
#include "model/row_group.h"

typedef struct sm_reader sm_reader;

/* What to call an input in a message. */
static inline const char *sm_input_label(const char *path)
{
    return strcmp(path, "-") == 0 ? "standard input" : path;
}

struct ArrowArrayStream;

typedef struct {
    sm_dataset *dataset;
    const char *layer;             /* In a dataset that holds several. NULL for its only one. */
    struct ArrowArrayStream *rows; /* For the reader of a caller's rows: what to take over instead. */
    const sm_span *names;          /* Every column that the options mention. */
    size_t name_count;
    uint32_t shard_index, shard_count; /* The range of records to read. The count is at least 1. */
    bool has_measures;                 /* An earlier pass found a real M. */
    bool copies_text;                  /* The output has this same format, so text can be copied as it is. */
    bool has_output;                   /* The rows go to a file, so what that will lack is worth a warning. */
    bool is_verifying;      /* For verify: also fail where statistics or an index belie the data. */
    bool skips_file_check;  /* While `is_verifying`: only the layer's description is wanted, and not yet its
                             * rows.
                             */
    bool wants_primary_key; /* Even one that only counts the rows, which is otherwise `is_peeked`. */
} sm_read_request;

/* Whether an option names this column, in any letter case. */
bool sm_request_names(const sm_read_request *request, const char *name);

/* The reader's piece starts with this. Pieces are zeroed at first, and then reused. */
typedef struct {
    bool types_only; /* Set by the job when only `widenings` matter: what cannot add to them may be left null.
                      */
    bool at_end;     /* Set by `claim` in place of cutting a piece. */
    uint64_t bytes;  /* Of input. A piece far over `piece_bytes` is decoded with no other in flight. */
    uint64_t record; /* Its first record or line; that of its huge feature if it has one. */
    double fraction; /* Of the input, up to the piece's end; negative when unknown. */
} sm_piece;

/* Where a reader's types come from. */
typedef enum {
    SM_TYPES_STORED,   /* It gives each field the type that it declares, and no other. */
    SM_TYPES_DECLARED, /* The file declares them, but values may belie that. It gives any type that is wanted.
                        */
    SM_TYPES_GUESSED   /* Likewise, but they are only what a sample showed. */
} sm_typing;

typedef struct {
    /* Optional: says what a member with one of the format's extensions is, where that is not a whole dataset.
     * Faults in its content are left for `open` to report. */
    sm_status (*identify)(sm_job *job, const sm_container *container, const char *member,
                          sm_identity *identity, sm_error *error);
    /* Optional: visits every member that `open` would read, if that is more than the dataset's own. */
    sm_status (*list_files)(sm_job *job, const sm_dataset *dataset, sm_file_visitor *visit, void *context,
                            sm_error *error);
    /* The same in its place, where each layer has files of its own. `layer` is as in sm_read_request. */
    sm_status (*list_layer_files)(sm_job *job, sm_dataset *dataset, const char *layer, sm_file_visitor *visit,
                                  void *context, sm_error *error);
    /* Optional, for a dataset that holds several layers: visits the name of each. */
    sm_status (*list_layers)(sm_job *job, sm_dataset *dataset, sm_layer_visitor *visit, void *context,
                             sm_error *error);
    /* Optional, with that: fails for a layer that is listed, but is stored in a way that cannot be read. */
    sm_status (*check_layer)(sm_job *job, sm_dataset *dataset, const char *layer, sm_error *error);
    void (*close_dataset)(sm_dataset *dataset); /* Frees its `shared`, if the format has set that. */

    size_t reader_size, piece_size;
    /* Gets a zeroed reader with `job`, `path` and the schema's budget set. `close` follows even a failure. */
    sm_status (*open)(sm_reader *reader, const sm_read_request *request, sm_error *error);
    sm_status (*start)(sm_reader *reader, sm_error *error); /* Optional. */
    sm_status (*claim)(sm_reader *reader, sm_piece *piece, sm_error *error);
    /* Gets an empty batch of `wanted`. Runs for several pieces at once. */
    sm_status (*decode)(const sm_reader *reader, sm_piece *piece, sm_batch *batch, sm_error *error);
    /* Optional: appends the format's own facts for `info`, as lines or as `,"key":value` members. */
    sm_status (*describe)(sm_reader *reader, bool as_json, sm_buffer *into, sm_error *error);
    /* Optional, for a format that has row groups: visits them in order. */
    sm_status (*list_row_groups)(sm_reader *reader, sm_row_group_visitor *visit, void *context,
                                 sm_error *error);
    /* Optional: judges the input as a whole, after the last piece has been freed. */
    sm_status (*finish)(sm_reader *reader, sm_error *error);
    void (*free_piece)(sm_reader *reader, sm_piece *piece); /* Leaves it fit to be zeroed and reused. */
    void (*close)(sm_reader *reader);                       /* The job frees the members below. */
} sm_reader_ops;

/* The format's reader starts with this. */
struct sm_reader {
    const sm_reader_ops *ops;
    sm_job *job;
    const char *path;

    /* Set by the job before `start`. Each field has the `origin` that the reader gave it, and may occur
     * twice. Only an open schema is asked for fields with SM_NO_ORIGIN, and for one with SM_ROLE_REST. */
    const sm_schema *wanted;
    size_t row_cost;  /* Bytes that each row takes in a batch, besides its own values of varying width. */
    sm_filter filter; /* Over `wanted`. The reader may use it to pass over rows, and need not. */
    const sm_region *region; /* Likewise: no row that misses it is kept. NULL if any may be. */

    /* Set by `open`. */
    sm_schema schema;  /* What it has. Under --crs, a CRS that cannot be made out is left unknown. */
    const char *layer; /* The one that it chose, in a dataset that holds several; or NULL. */
    sm_typing typing;
    bool has_open_schema; /* Rows name their own fields, so there may be more than it declares. */
    bool has_sampled_all; /* Unless its sample was the whole input. */
    bool prefers_text;    /* Being `copies_text`, it is best asked for text. */
    bool has_curves;      /* It declares or has shown some, so a row may grow a hundredfold. */
    bool is_stream;       /* It cannot be read twice. */
    bool records_are_lines;
    bool reads_geometry_columns;  /* Else the job makes the geometry from the columns that they name. */
    bool parses_cells;            /* It applies --null and --column-type to its text. Else the job does. */
    bool has_geometry_from_cells; /* It comes from cells, so someone may have swapped the axes. */
    bool is_geometry_replaced;    /* Set by the job: --bbox is not about the reader's own. */
    bool is_crs_implied;          /* The format implies it, and the file does not name it. */
    uint64_t first_record;        /* The index at which a shard starts. */
    sm_counts counts;             /* Repairs made while opening, and rows that `start` filtered out unread. */

    /* What the file says of itself, for `info` and `verify`. */
    bool declares_rows, declares_extent;
    uint64_t declared_rows;
    sm_extent declared_extent;
    char *recorded;     /* The sm_write_request.recorded that the file was written with, or NULL. */
    sm_buffer metadata; /* The publisher's own, as a map. */
};

/* What people call a column of geometries. */
#define SM_GEOMETRY_NAMES "geometry,geom,the_geom,wkt,wkb,wkb_geometry,wkt_geom,geometry_wkt"

/* Fills a zeroed `crs` with what --crs or --default-crs puts in place of the schema's, if either does. */
sm_status sm_reader_given_crs(const sm_reader *reader, sm_crs *crs, sm_error *error);

/* Frees a piece that was allocated for the reader, with all that it holds. `piece` may be NULL. */
void sm_piece_free(sm_reader *reader, sm_piece *piece);

/* Warns that the input has no CRS, unless an option gives it one. */
void sm_reader_warn_of_no_crs(const sm_reader *reader);

#define SM_STRUCTS_ARE_FLATTENED                                                                             \
    "structs are flattened into columns such as %s; --nested keep leaves them whole"
#define SM_CANNOT_CARRY                                                                                      \
    "column %s %s %s, which we cannot carry; leave it out with --exclude, or name the columns to keep with " \
    "--columns"

#define SM_Z_NEEDS_X_AND_Y "--z-column goes with --x-column and --y-column"

sm_status sm_check_geometry_options(const sm_options *options, sm_error *error);

/* Has `load` fill in the schema's CRS. Under --crs, one that cannot be made out is left unknown in silence.
 */
sm_status sm_reader_load_crs(sm_reader *reader, sm_status (*load)(void *context, sm_error *error),
                             void *context, sm_error *error);

#endif
