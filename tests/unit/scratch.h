/* For tests of whole jobs: a folder to work in, and small inputs. */
#ifndef TESTS_SCRATCH_H
#define TESTS_SCRATCH_H

#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/span.h"

static inline void write_text(const char *path, const char *text)
{
    FILE *file = fopen(path, "w");
    fputs(text, file);
    fclose(file);
}

static inline void put_header(FILE *file, uint32_t size)
{
    uint32_t words[25] = { __builtin_bswap32(9994), [6] = __builtin_bswap32(size / 2), 1000, 1 };
    fwrite(words, sizeof words, 1, file);
}

/* Points with a number and a name. */
static inline void write_layer(uint32_t rows)
{
    FILE *shp = fopen("in.shp", "w"), *shx = fopen("in.shx", "w"), *dbf = fopen("in.dbf", "w");
    uint8_t table[97] = { 3,          [8] = 97, [10] = 18, [32] = 'I', 'D',        [43] = 'N', [48] = 9,
                          [64] = 'N', 'A',      'M',       'E',        [75] = 'C', [80] = 8,   [96] = '\r' };
    sm_store_u32(table + 4, rows);
    fwrite(table, sizeof table, 1, dbf);
    put_header(shp, 100 + 28 * rows);
    put_header(shx, 100 + 8 * rows);
    for (uint32_t row = 0; row < rows; row++) {
        fwrite((uint32_t[]){ __builtin_bswap32(50 + 14 * row), __builtin_bswap32(10) }, 8, 1, shx);
        fwrite((uint32_t[]){ __builtin_bswap32(row + 1), __builtin_bswap32(10), 1 }, 12, 1, shp);
        fwrite((double[]){ row % 4096 * 0.01, row % 64 * 0.7 }, 16, 1, shp);
        fprintf(dbf, " %9u%-8s", row, row % 4 ? "ash" : "elm");
    }
    fclose(shp);
    fclose(shx);
    fclose(dbf);
    write_text("in.prj",
               "GEOGCS[\"GCS_WGS_1984\",DATUM[\"D_WGS_1984\",SPHEROID[\"WGS_1984\",6378137,298.257223563]],"
               "PRIMEM[\"Greenwich\",0],UNIT[\"Degree\",0.0174532925199433]]");
}

static inline int remove_one(const char *path, const struct stat *facts, int kind, struct FTW *place)
{
    (void)facts, (void)kind, (void)place;
    return remove(path);
}

static inline void remove_tree(const char *path)
{
    nftw(path, remove_one, 8, FTW_DEPTH | FTW_PHYS);
}

static char folder[256];

static inline int enter_folder(void **state)
{
    (void)state;
    snprintf(folder, sizeof folder, "%s/shapemill-test-XXXXXX", getenv("TMPDIR") ? getenv("TMPDIR") : "/tmp");
    return !mkdtemp(folder) || chdir(folder) != 0;
}

static inline int leave_folder(void **state)
{
    (void)state;
    remove_tree(folder);
    return 0;
}

#endif
