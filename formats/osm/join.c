#include "osm/join.h"

#define CELL_ITEMS 1024 /* The sorter is quickest with records far smaller than its memory. */
#define MOST_RANGE_BITS 19
#define PHASE "joining"

/* A cell is a record of the sorter's. Its key is its range, big-endian, and 1 for requests or 0 for nodes.
 * Its payload is a u64 for its span, which is the number of the span's first request, or NODES. For each id
 * it then has a u32 of its low bits, and either its location or its u16 number in the span. */
#define NODES UINT64_MAX
#define KEY_SIZE 9
#define CELL_START (SM_RECORD_HEADER + KEY_SIZE + sizeof(uint64_t))
#define REQUEST_SIZE 6

sm_status sm_id_set_open(sm_id_set *set, sm_budget *budget, size_t memory, sm_error *error)
{
    unsigned line_bits = 63 - (unsigned)__builtin_clzll(SM_MAX(memory / 64, 2));
    *set = (sm_id_set){ sm_alloc(budget, (size_t)64 << line_bits), 64 - line_bits };
    return set->bits ? SM_OK : sm_fail_memory(error);
}

void sm_id_set_close(sm_id_set *set, sm_budget *budget)
{
    sm_free(budget, (void *)set->bits);
    set->bits = NULL;
}

static sm_status report_sorting(void *job, uint64_t records, double fraction, sm_error *error)
{
    (void)records, (void)fraction;
    return sm_job_progress(job, PHASE, 0, -1, error);
}

sm_status sm_osm_open_sorter(sm_job *job, size_t memory, sm_sorter **sorter, sm_error *error)
{
    sm_sorter_request request = { .budget = &job->budget,
                                  .workers = job->workers,
                                  .threads = job->plan.threads,
                                  .memory = SM_MAX(memory, 256 * SM_KIB),
                                  .folder = job->temp_dir,
                                  .progress = report_sorting,
                                  .context = job };
    return sm_sorter_open(&request, sorter, error);
}

sm_status sm_osm_join_open(sm_osm_join *join, sm_job *job, size_t memory, size_t location_width,
                           sm_error *error)
{
    /* The table takes up to twice what a sorter does. It is needed only once the file has been read. */
    unsigned bits = 63 - (unsigned)__builtin_clzll(2 * memory / location_width);
    *join = (sm_osm_join){ .job = job,
                           .memory = memory,
                           .location_width = location_width,
                           .range_bits = SM_MIN(bits, MOST_RANGE_BITS),
                           .cell = sm_buffer_on(&job->budget) };
    return sm_osm_open_sorter(job, memory, &join->by_range, error);
}

void sm_osm_join_close(sm_osm_join *join)
{
    if (!join->job)
        return;
    sm_id_set_close(&join->requested, &join->job->budget);
    sm_sorter_close(join->by_range, false);
    sm_sorter_close(join->by_request, false);
    join->by_range = join->by_request = NULL;
    sm_buffer_free(&join->cell);
}

typedef struct {
    uint16_t slots[2 * SM_OSM_SPAN]; /* An open hash table by range: its newest cell, plus 1. */
    uint16_t cell_of[SM_OSM_SPAN];
    uint16_t first_of[SM_OSM_SPAN]; /* By cell: one of its ids. */
    uint32_t fill[SM_OSM_SPAN];     /* By cell: its count, and then where its next item goes. */
} packing;

static uint64_t range_of(const sm_osm_join *join, const uint8_t *ids, size_t index)
{
    return sm_load_u64(ids + 8 * index) >> join->range_bits;
}

/* Returns the number of cells. */
static size_t assign_cells(const sm_osm_join *join, const uint8_t *ids, size_t count, packing *p)
{
    size_t cells = 0, cell = 0;
    uint64_t range = UINT64_MAX;
    memset(p->slots, 0, sizeof p->slots);
    for (size_t i = 0; i < count; i++) {
        if (range_of(join, ids, i) != range || p->fill[cell] == CELL_ITEMS) {
            range = range_of(join, ids, i);
            size_t slot = (size_t)(range * 0x9E3779B97F4A7C15u >> 40) % SM_COUNT(p->slots);
            while (p->slots[slot] && range_of(join, ids, p->first_of[p->slots[slot] - 1]) != range)
                slot = (slot + 1) % SM_COUNT(p->slots);
            if (!p->slots[slot] || p->fill[p->slots[slot] - 1] == CELL_ITEMS) {
                p->first_of[cells] = (uint16_t)i;
                p->fill[cells] = 0;
                p->slots[slot] = (uint16_t)++cells;
            }
            cell = p->slots[slot] - 1u;
        }
        p->cell_of[i] = (uint16_t)cell;
        p->fill[cell]++;
    }
    return cells;
}

