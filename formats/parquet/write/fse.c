#include "parquet/write/fse.h"

/* Shares the states out by count, with at least one for every symbol that occurs. */
static void share_states(unsigned states, const uint32_t *counts, unsigned *shares)
{
    uint32_t total = 0;
    for (size_t symbol = 0; symbol < SM_FSE_SYMBOLS; symbol++)
        total += counts[symbol];
    unsigned given = 0;
    for (size_t symbol = 0; symbol < SM_FSE_SYMBOLS; symbol++) {
        /* The format wants two symbols at the least. */
        bool is_needed = counts[symbol] || symbol < 2;
        unsigned share = counts[symbol] ? (counts[symbol] * states + total / 2) / total : 0;
        given += shares[symbol] = SM_MAX(share, (unsigned)is_needed);
    }
    while (given != states) {
        unsigned *largest = shares;
        for (size_t symbol = 1; symbol < SM_FSE_SYMBOLS; symbol++)
            largest = shares[symbol] > *largest ? &shares[symbol] : largest;
        unsigned share =
            given < states ? *largest + (states - given) : *largest - SM_MIN(given - states, *largest / 2);
        given = given - *largest + share;
        *largest = share;
    }
}

/* Each share is written plus one, in as few bits as the states that are still unshared allow. */
static uint8_t *describe(unsigned log, const unsigned *shares, uint8_t *at)
{
    sm_packer to = { at, 0, 0 };
    sm_pack(&to, log - 5, 4);
    for (unsigned symbol = 0, largest = (1u << log) + 1; largest > 1;) {
        unsigned share = shares[symbol++], value = share + 1;
        unsigned bits = sm_bit_width(largest), short_codes = (1u << bits) - 1 - largest;
        if (value < short_codes)
            sm_pack(&to, value, bits - 1);
        else
            sm_pack(&to, value >> (bits - 1) ? value + short_codes : value, bits);
        largest -= share;

        /* A zero is followed by the number of further zeros, three at a time. */
        for (unsigned zeros = share ? 0 : 3; zeros == 3; sm_pack(&to, zeros, 2))
            for (zeros = 0; zeros < 3 && !shares[symbol]; symbol++)
                zeros++;
    }
    return sm_pack_end(&to);
}

/* Four steps at a time, which may spill past `count`. */
static void repeat_step(sm_fse_step *to, unsigned next, unsigned bits, unsigned count)
{
    uint64_t four = (next | bits << 8) * 0x0001000100010001u;
    for (unsigned i = 0; i < count; i += 4)
        sm_store_u64(to + i, four);
}

/* With the number of states added, a state sheds bits until it is from `share` up to twice that. What is left
 * picks one of the symbol's own states, which `owned` lists in rising order. */
static void fill_row(sm_fse_step *row, unsigned log, const uint8_t *owned, unsigned share)
{
    unsigned states = 1u << log, most_bits = log + 1 - sm_bit_width(share);
    for (unsigned state = 0; state < states;) {
        unsigned bits = most_bits - (states + state < share << most_bits);
        repeat_step(row + state, owned[((states + state) >> bits) - share], bits, 1u << bits);
        state += 1u << bits;
    }
}

uint8_t *sm_fse_build(sm_fse *table, unsigned log, const uint32_t counts[SM_FSE_SYMBOLS], uint8_t *at)
{
    unsigned states = 1u << log, shares[SM_FSE_SYMBOLS], places[SM_FSE_SYMBOLS];
    uint8_t owners[SM_FSE_STATES] = { 0 }, owned[SM_FSE_STATES] = { 0 };
    share_states(states, counts, shares);
    for (unsigned symbol = 0, place = 0, state = 0; symbol < SM_FSE_SYMBOLS; place += shares[symbol++]) {
        for (unsigned i = 0; i < shares[symbol]; i++) {
            owners[state] = (uint8_t)symbol;
            state = (state + states / 2 + states / 8 + 3) & (states - 1);
        }
        places[symbol] = place;
    }
    for (unsigned state = 0; state < states; state++)
        owned[places[owners[state]]++] = (uint8_t)state;
    for (size_t symbol = 0; symbol < SM_FSE_SYMBOLS; symbol++)
        if (counts[symbol])
            fill_row(table->steps + symbol * SM_FSE_STATES, log, owned + places[symbol] - shares[symbol],
                     shares[symbol]);
    return describe(log, shares, at);
}
