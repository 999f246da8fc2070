#include "base/deflate64.h"

#define WINDOW (64 * SM_KIB)
#define FRESH_BYTES (192 * SM_KIB) /* Decoded between two moves of the window. */
#define LONGEST_MATCH (3 + 65535)
#define LONGEST_CODE 15
#define QUICK_BITS 10 /* Codes up to this length, which nearly all are, take one look-up. */

enum { END_OF_BLOCK = 256, LONGEST_LENGTH = 285, SYMBOLS = 288, DISTANCES = 32, LENGTH_CODES = 19 };

typedef struct {
    uint16_t quick[1 << QUICK_BITS]; /* A symbol times 16, plus its length; 0 for a longer code. */
    uint16_t counts[LONGEST_CODE + 1], sorted[SYMBOLS];
} code;

struct sm_deflate64 {
    sm_deflate64_supply *supply;
    void *context;
    sm_span unread;
    uint64_t bits;
    int bit_count; /* Negative once more were taken than there are. */
    enum { BETWEEN_BLOCKS, STORED, CODED } state;
    bool is_last_block;
    size_t stored_left, given, size; /* The last two are places in `text`. */
    code symbols, distances;
    uint8_t text[WINDOW + FRESH_BYTES + LONGEST_MATCH + sizeof(uint64_t)];
};

sm_deflate64 *sm_deflate64_new(sm_budget *budget)
{
    return sm_alloc(budget, sizeof(sm_deflate64));
}

void sm_deflate64_begin(sm_deflate64 *d, sm_deflate64_supply *supply, void *context)
{
    memset(d, 0, offsetof(sm_deflate64, symbols));
    d->supply = supply;
    d->context = context;
}

/* Loads enough for a code and its extra bits, if the input has that much. */
static inline void load_bits(sm_deflate64 *d)
{
    if (d->bit_count >= 32 || d->bit_count < 0)
        return;
    size_t size = d->unread.size >= 4 ? 4 : 1;
    for (; d->bit_count < 32 && (d->unread.size || (d->unread = d->supply(d->context)).size);
         d->bit_count += 8 * (int)size) {
        d->bits |= (uint64_t)(size == 4 ? sm_load_u32(d->unread.data) : d->unread.data[0]) << d->bit_count;
        d->unread = (sm_span){ d->unread.data + size, d->unread.size - size };
    }
}

static inline unsigned take_bits(sm_deflate64 *d, unsigned count)
{
    unsigned value = (unsigned)d->bits & ((1u << count) - 1);
    d->bits >>= count;
    d->bit_count -= (int)count;
    return value;
}

static unsigned read_bits(sm_deflate64 *d, unsigned count)
{
    load_bits(d);
    return take_bits(d, count);
}

/* False if there are more codes than their lengths allow. */
static bool build_code(code *c, const uint8_t *lengths, unsigned count)
{
    unsigned next = 0, placed = 0;
    memset(c, 0, sizeof *c);
    for (unsigned length = 1; length <= LONGEST_CODE; length++, next *= 2) {
        for (unsigned symbol = 0; symbol < count; symbol++) {
            if (lengths[symbol] != length)
                continue;
            unsigned reversed = 0; /* Codes are packed from their first bit, and numbers from their last. */
            for (unsigned bit = 0; bit < length; bit++)
                reversed |= (next >> bit & 1) << (length - 1 - bit);
            for (; length <= QUICK_BITS && reversed < SM_COUNT(c->quick); reversed += 1u << length)
                c->quick[reversed] = (uint16_t)(symbol << 4 | length);
            c->sorted[placed++] = (uint16_t)symbol;
            c->counts[length]++;
            if (++next > 1u << length)
                return false;
        }
    }
    return true;
}

/* SYMBOLS if the bits are no code. */
static inline unsigned read_symbol(sm_deflate64 *d, const code *c)
{
    load_bits(d);
    unsigned entry = c->quick[d->bits % SM_COUNT(c->quick)];
    if (entry) {
        take_bits(d, entry % 16);
        return entry / 16;
    }
    for (unsigned length = 1, rank = 0, shorter = 0; length <= LONGEST_CODE; length++) {
        rank = 2 * rank + take_bits(d, 1);
        if (rank < c->counts[length])
            return c->sorted[shorter + rank];
        rank -= c->counts[length];
        shorter += c->counts[length];
    }
    return SYMBOLS;
}

static bool build_codes(sm_deflate64 *d, const uint8_t *lengths, unsigned symbols, unsigned distances)
{
    return build_code(&d->symbols, lengths, symbols) &&
           build_code(&d->distances, lengths + symbols, distances);
}

