/* Checks that each row is at the highest zoom, with its attributes and in its place. The layer's features are
 * sorted by id, and then met by the rows in turn. It relies on the order in which our writer puts a layer's
 * fields: the name, the extent, the keys and values, and then the features. */
#include "pmtiles/check/comparer.h"

#include <inttypes.h>
#include <xxhash.h>

#include "base/json.h"
#include "io/path.h"
#include "io/sorter.h"
#include "pmtiles/check/tile.h"
#include "pmtiles/options.h"
#include "pmtiles/row.h"

#define NEAR_UNITS 3 /* How far a feature may reach out of its row's box. */

typedef struct {
    uint64_t id, kind, attributes_hash;
    sm_box box; /* In the world's square. */
} found_feature;

typedef struct {
    sm_writer base;
    sm_pmtiles archive;
    sm_sorter *sorter;
    found_feature next;
    bool has_next;
    uint64_t rows;
    sm_tile_row_encoder encoder;

    /* Of the tile's layer that is being read. */
    sm_tile_address tile;
    bool is_wanted;
    double extent;
    sm_buffer key_hashes, value_hashes;
} comparer;

static uint64_t hash_of(sm_span bytes)
{
    return XXH3_64bits(bytes.data, bytes.size);
}

/* These are added up, so their order does not matter. */
static uint64_t hash_pair(uint64_t key_hash, uint64_t value_hash)
{
    return XXH3_64bits_withSeed(&value_hash, sizeof value_hash, key_hash);
}

/* ---- The archive's side ---- */

static uint64_t hash_at(const sm_buffer *hashes, uint64_t index)
{
    return index < hashes->size / sizeof(uint64_t) ? sm_load_u64(hashes->data + index * sizeof(uint64_t)) : 0;
}

static sm_status add_feature(comparer *check, const sm_mvt_feature *feature, sm_error *error)
{
    double side = ldexp(1, -(int)check->tile.zoom), unit = side / check->extent;
    double x = check->tile.x * side, y = check->tile.y * side;
    found_feature found = { .id = feature->id,
                            .kind = feature->kind,
                            .box = { .xmin = x + feature->box.xmin * unit,
                                     .ymin = y + feature->box.ymin * unit,
                                     .xmax = x + feature->box.xmax * unit,
                                     .ymax = y + feature->box.ymax * unit } };
    for (sm_message tags = sm_message_of(feature->tags); sm_message_has_more(&tags);) {
        uint64_t key_hash = hash_at(&check->key_hashes, sm_message_varint(&tags));
        found.attributes_hash += hash_pair(key_hash, hash_at(&check->value_hashes, sm_message_varint(&tags)));
    }
    uint64_t key = __builtin_bswap64(found.id << 2 | found.kind);
    return sm_sorter_add(check->sorter, (sm_span){ (const uint8_t *)&key, sizeof key },
                         (sm_span){ (const uint8_t *)&found, sizeof found }, error);
}

static sm_status take_field(void *context, const sm_message_field *field, const sm_mvt_feature *feature,
                            sm_error *error)
{
    comparer *check = context;
    if (field->number == SM_MVT_NAME) {
        const char *table = check->base.request.table;
        check->is_wanted = !table || sm_span_equal(field->bytes, sm_span_of(table));
        check->extent = SM_MVT_USUAL_EXTENT;
        check->key_hashes.size = check->value_hashes.size = 0;
    } else if (field->number == SM_MVT_EXTENT) {
        check->extent = (double)SM_MAX(field->value, 1);
    } else if (check->is_wanted && (field->number == SM_MVT_KEY || field->number == SM_MVT_VALUE)) {
        sm_buffer *hashes = field->number == SM_MVT_KEY ? &check->key_hashes : &check->value_hashes;
        sm_buffer_append(hashes, &(uint64_t){ hash_of(field->bytes) }, sizeof(uint64_t));
        return sm_buffer_status(hashes, error);
    }
    return check->is_wanted && feature ? add_feature(check, feature, error) : SM_OK;
}

static sm_status take_tile(void *context, const sm_pmtiles_entry *entry, sm_error *error)
{
    comparer *check = context;
    check->tile = sm_tile_address_of(entry->id);
    if (check->tile.zoom != check->archive.header.max_zoom)
        return SM_OK;
    return sm_mvt_read(&check->archive, entry, take_field, check, error);
}

static sm_status advance(comparer *check, sm_error *error)
{
    size_t size;
    check->has_next = sm_sorter_peek(check->sorter, &size);
    return check->has_next ? sm_sorter_take(check->sorter, &check->next, error) : SM_OK;
}

