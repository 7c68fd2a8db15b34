#pragma once

// A matrix, a preconditioner, a smoother, a coarse solver and an inner Krylov method are all one
// type, so any of them can stand inside any other, and the whole tree is still one captured graph.

#include <memory>
#include <vector>

#include "comm/sum_workspace.hpp"
#include "rondo/solver/options.hpp"
#include "sparse/matrix.hpp"

namespace rondo::detail {

class BlockOperator;
class Options;
struct Problem;

/// A diagonal operator's entries, which a parent can apply inside its own kernels.
struct Scaling {
  const double* entries = nullptr;  ///< Null for the identity.

  RONDO_HD double operator()(Index i, double value) const {
    return entries == nullptr ? value : entries[i] * value;
  }
  [[nodiscard]] RONDO_HD double undo(Index i, double value) const {
    return entries == nullptr ? value : value / entries[i];
  }
};

/// The successive r.z of a method, on the device.
struct Rho {
  double now, before;
  double ratio;  ///< 0 at first.

  RONDO_HD void set(double rz) { *this = {rz, before, before == 0 ? 0 : rz / before}; }
};

/// The `then` of a sum of r.z.
struct SetRho {
  Rho* rho;
  RONDO_HD void operator()(const Values<double, 1>& rz) const { rho->set(rz[0]); }
};

/// Enqueues y = Op(x) for a worker's rows. All its calls are collective. Its constructor allocates,
/// meets the other workers at a barrier, and only then communicates on the device.
class Operator {
 public:
  Operator(Worker& worker, Partition partition)
      : worker_(worker), partition_(std::move(partition)) {}
  virtual ~Operator() = default;
  Operator(const Operator&) = delete;
  Operator& operator=(const Operator&) = delete;

  [[nodiscard]] Worker& worker() const { return worker_; }
  [[nodiscard]] Queue& queue() const { return worker_.queue(); }
  [[nodiscard]] const Partition& partition() const { return partition_; }
  [[nodiscard]] Index rows() const { return static_cast<Index>(partition_.count(worker_.id())); }
  [[nodiscard]] GlobalIndex first_row() const { return partition_.first(worker_.id()); }

  /// For distinct x and y. It never waits or allocates. Under a closed gate it may leave y
  /// undefined, and must change nothing that a later call depends on.
  virtual void apply(const double* x, double* y) = 0;
  /// The same for up to `kMostColumns` vectors at once: by default in turn, unless it has a
  /// `matrix`. It allocates; the result refers to this one, and follows its new values.
  virtual std::unique_ptr<BlockOperator> for_columns(int columns);
  /// Whether that serves them all in one pass.
  [[nodiscard]] virtual bool shares_columns() const { return matrix() != nullptr; }
  /// For a part that states `shares_transpose`: its transpose, as a part for a `problem` with A^T.
  /// That refers to this one, and its `update` follows this one's. By default it is that of the
  /// `diagonal` or the `matrix`.
  virtual std::unique_ptr<Operator> transposed(const Problem& problem, const Options& options);

  // Offers, by which a parent saves a kernel. One that is declined takes the plain two steps.

  /// `apply`, and `rho` is set to the team's x.y.
  virtual void apply_and_sum(SumWorkspace& sums, const double* x, double* y, Rho* rho);
  [[nodiscard]] virtual const Scaling* diagonal() const { return nullptr; }
  /// For `product`, which fuses the caller's work into a matrix's kernel.
  [[nodiscard]] virtual Matrix* matrix() const { return nullptr; }
  /// For `product` otherwise: `apply` into a vector of its own, which `reserve_result` allocates.
  const double* apply_to_result(const double* x);
  void reserve_result() { result_ = Buffer<double>(queue(), rows()); }

  // By default, these ask the parts that it has adopted.

  /// Follows new values of its matrix. Graphs that hold `apply` stay good.
  virtual void update();
  /// In place of `update`: it stays as it was, as far as that is safe.
  virtual void stay_stale();
  /// Whether the choices that it made at set-up suit the new values. Some can tell only after
  /// `update`.
  [[nodiscard]] virtual bool can_update() const;
  /// Of the multigrid that it is or holds, if any.
  [[nodiscard]] virtual const AmgHierarchy* hierarchy() const;
  /// The null pivots that a factorisation met, the same on every worker.
  [[nodiscard]] virtual GlobalIndex deficiency() const;
  /// What this worker's part of `apply` reads and writes, if it keeps count. It waits.
  [[nodiscard]] virtual double bytes_moved() const { return 0; }

 protected:
  Operator& adopt(std::unique_ptr<Operator> part) { return *parts_.emplace_back(std::move(part)); }

 private:
  Worker& worker_;
  Partition partition_;
  Buffer<double> result_;
  std::vector<std::unique_ptr<Operator>> parts_;
};

/// It refers to the matrix, which is square.
std::unique_ptr<Operator> as_operator(Matrix& a);
std::unique_ptr<Operator> as_operator(Worker& worker, Partition partition, Function function);
/// Throws unless the user has given a transpose for the function, which is called `name`.
Function transpose_of(const Function& function, const char* name);
/// Of an operator that was made from a function.
std::unique_ptr<Operator> transpose_of_function(const Operator& a);

/// One over each row's size, from products with random vectors. It needs `reserve_result`.
void estimate_row_weights(Operator& a, View<double> row_weights, double* scratch);

}  // namespace rondo::detail
