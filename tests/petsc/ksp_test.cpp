#include <cmath>
#include <utility>
#include <vector>

#include "petsc/program.hpp"

using namespace rondo;
using namespace rondo::test;

namespace {

struct Seen {
  std::vector<double> told, found;
};

PetscErrorCode note_residuals(KSP ksp, PetscInt iteration, double norm, void* context) {
  Seen& seen = *static_cast<Seen*>(context);
  CHECK(iteration == std::ssize(seen.told));
  seen.told.push_back(norm);
  seen.found.push_back(norm_of(made_by<Vec>(KSPBuildResidual, ksp, nullptr, nullptr).get()));
  return {};
}

/// `columns` waves, with `gap` unused rows after each.
Owned<Mat> block_for(Mat a, PetscInt columns, PetscInt gap, std::vector<double>& room) {
  PetscInt rows = 0;
  ok(MatGetLocalSize(a, &rows, nullptr));
  room.resize((rows + gap) * columns);
  for (std::size_t k = 0; k < room.size(); ++k) room[k] = std::sin(static_cast<double>(k * k));
  Owned<Mat> block = made_by<Mat>(MatCreateDense, PETSC_COMM_WORLD, rows, PETSC_DECIDE,
                                  PETSC_DETERMINE, columns, room.data());
  ok(MatDenseSetLDA(block.get(), rows + gap));
  ok(MatAssemblyBegin(block.get(), MAT_FINAL_ASSEMBLY));
  ok(MatAssemblyEnd(block.get(), MAT_FINAL_ASSEMBLY));
  return block;
}

}  // namespace

TEST_CASE("KSP: tolerances and limits give PETSc's reasons") {
  struct Case {
    std::string options;
    KSPConvergedReason reason;
    PetscInt iterations;  ///< 0 for any.
  };
  const Case one = GENERATE(
      Case{"-ksp_rtol 1e-9 -pc_type lu", KSP_CONVERGED_RTOL, 0},
      Case{"-ksp_rtol 0 -ksp_atol 1e-8", KSP_CONVERGED_ATOL, 0},
      Case{"-ksp_rtol 0.1 -rondo_rtol 1e-9", KSP_CONVERGED_RTOL, 0},
      Case{"-ksp_max_it 2", KSP_DIVERGED_ITS, 2},
      Case{"-ksp_max_it 2 -ksp_converged_maxits", KSP_CONVERGED_ITS, 2},
      Case{"-ksp_max_it 3 -ksp_rtol 0.9 -ksp_norm_type none", KSP_CONVERGED_ITS, 3},
      Case{"-ksp_max_it 3 -ksp_rtol 0.9 -ksp_convergence_test skip", KSP_CONVERGED_ITS, 3});
  CAPTURE(one.options);
  const Program program("-ksp_type rondo " + one.options);
  Problem problem(matrix_of({}));
  const double residual = problem.solve();
  double norm = 0;
  ok(KSPGetResidualNorm(problem.ksp.get(), &norm));
  CHECK(problem.reason() == one.reason);
  CHECK(norm == Approx(residual * norm_of(problem.b.get())).epsilon(1e-3));
  CHECK((one.iterations > 0 ? problem.iterations() == one.iterations : residual <= 1e-9));
  CHECK(problem.shows("attempt: cg with"));
}

TEST_CASE("KSP: failures are reasons, or errors if that is asked for") {
  const Program program("-ksp_type rondo -rondo_method cg -rondo_precond none");
  Problem problem(matrix_of({}));
  ok(MatShift(problem.a.get(), -3.5));
  problem.solve();
  CHECK(problem.reason() == KSP_DIVERGED_INDEFINITE_MAT);
  ok(KSPSetErrorIfNotConverged(problem.ksp.get(), PETSC_TRUE));
  CHECK(KSPSolve(problem.ksp.get(), problem.b.get(), problem.x.get()) == PETSC_ERR_NOT_CONVERGED);
}

