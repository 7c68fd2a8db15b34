#include "petsc/program.hpp"

#include <unistd.h>

#include <cmath>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <sstream>

#include "support/team.hpp"

namespace rondo::test {
namespace {

PetscErrorCode keep_message(MPI_Comm, int, const char*, const char*, PetscErrorCode code,
                            PetscErrorType type, const char* message, void* kept) {
  if (type == PETSC_ERROR_INITIAL) *static_cast<std::string*>(kept) = message;
  return code;
}

Owned<Mat> new_matrix(PetscInt rows, PetscInt columns, MatType type, PetscInt block_size = 1) {
  Owned<Mat> a = made_by<Mat>(MatCreate, PETSC_COMM_WORLD);
  ok(MatSetSizes(a.get(), PETSC_DECIDE, PETSC_DECIDE, rows, columns));
  ok(MatSetBlockSize(a.get(), block_size));
  ok(MatSetType(a.get(), type));
  ok(MatSetUp(a.get()));
  ok(MatSetOption(a.get(), MAT_NEW_NONZERO_ALLOCATION_ERR, PETSC_FALSE));
  return a;
}

void fill_rows(Mat a, const std::function<void(PetscInt)>& fill) {
  PetscInt first = 0;
  PetscInt end = 0;
  ok(MatGetOwnershipRange(a, &first, &end));
  for (PetscInt row = first; row < end; ++row) fill(row);
  ok(MatAssemblyBegin(a, MAT_FINAL_ASSEMBLY));
  ok(MatAssemblyEnd(a, MAT_FINAL_ASSEMBLY));
}

}  // namespace

Program::Program(const std::string& options) {
  const char* const moved = std::getenv("RONDO_PLUGIN");
  ok(PetscOptionsSetValue(nullptr, "-dll_append", moved != nullptr ? moved : RONDO_PLUGIN));
  ok(PetscOptionsSetValue(nullptr, "-no_signal_handler", nullptr));
  ok(PetscInitializeNoArguments());
  ok(PetscOptionsSetValue(nullptr, "-rondo_backend", to_string(*team_options().backend)));
  ok(PetscOptionsInsertString(nullptr, options.c_str()));
  ok(PetscPushErrorHandler(keep_message, &message_));
}

Program::~Program() {
  static_cast<void>(PetscPopErrorHandler());
  static_cast<void>(PetscFinalize());
}

std::string Program::error_in(PetscErrorCode code) const {
  return code != PetscErrorCode{} ? message_ : "";
}

Owned<Mat> matrix_of(const Grid& grid) {
  const PetscInt n = grid.side;
  Owned<Mat> a = new_matrix(n * n, n * n, MATAIJ, grid.block_size);
  fill_rows(a.get(), [&](PetscInt row) {
    double diagonal = 0;
    const auto couple = [&](bool is_inside, PetscInt column, double weight) {
      if (is_inside) ok(MatSetValue(a.get(), row, column, -weight, INSERT_VALUES));
      if (is_inside || !grid.neumann) diagonal += weight;
    };
    couple(row % n > 0, row - 1, 1 + grid.wind);
    couple(row % n < n - 1, row + 1, 1);
    couple(row >= n, row - n, 1);
    couple(row < n * n - n, row + n, 1);
    ok(MatSetValue(a.get(), row, row, diagonal, INSERT_VALUES));
  });
  if (std::string(grid.type) == MATAIJ) return a;
  if (grid.wind == 0) ok(MatSetOption(a.get(), MAT_SYMMETRIC, PETSC_TRUE));
  return made_by<Mat>(MatConvert, a.get(), grid.type, MAT_INITIAL_MATRIX);
}

Owned<Mat> saddle_point_of(const Grid& grid) {
  const Owned<Mat> a = matrix_of(grid);
  const Owned<Mat> b = new_matrix(grid.side * grid.side / 4, grid.side * grid.side, MATAIJ);
  fill_rows(b.get(), [&](PetscInt row) {
    ok(MatSetValue(b.get(), row, 4 * row, 1, INSERT_VALUES));
    ok(MatSetValue(b.get(), row, 4 * row + 1, -1, INSERT_VALUES));
  });
  const Owned<Mat> bt = made_by<Mat>(MatTranspose, b.get(), MAT_INITIAL_MATRIX);
  Mat blocks[] = {a.get(), bt.get(), b.get(), nullptr};
  return made_by<Mat>(MatCreateNest, PETSC_COMM_WORLD, 2, nullptr, 2, nullptr, blocks);
}

Owned<Vec> zeros_for(Mat a) {
  Owned<Vec> v = made_by<Vec>(MatCreateVecs, a, nullptr);
  ok(VecSet(v.get(), 0));
  return v;
}

Owned<Vec> waves_for(Mat a, double frequency) {
  Owned<Vec> v = zeros_for(a);
  PetscInt first = 0;
  PetscInt end = 0;
  double* values = nullptr;
  ok(VecGetOwnershipRange(v.get(), &first, &end));
  ok(VecGetArray(v.get(), &values));
  for (PetscInt row = first; row < end; ++row)
    values[row - first] = 0.5 + std::sin(frequency * row);
  ok(VecRestoreArray(v.get(), &values));
  return v;
}

double norm_of(Vec v) {
  double norm = 0;
  ok(VecNorm(v, NORM_2, &norm));
  return norm;
}

double residual_of(Mat a, Vec b, Vec x, bool transposed) {
  const Owned<Vec> r = zeros_for(a);
  ok(transposed ? MatMultTranspose(a, x, r.get()) : MatMult(a, x, r.get()));
  ok(VecAXPY(r.get(), -1, b));
  return norm_of(r.get()) / norm_of(b);
}

Problem::Problem(Owned<Mat> matrix, const char* prefix)
    : a(std::move(matrix)),
      b(waves_for(a.get())),
      x(zeros_for(a.get())),
      ksp(made_by<KSP>(KSPCreate, PETSC_COMM_WORLD)) {
  ok(KSPSetOptionsPrefix(ksp.get(), prefix));
  ok(KSPSetOperators(ksp.get(), a.get(), a.get()));
  ok(KSPSetFromOptions(ksp.get()));
}

double Problem::solve() {
  ok(KSPSolve(ksp.get(), b.get(), x.get()));
  return residual_of(a.get(), b.get(), x.get());
}

double Problem::solve_as_block() {
  PetscInt rows = 0;
  ok(VecGetLocalSize(b.get(), &rows));
  const auto loads = made_by<Mat>(MatCreateDense, PETSC_COMM_WORLD, rows, PETSC_DECIDE,
                                  PETSC_DETERMINE, 1, nullptr);
  fill_rows(loads.get(), [](PetscInt) {});
  const auto solutions = made_by<Mat>(MatDuplicate, loads.get(), MAT_COPY_VALUES);
  Vec column = nullptr;
  ok(MatDenseGetColumnVecWrite(loads.get(), 0, &column));
  ok(VecCopy(b.get(), column));
  ok(MatDenseRestoreColumnVecWrite(loads.get(), 0, &column));
  ok(KSPMatSolve(ksp.get(), loads.get(), solutions.get()));
  ok(MatGetColumnVector(solutions.get(), x.get(), 0));
  return residual_of(a.get(), b.get(), x.get());
}

PC Problem::pc() const {
  PC pc = nullptr;
  ok(KSPGetPC(ksp.get(), &pc));
  return pc;
}

PetscInt Problem::iterations() const {
  PetscInt count = 0;
  ok(KSPGetIterationNumber(ksp.get(), &count));
  return count;
}

KSPConvergedReason Problem::reason() const {
  KSPConvergedReason reason = KSP_CONVERGED_ITERATING;
  ok(KSPGetConvergedReason(ksp.get(), &reason));
  return reason;
}

bool Problem::shows(const std::string& text) const {
  const std::filesystem::path file =
      std::filesystem::temp_directory_path() / ("rondo-view-" + std::to_string(getpid()));
  ok(KSPView(ksp.get(),
             made_by<PetscViewer>(PetscViewerASCIIOpen, PETSC_COMM_WORLD, file.c_str()).get()));
  std::ostringstream view;
  view << std::ifstream(file).rdbuf();
  std::filesystem::remove(file);
  return petsc::on_any_rank(PETSC_COMM_WORLD, contains(view.str(), text));
}

}  // namespace rondo::test
