#pragma once

#include "rondo/comm/team.hpp"
#include "sparse/csr.hpp"
#include "sparse/halo.hpp"
#include "sparse/slices.hpp"

namespace rondo::detail {

/// One worker's part of a distributed matrix, square or not. Products are in product.hpp.
class Matrix {
 public:
  /// Collective. The partitions are those of the vectors that it gives and takes.
  Matrix(Worker& worker, Partition rows, Partition columns, Csr csr)
      : worker_(worker),
        rows_(std::move(rows)),
        columns_(std::move(columns)),
        csr_(std::move(csr)),
        halo_(worker, columns_, csr_.ghosts),
        slices_(worker.queue(), this->csr(), !csr_.ghosts.empty()),
        sliced_values_(worker.queue(), slices_.value_count()) {
    values_changed();
  }

  [[nodiscard]] Worker& worker() const { return worker_; }
  [[nodiscard]] const Partition& row_partition() const { return rows_; }
  [[nodiscard]] const Partition& column_partition() const { return columns_; }
  [[nodiscard]] Index rows() const { return static_cast<Index>(rows_.count(worker_.id())); }
  [[nodiscard]] GlobalIndex first_row() const { return rows_.first(worker_.id()); }
  [[nodiscard]] Offset nonzeros() const { return static_cast<Offset>(csr_.values.size()); }
  [[nodiscard]] const std::vector<GlobalIndex>& ghosts() const { return csr_.ghosts; }

  [[nodiscard]] CsrView csr() const {
    return {rows(), static_cast<Index>(columns_.count(worker_.id())), csr_.offsets.data(),
            csr_.columns.data(), csr_.values.data()};
  }
  [[nodiscard]] Halo& halo() { return halo_; }
  [[nodiscard]] Slices& slices() { return slices_; }
  [[nodiscard]] const double* sliced_values() const { return sliced_values_.data(); }

  /// What a product reads of it, with values of that size. It waits.
  [[nodiscard]] double product_bytes(std::size_t value_bytes) const {
    if (slices_.all().empty()) return csr_bytes(rows(), nonzeros(), sizeof(double));
    return static_cast<double>(value_bytes * slices_.values_in_use(worker_.queue()) +
                               slices_.index_bytes());
  }

  /// In CSR order. Call `values_changed` after writing them; graphs stay good.
  [[nodiscard]] View<double> values() { return csr_.values.view(); }
  void values_changed() { slices_.arrange(worker_.queue(), csr(), sliced_values_.data()); }

 private:
  Worker& worker_;
  Partition rows_;
  Partition columns_;
  Csr csr_;
  Halo halo_;
  Slices slices_;
  Buffer<double> sliced_values_;
};

}  // namespace rondo::detail