TEST_CASE("KSP: x is the guess only if PETSc is told so") {
  const bool is_relative = GENERATE(false, true);
  const Program program("-ksp_type rondo -ksp_rtol 1e-4");
  Problem problem(matrix_of({}));
  const double first = problem.solve();
  const PetscInt iterations = problem.iterations();
  problem.solve();
  CHECK(problem.iterations() == iterations);
  ok(KSPSetInitialGuessNonzero(problem.ksp.get(), PETSC_TRUE));
  if (is_relative) ok(KSPConvergedDefaultSetUIRNorm(problem.ksp.get()));
  CHECK(problem.solve() <= (is_relative ? 1e-4 : 1) * first);
  CHECK((problem.iterations() > 0) == is_relative);

  ok(VecSet(problem.b.get(), 0));
  ok(KSPSolve(problem.ksp.get(), problem.b.get(), problem.x.get()));
  CHECK(problem.reason() == KSP_CONVERGED_ATOL);
  CHECK(norm_of(problem.x.get()) == 0);
}

TEST_CASE("KSP: monitors and the history see every iteration, with its own x") {
  const Program program("-ksp_type rondo -rondo_precond amg -ksp_initial_guess_nonzero");
  Problem problem(matrix_of({}));
  problem.x = waves_for(problem.a.get(), 3);
  Seen seen;
  ok(KSPMonitorSet(problem.ksp.get(), note_residuals, &seen, nullptr));
  ok(KSPSetResidualHistory(problem.ksp.get(), nullptr, PETSC_DECIDE, PETSC_TRUE));
  CHECK(problem.solve() <= 1e-5);
  REQUIRE(std::ssize(seen.told) == problem.iterations() + 1);
  for (std::size_t k = 0; k < seen.told.size(); ++k)
    CHECK(seen.told[k] == Approx(seen.found[k]).epsilon(1e-6));
  const double* history = nullptr;
  PetscInt count = 0;
  ok(KSPGetResidualHistory(problem.ksp.get(), &history, &count));
  CHECK(std::vector(history, history + count) == seen.told);
}

TEST_CASE("KSP: a user's test ends the solve sooner or later than the tolerances") {
  const Program program("-ksp_type rondo -rondo_precond amg");
  Problem problem(matrix_of({}));
  const auto third = [](KSP, PetscInt iteration, double, KSPConvergedReason* reason, void*) {
    *reason = iteration == 3 ? KSP_CONVERGED_ITS : KSP_CONVERGED_ITERATING;
    return PetscErrorCode{};
  };
  ok(KSPSetConvergenceTest(problem.ksp.get(), third, nullptr, nullptr));
  const double residual = problem.solve();
  double norm = 0;
  ok(KSPGetResidualNorm(problem.ksp.get(), &norm));
  CHECK(problem.reason() == KSP_CONVERGED_ITS);
  CHECK(problem.iterations() == 3);
  CHECK(norm == Approx(residual * norm_of(problem.b.get())));

  const auto strict = [](KSP, PetscInt, double rnorm, KSPConvergedReason* reason, void*) {
    *reason = rnorm < 1e-10 ? KSP_CONVERGED_ATOL : KSP_CONVERGED_ITERATING;
    return PetscErrorCode{};
  };
  ok(KSPSetConvergenceTest(problem.ksp.get(), strict, nullptr, nullptr));
  CHECK(problem.solve() * norm_of(problem.b.get()) < 1e-10);
  CHECK(problem.reason() == KSP_CONVERGED_ATOL);
}

