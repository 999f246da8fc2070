#include "parquet/write/page.h"

#include "base/crc32.h"
#include "parquet/write/encodings.h"
#include "parquet/write/thrift.h"

/* How many values are tried both ways where the better encoding cannot be told by looking. */
#define SAMPLE_VALUES 512

/* fastparquet reads wrong values from any wider miniblock. */
#define PORTABLE_DELTA_BITS 28

sm_page sm_page_on(sm_budget *budget, const sm_leaf *leaf)
{
    sm_buffer empty = sm_buffer_on(budget);
    return (sm_page){ .leaf = leaf, .levels = empty, .repeats = empty, .lengths = empty, .values = empty };
}

size_t sm_page_size(const sm_page *page)
{
    return page->levels.size + page->repeats.size + page->lengths.size + page->values.size;
}

void sm_page_reset(sm_page *page, size_t keep)
{
    page->rows = page->value_count = 0;
    sm_buffer_reset(&page->levels, keep);
    sm_buffer_reset(&page->repeats, keep);
    sm_buffer_reset(&page->lengths, keep);
    sm_buffer_reset(&page->values, keep);
}

sm_status sm_page_status(const sm_page *page, sm_error *error)
{
    return page->levels.failed || page->repeats.failed || page->lengths.failed || page->values.failed
               ? sm_fail_memory(error)
               : SM_OK;
}

size_t sm_page_value_count(const sm_page *page)
{
    const sm_leaf *leaf = page->leaf;
    if (page->kind == SM_PAGE_INDEXES)
        return page->values.size / 2;
    if (leaf->width)
        return (page->values.size - leaf->headroom) / leaf->width;
    return leaf->headroom ? page->value_count : page->lengths.size / 4;
}

/* A page's body while it is being built. */
typedef struct {
    const sm_layout *layout;
    sm_page_encoder *encoder;
    sm_page *page;
    size_t count;
    sm_buffer *out;
    sm_body body;
    sm_pq_encoding encoding;
} page_draft;

static void cut(page_draft *draft)
{
    draft->body.cuts[draft->body.cut_count++] = draft->out->size;
}

static void put_level_stream(sm_buffer *out, const uint8_t *levels, size_t count, unsigned bits)
{
    size_t start = out->size;
    sm_buffer_u32(out, 0);
    sm_encode_hybrid_u8(out, levels, count, bits);
    if (!out->failed)
        sm_store_u32(out->data + start, (uint32_t)(out->size - start - 4));
}

static void put_levels(page_draft *draft)
{
    const sm_page *page = draft->page;
    const sm_element *element = page->leaf->element;
    if (element->repetition_level)
        put_level_stream(draft->out, page->repeats.data, page->repeats.size,
                         sm_bit_width(element->repetition_level));
    put_level_stream(draft->out, page->levels.data, page->levels.size,
                     sm_bit_width(element->definition_level));
}

static void put_indexes(page_draft *draft, bool is_compressed)
{
    /* zstd's Huffman coder works on bytes, so narrow indexes shrink further if none straddles two. */
    unsigned bits = SM_MAX(sm_bit_width(draft->page->dictionary_count - 1), 1);
    if (is_compressed && bits > 2 && bits < 8 && draft->count >= 2048)
        bits = bits <= 4 ? 4 : 8;
    draft->encoding = SM_PQ_RLE_DICTIONARY;
    sm_buffer_byte(draft->out, (uint8_t)bits);
    sm_encode_hybrid_u16(draft->out, draft->page->values.data, draft->count, bits);
}

