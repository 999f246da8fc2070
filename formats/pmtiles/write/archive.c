#include "pmtiles/write/archive.h"

#include "base/deflater.h"
#include "base/json.h"
#include "base/protobuf.h"
#include "pmtiles/options.h"

/* A root of this many entries fits the front of the file even if it does not compress. */
#define MOST_LEAVES 700
#define LEAST_LEAF_ENTRIES 4096
#define MOST_ROOT_TILES 16384 /* With more, a root that lists the tiles itself is not tried. */
#define LEAST_SPAN 1e-7       /* Of the bounds, in the world's square. Readers need them to have an area. */

typedef struct {
    sm_writer *writer;
    const sm_tile_store *store;
    const sm_file *file;
    sm_pmtiles_header header;
    sm_deflater *deflater;
    sm_journal_entry stored;
    sm_buffer plain, packed, leaf, root;
} completion;

static void put_number(sm_buffer *into, uint64_t number)
{
    uint8_t bytes[SM_VARINT_BYTES];
    sm_buffer_append(into, bytes, (size_t)(sm_put_varint(bytes, number) - bytes));
}

static sm_status pack(completion *done, sm_error *error)
{
    SM_TRY(sm_buffer_status(&done->plain, error));
    done->packed.size = 0;
    SM_TRY(sm_deflate_gzip(done->deflater, sm_buffer_span(&done->plain), &done->packed, error));
    done->plain.size = 0;
    return SM_OK;
}

static sm_status pack_directory(completion *done, const sm_buffer *list, sm_error *error)
{
    SM_TRY(sm_buffer_status(list, error));
    const sm_pmtiles_entry *entries = (const void *)list->data;
    size_t count = list->size / sizeof *entries;
    put_number(&done->plain, count);
    for (size_t i = 0; i < count; i++)
        put_number(&done->plain, entries[i].id - (i ? entries[i - 1].id : 0));
    for (size_t i = 0; i < count; i++)
        put_number(&done->plain, entries[i].run);
    for (size_t i = 0; i < count; i++)
        put_number(&done->plain, entries[i].size);
    for (size_t i = 0; i < count; i++) {
        bool follows = i && entries[i].offset == entries[i - 1].offset + entries[i - 1].size;
        put_number(&done->plain, follows ? 0 : entries[i].offset + 1);
    }
    return pack(done, error);
}

static sm_status write_leaf(completion *done, sm_error *error)
{
    sm_pmtiles_header *header = &done->header;
    SM_TRY(pack_directory(done, &done->leaf, error));
    sm_pmtiles_entry entry = { .id = sm_load_u64(done->leaf.data),
                               .offset = header->leaves.size,
                               .size = (uint32_t)done->packed.size };
    sm_buffer_append(&done->root, &entry, sizeof entry);
    done->leaf.size = 0;
    header->leaves.size += entry.size;
    return sm_file_write_at(done->file, header->leaves.offset + entry.offset, sm_buffer_span(&done->packed),
                            error);
}

/* Leaves the root in `packed`. */
static sm_status write_directories(completion *done, sm_error *error)
{
    uint64_t count = done->header.entries, leaf_entries = SM_MAX(count / MOST_LEAVES + 1, LEAST_LEAF_ENTRIES);
    bool may_fit_root = count <= MOST_ROOT_TILES;
    for (sm_span entries, entry;;) {
        SM_TRY(sm_tile_store_next(done->store, SM_STORED_ENTRIES, &done->stored, &entries, error));
        if (!entries.data)
            break;
        while (sm_span_take(&entries, 1, sizeof(sm_pmtiles_entry), &entry)) {
            sm_buffer_append(&done->leaf, entry.data, entry.size);
            if (!may_fit_root && done->leaf.size == leaf_entries * entry.size)
                SM_TRY(write_leaf(done, error));
        }
    }
    if (may_fit_root) {
        SM_TRY(pack_directory(done, &done->leaf, error));
        if (sizeof done->header + done->packed.size <= SM_PMTILES_FRONT)
            return SM_OK;
    }
    if (done->leaf.size || done->leaf.failed)
        SM_TRY(write_leaf(done, error));
    return pack_directory(done, &done->root, error);
}

static sm_status write_metadata(completion *done, sm_error *error)
{
    const sm_tile_store *store = done->store;
    const sm_write_request *request = &done->writer->request;
    sm_buffer *json = &done->plain;
    sm_buffer_text(json, "{\"name\":");
    sm_json_append_string(json, sm_span_of(sm_tile_store_layer(store, 0)->name));
    sm_buffer_text(json, ",\"type\":\"overlay\",\"generator\":\"shapemill\",\"vector_layers\":[");
    const char *joint = "";
    for (size_t i = 0; i < store->layer_count; i++) {
        const sm_tile_layer *layer = sm_tile_store_layer(store, i);
        if (!*layer->fields_json)
            continue;
        sm_buffer_format(json, "%s{\"id\":", joint);
        sm_json_append_string(json, sm_span_of(layer->name));
        sm_buffer_format(json, ",\"minzoom\":%d,\"maxzoom\":%d,\"fields\":%s}", done->header.min_zoom,
                         done->header.max_zoom, layer->fields_json);
        joint = ",";
    }
    sm_buffer_text(json, "],\"" SM_TILE_OPTIONS_KEY "\":");
    sm_tile_options_write(&done->writer->job->options, json);
    sm_buffer_format(json, ",\"shapemill_tables\":%zu,\"shapemill\":%s}",
                     request->table ? store->layer_count : 0, sm_tile_store_layer(store, 0)->recorded);
    SM_TRY(pack(done, error));
    done->header.metadata.size = done->packed.size;
    return sm_file_write_at(done->file, done->header.metadata.offset, sm_buffer_span(&done->packed), error);
}

