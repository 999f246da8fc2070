#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/scan.h"
#include "base/utf8.h"

#include <cmocka.h>

#define ROWS 24

static uint32_t below(uint32_t limit)
{
    static uint64_t state = 1;
    state = state * 6364136223846793005u + 1442695040888963407u;
    return (uint32_t)(state >> 33) % limit;
}

/* Cells among random bytes, in a block with no more room around them than the kernels may read. */
static uint8_t *make_cells(size_t width, sm_cells *cells)
{
    size_t stride = width + below(5), size = 2 * SM_SCAN_REACH + (ROWS - 1) * stride + width;
    uint8_t *block = malloc(size);
    for (size_t i = 0; i < size; i++)
        block[i] = (uint8_t) "07-. \0x"[below(7)];
    *cells = (sm_cells){ block + SM_SCAN_REACH, width, stride, ROWS };
    return block;
}

static void packs_text_without_trailing_blanks(void **state)
{
    (void)state;
    for (size_t round = 0; round < 1500; round++) {
        sm_cells cells;
        uint8_t *block = make_cells(round % 300, &cells);
        size_t lengths[ROWS];
        for (size_t i = 0; i < ROWS; i++) {
            uint8_t *cell = (uint8_t *)sm_cells_get(cells, i).data;
            size_t length = lengths[i] = below((uint32_t)cells.width + 1);
            memset(cell, ' ', cells.width);
            for (size_t k = 0; k < length; k++)
                cell[k] = k + 1 == length || !below(20) ? (uint8_t)(33 + below(223)) : ' ';
            if (length < cells.width && !below(4)) {
                size_t nul = length + below((uint32_t)(cells.width - length));
                memset(cell + nul, 'z', cells.width - nul);
                cell[nul] = 0;
            }
        }
        const sm_scanner *scanner;
        for (size_t s = 0; (scanner = sm_scanner_at(s)); s++) {
            uint8_t *bytes = malloc(3 + ROWS * cells.width + SM_SCAN_REACH), states[ROWS];
            uint32_t offsets[ROWS + 1] = { 3 };
            scanner->pack_text(cells, bytes, offsets, states);
            for (size_t i = 0; i < ROWS; i++) {
                assert_int_equal(offsets[i + 1] - offsets[i], lengths[i]);
                assert_int_equal(states[i], lengths[i] > 0);
                assert_memory_equal(bytes + offsets[i], sm_cells_get(cells, i).data, lengths[i]);
            }
            free(bytes);
        }
        free(block);
    }
}

static void classifies_text_as_the_utf8_module_does(void **state)
{
    (void)state;
    static const char *const sound[] = { "a",
                                         "\x7F",
                                         "\xC2\x80",
                                         "\xDF\xBF",
                                         "\xE0\xA0\x80",
                                         "\xED\x9F\xBF",
                                         "\xEF\xBF\xBF",
                                         "\xF0\x90\x80\x80",
                                         "\xF4\x8F\xBF\xBF" };
    static const uint8_t edges[] = { 'a',  0x80, 0x8F, 0x90, 0x9F, 0xA0, 0xBF, 0xC0,
                                     0xC1, 0xC2, 0xE0, 0xED, 0xF0, 0xF4, 0xF5, 0xFF };
    size_t seen[3] = { 0 };
    for (size_t round = 0; round < 40000; round++) {
        char built[160] = "";
        size_t size = 1 + below(140);
        while (strlen(built) < size)
            strcat(built, sound[below(round % 4 ? SM_COUNT(sound) : 2)]);
        size = below(4) ? strlen(built) : size;
        uint8_t *text = memcpy(malloc(size), built, size);
        if (below(2))
            text[below((uint32_t)size)] = edges[below(sizeof edges)];
        sm_span span = { text, size };
        sm_text_kind expected = sm_scanner_portable.classify(span);
        assert_int_equal(expected == SM_TEXT_OTHER, sm_utf8_prefix(span) < size);
        seen[expected]++;
        for (size_t s = 0; sm_scanner_at(s); s++)
            assert_int_equal(sm_scanner_at(s)->classify(span), expected);
        free(text);
    }
    assert_true(seen[SM_TEXT_ASCII] > 1000 && seen[SM_TEXT_UTF8] > 1000 && seen[SM_TEXT_OTHER] > 1000);
}

static void write_number(uint8_t *cell, size_t width, size_t decimals)
{
    memset(cell, ' ', width);
    size_t length = below(8) ? SM_MIN(decimals + 1 + below(below(2) ? 6 : 19), 64) : 0;
    length = SM_MIN(length, width);
    for (size_t k = 0; k < length; k++)
        cell[width - 1 - k] = decimals && k == decimals ? '.' : (uint8_t)('0' + below(10));
    if (length < width && !below(3))
        cell[width - 1 - length] = '-';
    if (!below(6))
        cell[below((uint32_t)width)] = (uint8_t) " -+.,*e5/:"[below(11)];
}

static void reads_numbers_as_the_c_library_does(void **state)
{
    (void)state;
    size_t seen[3] = { 0 };
    for (size_t round = 0; round < 12000; round++) {
        sm_cells cells;
        size_t decimals = below(3) ? below(18) : 0;
        uint8_t *block = make_cells(1 + below(36), &cells), expected[ROWS], states[ROWS];
        for (size_t i = 0; i < ROWS; i++)
            write_number((uint8_t *)sm_cells_get(cells, i).data, cells.width, decimals);
        double reals[ROWS];
        int64_t integers[ROWS];
        const sm_scanner *scanner;
        for (size_t s = 0; (scanner = sm_scanner_at(s)); s++) {
            bool as_integers = !decimals && round % 2;
            bool odd = as_integers ? sm_scanner_portable.read_integers(cells, integers, expected)
                                   : sm_scanner_portable.read_decimals(cells, decimals, reals, expected);
            assert_int_equal(odd, memchr(expected, SM_CELL_ODD, ROWS) != NULL);
            assert_int_equal(odd, as_integers ? scanner->read_integers(cells, integers, states)
                                              : scanner->read_decimals(cells, decimals, reals, states));
            for (size_t i = 0; i < ROWS; i++) {
                char text[40] = "", *end = text + strlen(text);
                memcpy(text, sm_cells_get(cells, i).data, cells.width);
                if (states[i] != expected[i])
                    fail_msg("%s calls \"%s\" %d", scanner->name, text, states[i]);
                seen[states[i]]++;
                if (states[i] == SM_CELL_BLANK)
                    assert_int_equal(strspn(text, " "), cells.width);
                if (states[i] != SM_CELL_PLAIN)
                    continue;
                double real = strtod(text, &end);
                if (end != text + cells.width || (as_integers ? integers[i] != strtoll(text, NULL, 10)
                                                              : sm_load_u64(&real) != sm_load_u64(&reals[i])))
                    fail_msg("%s misreads \"%s\"", scanner->name, text);
            }
        }
        free(block);
    }
    assert_true(seen[SM_CELL_BLANK] > 10000 && seen[SM_CELL_PLAIN] > 100000 && seen[SM_CELL_ODD] > 10000);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(packs_text_without_trailing_blanks),
        cmocka_unit_test(classifies_text_as_the_utf8_module_does),
        cmocka_unit_test(reads_numbers_as_the_c_library_does),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
