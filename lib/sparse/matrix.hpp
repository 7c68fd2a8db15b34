#pragma once

#include <memory>

#include "sparse/exchange.hpp"
#include "sparse/slices.hpp"

namespace rondo::detail {

/// A matrix without its values: where one worker's entries are, and how it gets their ghosts.
/// Copies share all that.
class Pattern {
 public:
  /// Collective. The partitions are those of the vectors that a product gives and takes. It leaves
  /// `csr` only its values.
  Pattern(Worker& worker, Partition rows, Partition columns, Csr&& csr);

  [[nodiscard]] Worker& worker() const { return halo().worker(); }
  [[nodiscard]] Queue& queue() const { return worker().queue(); }
  [[nodiscard]] const Partition& row_partition() const { return shared_->rows; }
  [[nodiscard]] const Partition& column_partition() const { return halo().partition(); }
  [[nodiscard]] Index rows() const { return static_cast<Index>(shared_->offsets.size()) - 1; }
  [[nodiscard]] GlobalIndex first_row() const { return row_partition().first(worker().id()); }
  [[nodiscard]] Offset nonzeros() const { return std::ssize(shared_->columns); }
  [[nodiscard]] Offset global_nonzeros() const { return shared_->global_nonzeros; }
  /// Of a row, over all workers.
  [[nodiscard]] double mean_length() const;
  [[nodiscard]] View<const GlobalIndex> ghosts() const { return shared_->ghosts.view(); }
  [[nodiscard]] Halo& halo() const { return shared_->halo; }
  template <class Value = double>
  [[nodiscard]] BasicCsrView<Value> csr(const Value* values = nullptr) const;

 private:
  struct Shared {
    Partition rows;
    Buffer<Offset> offsets;
    Buffer<Index> columns;
    Halo halo;
    Buffer<GlobalIndex> ghosts;
    Offset global_nonzeros = 0;
  };
  std::shared_ptr<Shared> shared_;
};

/// One worker's part of a distributed matrix, square or not. Products are in product.hpp.
template <class Value>
class BasicMatrix : public Pattern {
 public:
  /// In CSR alone, which costs no set-up.
  explicit BasicMatrix(Pattern pattern, Buffer<Value> values = {})
      : Pattern(std::move(pattern)), values_(std::move(values)) {}
  /// Collective. A sliced matrix, in double precision.
  BasicMatrix(Worker& worker, Partition rows, Partition columns, Csr csr)
      : Pattern(worker, std::move(rows), std::move(columns), std::move(csr)),
        values_(std::move(csr.values)) {  // NOLINT(bugprone-use-after-move)
    slice();
  }

  [[nodiscard]] BasicCsrView<Value> csr() const { return Pattern::csr(values_.data()); }

  /// In CSR order; allocated here if it has none. Call `values_changed` after writing them; graphs
  /// stay good.
  [[nodiscard]] View<Value> values() {
    if (values_.empty()) values_ = Buffer<Value>(queue(), nonzeros());
    return values_.view();
  }
  void values_changed() {
    if (slices_) slices_->arrange(queue(), sliced_values_.data());
  }
  /// Not for a sliced matrix, nor one that a graph multiplies by.
  void release_values() { values_ = {}; }

  /// Takes `scale` times the values of a matrix with this pattern, rounded; graphs stay good. Of a
  /// sliced one it takes only the slices: it then serves products in its own precision and nothing
  /// else, while `source` lives and until that changes its values.
  void round_from(const BasicMatrix<double>& source, double scale);

  /// A sliced matrix with this pattern and a copy of these values.
  [[nodiscard]] BasicMatrix sliced_copy() const {
    BasicMatrix copy(*this, Buffer<Value>(queue(), values_));
    copy.slice();
    return copy;
  }
  /// The layout of slices.hpp, which makes products faster and can fuse sums into them; or null.
  [[nodiscard]] Slices* slices() const { return slices_.get(); }
  [[nodiscard]] const Value* sliced_values() const { return sliced_values_.data(); }
  /// Its values are so many times those of `slices()->csr()`.
  [[nodiscard]] double scale() const { return scale_; }

  /// What a product reads of it, with values of that size. It waits.
  [[nodiscard]] double product_bytes(std::size_t value_bytes = sizeof(Value)) const {
    if (slices_) return slices_->product_bytes(queue(), value_bytes);
    return csr_bytes(rows(), nonzeros(), value_bytes);
  }

 private:
  template <class>
  friend class BasicMatrix;

  void slice() {
    slices_ = std::make_shared<Slices>(queue(), csr(), !ghosts().empty());
    sliced_values_ = {queue(), slices_->value_count()};
    values_changed();
  }

  Buffer<Value> values_;
  std::shared_ptr<Slices> slices_;
  Buffer<Value> sliced_values_;
  double scale_ = 1;
};

using Matrix = BasicMatrix<double>;
using FloatMatrix = BasicMatrix<float>;

/// Collective. The pattern with one entry a row, in the global column that `targets` names on the
/// device; none where that is negative.
Pattern pattern_of_map(Worker& worker, const Partition& rows, const Partition& columns,
                       const GlobalIndex* targets);

}  // namespace rondo::detail