static bool use_fixed_codes(sm_deflate64 *d)
{
    uint8_t lengths[SYMBOLS + DISTANCES];
    memset(lengths, 8, SYMBOLS);
    memset(lengths + 144, 9, END_OF_BLOCK - 144);
    memset(lengths + END_OF_BLOCK, 7, 280 - END_OF_BLOCK);
    memset(lengths + SYMBOLS, 5, DISTANCES);
    return build_codes(d, lengths, SYMBOLS, DISTANCES);
}

static bool read_codes(sm_deflate64 *d)
{
    static const uint8_t order[LENGTH_CODES] = { 16, 17, 18, 0, 8,  7, 9,  6, 10, 5,
                                                 11, 4,  12, 3, 13, 2, 14, 1, 15 };
    uint8_t lengths[SYMBOLS + DISTANCES] = { 0 };
    unsigned symbols = 257 + read_bits(d, 5), distances = 1 + read_bits(d, 5), listed = 4 + read_bits(d, 4);
    for (unsigned i = 0; i < listed; i++)
        lengths[order[i]] = (uint8_t)read_bits(d, 3);
    if (!build_code(&d->distances, lengths, LENGTH_CODES))
        return false;
    for (unsigned at = 0, repeats; at < symbols + distances; at += repeats) {
        unsigned symbol = read_symbol(d, &d->distances);
        if (symbol < 16)
            repeats = 1;
        else if (symbol == 18)
            repeats = 11 + take_bits(d, 7);
        else
            repeats = 3 + take_bits(d, symbol == 16 ? 2 : 3);
        if (symbol >= LENGTH_CODES || (symbol == 16 && !at) || at + repeats > symbols + distances)
            return false;
        int repeated = symbol == 16 ? lengths[at - 1] : 0;
        memset(lengths + at, symbol < 16 ? (int)symbol : repeated, repeats);
    }
    return build_codes(d, lengths, symbols, distances);
}

static bool begin_block(sm_deflate64 *d)
{
    d->is_last_block = read_bits(d, 1);
    unsigned kind = read_bits(d, 2);
    d->state = kind ? CODED : STORED;
    if (kind)
        return kind == 1 ? use_fixed_codes(d) : kind == 2 && read_codes(d);
    take_bits(d, (unsigned)d->bit_count % 8);
    d->stored_left = read_bits(d, 16);
    return d->stored_left + read_bits(d, 16) == UINT16_MAX;
}

static bool copy_match(sm_deflate64 *d, unsigned symbol)
{
    unsigned step = symbol - (END_OF_BLOCK + 1), extra = step < 4 ? 0 : step / 4 - 1;
    size_t length = 3;
    if (symbol == LONGEST_LENGTH)
        length += take_bits(d, 16);
    else if (step < 4)
        length += step;
    else
        length += ((4 + step % 4) << extra) + take_bits(d, extra);
    if ((step = read_symbol(d, &d->distances)) >= DISTANCES)
        return false;
    size_t distance = 1 + (step < 2 ? step : ((2 + step % 2) << (step / 2 - 1)) + take_bits(d, step / 2 - 1));
    if (distance > d->size || d->bit_count < 0)
        return false;
    uint8_t *to = d->text + d->size;
    for (size_t i = 0; distance >= sizeof(uint64_t) && i < length; i += sizeof(uint64_t))
        sm_store_u64(to + i, sm_load_u64(to + i - distance));
    for (size_t i = 0; distance < sizeof(uint64_t) && i < length; i++)
        to[i] = (to - distance)[i];
    d->size += length;
    return true;
}

/* Adds to `text` until that is full or the stream ends. */
static bool decode(sm_deflate64 *d)
{
    while (d->size < WINDOW + FRESH_BYTES && d->bit_count >= 0) {
        if (d->state == BETWEEN_BLOCKS) {
            if (d->is_last_block || !begin_block(d))
                return d->state == BETWEEN_BLOCKS;
            continue;
        }
        unsigned symbol = END_OF_BLOCK;
        if (d->state == CODED)
            symbol = read_symbol(d, &d->symbols);
        else if (d->stored_left--)
            symbol = read_bits(d, 8);
        if (symbol < END_OF_BLOCK)
            d->text[d->size++] = (uint8_t)symbol;
        else if (symbol == END_OF_BLOCK)
            d->state = BETWEEN_BLOCKS;
        else if (symbol > LONGEST_LENGTH || !copy_match(d, symbol))
            return false;
    }
    return d->bit_count >= 0;
}

bool sm_deflate64_read(sm_deflate64 *d, uint8_t *into, size_t size)
{
    for (size_t step; size; size -= step, into += step, d->given += step) {
        if (d->given == d->size) {
            size_t kept = SM_MIN(d->size, WINDOW);
            memmove(d->text, d->text + d->size - kept, kept);
            d->given = d->size = kept;
            if (!decode(d) || d->size == kept)
                return false;
        }
        step = SM_MIN(size, d->size - d->given);
        memcpy(into, d->text + d->given, step);
    }
    return true;
}
