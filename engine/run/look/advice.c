#include "run/look/advice.h"

#include <inttypes.h>

#include "base/json.h"
#include "run/look/remedy.h"

/* GeoParquet's guide to distribution asks for 50,000 to 150,000 rows, or 128 to 256 MB. These are far off. */
#define TOO_MANY_ROWS 450000
#define TOO_MANY_BYTES (512 * SM_MIB)
#define TOO_FEW_ROWS 1000
#define TOO_FEW_BYTES SM_MIB
#define FEW_GROUPS 4 /* For each file: their size then hardly matters. */
#define FEW_FILES 4

/* Ours may have features so large that their boxes overlap in any order. */
static bool says_it_is_sorted(const char *recorded)
{
    sm_span text = sm_span_of(recorded ? recorded : ""), object;
    return sm_json_take(&text, &object) && sm_json_is(sm_json_get(object, "sort"), "hilbert");
}

void sm_advice_begin_file(sm_advice *advice, const sm_reader *reader, const sm_schema *schema)
{
    memset(&advice->file, 0, sizeof advice->file);
    advice->has_some_crs |= schema->crs.projjson != NULL;
    advice->lacks_some_crs |= schema->has_geometry && !sm_crs_is_declared(&schema->crs);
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
    advice->has_structs |= group->has_structs;
}

sm_status sm_advice_end_file(sm_advice *advice, const sm_description *info, const sm_source_request *geometry,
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
    /* Files in subfolders are taken for partitions, which overlap by design. */
    if (info->files && groups == 1 && !advice->file.is_sorted &&
        !strchr(info->input.path + strlen(info->path) + 1, '/')) {
        sm_box_sample_add(&advice->whole_files, extent);
        advice->whole_rows += rows;
    }
    /* No order lets a query skip the only row group. */
    if (advice->is_scattered || advice->file.is_sorted || (groups == 1 && rows <= TOO_MANY_ROWS))
        return SM_OK;
    if (boxes->count < SM_TELLING_RUNS)
        return sm_probe_order(info->job, geometry, rows, extent, &advice->probed_bytes, &advice->is_scattered,
                              error);
    advice->is_scattered = sm_box_sample_is_scattered(boxes);
    return SM_OK;
}

/* ---- The items ---- */

typedef struct {
    sm_buffer faults;   /* Each with a NUL. */
    sm_buffer remedies; /* Options, each after a blank. */
} findings;

static void find(findings *found, const char *remedy, const char *format, ...) SM_PRINTF(3);

static void find(findings *found, const char *remedy, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    sm_buffer_vformat(&found->faults, format, arguments);
    va_end(arguments);
    sm_buffer_byte(&found->faults, 0);
    sm_buffer_text(&found->remedies, remedy);
}

/* Files of one row group each, as Spark and Dask write them, can be skipped only as wholes. */
static bool are_files_scattered(const sm_advice *advice)
{
    return advice->whole_files.count >= FEW_FILES && advice->whole_rows * 2 > advice->rows &&
           advice->rows > TOO_FEW_ROWS && !advice->do_files_differ &&
           sm_box_sample_is_scattered(&advice->whole_files);
}

static void find_undeclared_geometry(const sm_advice *advice, const sm_schema *schema, findings *found)
{
    for (size_t i = 0; i < schema->count && advice->files && !schema->has_geometry; i++) {
        const sm_field *field = &schema->fields[i];
        if (field->type != SM_TYPE_BINARY || !sm_list_has(SM_GEOMETRY_NAMES, sm_span_of(field->name)))
            continue;
        find(found, " --geometry-column", "It is not GeoParquet, so readers take column %s for plain bytes",
             field->name);
        sm_remedy_put_word(field->name, &found->remedies);
        return;
    }
}

