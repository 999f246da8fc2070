/* The Thrift structs that describe one column chunk. */
#include "parquet/write/groups.h"
#include "parquet/write/thrift.h"

typedef struct {
    const sm_layout *layout;
    const sm_leaf *leaf;
    const sm_page_facts *pages, *dictionary;
    size_t count; /* Of data pages. */
    const sm_extent *extent;
} column_chunk;

static void put_statistics(sm_struct *metadata, const sm_leaf *leaf, uint64_t nulls, uint64_t nans,
                           const sm_range *range)
{
    sm_struct statistics = sm_thrift_struct(metadata, 12);
    sm_thrift_i64(&statistics, 3, nulls);
    if (sm_range_is_usable(range)) {
        sm_thrift_binary(&statistics, 5, sm_bound_span(&range->greatest));
        sm_thrift_binary(&statistics, 6, sm_bound_span(&range->least));
        sm_thrift_bool(&statistics, 7, range->greatest.is_exact);
        sm_thrift_bool(&statistics, 8, range->least.is_exact);
    }
    if (sm_leaf_is_real(leaf))
        sm_thrift_i64(&statistics, 9, nans);
    sm_thrift_end(&statistics);
}

static void put_geospatial_statistics(sm_struct *metadata, const sm_extent *extent)
{
    sm_struct statistics = sm_thrift_struct(metadata, 17);
    if (!sm_box_is_empty(&extent->box)) {
        const double sides[] = { extent->box.xmin, extent->box.xmax, extent->box.ymin, extent->box.ymax,
                                 extent->zmin,     extent->zmax,     extent->mmin,     extent->mmax };
        sm_struct box = sm_thrift_struct(&statistics, 1);
        for (int i = 0; i < (int)SM_COUNT(sides); i++)
            if (sides[i & ~1] <= sides[i | 1])
                sm_thrift_double(&box, i + 1, sides[i]);
        sm_thrift_end(&box);
    }
    sm_thrift_list(&statistics, 2, SM_THRIFT_I32, (size_t)__builtin_popcountll(extent->types));
    for (unsigned bit = 0; bit < 32; bit++)
        if (extent->types >> bit & 1)
            sm_thrift_integer_item(statistics.out, sm_wkb_code_of_bit(bit));
    sm_thrift_end(&statistics);
}

/* `steps` counts the element and those below it on the way to the leaf. */
static void put_path(sm_struct *metadata, const sm_element *element, size_t steps)
{
    if (element->parent)
        put_path(metadata, element->parent, steps + 1);
    else
        sm_thrift_list(metadata, 3, SM_THRIFT_BINARY, steps);
    sm_thrift_binary_item(metadata->out, sm_span_of(element->name));
}

static void put_metadata(const column_chunk *chunk, sm_buffer *out)
{
    const sm_leaf *leaf = chunk->leaf;
    uint64_t entries = 0, nulls = 0, nans = 0, stored_size = 0, full_size = 0;
    unsigned encodings = 1u << SM_PQ_RLE;
    sm_range range = { 0 };
    for (size_t i = 0; i < chunk->count + (chunk->dictionary != NULL); i++) {
        const sm_page_facts *page = &chunk->pages[i];
        entries += page->entries;
        nulls += page->nulls;
        nans += page->range.nans;
        stored_size += page->stored_size;
        full_size += page->full_size;
        encodings |= 1u << page->encoding;
        sm_range_merge(leaf, &range, &page->range);
    }

    sm_struct metadata = { out, 0 };
    sm_thrift_i32(&metadata, 1, leaf->type);
    sm_thrift_list(&metadata, 2, SM_THRIFT_I32, (size_t)__builtin_popcount(encodings));
    for (int encoding = 0; encodings >> encoding; encoding++)
        if (encodings >> encoding & 1)
            sm_thrift_integer_item(out, encoding);
    put_path(&metadata, leaf->element, 1);
    sm_thrift_i32(&metadata, 4, chunk->layout->codec);
    sm_thrift_i64(&metadata, 5, entries);
    sm_thrift_i64(&metadata, 6, full_size);
    sm_thrift_i64(&metadata, 7, stored_size);
    sm_thrift_i64(&metadata, 9, chunk->pages[0].offset);
    if (chunk->dictionary)
        sm_thrift_i64(&metadata, 11, chunk->dictionary->offset);
    put_statistics(&metadata, leaf, nulls, nans, &range);
    if (leaf->role == SM_LEAF_GEOMETRY && chunk->layout->is_version_2)
        put_geospatial_statistics(&metadata, chunk->extent);
    sm_thrift_end(&metadata);
}

