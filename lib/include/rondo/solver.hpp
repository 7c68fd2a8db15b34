#pragma once

// Rondo's solver: see docs/api.md. Plain C++ can include it.

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "rondo/runtime/error.hpp"
#include "rondo/solver/options.hpp"
#include "rondo/solver/report.hpp"
#include "rondo/solver/rows.hpp"

namespace rondo {
namespace detail {

class SolverCore;

}  // namespace detail

/// A matrix that only a function knows.
struct MatrixFree {
  std::vector<std::int64_t> rows;  ///< Of each of this rank's workers.
  Function function;
};

/// How a matrix lies on the workers.
struct Distribution {
  std::int64_t halo_size = 0;  ///< The unknowns that all workers fetch for a product.
  std::int64_t largest_halo = 0;
  std::int64_t most_neighbours = 0;
  double imbalance = 1;  ///< The most nonzeros that a worker has, over the mean.
};

/// Those by which a solver tells that its preconditioner has decayed.
struct IterationCounts {
  bool updated = false;    ///< It has had new values since its set-up.
  std::int64_t fresh = 0;  ///< The most iterations that its own values needed.
  std::int64_t last = 0;   ///< The most that the latest values have needed.
};

/// By which a solver tells when to refresh its coarse levels.
struct Staleness {
  int age = 0;  ///< The new values that it has had since its last refresh or set-up.
  int refreshes_due = 0;
  double pace = 0;  ///< Its iterations for a digit then; 0 if that is not known.
  double lost = 0;  ///< The extra iterations since.
  double least_row = 0, greatest_row = 0;  ///< The sizes of the rows then.
};

/// By which a solver makes a guess from earlier solutions.
struct GuessMemory {
  std::int64_t taken = 0;  ///< Grows with each solution that it takes.
  int solutions = 0;       ///< It holds the last so many of those.
  int rest = 0;            ///< The solves for which it stays switched off.
  int misses = 0;          ///< Its last so many tries have not paid.
  double debt = 0;         ///< What its tries have cost beyond their gain, in solves.
  double reach = 0;        ///< The most that a solve has moved x, for its scaled residual.
  bool has_new_values = false;
};

/// What a solver's next solves depend on, beside its options, its earlier solutions, and three sets
/// of values: the latest, and those of its last refresh and its last full set-up.
struct SolverMemory {
  Method method = Method::cg;  ///< The first to try, as is the preconditioner.
  Precond precond = Precond::none;
  IterationCounts counts;
  int set_ups = 0;  ///< The full ones so far.
  int variant = 0;  ///< Which of the solver's attempts with that method and preconditioner.
  /// Those with which it last held its own against the others.
  std::int64_t chosen_iterations = 0;
  /// Its last full set-up has parts that were set up on A^T too.
  bool has_transposed_parts = false;
  Staleness staleness;
  GuessMemory guess, transposed_guess;
};

/// Solves Ax = b. Every call but the destructor is collective, and returns when its work is done.
/// Bad input and failures throw the same `Error` on every rank; not converging is a status.
class RONDO_API Solver {
 public:
  /// A rank gives one block, or one for each of its GPUs. The matrix is copied.
  Solver(MPI_Comm comm, const std::vector<Rows>& blocks, const SolverOptions& options = {});
  Solver(MPI_Comm comm, const Rows& rows, const SolverOptions& options = {});
  /// On the workers of a team, which several solvers can share.
  Solver(const Team& team, const std::vector<Rows>& blocks, const SolverOptions& options = {});
  Solver(const Team& team, const Rows& rows, const SolverOptions& options = {});
  Solver(const Team& team, const MatrixFree& a, const SolverOptions& options = {});
  ~Solver();
  Solver(Solver&&) noexcept;
  Solver& operator=(Solver&&) noexcept;

  /// x is the guess and the result. Both may be on the host or on the block's GPU. `tolerances`
  /// hold for this solve alone.
  Report solve(const double* b, double* x, const std::optional<Tolerances>& tolerances = {});
  Report solve(const std::vector<const double*>& b, const std::vector<double*>& x,
               const std::optional<Tolerances>& tolerances = {});

  /// The same for A^T x = b, on the same set-up.
  Report solve_transposed(const double* b, double* x,
                          const std::optional<Tolerances>& tolerances = {});
  Report solve_transposed(const std::vector<const double*>& b, const std::vector<double*>& x,
                          const std::optional<Tolerances>& tolerances = {});

  /// Several right-hand sides at once, with a report for each. In b and in x, a block's rows of one
  /// column lie after those of the column before. `tolerances.transpose` asks for A^T.
  std::vector<Report> solve_together(int columns, const double* b, double* x,
                                     const std::optional<Tolerances>& tolerances = {});
  std::vector<Report> solve_together(int columns, const std::vector<const double*>& b,
                                     const std::vector<double*>& x,
                                     const std::optional<Tolerances>& tolerances = {});

  /// New values for the same pattern, in the order in which the first ones were given.
  void update_values(const double* values);
  void update_values(const std::vector<const double*>& values);

  /// Any new matrix. With the pattern of the last one this is `update_values`; else the solver is
  /// made anew on its team. Its null spaces and hints stay, so with those each block must keep its
  /// number of rows. After an error the solver has no matrix.
  void set_matrix(const Rows& rows);
  void set_matrix(const std::vector<Rows>& blocks);
  /// Frees the solver, and makes it anew on its team, with these options and their arrays.
  void set_matrix(const std::vector<Rows>& blocks, const SolverOptions& options);

  /// Not collective. As they were last given. Their arrays are not read again.
  [[nodiscard]] const SolverOptions& options() const;
  /// For later solves. A bad value, or a change to what only a new solver can take, is refused at
  /// once. Whether the keys go together is checked when they are next needed.
  void set_options(const SolverOptions& options);
  /// The same for one key, as `SolverOptions::set` takes it.
  void set_option(const std::string& key, const std::string& value);
  /// Rebuilds now what new options have touched. Else the next call that needs it does.
  void set_up();

  /// z = M^-1 r, for the preconditioner that a solve starts with: one fixed linear map, until there
  /// are new values or another solve. r and z lie as b and x do, and may be one array.
  void apply_preconditioner(const double* r, double* z);
  void apply_preconditioner(const std::vector<const double*>& r, const std::vector<double*>& z);
  /// The same for the preconditioner that a transposed solve starts with.
  void apply_transposed_preconditioner(const double* r, double* z);
  void apply_transposed_preconditioner(const std::vector<const double*>& r,
                                       const std::vector<double*>& z);

  /// Not collective. Later solves tell `progress`, which may be null, how far they are.
  void watch(Progress* progress);
  /// All zeros for a function.
  [[nodiscard]] Distribution distribution();

  /// Not collective. For a checkpoint: make a solver from the values of the last full set-up, and
  /// let it `resume` with this and the latest values. If its `staleness.age` is not 0 and it had
  /// been refreshed, first do so with the memory and the values of that time. Then give it the
  /// solutions that it held, the oldest first. It then solves as the old one would.
  [[nodiscard]] SolverMemory memory() const;
  void resume(const SolverMemory& memory, const std::vector<const double*>& values);
  void recall_solution(const std::vector<const double*>& x, bool is_transposed = false);

  [[nodiscard]] const Team& team() const;

 private:
  std::unique_ptr<detail::SolverCore> core_;
};

}  // namespace rondo