/* For --if-exists verify, the archive must be the one that this run would write. */
static sm_status match_options(comparer *check, sm_error *error)
{
    sm_job *job = check->base.job;
    if (job->options.page && sm_path_inspect(job->options.page, NULL) == SM_PATH_MISSING)
        return sm_fail(error, SM_ERROR_MISMATCH, job->options.page, "the page is missing");
    SM_TRY(sm_pmtiles_load_metadata(&check->archive, error));
    sm_buffer wanted = sm_buffer_on(&job->budget);
    sm_tile_options_write(&job->options, &wanted);
    sm_span stored = sm_json_get(check->archive.metadata, SM_TILE_OPTIONS_KEY);
    sm_status status = sm_buffer_status(&wanted, error);
    if (status == SM_OK && !sm_span_equal(stored, sm_buffer_span(&wanted)))
        status = sm_fail(error, SM_ERROR_MISMATCH, check->base.request.path,
                         "it was made with other zooms, another --tile-size or another --output-layer");
    sm_buffer_free(&wanted);
    return status;
}

static sm_status open_comparer(sm_writer *base, sm_error *error)
{
    comparer *check = (comparer *)base;
    sm_job *job = base->job;
    check->encoder = sm_tile_row_encoder_on(&job->budget, base->request.schema);
    check->key_hashes = check->value_hashes = sm_buffer_on(&job->budget);
    sm_sorter_request request = { .budget = &job->budget,
                                  .workers = job->workers,
                                  .threads = job->plan.threads,
                                  .memory = job->plan.writer_memory / 2,
                                  .folder = job->temp_dir };
    SM_TRY(sm_pmtiles_open(&check->archive, job, base->request.path, error));
    if (job->options.if_exists == SM_IF_EXISTS_VERIFY)
        SM_TRY(match_options(check, error));
    SM_TRY(sm_sorter_open(&request, &check->sorter, error));
    SM_TRY(sm_pmtiles_walk(&check->archive, take_tile, check, error));
    SM_TRY(sm_sorter_finish(check->sorter, request.memory / 2, NULL, error));
    return advance(check, error);
}

/* ---- The source's side ---- */

static sm_status mismatch(const comparer *check, uint64_t id, const char *difference, sm_error *error)
{
    const char *table = check->base.request.table;
    return sm_fail(error, SM_ERROR_MISMATCH, check->base.request.path,
                   "%s%s%sat zoom %d, feature %" PRIu64 " %s", table ? "layer " : "",
                   table ? SM_EXCERPT(sm_span_of(table)) : "", table ? ": " : "",
                   check->archive.header.max_zoom, id, difference);
}

static sm_status match_row(comparer *check, const sm_tile_row *row, sm_error *error)
{
    const found_feature *next = &check->next;
    if (check->has_next && (next->id < row->id || (next->id == row->id && next->kind < row->kind)))
        return mismatch(check, next->id, "is not in the source", error);
    if (!check->has_next || next->id != row->id || next->kind != row->kind)
        return mismatch(check, row->id, "of the source is missing", error);
    uint64_t hash = 0;
    size_t field;
    for (sm_span attributes = sm_tile_row_attributes(row), value;
         sm_tile_attribute_next(&attributes, &field, &value);)
        hash +=
            hash_pair(hash_of(sm_span_of(check->base.request.schema->fields[field].name)), hash_of(value));
    double near = ldexp((double)NEAR_UNITS / SM_MVT_USUAL_EXTENT, -check->archive.header.max_zoom);
    sm_box around = { .xmin = row->box.xmin - near,
                      .ymin = row->box.ymin - near,
                      .xmax = row->box.xmax + near,
                      .ymax = row->box.ymax + near };
    while (check->has_next && next->id == row->id && next->kind == row->kind) {
        if (next->attributes_hash != hash)
            return mismatch(check, row->id, "has other attributes than in the source", error);
        if (!sm_box_holds(&around, &next->box))
            return mismatch(check, row->id, "is not where the source has it", error);
        SM_TRY(advance(check, error));
    }
    return SM_OK;
}

static sm_status match_rows(sm_writer *base, const sm_batch *batch, size_t first, size_t count,
                            sm_error *error)
{
    comparer *check = (comparer *)base;
    const sm_tile_statistics *found = &check->encoder.statistics;
    SM_TRY(sm_tile_rows_encode(&check->encoder, batch, first, count, check->rows, error));
    check->rows += count;
    sm_writer_skip_rows(base, found->rows_without_geometry + found->rows_beyond_limit);
    sm_span rows = sm_buffer_span(&check->encoder.rows);
    for (const sm_tile_row *row; (row = sm_tile_row_next(&rows));)
        SM_TRY(match_row(check, row, error));
    return SM_OK;
}

static sm_status finish(sm_writer *base, sm_error *error)
{
    const comparer *check = (const comparer *)base;
    return check->has_next ? mismatch(check, check->next.id, "is not in the source", error) : SM_OK;
}

static void close_comparer(sm_writer *base)
{
    comparer *check = (comparer *)base;
    (void)sm_pmtiles_close(&check->archive, SM_OK, NULL);
    sm_sorter_close(check->sorter, false);
    sm_tile_row_encoder_free(&check->encoder);
    sm_buffer_free(&check->key_hashes);
    sm_buffer_free(&check->value_hashes);
}

const sm_writer_ops sm_pmtiles_comparer = {
    .writer_size = sizeof(comparer),
    .open = open_comparer,
    .write = match_rows,
    .finish = finish,
    .close = close_comparer,
};
