/* Every option, in the order of --help. Parsing, help, the man page, completion, Python's keywords, the
 * recorded options, a resume's identity and the "has no effect" warning all follow from these rows. */
#include "model/options.h"

/* The commands that take an option. */
#define SHAPING (SM_CONVERT | SM_VERIFY | SM_READ | SM_HEAD)
#define ANY (SHAPING | SM_INFO)
#define FILES (SM_CONVERT | SM_VERIFY)

#define OPTION(name_, value_, commands_, help_)                                                              \
    .about.name = (name_), .about.value = (value_), .about.commands = (commands_), .about.help = (help_)

/* Its kind of value, and where that goes in sm_options. */
#define FIELD(kind_, member)                                                                                 \
    .kind = SM_OPTION_##kind_, .offset = offsetof(sm_options, member), .size = sizeof((sm_options *)0)->member
#define FLAG(bit) .kind = SM_OPTION_FLAG, .flag = (bit)
#define JOINED(member, joint_) FIELD(TEXT, member), .joint = (joint_), .about.adds_up = 1
#define LIST(member) JOINED(member, ",")

/* clang-format off */
const sm_option_row sm_option_table[] = {
    { .about.heading = "Input",
      OPTION("from", "FORMAT", ANY, "for a pipe or a folder: shp, csv, geojsonseq, parquet, gpkg, fgb or osm"),
      FIELD(TEXT, from) },
    { OPTION("layer", "NAME", ANY, "the layer to read from a zip, a GeoPackage or a folder; may be repeated"),
      JOINED(layer, "\n"), .recorded = "layer" },
    { OPTION("all-layers", NULL, FILES, "write each layer to its own file in a folder, or table in a GeoPackage"),
      FLAG(SM_ALL_LAYERS), .recorded = "all_layers" },
    { OPTION("encoding", "NAME", ANY, "the text encoding, such as windows-1252"),
      FIELD(TEXT, encoding), .recorded = "encoding", .reading = "shp,csv" },
    { OPTION("default-encoding", "NAME", ANY, "the same, but only for inputs that declare none"),
      FIELD(TEXT, default_encoding), .recorded = "default_encoding", .reading = "shp,csv" },
    { OPTION("crs", "EPSG:N|FILE", ANY, "the CRS that the coordinates are already in"),
      FIELD(CRS, crs), .recorded = "crs" },
    { OPTION("column-type", "NAME=TYPE", ANY, "fix a column's type; may be repeated"),
      LIST(column_types), .recorded = "column_types" },
    { OPTION("geometry-column", "NAME", ANY, "the column that holds WKT, WKB or GeoJSON"),
      FIELD(TEXT, geometry_column), .recorded = "geometry_column" },
    { OPTION("x-column", "NAME", ANY, "the column that holds a point's x"),
      FIELD(TEXT, x_column), .recorded = "x_column" },
    { OPTION("y-column", "NAME", ANY, "the column that holds a point's y"),
      FIELD(TEXT, y_column), .recorded = "y_column" },
    { OPTION("delimiter", "CHARACTER", ANY, "the CSV separator"),
      FIELD(TEXT, delimiter), .recorded = "delimiter", .reading = "csv", .writing = "csv" },
    { OPTION("no-header", NULL, ANY, "the first row of a CSV is data, and the columns are field_1 and so on"),
      FLAG(SM_NO_HEADER), .recorded = "no_header", .reading = "csv" },
    { OPTION("null", "TEXT", ANY, "what stands for null in CSV"),
      FIELD(TEXT, null_text), .recorded = "null_text", .reading = "csv", .writing = "csv" },
    { OPTION("nested", "flatten|keep", ANY, "keep leaves Parquet's structs whole, not a column for each member"),
      FLAG(SM_KEEP_STRUCTS), .recorded = "keep_structs", .reading = "parquet" },

    { .about.heading = "Rows and columns",
      OPTION("columns", "A,B", ANY, "keep only these columns and the geometry"),
      LIST(columns), .recorded = "columns" },
    { OPTION("exclude", "A,B", ANY, "leave these columns out"),
      LIST(exclude), .recorded = "exclude" },
    { OPTION("rename", "OLD=NEW,...", ANY, "rename columns in each input, before they are merged"),
      LIST(rename), .recorded = "rename" },
    { OPTION("rest-as-map", "NAME", ANY, "put what --columns leaves out into one map column"),
      FIELD(TEXT, rest_as_map), .recorded = "rest_as_map" },
    { OPTION("row-id", "NAME", SHAPING, "add a column with each source record's index"),
      FIELD(TEXT, row_id), .recorded = "row_id" },
    { OPTION("source-column", "NAME", SHAPING, "add a column with the name of each row's input"),
      FIELD(TEXT, source_column), .recorded = "source_column" },
    { OPTION("one-schema", NULL, FILES, "give every output of a batch the columns of all the inputs"),
      FLAG(SM_ONE_SCHEMA), .recorded = "one_schema" },
    { OPTION("where", "CONDITION", SHAPING, "keep rows that meet an SQL condition, such as \"acres > 0\""),
      JOINED(where, ") AND ("), .recorded = "where", .effects = SM_SELECTS_BY_VALUE },
    { OPTION("geometry-type", "any|point|line|polygon", SHAPING, "keep rows of this family, single or multi"),
      FIELD(CHOICE, geometry_type), .recorded = "geometry_type", .effects = SM_SELECTS_BY_VALUE | SM_READS_GEOMETRY },
    { OPTION("limit", "N", SHAPING, "stop after this many rows (head: 10)"),
      FIELD(COUNT, limit), .recorded = "limit", .effects = SM_SELECTS_BY_VALUE },
    { OPTION("bbox", "W,S,E,N", SHAPING, "keep rows whose envelope meets this box, in the input's CRS"),
      FIELD(BOX, bbox), .recorded = "bbox", .effects = SM_SELECTS_BY_PLACE },
    { OPTION("shard", "K/N", SHAPING, "convert the Kth of N shares of a shapefile or of the inputs, from 0"),
      .kind = SM_OPTION_SHARD, .offset = offsetof(sm_options, shard_index), .size = 2 * sizeof(uint32_t),
      .recorded = "shard" },
    { OPTION("to-crs", "EPSG:N|FILE", SHAPING, "reproject with PROJ"),
      FIELD(CRS, to_crs), .recorded = "to_crs", .effects = SM_CHANGES_GEOMETRY },
    { OPTION("allow-ballpark", NULL, SHAPING, "reproject even where no shift between the datums is known"),
      FLAG(SM_ALLOW_BALLPARK), .recorded = "allow_ballpark", .with = "to-crs" },
    { OPTION("force-2d", NULL, SHAPING, "drop Z and M"),
      FLAG(SM_FORCE_2D), .recorded = "force_2d", .effects = SM_CHANGES_GEOMETRY },
    { OPTION("drop-m", NULL, SHAPING, "drop M"),
      FLAG(SM_DROP_M), .recorded = "drop_m", .effects = SM_CHANGES_GEOMETRY },
    { OPTION("orient", "keep|ccw", SHAPING, "ccw winds shells counter-clockwise and holes clockwise"),
      FLAG(SM_ORIENT_CCW), .recorded = "orient_ccw", .effects = SM_CHANGES_GEOMETRY },
    { OPTION("make-valid", NULL, SHAPING, "repair invalid geometries with GEOS"),
      FLAG(SM_MAKE_VALID), .recorded = "make_valid", .effects = SM_CHANGES_GEOMETRY },
    { OPTION("on-error", "fail|skip", SHAPING, "what to do with a bad record"),
      FLAG(SM_SKIP_BAD_ROWS), .recorded = "skip_bad_rows" },
    { OPTION("rejects", "FILE", SM_CONVERT | SM_READ, "list the skipped records and their causes here"),
      FIELD(TEXT, rejects), .reading = "osm", .with = "on-error" },

    { .about.heading = "Order and partitions",
      OPTION("sort", "hilbert|COLUMN,...", FILES, "sort by place or by columns; a list may end in hilbert"),
      LIST(sort), .recorded = "sort" },
    { OPTION("keep-together", "COLUMN", SM_CONVERT, "end a row group only where this column changes"),
      FIELD(TEXT, keep_together), .recorded = "keep_together", .writing = "parquet", .with = "partition-size" },
    { OPTION("partition-by", "COLUMN,...", SM_CONVERT, "write a Hive folder for each value"),
      LIST(partition_by), .recorded = "partition_by" },
    { OPTION("partition-size", "SIZE", SM_CONVERT, "write spatially compact files of about this size"),
      FIELD(SIZE, partition_size), .effects = SM_READS_GEOMETRY },

    { .about.heading = "Output",
      OPTION("to", "FORMAT", FILES, "for a pipe or a folder: parquet, gpkg, shp, fgb, csv or geojsonseq"),
      FIELD(TEXT, to) },
    { OPTION("if-exists", "fail|overwrite|skip|verify", SM_CONVERT,
             "verify redoes an output that does not match its source"),
      FIELD(CHOICE, if_exists), .spares_resume = true },
    { OPTION("restart", NULL, SM_CONVERT, "discard an interrupted run instead of resuming it"),
      FLAG(SM_RESTART), .spares_resume = true },
    { OPTION("output-layer", "NAME", FILES, "the name of the GeoPackage table"),
      FIELD(TEXT, output_layer), .writing = "gpkg" },
    { OPTION("long-text", "fail|cut", SM_CONVERT, "what to do with text past a shapefile's 254 bytes"),
      FLAG(SM_CUT_LONG_TEXT), .writing = "shp" },
    { OPTION("no-index", NULL, SM_CONVERT, "leave out FlatGeobuf's index, and so keep the order of the rows"),
      FLAG(SM_NO_INDEX), .writing = "fgb" },
    { OPTION("compression", "zstd|none", SM_CONVERT, "Parquet compression"),
      FLAG(SM_NO_COMPRESSION), .writing = "parquet" },
    { OPTION("compression-level", "N", SM_CONVERT, "use plain zstd at this level"),
      FIELD(COUNT, compression_level), .most = 22, .writing = "parquet" },
    { OPTION("parquet-encodings", "portable|compact", SM_CONVERT,
             "compact is smaller, but Spark and fastparquet cannot read it"),
      FLAG(SM_COMPACT_ENCODINGS), .writing = "parquet" },
    { OPTION("row-group-size", "ROWS", SM_CONVERT, "the most rows in a row group (65536)"),
      FIELD(COUNT, row_group_rows), .writing = "parquet" },
    { OPTION("row-group-bytes", "SIZE", SM_CONVERT, "the most bytes in a row group (128M)"),
      FIELD(SIZE, row_group_bytes), .writing = "parquet" },
    { OPTION("geoparquet-version", "1.1|2.0", SM_CONVERT, "2.0 writes Parquet's native GEOMETRY type"),
      FLAG(SM_GEOPARQUET_2), .writing = "parquet" },
    { OPTION("no-bbox", NULL, SM_CONVERT, "leave out the bbox covering column"),
      FLAG(SM_NO_BBOX), .writing = "parquet" },

    { .about.heading = "Looking",
      OPTION("picture", "FILE.svg", SM_INFO, "info: draw the features, and a box for each row group or file"),
      FIELD(TEXT, picture), .spares_resume = true },
    { OPTION("width", "N", SM_HEAD, "head: the longest line (the terminal's width)"),
      FIELD(COUNT, width), .spares_resume = true },

    { .about.heading = "Resources",
      OPTION("memory", "SIZE", ANY, "the ceiling on memory (32M, plus 8M a thread past two)"),
      FIELD(SIZE, memory), .spares_resume = true }, /* A resume may change it, unless that changes the page size. */
    { OPTION("threads", "N", ANY, "worker threads (one for each core, up to 8)"),
      FIELD(COUNT, threads), .spares_resume = true },
    { OPTION("time-tasks", NULL, SM_CONVERT, "report the share of the CPU time that more threads would not shorten"),
      FLAG(SM_TIME_TASKS), .spares_resume = true },
    { OPTION("temp-dir", "DIR", ANY, "where spill files go (beside the output)"),
      FIELD(TEXT, temp_dir), .spares_resume = true },

    { .about.name = NULL },
};
/* clang-format on */
