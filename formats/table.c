/* The one list of formats. */
#include <stdio.h>

#include "csv/csv.h"
#include "fgb/fgb.h"
#include "gdb/gdb.h"
#include "geojson/geojson.h"
#include "gpkg/gpkg.h"
#include "io/path.h"
#include "io/stream.h"
#include "model/format.h"
#include "osm/osm.h"
#include "parquet/read/reader.h"
#include "parquet/write/writer.h"
#include "pmtiles/pmtiles.h"
#include "postgis/postgis.h"
#include "shapefile/shapefile.h"

/* The code of a format, unless FORMATS leaves out its folder. The Makefile defines SM_BUILDS_ for each. */
#define CODE(folder, reader_, writer_)                                                                       \
    .reader = SM_BUILDS_##folder ? (reader_) : NULL, .writer = SM_BUILDS_##folder ? (writer_) : NULL,        \
    .missing = SM_BUILDS_##folder ? NULL : "that format in FORMATS"

static const sm_format formats[] = {
    { .name = "shp",
      .extensions = ".shp,.shp.zip,.zip,.shz,.dbf",
      CODE(shapefile, &sm_shapefile_reader, &sm_shapefile_writer),
      .sidecars = SM_SHP_SIDECARS,
      .losses = { .loses_geo_metadata = true,
                  .loses_nesting = true,
                  .loses_nan = true,
                  .loses_infinity = true,
                  .loses_winding = true,
                  .loses_empty = true,
                  .loses_missing_m = true,
                  .promotes_to_multi = true,
                  .loses_decimals = true,
                  .loses_names = true,
                  .spells_values = true,
                  .longest_text = SM_DBASE_TEXT_BYTES,
                  .needs_a_column = true,
                  .winds_clockwise = true,
                  .store_crs = sm_crs_to_prj },
      .needs_whole_rings = true,
      .needs_geometry = true,
      .cannot_resume = true,
      .reads_shards = true },
    { .name = "parquet",
      .extensions = ".parquet,.geoparquet,.parq,.pq",
      .reserved_columns = "geometry,bbox",
      CODE(parquet, &sm_parquet_reader, &sm_parquet_writer),
      .prefers_microseconds = true,
      .splits_tables = true,
      .holds_metadata = true,
      .writes_pipes = true },
    { .name = "gpkg",
      .extensions = ".gpkg",
      .reserved_prefixes = "gpkg,sqlite_,rtree_",
      .needs_more_memory = true,
      .holds_tables = true,
      .holds_primary_key = true,
      .sidecars = SM_GPKG_SIDECARS,
      .losses = { .loses_geo_metadata = true,
                  .loses_nesting = true,
                  .loses_nan = true,
                  .promotes_to_multi = true },
#if defined(SM_HAVE_SQLITE) || !SM_BUILDS_gpkg
      CODE(gpkg, &sm_gpkg_reader, &sm_gpkg_writer)
#else
      .missing = "SQLite"
#endif
    },
    { .name = "csv",
      .is_text = true,
      .extensions = ".csv,.tsv",
      .reserved_columns = "geometry",
      .losses = { .loses_geo_metadata = true,
                  .loses_crs = true,
                  .loses_types = true,
                  .loses_nesting = true,
                  .loses_null_rows = true,
                  .loses_number_types = true },
      CODE(csv, &sm_csv_reader, &sm_csv_writer),
      .reads_pipes = true,
      .writes_pipes = true },
    { .name = "geojsonseq",
      .is_text = true,
      .extensions = ".geojsonl,.geojsonseq,.geojsons,.ndgeojson,.ndjson,.jsonl,.geojson,.json",
      .losses = { .loses_geo_metadata = true,
                  .loses_crs = true,
                  .loses_types = true,
                  .loses_nan = true,
                  .loses_infinity = true,
                  .loses_missing_z = true,
                  .loses_winding = true },
      .needs_whole_rings = true,
      .holds_only_wgs84 = true,
      CODE(geojson, &sm_geojson_reader, &sm_geojson_writer),
      .reads_pipes = true,
      .writes_pipes = true },
    { .name = "fgb",
      .extensions = ".fgb",
      .losses = { .loses_geo_metadata = true,
                  .loses_nesting = true,
                  .loses_decimals = true,
                  .loses_empty = true },
      CODE(fgb, &sm_fgb_reader, &sm_fgb_writer),
      .cannot_resume = true,
      .reads_pipes = true,
      .writes_pipes = true },
    { .name = "gdb", .extensions = ".gdb,.gdbtable", CODE(gdb, &sm_gdb_reader, NULL), .reads_shards = true },
    { .name = "postgis",
      .extensions = ".sql",
      .losses = { .loses_geo_metadata = true },
      CODE(postgis, NULL, &sm_postgis_writer),
      .is_script = true,
      .holds_tables = true,
      .needs_geometry_types = true,
      .prefers_microseconds = true,
      .writes_pipes = true },
    { .name = "pmtiles",
      .extensions = ".pmtiles",
      .losses = { .loses_geo_metadata = true, .loses_nesting = true },
      CODE(pmtiles, NULL, &sm_pmtiles_writer),
      .inspector = SM_BUILDS_pmtiles ? &sm_pmtiles_inspector : NULL,
      .needs_more_memory = true,
      .needs_geometry = true,
      .holds_tables = true,
      .holds_only_wgs84 = true },
    { .name = "osm",
      .extensions = ".osm.pbf,.pbf",
      .needs_more_memory = true,
      CODE(osm, &sm_osm_reader, NULL) },
};

_Static_assert(SM_COUNT(formats) <= SM_MAX_FORMATS, "a list of inputs has room for each format");

