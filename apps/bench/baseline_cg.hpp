#pragma once

#include "gallery/gallery.hpp"

namespace rondo::bench {

/// Jacobi-CG as it is commonly written: cuSPARSE and cuBLAS calls in a loop on the host, which
/// reads each dot product. It starts from zero. Returns the seconds of the loop.
double baseline_cg(Queue& queue, const gallery::DeviceRows& rows, const double* b, double* x,
                   int iterations);

}  // namespace rondo::bench
