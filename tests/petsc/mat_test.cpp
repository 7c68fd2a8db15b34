// What both types take from the Mat.

#include <cmath>
#include <vector>

#include "petsc/program.hpp"

using namespace rondo;
using namespace rondo::test;

namespace {

void add_entry(Mat a, PetscInt row, PetscInt column, double value) {
  if (PetscGlobalRank == 0) ok(MatSetValue(a, row, column, value, ADD_VALUES));
  ok(MatAssemblyBegin(a, MAT_FINAL_ASSEMBLY));
  ok(MatAssemblyEnd(a, MAT_FINAL_ASSEMBLY));
}

}  // namespace

TEST_CASE("Mat: every type with entries is taken") {
  const std::string type = GENERATE(MATBAIJ, MATSBAIJ, MATSELL, MATDENSE, MATMPIAIJ);
  CAPTURE(type);
  const Program program("-ksp_type rondo -ksp_rtol 1e-9");
  Problem problem(matrix_of({.side = 6, .type = type.c_str(), .block_size = 2}));
  if (petsc::has_type(problem.a.get(), MATMPISELL)) {
    CHECK(contains(program.error_in(KSPSetUp(problem.ksp.get())), "type 'mpisell'"));
    return;
  }
  CHECK(problem.solve() <= 1e-9);
  problem.solve();
  CHECK(problem.shows("reused: everything"));
  ok(MatScale(problem.a.get(), 3));
  CHECK(problem.solve() <= 1e-9);
}

TEST_CASE("Mat: a type without entries is named, also in a nest") {
  const std::string type = GENERATE("-ksp_type", "-pc_type");
  const Program program(type + " rondo");
  Owned<Mat> a = made_by<Mat>(MatCreateShell, PETSC_COMM_WORLD, 3, 3, PETSC_DETERMINE,
                              PETSC_DETERMINE, nullptr);
  if (Mat block = a.get(); GENERATE(false, true))
    a = made_by<Mat>(MatCreateNest, PETSC_COMM_WORLD, 1, nullptr, 1, nullptr, &block);
  const Problem problem(std::move(a));
  CHECK(contains(program.error_in(KSPSetUp(problem.ksp.get())), "type 'shell'"));
}

TEST_CASE("Mat: new values, a new pattern and a new size are noticed") {
  const Program program("-ksp_type rondo -rondo_precond amg -ksp_rtol 1e-9");
  Problem problem(matrix_of({}));
  const auto reuses = [&](const std::string& what) {
    return problem.solve() <= 1e-9 && problem.shows("reused: " + what);
  };
  CHECK(reuses("nothing"));
  CHECK(reuses("everything"));
  ok(MatScale(problem.a.get(), 2));
  CHECK(reuses("pattern"));
  problem.a = matrix_of({});
  ok(KSPSetOperators(problem.ksp.get(), problem.a.get(), problem.a.get()));
  CHECK(reuses("pattern"));
  add_entry(problem.a.get(), 0, 2, -0.5);
  CHECK(reuses("nothing"));

  ok(KSPReset(problem.ksp.get()));
  problem.a = matrix_of({.side = 1});  // So that some ranks have no rows.
  problem.b = waves_for(problem.a.get());
  problem.x = zeros_for(problem.a.get());
  ok(KSPSetOperators(problem.ksp.get(), problem.a.get(), problem.a.get()));
  CHECK(reuses("nothing"));
}

TEST_CASE("Mat: a null space counts, also one that comes late or anew") {
  const std::string type = GENERATE("-ksp_type", "-pc_type");
  const Program program(type + " rondo -rondo_precond amg -ksp_rtol 1e-10");
  Problem problem(matrix_of({.neumann = true}));
  ok(KSPSetUp(problem.ksp.get()));
  for (int step = 0; step < 2; ++step) {
    const auto space =
        made_by<MatNullSpace>(MatNullSpaceCreate, PETSC_COMM_WORLD, PETSC_TRUE, 0, nullptr);
    ok(MatSetNullSpace(problem.a.get(), space.get()));
    ok(MatNullSpaceRemove(space.get(), problem.b.get()));
    CHECK(problem.solve() < 1e-8);
    double sum = 1;
    ok(VecSum(problem.x.get(), &sum));
    CHECK(std::abs(sum) < 1e-9);
  }
  if (type == "-pc_type") return;
  CHECK(problem.shows("given: a null space of dimension 1"));
  CHECK(problem.shows("reused: everything"));
}

TEST_CASE("Mat: modes, coordinates and splits reach the solver") {
  const std::string type = GENERATE("-ksp_type", "-pc_type");
  const Program program(type + " rondo -ksp_rtol 1e-10");
  Problem problem(matrix_of({.block_size = 2}));
  problem.solve();
  CHECK(problem.shows("given: block size 2"));

  PetscInt first = 0;
  PetscInt end = 0;
  ok(MatGetOwnershipRange(problem.a.get(), &first, &end));
  std::vector<double> points;
  for (PetscInt row = first; row < end; row += 2)
    points.insert(points.end(), {static_cast<double>(row % 20), std::floor(row / 20.0)});
  ok(PCSetCoordinates(problem.pc(), 2, (end - first) / 2, points.data()));
  const auto odd = made_by<IS>(ISCreateStride, PETSC_COMM_WORLD, (end - first) / 2, first + 1, 2);
  ok(PCFieldSplitSetIS(problem.pc(), "odd", odd.get()));
  const Owned<Vec> mode = waves_for(problem.a.get());
  double sum = 0;
  ok(VecSum(mode.get(), &sum));
  ok(VecShift(mode.get(), -sum / 400));
  ok(VecNormalize(mode.get(), nullptr));
  Vec modes = mode.get();
  ok(MatSetNearNullSpace(
      problem.a.get(),
      made_by<MatNullSpace>(MatNullSpaceCreate, PETSC_COMM_WORLD, PETSC_TRUE, 1, &modes).get()));
  CHECK(problem.solve() < 1e-8);
  CHECK(problem.shows("given: coordinates in 2D"));
  CHECK(problem.shows("given: fields"));
  CHECK(problem.shows("given: a near null space of dimension 2"));
}

TEST_CASE("Mat: a NaN is a reason, and the next solve recovers") {
  const std::string type = GENERATE("-ksp_type", "-pc_type");
  const Program program(type + " rondo -ksp_rtol 1e-10");
  Problem problem(matrix_of({}));
  const Owned<Mat> good = matrix_of({});
  problem.solve();
  const Owned<Vec> diagonal = zeros_for(good.get());
  ok(MatGetDiagonal(good.get(), diagonal.get()));
  add_entry(problem.a.get(), 0, 0, INFINITY);
  problem.solve();
  CHECK(problem.reason() == KSP_DIVERGED_PC_FAILED);
  ok(MatDiagonalSet(problem.a.get(), diagonal.get(), INSERT_VALUES));
  ok(KSPSetOperators(problem.ksp.get(), problem.a.get(), problem.a.get()));
  CHECK(problem.solve() < 1e-8);

  ok(VecSet(problem.b.get(), INFINITY));
  problem.solve();
  CHECK(problem.reason() == KSP_DIVERGED_NANORINF);
  problem.b = waves_for(good.get());
  CHECK(problem.solve() < 1e-8);
}
