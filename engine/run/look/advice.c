#include "run/look/advice.h"

#include <inttypes.h>

#include "base/json.h"
#include "io/path.h"

/* GeoParquet's guide to distribution asks for 50,000 to 150,000 rows, or 128 to 256 MB. These are far off. */
#define TOO_MANY_ROWS 450000
#define TOO_MANY_BYTES (512 * SM_MIB)
#define TOO_FEW_ROWS 1000
#define TOO_FEW_BYTES SM_MIB
#define FEW_GROUPS 4 /* For each file: their size then hardly matters. */

/* Ours may have features so large that their boxes overlap in any order. */
static bool says_it_is_sorted(const char *recorded)
{
    sm_span text = sm_span_of(recorded ? recorded : ""), object, keys;
    return sm_json_take(&text, &object) && sm_json_member(object, "sort", &keys) &&
           memmem(keys.data, keys.size, "hilbert", strlen("hilbert"));
}

void sm_advice_begin_file(sm_advice *advice, const sm_reader *reader)
{
    memset(&advice->file, 0, sizeof advice->file);
    advice->file.is_sorted = says_it_is_sorted(reader->recorded);
    advice->file.is_spherical = reader->schema.edges[0];
}

void sm_advice_add_group(sm_advice *advice, const sm_row_group *group)
{
    advice->file.groups++;
    advice->file.rows += group->rows;
    advice->file.has_covering = group->has_covering;
    if (group->index % (group->count / SM_SAMPLED_BOXES + 1) == 0)
        sm_box_sample_add(&advice->file.boxes, &group->box);
    advice->uncompressed_bytes += group->uncompressed_bytes;
    advice->most_rows = SM_MAX(advice->most_rows, group->rows);
    advice->most_bytes = SM_MAX(advice->most_bytes, group->rows > 1 ? group->uncompressed_bytes : 0);
    advice->hazards |= group->hazards;
}

sm_status sm_advice_end_file(sm_advice *advice, sm_job *job, const sm_source_request *geometry,
                             const sm_box *extent, sm_error *error)
{
    const sm_box_sample *boxes = &advice->file.boxes;
    uint64_t groups = advice->file.groups, rows = advice->file.rows;
    advice->files += groups > 0;
    advice->groups += groups;
    advice->rows += rows;
    if (!groups || sm_box_is_empty(extent))
        return SM_OK;
    advice->lacks_covering |= !boxes->count && !advice->file.has_covering;
    advice->lacks_statistics |= !boxes->count && advice->file.has_covering && !advice->file.is_spherical;
    /* No order lets a query skip the only row group. */
    if (advice->is_scattered || advice->file.is_sorted || (groups == 1 && rows <= TOO_MANY_ROWS))
        return SM_OK;
    if (boxes->count < SM_TELLING_RUNS)
        return sm_probe_order(job, geometry, rows, extent, &advice->probed_bytes, &advice->is_scattered,
                              error);
    advice->is_scattered = sm_box_sample_is_scattered(boxes);
    return SM_OK;
}

/* ---- The commands ---- */

