#pragma once

#include <functional>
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
  [[nodiscard]] Index rows() const { return shared_->own_rows; }
  [[nodiscard]] Index own_columns() const {
    return static_cast<Index>(column_partition().count(worker().id()));
  }
  [[nodiscard]] GlobalIndex first_row() const { return row_partition().first(worker().id()); }
  [[nodiscard]] Offset nonzeros() const { return shared_->nonzeros; }
  [[nodiscard]] Offset global_nonzeros() const { return shared_->global_nonzeros; }
  /// Of a row, over all workers.
  [[nodiscard]] double mean_length() const;
  [[nodiscard]] View<const Offset> offsets() const { return shared_->offsets.view(); }
  [[nodiscard]] View<const GlobalIndex> ghosts() const { return shared_->ghosts.view(); }
  [[nodiscard]] Halo& halo() const { return shared_->halo; }
  template <class Value = double>
  [[nodiscard]] BasicCsrView<Value> csr(const Value* values = nullptr) const;

 protected:
  // For a matrix that is compact.
  void keep_indices() const { shared_->keeps_indices = true; }
  void release_indices() const;
  /// False if they have not been released. Else they must be written.
  [[nodiscard]] bool reserve_indices() const;

 private:
  struct Shared {
    Index own_rows;
    Offset nonzeros;
    Partition rows;
    Buffer<Offset> offsets;
    Buffer<Index> columns;
    Halo halo;
    Buffer<GlobalIndex> ghosts;
    Offset global_nonzeros = 0;
    bool keeps_indices = false;
  };
  std::shared_ptr<Shared> shared_;
};

[[noreturn]] void refuse_layout(const char* lacking);

/// One worker's part of a distributed matrix, square or not. Products are in product.hpp.
template <class Value>
class BasicMatrix : public Pattern {
 public:
  /// In CSR alone, which costs no set-up.
  explicit BasicMatrix(Pattern pattern, Buffer<Value> values = {})
      : Pattern(std::move(pattern)), values_(std::move(values)) {}
  /// Collective. A sliced matrix, in double precision.
  BasicMatrix(Worker& worker, Partition rows, Partition columns, Csr csr)
      : BasicMatrix(worker, std::move(rows), std::move(columns), std::move(csr), nullptr) {
    keeps_csr_ = true;
  }
  /// The same for one that may be compact. If `csr` has no values, they are `lent`, as by `lend`.
  BasicMatrix(Worker& worker, Partition rows, Partition columns, Csr csr, const Value* lent)
      : Pattern(worker, std::move(rows), std::move(columns), std::move(csr)),
        values_(std::move(csr.values)),  // NOLINT(bugprone-use-after-move)
        lent_(values_.empty() ? lent : nullptr),
        keeps_csr_(false) {
    slice();
  }

  [[nodiscard]] BasicCsrView<Value> csr() const {
    if (is_compact_) refuse_layout("CSR arrays");
    return Pattern::csr(lent_ != nullptr ? lent_ : values_.data());
  }

  /// In CSR order; allocated here if it has none. Call `values_changed` after writing them; graphs
  /// stay good.
  [[nodiscard]] View<Value> values() {
    own_values();
    return values_.view();
  }
  void values_changed() {
    if (slices_) slices_->arrange(queue(), csr(), sliced_values_.data());
  }
  /// Not for a sliced matrix, nor one that a graph multiplies by.
  void release_values() { values_ = {}; }

  // A solve multiplies by the slices, and only a set-up reads CSR. So between set-ups a matrix that
  // may be compact keeps one copy of its values. The host has no slices, and only checks the rules.

  /// Frees the CSR arrays that the slices can restore. Then only products and `RowEntries` work.
  void compact() noexcept;
  void expand();
  /// Expands it for good, so that graphs can read its CSR arrays.
  void keep_csr();
  /// CSR without the values. Its indices then stay, as new values need them again and again.
  CsrView lasting_pattern();
  /// Takes new values in CSR order. It may read them where they lie, until `compact`.
  void lend(View<const Value> values);
  /// Runs a set-up's `work`, which reads only CSR. Until the matrix has first been compact no graph
  /// multiplies by it, and the slices then go without their values meanwhile.
  void without_products(const std::function<void()>& work);

  /// Takes `scale` times the values of a matrix with this pattern, rounded; graphs stay good. Of a
  /// sliced one it takes only the slices: it then serves products in its own precision and nothing
  /// else, while `source` lives and until that changes its values.
  void round_from(const BasicMatrix<double>& source, double scale);

  /// A sliced matrix with this pattern and a copy of these values.
  [[nodiscard]] BasicMatrix sliced_copy() const {
    keep_indices();
    BasicMatrix copy(*this, Buffer<Value>(queue(), View(csr().values, nonzeros())));
    copy.slice();
    return copy;
  }
  /// The layout of slices.hpp, which makes products faster and can fuse sums into them; or null.
  [[nodiscard]] Slices* slices() const { return slices_.get(); }
  [[nodiscard]] const Value* sliced_values() const {
    if (lacks_sliced_values_) refuse_layout("values in its slices");
    return sliced_values_.data();
  }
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
    if (!slices_->holds_all()) own_values();
    values_changed();
  }

  void own_values() {
    if (is_compact_) refuse_layout("CSR arrays");
    if (!values_.empty()) return;
    values_ = Buffer<Value>(queue(), nonzeros());
    if (lent_ != nullptr) queue().copy(values_, View(std::exchange(lent_, nullptr), nonzeros()));
  }

  Buffer<Value> values_;
  const Value* lent_ = nullptr;
  bool keeps_csr_ = true;
  bool is_compact_ = false, has_been_compact_ = false;
  bool lacks_sliced_values_ = false;
  std::shared_ptr<Slices> slices_;
  Buffer<Value> sliced_values_;
  double scale_ = 1;
};

using Matrix = BasicMatrix<double>;
using FloatMatrix = BasicMatrix<float>;

template <>
void Matrix::compact() noexcept;
template <>
void Matrix::expand();
template <>
void Matrix::keep_csr();
template <>
void Matrix::without_products(const std::function<void()>& work);
template <>
CsrView Matrix::lasting_pattern();
template <>
void Matrix::lend(View<const double> values);

/// Collective. The pattern with one entry a row, in the global column that `targets` names on the
/// device; none where that is negative.
Pattern pattern_of_map(Worker& worker, const Partition& rows, const Partition& columns,
                       const GlobalIndex* targets);

}  // namespace rondo::detail