static void put_plain(page_draft *draft)
{
    const sm_page *page = draft->page;
    draft->encoding = SM_PQ_PLAIN;
    if (page->leaf->width) {
        draft->body.is_plain_real = page->leaf->type == SM_PQ_DOUBLE || page->leaf->type == SM_PQ_FLOAT;
        draft->body.is_covering = page->leaf->role == SM_LEAF_BOX;
        sm_buffer_append(draft->out, page->values.data, page->values.size);
        return;
    }
    cut(draft);
    draft->body.has_lengths = true;
    uint8_t *to = sm_buffer_reserve(draft->out, page->values.size + page->lengths.size);
    if (!to)
        return;
    const uint8_t *from = page->values.data, *lengths = page->lengths.data;
    if (draft->count && memcmp(lengths, lengths + 4, page->lengths.size - 4) == 0)
        draft->body.code_size = sm_load_u32(lengths);
    for (size_t i = 0, count = draft->count; i < count; i++) {
        uint32_t size = sm_load_u32(lengths + 4 * i);
        sm_store_u32(to, size);
        sm_copy_with_slack(to + 4, from, size);
        to += 4 + size;
        from += size;
    }
    draft->out->size += page->values.size + page->lengths.size;
}

static size_t common_prefix(const uint8_t *a, const uint8_t *b, size_t most)
{
    size_t same = 0;
    while (same < most && a[same] == b[same])
        same++;
    return same;
}

/* Whether text mostly repeats the start of the value before, as sorted names and serial numbers do. */
static bool shares_prefixes(const sm_page *page, size_t count)
{
    const uint8_t *at = page->values.data;
    size_t shared = 0, total = 0;
    for (size_t i = 1; i < SM_MIN(count, SAMPLE_VALUES); i++) {
        uint32_t before = sm_load_u32(page->lengths.data + 4 * i - 4),
                 size = sm_load_u32(page->lengths.data + 4 * i);
        shared += common_prefix(at, at + before, SM_MIN(before, size));
        total += size;
        at += before;
    }
    return count >= SAMPLE_VALUES && 2 * shared > total;
}

/* Leaves the page holding only what each value adds to the one before. */
static void put_prefixes(page_draft *draft)
{
    sm_page *page = draft->page;
    uint8_t *prefixes = sm_buffer_reserve(&draft->encoder->scratch, 4 * draft->count + page->values.size);
    if (!prefixes)
        return;
    uint8_t *suffixes = prefixes + 4 * draft->count;
    const uint8_t *at = page->values.data;
    size_t kept = 0;
    for (size_t i = 0, before = 0; i < draft->count; i++) {
        size_t size = sm_load_u32(page->lengths.data + 4 * i);
        size_t shared = common_prefix(at - before, at, SM_MIN(before, size));
        sm_store_u32(prefixes + 4 * i, (uint32_t)shared);
        sm_store_u32(page->lengths.data + 4 * i, (uint32_t)(size - shared));
        memcpy(suffixes + kept, at + shared, size - shared);
        kept += size - shared;
        at += before = size;
    }
    memcpy(page->values.data, suffixes, page->values.size = kept);
    draft->encoding = SM_PQ_DELTA_BYTE_ARRAY;
    sm_encode_delta(draft->out, prefixes, draft->count, 4);
}

static void put_byte_arrays(page_draft *draft)
{
    sm_page *page = draft->page;
    draft->encoding = SM_PQ_DELTA_LENGTH_BYTE_ARRAY;
    if (page->leaf->role != SM_LEAF_GEOMETRY && shares_prefixes(page, draft->count))
        put_prefixes(draft);
    sm_encode_delta(draft->out, page->lengths.data, draft->count, 4);
    cut(draft);
    sm_buffer_append(draft->out, page->values.data, page->values.size);
}

/* Writes the first `count` numbers in the encoding that suits their type, which is not always the best. */
static void put_transformed(page_draft *draft, size_t count)
{
    const sm_leaf *leaf = draft->page->leaf;
    if (leaf->type == SM_PQ_INT32 || leaf->type == SM_PQ_INT64) {
        draft->encoding = SM_PQ_DELTA_BINARY_PACKED;
        size_t start = draft->out->size;
        unsigned bits = sm_encode_delta(draft->out, draft->page->values.data, count, leaf->width);
        if (bits > PORTABLE_DELTA_BITS && draft->layout->is_portable) {
            draft->out->size = start;
            draft->encoding = SM_PQ_PLAIN;
            sm_buffer_append(draft->out, draft->page->values.data, count * leaf->width);
        }
        return;
    }
    draft->encoding = SM_PQ_BYTE_STREAM_SPLIT;
    for (size_t byte = 0; byte < leaf->width; byte++)
        draft->body.cuts[draft->body.cut_count++] = draft->out->size + byte * count;
    sm_encode_split(draft->out, draft->page->values.data, count, leaf->width);
}

