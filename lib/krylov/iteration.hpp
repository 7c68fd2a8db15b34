#pragma once

#include <memory>

#include "krylov/method.hpp"
#include "krylov/null_space.hpp"
#include "krylov/verdict.hpp"
#include "rondo/runtime/graph.hpp"
#include "rondo/solver/report.hpp"

namespace rondo {
class Loop;
}

namespace rondo::detail {

/// What is known of a system beside its operator.
struct Equations {
  /// A null space of the transpose. It is kept out of residuals, so that the method sees a
  /// consistent system, and out of b if it is the declared one.
  NullBasis* left = nullptr;
  /// A null space of the matrix that the user declared, which is taken out of x.
  NullBasis* declared = nullptr;
  /// One over each row's largest entry, on the device.
  const double* row_weights = nullptr;
  /// Rows whose weight is 0 are no equations, and their unknowns keep the guess.
  bool has_inactive_rows = false;
  /// If the matrix holds some of the user's rows negated: each row's factor, on the device.
  const double* row_signs = nullptr;
  bool has_negated_rows = false;
  bool left_is_declared = false;

  [[nodiscard]] bool projects_b() const { return left_is_declared; }
  bool operator==(const Equations&) const = default;
};

/// Where the last product by A has left the ghosts of its vector.
struct ProductGhosts {
  const Matrix* matrix = nullptr;  ///< Null for a function.
  const double* first = nullptr;
  int stride = 1;
};

/// With the x that the passes correct.
struct OuterSystem : System {
  double* x;
  ProductGhosts ghosts;
};

/// A tree of options, recorded as a whole solve. It is built once, and each `solve` only launches.
class Iteration {
 public:
  /// Collective. The tree gets the choices that its parts make. A `resident` loop is `while_node`
  /// wherever it cannot be had. `m` is the tree's preconditioner, if that has been made already.
  /// A column of a `Lockstep`, which alone runs it, is given the `ghosts` of their product.
  Iteration(const Problem& problem, OptionTree& tree, const Equations& equations, LoopMode mode,
            std::unique_ptr<Operator> m = {}, std::optional<ProductGhosts> ghosts = {});
  ~Iteration();
  Iteration(const Iteration&) = delete;
  Iteration& operator=(const Iteration&) = delete;

  /// Collective. Enqueues z = M^-1 r, for an r of any size, which z may replace.
  void precondition(const double* r, double* z);
  /// Collective, for an M that is A's inverse: how much D^-1 A shrinks the vector that two steps of
  /// the power method find.
  double inverse_norm();
  /// Of M^-1 A, from the last solve by CG with a diagonal M; else 0.
  double condition_from_steps();
  /// Collective. Returns when x is there.
  Outcome solve(Request request, Progress* progress = nullptr);

  [[nodiscard]] Operator& preconditioner() const { return *m_; }
  /// Ends an iteration, all but its preconditioner.
  static std::unique_ptr<Operator> take_preconditioner(std::unique_ptr<Iteration> from) {
    return std::move(from->m_);
  }
  [[nodiscard]] LoopMode loop() const { return mode_; }
  /// In `while` mode, the graph that is the whole solve.
  [[nodiscard]] const GraphExec& graph() const { return graph_; }

 private:
  friend class Lockstep;

  /// Adds the monitor, whose news start anew.
  Request monitored(Request request, Progress* progress);
  void enqueue_start(const Request& request);
  void begin_pass();
  void end_pass();
  void enqueue_store();
  void refuse_guess(Request& request);
  void enqueue_solve();
  void enqueue_pass();
  void record();
  void run_resident();
  void relay(Progress* progress);

  std::unique_ptr<Operator> m_;
  LoopMode mode_;
  Equations equations_;
  Buffer<Verdict> verdict_;
  Pinned<Outcome> outcome_;
  Pinned<LiveStatus> live_;
  std::int64_t iterations_seen_ = 0;
  Buffer<double> x_, r_, own_b_;
  Buffer<CgStep> cg_steps_;
  OuterSystem system_;
  std::unique_ptr<KrylovMethod> method_;
  std::unique_ptr<Loop> steps_, passes_;  ///< Null for a resident method.
  GraphExec graph_;
};

}  // namespace rondo::detail