static void find_odd_row_groups(const sm_advice *advice, const sm_schema *schema, findings *found)
{
    const char *remedy = " --row-group-size 65536";
    if (advice->most_bytes > TOO_MANY_BYTES)
        find(found, " --row-group-bytes 128M",
             "Row groups are too large, at up to %" PRIu64 " MiB, which a reader must hold at once",
             advice->most_bytes / SM_MIB);
    else if (advice->most_rows > TOO_MANY_ROWS && schema->has_geometry)
        find(found, remedy, "Row groups are too large, at up to %" PRIu64 " rows, for a query to skip much",
             advice->most_rows);
    else if (advice->groups > FEW_GROUPS * advice->files && advice->rows / advice->groups <= TOO_FEW_ROWS &&
             advice->uncompressed_bytes / advice->groups < TOO_FEW_BYTES)
        find(found, remedy,
             "Row groups are too small, at about %" PRIu64 " rows, so the file is large and slow to read",
             advice->rows / advice->groups);
}

static void find_faults(const sm_advice *advice, const sm_schema *schema, findings *found)
{
    if (are_files_scattered(advice))
        find(found, " --sort hilbert --partition-size 256M",
             "The rows are not sorted in space, so a query for one place reads most of the files");
    else if (advice->is_scattered)
        find(found, " --sort hilbert",
             "The rows are not sorted in space, so a query for one place reads much of the file");
    find_undeclared_geometry(advice, schema, found);
    if (advice->lacks_covering)
        find(found, "", "There is no bbox covering, so a query for one place can skip no row group");
    else if (advice->lacks_statistics)
        find(found, "",
             "The bbox covering has no statistics, so a query for one place can skip no row group");
    find_odd_row_groups(advice, schema, found);
    if (advice->hazards & SM_HAZARD_ENCODING)
        find(found, " --parquet-encodings portable",
             "It has encodings that Spark or fastparquet cannot read");
    if (advice->hazards & SM_HAZARD_NATIVE_TYPE)
        find(found, " --geoparquet-version 1.1",
             "It has Parquet's native geometry type, which Polars cannot read");
    if (advice->hazards & SM_HAZARD_GEOARROW)
        find(found, "", "Its geometry is in a GeoArrow encoding, which DuckDB takes for plain numbers");
}

static void find_unknown_crs(const sm_advice *advice, const sm_description *info, findings *found)
{
    const sm_box *box = &info->extent.box;
    if (advice->has_some_crs && advice->lacks_some_crs) /* --crs would relabel the other files too. */
        find(found, " --default-crs EPSG:N",
             "Some files have no CRS, so no map can place their rows. With their code for N");
    if (!info->schema.has_geometry || advice->has_some_crs)
        return;
    /* Only the first is safe to carry over to a command for all the layers. */
    sm_buffer_text(&found->remedies, info->is_one_of_many ? " --default-crs" : " --crs");
    if (!sm_box_is_empty(box) && sm_box_holds(&(sm_box){ -180.001, -90.001, 180.001, 90.001 }, box))
        find(found, " EPSG:4326",
             "The CRS is unknown, so no map can place the rows. If they are in WGS 84 degrees");
    else
        find(found, " EPSG:N", "The CRS is unknown, so no map can place the rows. With its code for N");
}

/* Each fault found since the last call gets the command that cures all so far, as they share one output. */
static void give(const sm_advice *advice, const sm_description *info, findings *found, sm_buffer *items)
{
    items->failed |= found->faults.failed || found->remedies.failed;
    for (size_t at = 0; at < found->faults.size && !items->failed;) {
        const char *fault = (const char *)found->faults.data + at;
        sm_buffer_format(items, "%s:\n", fault);
        sm_remedy_put_command(info, info->files && !are_files_scattered(advice), items);
        if (advice->has_structs && !(info->job->options.flags & SM_KEEP_STRUCTS))
            sm_buffer_text(items, " --nested keep");
        sm_buffer_append(items, found->remedies.data, found->remedies.size);
        sm_buffer_byte(items, 0);
        at += strlen(fault) + 1;
    }
    found->faults.size = 0;
}

void sm_advice_give(const sm_advice *advice, const sm_description *info, sm_buffer *items)
{
    findings found = { sm_buffer_on(items->budget), sm_buffer_on(items->budget) };
    find_faults(advice, &info->schema, &found);
    give(advice, info, &found, items);
    find_unknown_crs(advice, info, &found); /* Apart, as its remedy is a guess. */
    give(advice, info, &found, items);
    sm_buffer_free(&found.faults);
    sm_buffer_free(&found.remedies);
}
