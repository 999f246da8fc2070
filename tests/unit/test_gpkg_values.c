#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "gpkg/blob.h"
#include "gpkg/types.h"
#include "model/nested.h"
#include "model/value.h"

static uint64_t roll(uint64_t *state)
{
    *state = *state * 6364136223846793005u + 1442695040888963407u;
    return *state ^ *state >> 29;
}

/* Takes a value the whole way: declared type and note out, then cell back into a batch. */
static void assert_round_trip(sm_field field, sm_span value)
{
    sm_job job = { 0 };
    sm_error error;
    sm_batch batch = { 0 };
    sm_buffer text = sm_buffer_on(&job.budget);
    char note[SM_GPKG_NOTE_SIZE], name[] = "a";
    sm_field read = { .name = name, .type = sm_gpkg_type_declared_as(sm_gpkg_declared_type(&field)) };
    if (sm_gpkg_write_type_note(&field, note))
        sm_gpkg_apply_type_note(&read, note);
    assert_int_equal(read.type, field.type);

    sm_schema schema = { .budget = &job.budget, .fields = &read, .count = 1 };
    sm_cell cell;
    assert_int_equal(sm_gpkg_cell_of(&field, value, &text, &cell), SM_GPKG_STORED);
    assert_int_equal(sm_batch_init(&batch, &job, &schema, &error), SM_OK);
    assert_int_equal(sm_batch_resize(&batch, 1, &error), SM_OK);
    assert_int_equal(sm_gpkg_unpack_value(cell, &batch, 0, 0, &error), SM_OK);
    assert_true(batch.columns[0].valid[0]);
    assert_true(sm_span_equal(sm_column_get(&batch.columns[0], 0), value));
    sm_batch_free(&batch);
    sm_buffer_free(&text);
}

static void moments_round_trip(void **state)
{
    (void)state;
    for (uint64_t seed = 1, i = 0; i < 3000; i++) {
        uint8_t scale = (uint8_t)(3 + i % 3 * 3);
        int64_t ticks = (int64_t)roll(&seed) / (scale == 3 ? 1000000 : scale == 6 ? 1000 : 2);
        int64_t clock = (int64_t)(roll(&seed) % 86400000000000u);
        int32_t days = (int32_t)(roll(&seed) % 3000000) - 700000;
        assert_round_trip((sm_field){ .type = SM_TYPE_TIMESTAMP, .scale = scale, .is_utc = i % 2 },
                          (sm_span){ (uint8_t *)&ticks, 8 });
        assert_round_trip((sm_field){ .type = SM_TYPE_TIME, .scale = 9 }, (sm_span){ (uint8_t *)&clock, 8 });
        assert_round_trip((sm_field){ .type = SM_TYPE_DATE }, (sm_span){ (uint8_t *)&days, 4 });
    }
}

static void decimals_round_trip(void **state)
{
    (void)state;
    for (uint64_t seed = 2, i = 0; i < 3000; i++) {
        int64_t small = (int64_t)roll(&seed) % 1000000000000000;
        int64_t as_real[] = { small, small < 0 ? -1 : 0 };
        int64_t as_text[] = { (int64_t)roll(&seed), (int64_t)roll(&seed) / 2 };
        assert_round_trip((sm_field){ .type = SM_TYPE_DECIMAL, .precision = 15, .scale = (uint8_t)(i % 16) },
                          (sm_span){ (uint8_t *)as_real, 16 });
        assert_round_trip((sm_field){ .type = SM_TYPE_DECIMAL, .precision = 38, .scale = (uint8_t)(i % 39) },
                          (sm_span){ (uint8_t *)as_text, 16 });
    }
}

static void maps_round_trip(void **state)
{
    (void)state;
    sm_budget budget = { 0 };
    sm_buffer map = sm_buffer_on(&budget);
    sm_span value = sm_span_of("\"null\"\n\xC3\xA9");
    assert_round_trip((sm_field){ .type = SM_TYPE_MAP }, sm_span_of(""));
    sm_map_append(&map, sm_span_of("a\\"), &value);
    sm_map_append(&map, sm_span_of(""), NULL);
    assert_round_trip((sm_field){ .type = SM_TYPE_MAP }, sm_buffer_span(&map));
    assert_false(sm_value_parse_map(sm_span_of("{\"a\":1}"), &map));
    assert_false(sm_value_parse_map(sm_span_of("[]"), &map));
    sm_buffer_free(&map);
}

static void text_that_would_lose_something_is_refused(void **state)
{
    (void)state;
    static const char *const moments[] = { "2020-01-01T00:00:00.0001Z", "2020-01-01T00:00:00",
                                           "2021-02-29T00:00Z",         "2020-01-01T24:00:01Z",
                                           "2020-01-01T00:00+1",        "2020-01-01T00:00Zz" };
    static const char *const decimals[] = { "1000", "1.234", "-", "", "1e2", "1.2.3" };
    sm_field moment = { .type = SM_TYPE_TIMESTAMP, .scale = 3, .is_utc = true };
    sm_field decimal = { .type = SM_TYPE_DECIMAL, .precision = 5, .scale = 2 };
    uint8_t value[16];
    for (size_t i = 0; i < SM_COUNT(moments); i++)
        assert_false(sm_value_parse(&moment, sm_span_of(moments[i]), value));
    for (size_t i = 0; i < SM_COUNT(decimals); i++)
        assert_false(sm_value_parse(&decimal, sm_span_of(decimals[i]), value));
    moment.scale = 9;
    assert_false(sm_value_parse(&moment, sm_span_of("9999-01-01T00:00Z"), value));
}

static void a_blob_has_the_standard_layout_and_no_cut_of_its_header_passes(void **state)
{
    (void)state;
    const double xy[] = { 1, 2 }, envelope[] = { 1, 1, 2, 2 };
    uint8_t wkb[21], bytes[sizeof wkb + SM_GPKG_BLOB_EXTRA];
    memcpy(sm_wkb_put_header(wkb, SM_WKB_POINT), xy, sizeof xy);
    sm_span point = { wkb, sizeof wkb };
    sm_box box = sm_wkb_box(point);
    assert_int_equal(sm_gpkg_blob_write(point, &box, 4326, true, bytes), sizeof bytes);
    assert_memory_equal(bytes, "GP\0\3\xE6\x10\0\0", 8);
    assert_memory_equal(bytes + 8, envelope, sizeof envelope);
    assert_memory_equal(bytes + 40, "\1\4\0\0\0\1\0\0\0", 9);

    sm_gpkg_blob blob;
    for (size_t size = 0; size < 40; size++)
        assert_non_null(sm_gpkg_blob_parse((sm_span){ bytes, size }, &blob));
    assert_null(sm_gpkg_blob_parse((sm_span){ bytes, sizeof bytes }, &blob));
    assert_memory_equal(&blob.envelope, &box, sizeof box);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(moments_round_trip),
        cmocka_unit_test(decimals_round_trip),
        cmocka_unit_test(maps_round_trip),
        cmocka_unit_test(text_that_would_lose_something_is_refused),
        cmocka_unit_test(a_blob_has_the_standard_layout_and_no_cut_of_its_header_passes),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
