#include "parquet/read/describe.h"

#include <inttypes.h>

#include "base/decompress.h"
#include "base/json.h"
#include "base/number.h"
#include "parquet/read/prune.h"

/* Spark 3.5 and fastparquet fail on these, or return wrong values. */
#define HAZARDOUS_ENCODINGS                                                                                  \
    (1u << SM_PQ_DELTA_LENGTH_BYTE_ARRAY | 1u << SM_PQ_DELTA_BYTE_ARRAY | 1u << SM_PQ_BYTE_STREAM_SPLIT)

typedef struct {
    uint64_t bytes, uncompressed_bytes;
    uint32_t codec, encodings;
} leaf_totals;

typedef struct {
    const sm_pqr_footer *footer;
    const sm_pqr_layout *layout;
    const sm_pqr_geo *geo;
    sm_thrift_in in;
    sm_pqr_group group;
    leaf_totals *totals;
    uint64_t largest_group;
    sm_box extent;            /* Of the row groups that have a box. */
    double bytes, bytes_read; /* The second is the mean over all places of a query. */
    double share_read;
    bool has_structs;
} summary;

static const char *const encoding_names[] = {
    "plain", NULL,           "dictionary",   "rle",        "bit_packed",
    "delta", "delta_length", "delta_prefix", "dictionary", "byte_stream_split"
};

static sm_status begin_summary(summary *sum, sm_pqr_opened opened, sm_error *error)
{
    sm_budget *budget = opened.file->budget;
    size_t leaves = opened.layout->leaf_count;
    *sum = (summary){ .footer = opened.footer,
                      .layout = opened.layout,
                      .geo = opened.geo,
                      .in = sm_thrift_in_on(opened.file, SM_PQR_FOOTER_REACH),
                      .group = { .chunk_count = leaves, .bounds = sm_buffer_on(budget) },
                      .extent = SM_EMPTY_BOX };
    for (size_t i = 0; i < opened.layout->column_count; i++) {
        const sm_pqr_column *column = &opened.layout->columns[i];
        sum->has_structs |= column->is_member && !sm_pqr_geo_owns(opened.geo, column);
    }
    sum->group.chunks = sm_alloc_array(budget, leaves + 1, sizeof *sum->group.chunks);
    sum->totals = sm_alloc_array(budget, leaves + 1, sizeof *sum->totals);
    return sum->group.chunks && sum->totals ? SM_OK : sm_fail_memory(error);
}

static void end_summary(summary *sum)
{
    sm_budget *budget = sum->group.bounds.budget;
    sm_free(budget, sum->totals);
    sm_free(budget, sum->group.chunks);
    sm_buffer_free(&sum->group.bounds);
    sm_thrift_in_free(&sum->in);
}

static sm_row_group outline_group(const summary *sum)
{
    const sm_pqr_group *group = &sum->group;
    sm_row_group outline = { .index = group->number - 1,
                             .count = sum->footer->group_count,
                             .rows = group->rows,
                             .has_covering = sum->geo->box_is_declared,
                             .has_structs = sum->has_structs,
                             .hazards = sum->geo->coordinates_code ? SM_HAZARD_GEOARROW : 0 };
    for (size_t i = 0; i < group->chunk_count; i++) {
        outline.bytes += group->chunks[i].size;
        outline.uncompressed_bytes += group->chunks[i].uncompressed_size;
        outline.hazards |= group->chunks[i].encodings & HAZARDOUS_ENCODINGS ? SM_HAZARD_ENCODING : 0;
        outline.hazards |=
            sm_pqr_is_native_geometry(sum->layout->leaves[i].element) ? SM_HAZARD_NATIVE_TYPE : 0;
    }
    if (!sm_pqr_group_box(sum->geo, sum->layout, group, &outline.box))
        outline.box = SM_EMPTY_BOX;
    return outline;
}

static sm_status visit_groups(summary *sum, sm_row_group_visitor *visit, void *context, sm_error *error)
{
    for (sm_pqr_group_rewind(&sum->group); sum->group.number < sum->footer->group_count;) {
        SM_TRY(sm_pqr_group_next(&sum->in, sum->footer, &sum->group, error));
        sm_row_group outline = outline_group(sum);
        SM_TRY(visit(context, &outline, error));
    }
    return SM_OK;
}

static sm_status add_up(void *context, const sm_row_group *group, sm_error *error)
{
    (void)error;
    summary *sum = context;
    sum->largest_group = SM_MAX(sum->largest_group, group->rows);
    sm_box_extend(&sum->extent, &group->box);
    for (size_t i = 0; i < sum->group.chunk_count; i++) {
        const sm_pqr_chunk *chunk = &sum->group.chunks[i];
        sum->totals[i].bytes += chunk->size;
        sum->totals[i].uncompressed_bytes += chunk->uncompressed_size;
        sum->totals[i].codec = chunk->codec;
        sum->totals[i].encodings |= chunk->encodings;
    }
    return SM_OK;
}

static sm_status judge_pruning(void *context, const sm_row_group *group, sm_error *error)
{
    (void)error;
    summary *sum = context;
    sum->bytes += (double)group->bytes;
    sum->bytes_read += (double)group->bytes * sm_query_chance(&group->box, &sum->extent);
    return SM_OK;
}

static void put_encodings(uint32_t encodings, const char *quote, sm_buffer *into)
{
    const char *separator = "";
    if (encodings >> SM_PQ_RLE_DICTIONARY & 1)
        encodings &= ~((uint32_t)1 << SM_PQ_PLAIN_DICTIONARY);
    for (size_t i = 0; i < SM_COUNT(encoding_names); i++) {
        if (encodings >> i & 1 && encoding_names[i]) {
            sm_buffer_format(into, "%s%s%s%s", separator, quote, encoding_names[i], quote);
            separator = ",";
        }
    }
}

