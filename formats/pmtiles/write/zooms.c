/* An attempt at a zoom cuts every row under one rule, sorts the features by tile, and builds the tiles. If
 * the largest is too large, or needlessly small, the zoom is written again at another level of thinning. */
#include "pmtiles/write/zooms.h"

#include <inttypes.h>

#include "base/crc32.h"
#include "pmtiles/options.h"
#include "pmtiles/write/builder.h"

#define LAST_CHOSEN_ZOOM 18
#define AIM 0.85              /* Of the tile size, for the largest tile of a thinned zoom. */
#define ENOUGH 0.55           /* Likewise: with this much, less thinning is not tried. */
#define LEAST_FEATURE_BYTES 4 /* About, for a point, once compressed. */
#define GZIP_BYTES 32         /* The most that compressing adds to a small tile. */
#define TRANSFER_BYTES (4096 * sizeof(sm_pmtiles_entry))

typedef struct tiling tiling;

typedef struct {
    sm_task task;
    const tiling *all;
    sm_buffer payload;
    sm_span rows;
    sm_spool records;
    sm_status status;
    sm_error error;
} cutting_slot;

struct tiling {
    sm_job *job;
    sm_tile_store *store;
    const sm_file *file;
    uint64_t tile_size;
    sm_thinning *rules;
    sm_polygon_survey *surveys;
    bool is_surveyed;
    sm_cutter *cutters; /* One for each thread. */
    sm_task_queue queue;
    sm_buffer transfer;

    /* Of the last attempt. */
    sm_stored_zoom zoom;
    sm_sorter *sorter;
    sm_packer packer;
};

/* ---- Cutting ---- */

static bool is_huge(const tiling *all, const cutting_slot *slot)
{
    return slot->rows.size > 4 * all->job->plan.piece_bytes;
}

static void run_slot(sm_task *task, size_t thread)
{
    cutting_slot *slot = (cutting_slot *)task;
    sm_cutter *cutter = &slot->all->cutters[thread];
    cutter->zoom = (uint32_t)slot->all->zoom.summary.zoom;
    cutter->layer = (uint16_t)((const sm_stored_rows *)(const void *)slot->payload.data)->layer;
    cutter->rule = &slot->all->rules[cutter->layer];
    slot->status = sm_cutter_cut(cutter, slot->rows, &slot->records, &slot->error);
    if (is_huge(slot->all, slot))
        sm_cutter_free(cutter);
}

static sm_status take_oldest(tiling *all, sm_error *error)
{
    cutting_slot *slot = sm_task_queue_await(&all->queue);
    if (slot->status != SM_OK) {
        *error = slot->error;
        return slot->status;
    }
    for (uint64_t at = 0; at < slot->records.size;) {
        sm_record_chunk chunk;
        SM_TRY(sm_spool_read(&slot->records, at, &chunk, sizeof chunk, error));
        if (!sm_buffer_reserve(&all->transfer, chunk.size))
            return sm_fail_memory(error);
        SM_TRY(sm_spool_read(&slot->records, at + sizeof chunk, all->transfer.data, chunk.size, error));
        SM_TRY(sm_sorter_add_packed(all->sorter, (sm_span){ all->transfer.data, chunk.size }, chunk.count,
                                    NULL, error));
        at += sizeof chunk + chunk.size;
    }
    sm_spool_clear(&slot->records);
    sm_buffer_reset(&slot->payload, 4 * all->job->plan.piece_bytes);
    sm_task_queue_pop(&all->queue);
    return SM_OK;
}

