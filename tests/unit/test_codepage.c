#include <setjmp.h>
#include <stdarg.h>

#include "base/codepage.h"

#include <cmocka.h>

static void knows_the_spellings_of_code_pages(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        { "UTF-8", "UTF-8" },
        { "utf8 \r\n", "UTF-8" },
        { "\xEF\xBB\xBFUTF-8", "UTF-8" },
        { "65001", "UTF-8" },
        { "cp65001", "UTF-8" },
        { "UTF_8\nmore", "UTF-8" },
        { "1252", "CP1252" },
        { "ANSI 1251\r\n", "CP1251" },
        { "Windows-1250", "CP1250" },
        { "win1253", "CP1253" },
        { "OEM 437", "CP437" },
        { "IBM866", "CP866" },
        { "88591", "ISO-8859-1" },
        { "8859-2", "ISO-8859-2" },
        { "885915", "ISO-8859-15" },
        { "ISO 88591", "ISO-8859-1" },
        { "iso_8859_5", "ISO-8859-5" },
        { "28591", "ISO-8859-1" },
        { "28605", "ISO-8859-15" },
        { "Latin-1", "ISO-8859-1" },
        { "shiftjis", "CP932" },
        { "Shift_JIS", "CP932" },
        { "Windows-31J", "CP932" },
        { "MS_Kanji", "CP932" },
        { "936", "GBK" },
        { "gb2312", "GBK" },
        { "Big-5", "CP950" },
        { "EUC-KR", "CP949" },
        { "koi8r", "KOI8-R" },
        { "viscii", "VISCII" },
        { "x//IGNORE", "XIGNORE" },
    };
    char name[SM_CODEPAGE_NAME_MAX];
    for (size_t i = 0; i < SM_COUNT(cases); i++) {
        assert_true(sm_codepage_name(sm_span_of(cases[i][0]), name));
        assert_string_equal(name, cases[i][1]);
    }
    static const char *const vague[] = { "", " \r\n", "OEM", "ANSI", "System", "0" };
    for (size_t i = 0; i < SM_COUNT(vague); i++)
        assert_false(sm_codepage_name(sm_span_of(vague[i]), name));
}

static void check_decode(const char *name, const char *text, sm_decoded outcome, const char *expected)
{
    sm_budget budget = { 0 };
    sm_codepage codepage = { 0 };
    sm_buffer into = sm_buffer_on(&budget);
    sm_error error;
    assert_int_equal(sm_codepage_open(&codepage, &budget, name, &error), SM_OK);
    assert_int_equal(sm_codepage_decode(&codepage, sm_span_of(text), &into), outcome);
    assert_true(sm_span_equal(sm_buffer_span(&into), sm_span_of(expected)));
    sm_codepage_close(&codepage);
    sm_buffer_free(&into);
    assert_int_equal(budget.used, 0);
}

static void decodes_whole_cut_and_invalid_text(void **state)
{
    (void)state;
    check_decode("CP1252", "\x80\xE9", SM_DECODED_WHOLE, "€é");
    check_decode("CP1251", "a\xE0", SM_DECODED_WHOLE, "aа");
    check_decode("CP1255", "\xE0\xE1", SM_DECODED_WHOLE, "אב");
    check_decode("CP932", "\x95\x5C\x95", SM_DECODED_CUT, "表");
    check_decode("CP932", "a\x95 b", SM_DECODED_INVALID, "a");
}

static void refuses_what_a_table_cannot_hold(void **state)
{
    (void)state;
    sm_budget budget = { 0 };
    sm_codepage codepage = { 0 };
    sm_error error;
    assert_int_equal(sm_codepage_open(&codepage, &budget, "KLINGON", &error), SM_ERROR_UNSUPPORTED);
    assert_non_null(strstr(error.cause, "KLINGON"));
    assert_int_equal(sm_codepage_open(&codepage, &budget, "UTF-16LE", &error), SM_ERROR_UNSUPPORTED);
    assert_int_equal(budget.used, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(knows_the_spellings_of_code_pages),
        cmocka_unit_test(decodes_whole_cut_and_invalid_text),
        cmocka_unit_test(refuses_what_a_table_cannot_hold),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