static void pack_span(const sm_osm_join *join, const uint8_t *ids, const uint8_t *locations, size_t first,
                      size_t count, packing *p, sm_buffer *out)
{
    size_t width = join->location_width, item = locations ? 4 + width : REQUEST_SIZE;
    size_t cells = assign_cells(join, ids, count, p), size = 0;
    uint8_t *start = sm_buffer_reserve(out, cells * CELL_START + count * item);
    if (!start)
        return;
    for (size_t cell = 0; cell < cells; cell++) {
        size_t bytes = p->fill[cell] * item;
        uint8_t *at = start + size;
        sm_store_u32(at, KEY_SIZE);
        sm_store_u32(at + 4, (uint32_t)(sizeof(uint64_t) + bytes));
        sm_store_u64(at + SM_RECORD_HEADER, __builtin_bswap64(range_of(join, ids, p->first_of[cell])));
        at[SM_RECORD_HEADER + 8] = !locations;
        sm_store_u64(at + SM_RECORD_HEADER + KEY_SIZE, locations ? NODES : first);
        p->fill[cell] = (uint32_t)(size + CELL_START);
        size += CELL_START + bytes;
    }
    for (size_t i = 0; i < count; i++) {
        uint8_t *at = start + p->fill[p->cell_of[i]];
        p->fill[p->cell_of[i]] += (uint32_t)item;
        sm_store_u32(at, sm_load_u32(ids + 8 * i) & ((1u << join->range_bits) - 1));
        if (!locations)
            sm_store_u16(at + 4, (uint16_t)i);
        else if (width == SM_OSM_NARROW_LOCATION)
            memcpy(at + 4, locations + i * width, SM_OSM_NARROW_LOCATION);
        else
            memcpy(at + 4, locations + i * width, width);
    }
    out->size += size;
}

void sm_osm_pack_cells(const sm_osm_join *join, sm_span ids, const uint8_t *locations, sm_buffer *scratch,
                       sm_buffer *cells)
{
    size_t count = ids.size / 8;
    packing *p = count ? (void *)sm_buffer_reserve(scratch, sizeof *p) : NULL;
    cells->failed |= count && !p;
    for (size_t first = 0; p && first < count; first += SM_OSM_SPAN)
        pack_span(join, ids.data + 8 * first, locations ? locations + first * join->location_width : NULL,
                  first, SM_MIN(count - first, SM_OSM_SPAN), p, cells);
    for (size_t i = 0; join->requested.bits && !locations && i < count; i++)
        sm_id_set_add(&join->requested, sm_load_i64(ids.data + 8 * i));
}

sm_status sm_osm_join_add(sm_osm_join *join, sm_buffer *cells, sm_error *error)
{
    SM_TRY(sm_buffer_status(cells, error));
    uint64_t base = join->requests;
    for (size_t at = 0, size; at < cells->size; at += size) {
        uint8_t *cell = cells->data + at, *span = cell + CELL_START - sizeof(uint64_t);
        size = SM_RECORD_HEADER + KEY_SIZE + sm_load_u32(cell + 4);
        if (sm_load_u64(span) != NODES) {
            sm_store_u64(span, base + sm_load_u64(span));
            join->requests += (size - CELL_START) / REQUEST_SIZE;
        }
        SM_TRY(sm_sorter_add_packed(join->by_range, (sm_span){ cell, size }, 1, NULL, error));
    }
    return SM_OK;
}

/* The nodes of one range. */
typedef struct {
    uint64_t range;
    uint8_t *is_set, *locations; /* The first has a bit for each. */
} range_table;

static inline void copy_location(uint8_t *to, const uint8_t *from, size_t width)
{
    memcpy(to, from, SM_OSM_NARROW_LOCATION);
    if (width != SM_OSM_NARROW_LOCATION)
        memcpy(to, from, sizeof(sm_osm_location));
}

