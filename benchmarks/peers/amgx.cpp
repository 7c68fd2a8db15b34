// Times AmgX's PCG on one GPU, with Jacobi, classical AMG and aggregation AMG.

#include <amgx_c.h>
#include <fmt/core.h>

#include "driver.hpp"

namespace peers {
namespace {

struct Setting {
  const char* name;
  std::string preconditioner;
  int limit = kMultigridLimit;
};

std::string multigrid(const std::string& coarsening, const char* smoother, int sweeps = 1) {
  return fmt::format(
      R"({{"scope":"amg", "solver":"AMG", "max_iters":1, "max_levels":50, "cycle":"V",
           "coarse_solver":"DENSE_LU_SOLVER", "min_coarse_rows":32,
           "presweeps":{0}, "postsweeps":{0}, "smoother":{{"scope":"s", {1}}}, {2}}})",
      sweeps, smoother, coarsening);
}

std::vector<Setting> settings() {
  const char* const l1 = R"("solver":"JACOBI_L1", "relaxation_factor":1)";
  const char* const damped = R"("solver":"BLOCK_JACOBI", "relaxation_factor":0.8)";
  const std::string classical =
      R"("selector":"PMIS", "interpolator":"D2", "interp_max_elements":4, "strength_threshold":0.25)";
  const std::string aggressive = classical + R"(, "aggressive_levels":1)";
  const auto aggregates_of = [](int size) {
    return fmt::format(R"("algorithm":"AGGREGATION", "selector":"SIZE_{}")", size);
  };
  return {
      {"jacobi", R"({"scope":"j", "solver":"BLOCK_JACOBI", "max_iters":1, "relaxation_factor":1})",
       kJacobiLimit},
      {"classical-l1", multigrid(classical, l1)},
      {"classical-wjac", multigrid(classical, damped)},
      {"classical-wjac-aggr", multigrid(aggressive, damped)},
      {"classical-l1x2-aggr", multigrid(aggressive, l1, 2)},
      {"size2-wjac", multigrid(aggregates_of(2), damped)},
      {"size4-wjac", multigrid(aggregates_of(4), damped)},
      {"size8-wjac", multigrid(aggregates_of(8), damped)}};
}

AMGX_config_handle configure(const std::string& text) {
  AMGX_config_handle config = nullptr;
  if (AMGX_config_create(&config, text.c_str()) != AMGX_RC_OK) {
    throw std::runtime_error("AmgX refuses the configuration " + text);
  }
  return config;
}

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
  AMGX_initialize();
  AMGX_register_print_callback([](const char*, int) {});
  AMGX_resources_handle resources = nullptr;
  AMGX_resources_create_simple(&resources, configure("config_version=2"));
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
