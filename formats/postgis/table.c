#include "postgis/table.h"

#include <stdio.h>
#include <xxhash.h>

#include "base/lower_case.h"
#include "base/number.h"
#include "base/utf8.h"
#include "model/geometry/parts.h"

#define MOST_COLUMNS 1600
#define MOST_SRID 998999
#define RESERVED "gid,geom,tableoid,xmin,cmin,xmax,cmax,ctid,oid"
#define KINDS 0xFFu /* The bits of one set of dimensions. */

/* `name` in lower case, cut so that `suffix` fits after it. */
static sm_postgis_name make_name(sm_span name, const char *suffix)
{
    sm_postgis_name made = { { 0 } };
    sm_span kept = sm_utf8_cut(name, SM_POSTGIS_NAME_BYTES - strlen(suffix));
    memcpy(made.text, kept.data, kept.size);
    sm_lower_case((uint8_t *)made.text, kept.size);
    memcpy(made.text + kept.size, suffix, strlen(suffix));
    return made;
}

/* Long names that begin alike are told apart by their own ends, and not by their order. So an append finds
 * the same column or table again. */
static sm_postgis_name make_hashed_name(sm_span name)
{
    char suffix[10];
    (void)snprintf(suffix, sizeof suffix, "_%08x",
                   (unsigned)(XXH3_64bits(name.data, name.size) & UINT32_MAX));
    return make_name(name, name.size > SM_POSTGIS_NAME_BYTES ? suffix : "");
}

static sm_status name_table(const sm_writer *writer, sm_postgis_table *table, sm_error *error)
{
    const sm_write_request *request = &writer->request;
    const char *given = writer->job->options.output_layer ? writer->job->options.output_layer : "";
    const char *dot = strchr(given, '.'), *name = dot ? dot + 1 : given;
    if (request->table || !*name)
        name = request->table ? request->table : request->layer;
    if (!name || !*name)
        return sm_fail(error, SM_ERROR_USAGE, NULL,
                       "the table needs a name; pass --output-layer [SCHEMA.]TABLE");
    if (sm_utf8_prefix(sm_span_of(name)) != strlen(name) ||
        sm_utf8_prefix(sm_span_of(given)) != strlen(given))
        return sm_fail(error, SM_ERROR_USAGE, NULL,
                       "the table's name is not UTF-8; pass another with --output-layer");
    if (dot)
        table->schema_name = make_name((sm_span){ (const uint8_t *)given, (size_t)(dot - given) }, "");
    table->name = request->table ? make_hashed_name(sm_span_of(name)) : make_name(sm_span_of(name), "");
    if (strlen(name) > SM_POSTGIS_NAME_BYTES)
        sm_job_warn(writer->job, "the table's name is cut to \"%s\"",
                    SM_EXCERPT(sm_span_of(table->name.text)));
    return SM_OK;
}

/* Whether the server, or one of the first `count` columns other than `own`, has the name. */
static bool is_taken(const sm_postgis_table *table, const sm_postgis_name *name, size_t count, size_t own)
{
    for (size_t i = 0; i < count; i++)
        if (i != own && strcmp(table->columns[i].text, name->text) == 0)
            return true;
    return sm_list_has(RESERVED, sm_span_of(name->text));
}

static sm_postgis_name make_free_name(const sm_postgis_table *table, size_t column)
{
    sm_span wanted = sm_span_of(table->schema->fields[column].name);
    sm_postgis_name name = make_hashed_name(wanted);
    for (unsigned number = 1; is_taken(table, &name, table->schema->count, column); number++) {
        char suffix[16];
        (void)snprintf(suffix, sizeof suffix, "_%u", number);
        name = make_name(wanted, suffix);
    }
    return name;
}

static bool begins_like_another(const sm_schema *schema, size_t column, const sm_postgis_name *cut)
{
    for (size_t i = 0; i < schema->count; i++)
        if (i != column && strcmp(make_name(sm_span_of(schema->fields[i].name), "").text, cut->text) == 0)
            return true;
    return false;
}

static void name_columns(sm_writer *writer, sm_postgis_table *table)
{
    const sm_schema *schema = table->schema;
    for (size_t i = 0; i < schema->count; i++) {
        sm_span wanted = sm_span_of(schema->fields[i].name);
        table->columns[i] = make_name(wanted, "");
        if (wanted.size > SM_POSTGIS_NAME_BYTES && begins_like_another(schema, i, &table->columns[i]))
            table->columns[i] = make_hashed_name(wanted);
    }
    for (size_t i = 0; i < schema->count; i++) {
        sm_span wanted = sm_span_of(schema->fields[i].name);
        bool clashes = is_taken(table, &table->columns[i], i, i);
        if (clashes)
            table->columns[i] = make_free_name(table, i);
        if (!clashes && wanted.size <= SM_POSTGIS_NAME_BYTES)
            continue;
        writer->counts.repairs[SM_REPAIR_COLUMN_RENAMED]++;
        sm_job_warn(writer->job, "column \"%s\" is loaded as \"%s\", as its name is %s", SM_EXCERPT(wanted),
                    SM_EXCERPT(sm_span_of(table->columns[i].text)), clashes ? "taken" : "over 63 bytes");
    }
}