static int32_t to_fixed(double degrees, double (*round_off)(double))
{
    return (int32_t)round_off(degrees * SM_PMTILES_DEGREE);
}

static void set_view(sm_pmtiles_header *header, const sm_tile_store *store)
{
    sm_box box = SM_EMPTY_BOX;
    for (size_t i = 0; i < store->layer_count; i++)
        sm_box_extend(&box, &sm_tile_store_layer(store, i)->statistics.box);
    double pad_x = box.xmax - box.xmin < LEAST_SPAN ? LEAST_SPAN : 0;
    double pad_y = box.ymax - box.ymin < LEAST_SPAN ? LEAST_SPAN : 0;
    box = (sm_box){ .xmin = SM_MAX(box.xmin - pad_x, 0),
                    .ymin = SM_MAX(box.ymin - pad_y, 0),
                    .xmax = SM_MIN(box.xmax + pad_x, 1),
                    .ymax = SM_MIN(box.ymax + pad_y, 1) };
    header->west = to_fixed(sm_tile_longitude(box.xmin), floor);
    header->east = to_fixed(sm_tile_longitude(box.xmax), ceil);
    header->south = to_fixed(sm_tile_latitude(box.ymax), floor);
    header->north = to_fixed(sm_tile_latitude(box.ymin), ceil);
    header->view_longitude = to_fixed(sm_tile_longitude((box.xmin + box.xmax) / 2), rint);
    header->view_latitude = to_fixed(sm_tile_latitude((box.ymin + box.ymax) / 2), rint);
    double zoom = -log2(SM_MAX(box.xmax - box.xmin, box.ymax - box.ymin));
    header->view_zoom = (uint8_t)SM_MIN(SM_MAX(zoom, header->min_zoom), header->max_zoom);
}

static sm_status complete(completion *done, sm_error *error)
{
    const sm_stored_zoom *lowest = done->store->zooms, *highest = lowest + done->store->zoom_count - 1;
    assert(highest->totals.tiles);
    while (!lowest->totals.tiles)
        lowest++;
    sm_pmtiles_header *header = &done->header;
    *header = (sm_pmtiles_header){ .root.offset = sizeof *header,
                                   .metadata.offset = SM_PMTILES_FRONT + highest->totals.size,
                                   .data = { .offset = SM_PMTILES_FRONT, .size = highest->totals.size },
                                   .tiles = highest->totals.tiles,
                                   .entries = highest->totals.entries,
                                   .blobs = highest->totals.blobs,
                                   .is_clustered = true,
                                   .inner_compression = SM_PMTILES_GZIP,
                                   .tile_compression = SM_PMTILES_GZIP,
                                   .tile_type = SM_PMTILES_MVT,
                                   .min_zoom = (uint8_t)lowest->summary.zoom,
                                   .max_zoom = (uint8_t)highest->summary.zoom };
    memcpy(header->magic, SM_PMTILES_MAGIC, sizeof header->magic);
    set_view(header, done->store);
    SM_TRY(write_metadata(done, error));
    header->leaves.offset = header->metadata.offset + header->metadata.size;
    SM_TRY(write_directories(done, error));
    header->root.size = done->packed.size;
    assert(sizeof *header + header->root.size <= SM_PMTILES_FRONT);
    done->writer->bytes_out = header->leaves.offset + header->leaves.size;
    SM_TRY(sm_file_truncate(done->file, done->writer->bytes_out, error));
    SM_TRY(sm_file_write_at(done->file, sizeof *header, sm_buffer_span(&done->packed), error));
    SM_TRY(sm_file_write_at(done->file, 0, (sm_span){ (const uint8_t *)header, sizeof *header }, error));
    return sm_file_sync(done->file, error);
}

sm_status sm_pmtiles_complete(sm_writer *writer, const sm_tile_store *store, const sm_file *file,
                              sm_error *error)
{
    completion done = { .writer = writer, .store = store, .file = file };
    done.stored.payload = done.plain = done.packed = done.leaf = done.root = sm_buffer_on(store->budget);
    done.deflater = sm_deflater_new(store->budget);
    sm_status status = done.deflater ? complete(&done, error) : sm_fail_memory(error);
    sm_deflater_free(done.deflater);
    sm_buffer_free(&done.stored.payload);
    sm_buffer_free(&done.plain);
    sm_buffer_free(&done.packed);
    sm_buffer_free(&done.leaf);
    sm_buffer_free(&done.root);
    return status;
}
