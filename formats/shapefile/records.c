#include "shapefile/records.h"

/* A record up to this size is fetched whole for its box, so that a scan of boxes counts as reading in order.
 */
#define FETCHED_WHOLE (64 * SM_KIB)
#define FETCH_AHEAD (2 * SM_KIB) /* The processor's own prefetching stops at each page. */

sm_status sm_shp_records_open(sm_shp_records *records, sm_shp_layer *layer, sm_error *error)
{
    sm_member *files = layer->set.files;
    SM_TRY(sm_member_unpack(&files[SM_SHP], error));
    SM_TRY(sm_member_unpack(&files[SM_SHX], error));
    records->index = &layer->index;
    records->bytes.file = &files[SM_SHP].file;
    return SM_OK;
}

/* Views up to `most` bytes of a record. A null shape may have none. */
static inline sm_status view(sm_shp_records *records, uint64_t index, size_t most, sm_span *record,
                             sm_error *error)
{
    sm_span entries;
    SM_TRY(sm_shp_index_view(records->index, index, &entries, error));
    sm_shp_entry entry = sm_shp_entry_of(entries.data, records->bytes.file->size);
    if (entry.size < SM_SHP_RECORD_HEADER) {
        const char *fault = sm_shp_entry_fault(entry.size);
        *record = (sm_span){ 0 };
        return fault ? sm_fail(error, SM_ERROR_DATA, NULL, "%s", fault) : SM_OK;
    }
    SM_TRY(sm_read_ahead_view(&records->bytes, entry.offset, SM_MIN(entry.size, most), record, error));
    __builtin_prefetch((const void *)((uintptr_t)record->data + FETCH_AHEAD));
    return SM_OK;
}

sm_status sm_shp_records_read(sm_shp_records *records, uint64_t index, sm_shp_shape *shape, sm_box *box,
                              sm_error *error)
{
    sm_span record;
    SM_TRY(view(records, index, SIZE_MAX, &record, error));
    /* If the file has shrunk, the fault comes here under the guard, and not when the caller reads the points.
     */
    if (record.size)
        (void)*(const volatile uint8_t *)&record.data[record.size - 1];
    if (!sm_shp_stored_box(record, box))
        *box = SM_SHP_NO_BOX;
    return sm_shp_shape_parse(record, shape, error);
}

sm_status sm_shp_records_box(sm_shp_records *records, uint64_t index, sm_box *box, sm_error *error)
{
    sm_span record;
    sm_shp_shape shape;
    SM_TRY(view(records, index, FETCHED_WHOLE, &record, error));
    /* With no box it is either null or damaged, which parsing tells apart. */
    return sm_shp_stored_box(record, box) ? SM_OK : sm_shp_records_read(records, index, &shape, box, error);
}
