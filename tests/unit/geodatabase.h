/* Writes in.gdb, whose one layer has six discs and a column with a domain. */
#ifndef SM_TESTS_GEODATABASE_H
#define SM_TESTS_GEODATABASE_H

#include <stdio.h>
#include <sys/stat.h>

#include "base/span.h"

#define BYTES(text) ((sm_span){ (const uint8_t *)(text), sizeof(text) - 1 })

/* The descriptions of fields. None is nullable, so rows have no bitmap. */
#define NAME_FIELD "\4N\0a\0m\0e\0\0\4\xFF\0\0\0\0\0"
#define TYPE_FIELD "\4T\0y\0p\0e\0\0\12\46\0"
#define DEFINITION_FIELD "\12D\0e\0f\0i\0n\0i\0t\0i\0o\0n\0\0\14\0\0"
#define ZERO "\0\0\0\0\0\0\0\0"
#define ONE "\0\0\0\0\0\0\xF0\x3F"
#define SHAPE_FIELD "\1S\0\0\7\0\0\0\0\1" ZERO ZERO ONE ZERO ZERO ZERO ONE ONE "\0\0\0\0\0"

static void put_sized(FILE *file, sm_span bytes)
{
    fwrite(&(uint32_t){ (uint32_t)bytes.size }, 4, 1, file);
    fwrite(bytes.data, 1, bytes.size, file);
}

static void write_gdb_table(int number, sm_span fields, const sm_span *rows, uint32_t count)
{
    char name[32];
    uint32_t header[10] = { 3, count, [8] = sizeof header }, index[4 + 1024 + 4] = { 3, 1, count, 4 };
    snprintf(name, sizeof name, "in.gdb/a%08d.gdbtable", number);
    FILE *file = fopen(name, "wb");
    fwrite(header, sizeof header, 1, file);
    put_sized(file, fields);
    for (uint32_t i = 0; i < count; i++) {
        index[4 + i] = (uint32_t)ftell(file);
        put_sized(file, rows[i]);
    }
    fclose(file);
    name[strlen(name) - 1] = 'x';
    file = fopen(name, "wb");
    fwrite(index, sizeof index, 1, file);
    fclose(file);
}

static void write_geodatabase(void)
{
    const sm_span tables[] = { BYTES("\5GDB_1"), BYTES("\11GDB_Items"), BYTES("\1t") };
    const sm_span items[] = {
        BYTES("\x09\x78\x73\x70" ZERO "\0\0\0\0\1t"
              "\112<GPFieldInfoEx><Name>Name</Name><DomainName>d</DomainName></GPFieldInfoEx>"),
        BYTES("\x12\x8B\x36\x8C" ZERO "\0\0\0\0\1d"
              "\65<CodedValue><Name>y</Name><Code>x</Code></CodedValue>"),
    };
    /* A ring of two vertices, with an arc between them. */
    const sm_span disc = BYTES("\46\xB3\x80\x80\x80\2\2\1\1\0\0\1\1\0\0\0\0\0\1" ONE ONE "\x80\0\0\0"
                               "\1x");
    const sm_span discs[] = { disc, disc, disc, disc, disc, disc };
    mkdir("in.gdb", 0777);
    write_gdb_table(1, BYTES("\4\0\0\0\0\1\0\0\1\0" NAME_FIELD), tables, SM_COUNT(tables));
    write_gdb_table(2, BYTES("\4\0\0\0\0\1\0\0\3\0" TYPE_FIELD NAME_FIELD DEFINITION_FIELD), items,
                    SM_COUNT(items));
    write_gdb_table(3, BYTES("\4\0\0\0\4\1\0\0\2\0" SHAPE_FIELD NAME_FIELD), discs, SM_COUNT(discs));
}

#endif
