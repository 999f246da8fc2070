#include "parquet/write/fse.h"

/* Shares the states out by count, with at least one for every symbol that occurs. */
static void share_states(const uint32_t *counts, unsigned *shares)
{
    uint32_t total = 0;
    for (size_t symbol = 0; symbol < SM_FSE_SYMBOLS; symbol++)
        total += counts[symbol];
    unsigned given = 0;
    for (size_t symbol = 0; symbol < SM_FSE_SYMBOLS; symbol++) {
        /* The format wants two symbols at the least. */
        bool is_needed = counts[symbol] || symbol < 2;
        unsigned share = counts[symbol] ? (counts[symbol] * SM_FSE_STATES + total / 2) / total : 0;
        given += shares[symbol] = SM_MAX(share, (unsigned)is_needed);
    }
    while (given != SM_FSE_STATES) {
        unsigned *largest = shares;
        for (size_t symbol = 1; symbol < SM_FSE_SYMBOLS; symbol++)
            largest = shares[symbol] > *largest ? &shares[symbol] : largest;
        unsigned share = given < SM_FSE_STATES ? *largest + (SM_FSE_STATES - given)
                                               : *largest - SM_MIN(given - SM_FSE_STATES, *largest / 2);
        given = given - *largest + share;
        *largest = share;
    }
}

/* Each share is written plus one, in as few bits as the states that are still unshared allow. */
static uint8_t *describe(const unsigned *shares, uint8_t *at)
{
    sm_packer to = { at, 0, 0 };
    sm_pack(&to, SM_FSE_LOG - 5, 4);
    for (unsigned symbol = 0, largest = SM_FSE_STATES + 1; largest > 1;) {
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

uint8_t *sm_fse_build(sm_fse *table, const uint32_t counts[SM_FSE_SYMBOLS], uint8_t *at)
{
    unsigned shares[SM_FSE_SYMBOLS], places[SM_FSE_SYMBOLS];
    uint8_t owners[SM_FSE_STATES] = { 0 };
    share_states(counts, shares);
    for (unsigned symbol = 0, place = 0, state = 0; symbol < SM_FSE_SYMBOLS; place += shares[symbol++]) {
        for (unsigned i = 0; i < shares[symbol]; i++) {
            owners[state] = (uint8_t)symbol;
            state = (state + SM_FSE_STATES / 2 + SM_FSE_STATES / 8 + 3) % SM_FSE_STATES;
        }
        /* A step sheds bits until what is left of the state is from `share` up to twice that. */
        unsigned most_bits = SM_FSE_LOG + 1 - sm_bit_width(shares[symbol]);
        table->symbols[symbol].bits_bias = (most_bits << 16) - (shares[symbol] << most_bits);
        table->symbols[symbol].next_bias = place - shares[symbol];
        places[symbol] = place;
    }
    for (unsigned state = 0; state < SM_FSE_STATES; state++)
        table->next[places[owners[state]]++] = (uint16_t)(SM_FSE_STATES + state);
    return describe(shares, at);
}
