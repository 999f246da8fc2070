#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include <cmocka.h>

#include "geojson/feature.h"
#include "geojson/legacy_crs.h"
#include "run/source/source.h"

static const char FEATURE[] =
    "{\"id\":7,\"properties\":{\"caf\\u00e9\":\"a\\n\",\"b\":[1.5,{}],\"c\":-2e3},\"geometry\":"
    "{\"coordinates\":[[[0,0],[1,0],[1,1,9]]],\"type\":\"Polygon\"},\"type\":\"Feature\"}";

/* Each text is alone in its block, so that a sanitizer sees any read past its end. */
static void only_the_whole_feature_parses(void **state)
{
    (void)state;
    sm_budget budget = { 0 };
    sm_buffer wkb = sm_buffer_on(&budget);
    sm_geojson_feature feature = { .parser.keys = wkb, .properties = wkb };
    for (size_t size = 1; size < sizeof FEATURE; size++) {
        uint8_t *text = memcpy(malloc(size), FEATURE, size);
        feature.parser.at = text;
        feature.parser.end = text + size;
        wkb.size = 0;
        assert_int_equal(sm_geojson_read_feature(&feature, &wkb), size == strlen(FEATURE));
        free(text);
    }
    size_t count;
    const sm_geojson_property *properties = sm_geojson_properties(&feature, &count);
    assert_int_equal(count, 3);
    assert_true(sm_geojson_is(properties[0].key, "caf\xC3\xA9") && properties[2].real == -2000);
    assert_int_equal(feature.id.integer, 7);
    assert_int_equal(feature.notes.repairs[SM_REPAIR_RING_CLOSED], 1);
    assert_int_equal(wkb.size, 13 + 4 * 24);
    sm_geojson_feature_free(&feature);
    sm_buffer_free(&wkb);
}

static void crs_members_give_codes(void **state)
{
    (void)state;
    static const char *const CASES[][2] = {
        { "urn:ogc:def:crs:OGC:1.3:CRS84", "EPSG:4326" },
        { "urn:ogc:def:crs:EPSG:6.6:27700", "EPSG:27700" },
        { "http:\\/\\/www.opengis.net\\/gml\\/srs\\/epsg.xml#4269", "EPSG:4269" },
        { "ESRI:54030", "ESRI:54030" },
        { "urn:ogc:def:crs,crs:EPSG::27700,crs:EPSG::5701", NULL },
        { "EPSG:27700+5701", NULL },
        { "urn:ogc:def:crs:OGC:1.3:CRS27", NULL },
        { "", NULL },
    };
    for (size_t i = 0; i < SM_COUNT(CASES); i++) {
        char member[200];
        snprintf(member, sizeof member, "{\"type\":\"name\",\"properties\":{\"name\":\"%s\"}}", CASES[i][0]);
        sm_geojson_code code;
        sm_error error;
        assert_int_equal(sm_geojson_crs_code(sm_span_of(member), &code, &error) == SM_OK,
                         CASES[i][1] != NULL);
        if (CASES[i][1])
            assert_string_equal(code.text, CASES[i][1]);
    }
}

typedef struct {
    size_t calls, failing_call;
} allocator;

static void *allocate(void *context, size_t size)
{
    allocator *counter = context;
    return ++counter->calls == counter->failing_call ? NULL : malloc(size);
}

static void release(void *context, void *block, size_t size)
{
    (void)context;
    (void)size;
    free(block);
}

static sm_status count_rows(sm_job *job, const char *path, uint64_t *rows, sm_error *error)
{
    sm_source_request request = { .input.path = path, .from = "geojsonseq" };
    sm_source *source;
    SM_TRY(sm_source_open(job, &request, &source, error));
    sm_iterator *iterator = sm_source_iterator(source);
    const sm_batch *batch;
    sm_status status;
    while ((status = iterator->next(iterator, &batch, error)) == SM_OK && batch)
        *rows += batch->rows;
    sm_source_close(source);
    return status;
}

static sm_status read_features(size_t count, allocator *counter)
{
    char path[] = "/tmp/shapemill-geojson-XXXXXX";
    FILE *file = fdopen(mkstemp(path), "w");
    for (size_t i = 0; i < count; i++)
        fprintf(file, "%s\n", FEATURE);
    fclose(file);

    sm_options options = { .struct_size = sizeof options,
                           .threads = 1,
                           .columns = "c",
                           .rest_as_map = "tags",
                           .flags = SM_SKIP_BAD_ROWS,
                           .context = counter,
                           .allocate = allocate,
                           .release = release };
    sm_job job;
    sm_error error;
    uint64_t rows = 0;
    sm_status status = sm_job_begin(&job, &options, NULL, false, &error);
    if (status == SM_OK)
        status = count_rows(&job, path, &rows, &error);
    status = sm_job_end(&job, status, &error);
    unlink(path);
    assert_true(status != SM_OK || rows == count);
    assert_int_equal(job.budget.used, 0);
    return status;
}

static void more_features_take_no_more_allocations(void **state)
{
    (void)state;
    allocator few = { 0 }, many = { 0 };
    assert_int_equal(read_features(20000, &few), SM_OK);
    assert_int_equal(read_features(60000, &many), SM_OK);
    assert_int_equal(many.calls, few.calls);
}

static void a_refused_allocation_is_never_taken_for_a_bad_row(void **state)
{
    (void)state;
    allocator all = { 0 };
    assert_int_equal(read_features(300, &all), SM_OK);
    for (size_t call = 1; call <= all.calls; call++)
        assert_int_equal(read_features(300, &(allocator){ .failing_call = call }), SM_ERROR_MEMORY);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_the_whole_feature_parses),
        cmocka_unit_test(crs_members_give_codes),
        cmocka_unit_test(more_features_take_no_more_allocations),
        cmocka_unit_test(a_refused_allocation_is_never_taken_for_a_bad_row),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