/* Appends a blank and one word for a shell, in which nothing can act on the shell or on the terminal. */
static void put_word(const char *word, sm_buffer *into)
{
    static const char harmless[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+=:,./";
    size_t size = strlen(word), room = 4 * size + 8;
    if (size && !word[strspn(word, harmless)]) {
        sm_buffer_format(into, " %s", word);
        return;
    }
    char *scratch = (char *)sm_buffer_reserve(into, room);
    bool is_printable = scratch && strcmp(sm_printable(sm_span_of(word), scratch, room), word) == 0;
    sm_buffer_text(into, is_printable ? " '" : " $'");
    for (const uint8_t *at = (const uint8_t *)word; *at; at++) {
        if (!is_printable && !strchr(harmless, *at))
            sm_buffer_format(into, "\\x%02X", *at);
        else if (*at == '\'')
            sm_buffer_text(into, "'\\''");
        else
            sm_buffer_byte(into, *at);
    }
    sm_buffer_byte(into, '\'');
}

/* The input, and an output beside it. A folder becomes a batch, which keeps its partitions. */
static void put_paths(const sm_description *info, sm_buffer *into)
{
    sm_budget *budget = &info->job->budget;
    bool is_pipe = sm_path_is_pipe(info->path);
    const char *path = info->path, *layer = info->is_one_of_many ? info->input.layer : NULL;
    const char *lead = *path == '-' && !is_pipe ? "./" : "";
    size_t stem;
    sm_format_of(path, &stem);
    while (stem > 1 && path[stem - 1] == '/')
        stem--;
    const char *label = layer ? (const char *)sm_name_last_part(sm_span_of(layer)).data : "";
    char *input = sm_path_format(budget, "%s%s", lead, path);
    char *output = is_pipe ? sm_path_format(budget, "fixed.parquet")
                           : sm_path_format(budget, "%s%.*s%s%s-fixed%s", lead, (int)stem, path,
                                            layer ? "-" : "", label, info->files ? "/" : ".parquet");
    into->failed |= !input || !output;
    put_word(input ? input : "", into);
    put_word(output ? output : "", into);
    if (layer) {
        sm_buffer_text(into, " --layer");
        put_word(layer, into);
    }
    sm_free(budget, input);
    sm_free(budget, output);
}

/* The conversion has to read the file as `info` was told to. */
static void put_given_options(const sm_description *info, sm_buffer *into)
{
    const sm_options *options = &info->job->options;
    for (const sm_option_row *row = sm_option_table; row->about.name; row++) {
        bool is_layer = row->offset == offsetof(sm_options, layer);
        if (!(row->about.commands & SM_INFO) || row->spares_resume || !sm_option_is_set(row, options) ||
            (is_layer && info->is_one_of_many))
            continue;
        sm_buffer_format(into, " --%s", row->about.name);
        if (sm_option_is_text(row))
            put_word(sm_option_text(row, options), into);
        else if (row->about.value)
            put_word((const char *)sm_option_choice(row, 1).data, into);
    }
}

static void advise(const sm_description *info, sm_buffer *items, const char *remedy, const char *format, ...)
    SM_PRINTF(4);

static void advise(const sm_description *info, sm_buffer *items, const char *remedy, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    sm_buffer_vformat(items, format, arguments);
    va_end(arguments);
    sm_buffer_text(items, ":\nshapemill convert");
    put_paths(info, items);
    put_given_options(info, items);
    sm_buffer_format(items, "%s%s", *remedy ? " " : "", remedy);
    sm_buffer_byte(items, 0);
}

static void advise_on_crs(const sm_description *info, sm_buffer *items)
{
    const sm_box *box = &info->extent.box;
    if (!info->schema.has_geometry || info->schema.crs.projjson)
        return;
    if (!sm_box_is_empty(box) && sm_box_holds(&(sm_box){ -180.001, -90.001, 180.001, 90.001 }, box))
        advise(info, items, "--crs EPSG:4326",
               "The CRS is unknown, so no map can place the rows. If they are in WGS 84 degrees");
    else
        advise(info, items, "--crs EPSG:N",
               "The CRS is unknown, so no map can place the rows. With its code for N");
}

static void advise_on_row_groups(const sm_advice *advice, const sm_description *info, sm_buffer *items)
{
    const char *remedy = "--row-group-size 65536";
    if (advice->most_bytes > TOO_MANY_BYTES)
        advise(info, items, "--row-group-bytes 128M",
               "Row groups are too large, at up to %" PRIu64 " MiB, which a reader must hold at once",
               advice->most_bytes / SM_MIB);
    else if (advice->most_rows > TOO_MANY_ROWS && info->schema.has_geometry)
        advise(info, items, remedy,
               "Row groups are too large, at up to %" PRIu64 " rows, for a query to skip much",
               advice->most_rows);
    else if (advice->groups > FEW_GROUPS * advice->files && advice->rows / advice->groups <= TOO_FEW_ROWS &&
             advice->uncompressed_bytes / advice->groups < TOO_FEW_BYTES)
        advise(info, items, remedy,
               "Row groups are too small, at about %" PRIu64 " rows, so the file is large and slow to read",
               advice->rows / advice->groups);
}

void sm_advice_give(const sm_advice *advice, const sm_description *info, sm_buffer *items)
{
    if (advice->is_scattered)
        advise(info, items, "--sort hilbert",
               "The rows are not sorted in space, so a query for one place reads much of the file");
    if (advice->lacks_covering)
        advise(info, items, "", "There is no bbox covering, so a query for one place can skip no row group");
    else if (advice->lacks_statistics)
        advise(info, items, "",
               "The bbox covering has no statistics, so a query for one place can skip no row group");
    advise_on_row_groups(advice, info, items);
    advise_on_crs(info, items);
    if (advice->hazards & SM_HAZARD_ENCODING)
        advise(info, items, "--parquet-encodings portable",
               "It has encodings that Spark or fastparquet cannot read");
    if (advice->hazards & SM_HAZARD_NATIVE_TYPE)
        advise(info, items, "--geoparquet-version 1.1",
               "It has Parquet's native geometry type, which Polars cannot read");
    if (advice->hazards & SM_HAZARD_GEOARROW)
        advise(info, items, "",
               "Its geometry is in a GeoArrow encoding, which DuckDB takes for plain numbers");
}
