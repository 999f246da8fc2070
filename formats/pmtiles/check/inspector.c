/* `info` and `verify` for anyone's archive. */
#include <inttypes.h>

#include "base/json.h"
#include "base/number.h"
#include "pmtiles/check/comparer.h"
#include "pmtiles/check/tile.h"
#include "pmtiles/pmtiles.h"

/* ---- Describing ---- */

static const char *tile_type_name(uint8_t type)
{
    static const char *const names[] = { "unknown", "mvt", "png", "jpeg", "webp", "avif", "mlt" };
    return names[type < SM_COUNT(names) ? type : 0];
}

/* Appends a JSON string as JSON, or as what it means, made safe for a terminal and padded to `width`. */
static void put_string(sm_span string, bool as_json, int width, sm_buffer *into)
{
    char safe[512];
    sm_buffer text = sm_buffer_on(into->budget);
    if (string.size)
        (void)sm_json_unquote(string, &text);
    if (as_json)
        sm_json_append_string(into, sm_buffer_span(&text));
    else
        sm_buffer_format(into, "%-*s", width, sm_printable(sm_buffer_span(&text), safe, sizeof safe));
    into->failed |= text.failed;
    sm_buffer_free(&text);
}

static void put_layer(sm_span layer, bool as_json, sm_buffer *into)
{
    sm_buffer_text(into, as_json ? "{\"name\":" : "Layer: ");
    put_string(sm_json_get(layer, "id"), as_json, 0, into);
    sm_buffer_text(into, as_json ? ",\"columns\":[" : "\n");
    const char *joint = "";
    for (sm_span fields = sm_json_get(layer, "fields"), name = { 0 }, type;
         sm_json_next(&fields, &name, &type);) {
        sm_buffer_format(into, "%s%s", joint, as_json ? "{\"name\":" : "  ");
        put_string(name, as_json, 28, into);
        sm_buffer_text(into, as_json ? ",\"type\":" : " ");
        put_string(type, as_json, 0, into);
        sm_buffer_text(into, as_json ? "}" : "\n");
        joint = as_json ? "," : "";
    }
    sm_buffer_text(into, as_json ? "]}" : "");
}

static void put_header(const sm_pmtiles_header *header, bool as_json, sm_buffer *into)
{
    sm_buffer_format(
        into,
        as_json ? ",\"tile_type\":\"%s\",\"tile_compression\":\"%s\",\"min_zoom\":%d,\"max_zoom\":%d,"
                  "\"tiles\":%" PRIu64 ",\"distinct_tiles\":%" PRIu64 ",\"extent\":["
                : "Tile type: %s\nTile compression: %s\nZooms: %d to %d\nTiles: %" PRIu64
                  "\nDistinct tiles: %" PRIu64 "\nExtent: ",
        tile_type_name(header->tile_type), sm_pmtiles_compression_name(header->tile_compression),
        header->min_zoom, header->max_zoom, header->tiles, header->blobs);
    const int32_t sides[] = { header->west, header->south, header->east, header->north };
    for (size_t i = 0; i < SM_COUNT(sides); i++) {
        sm_buffer_text(into, i ? "," : "");
        sm_buffer_double(into, sides[i] / SM_PMTILES_DEGREE);
    }
    sm_buffer_text(into, as_json ? "]" : "\n");
}

static void put_metadata(sm_span metadata, bool as_json, sm_buffer *into)
{
    char safe[512];
    sm_buffer_text(into, as_json ? ",\"layers\":[" : "");
    const char *joint = "";
    for (sm_span layers = sm_json_get(metadata, "vector_layers"), layer;
         sm_json_next(&layers, NULL, &layer);) {
        sm_buffer_text(into, joint);
        put_layer(layer, as_json, into);
        joint = as_json ? "," : "";
    }
    sm_buffer_text(into, as_json ? "]" : "");
    sm_span recorded = sm_json_get(metadata, "shapemill");
    if (recorded.size && as_json) {
        sm_buffer_text(into, ",\"recorded_options\":");
        sm_json_append_compact(into, recorded);
    } else if (recorded.size && memchr(recorded.data, ',', recorded.size)) { /* More than its version. */
        sm_buffer_format(into, "Recorded options: %s\n", sm_printable(recorded, safe, sizeof safe));
    }
}

static sm_status describe_archive(sm_pmtiles *archive, bool as_json, sm_buffer *into, sm_error *error)
{
    put_header(&archive->header, as_json, into);
    sm_status status = sm_pmtiles_load_metadata(archive, error);
    if (status == SM_ERROR_UNSUPPORTED) {
        sm_job_warn(archive->job, "%s: its layers are not listed, as %s", archive->file.path, error->cause);
        return SM_OK;
    }
    if (status == SM_OK)
        put_metadata(archive->metadata, as_json, into);
    return status;
}

