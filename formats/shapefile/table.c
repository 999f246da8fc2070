#include "shapefile/table.h"

#include <inttypes.h>

#include "base/scan.h"

#define HEADER_SIZE 32
#define DESCRIPTOR_SIZE 32
#define NAME_SIZE 11
#define TERMINATOR 0x0D
#define MAX_INT32_WIDTH 9

enum { TYPE_AT = 11, WIDTH_AT = 16, DECIMALS_AT = 17, FLAGS_AT = 18 };
enum { FLAG_NULLABLE = 2, FLAG_BINARY = 4 };

static int letter_of(const uint8_t *descriptor)
{
    int letter = descriptor[TYPE_AT];
    return letter >= 'a' && letter <= 'z' ? letter - 'a' + 'A' : letter;
}

/* Some writers leave out the terminator, or pad the header with zeros in its place. */
static size_t count_descriptors(sm_span header)
{
    size_t count = 0;
    for (const uint8_t *at = header.data; count < header.size / DESCRIPTOR_SIZE;
         at += DESCRIPTOR_SIZE, count++)
        if (at[0] == TERMINATOR || !at[TYPE_AT])
            break;
    return count;
}

/* Some writers take a text field's count of decimals as the high byte of its width. */
static uint32_t width_of(const uint8_t *descriptor, bool wide_text)
{
    return wide_text && letter_of(descriptor) == 'C' ? sm_load_u16(descriptor + WIDTH_AT)
                                                     : descriptor[WIDTH_AT];
}

static uint32_t row_size_of(const uint8_t *descriptors, size_t count, bool wide_text)
{
    uint32_t size = 1;
    for (size_t i = 0; i < count; i++)
        size += width_of(descriptors + i * DESCRIPTOR_SIZE, wide_text);
    return size;
}

static sm_dbf_storage storage_of(const uint8_t *descriptor)
{
    unsigned width = descriptor[WIDTH_AT];
    switch (letter_of(descriptor)) {
    case 'N':
    case 'F':
        return SM_DBF_NUMBER;
    case 'D':
        return SM_DBF_DATE;
    case 'L':
        return SM_DBF_LOGICAL;
    case 'M':
        return width == 4 && descriptor[FLAGS_AT] & FLAG_BINARY ? SM_DBF_BINARY_MEMO : SM_DBF_MEMO;
    case 'G':
    case 'P':
    case 'W':
        return SM_DBF_BINARY_MEMO;
    case 'B':
        return width == 8 ? SM_DBF_DOUBLE : SM_DBF_BINARY_MEMO;
    case 'Q':
        return SM_DBF_BYTES;
    case 'I':
    case '+':
        return width == 4 ? SM_DBF_INT32 : SM_DBF_NUMBER;
    case 'O':
        return width == 8 ? SM_DBF_DOUBLE : SM_DBF_NUMBER;
    case 'Y':
        return width == 8 ? SM_DBF_CURRENCY : SM_DBF_NUMBER;
    case 'T':
    case '@':
        return width == 8 ? SM_DBF_TIMESTAMP : SM_DBF_TEXT;
    default:
        return SM_DBF_TEXT;
    }
}

static sm_status add_to_schema(const sm_dbf_field *field, sm_span name, sm_schema *schema, sm_error *error)
{
    static const sm_type types[] = {
        [SM_DBF_TEXT] = SM_TYPE_TEXT,           [SM_DBF_NUMBER] = SM_TYPE_DOUBLE,
        [SM_DBF_DATE] = SM_TYPE_DATE,           [SM_DBF_LOGICAL] = SM_TYPE_BOOL,
        [SM_DBF_MEMO] = SM_TYPE_TEXT,           [SM_DBF_BINARY_MEMO] = SM_TYPE_BINARY,
        [SM_DBF_BYTES] = SM_TYPE_BINARY,        [SM_DBF_INT32] = SM_TYPE_INT32,
        [SM_DBF_DOUBLE] = SM_TYPE_DOUBLE,       [SM_DBF_CURRENCY] = SM_TYPE_DECIMAL,
        [SM_DBF_TIMESTAMP] = SM_TYPE_TIMESTAMP,
    };
    sm_type type = types[field->storage];
    if (field->storage == SM_DBF_NUMBER && !field->decimals)
        type = field->width <= MAX_INT32_WIDTH ? SM_TYPE_INT32 : SM_TYPE_INT64;
    SM_TRY(sm_schema_add(schema, name, type, error));
    sm_field *added = &schema->fields[schema->count - 1];
    if (type == SM_TYPE_DECIMAL)
        added->scale = 4;
    else if (type == SM_TYPE_TIMESTAMP)
        added->scale = 3;
    else
        added->scale = 0;
    added->precision = type == SM_TYPE_DECIMAL ? 19 : 0;
    return SM_OK;
}

/* What reading a header holds. */
typedef struct {
    sm_buffer descriptors, name;
    sm_dbf_decoder decoder;
} reading;

static sm_status read_name(reading *r, const uint8_t *descriptor, sm_counts *counts, sm_error *error)
{
    sm_span raw = sm_scan_trim((sm_span){ descriptor, NAME_SIZE });
    sm_decoded outcome;
    r->name.size = 0;
    SM_TRY(sm_dbf_decode_text(&r->decoder, raw, raw.size >= NAME_SIZE - 1, &r->name, &outcome, error));
    counts->repairs[SM_REPAIR_CHARACTER_CUT] += outcome == SM_DECODED_CUT;
    return outcome == SM_DECODED_INVALID ? sm_dbf_fail_text(r->decoder.encoding, "a field's name", raw, error)
                                         : SM_OK;
}

