#include "pmtiles/layout.h"

uint64_t sm_tile_id(sm_tile_address tile)
{
    uint64_t position = 0;
    uint32_t x = tile.x, y = tile.y;
    for (uint32_t level = tile.zoom; level--;) {
        uint32_t east = x >> level & 1, south = y >> level & 1;
        position = position << 2 | (3 * east ^ south);
        if (!south) {
            uint32_t old_x = x;
            x = east ? ~y : y;
            y = east ? ~old_x : old_x;
        }
    }
    return sm_tile_first_id(tile.zoom) + position;
}

sm_tile_address sm_tile_address_of(uint64_t id)
{
    sm_tile_address tile = { 0 };
    while (tile.zoom < SM_PMTILES_LAST_ZOOM && sm_tile_first_id(tile.zoom + 1) <= id)
        tile.zoom++;
    uint64_t position = id - sm_tile_first_id(tile.zoom);
    for (uint32_t level = 0; level < tile.zoom; level++, position >>= 2) {
        uint32_t side = (uint32_t)1 << level, east = position >> 1 & 1, south = (position & 1) ^ east;
        if (!south) {
            uint32_t old_x = tile.x;
            tile.x = east ? side - 1 - tile.y : tile.y;
            tile.y = east ? side - 1 - old_x : old_x;
        }
        tile.x += side * east;
        tile.y += side * south;
    }
    return tile;
}
