// Changes to a Mat that its states do not tell of.

#include <cmath>
#include <vector>

#include "petsc/program.hpp"

using namespace rondo;
using namespace rondo::test;

namespace {

Owned<Mat> nest_of(Mat a, Mat b, Mat c, Mat d) {
  Mat blocks[] = {a, b, c, d};
  return made_by<Mat>(MatCreateNest, PETSC_COMM_WORLD, 2, nullptr, 2, nullptr, blocks);
}

/// A Mat, and a way to change it that leaves its object state alone.
struct Changing {
  Owned<Mat> a;
  std::function<void()> change;
};

Changing changing(const std::string& kind, const Grid& grid) {
  Owned<Mat> inner = matrix_of(grid);
  Mat a = inner.get();
  const auto scale = [a] { ok(MatScale(a, 1.001)); };
  if (kind == "nest") return {nest_of(a, nullptr, nullptr, matrix_of({}).get()), scale};
  if (kind == "transpose") return {made_by<Mat>(MatCreateTranspose, a), scale};
  if (kind == "is") {
    Owned<Mat> is = made_by<Mat>(MatConvert, a, MATIS, MAT_INITIAL_MATRIX);
    Mat local = nullptr;
    ok(MatISGetLocalMat(is.get(), &local));
    const auto scale_local = [local] { ok(MatScale(local, 1.001)); };
    ok(MatISRestoreLocalMat(is.get(), &local));
    return {std::move(is), scale_local};
  }
  // One entry, on one rank, through an array that the program has kept.
  Mat local = a;
  double* values = nullptr;
  if (kind == "dense") {
    inner = made_by<Mat>(MatConvert, a, MATDENSE, MAT_INITIAL_MATRIX);
    local = inner.get();
  } else if (petsc::has_type(a, MATMPIAIJ)) {
    ok(MatGetDiagonalBlock(a, &local));
  }
  ok((kind == "dense" ? MatDenseGetArray : MatSeqAIJGetArray)(local, &values));
  const auto scale_entry = [values] { values[0] *= PetscGlobalRank == 0 ? 1.001 : 1; };
  ok((kind == "dense" ? MatDenseRestoreArray : MatSeqAIJRestoreArray)(local, &values));
  return {std::move(inner), scale_entry};
}

}  // namespace

TEST_CASE("stale: each kind of solve is with the Mat as it is now") {
  const std::string kind = GENERATE("nest", "transpose", "is", "aij", "dense");
  CAPTURE(kind);
  const Program program("-ksp_type rondo -ksp_rtol 1e-10");
  auto [matrix, change] = changing(kind, {.side = 8, .wind = 1});
  Problem problem(std::move(matrix));
  Mat a = problem.a.get();
  ok(KSPSetUp(problem.ksp.get()));
  change();
  CHECK(problem.solve() <= 1e-10);
  problem.solve();
  CHECK(problem.shows("reused: everything"));

  change();
  ok(KSPSolveTranspose(problem.ksp.get(), problem.b.get(), problem.x.get()));
  CHECK(residual_of(a, problem.b.get(), problem.x.get(), true) <= 1e-10);

  change();
  CHECK(problem.solve_as_block() <= 1e-10);
  CHECK(problem.reason() == KSP_CONVERGED_RTOL);
}

TEST_CASE("stale: a change is found after one that the state told of, and after KSPSetUp") {
  const Program program("-ksp_type rondo -ksp_rtol 1e-10");
  auto [matrix, change] = changing("aij", {});
  Problem problem(std::move(matrix));
  problem.solve();
  for (int step = 0; step < 2; ++step) {
    ok(MatScale(problem.a.get(), 2));
    ok(KSPSetUp(problem.ksp.get()));
    change();
    CHECK(problem.solve() <= 1e-10);
    change();
    CHECK(problem.solve() <= 1e-10);
    problem.solve();
    CHECK(problem.shows("reused: everything"));
  }
}

