// Times hypre's PCG on one GPU, with Jacobi and with BoomerAMG's settings for GPUs.

#include <HYPRE.h>
#include <HYPRE_parcsr_ls.h>
#include <_hypre_utilities.h>

#include <cstdint>

#include "driver.hpp"

namespace peers {
namespace {

// hypre's numbers for its algorithms.
enum Smoother { kNoMultigrid = 0, kDampedJacobi = 7, kChebyshev = 16, kL1Jacobi = 18 };
constexpr int kPmisCoarsening = 8;
constexpr int kExtendedInterpolation = 6;

struct Setting {
  const char* name;
  Smoother smoother;
  int aggressive_interpolation = 0;  ///< With 0, no level is coarsened aggressively.
  double strength = 0.25;
};

constexpr Setting kSettings[] = {{"jacobi", kNoMultigrid},
                                 {"amg-l1", kL1Jacobi},
                                 {"amg-wjac", kDampedJacobi},
                                 {"amg-cheby", kChebyshev},
                                 {"amg-l1-agg7", kL1Jacobi, 7},
                                 {"amg-wjac-agg5", kDampedJacobi, 5},
                                 {"amg-wjac-agg8", kDampedJacobi, 8},
                                 {"amg-l1-agg8", kL1Jacobi, 8},
                                 {"amg-wjac-t.5", kDampedJacobi, 0, 0.5}};

/// A copy on the GPU, which lives until the program ends.
template <class T>
T* upload(const std::vector<T>& values) {
  T* copy = nullptr;
  if (cudaMalloc(&copy, values.size() * sizeof(T)) != cudaSuccess) {
    throw std::runtime_error(cudaGetErrorString(cudaGetLastError()));
  }
  cudaMemcpy(copy, values.data(), values.size() * sizeof(T), cudaMemcpyHostToDevice);
  return copy;
}

void start_hypre() {
  HYPRE_Initialize();
  HYPRE_SetMemoryLocation(HYPRE_MEMORY_DEVICE);
  HYPRE_SetExecutionPolicy(HYPRE_EXEC_DEVICE);
  HYPRE_SetSpGemmUseVendor(0);
  HYPRE_SetUseGpuRand(1);
  HYPRE_DeviceInitialize();
  // The pool keeps what is freed, so that later set-ups do not wait for the driver.
  cudaMemPool_t pool = nullptr;
  cudaDeviceGetDefaultMemPool(&pool, 0);
  std::uint64_t keep = UINT64_MAX;
  cudaMemPoolSetAttribute(pool, cudaMemPoolAttrReleaseThreshold, &keep);
}

HYPRE_ParCSRMatrix make_matrix(const Problem& problem, const int* row_numbers) {
  const int last = problem.rows - 1;
  std::vector<int> lengths(problem.rows);
  for (int i = 0; i <= last; ++i) lengths[i] = problem.offsets[i + 1] - problem.offsets[i];
  HYPRE_IJMatrix entries = nullptr;
  HYPRE_IJMatrixCreate(hypre_MPI_COMM_WORLD, 0, last, 0, last, &entries);
  HYPRE_IJMatrixSetObjectType(entries, HYPRE_PARCSR);
  HYPRE_IJMatrixInitialize(entries);
  HYPRE_IJMatrixSetValues(entries, problem.rows, upload(lengths), row_numbers,
                          upload(problem.columns), upload(problem.values));
  HYPRE_IJMatrixAssemble(entries);
  HYPRE_ParCSRMatrix matrix = nullptr;
  HYPRE_IJMatrixGetObject(entries, reinterpret_cast<void**>(&matrix));
  return matrix;
}

struct Vector {
  HYPRE_IJVector entries = nullptr;
  HYPRE_ParVector vector = nullptr;

