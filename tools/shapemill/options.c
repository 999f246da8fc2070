#include "options.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

static void *target_of(const option_spec *spec, arguments *parsed)
{
    return (char *)parsed + spec->target;
}

_Noreturn static void refuse(const option_spec *spec, const char *value, const char *wanted)
{
    quit(EXIT_USAGE, "--%s takes %s, not '%s'", spec->name, wanted, value);
}

static void set_switch(const option_spec *spec, const char *value, arguments *parsed)
{
    (void)value;
    *(bool *)target_of(spec, parsed) = true;
}

static void set_text(const option_spec *spec, const char *value, arguments *parsed)
{
    *(const char **)target_of(spec, parsed) = value;
}

/* A comma-separated list, to which a repeated option adds. */
static void set_list(const option_spec *spec, const char *value, arguments *parsed)
{
    const char **list = target_of(spec, parsed);
    if (*list) {
        char *joined = new_text("%s,%s", *list, value);
        text_list_add(&parsed->joined, joined);
        value = joined;
    }
    *list = value;
}

static void add_source(const option_spec *spec, const char *value, arguments *parsed)
{
    (void)spec;
    text_list_add(&parsed->sources, new_text("%s", value));
}

/* Which of the words in a spec's "first|second|..." the value is. */
static uint32_t choice_of(const option_spec *spec, const char *value)
{
    const char *word = spec->value;
    for (uint32_t index = 0; *word; index++) {
        size_t size = strcspn(word, "|");
        if (strlen(value) == size && strncasecmp(word, value, size) == 0)
            return index;
        word += size + (word[size] == '|');
    }
    refuse(spec, value, spec->value);
}

static void set_choice(const option_spec *spec, const char *value, arguments *parsed)
{
    *(uint32_t *)target_of(spec, parsed) = choice_of(spec, value);
}

/* The flag is set by the bare option, or by the second of two choices. */
static void set_flag(const option_spec *spec, const char *value, arguments *parsed)
{
    if (!value || choice_of(spec, value) == 1)
        parsed->options.flags |= (uint32_t)spec->target;
    else
        parsed->options.flags &= ~(uint32_t)spec->target;
}

/* Reads a whole number in a range, followed by the character `end`. */
static bool read_integer(const char **text, long long least, long long most, char end, long long *number)
{
    char *stop;
    errno = 0;
    *number = strtoll(*text, &stop, 10);
    bool sound = errno == 0 && stop != *text && *stop == end && *number >= least && *number <= most;
    *text = stop + 1;
    return sound;
}

static void set_count(const option_spec *spec, const char *value, arguments *parsed)
{
    const char *rest = value;
    long long count;
    if (!read_integer(&rest, 1, UINT32_MAX, '\0', &count))
        refuse(spec, value, "a whole number from 1 to 4294967295");
    *(uint32_t *)target_of(spec, parsed) = (uint32_t)count;
}

static void set_level(const option_spec *spec, const char *value, arguments *parsed)
{
    const char *rest = value;
    long long level;
    if (!read_integer(&rest, 1, 22, '\0', &level))
        refuse(spec, value, "a zstd level from 1 to 22");
    parsed->options.compression_level = (int32_t)level;
}

static void set_shard(const option_spec *spec, const char *value, arguments *parsed)
{
    const char *rest = value;
    long long index, count;
    if (!read_integer(&rest, 0, UINT32_MAX, '/', &index) ||
        !read_integer(&rest, index + 1, UINT32_MAX, '\0', &count))
        refuse(spec, value, "K/N with K from 0 to N-1, such as 0/8");
    parsed->options.shard_index = (uint32_t)index;
    parsed->options.shard_count = (uint32_t)count;
}

/* 32M, 32m, 32MB, 32Mi and "32 MiB" are all one size. */
static void set_size(const option_spec *spec, const char *value, arguments *parsed)
{
    char *unit;
    double size = strtod(value, &unit);
    unit += strspn(unit, " ");
    for (int power = 0; power < 4; power++) {
        if (strncasecmp(unit, &"KMGT"[power], 1) == 0) {
            size = ldexp(size, 10 * (power + 1));
            unit += 1 + (unit[1] == 'i' || unit[1] == 'I');
            break;
        }
    }
    if (!(size >= 1 && size < 0x1p62) || (*unit && strcasecmp(unit, "B") != 0))
        refuse(spec, value, "a size such as 32M or 1G");
    *(uint64_t *)target_of(spec, parsed) = (uint64_t)size;
}

static void set_bbox(const option_spec *spec, const char *value, arguments *parsed)
{
    const char *rest = value;
    for (int i = 0; i < 4; i++) {
        char *stop;
        parsed->bbox[i] = strtod(rest, &stop);
        const char *next = stop + strspn(stop, " ");
        bool separated = i == 3 ? *next == '\0' : *next == ',' || next > stop;
        if (stop == rest || !separated || !isfinite(parsed->bbox[i]))
            refuse(spec, value, "four numbers: west,south,east,north");
        rest = next + (*next == ',');
    }
    parsed->options.bbox = parsed->bbox;
}

#define FIELD(name) offsetof(arguments, options.name)
#define SHAPING (CONVERT | VERIFY)
#define ANY (CONVERT | INFO | VERIFY)

