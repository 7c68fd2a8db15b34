#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <optional>

#include "krylov/method.hpp"
#include "krylov/null_space.hpp"
#include "krylov/verdict.hpp"
#include "rondo/runtime/graph.hpp"

namespace rondo {
class Loop;
}

namespace rondo::detail {

/// What is known of a system beside its operator.
struct Equations {
  /// A null space of the transpose. It is kept out of residuals, so that the method sees a
  /// consistent system, and out of b if it is the declared one.
  NullBasis* left = nullptr;
  /// The null space that the user declared, which is taken out of x.
  NullBasis* declared = nullptr;
  /// One over each row's largest entry, on the device.
  const double* row_weights = nullptr;
  /// Rows whose weight is 0 are no equations, and their unknowns keep the guess.
  bool has_inactive_rows = false;

  [[nodiscard]] bool projects_b() const { return declared != nullptr && declared == left; }
  bool operator==(const Equations&) const = default;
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
  Iteration(Operator& a, Preconditioner& m, SumWorkspace& sums, const Equations& equations,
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

  Equations equations_;
  Buffer<Verdict> verdict_;
  Pinned<Outcome> outcome_;
  Pinned<LiveStatus> live_;
  std::int64_t iterations_seen_ = 0;
  Buffer<double> x_, r_, projected_b_;
  System system_;
  std::unique_ptr<KrylovMethod> method_;
  std::unique_ptr<Loop> steps_, passes_;  ///< Null for a resident method.
  GraphExec graph_;
};

}  // namespace rondo::detail
