#pragma once

#include "gallery/gallery.hpp"

namespace rondo::gallery {

/// Implicit time steps of a nonlinear heat equation with a moving source.
class Heat {
 public:
  /// Collective. `rows` come from `generate`, and must outlive this.
  Heat(Worker& worker, GlobalIndex size, DeviceRows& rows);

  /// Collective. Writes the rows' values and b for a round, counted from 1, that starts at
  /// `temperature`.
  void prepare(int round, const double* temperature, double* b);

 private:
  Worker& worker_;
  GlobalIndex size_;
  DeviceRows& rows_;
  detail::Csr pattern_;
  detail::Halo halo_;
};

}  // namespace rondo::gallery
