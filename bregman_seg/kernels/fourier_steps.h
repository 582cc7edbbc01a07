/* The steps in one precision: fourier.h includes this with REAL as the type and TYPED(name) as its own name. */

/* One complex point of each frame. */
typedef struct { REAL re[GROUP], im[GROUP]; } TYPED(Point);

static inline void TYPED(butterfly2)(TYPED(Point) *__restrict a, TYPED(Point) *__restrict b) {
    for (int l = 0; l < GROUP; l++) {
        const REAL re = b->re[l], im = b->im[l];
        b->re[l] = a->re[l] - re, b->im[l] = a->im[l] - im;
        a->re[l] += re, a->im[l] += im;
    }
}

/* turn[k] and turn[k + 1] are the real and imaginary parts of the twiddle of c; b and d take its square and cube. */
static inline void TYPED(butterfly4)(TYPED(Point) *__restrict a, TYPED(Point) *__restrict b,
                                     TYPED(Point) *__restrict c, TYPED(Point) *__restrict d,
                                     const REAL *turn, ptrdiff_t k) {
    const REAL cr = turn[k], ci = turn[k + 1], br = turn[2 * k], bi = turn[2 * k + 1];
    const REAL dr = turn[3 * k], di = turn[3 * k + 1];
    for (int l = 0; l < GROUP; l++) {
        const REAL b_re = b->re[l] * br - b->im[l] * bi, b_im = b->re[l] * bi + b->im[l] * br;
        const REAL c_re = c->re[l] * cr - c->im[l] * ci, c_im = c->re[l] * ci + c->im[l] * cr;
        const REAL d_re = d->re[l] * dr - d->im[l] * di, d_im = d->re[l] * di + d->im[l] * dr;
        const REAL p_re = a->re[l] + b_re, p_im = a->im[l] + b_im, m_re = a->re[l] - b_re, m_im = a->im[l] - b_im;
        const REAL s_re = c_re + d_re, s_im = c_im + d_im, t_re = c_re - d_re, t_im = c_im - d_im;
        a->re[l] = p_re + s_re, a->im[l] = p_im + s_im;
        b->re[l] = m_re + t_im, b->im[l] = m_im - t_re;
        c->re[l] = p_re - s_re, c->im[l] = p_im - s_im;
        d->re[l] = m_re - t_im, d->im[l] = m_im + t_re;
    }
}

/* Join transforms of span points in fours, over count points. */
static inline void TYPED(combine)(TYPED(Point) *z, ptrdiff_t count, ptrdiff_t span, ptrdiff_t step, const REAL *turn) {
    for (TYPED(Point) *four = z; four < z + count; four += 4 * span)
        for (ptrdiff_t j = 0; j < span; j++)
            TYPED(butterfly4)(four + j, four + j + span, four + j + 2 * span, four + j + 3 * span, turn, j * step);
}

/* Window the frames, less `level` times their first sample, and transform them as n complex points.
   Value j of z is sample source[j] of columns times window[j], both in bit-reversed order.
   turn holds exp(-2 pi i k / (2 n)) for k < 2 n. */
DISPATCHED static void TYPED(transform)(const REAL *__restrict columns, const int *source, const REAL *window,
                                        ptrdiff_t n, const REAL *turn, REAL level, REAL *points) {
    TYPED(Point) *z = (TYPED(Point) *)points;
    ptrdiff_t block = n, first = n;
    while (block > CACHED_POINTS) block /= 4;
    while (first >= 4) first /= 4;
    for (ptrdiff_t start = 0; start < n; start += block) {
        for (ptrdiff_t j = 2 * start; j < 2 * (start + block); j++) {
            const REAL *from = columns + source[j], weight = window[j];
            REAL *__restrict to = (REAL *)z + j * GROUP;
            for (int l = 0; l < GROUP; l++) to[l] = weight * (from[l] - level * columns[l]);
        }
        if (first == 2)
            for (ptrdiff_t i = start; i < start + block; i += 2) TYPED(butterfly2)(z + i, z + i + 1);
        for (ptrdiff_t span = first; span < block; span *= 4) TYPED(combine)(z + start, block, span, n / span, turn);
    }
    for (ptrdiff_t span = block; span < n; span *= 4) TYPED(combine)(z, n, span, n / span, turn);
}

/* Unpack the real transform of 2 n points from z, take out the frame's mean, and add the squares to power.
   leak is the transform of a window that sums to 1, or zeros to leave the mean in.
   The squares are doubles, since those of very loud or quiet floats do not fit in one. */
DISPATCHED static void TYPED(square_bins)(const REAL *__restrict points, ptrdiff_t n, const REAL *turn,
                                          const REAL *leak, ptrdiff_t n_bins, double *__restrict power) {
    const TYPED(Point) *z = (const TYPED(Point) *)points;
    for (ptrdiff_t k = 0; k < n_bins; k++) {
        const TYPED(Point) *a = z + (k & (n - 1)), *b = z + ((n - k) & (n - 1));
        const REAL tr = turn[2 * k], ti = turn[2 * k + 1], lr = leak[2 * k], li = leak[2 * k + 1];
        ACROSS_FRAMES for (int l = 0; l < GROUP; l++) {
            const REAL mean = z->re[l] + z->im[l], odd_re = a->im[l] + b->im[l], odd_im = b->re[l] - a->re[l];
            const double re = (REAL)0.5 * (a->re[l] + b->re[l] + odd_re * tr - odd_im * ti) - mean * lr;
            const double im = (REAL)0.5 * (a->im[l] - b->im[l] + odd_re * ti + odd_im * tr) - mean * li;
            power[k * GROUP + l] += re * re + im * im;
        }
    }
}

/* Write the square roots of scale times power, a row of n_bins for each frame. */
DISPATCHED static void TYPED(write_roots)(double *__restrict power, double scale, ptrdiff_t n_bins,
                                          ptrdiff_t n_frames, REAL *__restrict out) {
    for (ptrdiff_t start = 0; start < n_bins; start += CACHED_POINTS) {
        const ptrdiff_t stop = start + CACHED_POINTS < n_bins ? start + CACHED_POINTS : n_bins;
        for (ptrdiff_t i = start * GROUP; i < stop * GROUP; i++) power[i] = sqrt(scale * power[i]);
        for (ptrdiff_t l = 0; l < n_frames; l++)
            for (ptrdiff_t k = start; k < stop; k++) out[l * n_bins + k] = (REAL)power[k * GROUP + l];
    }
}
