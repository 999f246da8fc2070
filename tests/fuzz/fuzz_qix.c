/* Searches a fixed shapefile through any .qix. A wrong index may hide records, but must never give one that
 * is outside the box, out of order or repeated. */
#include <assert.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/span.h"
#include "shapemill.h"

#define RECORDS 40 /* As in seed_qix.py. Record N is the point (N N). */

static char folder[] = "/tmp/shapemill-fuzz-XXXXXX", shp_path[64], qix_path[64];

static void remove_set(void)
{
    unlink(shp_path);
    unlink(qix_path);
    rmdir(folder);
}

static void write_shapes(void)
{
    if (!mkdtemp(folder))
        abort();
    snprintf(shp_path, sizeof shp_path, "%s/a.shp", folder);
    snprintf(qix_path, sizeof qix_path, "%s/a.qix", folder);
    atexit(remove_set);
    FILE *shp = fopen(shp_path, "wb");
    fwrite((uint8_t[100]){ [2] = 0x27, 0x0A, [32] = 1 }, 100, 1, shp);
    for (uint8_t n = 0; n < RECORDS; n++) {
        fwrite((uint8_t[12]){ [3] = n + 1, [7] = 10, [8] = 1 }, 12, 1, shp);
        fwrite((double[]){ n, n }, 16, 1, shp);
    }
    fclose(shp);
}

static void search(sm_cursor *cursor, uint64_t first, uint64_t last)
{
    assert(sm_cursor_search(cursor, (double[]){ first, first, last, last }, NULL) == SM_OK);
    for (uint64_t index;; first = index + 1) {
        const sm_record *record;
        assert(sm_cursor_next(cursor, &index, &record, NULL) == SM_OK);
        if (!record)
            return;
        assert(index >= first && index <= last && sm_load_f64(record->xy) == index);
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (!shp_path[0])
        write_shapes();
    FILE *qix = fopen(qix_path, "wb");
    fwrite(data, 1, size, qix);
    fclose(qix);
    sm_cursor *cursor;
    assert(sm_cursor_open(shp_path, NULL, &cursor, NULL) == SM_OK);
    search(cursor, 12, 17);
    search(cursor, 0, RECORDS);
    sm_cursor_close(cursor);
    return 0;
}
