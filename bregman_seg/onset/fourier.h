/* The steps of a fast Fourier transform of GROUP frames at once. Every inner loop runs across the frames, so it
   vectorises with no shuffles, and a frame's result does not depend on its neighbours. */

#include <stddef.h>

#include "lanes.h"

#define GROUP 8
#define CACHED_POINTS 256 /* the early steps run on this many at a time, which fit in the first cache */

/* One complex point of each frame. */
typedef struct { float re[GROUP], im[GROUP]; } Point;

static inline void butterfly2(Point *__restrict a, Point *__restrict b) {
    for (int l = 0; l < GROUP; l++) {
        const float re = b->re[l], im = b->im[l];
        b->re[l] = a->re[l] - re, b->im[l] = a->im[l] - im;
        a->re[l] += re, a->im[l] += im;
    }
}

/* turn[k] and turn[k + 1] are the real and imaginary parts of the twiddle of c; b and d take its square and cube. */
static inline void butterfly4(Point *__restrict a, Point *__restrict b, Point *__restrict c, Point *__restrict d,
                              const float *turn, ptrdiff_t k) {
    const float cr = turn[k], ci = turn[k + 1], br = turn[2 * k], bi = turn[2 * k + 1];
    const float dr = turn[3 * k], di = turn[3 * k + 1];
    for (int l = 0; l < GROUP; l++) {
        const float b_re = b->re[l] * br - b->im[l] * bi, b_im = b->re[l] * bi + b->im[l] * br;
        const float c_re = c->re[l] * cr - c->im[l] * ci, c_im = c->re[l] * ci + c->im[l] * cr;
        const float d_re = d->re[l] * dr - d->im[l] * di, d_im = d->re[l] * di + d->im[l] * dr;
        const float p_re = a->re[l] + b_re, p_im = a->im[l] + b_im, m_re = a->re[l] - b_re, m_im = a->im[l] - b_im;
        const float s_re = c_re + d_re, s_im = c_im + d_im, t_re = c_re - d_re, t_im = c_im - d_im;
        a->re[l] = p_re + s_re, a->im[l] = p_im + s_im;
        b->re[l] = m_re + t_im, b->im[l] = m_im - t_re;
        c->re[l] = p_re - s_re, c->im[l] = p_im - s_im;
        d->re[l] = m_re - t_im, d->im[l] = m_im + t_re;
    }
}

/* Join transforms of span points in fours, over count points. */
static inline void combine(Point *z, ptrdiff_t count, ptrdiff_t span, ptrdiff_t step, const float *turn) {
    for (Point *four = z; four < z + count; four += 4 * span)
        for (ptrdiff_t j = 0; j < span; j++)
            butterfly4(four + j, four + j + span, four + j + 2 * span, four + j + 3 * span, turn, j * step);
}

/* Window the frames, less their first sample, and transform them as n complex points. Value j of z is sample
   source[j] of columns times window[j], both in bit-reversed order. turn holds exp(-2 pi i k / (2 n)) for k < 2 n. */
DISPATCHED static void transform(const float *__restrict columns, const int *source, const float *window,
                                 ptrdiff_t n, const float *turn, Point *z) {
    ptrdiff_t block = n, first = n;
    while (block > CACHED_POINTS) block /= 4;
    while (first >= 4) first /= 4;
    for (ptrdiff_t start = 0; start < n; start += block) {
        for (ptrdiff_t j = 2 * start; j < 2 * (start + block); j++) {
            const float *from = columns + source[j], weight = window[j];
            float *__restrict to = (float *)z + j * GROUP;
            for (int l = 0; l < GROUP; l++) to[l] = weight * (from[l] - columns[l]);
        }
        if (first == 2)
            for (ptrdiff_t i = start; i < start + block; i += 2) butterfly2(z + i, z + i + 1);
        for (ptrdiff_t span = first; span < block; span *= 4) combine(z + start, block, span, n / span, turn);
    }
    for (ptrdiff_t span = block; span < n; span *= 4) combine(z, n, span, n / span, turn);
}

/* Unpack the real transform of 2 n points from z, take out the frame's mean, and square. leak is the transform of the
   window, which sums to 1. The squares are doubles, since those of very loud or quiet floats do not fit in one. */
DISPATCHED static void square_bins(const Point *__restrict z, ptrdiff_t n, const float *turn, const float *leak,
                               ptrdiff_t n_bins, double *__restrict power) {
    for (ptrdiff_t k = 0; k < n_bins; k++) {
        const Point *a = z + (k & (n - 1)), *b = z + ((n - k) & (n - 1));
        const float tr = turn[2 * k], ti = turn[2 * k + 1], lr = leak[2 * k], li = leak[2 * k + 1];
        for (int l = 0; l < GROUP; l++) {
            const float mean = z->re[l] + z->im[l], odd_re = a->im[l] + b->im[l], odd_im = b->re[l] - a->re[l];
            const double re = 0.5f * (a->re[l] + b->re[l] + odd_re * tr - odd_im * ti) - mean * lr;
            const double im = 0.5f * (a->im[l] - b->im[l] + odd_re * ti + odd_im * tr) - mean * li;
            power[k * GROUP + l] = re * re + im * im;
        }
    }
}

/* Add each band's weighted sum of bins, a row of a CSR matrix, to the first n_frames rows of out. */
DISPATCHED static void pool_bins(const double *power, const int *bounds, const int *bins, const double *weights,
                             ptrdiff_t n_bands, ptrdiff_t n_frames, double *out) {
    for (ptrdiff_t band = 0; band < n_bands; band++) {
        double sum[GROUP] = {0};
        for (int i = bounds[band]; i < bounds[band + 1]; i++) {
            const double *bin = power + (ptrdiff_t)bins[i] * GROUP, weight = weights[i];
            for (int l = 0; l < GROUP; l++) sum[l] += weight * bin[l];
        }
        for (ptrdiff_t l = 0; l < n_frames; l++) out[l * n_bands + band] += sum[l];
    }
}