/* PostGIS numbers the CRSs of EPSG and of Esri by their codes. */
static uint32_t find_srid(const sm_crs *crs)
{
    sm_span authority = sm_span_of(crs->authority), code = sm_span_of(crs->code);
    if (sm_span_is(authority, "OGC") && sm_span_is(code, "CRS84"))
        return 4326;
    int64_t number = 0;
    bool is_numbered = sm_list_has("EPSG,ESRI", authority) && sm_parse_int64(code, &number) == code.size;
    return is_numbered && number > 0 && number <= MOST_SRID ? (uint32_t)number : 0;
}

static uint32_t kinds_of(uint32_t types)
{
    return (types | types >> 8 | types >> 16 | types >> 24) & KINDS;
}

/* The next delivery may have a multi where this one has none, and must fit the same table. So lines and
 * polygons are always promoted, unless single ones were asked for or the column takes any kind. */
static uint32_t choose_promoted(const sm_job *job, uint32_t types)
{
    uint32_t kinds = kinds_of(types), families = (kinds | kinds >> SM_WKB_TO_MULTI) & 0xE;
    bool is_mixed = kinds >> SM_WKB_COLLECTION || (families & (families - 1));
    if (sm_job_has(job, SM_EXPLODE) || is_mixed)
        return 0;
    uint32_t singles = 1 << SM_WKB_LINESTRING | 1 << SM_WKB_POLYGON;
    return SM_WKB_EVERY_DIMENSION * (kinds & 1 << SM_WKB_MULTIPOINT ? 1 << SM_WKB_POINT : singles);
}

bool sm_postgis_geometry_type(const sm_postgis_table *table, uint32_t types, uint32_t *code)
{
    types = (types & ~table->promoted) | (types & table->promoted) << SM_WKB_TO_MULTI;
    if (!types)
        return false;
    unsigned first = (unsigned)__builtin_ctz(types), dimensions = first / 8 * 8;
    *code = sm_wkb_code_of_bit(types & (types - 1) ? dimensions : first);
    return types >> dimensions <= KINDS;
}

const char *sm_postgis_column_type(const sm_field *field)
{
    static const char *const names[] = {
        [SM_TYPE_UNKNOWN] = "text",    [SM_TYPE_BOOL] = "boolean", [SM_TYPE_INT32] = "integer",
        [SM_TYPE_INT64] = "bigint",    [SM_TYPE_FLOAT] = "real",   [SM_TYPE_DOUBLE] = "double precision",
        [SM_TYPE_DATE] = "date",       [SM_TYPE_TIME] = "time",    [SM_TYPE_TIMESTAMP] = "timestamp",
        [SM_TYPE_DECIMAL] = "numeric", /* With a scale, an append of finer values would be rounded in silence.
                                        */
        [SM_TYPE_TEXT] = "text",       [SM_TYPE_BINARY] = "bytea",
    };
    if (sm_postgis_is_json(field))
        return "jsonb";
    return field->type == SM_TYPE_TIMESTAMP && field->is_utc ? "timestamptz" : names[field->type];
}

static void warn_of_losses(sm_job *job, const sm_postgis_table *table)
{
    const sm_schema *schema = table->schema;
    if (schema->has_geometry && !table->srid && sm_crs_is_declared(&schema->crs))
        sm_job_warn(
            job,
            "the CRS %s has no code, so the table gets SRID 0; name its code with --crs, or use --to-crs",
            SM_EXCERPT(sm_span_of(sm_crs_name(&schema->crs))));
    if (schema->has_geometry && schema->epoch != 0)
        sm_job_warn(job, "the coordinate epoch is dropped, as PostGIS has no place for it");
    for (size_t i = 0; i < schema->count; i++)
        if (!sm_postgis_is_json(&schema->fields[i]) && sm_field_has_nanoseconds(&schema->fields[i]))
            sm_job_warn(job,
                        "\"%s\" has nanoseconds, which PostgreSQL rounds; to keep them, make it text with "
                        "--column-type",
                        SM_EXCERPT(sm_span_of(schema->fields[i].name)));
}

sm_status sm_postgis_table_make(sm_writer *writer, sm_postgis_table *table, sm_error *error)
{
    const sm_schema *schema = table->schema = writer->request.schema;
    size_t most = MOST_COLUMNS - 1 - (size_t)schema->has_geometry;
    if (schema->count > most)
        return sm_fail(
            error, SM_ERROR_UNSUPPORTED, NULL,
            "a PostgreSQL table has room for %zu columns, not %zu; choose some with --columns, and "
            "keep the others with --rest-as-map",
            most, schema->count);
    SM_TRY(name_table(writer, table, error));
    if (!(table->columns = sm_alloc_array(&writer->job->budget, schema->count, sizeof *table->columns)))
        return sm_fail_memory(error);
    name_columns(writer, table);
    table->srid = find_srid(&schema->crs);
    table->promoted = choose_promoted(writer->job, schema->geometry_types);
    warn_of_losses(writer->job, table);
    return SM_OK;
}