/* Numbers parsed from short decimals, or that recur, can compress better left as they are. */
static sm_status put_numbers(page_draft *draft, sm_buffer *frame, sm_error *error)
{
    const sm_page *page = draft->page;
    size_t count = page->is_thorough ? draft->count : SM_MIN(draft->count, SAMPLE_VALUES);
    size_t start = draft->out->size;
    sm_compressor *compressor = &draft->encoder->compressor;
    bool stays_plain = false;
    if (page->leaf->role != SM_LEAF_BOX || page->is_thorough) {
        sm_body trial = { .bytes = { page->values.data, count * page->leaf->width },
                          .is_thorough = page->is_thorough };
        SM_TRY(sm_compress(compressor, &trial, frame, error));
        size_t plain_size = frame->size;
        put_transformed(draft, count);
        SM_TRY(sm_buffer_status(draft->out, error));
        draft->body.bytes = sm_buffer_span(draft->out);
        if (!page->is_thorough)
            draft->body = (sm_body){ .bytes = { draft->out->data + start, draft->out->size - start } };
        SM_TRY(sm_compress(compressor, &draft->body, frame, error));
        stays_plain = plain_size + (page->is_thorough ? start : plain_size / 16) < frame->size;
        draft->out->size = start;
        draft->body.cut_count = 0;
    }
    if (stays_plain)
        put_plain(draft);
    else
        put_transformed(draft, draft->count);
    return SM_OK;
}

static void make_big_endian(sm_buffer *decimals)
{
    for (uint8_t *at = decimals->data; at != decimals->data + decimals->size; at += 16) {
        uint64_t low = sm_load_u64(at), high = sm_load_u64(at + 8);
        sm_store_u64(at, __builtin_bswap64(high));
        sm_store_u64(at + 8, __builtin_bswap64(low));
    }
}

static sm_status put_values(page_draft *draft, bool is_compressed, sm_buffer *frame, sm_error *error)
{
    const sm_page *page = draft->page;
    sm_pq_type type = page->leaf->type;
    bool is_real = type == SM_PQ_FLOAT || type == SM_PQ_DOUBLE;
    if (!draft->count)
        draft->encoding = SM_PQ_PLAIN;
    else if (page->kind == SM_PAGE_INDEXES)
        put_indexes(draft, is_compressed);
    else if (page->kind == SM_PAGE_DICTIONARY || type == SM_PQ_FIXED_LEN_BYTE_ARRAY ||
             (is_real && !is_compressed) ||
             (draft->layout->is_portable && (is_real || type == SM_PQ_BYTE_ARRAY)))
        put_plain(draft);
    else if (type == SM_PQ_BOOLEAN)
        sm_encode_booleans(draft->out, page->values.data, draft->count);
    else if (type == SM_PQ_BYTE_ARRAY)
        put_byte_arrays(draft);
    else if (!is_compressed)
        put_transformed(draft, draft->count);
    else
        return put_numbers(draft, frame, error);
    return SM_OK;
}

/* The values are in place already, so the levels join them. */
static sm_span join_levels(page_draft *draft)
{
    const sm_buffer *values = &draft->page->values;
    size_t start = draft->page->leaf->headroom - draft->out->size;
    memcpy(values->data + start, draft->out->data, draft->out->size);
    draft->body.has_lengths = draft->page->leaf->role == SM_LEAF_GEOMETRY;
    draft->body.is_plain_real = draft->body.is_covering = draft->page->leaf->role == SM_LEAF_BOX;
    if (draft->body.has_lengths)
        cut(draft);
    return (sm_span){ values->data + start, values->size - start };
}