const option_spec option_specs[] = {
    { .help = "Input" },
    { "from", "FORMAT", "shp, csv, geojsonseq, parquet or gpkg, for a pipe or a folder", ANY, set_text,
      FIELD(from) },
    { "layer", "NAME", "the layer to read from a zip or a GeoPackage", ANY, set_text, FIELD(layer) },
    { "encoding", "NAME", "the text encoding, such as windows-1252", ANY, set_text, FIELD(encoding) },
    { "crs", "EPSG:N|FILE", "the CRS that the coordinates are in; nothing is reprojected", ANY, set_text,
      FIELD(crs) },
    { "column-type", "NAME=TYPE", "fix a column's type; may be repeated", ANY, set_list,
      FIELD(column_types) },
    { "geometry-column", "NAME", "the CSV column that holds WKT or hex WKB", ANY, set_text,
      FIELD(geometry_column) },
    { "x-column", "NAME", "the CSV column that holds a point's x", ANY, set_text, FIELD(x_column) },
    { "y-column", "NAME", "the CSV column that holds a point's y", ANY, set_text, FIELD(y_column) },
    { "delimiter", "CHARACTER", "the CSV separator", ANY, set_text, FIELD(delimiter) },
    { "null", "TEXT", "what stands for null in CSV", ANY, set_text, FIELD(null_text) },

    { .help = "Rows and columns" },
    { "columns", "A,B", "keep only these columns and the geometry", ANY, set_list, FIELD(columns) },
    { "rest-as-map", "NAME", "put what --columns leaves out into one map column", ANY, set_text,
      FIELD(rest_as_map) },
    { "row-id", "NAME", "add a column with each source record's index", SHAPING, set_text, FIELD(row_id) },
    { "bbox", "W,S,E,N", "keep rows whose envelope meets this box, in the input's CRS", SHAPING, set_bbox,
      0 },
    { "shard", "K/N", "convert the Kth of N ranges of a shapefile, counting from 0", SHAPING, set_shard, 0 },
    { "force-2d", NULL, "drop Z and M", SHAPING, set_flag, SM_FORCE_2D },
    { "drop-m", NULL, "drop M", SHAPING, set_flag, SM_DROP_M },
    { "orient", "keep|ccw", "ccw winds shells counter-clockwise and holes clockwise", SHAPING, set_flag,
      SM_ORIENT_CCW },
    { "make-valid", NULL, "repair invalid geometries with GEOS", SHAPING, set_flag, SM_MAKE_VALID },
    { "on-error", "fail|skip", "what to do with a bad record", SHAPING, set_flag, SM_SKIP_BAD_ROWS },
    { "rejects", "FILE", "list the skipped records and their causes here", CONVERT, set_text,
      FIELD(rejects) },

    { .help = "Order and partitions" },
    { "sort", "hilbert|COLUMN,...", "sort by place or by columns; a list may end in hilbert", SHAPING,
      set_list, FIELD(sort) },
    { "keep-together", "COLUMN", "end a row group only where this column changes", CONVERT, set_text,
      FIELD(keep_together) },
    { "partition-by", "COLUMN,...", "write a Hive folder for each value", CONVERT, set_list,
      FIELD(partition_by) },
    { "partition-size", "SIZE", "write spatially compact files of about this size", CONVERT, set_size,
      FIELD(partition_size) },

    { .help = "Output" },
    { "to", "FORMAT", "parquet, gpkg, csv or geojsonseq, for a pipe or a folder", SHAPING, set_text,
      FIELD(to) },
    { "if-exists", "fail|overwrite|skip|verify", "verify redoes an output that does not match its source",
      CONVERT, set_choice, FIELD(if_exists) },
    { "restart", NULL, "discard an interrupted run instead of resuming it", CONVERT, set_flag, SM_RESTART },
    { "output-layer", "NAME", "the name of the GeoPackage table", SHAPING, set_text, FIELD(output_layer) },
    { "compression", "zstd|none", "Parquet compression", CONVERT, set_flag, SM_NO_COMPRESSION },
    { "compression-level", "N", "use plain zstd at this level", CONVERT, set_level, 0 },
    { "row-group-size", "ROWS", "the most rows in a row group (65536)", CONVERT, set_count,
      FIELD(row_group_rows) },
    { "row-group-bytes", "SIZE", "the most bytes in a row group (128M)", CONVERT, set_size,
      FIELD(row_group_bytes) },
    { "geoparquet-version", "1.1|2.0", "2.0 writes Parquet's native GEOMETRY type", CONVERT, set_flag,
      SM_GEOPARQUET_2 },
    { "no-bbox", NULL, "leave out the bbox covering column", CONVERT, set_flag, SM_NO_BBOX },

    { .help = "Resources" },
    { "memory", "SIZE", "the ceiling on memory (32M, plus 8M a thread past two)", ANY, set_size,
      FIELD(memory) },
    { "threads", "N", "worker threads (one for each core, up to 8)", ANY, set_count, FIELD(threads) },
    { "temp-dir", "DIR", "where spill files go (beside the output)", ANY, set_text, FIELD(temp_dir) },

    { .help = "Checking and reporting" },
    { "source", "INPUT", "verify: compare every row with this input; may be repeated", VERIFY, add_source,
      0 },
    { "json", NULL, "print a line of JSON for each output", ANY, set_switch, offsetof(arguments, json) },
    { "quiet", NULL, "print only warnings and errors", ANY, set_switch, offsetof(arguments, quiet) },
};

const size_t option_spec_count = sizeof option_specs / sizeof *option_specs;
