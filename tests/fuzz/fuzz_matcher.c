/* Any WKB that sm_wkb_import accepts must come back whole from the matcher. */
#include <stdlib.h>
#include <zstd.h>

#include "model/wkb.h"
#include "parquet/write/compressor.h"

static void round_trip(sm_job *job, sm_span page, bool has_lengths)
{
    sm_compressor compressor = sm_compressor_on(job);
    sm_buffer frame = sm_buffer_on(&job->budget);
    uint8_t *back = malloc(page.size);
    sm_error error;
    if (sm_compress_geometry_by(&compressor, &(sm_body){ .bytes = page, .has_lengths = has_lengths },
                                SM_MATCHED, &frame, &error) != SM_OK ||
        ZSTD_decompress(back, page.size, frame.data, frame.size) != page.size ||
        memcmp(back, page.data, page.size) != 0)
        abort();
    free(back);
    sm_buffer_free(&frame);
    sm_compressor_free(&compressor);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (size < 3)
        return 0;
    sm_job job = { .plan.layout_memory = 32 * SM_MIB };
    sm_buffer page = sm_buffer_on(&job.budget);
    sm_span rest = { data + 3, size - 3 };
    sm_error error;
    bool has_lengths = data[0] & 8;
    if (has_lengths)
        sm_buffer_u32(&page, 0);
    bool is_wkb = sm_wkb_import(rest, &page, NULL, &error) == SM_OK;
    if (!is_wkb)
        page.size = 0;
    else if (has_lengths)
        sm_store_u32(page.data, (uint32_t)page.size - 4);

    /* Otherwise the bytes are the vertices of lines. Slightly changed copies carry a page past a block. */
    uint32_t code = SM_WKB_LINESTRING + 1000u * (data[0] & 3);
    size_t copies = data[0] >= 0xF0 ? data[1] : 1, per_line = 1 + (size_t)data[2];
    for (size_t copy = 0; !is_wkb && copy < copies && page.size < SM_MIB; copy++) {
        sm_span left = rest, vertices;
        while (sm_span_take(&left, per_line, sm_wkb_stride(code), &vertices)) {
            if (has_lengths)
                sm_buffer_u32(&page, (uint32_t)(SM_WKB_HEADER + 4 + vertices.size));
            sm_buffer_byte(&page, 1);
            sm_buffer_u32(&page, code);
            sm_buffer_u32(&page, (uint32_t)per_line);
            sm_buffer_append(&page, vertices.data, vertices.size);
            for (size_t at = page.size - vertices.size; data[0] & 4 && at < page.size; at += 8)
                page.data[at] ^= (uint8_t)copy;
        }
    }
    if (page.size && page.size <= SM_MATCHER_MAX_PAGE)
        round_trip(&job, sm_buffer_span(&page), has_lengths);
    sm_buffer_free(&page);
    return 0;
}