static void put_optional(const char *key, const char *text, sm_buffer *into)
{
    sm_buffer_format(into, ",\"%s\":", key);
    if (text && text[0])
        sm_json_append_string(into, sm_span_of(text));
    else
        sm_buffer_text(into, "null");
}

static void put_json(const summary *sum, sm_buffer *into)
{
    const sm_pqr_layout *layout = sum->layout;
    put_optional("created_by", sum->footer->created_by, into);
    put_optional("geoparquet_version", sum->geo->version, into);
    sm_buffer_format(into,
                     ",\"row_groups\":%" PRIu32 ",\"largest_row_group\":%" PRIu64
                     ",\"has_box_statistics\":%s,\"query_read_share\":",
                     sum->footer->group_count, sum->largest_group,
                     sm_box_is_empty(&sum->extent) ? "false" : "true");
    sm_buffer_double(into, sum->share_read);
    sm_buffer_text(into, ",\"storage\":[");
    for (size_t i = 0; i < layout->leaf_count; i++) {
        const leaf_totals *totals = &sum->totals[i];
        sm_buffer_text(into, i ? ",{\"column\":" : "{\"column\":");
        sm_json_append_string(into, sm_span_of(layout->leaves[i].name));
        sm_buffer_format(into,
                         ",\"bytes\":%" PRIu64 ",\"uncompressed_bytes\":%" PRIu64
                         ",\"codec\":\"%s\",\"encodings\":[",
                         totals->bytes, totals->uncompressed_bytes, sm_codec_name(totals->codec));
        put_encodings(totals->encodings, "\"", into);
        sm_buffer_text(into, "]}");
    }
    sm_buffer_text(into, "],\"unsupported_columns\":[");
    const char *separator = "";
    for (size_t i = 0; i < layout->column_count; i++) {
        if (layout->columns[i].obstacle && !sm_pqr_geo_owns(sum->geo, &layout->columns[i])) {
            sm_buffer_text(into, separator);
            sm_json_append_string(into, sm_span_of(layout->columns[i].name));
            separator = ",";
        }
    }
    sm_buffer_text(into, "]");
}

static void put_text(const summary *sum, sm_buffer *into)
{
    const sm_pqr_layout *layout = sum->layout;
    unsigned per_mille = (unsigned)lround(sum->share_read * 1000);
    if (sum->footer->created_by)
        sm_buffer_format(into, "Written by: %s\n", SM_EXCERPT(sm_span_of(sum->footer->created_by)));
    if (sum->geo->version[0])
        sm_buffer_format(into, "GeoParquet: %s\n", sum->geo->version);
    sm_buffer_format(into, "Row groups: %" PRIu32 ", of up to %" PRIu64 " rows\n", sum->footer->group_count,
                     sum->largest_group);
    if (!sm_box_is_empty(&sum->extent))
        sm_buffer_format(into, "Pruning: a query for 0.25%% of the extent reads %u.%u%% of the file\n",
                         per_mille / 10, per_mille % 10);
    else if (sum->geo->leaf_count && sum->footer->rows)
        sm_buffer_text(into, "Pruning: none, as the row groups have no boxes\n");
    sm_buffer_format(into, "Storage:\n  %-28s %14s %14s  %s\n", "column", "bytes", "uncompressed",
                     "codec, encodings");
    for (size_t i = 0; i < layout->leaf_count; i++) {
        const leaf_totals *totals = &sum->totals[i];
        sm_buffer_format(into, "  %-28s %14" PRIu64 " %14" PRIu64 "  %s ",
                         SM_EXCERPT(sm_span_of(layout->leaves[i].name)), totals->bytes,
                         totals->uncompressed_bytes, sm_codec_name(totals->codec));
        put_encodings(totals->encodings, "", into);
        sm_buffer_text(into, "\n");
    }
    for (size_t i = 0; i < layout->column_count; i++)
        if (layout->columns[i].obstacle && !sm_pqr_geo_owns(sum->geo, &layout->columns[i]))
            sm_buffer_format(into,
                             "Column %s is %s, which convert cannot carry: leave it out with --exclude.\n",
                             SM_EXCERPT(sm_span_of(layout->columns[i].name)), layout->columns[i].obstacle);
}

sm_status sm_pqr_describe(sm_pqr_opened opened, bool as_json, sm_buffer *into, sm_error *error)
{
    summary sum;
    sm_status status = begin_summary(&sum, opened, error);
    if (status == SM_OK)
        status = visit_groups(&sum, add_up, &sum, error);
    if (status == SM_OK)
        status = visit_groups(&sum, judge_pruning, &sum, error);
    if (status == SM_OK) {
        sum.share_read = sum.bytes > 0 ? round(sum.bytes_read / sum.bytes * 1000) / 1000 : 1;
        (as_json ? put_json : put_text)(&sum, into);
        status = sm_buffer_status(into, error);
    }
    end_summary(&sum);
    return status;
}

sm_status sm_pqr_list_row_groups(sm_pqr_opened opened, sm_row_group_visitor *visit, void *context,
                                 sm_error *error)
{
    summary sum;
    sm_status status = begin_summary(&sum, opened, error);
    if (status == SM_OK)
        status = visit_groups(&sum, visit, context, error);
    end_summary(&sum);
    return status;
}
