/* The first claim has the file read and joined onto disk. Pieces are then cut from that. */
#include "osm/decode.h"
#include "osm/osm.h"
#include "osm/passes.h"

typedef struct {
    sm_reader base;
    sm_file file;
    sm_osm_scan scan; /* What the passes start from. */
    sm_osm_passes passes;
    uint64_t offset, rows; /* That pieces have taken. */
} osm_reader;

static sm_status read_header(osm_reader *reader, sm_error *error)
{
    sm_osm_blob blob;
    sm_osm_unpacker unpacker = sm_osm_unpacker_on(reader->base.job, reader->base.job->plan.piece_bytes);
    sm_span content;
    SM_TRY(sm_osm_blob_at(&reader->file, 0, &blob, error));
    sm_status status = sm_osm_unpack(&unpacker, &blob, &content, error);
    if (status == SM_OK)
        status =
            sm_osm_check_header(&reader->file, &blob, content, &reader->scan.has_locations_on_ways, error);
    sm_osm_unpacker_free(&unpacker);
    return status;
}

static sm_status declare_fields(sm_reader *reader, const sm_read_request *request, sm_error *error)
{
    static const sm_field fields[] = {
        { .name = "osm_type", .type = SM_TYPE_TEXT, .origin = SM_OSM_TYPE },
        { .name = "osm_id", .type = SM_TYPE_INT64, .origin = SM_OSM_ID },
        { .name = "osm_version", .type = SM_TYPE_INT32, .origin = SM_OSM_VERSION },
        { .name = "osm_timestamp",
          .type = SM_TYPE_TIMESTAMP,
          .origin = SM_OSM_TIMESTAMP,
          .scale = 3,
          .is_utc = true },
        { .name = "tags", .type = SM_TYPE_MAP, .origin = SM_OSM_TAGS },
    };
    const sm_options *options = &reader->job->options;
    for (size_t i = 0; i < SM_COUNT(fields); i++) {
        sm_field field = fields[i];
        sm_span name = sm_span_of(field.name);
        bool is_metadata = field.origin >= SM_OSM_VERSION;
        if ((is_metadata && !sm_request_names(request, field.name)) ||
            (field.origin == SM_OSM_TAGS && sm_list_has(options->rest_as_map, name)))
            continue;
        field.is_peeked = is_metadata && options->where && !sm_list_has(options->partition_by, name);
        SM_TRY(sm_schema_append(&reader->schema, &field, error));
    }
    return SM_OK;
}

static sm_status open_reader(sm_reader *base, const sm_read_request *request, sm_error *error)
{
    osm_reader *reader = (osm_reader *)base;
    SM_TRY(sm_dataset_open_file(request->dataset, base->job, &reader->file, error));
    if (reader->file.is_stream)
        return sm_fail(
            error, SM_ERROR_UNSUPPORTED, base->path,
            "OpenStreetMap PBF is read three times, so it cannot come from a pipe; save it to a file first");
    reader->scan = (sm_osm_scan){ .reader = base, .file = &reader->file };
    SM_TRY(read_header(reader, error));
    base->has_open_schema = base->schema.has_geometry = true;
    SM_TRY(sm_crs_from_code(base->job, "EPSG:4326", &base->schema.crs, error));
    return declare_fields(base, request, error);
}

static sm_status prepare_segment(osm_reader *reader, sm_error *error)
{
    sm_osm_passes *passes = &reader->passes;
    while (!passes->is_complete && (!passes->is_lazy || passes->records.size == reader->offset))
        SM_TRY(sm_osm_passes_advance(passes, error));
    return SM_OK;
}

/* Fills the piece with segments, and says how many locations they take. */
static sm_status take_segments(osm_reader *reader, sm_osm_piece *piece, uint64_t *vertices, sm_error *error)
{
    sm_job *job = reader->base.job;
    const sm_spool *records = &reader->passes.records;
    for (piece->rows = 0; piece->base.bytes < job->plan.piece_bytes / 2;) {
        sm_osm_segment_head head;
        SM_TRY(prepare_segment(reader, error));
        if (reader->offset == records->size)
            break;
        SM_TRY(sm_spool_read(records, reader->offset, &head, sizeof head, error));
        reader->rows += head.rows + head.filtered;
        if (head.last_cost > job->plan.piece_bytes)
            sm_job_note_feature(job, head.last_cost, reader->rows);
        size_t size = sizeof head + (size_t)head.size;
        uint8_t *to = sm_buffer_reserve(&piece->segments, size);
        if (!to)
            return sm_fail_memory(error);
        SM_TRY(sm_spool_read(records, reader->offset, to, size, error));
        reader->offset += size;
        piece->segments.size += size;
        piece->base.bytes += head.cost;
        piece->rows += (size_t)head.rows;
        *vertices += head.vertices;
    }
    return SM_OK;
}

static sm_status claim(sm_reader *base, sm_piece *base_piece, sm_error *error)
{
    osm_reader *reader = (osm_reader *)base;
    sm_osm_piece *piece = (sm_osm_piece *)base_piece;
    sm_osm_passes *passes = &reader->passes;
    if (!passes->scan.reader)
        SM_TRY(sm_osm_passes_open(passes, &reader->scan, error));
    piece->segments.budget = piece->locations.budget = piece->tags.budget = piece->xy.budget =
        &base->job->budget;
    sm_buffer_reset(&piece->segments, base->job->plan.piece_bytes);
    sm_buffer_reset(&piece->locations, base->job->plan.piece_bytes);
    piece->rows_before = reader->rows;
    uint64_t vertices = 0;
    SM_TRY(take_segments(reader, piece, &vertices, error));
    base_piece->at_end = !piece->segments.size;
    base_piece->record = piece->rows_before + 1;
    if (passes->is_complete && !base_piece->at_end)
        base_piece->fraction = (double)reader->offset / (double)passes->records.size;

    piece->location_width = passes->scan.join.location_width;
    uint64_t size = vertices * piece->location_width;
    if (size > SIZE_MAX / 2 || !sm_buffer_reserve(&piece->locations, (size_t)size))
        return sm_fail_memory(error);
    return sm_osm_passes_take_locations(passes, (size_t)vertices, piece->locations.data, error);
}

static void free_piece(sm_reader *base, sm_piece *base_piece)
{
    sm_osm_piece *piece = (sm_osm_piece *)base_piece;
    sm_buffer_free(&piece->segments);
    sm_buffer_free(&piece->tags);
    sm_buffer_free(&piece->locations);
    sm_buffer_free(&piece->xy);
    sm_osm_rings_reset(&piece->rings, &base->job->budget, 0);
}

static void close_reader(sm_reader *base)
{
    osm_reader *reader = (osm_reader *)base;
    sm_osm_passes_close(&reader->passes);
    sm_file_close(&reader->file);
}

const sm_reader_ops sm_osm_reader = {
    .reader_size = sizeof(osm_reader),
    .piece_size = sizeof(sm_osm_piece),
    .open = open_reader,
    .claim = claim,
    .decode = sm_osm_decode,
    .free_piece = free_piece,
    .close = close_reader,
};