TEST_CASE("stale: monitors see one solve, with a null space and at the limit too") {
  const bool is_cut_short = GENERATE(false, true);
  const Program program(std::string("-ksp_type rondo -ksp_rtol 1e-10 -rondo_precond amg") +
                        (is_cut_short ? " -ksp_max_it 2" : ""));
  auto [matrix, change] = changing("transpose", {.neumann = true});
  Problem problem(std::move(matrix));
  const auto space =
      made_by<MatNullSpace>(MatNullSpaceCreate, PETSC_COMM_WORLD, PETSC_TRUE, 0, nullptr);
  ok(MatSetNullSpace(problem.a.get(), space.get()));
  ok(MatNullSpaceRemove(space.get(), problem.b.get()));
  problem.solve();
  change();
  ok(KSPSetResidualHistory(problem.ksp.get(), nullptr, PETSC_DECIDE, PETSC_FALSE));
  const double residual = problem.solve();
  const double* history = nullptr;
  PetscInt count = 0;
  ok(KSPGetResidualHistory(problem.ksp.get(), &history, &count));
  CHECK(problem.reason() == (is_cut_short ? KSP_DIVERGED_ITS : KSP_CONVERGED_RTOL));
  REQUIRE(count == problem.iterations() + 1);
  CHECK(history[count - 1] == Approx(residual * history[0]).epsilon(1e-4));
}

TEST_CASE("stale: neither heavy rows nor heavy columns hide a change") {
  const bool has_heavy_rows = GENERATE(false, true);
  const Program program("-ksp_type rondo");
  const Owned<Mat> heavy = matrix_of({.side = 6});
  const Owned<Mat> light = matrix_of({.side = 6, .wind = 1});
  const Owned<Mat> other = matrix_of({.side = 6});
  ok(MatScale(heavy.get(), 1e20));
  Problem problem(has_heavy_rows ? nest_of(heavy.get(), heavy.get(), other.get(), light.get())
                                 : nest_of(heavy.get(), other.get(), heavy.get(), light.get()));
  problem.solve();
  problem.solve();
  CHECK(problem.shows("reused: everything"));
  ok(MatScale(light.get(), 1 + 1e-10));
  problem.solve();
  CHECK_FALSE(problem.shows("reused: everything"));
}

TEST_CASE("stale: a block that gets a NaN fails, and one that is mended solves") {
  const Program program("-ksp_type rondo -ksp_rtol 1e-10");
  const Owned<Mat> block = matrix_of({});
  const Owned<Mat> good = matrix_of({});
  Problem problem(nest_of(block.get(), nullptr, nullptr, good.get()));
  problem.solve();
  ok(MatShift(block.get(), INFINITY));
  problem.solve();
  CHECK(problem.reason() == KSP_DIVERGED_PC_FAILED);
  ok(MatCopy(good.get(), block.get(), SAME_NONZERO_PATTERN));
  CHECK(problem.solve() <= 1e-10);
}

TEST_CASE("stale: a new pattern counts, whatever the nonzero state says") {
  const std::string type =
      GENERATE("-ksp_type rondo", "-ksp_type preonly -pc_type rondo -rondo_precond direct");
  CAPTURE(type);
  const Program program(type + " -ksp_rtol 1e-10");
  constexpr PetscInt kRows = 200;
  Problem problem(made_by<Mat>(MatCreateAIJ, PETSC_COMM_WORLD, PETSC_DECIDE, PETSC_DECIDE, kRows,
                               kRows, 0, nullptr, 0, nullptr));
  for (const PetscInt distance : {1, 7}) {
    std::vector<PetscInt> rows;
    std::vector<PetscInt> columns;
    std::vector<double> values;
    for (PetscInt i = 0; i < kRows && PetscGlobalRank == 0; ++i) {
      rows.insert(rows.end(), {i, i});
      columns.insert(columns.end(), {i, (i + distance) % kRows});
      values.insert(values.end(), {3, -1});
    }
    ok(MatSetPreallocationCOO(problem.a.get(), std::ssize(rows), rows.data(), columns.data()));
    ok(MatSetValuesCOO(problem.a.get(), values.data(), INSERT_VALUES));
    CHECK(problem.solve() <= 1e-10);
  }
}