static sm_status cut_rows(tiling *all, sm_error *error)
{
    for (uint64_t position = 0;;) {
        cutting_slot *slot = sm_task_queue_at(&all->queue, all->queue.count);
        sm_journal_entry entry = { .end = position, .payload = slot->payload };
        sm_status status = sm_tile_store_next(all->store, SM_STORED_ROWS, &entry, &slot->rows, error);
        slot->payload = entry.payload;
        position = entry.end;
        SM_TRY(status);
        bool is_last = !slot->rows.data, runs_alone = is_huge(all, slot);
        if (!is_last)
            sm_task_queue_push(&all->queue, true);
        while (sm_task_queue_is_full(&all->queue) || (all->queue.count && (is_last || runs_alone)))
            SM_TRY(take_oldest(all, error));
        if (is_last)
            return SM_OK;
        SM_TRY(sm_job_progress(all->job, "tiling", 0, -1, error));
    }
}

/* The memory is then the builder's. */
static void free_cutting(tiling *all)
{
    sm_task_queue_cancel(&all->queue);
    for (size_t i = 0; i < all->queue.capacity; i++) {
        cutting_slot *slot = sm_task_queue_at(&all->queue, i);
        sm_buffer_free(&slot->payload);
        sm_spool_close(&slot->records);
    }
    for (size_t i = 0; all->cutters && i < all->job->plan.threads; i++)
        sm_cutter_free(&all->cutters[i]);
}

/* ---- One attempt ---- */

static sm_status report_merging(void *job, uint64_t records, double fraction, sm_error *error)
{
    (void)fraction;
    return sm_job_progress(job, "tiling", records, -1, error);
}

static void end_attempt(tiling *all)
{
    sm_sorter_close(all->sorter, false);
    all->sorter = NULL;
    sm_packer_close(&all->packer);
}

static sm_status attempt(tiling *all, uint32_t level, uint64_t limit, sm_error *error)
{
    sm_job *job = all->job;
    const sm_tile_store *store = all->store;
    end_attempt(all);
    all->packer = (sm_packer){ .job = job, .file = all->file, .limit = limit };
    if (store->zoom_count)
        all->packer.totals = store->zooms[store->zoom_count - 1].totals;
    sm_thinning_make(store, all->surveys, level, all->zoom.is_highest, all->rules);

    sm_sorter_request request = { .budget = &job->budget,
                                  .workers = job->workers,
                                  .threads = job->plan.threads,
                                  .memory = job->plan.writer_memory / 2,
                                  .folder = job->temp_dir,
                                  .progress = report_merging,
                                  .context = job };
    SM_TRY(sm_sorter_open(&request, &all->sorter, error));
    SM_TRY(cut_rows(all, error));
    free_cutting(all);
    SM_TRY(sm_sorter_finish(all->sorter, request.memory, NULL, error));

    all->zoom.level = level;
    all->zoom.summary.features = 0;
    SM_TRY(sm_packer_open(&all->packer, error));
    SM_TRY(sm_build_tiles(store, all->rules, all->sorter, &all->packer, &all->zoom.summary.features, error));
    SM_TRY(sm_packer_finish(&all->packer, error));
    all->zoom.summary.largest_tile_bytes = all->packer.largest;
    all->zoom.totals = all->packer.totals;
    return SM_OK;
}

/* Adds the last attempt to the store. */
static sm_status keep_attempt(tiling *all, sm_error *error)
{
    const sm_spool *entries = &all->packer.entries;
    sm_stored_entries head = { .tag = SM_STORED_ENTRIES };
    uint8_t *payload = sm_buffer_reserve(&all->transfer, sizeof head + TRANSFER_BYTES);
    if (!payload)
        return sm_fail_memory(error);
    memcpy(payload, &head, sizeof head);
    for (uint64_t done = 0; done < entries->size; done += TRANSFER_BYTES) {
        size_t size = (size_t)SM_MIN(TRANSFER_BYTES, entries->size - done);
        SM_TRY(sm_spool_read(entries, done, payload + sizeof head, size, error));
        SM_TRY(sm_tile_store_append(all->store, payload, sizeof head + size, error));
    }
    all->store->zooms[all->store->zoom_count++] = all->zoom;
    return sm_tile_store_append(all->store, &all->zoom, sizeof all->zoom, error);
}

/* ---- The search for a level ---- */

/* A level, and how many more levels its largest tile suggests. */
typedef struct {
    double level, excess;
} trial;

