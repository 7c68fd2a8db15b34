#pragma once

// AmgX's settings: Jacobi, classical AMG and aggregation AMG.

#include <amgx_c.h>
#include <fmt/core.h>

#include "driver.hpp"

namespace peers {

struct Setting {
  const char* name;
  std::string preconditioner;
  int limit = kMultigridLimit;
};

inline std::string multigrid(const std::string& coarsening, const char* smoother, int sweeps = 1) {
  return fmt::format(
      R"({{"scope":"amg", "solver":"AMG", "max_iters":1, "max_levels":50, "cycle":"V",
           "coarse_solver":"DENSE_LU_SOLVER", "min_coarse_rows":32,
           "presweeps":{0}, "postsweeps":{0}, "smoother":{{"scope":"s", {1}}}, {2}}})",
      sweeps, smoother, coarsening);
}

inline std::vector<Setting> settings() {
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

inline AMGX_config_handle configure(const std::string& text) {
  AMGX_config_handle config = nullptr;
  if (AMGX_config_create(&config, text.c_str()) != AMGX_RC_OK) {
    throw std::runtime_error("AmgX refuses the configuration " + text);
  }
  return config;
}

inline AMGX_resources_handle start_amgx() {
  AMGX_initialize();
  AMGX_register_print_callback([](const char*, int) {});
  AMGX_resources_handle resources = nullptr;
  AMGX_resources_create_simple(&resources, configure("config_version=2"));
  return resources;
}

}  // namespace peers
