#include "parquet/read/describe.h"

#include <inttypes.h>

#include "base/json.h"
#include "base/number.h"
#include "parquet/read/codec.h"
#include "parquet/read/prune.h"

/* The query that pruning is judged by spans this share of the extent on each axis. */
#define QUERY_SIDE 0.05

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
    sm_box extent;     /* Of the row groups that have a box. */
    double share_read; /* The mean over all places of that query. */
} summary;

static const char *const encoding_names[] = {
    "plain", NULL,           "dictionary",   "rle",        "bit_packed",
    "delta", "delta_length", "delta_prefix", "dictionary", "byte_stream_split"
};

static sm_status add_up(summary *sum, sm_error *error)
{
    sm_pqr_group *group = &sum->group;
    while (group->number < sum->footer->group_count) {
        SM_TRY(sm_pqr_group_next(&sum->in, sum->footer, group, error));
        sum->largest_group = SM_MAX(sum->largest_group, group->rows);
        for (size_t i = 0; i < group->chunk_count; i++) {
            const sm_pqr_chunk *chunk = &group->chunks[i];
            sum->totals[i].bytes += chunk->size;
            sum->totals[i].uncompressed_bytes += chunk->uncompressed_size;
            sum->totals[i].codec = chunk->codec;
            sum->totals[i].encodings |= chunk->encodings;
        }
        sm_box box;
        if (sm_pqr_group_box(sum->geo, sum->layout, group, &box))
            sm_box_extend(&sum->extent, &box);
    }
    return SM_OK;
}

/* The chance that a query centred anywhere from `low` to `high` meets the range from `from` to `to`. */
static double chance_to_meet(double from, double to, double low, double high)
{
    double span = high - low, reach = span * QUERY_SIDE / 2;
    double chance = (SM_MIN(to + reach, high) - SM_MAX(from - reach, low)) / span;
    return isfinite(chance) ? chance : 1;
}

static sm_status judge_pruning(summary *sum, sm_error *error)
{
    sm_pqr_group *group = &sum->group;
    const sm_box *all = &sum->extent;
    double bytes = 0, bytes_read = 0;
    for (sm_pqr_group_rewind(group); group->number < sum->footer->group_count;) {
        SM_TRY(sm_pqr_group_next(&sum->in, sum->footer, group, error));
        double size = 0, chance = 1;
        for (size_t i = 0; i < group->chunk_count; i++)
            size += (double)group->chunks[i].size;
        sm_box box;
        if (sm_pqr_group_box(sum->geo, sum->layout, group, &box))
            chance = chance_to_meet(box.xmin, box.xmax, all->xmin, all->xmax) *
                     chance_to_meet(box.ymin, box.ymax, all->ymin, all->ymax);
        bytes += size;
        bytes_read += size * chance;
    }
    sum->share_read = bytes > 0 ? round(bytes_read / bytes * 1000) / 1000 : 1;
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
                         totals->bytes, totals->uncompressed_bytes, sm_pqr_codec_name(totals->codec));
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
        sm_buffer_format(into, "Pruning: a query for 0.25%% of the extent reads %u.%u%% of the file%s\n",
                         per_mille / 10, per_mille % 10,
                         per_mille > 500 && sum->footer->group_count > 4 ? "; --sort hilbert would cut that"
                                                                         : "");
    else if (sum->geo->leaf_count && sum->footer->rows)
        sm_buffer_text(into, "Pruning: none, as the row groups have no boxes\n");
    sm_buffer_format(into, "Storage:\n  %-28s %14s %14s  %s\n", "column", "bytes", "uncompressed",
                     "codec, encodings");
    for (size_t i = 0; i < layout->leaf_count; i++) {
        const leaf_totals *totals = &sum->totals[i];
        sm_buffer_format(into, "  %-28s %14" PRIu64 " %14" PRIu64 "  %s ",
                         SM_EXCERPT(sm_span_of(layout->leaves[i].name)), totals->bytes,
                         totals->uncompressed_bytes, sm_pqr_codec_name(totals->codec));
        put_encodings(totals->encodings, "", into);
        sm_buffer_text(into, "\n");
    }
    for (size_t i = 0; i < layout->column_count; i++)
        if (layout->columns[i].obstacle && !sm_pqr_geo_owns(sum->geo, &layout->columns[i]))
            sm_buffer_format(into,
                             "Column %s is %s, which convert cannot carry: leave it out with --columns.\n",
                             SM_EXCERPT(sm_span_of(layout->columns[i].name)), layout->columns[i].obstacle);
}

sm_status sm_pqr_describe(const sm_file *file, const sm_pqr_footer *footer, const sm_pqr_layout *layout,
                          const sm_pqr_geo *geo, bool as_json, sm_buffer *into, sm_error *error)
{
    sm_budget *budget = file->budget;
    summary sum = { .footer = footer,
                    .layout = layout,
                    .geo = geo,
                    .in = sm_thrift_in_on(file, SM_PQR_FOOTER_REACH),
                    .group = { .chunk_count = layout->leaf_count, .bounds = sm_buffer_on(budget) },
                    .extent = SM_EMPTY_BOX };
    sum.group.chunks = sm_alloc_array(budget, layout->leaf_count + 1, sizeof *sum.group.chunks);
    sum.totals = sm_alloc_array(budget, layout->leaf_count + 1, sizeof *sum.totals);
    sm_status status = sum.group.chunks && sum.totals ? add_up(&sum, error) : sm_fail_memory(error);
    if (status == SM_OK)
        status = judge_pruning(&sum, error);
    if (status == SM_OK) {
        (as_json ? put_json : put_text)(&sum, into);
        status = sm_buffer_status(into, error);
    }
    sm_free(budget, sum.totals);
    sm_free(budget, sum.group.chunks);
    sm_buffer_free(&sum.group.bounds);
    sm_thrift_in_free(&sum.in);
    return status;
}
