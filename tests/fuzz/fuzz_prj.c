/* Any bytes as a .prj, which may hold WKT, PROJJSON or a code.
 * What comes out must be valid JSON and UTF-8, and equal to itself. */
#include <stdlib.h>

#include "base/json.h"
#include "base/utf8.h"
#include "model/crs.h"

static void require(bool holds)
{
    if (!holds)
        abort();
}

static void require_utf8(const char *text)
{
    require(!text || sm_utf8_prefix(sm_span_of(text)) == strlen(text));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    sm_job job = { 0 };
    sm_crs crs = { 0 };
    sm_error error;
    char *wkt = NULL, *wkt2 = NULL;
    if (sm_crs_from_projjson(&job, (sm_span){ data, size }, &crs, &error) == SM_OK && crs.projjson) {
        sm_span rest = sm_span_of(crs.projjson), object;
        require(sm_json_take(&rest, &object) && rest.size == 0);
        require(sm_crs_equal(&crs, &crs));
        require(sm_crs_to_wkt(&job, &crs, &wkt, &error) == SM_OK);
        require(sm_crs_to_wkt2(&job, &crs, &wkt2, &error) == SM_OK);
    }
    const char *const texts[] = { crs.projjson, crs.wkt, crs.name, crs.authority, crs.code, wkt, wkt2 };
    for (size_t i = 0; i < SM_COUNT(texts); i++)
        require_utf8(texts[i]);
    sm_free(&job.budget, wkt);
    sm_free(&job.budget, wkt2);
    sm_crs_free(&job.budget, &crs);
    require(job.budget.used == 0);
    return 0;
}
