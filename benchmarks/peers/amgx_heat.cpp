// Times AmgX's PCG on the steps of the problem heat:N, each from the last solution. For new values
// it either keeps the structure of all levels, or the whole hierarchy. Uploads are not timed.

#include "amgx.hpp"

namespace peers {
namespace {

/// As docs/command-line.md defines it.
class Heat {
 public:
  explicit Heat(int n) : temperature(static_cast<std::size_t>(n) * n * n), b(temperature), n_(n) {
    a.rows = n * n * n;
    a.offsets = {0};
    for (int cell = 0; cell < a.rows; ++cell) {
      for (const int step : {-n * n, -n, -1, 0, 1, n, n * n}) {
        const int beyond = step == 0 ? 0 : cell / std::abs(step) % n + (step > 0 ? 1 : -1);
        if (beyond >= 0 && beyond < n) a.columns.push_back(cell + step);
      }
      a.offsets.push_back(static_cast<int>(a.columns.size()));
    }
    a.values.resize(a.columns.size());
  }

  void prepare(int round) {
    const double time_step = n_ * n_ / 100.0;
    const auto conductivity = [&](int cell) { return 1 + temperature[cell] * temperature[cell]; };
#pragma omp parallel for
    for (int cell = 0; cell < a.rows; ++cell) {
      const double k = conductivity(cell);
      double faces = (7 - (a.offsets[cell + 1] - a.offsets[cell])) * k;
      int diagonal = 0;
      for (int entry = a.offsets[cell]; entry < a.offsets[cell + 1]; ++entry) {
        const double other = conductivity(a.columns[entry]);
        const double face = a.columns[entry] == cell ? 0 : 2 * k * other / (k + other);
        if (a.columns[entry] == cell) diagonal = entry;
        a.values[entry] = -time_step * face;
        faces += face;
      }
      a.values[diagonal] = 1 + time_step * faces;
      const auto offset = [&](int step) { return (cell / step % n_ + 0.5) / n_ - 0.5; };
      const double distance =
          std::hypot(offset(1) - 0.3 * std::cos(round / 10.0),
                     offset(n_) - 0.3 * std::sin(round / 10.0), offset(n_ * n_));
      b[cell] = temperature[cell] + std::exp(-50 * distance * distance);
    }
  }

  Problem a;
  std::vector<double> temperature, b;

 private:
  int n_;
};

double norm_of(const std::vector<double>& v) {
  return std::sqrt(std::inner_product(v.begin(), v.end(), v.begin(), 0.0));
}

void scale(std::vector<double>& v, double factor) {
  for (double& value : v) value *= factor;
}

// AmgX's tolerance is absolute, or relative to the first residual. So b gets the norm 1.
std::string time_steps(AMGX_resources_handle resources, int n, int steps, const Setting& setting,
                       bool refreshes) {
  AMGX_config_handle config = configure(fmt::format(
      R"({{"config_version":2, "solver":{{"scope":"main", "solver":"PCG", "monitor_residual":1,
           "convergence":"ABSOLUTE", "tolerance":{}, "norm":"L2", "max_iters":{},
           "preconditioner":{{"structure_reuse_levels":-1, {}}}}})",
      kTolerance, setting.limit, setting.preconditioner.substr(1)));
  AMGX_matrix_handle matrix = nullptr;
  AMGX_vector_handle b = nullptr;
  AMGX_vector_handle x = nullptr;
  AMGX_solver_handle solver = nullptr;
  AMGX_matrix_create(&matrix, resources, AMGX_mode_dDDI);
  AMGX_vector_create(&b, resources, AMGX_mode_dDDI);
  AMGX_vector_create(&x, resources, AMGX_mode_dDDI);
  AMGX_solver_create(&solver, resources, AMGX_mode_dDDI, config);

  Heat heat(n);
  const Problem& a = heat.a;
  const auto ms_of = [](auto work) {
    BestTime time;
    time.measure(work);
    return time.ms();
  };
  double setup = 0;
  double solve = 0;
  int iterations = 0;
  int converged = 0;
  for (int step = 1; step <= steps; ++step) {
    heat.prepare(step);
    const double size = norm_of(heat.b);
    scale(heat.b, 1 / size);
    scale(heat.temperature, 1 / size);
    AMGX_vector_upload(b, a.rows, 1, heat.b.data());
    AMGX_vector_upload(x, a.rows, 1, heat.temperature.data());
    if (step == 1) {
      AMGX_matrix_upload_all(matrix, a.rows, a.nonzeros(), 1, 1, a.offsets.data(), a.columns.data(),
                             a.values.data(), nullptr);
      setup += ms_of([&] { AMGX_solver_setup(solver, matrix); });
    } else {
      AMGX_matrix_replace_coefficients(matrix, a.rows, a.nonzeros(), a.values.data(), nullptr);
      if (refreshes) setup += ms_of([&] { AMGX_solver_resetup(solver, matrix); });
    }
    solve += ms_of([&] { AMGX_solver_solve(solver, b, x); });
    int count = 0;
    AMGX_SOLVE_STATUS status = AMGX_SOLVE_FAILED;
    AMGX_solver_get_iterations_number(solver, &count);
    AMGX_solver_get_status(solver, &status);
    if (status != AMGX_SOLVE_SUCCESS) break;
    iterations += count;
    ++converged;
    AMGX_vector_download(x, heat.temperature.data());
    scale(heat.temperature, size);
  }

  AMGX_solver_destroy(solver);
  AMGX_vector_destroy(b);
  AMGX_vector_destroy(x);
  AMGX_matrix_destroy(matrix);
  return fmt::format("{}\t{}\t{}\t{}\t{:.1f}\t{:.1f}\t{:.9g}\n", setting.name,
                     refreshes ? "structure" : "hierarchy", converged, iterations, setup, solve,
                     norm_of(heat.temperature));
}

}  // namespace
}  // namespace peers

int main(int argc, char** argv) try {
  if (argc < 4) throw std::runtime_error("the arguments are N, the steps, and names of settings");
  AMGX_resources_handle resources = peers::start_amgx();
  fmt::print("setting\tkeeps\tconverged_steps\titerations\tsetup_ms\tsolve_ms\tnorm_of_x\n");
  for (const peers::Setting& setting : peers::settings()) {
    if (std::find(argv + 3, argv + argc, std::string(setting.name)) == argv + argc) continue;
    const int n = std::stoi(argv[1]);
    peers::time_steps(resources, n, 2, setting, true);  // Loads the kernels, and fills the pools.
    for (const bool refreshes : {true, false}) {
      fmt::print("{}", peers::time_steps(resources, n, std::stoi(argv[2]), setting, refreshes));
      std::fflush(stdout);
    }
  }
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s: %s\n", argv[0], error.what());
  return 2;
}
