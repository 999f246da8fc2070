/* Outputs and spools hold what was put in them, whichever way the bytes take. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <signal.h>
#include <sys/resource.h>

#include "io/spool.h"
#include "random.h"
#include "scratch.h"

#define SIZE (9 * SM_MIB)

static uint8_t noise[SIZE], expected[SIZE], back[SIZE];
static sm_error error;

static int set_up(void **state)
{
    uint64_t seed = 1;
    for (size_t at = 0; at < SIZE; at += 4)
        sm_store_u32(noise + at, (uint32_t)random_below(&seed, UINT32_MAX));
    return enter_folder(state);
}

/* Of any magnitude up to `most`. */
static size_t random_size(uint64_t *seed, size_t most)
{
    return (size_t)random_below(seed, (most >> random_below(seed, 12)) + 1);
}

static void assert_file_holds(const uint8_t *bytes, size_t size)
{
    FILE *file = fopen("out", "r");
    assert_int_equal(fread(back, 1, SIZE, file), size);
    fclose(file);
    assert_true(memcmp(back, bytes, size) == 0);
}

static void patch_somewhere(sm_output *output, uint64_t *seed)
{
    size_t end = (size_t)sm_output_position(output), size = random_size(seed, SM_MIN(end, 256 * SM_KIB));
    size_t at = end - size - random_size(seed, end - size);
    assert_int_equal(sm_output_patch(output, at, (sm_span){ noise, size }, &error), SM_OK);
    memcpy(expected + at, noise, size);
}

/* The low limit has no room for a writing thread. */
static void writes_gaps_and_patches_all_reach_the_file(void **state)
{
    (void)state;
    for (uint64_t round = 0, seed = 0; round < 6; round++) {
        sm_budget budget = { .limit = round % 3 ? 0 : SM_MIB };
        sm_output *output;
        size_t at = random_size(&seed, SM_MIB);
        memset(expected, 0, SIZE);
        assert_int_equal(sm_output_create(&budget, "out", &output, &error), SM_OK);
        assert_int_equal(sm_output_seek(output, at, &error), SM_OK);
        for (size_t size; at < SIZE; at += size) {
            size = random_size(&seed, 3 * SM_MIB);
            size = SM_MIN(size, SIZE - at);
            assert_int_equal(sm_output_write(output, (sm_span){ noise + at, size }, &error), SM_OK);
            memcpy(expected + at, noise + at, size);
            if (random_below(&seed, 8) == 0)
                patch_somewhere(output, &seed);
        }
        assert_int_equal(sm_output_flush(output, &error), SM_OK);
        assert_file_holds(expected, SIZE);
        sm_output_close(output);
        assert_int_equal(budget.used, 0);
    }
}

static void a_closed_output_keeps_all_that_its_checksums_vouch_for(void **state)
{
    (void)state;
    const size_t step = SIZE / 2 - 1001;
    sm_budget budget = { 0 };
    sm_checksum checksums[2];
    remove("out");
    for (size_t run = 0; run < 2; run++) {
        sm_output *output;
        bool adopted = true;
        assert_int_equal(sm_output_open(&budget, "out", &output, &error), SM_OK);
        if (run)
            assert_int_equal(sm_output_adopt(output, checksums[0], &adopted, &error), SM_OK);
        assert_true(adopted);
        assert_int_equal(sm_output_write(output, (sm_span){ noise + run * step, step }, &error), SM_OK);
        assert_int_equal(sm_output_checksum(output, &checksums[run], &error), SM_OK);
        sm_output_close(output);
    }
    assert_file_holds(noise, 2 * step);
}

static void a_write_that_fails_late_is_still_reported(void **state)
{
    (void)state;
    struct rlimit before;
    getrlimit(RLIMIT_FSIZE, &before);
    signal(SIGXFSZ, SIG_IGN);
    for (size_t room = SIZE - 1; room > SIZE / 2; room -= 3 * SM_MIB) {
        sm_budget budget = { 0 };
        sm_output *output;
        assert_int_equal(sm_output_create(&budget, "out", &output, &error), SM_OK);
        setrlimit(RLIMIT_FSIZE, &(struct rlimit){ .rlim_cur = room, .rlim_max = before.rlim_max });
        sm_status status = SM_OK;
        for (size_t at = 0; at < SIZE && status == SM_OK; at += SM_MIB)
            status = sm_output_write(output, (sm_span){ noise + at, SM_MIB }, &error);
        if (status == SM_OK)
            status = sm_output_flush(output, &error);
        sm_output_close(output);
        setrlimit(RLIMIT_FSIZE, &before);
        assert_int_not_equal(status, SM_OK);
        assert_non_null(strstr(error.cause, "write"));
        assert_int_equal(budget.used, 0);
    }
}

static void a_spool_gives_back_any_range_at_any_time(void **state)
{
    (void)state;
    sm_budget budget = { 0 };
    sm_spool spool = sm_spool_on(&budget, 5000, ".");
    for (uint64_t round = 0, seed = 0; round < 8; round++) {
        const uint8_t *bytes = noise + round;
        sm_spool_clear(&spool);
        while (spool.size < SM_MIB) {
            sm_span more = { bytes + spool.size, random_size(&seed, 128 * SM_KIB) };
            assert_int_equal(sm_spool_append(&spool, more, &error), SM_OK);
            size_t all = (size_t)spool.size, size = random_size(&seed, all);
            size_t at = all - size - random_size(&seed, all - size);
            assert_int_equal(sm_spool_read(&spool, at, back, size, &error), SM_OK);
            assert_true(memcmp(back, bytes + at, size) == 0);
        }
    }
    sm_spool_close(&spool);
    assert_int_equal(budget.used, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(writes_gaps_and_patches_all_reach_the_file),
        cmocka_unit_test(a_closed_output_keeps_all_that_its_checksums_vouch_for),
        cmocka_unit_test(a_write_that_fails_late_is_still_reported),
        cmocka_unit_test(a_spool_gives_back_any_range_at_any_time),
    };
    return cmocka_run_group_tests(tests, set_up, leave_folder);
}
