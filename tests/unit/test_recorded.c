#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "run/recorded.h"

static sm_status read_recorded(sm_budget *budget, const char *json, sm_recorded *recorded,
                               sm_widenings *widenings)
{
    sm_error error;
    *recorded = (sm_recorded){ 0 };
    *widenings = (sm_widenings){ .fields.budget = budget };
    return sm_recorded_read(budget, json, "out.parquet", recorded, widenings, &error);
}

static void options_come_back_but_paths_and_resources_do_not(void **state)
{
    (void)state;
    sm_budget budget = { 0 };
    sm_error error;
    const double box[] = { -INFINITY, 0.1, 1.0 / 3, 4 };
    const sm_options given = { .flags = SM_FORCE_2D | SM_RESTART,
                               .columns = "a\",\\é",
                               .null_text = "",
                               .crs = "epsg:3857",
                               .bbox = box,
                               .shard_index = 2,
                               .shard_count = 3,
                               .threads = 7,
                               .memory = 7,
                               .temp_dir = "/private",
                               .rejects = "/private/rejects.csv" };
    sm_widenings wanted = { .fields.budget = &budget, .measures = true }, widenings;
    assert_int_equal(sm_schema_widen(&wanted.fields, sm_span_of("n\n"), SM_TYPE_DOUBLE, &error), SM_OK);
    sm_buffer json = sm_buffer_on(&budget);
    sm_recorded_write(&given, &(sm_source_request){ .widenings = &wanted }, sm_span_of(""), &json);
    assert_null(strstr((char *)json.data, "private"));

    sm_recorded recorded;
    assert_int_equal(read_recorded(&budget, (char *)json.data, &recorded, &widenings), SM_OK);
    sm_options options = { .crs = "EPSG:4326" };
    sm_recorded_replay(&recorded, &options);
    assert_string_equal(options.columns, given.columns);
    assert_string_equal(options.null_text, "");
    assert_string_equal(options.crs, "EPSG:4326");
    assert_string_equal(recorded.settings.options.crs, given.crs);
    assert_int_equal(options.flags, SM_FORCE_2D);
    assert_true(options.bbox[0] < -1e308 && options.bbox[2] == box[2]);
    assert_true(options.shard_index == 2 && options.shard_count == 3 && !options.threads && !options.memory);
    assert_true(widenings.measures &&
                sm_schema_find(&widenings.fields, sm_span_of("n\n"))->type == SM_TYPE_DOUBLE);

    sm_recorded_free(&recorded);
    sm_buffer_free(&json);
    sm_schema_free(&widenings.fields);
    sm_schema_free(&wanted.fields);
    assert_int_equal(budget.used, 0);
}

static void unsound_records_are_refused(void **state)
{
    (void)state;
    const char *const records[] = {
        "",
        "{}",
        "{\"version\":4}",
        "{\"version\":1,\"columns\":5}",
        "{\"version\":1,\"bbox\":[1,2]}",
        "{\"version\":1,\"shard\":[3,3]}",
        "{\"version\":1,\"crs\":\"/some/file\"}",
    };
    for (size_t i = 0; i < SM_COUNT(records); i++) {
        sm_budget budget = { 0 };
        sm_recorded recorded;
        sm_widenings widenings;
        assert_int_not_equal(read_recorded(&budget, records[i], &recorded, &widenings), SM_OK);
        sm_recorded_free(&recorded);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(options_come_back_but_paths_and_resources_do_not),
        cmocka_unit_test(unsound_records_are_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