bool sm_format_is_read(const sm_format *format)
{
    return format->reader || format->missing;
}

bool sm_format_is_written(const sm_format *format)
{
    return format->writer || format->missing;
}

const char *sm_format_name(size_t index, bool written)
{
    sm_format_test *test = written ? sm_format_is_written : sm_format_is_read;
    for (size_t i = 0; i < SM_COUNT(formats); i++)
        if (test(&formats[i]) && index-- == 0)
            return formats[i].name;
    return NULL;
}

const char *sm_format_names(sm_format_test *test, char into[SM_FORMAT_NAMES_SIZE])
{
    size_t left = 0;
    for (size_t i = 0; i < SM_COUNT(formats); i++)
        left += test(&formats[i]);
    into[0] = '\0';
    for (size_t i = 0; i < SM_COUNT(formats); i++) {
        if (!test(&formats[i]))
            continue;
        size_t used = strlen(into);
        const char *joint = --left ? ", " : " or ";
        snprintf(into + used, SM_FORMAT_NAMES_SIZE - used, "%s%s", used ? joint : "", formats[i].name);
    }
    return into;
}

/* Shortens `size` by the first of the comma-separated `extensions` that ends `path`, in any letter case. */
static bool strip(const char *path, size_t *size, const char *extensions)
{
    size_t found = sm_name_ends_in((sm_span){ (const uint8_t *)path, *size }, extensions);
    *size -= found;
    return found > 0;
}

const sm_format *sm_format_by_extension(const char *path, size_t *stem_size)
{
    *stem_size = strlen(path);
    bool compressed = strip(path, stem_size, SM_STREAM_EXTENSIONS);
    for (size_t i = 0; i < SM_COUNT(formats); i++)
        if ((!compressed || formats[i].reads_pipes || formats[i].is_script) &&
            strip(path, stem_size, formats[i].extensions))
            return &formats[i];
    *stem_size = strlen(path);
    return NULL;
}

bool sm_format_has_sidecar(sm_span name)
{
    for (size_t i = 0; i < SM_COUNT(formats); i++)
        if (sm_name_ends_in(name, formats[i].sidecars))
            return true;
    return false;
}

void sm_format_put_extension(const sm_format *format, const char *to, sm_buffer *into)
{
    if (to && !sm_span_is(sm_span_of(to), format->name))
        sm_buffer_format(into, ".%s", to);
    else
        sm_buffer_format(into, "%.*s", (int)strcspn(format->extensions, ","), format->extensions);
}

const char *sm_format_of(const char *path, size_t *stem_size)
{
    size_t unwanted;
    const sm_format *format = sm_format_by_extension(path, stem_size ? stem_size : &unwanted);
    return format ? format->name : NULL;
}

/* "geojson", "tsv" and the like are accepted too, as the extensions that they are. */
static const sm_format *by_name(const char *name)
{
    for (size_t i = 0; i < SM_COUNT(formats); i++) {
        const char *extensions = formats[i].extensions;
        if (sm_span_is(sm_span_of(name), formats[i].name))
            return &formats[i];
        for (sm_span extension; sm_list_next(&extensions, &extension);)
            if (sm_span_is((sm_span){ extension.data + 1, extension.size - 1 }, name))
                return &formats[i];
    }
    return NULL;
}

const sm_format *sm_format_to_inspect(const char *path, const char *name)
{
    size_t stem_size;
    const sm_format *format = name ? by_name(name) : sm_format_by_extension(path, &stem_size);
    return format && format->inspector ? format : NULL;
}

static sm_status pick(const char *path, const char *name, bool writing, const sm_format **picked,
                      sm_error *error)
{
    char names[SM_FORMAT_NAMES_SIZE];
    sm_format_test *is_offered = writing ? sm_format_is_written : sm_format_is_read;
    const char *option = writing ? "--to" : "--from", *label = path;
    bool is_pipe = path && sm_path_is_pipe(path);
    if (path && strcmp(path, "-") == 0)
        label = writing ? "standard output" : "standard input";
    size_t stem_size;
    const sm_format *format = *picked = name ? by_name(name) : sm_format_by_extension(path, &stem_size);
    if (!format && name)
        return sm_fail(error, SM_ERROR_USAGE, NULL, "%s takes %s, not \"%s\"", option,
                       sm_format_names(is_offered, names), name);
    const sm_foreign_format *foreign = format || writing ? NULL : sm_foreign_format_of(sm_span_of(path));
    if (foreign)
        return sm_foreign_format_refuse(foreign, label, error);
    if (!format)
        return sm_fail(error, SM_ERROR_USAGE, label, "cannot tell the format from the name; pass %s with %s",
                       option, sm_format_names(is_offered, names));
    if (format->missing)
        return sm_fail(error, SM_ERROR_UNSUPPORTED, label, "this build has no %s, as it was made without %s",
                       format->name, format->missing);
    if (!is_offered(format))
        return sm_fail(error, SM_ERROR_USAGE, label, "%s is only %s; the %s can be %s", format->name,
                       writing ? "read" : "written", writing ? "output" : "input",
                       sm_format_names(is_offered, names));
    if (is_pipe && !(writing ? format->writes_pipes : format->reads_pipes))
        return sm_fail(error, SM_ERROR_USAGE, label, "%s needs a file that can seek, not a pipe",
                       format->name);
    return SM_OK;
}

sm_status sm_format_for_input(const char *path, const char *name, const sm_format **format, sm_error *error)
{
    return pick(path, name, false, format, error);
}

sm_status sm_format_for_output(const char *path, const char *name, const sm_format **format, sm_error *error)
{
    return pick(path, name, true, format, error);
}
