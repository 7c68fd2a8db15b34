#pragma once

#include <petscdevice.h>
#include <petscmat.h>

#include <cmath>
#include <functional>

#include "bindings/petsc/calls.hpp"

namespace rondo::petsc {

/// Every value will be written, so the old ones need not be fetched.
struct WriteOnly {};

/// A rank's values of a Vec or a dense Mat, for the life of the object. With `may_stay` they stay
/// on a CUDA device if they are there. Else they come to the host.
template <class Scalar>
class Array {
 public:
  Array(Vec v, bool may_stay) {
    if constexpr (std::is_const_v<Scalar>) {
      if (may_stay && take_in_place(v, VecGetArrayReadAndMemType, VecRestoreArrayReadAndMemType))
        return;
      take(v, VecGetArrayRead, VecRestoreArrayRead);
    } else {
      if (may_stay && take_in_place(v, VecGetArrayAndMemType, VecRestoreArrayAndMemType)) return;
      take(v, VecGetArray, VecRestoreArray);
    }
  }

  Array(Vec v, bool may_stay, WriteOnly) {
    if (may_stay && take_in_place(v, VecGetArrayWriteAndMemType, VecRestoreArrayWriteAndMemType))
      return;
    take(v, VecGetArrayWrite, VecRestoreArrayWrite);
  }

  Array(Mat a, [[maybe_unused]] bool may_stay) {
    if constexpr (std::is_const_v<Scalar>) {
#if PETSC_VERSION_GE(3, 19, 0)
      if (may_stay &&
          take_in_place(a, MatDenseGetArrayReadAndMemType, MatDenseRestoreArrayReadAndMemType))
        return;
#endif
      take(a, MatDenseGetArrayRead, MatDenseRestoreArrayRead);
    } else {
#if PETSC_VERSION_GE(3, 19, 0)
      if (may_stay && take_in_place(a, MatDenseGetArrayAndMemType, MatDenseRestoreArrayAndMemType))
        return;
#endif
      take(a, MatDenseGetArray, MatDenseRestoreArray);
    }
  }

  ~Array() { static_cast<void>(restore_()); }
  Array(const Array&) = delete;
  Array& operator=(const Array&) = delete;

  [[nodiscard]] Scalar* data() const { return data_; }

 private:
  void take(auto handle, auto get, auto restore) {
    ok(get(handle, &data_));
    restore_ = [=, this] { return restore(handle, &data_); };
  }

  // Rondo follows the default stream, and returns when its own work is done. PETSc's current
  // stream can change from call to call, so that one is waited for.
  bool take_in_place(auto handle, auto get, auto restore) {
    PetscMemType type = PETSC_MEMTYPE_HOST;
    ok(get(handle, &data_, &type));
    restore_ = [=, this] { return restore(handle, &data_); };
    if (PetscMemTypeHost(type)) return true;
    if (!PetscMemTypeCUDA(type)) return ok(restore_()), false;
    [[maybe_unused]] PetscDeviceContext context = nullptr;
    ok(PetscDeviceContextGetCurrentContext(&context));
    ok(PetscDeviceContextSynchronize(context));
    return true;
  }

  Scalar* data_ = nullptr;
  std::function<PetscErrorCode()> restore_;
};

/// Collective.
inline double norm_of(Vec v) {
  PetscReal norm = 0;
  ok(VecNorm(v, NORM_2, &norm));
  return norm;
}

/// That is how PETSc's solvers tell those above them of a failure.
inline void spoil(Vec v) { ok(VecSet(v, INFINITY)); }

}  // namespace rondo::petsc
