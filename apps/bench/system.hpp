#pragma once

#include <optional>
#include <string>
#include <vector>

#include "gallery/gallery.hpp"
#include "solver/rank_solver.hpp"

namespace rondo::bench {

/// A system with b = 1 on a team's devices. All its calls are collective.
class System {
 public:
  /// `name` is a file, or else NAME:N of the gallery.
  System(const TeamOptions& options, const std::string& name,
         gallery::Cut cut = gallery::Cut::slabs, MPI_Comm comm = MPI_COMM_WORLD);

  /// Replaces the solver.
  void set_up(SolverOptions options);
  /// From x = 0.
  Report solve();
  /// The same for exactly so many iterations.
  Report solve(int iterations);

  [[nodiscard]] Team& team() { return team_; }
  /// The rank's first worker's.
  [[nodiscard]] detail::WorkerSolver& solver() { return solver_.value().solver_of(0); }
  [[nodiscard]] const gallery::DeviceRows& rows() const { return parts_[0].rows; }
  [[nodiscard]] const Buffer<double>& b() const { return parts_[0].b; }
  [[nodiscard]] const Buffer<double>& x() const { return parts_[0].x; }
  /// Of the last solve's call.
  [[nodiscard]] double call_seconds() const { return call_seconds_; }

 private:
  struct Part {
    gallery::DeviceRows rows;
    Buffer<double> b, x;
  };

  Report run(const std::optional<Tolerances>& tolerances);

  Team team_;
  std::vector<Part> parts_;
  std::optional<detail::RankSolver> solver_;
  double call_seconds_ = 0;
};

}  // namespace rondo::bench