static sm_status describe(sm_job *job, const char *path, bool as_json, sm_buffer *into, sm_error *error)
{
    sm_pmtiles archive;
    sm_status status = sm_pmtiles_open(&archive, job, path, error);
    if (status == SM_OK)
        status = describe_archive(&archive, as_json, into, error);
    return sm_pmtiles_close(&archive, status, error);
}

static sm_status read_provenance(sm_job *job, const char *path, sm_provenance *provenance, sm_error *error)
{
    sm_pmtiles archive;
    sm_span recorded, tables;
    double count;
    sm_status status = sm_pmtiles_open(&archive, job, path, error);
    if (status == SM_OK)
        status = sm_pmtiles_load_metadata(&archive, error);
    if (status == SM_OK && sm_json_member(archive.metadata, "shapemill", &recorded) &&
        sm_json_member(archive.metadata, "shapemill_tables", &tables) && sm_json_number(tables, &count) &&
        count >= 0 && count <= UINT32_MAX) {
        *provenance =
            (sm_provenance){ .recorded = sm_copy_text(&job->budget, recorded), .tables = (size_t)count };
        status = provenance->recorded ? SM_OK : sm_fail_memory(error);
    }
    return sm_pmtiles_close(&archive, status, error);
}

/* ---- Checking ---- */

typedef struct {
    sm_pmtiles archive;
    uint64_t tiles, entries, blobs, data_end;
    uint64_t features, tile_features;
} audit;

static sm_status count_feature(void *context, const sm_message_field *field, const sm_mvt_feature *feature,
                               sm_error *error)
{
    (void)field, (void)error;
    ((audit *)context)->tile_features += feature != NULL;
    return SM_OK;
}

static sm_status check_entry(void *context, const sm_pmtiles_entry *entry, sm_error *error)
{
    audit *all = context;
    const sm_pmtiles_header *header = &all->archive.header;
    uint32_t last_zoom = sm_tile_address_of(entry->id + entry->run - 1).zoom;
    if (entry->id < sm_tile_first_id(header->min_zoom) || last_zoom > header->max_zoom)
        return sm_fail(error, SM_ERROR_MISMATCH, NULL, "it has a tile outside the zooms that it declares");
    bool is_new = !header->is_clustered || entry->offset == all->data_end;
    if (!is_new && entry->offset + entry->size > all->data_end)
        return sm_fail(error, SM_ERROR_MISMATCH, NULL,
                       "it declares that its tiles are in order, but they are not");
    all->tiles += entry->run;
    all->entries++;
    all->blobs += is_new;
    all->data_end += is_new ? entry->size : 0;
    bool is_highest = last_zoom == header->max_zoom;
    if (header->tile_type != SM_PMTILES_MVT || (!is_new && !is_highest))
        return SM_OK;
    all->tile_features = 0;
    SM_TRY(sm_mvt_read(&all->archive, entry, count_feature, all, error));
    all->features += is_highest ? all->tile_features * entry->run : 0;
    return SM_OK;
}

static sm_status check_count(const char *name, uint64_t declared, uint64_t found, sm_error *error)
{
    if (!declared || declared == found)
        return SM_OK;
    return sm_fail(error, SM_ERROR_MISMATCH, NULL, "it declares %" PRIu64 " %s, but holds %" PRIu64, declared,
                   name, found);
}

static sm_status check_archive(audit *all, sm_error *error)
{
    const sm_pmtiles_header *header = &all->archive.header;
    if (header->root.offset + header->root.size > SM_PMTILES_FRONT)
        return sm_fail(error, SM_ERROR_DATA, NULL,
                       "its root directory does not end in the first 16,384 bytes");
    if (header->min_zoom > header->max_zoom || header->max_zoom > SM_PMTILES_LAST_ZOOM ||
        header->south > header->north)
        return sm_fail(error, SM_ERROR_DATA, NULL, "the zooms or the bounds in its header are impossible");
    SM_TRY(sm_pmtiles_load_metadata(&all->archive, error));
    if (header->tile_type == SM_PMTILES_MVT && !sm_json_get(all->archive.metadata, "vector_layers").size)
        return sm_fail(error, SM_ERROR_DATA, NULL, "its metadata lacks vector_layers");
    SM_TRY(sm_pmtiles_walk(&all->archive, check_entry, all, error));
    SM_TRY(check_count("tiles", header->tiles, all->tiles, error));
    SM_TRY(check_count("directory entries", header->entries, all->entries, error));
    return header->is_clustered ? check_count("distinct tiles", header->blobs, all->blobs, error) : SM_OK;
}

static sm_status check(sm_job *job, const char *path, uint64_t *features, sm_error *error)
{
    audit all = { 0 };
    sm_status status = sm_pmtiles_open(&all.archive, job, path, error);
    if (status == SM_OK)
        status = check_archive(&all, error);
    *features = all.features;
    return sm_pmtiles_close(&all.archive, status, error);
}

const sm_inspector_ops sm_pmtiles_inspector = {
    .describe = describe,
    .read_provenance = read_provenance,
    .check = check,
    .comparer = &sm_pmtiles_comparer,
};
