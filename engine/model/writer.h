/* What a format does to be an output. Every call comes on the job's own thread, in order; a writer may
 * hand tasks to the workers. It writes to a partial name, and the job publishes or removes the file. */
#ifndef SM_MODEL_WRITER_H
#define SM_MODEL_WRITER_H

#include "io/journal.h"
#include "model/batch.h"
#include "model/dataset.h"

typedef struct sm_writer sm_writer;

/* All of it outlives the writer. */
typedef struct {
    const char *path;       /* Where to write, or "-". It may hold an earlier run's bytes. */
    const char *final_path; /* The name that the output will take. */
    const sm_schema *schema;
    const sm_schema
        *shared_columns;  /* For a format that cuts names: those of all of a folder's outputs; or NULL. */
    const char *recorded; /* JSON of the options that shaped the rows, to be stored if the format can. */
    sm_span metadata;     /* The inputs' own, likewise, as a map. A null is not to be stored. */
    sm_journal *journal;  /* NULL if the run cannot be resumed. */

    /* For a format that holds tables: the name of this one, or NULL, and how many the file has already.
     * If it has another number, `open` gives SM_AFRESH. */
    const char *table;
    size_t tables_before;
    uint64_t bytes_before; /* The size of the file with only those. */
    const char *layer; /* What the rows are called, for a table that gets no other name. It may be empty. */
    bool is_followed;  /* By another table. */
    bool is_addition;  /* The file is only for `add_tables` to read. */
} sm_write_request;

typedef struct {
    size_t writer_size;
    /* Gets a zeroed writer with `job` and `request` set. Keeps as much of an earlier run's output as the
     * journal vouches for, and cuts the rest from both. `close` follows even a failure. */
    sm_status (*open)(sm_writer *writer, sm_error *error);
    /* Takes `count` rows, with their boxes, from `first` on, borrowed for the call. The batch may have
     * more columns than the request's schema, which only a condition or a sort needed. A writer that has to
     * know the schema's `geometry_types` returns SM_REDO, with the message to show if there can be no second
     * pass.
     */
    sm_status (*write)(sm_writer *writer, const sm_batch *batch, size_t first, size_t count, sm_error *error);
    /* Completes and syncs the file. */
    sm_status (*finish)(sm_writer *writer, sm_error *error);
    /* Optional: the bytes that the rows so far will take, the same at any thread count. May be slow. */
    sm_status (*predict_size)(sm_writer *writer, uint64_t *size, sm_error *error);
    void (*close)(sm_writer *writer);
    /* Optional, for an output of several files: clears the place, and gives all but the first their names. */
    sm_status (*publish_sidecars)(sm_budget *budget, const char *from, const char *to, sm_error *error);
    /* Along with that: visits the path of each other file that it would replace or remove for `to`. */
    sm_status (*list_files)(sm_budget *budget, const char *to, sm_file_visitor *visit, void *context,
                            sm_error *error);
    /* Optional, for --if-exists append and replace-layer: adds the tables of the finished file `from` to the
     * existing file `to`, all or none. */
    sm_status (*add_tables)(sm_job *job, const char *from, const char *to, sm_error *error);
    /* Along with that: whether the file has each `table`, which is NULL or strings up to an empty one. */
    sm_status (*has_table)(sm_job *job, const char *path, const char *table, bool *found, sm_error *error);
    /* Optional, and unlike the rest run on any thread: rejects the rows whose values it cannot hold. */
    sm_status (*reject_rows)(sm_batch *batch, sm_error *error);
} sm_writer_ops;

/* The format's writer starts with this. */
struct sm_writer {
    const sm_writer_ops *ops;
    sm_job *job;
    sm_write_request request;

    bool resumed; /* Set by `open`, with `resume`: the first row that the output does not hold yet. */
    sm_checkpoint resume;
    bool resumable; /* The journal vouches for some of the output, so a stopped run should leave it. */
    bool is_full;   /* `write` has failed for want of room, taken no row, and left the file fit to finish. */
    sm_counts counts;              /* Its own repairs, and the rows that it skipped. */
    uint64_t bytes_out, files_out; /* Set by `finish`. */
    size_t zoom_count;             /* Likewise, for tiles. */
    sm_zoom zooms[SM_ZOOM_SLOTS];
};

/* For rows that it was given and has no place for. Its counts are added to the job's, so `rows_out` wraps. */
static inline void sm_writer_skip_rows(sm_writer *writer, uint64_t rows)
{
    writer->counts.rows_skipped += rows;
    writer->counts.rows_out -= rows;
}

/* On failure `writer` is NULL. */
sm_status sm_writer_open(sm_job *job, const sm_writer_ops *ops, const sm_write_request *request,
                         sm_writer **writer, sm_error *error);
void sm_writer_close(sm_writer *writer); /* `writer` may be NULL. */

#endif