  explicit Vector(int rows) {
    HYPRE_IJVectorCreate(hypre_MPI_COMM_WORLD, 0, rows - 1, &entries);
    HYPRE_IJVectorSetObjectType(entries, HYPRE_PARCSR);
    HYPRE_IJVectorInitialize(entries);
    HYPRE_IJVectorAssemble(entries);
    HYPRE_IJVectorGetObject(entries, reinterpret_cast<void**>(&vector));
  }
};

HYPRE_Solver make_multigrid(const Setting& setting) {
  HYPRE_Solver amg = nullptr;
  HYPRE_BoomerAMGCreate(&amg);
  HYPRE_BoomerAMGSetMaxIter(amg, 1);
  HYPRE_BoomerAMGSetTol(amg, 0);
  HYPRE_BoomerAMGSetCoarsenType(amg, kPmisCoarsening);
  HYPRE_BoomerAMGSetInterpType(amg, kExtendedInterpolation);
  HYPRE_BoomerAMGSetPMaxElmts(amg, 4);
  HYPRE_BoomerAMGSetRelaxType(amg, setting.smoother);
  if (setting.smoother == kDampedJacobi) HYPRE_BoomerAMGSetRelaxWt(amg, 0.8);
  HYPRE_BoomerAMGSetRelaxOrder(amg, 0);
  HYPRE_BoomerAMGSetKeepTranspose(amg, 1);
  HYPRE_BoomerAMGSetRAP2(amg, 0);
  HYPRE_BoomerAMGSetModuleRAP2(amg, 1);
  HYPRE_BoomerAMGSetStrongThreshold(amg, setting.strength);
  HYPRE_BoomerAMGSetMaxCoarseSize(amg, 64);
  if (setting.aggressive_interpolation != 0) {
    HYPRE_BoomerAMGSetAggNumLevels(amg, 1);
    HYPRE_BoomerAMGSetAggInterpType(amg, setting.aggressive_interpolation);
    HYPRE_BoomerAMGSetAggPMaxElmts(amg, 4);
    HYPRE_BoomerAMGSetAggP12MaxElmts(amg, 4);
  }
  return amg;
}

/// One set-up and solve with a new solver.
void time_once(const Setting& setting, HYPRE_ParCSRMatrix a, HYPRE_ParVector b, HYPRE_ParVector x,
               Result& result) {
  HYPRE_ParVectorSetConstantValues(x, 0);
  HYPRE_Solver amg = setting.smoother == kNoMultigrid ? nullptr : make_multigrid(setting);
  HYPRE_Solver cg = nullptr;
  HYPRE_ParCSRPCGCreate(hypre_MPI_COMM_WORLD, &cg);
  HYPRE_PCGSetTol(cg, kTolerance);
  HYPRE_PCGSetTwoNorm(cg, 1);
  HYPRE_PCGSetMaxIter(cg, amg != nullptr ? kMultigridLimit : kJacobiLimit);
  if (amg != nullptr) {
    HYPRE_ParCSRPCGSetPrecond(cg, HYPRE_BoomerAMGSolve, HYPRE_BoomerAMGSetup, amg);
  } else {
    HYPRE_ParCSRPCGSetPrecond(cg, HYPRE_ParCSRDiagScale, HYPRE_ParCSRDiagScaleSetup, nullptr);
  }
  result.setup.measure([&] { HYPRE_ParCSRPCGSetup(cg, a, b, x); });
  result.solve.measure([&] { HYPRE_ParCSRPCGSolve(cg, a, b, x); });
  HYPRE_PCGGetNumIterations(cg, &result.iterations);
  HYPRE_ParCSRPCGDestroy(cg);
  if (amg != nullptr) HYPRE_BoomerAMGDestroy(amg);
  HYPRE_ClearAllErrors();
}

void time_settings(const Problem& problem) {
  start_hypre();
  std::vector<int> numbers(problem.rows);
  std::iota(numbers.begin(), numbers.end(), 0);
  const int* const row_numbers = upload(numbers);
  HYPRE_ParCSRMatrix a = make_matrix(problem, row_numbers);
  const Vector b(problem.rows);
  const Vector x(problem.rows);
  HYPRE_ParVectorSetConstantValues(b.vector, 1);
  std::vector<double> x_on_host(problem.rows);
  double* const x_on_gpu = upload(x_on_host);

  for (const Setting& setting : kSettings) {
    Result result;
    for (int repeat = 0; repeat < kRepeats; ++repeat) {
      time_once(setting, a, b.vector, x.vector, result);
    }
    HYPRE_IJVectorGetValues(x.entries, problem.rows, row_numbers, x_on_gpu);
    cudaMemcpy(x_on_host.data(), x_on_gpu, problem.rows * sizeof(double), cudaMemcpyDeviceToHost);
    result.residual = problem.relative_residual(x_on_host);
    print_row(problem, "hypre", setting.name, result);
  }
}

}  // namespace
}  // namespace peers

int main(int argc, char** argv) { return peers::run(argc, argv, peers::time_settings); }
