/* The .qix spatial index of MapServer, shapelib and GDAL: a header, and then a tree in depth-first order.
 *
 *   header  "SQT", the byte order, the version, three zeros, the count of records, the tree's depth
 *   node    the size of all its descendants, its box, a count of records, their indexes from 0, and a count
 *           of children, which follow it
 *
 * The box is four doubles, and each other number an int32. */
#ifndef SM_SHAPEFILE_QIX_LAYOUT_H
#define SM_SHAPEFILE_QIX_LAYOUT_H

#define SM_QIX_SIGNATURE "SQT"
#define SM_QIX_VERSION 1

enum { SM_QIX_LITTLE_ENDIAN = 1, SM_QIX_BIG_ENDIAN = 2 };

/* Offsets in the header, and its size. */
enum {
    SM_QIX_ORDER_AT = 3,
    SM_QIX_VERSION_AT = 4,
    SM_QIX_COUNT_AT = 8,
    SM_QIX_DEPTH_AT = 12,
    SM_QIX_HEADER = 16
};

/* Offsets in a node, and the size of one that has no records. */
enum { SM_QIX_BOX_AT = 4, SM_QIX_RECORD_COUNT_AT = 36, SM_QIX_RECORDS_AT = 40, SM_QIX_EMPTY_NODE = 44 };

#endif
