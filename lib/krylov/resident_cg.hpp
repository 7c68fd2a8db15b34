#pragma once

#include <memory>
#include <optional>

#include "krylov/method.hpp"

namespace rondo::detail {

/// How a matrix lies on the chip.
struct Residence {
  int blocks;
  int lanes;                 ///< The threads that share a row.
  std::size_t entries_each;  ///< That a block has room for. One that has more reads them in place.
};

/// Nothing unless the device is a GPU, the matrix fits its shared memory, and no row is so long
/// that the others would wait for it.
std::optional<Residence> find_residence(Device device, const MatrixTraits& traits);

/// CG with a diagonal M, for a matrix that one worker holds. Its `end` is a whole pass.
std::unique_ptr<KrylovMethod> make_resident_cg(const System& system, const Residence& residence);

}  // namespace rondo::detail