static void store_nodes(const range_table *table, sm_span items, size_t width)
{
    for (const uint8_t *at = items.data; at < items.data + items.size; at += 4 + width) {
        size_t low = sm_load_u32(at);
        table->is_set[low / 8] |= (uint8_t)(1 << low % 8);
        copy_location(table->locations + low * width, at + 4, width);
    }
}

/* An answer's key is its span. Its payload has the u16 number and the location of each request. */
static sm_status answer(const sm_osm_join *join, const range_table *table, uint64_t span, sm_span items,
                        sm_error *error)
{
    uint8_t payload[CELL_ITEMS * (2 + sizeof(sm_osm_location))], *to = payload;
    uint8_t nowhere[sizeof(sm_osm_location)];
    size_t width = join->location_width;
    sm_osm_store_location(nowhere, (sm_osm_location){ SM_OSM_NOWHERE, 0 }, width);
    for (const uint8_t *at = items.data; at < items.data + items.size; at += REQUEST_SIZE, to += 2 + width) {
        size_t low = sm_load_u32(at);
        memcpy(to, at + 4, 2);
        copy_location(
            to + 2, table->is_set[low / 8] >> low % 8 & 1 ? table->locations + low * width : nowhere, width);
    }
    return sm_osm_add_keyed(join->by_request, span, (sm_span){ payload, (size_t)(to - payload) }, error);
}

static sm_status answer_all(sm_osm_join *join, range_table *table, sm_error *error)
{
    sm_buffer *cell = &join->cell;
    for (uint64_t answered = 0, cells = 0; answered < join->requests; cells++) {
        uint64_t range = sm_osm_next_key(join->by_range);
        SM_TRY(sm_sorter_take_next(join->by_range, cell, error));
        uint64_t span = sm_load_u64(cell->data);
        sm_span items = { cell->data + sizeof span, cell->size - sizeof span };
        if (range != table->range)
            memset(table->is_set, 0, (size_t)1 << (join->range_bits - 3));
        table->range = range;
        if (span == NODES) {
            store_nodes(table, items, join->location_width);
        } else {
            SM_TRY(answer(join, table, span, items, error));
            answered += items.size / REQUEST_SIZE;
        }
        if (cells % 256 == 0)
            SM_TRY(sm_job_progress(join->job, PHASE, 0, (double)answered / (double)join->requests, error));
    }
    return SM_OK;
}

static sm_status sort_answers(sm_osm_join *join, sm_error *error)
{
    sm_budget *budget = &join->job->budget;
    size_t ids = (size_t)1 << join->range_bits;
    SM_TRY(sm_sorter_finish(join->by_range, join->memory, NULL, error));
    /* These runs are merged in little memory, so they had better be few. The blocks' memory is free by now.
     */
    SM_TRY(sm_osm_open_sorter(join->job, 2 * join->memory, &join->by_request, error));
    uint8_t *memory = sm_alloc(budget, ids / 8 + ids * join->location_width);
    if (!memory)
        return sm_fail_memory(error);
    sm_status status =
        answer_all(join, &(range_table){ .is_set = memory, .locations = memory + ids / 8 }, error);
    sm_free(budget, memory);
    return status;
}

sm_status sm_osm_join_finish(sm_osm_join *join, sm_error *error)
{
    sm_id_set_close(&join->requested, &join->job->budget);
    if (join->requests)
        SM_TRY(sort_answers(join, error));
    sm_sorter_close(join->by_range, false);
    join->by_range = NULL;
    size_t memory = 4 * join->job->plan.piece_bytes;
    return join->requests ? sm_sorter_finish(join->by_request, memory, NULL, error) : SM_OK;
}

sm_status sm_osm_join_take(sm_osm_join *join, size_t count, uint8_t *locations, sm_error *error)
{
    size_t width = join->location_width;
    uint64_t first = join->taken;
    while (join->taken < first + count) {
        size_t span = (size_t)(sm_osm_next_key(join->by_request) - first);
        SM_TRY(sm_sorter_take_next(join->by_request, &join->cell, error));
        const uint8_t *end = join->cell.data + join->cell.size;
        for (const uint8_t *at = join->cell.data; at < end; at += 2 + width) {
            assert(span + sm_load_u16(at) < count);
            copy_location(locations + (span + sm_load_u16(at)) * width, at + 2, width);
        }
        join->taken += join->cell.size / (2 + width);
    }
    return SM_OK;
}
