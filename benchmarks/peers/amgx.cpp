// Times AmgX's PCG on one GPU, under each setting.

#include "amgx.hpp"

namespace peers {
namespace {

/// One set-up and solve with new objects. False if AmgX reports an error.
bool time_once(const Problem& problem, AMGX_resources_handle resources, AMGX_config_handle config,
               Result& result) {
  AMGX_matrix_handle a = nullptr;
  AMGX_vector_handle b = nullptr;
  AMGX_vector_handle x = nullptr;
  AMGX_solver_handle solver = nullptr;
  AMGX_matrix_create(&a, resources, AMGX_mode_dDDI);
  AMGX_vector_create(&b, resources, AMGX_mode_dDDI);
  AMGX_vector_create(&x, resources, AMGX_mode_dDDI);
  AMGX_solver_create(&solver, resources, AMGX_mode_dDDI, config);
  AMGX_matrix_upload_all(a, problem.rows, problem.nonzeros(), 1, 1, problem.offsets.data(),
                         problem.columns.data(), problem.values.data(), nullptr);
  std::vector<double> on_host(problem.rows, 1);
  AMGX_vector_upload(b, problem.rows, 1, on_host.data());
  AMGX_vector_set_zero(x, problem.rows, 1);

  AMGX_RC code = AMGX_RC_OK;
  result.setup.measure([&] { code = AMGX_solver_setup(solver, a); });
  if (code == AMGX_RC_OK) {
    result.solve.measure([&] { code = AMGX_solver_solve_with_0_initial_guess(solver, b, x); });
  }
  AMGX_solver_get_iterations_number(solver, &result.iterations);
  AMGX_vector_download(x, on_host.data());
  result.residual = code == AMGX_RC_OK ? problem.relative_residual(on_host) : NAN;

  AMGX_solver_destroy(solver);
  AMGX_vector_destroy(b);
  AMGX_vector_destroy(x);
  AMGX_matrix_destroy(a);
  return code == AMGX_RC_OK;
}

void time_settings(const Problem& problem) {
  AMGX_resources_handle resources = start_amgx();
  for (const Setting& setting : settings()) {
    AMGX_config_handle config = configure(fmt::format(
        R"({{"config_version":2, "solver":{{"scope":"main", "solver":"PCG", "monitor_residual":1,
             "convergence":"RELATIVE_INI_CORE", "tolerance":{}, "norm":"L2", "max_iters":{},
             "preconditioner":{}}}}})",
        kTolerance, setting.limit, setting.preconditioner));
    Result result;
    for (int repeat = 0; repeat < kRepeats; ++repeat) {
      if (!time_once(problem, resources, config, result)) break;
    }
    print_row(problem, "amgx", setting.name, result);
  }
}

}  // namespace
}  // namespace peers

int main(int argc, char** argv) { return peers::run(argc, argv, peers::time_settings); }
