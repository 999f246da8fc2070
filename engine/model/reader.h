/* What a format does to be an input.
 *
 * The job calls open, then edits `schema` (selects and orders fields, widens and pins types, adds its
 * own), then calls start. From there on it calls `claim` in order on its own thread, to cut the next
 * piece off the input, and `decode` on any thread, to turn a piece into a batch. A resumed run claims
 * pieces again and skips their decoding, so cuts must follow from the input and `piece_bytes` alone. */
#ifndef SM_MODEL_READER_H
#define SM_MODEL_READER_H

#include "model/batch.h"

typedef struct sm_reader sm_reader;

/* What to call an input in a message. */
static inline const char *sm_input_label(const char *path)
{
    return strcmp(path, "-") == 0 ? "standard input" : path;
}

typedef struct {
    const char *path;
    const char *output; /* Where the rows are going, or NULL. */
    const sm_widenings
        *widenings; /* From an earlier pass, or empty. The job applies the field types itself. */
    bool verbatim;  /* The output has this same format, so text can be copied with no inference. */
    bool checking;  /* For verify: also fail where statistics or an index belie the data. */
} sm_read_request;

/* The reader's piece starts with this. Pieces are zeroed at first, and then reused. */
typedef struct {
    bool types_only; /* Set by the job when only `widenings` matter: what cannot add to them may be left null.
                      */
    bool at_end;     /* Set by `claim` in place of cutting a piece. */
    uint64_t bytes;  /* Of input. A piece far over `piece_bytes` is decoded with no other in flight. */
    uint64_t record; /* Its first record or line; that of its huge feature if it has one. */
    double fraction; /* Of the input, up to the piece's end; negative when unknown. */
} sm_piece;

typedef struct {
    size_t reader_size, piece_size;
    /* Gets a zeroed reader with `job`, `path` and the schema's budget set. `close` follows even a failure. */
    sm_status (*open)(sm_reader *reader, const sm_read_request *request, sm_error *error);
    sm_status (*start)(sm_reader *reader, sm_error *error); /* Optional. */
    sm_status (*claim)(sm_reader *reader, sm_piece *piece, sm_error *error);
    /* Gets an empty batch of `schema`. Runs for several pieces at once. */
    sm_status (*decode)(const sm_reader *reader, sm_piece *piece, sm_batch *batch, sm_error *error);
    /* Optional: appends the format's own facts for `info`, as lines or as `,"key":value` members. */
    sm_status (*describe)(sm_reader *reader, bool as_json, sm_buffer *into, sm_error *error);
    void (*free_piece)(sm_reader *reader, sm_piece *piece); /* Leaves it fit to be zeroed and reused. */
    void (*close)(sm_reader *reader);                       /* The job frees the members below. */
} sm_reader_ops;

/* The format's reader starts with this. `open` fills in all that follows `path`. */
struct sm_reader {
    const sm_reader_ops *ops;
    sm_job *job;
    const char *path;

    sm_schema schema; /* Leave the CRS unknown if --crs is given: the job sets it. */
    uint64_t stamp;   /* sm_file_stamp over every file that is read. */
    bool is_stream;   /* It cannot be read twice. */
    bool retypable;   /* `decode` follows whatever type the job gives a field. */
    bool open_schema; /* Rows name their own fields, so the schema is only what has been seen so far. */
    bool records_are_lines;
    bool keeps_text;       /* Being `verbatim`, it gives numbers as the text that they were. */
    uint64_t first_record; /* The index at which a shard starts. */
    sm_counts counts;      /* Repairs made while opening, and rows that `start` filtered out unread. */

    /* What the file says of itself, for `info` and `verify`. */
    bool declares_rows, declares_extent;
    uint64_t declared_rows;
    sm_extent declared_extent;
    char *recorded; /* The sm_write_request.recorded that the file was written with, or NULL. */
};

#endif
