/* Whatever the packed bytes, the result must not depend on how they are cut up. */
#include <assert.h>

#include "base/deflate64.h"

typedef struct {
    sm_span rest;
    size_t step;
} supplier;

static sm_span supply(void *context)
{
    supplier *from = context;
    sm_span taken = { 0 };
    sm_span_take(&from->rest, SM_MIN(from->step, from->rest.size), 1, &taken);
    return taken;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static uint8_t plain[2][1000];
    sm_budget budget = { 0 };
    supplier suppliers[] = { { { data, size }, 1 }, { { data, size }, 37 } };
    sm_deflate64 *decoders[] = { sm_deflate64_new(&budget), sm_deflate64_new(&budget) };
    assert(decoders[0] && decoders[1]);
    for (size_t i = 0; i < 2; i++)
        sm_deflate64_begin(decoders[i], supply, &suppliers[i]);
    bool is_sound = true;
    for (size_t round = 0; is_sound && round < 600; round++) {
        is_sound = sm_deflate64_read(decoders[0], plain[0], sizeof plain[0]);
        assert(is_sound == sm_deflate64_read(decoders[1], plain[1], sizeof plain[1]));
        assert(!is_sound || memcmp(plain[0], plain[1], sizeof plain[0]) == 0);
    }
    sm_free(&budget, decoders[0]);
    sm_free(&budget, decoders[1]);
    return 0;
}
