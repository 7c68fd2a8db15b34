#include <petsc/private/vecimpl.h>

#include <algorithm>
#include <cmath>
#include <map>

#include "petsc/program.hpp"
#include "rondo/runtime/buffer.hpp"
#include "support/team.hpp"

using namespace rondo;
using namespace rondo::test;

namespace {

/// Has a plain Vec answer as a VECCUDA does, so that no PETSc with CUDA is needed. While its values
/// are lent on the device, those on the host are NaNs.
class OnDevice {
 public:
  explicit OnDevice(Vec v) : v_(v), ops_(*v->ops), values_(queue_, v->map->n) {
    all[v] = this;
    v->ops->getarrayandmemtype = lend<double>;
    v->ops->getarrayreadandmemtype = lend<const double>;
    v->ops->restorearrayandmemtype = take_back<double>;
    v->ops->restorearrayreadandmemtype = take_back<const double>;
  }
  ~OnDevice() { *v_->ops = ops_; }
  OnDevice(const OnDevice&) = delete;
  OnDevice& operator=(const OnDevice&) = delete;

  int loans = 0;

 private:
  static inline std::map<Vec, OnDevice*> all;

  [[nodiscard]] View<double> host() const {
    return {*static_cast<double**>(v_->data), values_.size()};
  }

  template <class T>
  static PetscErrorCode lend(Vec v, T** values, PetscMemType* type) {
    OnDevice& self = *all.at(v);
    self.queue_.copy(self.values_, self.host());
    self.queue_.synchronize();
    std::fill_n(self.host().data(), self.values_.size(), NAN);
    *values = self.values_.data();
    *type = PETSC_MEMTYPE_CUDA;
    ++self.loans;
    return {};
  }

  template <class T>
  static PetscErrorCode take_back(Vec v, T**) {
    OnDevice& self = *all.at(v);
    std::ranges::copy(self.queue_.read(self.values_), self.host().data());
    return {};
  }

  Vec v_;
  _VecOps ops_;
  Queue queue_{test_device()};
  Buffer<double> values_;
};

}  // namespace

TEST_CASE("vectors on a GPU stay there, unless Rondo runs on the host") {
  const bool is_ksp = GENERATE(false, true);
  const Program program(is_ksp ? "-ksp_type rondo" : "-ksp_type preonly -pc_type rondo");
  Problem problem(matrix_of({}));
  const double with_host_vectors = problem.solve();
  {
    const OnDevice b(problem.b.get());
    const OnDevice x(problem.x.get());
    ok(KSPSolve(problem.ksp.get(), problem.b.get(), problem.x.get()));
    CHECK(b.loans == (on_gpu() ? 1 : 0));
    CHECK(x.loans == (on_gpu() ? 1 : 0));
  }
  CHECK(residual_of(problem.a.get(), problem.b.get(), problem.x.get()) ==
        Approx(with_host_vectors));
}

TEST_CASE("the preconditioner takes z only to write, and writes all of it") {
  const std::string precond = GENERATE("amg", "jacobi", "ilu", "chebyshev", "direct");
  CAPTURE(precond);
  const Program program("-pc_type rondo -rondo_precond " + precond);
  const Problem problem(matrix_of({}));
  const PetscInt empty_row = 7;
  ok(MatZeroRowsColumns(problem.a.get(), 1, &empty_row, 0, nullptr, nullptr));
  Vec z = problem.x.get();
  ok(PCApply(problem.pc(), problem.b.get(), z));
  const double norm = norm_of(z);

  static int loans;
  loans = 0;
  z->ops->getarraywrite = [](Vec v, double** values) {
    *values = *static_cast<double**>(v->data);
    std::fill_n(*values, v->map->n, NAN);
    ++loans;
    return PetscErrorCode{};
  };
  ok(PCApply(problem.pc(), problem.b.get(), z));
  CHECK(loans == 1);
  CHECK(norm_of(z) == norm);
}
