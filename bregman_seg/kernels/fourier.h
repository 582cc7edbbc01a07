/* The steps of a fast Fourier transform of GROUP frames at once. Every inner loop runs across the frames, so it
   vectorises with no shuffles, and a frame's result does not depend on its neighbours. */

#include <stddef.h>

#include "lanes.h"

#define GROUP 8
#define CACHED_POINTS 256 /* the early steps run on this many at a time, which fit in the first cache */

/* GCC would unroll a loop of GROUP steps first, and then fail to see a vector in it. */
#if defined(__GNUC__) && !defined(__clang__) && __GNUC__ >= 8
#define ACROSS_FRAMES _Pragma("GCC unroll 1")
#else
#define ACROSS_FRAMES
#endif

#define REAL float
#define TYPED(name) name##_single
#include "fourier_steps.h"
#undef REAL
#undef TYPED
#define REAL double
#define TYPED(name) name##_double
#include "fourier_steps.h"
#undef REAL
#undef TYPED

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