/* Turns bits that were numbered within FoxPro's hidden field of flags into bits of the row. */
static void place_flags(sm_dbf_table *table, const sm_dbf_field *flags)
{
    for (size_t i = 0; i < table->field_count; i++) {
        uint32_t *bits[] = { &table->fields[i].null_bit, &table->fields[i].short_bit };
        for (size_t k = 0; k < SM_COUNT(bits); k++)
            *bits[k] = *bits[k] < 8 * flags->width ? 8 * flags->offset + *bits[k] : SM_DBF_NO_BIT;
    }
}

static sm_status read_fields(sm_dbf_table *table, reading *r, sm_schema *schema, sm_counts *counts,
                             sm_error *error)
{
    const uint8_t *descriptor = r->descriptors.data;
    size_t count = count_descriptors(sm_buffer_span(&r->descriptors));
    bool wide_text = row_size_of(descriptor, count, true) == table->row_size;
    uint32_t needed = row_size_of(descriptor, count, wide_text), offset = 1, next_bit = 0;
    if (count && needed > table->row_size)
        return sm_fail(error, SM_ERROR_DATA, NULL,
                       "its fields take %" PRIu32 " bytes but its header gives a record %" PRIu32
                       ", so the header is damaged; export it again",
                       needed, table->row_size);
    table->fields = sm_alloc_array(schema->budget, count + 1, sizeof *table->fields);
    if (!table->fields)
        return sm_fail_memory(error);

    sm_dbf_field flags = { 0 };
    for (size_t i = 0; i < count; i++, descriptor += DESCRIPTOR_SIZE) {
        int letter = letter_of(descriptor);
        sm_dbf_field field = { .storage = storage_of(descriptor),
                               .offset = offset,
                               .width = width_of(descriptor, wide_text),
                               .decimals = descriptor[DECIMALS_AT],
                               .letter = (char)letter,
                               .null_bit = SM_DBF_NO_BIT,
                               .short_bit = SM_DBF_NO_BIT };
        offset += field.width;
        if (letter == '0') {
            flags = field;
            continue;
        }
        if (letter == 'V' || letter == 'Q')
            field.short_bit = next_bit++;
        if (descriptor[FLAGS_AT] & FLAG_NULLABLE)
            field.null_bit = next_bit++;
        table->fields[table->field_count++] = field;
        SM_TRY(read_name(r, descriptor, counts, error));
        SM_TRY(add_to_schema(&field, sm_buffer_span(&r->name), schema, error));
    }
    place_flags(table, &flags);
    return SM_OK;
}

static sm_status read_header(sm_dbf_table *table, sm_job *job, sm_member *dbf, sm_span cpg, reading *r,
                             sm_error *error)
{
    uint8_t header[HEADER_SIZE];
    SM_TRY(sm_member_read(dbf, 0, header, sizeof header, error));
    table->version = header[0];
    table->stated_rows = sm_load_u32(header + 4);
    table->header_size = sm_load_u16(header + 8);
    table->row_size = sm_load_u16(header + 10);
    if (table->header_size < HEADER_SIZE || table->header_size > dbf->size)
        return sm_fail(error, SM_ERROR_DATA, NULL,
                       "it is truncated or is not a dBase table; export it again");
    table->present_rows = table->row_size ? (dbf->size - table->header_size) / table->row_size : 0;
    if (table->row_size == 1 && table->present_rows > table->stated_rows)
        table->present_rows--; /* That is the end-of-file mark. */

    size_t size = table->header_size - HEADER_SIZE;
    if (!sm_buffer_reserve(&r->descriptors, size))
        return sm_fail_memory(error);
    SM_TRY(sm_member_read(dbf, HEADER_SIZE, r->descriptors.data, size, error));
    r->descriptors.size = size;
    /* dBase 7 has the name of its language driver here, and its 48-byte descriptors further on. */
    if ((table->version & 7) == 4 && size > DESCRIPTOR_SIZE && !r->descriptors.data[WIDTH_AT])
        return sm_fail(error, SM_ERROR_UNSUPPORTED, NULL,
                       "dBase 7 tables are not supported; save it as dBase III or IV");
    return sm_dbf_choose_encoding(job, cpg, header[29], &table->encoding, error);
}

sm_status sm_dbf_table_open(sm_dbf_table *table, sm_job *job, sm_member *dbf, sm_span cpg, sm_schema *schema,
                            sm_counts *counts, sm_error *error)
{
    reading r = { sm_buffer_on(schema->budget),
                  sm_buffer_on(schema->budget),
                  { .encoding = &table->encoding } };
    sm_status status = read_header(table, job, dbf, cpg, &r, error);
    if (status == SM_OK)
        status = read_fields(table, &r, schema, counts, error);
    if (status != SM_OK)
        sm_error_locate(error, dbf->path, 0);
    table->name_kinds = r.decoder.text_kinds;
    sm_codepage_close(&r.decoder.codepage);
    sm_buffer_free(&r.descriptors);
    sm_buffer_free(&r.name);
    return status;
}