TEST_CASE("KSP: transposed solves and blocks alternate") {
  const std::string type = GENERATE("-ksp_type", "-pc_type");
  const PetscInt gap = GENERATE(0, 2);
  CAPTURE(type, gap);
  const Program program(type + " rondo -ksp_rtol 1e-10");
  Problem problem(matrix_of({.wind = 2}));
  ok(KSPSolveTranspose(problem.ksp.get(), problem.b.get(), problem.x.get()));
  CHECK(residual_of(problem.a.get(), problem.b.get(), problem.x.get(), true) < 1e-8);
  if (type == "-pc_type") CHECK(problem.solve() < 1e-8);

  std::vector<double> b_room;
  std::vector<double> x_room;
  const Owned<Mat> b = block_for(problem.a.get(), 3, gap, b_room);
  const Owned<Mat> x = block_for(problem.a.get(), 3, gap, x_room);
  ok(KSPMatSolve(problem.ksp.get(), b.get(), x.get()));
  CHECK(problem.reason() == KSP_CONVERGED_RTOL);
  CHECK(problem.iterations() > 0);
  for (PetscInt k = 0; k < 3; ++k) {
    ok(MatGetColumnVector(b.get(), problem.b.get(), k));
    ok(MatGetColumnVector(x.get(), problem.x.get(), k));
    CHECK(residual_of(problem.a.get(), problem.b.get(), problem.x.get()) < 1e-8);
  }
}

TEST_CASE("KSP: it solves with the Amat, whatever the Pmat is or whether that is reused") {
  const Program program("-ksp_type rondo -rondo_precond amg -ksp_rtol 1e-9");
  Problem problem(matrix_of({}));
  ok(KSPSetOperators(problem.ksp.get(), problem.a.get(), matrix_of({.wind = 3}).get()));
  CHECK(problem.solve() <= 1e-9);
  ok(KSPSetReusePreconditioner(problem.ksp.get(), GENERATE(PETSC_FALSE, PETSC_TRUE)));
  ok(MatShift(problem.a.get(), 0.5));
  CHECK(problem.solve() <= 1e-9);

  ok(KSPSetType(problem.ksp.get(), KSPGMRES));
  CHECK(problem.solve() <= 1e-6);
  CHECK(problem.iterations() > 10);  // The PC is now the Pmat's.
}

TEST_CASE("KSP: an empty row whose b is not 0 is a reason, and the next solve recovers") {
  const Program program("-ksp_type rondo -ksp_rtol 1e-10");
  Problem problem(matrix_of({}));
  const PetscInt row = 7;
  ok(MatZeroRowsColumns(problem.a.get(), 1, &row, 0, nullptr, nullptr));
  problem.solve();
  CHECK(problem.reason() == KSP_DIVERGED_BREAKDOWN);
  ok(KSPSolveTranspose(problem.ksp.get(), problem.b.get(), problem.x.get()));
  CHECK(problem.reason() == KSP_DIVERGED_BREAKDOWN);
  problem.solve_as_block();
  CHECK(problem.reason() == KSP_DIVERGED_BREAKDOWN);

  ok(VecSetValue(problem.b.get(), row, 0, INSERT_VALUES));
  ok(VecAssemblyBegin(problem.b.get()));
  ok(VecAssemblyEnd(problem.b.get()));
  CHECK(problem.solve() <= 1e-10);
  CHECK(problem.reason() == KSP_CONVERGED_RTOL);
}

TEST_CASE("KSP: the guess of the solve after a failed one is kept") {
  const Program program("-ksp_type rondo -ksp_initial_guess_nonzero");
  Problem problem(matrix_of({}));
  problem.solve();
  Owned<Vec> solution = std::exchange(problem.x, zeros_for(problem.a.get()));
  ok(MatShift(problem.a.get(), INFINITY));
  problem.solve();
  CHECK(problem.reason() == KSP_DIVERGED_PC_FAILED);
  ok(MatCopy(matrix_of({}).get(), problem.a.get(), SAME_NONZERO_PATTERN));
  ok(KSPSetOperators(problem.ksp.get(), problem.a.get(), problem.a.get()));
  problem.x = std::move(solution);
  CHECK(problem.solve() <= 1e-5);
  CHECK(problem.iterations() == 0);
}
