#include "model/crs/table.h"

#include <stdio.h>

#include "base/codecs.h"
#include "model/crs/name.h"

/* A zstd frame in `packed`, which holds sorted lines: a key, a tab and a value. */
typedef struct {
    const char *first_key;
    uint32_t offset, size;
} block;

#include "model/crs/table.inc"

static size_t unpack(sm_budget *budget, const block *from, uint8_t *into)
{
    ZSTD_DCtx *decoder = sm_zstd_decoder_new(budget, SM_ZSTD_DECODER_BYTES);
    if (!decoder)
        return 0;
    size_t size = ZSTD_decompressDCtx(decoder, into, BLOCK_BYTES, packed + from->offset, from->size);
    sm_zstd_decoder_free(budget, decoder, SM_ZSTD_DECODER_BYTES);
    return ZSTD_isError(size) ? 0 : size;
}

static void find(const char *key, sm_buffer *into)
{
    const block *home = blocks + SM_COUNT(blocks) - 1;
    while (home > blocks && strcmp(key, home->first_key) < 0)
        home--;
    uint8_t *lines = sm_alloc(into->budget, BLOCK_BYTES);
    size_t size = lines ? unpack(into->budget, home, lines) : 0, key_size = strlen(key);
    into->failed |= size == 0;
    for (size_t at = 0; at < size;) {
        const uint8_t *line = lines + at, *end = memchr(line, '\n', size - at);
        size_t length = (size_t)(end - line);
        if (length > key_size && line[key_size] == '\t' && memcmp(line, key, key_size) == 0) {
            sm_buffer_append(into, line + key_size + 1, length - key_size - 1);
            break;
        }
        at += length + 1;
    }
    sm_free(into->budget, lines);
}

void sm_crs_table_find(const char *prefix, sm_span name, sm_buffer *into)
{
    char key[SM_CRS_KEY_SIZE + 16];
    snprintf(key, sizeof key, "%s%s", prefix, SM_CRS_KEY(name));
    find(key, into);
}

/* Copies `stored`, with each "@CODE" replaced by that code's PROJJSON. */
static void expand(sm_span stored, sm_buffer *into)
{
    for (const uint8_t *mark; (mark = sm_memmem(stored.data, stored.size, "\"@", 2));) {
        const uint8_t *end = stored.data + stored.size, *code = mark + 2;
        const uint8_t *quote = memchr(code, '"', (size_t)(end - code));
        sm_buffer_append(into, stored.data, (size_t)(mark - stored.data));
        sm_crs_table_projjson((sm_span){ code, (size_t)(quote - code) }, into);
        stored = (sm_span){ quote + 1, (size_t)(end - quote - 1) };
    }
    sm_buffer_append(into, stored.data, stored.size);
}

void sm_crs_table_projjson(sm_span code, sm_buffer *into)
{
    char key[40];
    snprintf(key, sizeof key, "%.*s", (int)SM_MIN(code.size, sizeof key), (const char *)code.data);
    const char *colon = strchr(key, ':');
    if (!colon || key[0] > 'Z') /* The other kinds of key are in lower case. */
        return;
    sm_buffer stored = sm_buffer_on(into->budget);
    find(key, &stored);
    if (stored.size) {
        const char *quote = colon[1] <= '9' ? "" : "\"";
        expand((sm_span){ stored.data, stored.size - 1 }, into);
        sm_buffer_format(into, ",\"id\":{\"authority\":\"%.*s\",\"code\":%s%s%s}}", (int)(colon - key), key,
                         quote, colon + 1, quote);
    }
    into->failed |= stored.failed;
    sm_buffer_free(&stored);
}