static uint32_t first_level(const tiling *all)
{
    const sm_tile_store *store = all->store;
    if (store->zoom_count) /* A tile has a quarter of its parent's area, but seldom so little of its rows. */
        return (uint32_t)SM_MAX((double)store->zooms[store->zoom_count - 1].level - 1.5 * SM_LEVELS_TO_HALVE,
                                0);
    double bytes = 1;
    for (size_t i = 0; i < store->layer_count && !all->zoom.summary.zoom; i++)
        bytes += (double)sm_tile_store_layer(store, i)->statistics.counts[SM_MVT_POINT] * LEAST_FEATURE_BYTES;
    return (uint32_t)SM_MAX(SM_LEVELS_TO_HALVE * log2(bytes / (double)all->tile_size), 0);
}

static sm_status thin_zoom(tiling *all, sm_error *error)
{
    trial over = { .level = -1 }, under = { .level = SM_LAST_LEVEL + 1 };
    double level = first_level(all);
    if (!all->is_surveyed)
        SM_TRY(sm_survey_polygons(all->job, all->store, all->surveys, error));
    all->is_surveyed = true;
    for (int tries = 0;; tries++) {
        SM_TRY(attempt(all, (uint32_t)level, all->tile_size, error));
        double share = (double)SM_MAX(all->packer.largest, 1) / (double)all->tile_size;
        trial now = { .level = level, .excess = SM_LEVELS_TO_HALVE * log2(share / AIM) };
        if (!all->packer.is_over_limit && (share >= ENOUGH || level == over.level + 1))
            return SM_OK;
        *(all->packer.is_over_limit ? &over : &under) = now;
        if (over.level < 0 || under.level > SM_LAST_LEVEL) {
            level += ldexp(now.excess,
                           tries); /* Polygons respond slowly until the grid is as coarse as they are. */
        } else {
            double fraction = over.excess / (over.excess - under.excess);
            level = over.level + (under.level - over.level) * SM_MIN(SM_MAX(fraction, 0.25), 0.75);
        }
        level = SM_MAX(SM_MIN(ceil(level), under.level - 1), over.level + 1);
        assert(level <= SM_LAST_LEVEL);
    }
}

/* ---- All the zooms ---- */

/* Forgets the zooms of an earlier run from the first whose tiles are not as it wrote them. */
static sm_status adopt_zooms(tiling *all, sm_error *error)
{
    sm_tile_store *store = all->store;
    uint64_t done = 0;
    uint32_t crc = 0;
    size_t sound = 0;
    if (!sm_buffer_reserve(&all->transfer, TRANSFER_BYTES))
        return sm_fail_memory(error);
    for (; sound < store->zoom_count; sound++) {
        const sm_tile_totals *totals = &store->zooms[sound].totals;
        while (done < totals->size && SM_PMTILES_FRONT + totals->size <= all->file->size) {
            size_t size = (size_t)SM_MIN(TRANSFER_BYTES, totals->size - done);
            SM_TRY(sm_file_read_at(all->file, SM_PMTILES_FRONT + done, all->transfer.data, size, error));
            crc = sm_crc32(crc, (sm_span){ all->transfer.data, size });
            done += size;
        }
        if (done != totals->size || crc != totals->crc)
            break;
    }
    store->zoom_count = sound;
    return sm_journal_cut(store->journal, sound ? store->zoom_ends[sound - 1] : store->rows_end, error);
}

/* A tile that lies inside polygons is the same at every later zoom. If one is too large, going on is no use,
 * and would take four times the tiles at each step. */
static sm_status try_as_highest(tiling *all, bool is_last_choice, sm_error *error)
{
    const sm_packer *packer = &all->packer;
    SM_TRY(attempt(all, 0, is_last_choice ? UINT64_MAX : all->tile_size, error));
    if (!packer->is_over_limit)
        return SM_OK;
    all->zoom.is_highest =
        packer->largest_repeating_plain && packer->largest_repeating_plain + GZIP_BYTES > all->tile_size;
    if (all->zoom.is_highest) {
        SM_TRY(attempt(all, 0, UINT64_MAX, error));
        all->zoom.is_highest = packer->largest_repeating > all->tile_size;
    }
    return SM_OK;
}