static bool is_all_null(const sm_page_facts *page)
{
    return page->nulls == page->entries;
}

/* Parquet's BoundaryOrder: 1 if neither bound ever falls from page to page, 2 if neither rises, else 0. */
static int boundary_order(const column_chunk *chunk)
{
    bool rises = false, falls = false;
    const sm_range *before = NULL;
    for (size_t i = 0; i < chunk->count; i++) {
        const sm_range *range = &chunk->pages[i].range;
        if (!range->is_set)
            continue;
        int low = before ? sm_bound_compare(chunk->leaf, &range->least, &before->least) : 0;
        int high = before ? sm_bound_compare(chunk->leaf, &range->greatest, &before->greatest) : 0;
        rises |= low > 0 || high > 0;
        falls |= low < 0 || high < 0;
        before = range;
    }
    if (!falls)
        return 1;
    return rises ? 0 : 2;
}

static void put_column_index(const column_chunk *chunk, sm_buffer *out)
{
    const sm_page_facts *pages = chunk->pages;
    for (size_t i = 0; i < chunk->count; i++)
        if (!chunk->leaf->has_bounds || (!is_all_null(&pages[i]) && !sm_range_is_usable(&pages[i].range)))
            return;
    sm_struct index = { out, 0 };
    sm_thrift_list(&index, 1, SM_THRIFT_TRUE, chunk->count);
    for (size_t i = 0; i < chunk->count; i++)
        sm_buffer_byte(out, is_all_null(&pages[i]) ? SM_THRIFT_TRUE : SM_THRIFT_FALSE);
    sm_thrift_list(&index, 2, SM_THRIFT_BINARY, chunk->count);
    for (size_t i = 0; i < chunk->count; i++)
        sm_thrift_binary_item(out, sm_bound_span(&pages[i].range.least));
    sm_thrift_list(&index, 3, SM_THRIFT_BINARY, chunk->count);
    for (size_t i = 0; i < chunk->count; i++)
        sm_thrift_binary_item(out, sm_bound_span(&pages[i].range.greatest));
    sm_thrift_i32(&index, 4, boundary_order(chunk));
    sm_thrift_list(&index, 5, SM_THRIFT_I64, chunk->count);
    for (size_t i = 0; i < chunk->count; i++)
        sm_thrift_integer_item(out, pages[i].nulls);
    if (sm_leaf_is_real(chunk->leaf)) {
        sm_thrift_list(&index, 8, SM_THRIFT_I64, chunk->count);
        for (size_t i = 0; i < chunk->count; i++)
            sm_thrift_integer_item(out, pages[i].range.nans);
    }
    sm_thrift_end(&index);
}

static void put_offset_index(const column_chunk *chunk, sm_buffer *out)
{
    sm_struct index = { out, 0 };
    sm_thrift_list(&index, 1, SM_THRIFT_STRUCT, chunk->count);
    uint64_t first_row = 0;
    for (size_t i = 0; i < chunk->count; i++) {
        sm_struct location = { out, 0 };
        sm_thrift_i64(&location, 1, chunk->pages[i].offset);
        sm_thrift_i32(&location, 2, chunk->pages[i].stored_size);
        sm_thrift_i64(&location, 3, first_row);
        sm_thrift_end(&location);
        first_row += chunk->pages[i].rows;
    }
    sm_thrift_end(&index);
}

void sm_describe_chunk(const sm_layout *layout, const sm_leaf *leaf, const sm_page_facts *pages, size_t count,
                       const sm_extent *extent, sm_buffer *out)
{
    static void (*const put_section[SM_SECTIONS])(
        const column_chunk *, sm_buffer *) = { put_metadata, put_column_index, put_offset_index };
    bool has_dictionary = pages[count - 1].kind == SM_PAGE_DICTIONARY;
    column_chunk chunk = {
        layout, leaf, pages, has_dictionary ? &pages[count - 1] : NULL, count - has_dictionary, extent
    };
    sm_chunk_entry entry = { { 0 } };
    size_t start = out->size;
    sm_buffer_append(out, &entry, sizeof entry);
    for (size_t section = 0; section < (layout->has_page_index ? SM_SECTIONS : 1); section++) {
        size_t before = out->size;
        put_section[section](&chunk, out);
        entry.sizes[section] = (uint32_t)(out->size - before);
    }
    if (!out->failed)
        memcpy(out->data + start, &entry, sizeof entry);
}
