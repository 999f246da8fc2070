#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "base/json.h"

static bool is_whole_value(const char *json)
{
    sm_span text = sm_span_of(json), value;
    return sm_json_take(&text, &value) && text.size == 0;
}

/* Also empties the buffer. */
static void assert_holds(sm_buffer *buffer, const char *expected)
{
    assert_int_equal(buffer->size, strlen(expected));
    assert_memory_equal(buffer->data, expected, buffer->size);
    sm_buffer_free(buffer);
}

static void sound_values_are_taken(void **state)
{
    (void)state;
    const char *sound[] = { "0",
                            "-0.5e+10",
                            "1E3",
                            "true",
                            "false",
                            "null",
                            "\"\"",
                            " [ ]",
                            "\"\\u00e9\\/\"",
                            "\"\xC3\xA9\"",
                            "{ }",
                            "[1,[2]]",
                            "{\"a\" : {\"b\":[null]},\r\n\t\"c\":1}" };
    for (size_t i = 0; i < SM_COUNT(sound); i++)
        assert_true(is_whole_value(sound[i]));
}

static void faulty_values_are_not(void **state)
{
    (void)state;
    const char *faulty[] = { "",        " ",           "01",       "1.",         ".5",   "+1",
                             "1e",      "-",           "tru",      "NaN",        "\"a",  "\"\\",
                             "\"\\x\"", "\"\\u12g4\"", "\"a\nb\"", "\"\xE9\"",   "[1,]", "[1 2]",
                             "[1}",     "{\"a\"}",     "{a:1}",    "{\"a\":1,}", "[",    "{\"a\":" };
    for (size_t i = 0; i < SM_COUNT(faulty); i++)
        assert_false(is_whole_value(faulty[i]));
}

static void nesting_is_limited(void **state)
{
    (void)state;
    for (size_t depth = SM_JSON_MAX_DEPTH; depth <= SM_JSON_MAX_DEPTH + 1; depth++) {
        uint8_t text[2 * SM_JSON_MAX_DEPTH + 2] = { 0 };
        memset(text, '[', depth);
        memset(text + depth, ']', depth);
        const uint8_t *at = text;
        assert_int_equal(sm_json_skip(&at, text + 2 * depth),
                         depth > SM_JSON_MAX_DEPTH ? SM_JSON_TOO_DEEP : SM_JSON_SOUND);
    }
}

static void containers_are_walked(void **state)
{
    (void)state;
    sm_span object = sm_span_of(" { \"a\":{\"b\":0}, \"\\u0062\" : [ \"x\", 2.5e1, [] ] }"), list, key, item;
    double number;
    assert_false(sm_json_member(object, "c", &list));
    assert_true(sm_json_member(object, "b", &list));
    assert_false(sm_json_member(list, "x", &item));
    assert_true(sm_json_next(&list, &key, &item) && key.size == 0 && sm_json_is(item, "x"));
    assert_false(sm_json_is(item, "") || sm_json_is(item, "xy") || sm_json_number(item, &number));
    assert_true(sm_json_next(&list, NULL, &item) && sm_json_number(item, &number) && number == 25);
    assert_false(sm_json_next(&item, NULL, &key));
    assert_true(sm_json_next(&list, NULL, &item));
    assert_false(sm_json_next(&item, NULL, &key));
    assert_false(sm_json_next(&list, NULL, &item));
}

static void escapes_are_read(void **state)
{
    (void)state;
    sm_budget budget = { 0 };
    sm_buffer text = sm_buffer_on(&budget);
    assert_true(sm_json_unquote(sm_span_of("\"a\\\"\\n\\u00E9\\u20ac\\ud83d\\ude00\""), &text));
    assert_holds(&text, "a\"\n\xC3\xA9\xE2\x82\xAC\xF0\x9F\x98\x80");
    assert_int_equal(sm_json_unescape(sm_span_of("\\ud83d\\u0041\\ude00"), &text), 2);
    assert_holds(&text, "\xEF\xBF\xBD\x41\xEF\xBF\xBD");
    assert_false(sm_json_unquote(sm_span_of("12"), &text));
}

static void every_ascii_byte_reads_back_at_every_position(void **state)
{
    (void)state;
    sm_budget budget = { 0 };
    sm_buffer quoted = sm_buffer_on(&budget), plain = sm_buffer_on(&budget);
    for (size_t i = 0; i < (size_t)128 * 19; i++) {
        uint8_t text[19];
        memset(text, '#', sizeof text);
        text[i % 19] = (uint8_t)(i / 19);
        quoted.size = plain.size = 0;
        sm_json_append_string(&quoted, (sm_span){ text, sizeof text });
        assert_true(sm_json_unquote(sm_buffer_span(&quoted), &plain));
        assert_true(sm_span_equal(sm_buffer_span(&plain), (sm_span){ text, sizeof text }));
    }
    sm_buffer_free(&quoted);
    sm_buffer_free(&plain);
}

static void text_is_written(void **state)
{
    (void)state;
    sm_budget budget = { 0 };
    sm_buffer text = sm_buffer_on(&budget);
    sm_json_append_string(&text, sm_span_of("/\x01\t\xC3\xA9\xFF"));
    assert_holds(&text, "\"/\\u0001\\t\xC3\xA9\xEF\xBF\xBD\"");
    sm_json_append_compact(&text, sm_span_of("{ \"a b\\\" \" :\n [ 1, 2 ] }"));
    assert_holds(&text, "{\"a b\\\" \":[1,2]}");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(sound_values_are_taken),
        cmocka_unit_test(faulty_values_are_not),
        cmocka_unit_test(nesting_is_limited),
        cmocka_unit_test(containers_are_walked),
        cmocka_unit_test(escapes_are_read),
        cmocka_unit_test(every_ascii_byte_reads_back_at_every_position),
        cmocka_unit_test(text_is_written),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
