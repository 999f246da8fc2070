#include "osm/join.h"

#define CELL_ITEMS 1024 /* The sorter is quickest with records far smaller than its memory. */
#define MOST_RANGE_BITS 19
#define PHASE "joining"

/* A cell is a record of the sorter's. Its key is its range, big-endian, and 1 for requests or 0 for nodes.
 * Its payload is this, and for each id a u32 of its low bits and either its location or its u16 number in the
 * span. */
typedef struct {
    uint64_t range;
    uint64_t span; /* The number of the span's first request, or NODES. */
} cell_head;

#define NODES UINT64_MAX
#define KEY_SIZE 9
#define CELL_START (SM_RECORD_HEADER + KEY_SIZE + sizeof(cell_head))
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
    *join = (sm_osm_join){ job, memory, location_width, SM_MIN(bits, MOST_RANGE_BITS), { 0 }, NULL, NULL, 0 };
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
        cell_head head = { range_of(join, ids, p->first_of[cell]), locations ? NODES : first };
        size_t bytes = p->fill[cell] * item;
        uint8_t *at = start + size;
        sm_store_u32(at, KEY_SIZE);
        sm_store_u32(at + 4, (uint32_t)(sizeof head + bytes));
        sm_store_u64(at + SM_RECORD_HEADER, __builtin_bswap64(head.range));
        at[SM_RECORD_HEADER + 8] = !locations;
        memcpy(at + SM_RECORD_HEADER + KEY_SIZE, &head, sizeof head);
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

/* An answer's key is its span. Its payload is that again, and for each request its u16 number and its
 * location.
 */
static sm_status answer(const sm_osm_join *join, const range_table *table, uint64_t span, sm_span items,
                        sm_error *error)
{
    uint8_t payload[sizeof span + CELL_ITEMS * (2 + sizeof(sm_osm_location))], *to = payload + sizeof span;
    uint8_t nowhere[sizeof(sm_osm_location)];
    size_t width = join->location_width;
    sm_osm_store_location(nowhere, (sm_osm_location){ SM_OSM_NOWHERE, 0 }, width);
    sm_store_u64(payload, __builtin_bswap64(span));
    for (const uint8_t *at = items.data; at < items.data + items.size; at += REQUEST_SIZE, to += 2 + width) {
        size_t low = sm_load_u32(at);
        memcpy(to, at + 4, 2);
        copy_location(
            to + 2, table->is_set[low / 8] >> low % 8 & 1 ? table->locations + low * width : nowhere, width);
    }
    return sm_sorter_add(join->by_request, (sm_span){ payload, sizeof span },
                         (sm_span){ payload, (size_t)(to - payload) }, error);
}

static sm_status answer_all(sm_osm_join *join, range_table *table, sm_buffer *cell, sm_error *error)
{
    for (uint64_t answered = 0, cells = 0; answered < join->requests; cells++) {
        cell_head head;
        SM_TRY(sm_sorter_take_next(join->by_range, cell, error));
        memcpy(&head, cell->data, sizeof head);
        sm_span items = { cell->data + sizeof head, cell->size - sizeof head };
        if (head.range != table->range)
            memset(table->is_set, 0, (size_t)1 << (join->range_bits - 3));
        table->range = head.range;
        if (head.span == NODES) {
            store_nodes(table, items, join->location_width);
        } else {
            SM_TRY(answer(join, table, head.span, items, error));
            answered += items.size / REQUEST_SIZE;
        }
        if (cells % 256 == 0)
            SM_TRY(
                sm_job_progress(join->job, PHASE, 0, (double)answered / (double)join->requests / 2, error));
    }
    return SM_OK;
}

static sm_status put_in_order(sm_osm_join *join, uint8_t *span, sm_buffer *cell, sm_spool *locations,
                              sm_error *error)
{
    size_t width = join->location_width;
    SM_TRY(sm_sorter_take_next(join->by_request, cell, error));
    while (cell->size) {
        uint64_t key = sm_load_u64(cell->data);
        size_t count = 0;
        while (cell->size && sm_load_u64(cell->data) == key) {
            for (const uint8_t *at = cell->data + sizeof key; at < cell->data + cell->size;
                 at += 2 + width, count++)
                copy_location(span + sm_load_u16(at) * width, at + 2, width);
            SM_TRY(sm_sorter_take_next(join->by_request, cell, error));
        }
        SM_TRY(sm_spool_append(locations, (sm_span){ span, count * width }, error));
        SM_TRY(sm_job_progress(join->job, PHASE, 0,
                               0.5 + (double)__builtin_bswap64(key) / (double)join->requests / 2, error));
    }
    return SM_OK;
}

static sm_status finish_with(sm_osm_join *join, uint8_t *memory, sm_buffer *cell, sm_spool *locations,
                             sm_error *error)
{
    range_table table = { 0, memory, memory + ((size_t)1 << (join->range_bits - 3)) };
    SM_TRY(sm_osm_open_sorter(join->job, join->memory, &join->by_request, error));
    SM_TRY(answer_all(join, &table, cell, error));
    sm_sorter_close(join->by_range, false);
    join->by_range = NULL;
    SM_TRY(sm_sorter_finish(join->by_request, SM_MAX(join->memory, 256 * SM_KIB), NULL, error));
    return put_in_order(join, memory, cell, locations, error);
}

sm_status sm_osm_join_finish(sm_osm_join *join, sm_spool *locations, sm_error *error)
{
    sm_budget *budget = &join->job->budget;
    size_t ids = SM_MAX((size_t)1 << join->range_bits, SM_OSM_SPAN);
    if (!join->requests)
        return SM_OK;
    sm_id_set_close(&join->requested, budget);
    SM_TRY(sm_sorter_finish(join->by_range, SM_MAX(join->memory, 256 * SM_KIB), NULL, error));
    uint8_t *memory = sm_alloc(budget, ids / 8 + ids * join->location_width);
    sm_buffer cell = sm_buffer_on(budget);
    sm_status status = memory ? finish_with(join, memory, &cell, locations, error) : sm_fail_memory(error);
    sm_buffer_free(&cell);
    sm_free(budget, memory);
    return status;
}
