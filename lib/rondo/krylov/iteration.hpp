#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <optional>

#include "rondo/krylov/method.hpp"
#include "rondo/krylov/null_space.hpp"
#include "rondo/runtime/graph.hpp"

namespace rondo {
class Loop;
}

namespace rondo::detail {

/// What is known of a system beside its operator.
struct Traits {
  /// A null space to keep out of residuals, so that the method sees a consistent system.
  NullBasis* of_residuals = nullptr;
  /// A null space that the user declared: it is also taken out of b and x.
  NullBasis* declared = nullptr;
  /// Where rows differ vastly in size: their sizes, on the device. Else null.
  const double* row_sizes = nullptr;
  bool has_row_sizes = false;

  bool operator==(const Traits&) const = default;
};

/// Between a rank's solves and another thread that looks on.
struct Progress {
  std::atomic<std::int64_t> iterations = 0;
  std::atomic<double> relative_residual = 0;
  /// Set on any rank, it ends the solve with `Status::stopped`.
  const std::atomic<int>* stop = nullptr;
};

/// A method and a preconditioner, recorded as a whole solve. It is built once, and each `solve`
/// only launches.
class Iteration {
 public:
  using MakeMethod = std::function<std::unique_ptr<KrylovMethod>(const System&)>;

  /// Collective. All that it refers to must outlive it.
  Iteration(Operator& a, Preconditioner& m, SumWorkspace& sums, const Traits& traits,
            const MakeMethod& make_method, LoopMode mode);
  ~Iteration();
  Iteration(const Iteration&) = delete;
  Iteration& operator=(const Iteration&) = delete;

  /// Collective. Returns when x is there.
  Outcome solve(Request request, Progress* progress = nullptr);

  /// In `while` mode, the graph that is the whole solve.
  [[nodiscard]] const GraphExec& graph() const { return graph_; }

 private:
  void enqueue_solve();
  void enqueue_pass();
  void record(LoopMode mode);
  void run_resident();
  void relay(Progress* progress);

  Traits traits_;
  Buffer<Control> control_;
  Pinned<Outcome> outcome_;
  Pinned<Beacon> beacon_;
  std::int64_t iterations_seen_ = 0;
  Buffer<double> x_, r_, projected_b_;
  System system_;
  std::unique_ptr<KrylovMethod> method_;
  std::unique_ptr<Loop> steps_, passes_;  ///< Null for a resident method.
  GraphExec graph_;
};

}  // namespace rondo::detail