static void put_header(const page_draft *draft, size_t full_size, sm_encoded_page *encoded)
{
    bool is_dictionary = draft->page->kind == SM_PAGE_DICTIONARY;
    sm_struct header = { &encoded->header, 0 };
    encoded->header.size = 0;
    sm_thrift_i32(&header, 1, is_dictionary ? SM_PQ_DICTIONARY_PAGE : SM_PQ_DATA_PAGE);
    sm_thrift_i32(&header, 2, (int64_t)full_size);
    sm_thrift_i32(&header, 3, (int64_t)encoded->body.size);
    sm_thrift_i32(&header, 4, (int32_t)sm_crc32(0, sm_buffer_span(&encoded->body)));
    sm_struct detail = sm_thrift_struct(&header, is_dictionary ? 7 : 5);
    sm_thrift_i32(&detail, 1, (int64_t)(is_dictionary ? draft->count : draft->page->levels.size));
    sm_thrift_i32(&detail, 2, draft->encoding);
    if (!is_dictionary) {
        sm_thrift_i32(&detail, 3, SM_PQ_RLE);
        sm_thrift_i32(&detail, 4, SM_PQ_RLE);
    }
    sm_thrift_end(&detail);
    sm_thrift_end(&header);
}

sm_status sm_page_encode(const sm_layout *layout, sm_page_encoder *encoder, sm_page *page,
                         sm_encoded_page *encoded, sm_error *error)
{
    const sm_leaf *leaf = page->leaf;
    bool is_compressed = layout->codec != SM_CODEC_NONE;
    page_draft draft = { .layout = layout,
                         .encoder = encoder,
                         .page = page,
                         .count = sm_page_value_count(page),
                         .out = is_compressed ? &encoder->body : &encoded->body,
                         .body.is_thorough = page->is_thorough };
    if (leaf->type == SM_PQ_FIXED_LEN_BYTE_ARRAY && draft.count)
        make_big_endian(&page->values);
    if (page->kind == SM_PAGE_VALUES)
        page->range =
            sm_range_of(leaf, page->values.data + leaf->headroom, page->lengths.data, NULL, draft.count);

    draft.out->size = 0;
    size_t size = leaf->headroom ? leaf->headroom : sm_page_size(page), keep = 2 * layout->page_bytes;
    if (!sm_buffer_reserve(draft.out, size + SM_MIN(size / 16, 64 * SM_KIB) + 2 * SM_KIB))
        return sm_fail_memory(error);
    if (page->kind != SM_PAGE_DICTIONARY)
        put_levels(&draft);
    if (!leaf->headroom)
        SM_TRY(put_values(&draft, is_compressed, &encoded->body, error));
    SM_TRY(sm_buffer_status(draft.out, error));
    SM_TRY(sm_buffer_status(&encoder->scratch, error));
    draft.body.bytes = leaf->headroom ? join_levels(&draft) : sm_buffer_span(draft.out);
    if (!leaf->headroom)
        sm_buffer_reset(&page->values, keep); /* One copy fewer of a huge feature. */

    if (is_compressed)
        SM_TRY(sm_compress_as_asked(&encoder->compressor, &draft.body,
                                    leaf->role == SM_LEAF_GEOMETRY && draft.count, &encoded->body, error));
    sm_buffer_reset(&encoder->body, keep);
    sm_buffer_reset(&encoder->scratch, keep);
    put_header(&draft, draft.body.bytes.size, encoded);
    encoded->facts =
        (sm_page_facts){ .stored_size = (uint32_t)(encoded->header.size + encoded->body.size),
                         .full_size = (uint32_t)(encoded->header.size + draft.body.bytes.size),
                         .rows = (uint32_t)page->rows,
                         .entries = (uint32_t)page->levels.size,
                         .nulls = (uint32_t)(page->levels.size - SM_MIN(draft.count, page->levels.size)),
                         .kind = (uint8_t)page->kind,
                         .encoding = (uint8_t)draft.encoding,
                         .range = page->range };
    return sm_buffer_status(&encoded->header, error);
}