static sm_status write_zooms(tiling *all, sm_error *error)
{
    const sm_options *options = &all->job->options;
    const sm_tile_store *store = all->store;
    uint32_t lowest = options->min_zoom ? *options->min_zoom : 0;
    uint32_t first_choice = options->max_zoom ? *options->max_zoom : sm_thinning_detail_zoom(store);
    uint32_t last_choice = options->max_zoom ? *options->max_zoom : LAST_CHOSEN_ZOOM;
    SM_TRY(adopt_zooms(all, error));
    while (!store->zoom_count || !store->zooms[store->zoom_count - 1].is_highest) {
        uint64_t zoom = lowest + store->zoom_count;
        all->zoom = (sm_stored_zoom){ .tag = SM_STORED_ZOOM,
                                      .summary.zoom = zoom,
                                      .is_highest = zoom >= first_choice };
        if (all->zoom.is_highest)
            SM_TRY(try_as_highest(all, zoom >= last_choice, error));
        if (!all->zoom.is_highest)
            SM_TRY(thin_zoom(all, error));
        SM_TRY(keep_attempt(all, error));
    }
    const sm_zoom *highest = &store->zooms[store->zoom_count - 1].summary;
    if (highest->largest_tile_bytes > all->tile_size)
        sm_job_warn(all->job,
                    "zoom %" PRIu64 " holds every row, so its largest tile has %" PRIu64
                    " KiB, which is more than --tile-size; raise %s, or keep fewer --columns",
                    highest->zoom, (highest->largest_tile_bytes + SM_KIB - 1) / SM_KIB,
                    options->max_zoom ? "--max-zoom" : "that");
    return SM_OK;
}

static sm_status open_tiling(tiling *all, sm_error *error)
{
    sm_job *job = all->job;
    all->rules = sm_alloc_array(&job->budget, all->store->layer_count, sizeof *all->rules);
    all->surveys = sm_alloc_array(&job->budget, all->store->layer_count, sizeof *all->surveys);
    all->cutters = sm_alloc_array(&job->budget, job->plan.threads, sizeof *all->cutters);
    if (!all->rules || !all->surveys || !all->cutters)
        return sm_fail_memory(error);
    for (size_t i = 0; i < job->plan.threads; i++)
        sm_cutter_open(&all->cutters[i], &job->budget);
    size_t slots = SM_MIN(job->plan.pieces_ahead, job->plan.threads + 1);
    SM_TRY(sm_task_queue_open(&all->queue, &job->budget, job->workers, slots, sizeof(cutting_slot),
                              (sm_task){ .run = run_slot }, error));
    for (size_t i = 0; i < slots; i++) {
        cutting_slot *slot = sm_task_queue_at(&all->queue, i);
        slot->all = all;
        slot->payload = sm_buffer_on(&job->budget);
        slot->records = sm_spool_on(&job->budget, job->plan.piece_bytes, job->temp_dir);
    }
    return SM_OK;
}

sm_status sm_write_zooms(sm_job *job, sm_tile_store *store, const sm_file *file, sm_error *error)
{
    tiling all = { .job = job,
                   .store = store,
                   .file = file,
                   .tile_size = sm_tile_size(&job->options),
                   .transfer = sm_buffer_on(&job->budget),
                   .packer.job = job };
    sm_status status = open_tiling(&all, error);
    if (status == SM_OK)
        status = write_zooms(&all, error);
    free_cutting(&all);
    end_attempt(&all);
    sm_task_queue_close(&all.queue, &job->budget);
    sm_buffer_free(&all.transfer);
    sm_free(&job->budget, all.cutters);
    sm_free(&job->budget, all.surveys);
    sm_free(&job->budget, all.rules);
    return status;
}
