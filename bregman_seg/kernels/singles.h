/* A short vector of floats, as lanes.h has one of doubles. */
#ifndef BREGMAN_SEG_SINGLES_H
#define BREGMAN_SEG_SINGLES_H

#include "lanes.h"

#if LANES > 1

#define SINGLES 8
typedef float singles __attribute__((vector_size(32)));
typedef float stored_singles __attribute__((vector_size(32), aligned(4)));
typedef float four_singles __attribute__((vector_size(16), aligned(4)));

LANE_FUNCTION singles load_singles(const float *from) { return *(const stored_singles *)from; }
LANE_FUNCTION void store_singles(float *to, singles x) { *(stored_singles *)to = x; }
LANE_FUNCTION singles splat_singles(float x) { return (singles){x, x, x, x, x, x, x, x}; }
LANE_FUNCTION singles add_pairs(singles a, singles b) {
    return (singles){a[0], a[2], b[0], b[2], a[4], a[6], b[4], b[6]} +
           (singles){a[1], a[3], b[1], b[3], a[5], a[7], b[5], b[7]};
}
LANE_FUNCTION void store_four_sums(float *to, const singles *x) {
    singles halves = add_pairs(add_pairs(x[0], x[1]), add_pairs(x[2], x[3]));
    *(four_singles *)to = (four_singles){halves[0], halves[1], halves[2], halves[3]} +
                          (four_singles){halves[4], halves[5], halves[6], halves[7]};
}

#else

#define SINGLES 1
typedef float singles;
static inline singles load_singles(const float *from) { return *from; }
static inline void store_singles(float *to, singles x) { *to = x; }
static inline singles splat_singles(float x) { return x; }
static inline void store_four_sums(float *to, const singles *x) {
    for (int i = 0; i < 4; i++) to[i] = x[i];
}

#endif
#endif
