#pragma once

#include "gallery/gallery.hpp"

namespace rondo::gallery {

void fill(Queue& queue, View<double> b, double value);

/// Collective. b = Ax with x_i = sin i, for the user's i from 1.
void fill_with_product_of_sines(Worker& worker, const DeviceRows& rows, View<double> b);
/// The same for b = A^T x.
void fill_with_transposed_product_of_sines(Worker& worker, const DeviceRows& rows, View<double> b);

}  // namespace rondo::gallery
