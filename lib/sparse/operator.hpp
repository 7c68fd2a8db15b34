#pragma once

#include <functional>

#include "sparse/matrix.hpp"

namespace rondo::detail {

/// What a Krylov method multiplies by: a matrix, into whose product it fuses its own work, or a
/// user's function.
class Operator {
 public:
  using Function = std::function<void(Worker&, View<const double>, View<double>)>;

  explicit Operator(Matrix& matrix)
      : worker_(matrix.worker()), partition_(matrix.row_partition()), matrix_(&matrix) {}
  Operator(Worker& worker, Partition partition, Function function)
      : worker_(worker),
        partition_(std::move(partition)),
        function_(std::move(function)),
        result_(worker.queue(), rows()) {}

  [[nodiscard]] Worker& worker() const { return worker_; }
  [[nodiscard]] const Partition& partition() const { return partition_; }
  [[nodiscard]] Index rows() const { return static_cast<Index>(partition_.count(worker_.id())); }
  [[nodiscard]] GlobalIndex first_row() const { return partition_.first(worker_.id()); }
  /// Null for a function.
  [[nodiscard]] Matrix* matrix() const { return matrix_; }

  /// Enqueues the function, and returns where its result will be.
  const double* call(const double* x) {
    function_(worker_, {x, result_.size()}, result_.view());
    return result_.data();
  }

 private:
  Worker& worker_;
  Partition partition_;
  Matrix* matrix_ = nullptr;
  Function function_;
  Buffer<double> result_;
};

}  // namespace rondo::detail
