#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "rondo/comm/team.hpp"
#include "rondo/precond/amg/options.hpp"
#include "rondo/solver/hints.hpp"

namespace rondo {

enum class Method { cg, pipecg, bicgstab, gmres, minres, richardson };
/// Any other part that `precond_named` knows is a value too.
enum class Precond { none, jacobi, block_jacobi, chebyshev, ilu, amg, user };
/// What new values do to the preconditioner: nothing; its numbers follow them; or it is set up
/// afresh.
enum class Refresh { keep, values, full };

/// As the command line spells them.
RONDO_API const char* to_string(Method method);
RONDO_API const char* to_string(Precond precond);
RONDO_API const char* to_string(Refresh refresh);
RONDO_API std::optional<Method> method_named(std::string_view name);
RONDO_API std::optional<Precond> precond_named(std::string_view name);

/// Values by path, as {"precond.smoother.type", "ilu"}: see docs/solver-tree.md.
using OptionTree = std::map<std::string, std::string>;

/// The parts of a solver tree and their keys, as a table in Markdown.
RONDO_API std::string describe_parts();

/// A solve has converged when ||b - Ax|| <= max(rtol ||b||, atol), and the same holds, within a
/// factor of 10, with each row of A and b divided by that row's largest entry.
struct Tolerances {
  double rtol = 1e-8;
  double atol = 0;
  /// Inner iterations for GMRES. Where the solver chooses, for each of its attempts.
  std::int64_t max_iterations = 10000;
  /// For timing: exactly `max_iterations` of the first attempt, whatever the residual.
  bool fixed_iterations = false;
  /// The system is A^T x = b, and the test is that of A^T.
  bool transpose = false;
};

/// A user's operator or preconditioner.
struct Function {
  /// Called by every worker, to enqueue y = f(x) for its own rows on `worker.queue()`. Both are on
  /// the worker's device.
  std::function<void(Worker& worker, View<const double> x, View<double> y)> apply;
  /// True if `apply` only enqueues, as a capture needs, and always the same work. It is then
  /// recorded once; else it is called in each iteration, in a `stream` loop.
  bool capturable = false;
  /// The same for its transpose. Only transposed solves need it.
  std::function<void(Worker& worker, View<const double> x, View<double> y)> apply_transposed = {};
};

/// Vectors that the matrix takes to zero. They are projected out of b and x.
struct NullSpace {
  bool constant = false;
  /// Beside the constant one.
  int count = 0;
  /// For each block, its rows of those vectors, one vector after another. They are copied.
  std::vector<const double*> vectors;
};

/// Vectors that the matrix takes nearly to zero, such as rigid-body modes, for AMG to represent.
struct NearNullSpace {
  int count = 0;
  /// As in `NullSpace`.
  std::vector<const double*> vectors;
};

struct SolverOptions;

/// An option as the command line, configs and `SolverOptions::set` know it.
struct OptionKey {
  /// What it belongs to: a solve, the solver, or its team.
  enum class Scope { solve, solver, team };

  std::string name;
  std::string value_name;  ///< Empty for a flag, whose value is "true" or "false".
  Scope scope;
  std::string help;
  /// Throws the reason if the value will not do.
  std::function<void(SolverOptions&, const std::string& value)> set;
  std::function<std::string(const SolverOptions&)> get;
};

RONDO_API const std::vector<OptionKey>& option_keys();

/// What is left unset is chosen from the matrix, and changed for something sturdier if it fails.
/// What is set is never changed. All but `team` and the arrays must be the same on every rank.
struct RONDO_API SolverOptions {
  std::optional<Method> method;
  std::optional<Precond> precond;
  Function preconditioner;  ///< The user's own, in place of `precond`.
  Tolerances tolerances;
  int restart = 30;    ///< Of GMRES.
  int block_size = 1;  ///< Unknowns a node.
  NullSpace null_space;
  NearNullSpace near_null_space;
  Hints hints;
  AmgOptions amg;
  /// Unset: `values`; but coarse levels stay while that is cheaper, and are set up afresh when they
  /// have decayed.
  std::optional<Refresh> refresh;
  /// The solves that the choice of a preconditioner weighs its set-up against.
  std::int64_t expected_solves = 1000;
  /// x has the same bits for any number of ranks and devices, on one backend.
  bool reproducible = false;
  bool history = false;  ///< Fills `Report::history`.
  /// The solver is for `apply_preconditioner`. Nobody then watches the rate, so a preconditioner
  /// that is left unset is the sturdiest, not the cheapest.
  bool only_preconditions = false;
  /// For each block, the CUDA stream whose work each call must follow; else the default stream.
  std::vector<CUstream_st*> streams;
  /// For a solver that is given a communicator, and so makes its own team.
  TeamOptions team;
  /// The keys of the method and the preconditioner, and the parts within them.
  OptionTree tree;
  /// The most earlier solutions, up to 10, that a solve combines with the caller's guess.
  int remember = 10;

  /// An option of the command line, or a path of the tree. A part that gets another type loses its
  /// keys.
  void set(const std::string& key, const std::string& value);
  /// The options of that scope as text. The solver's include the tree.
  [[nodiscard]] OptionTree values(OptionKey::Scope scope) const;
  /// Throws what a solver would, if the tree has an unknown key or cannot work.
  void check_tree() const;
};

}  // namespace rondo
