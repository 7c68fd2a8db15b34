// A matrix that lives in its slices alone: see `BasicMatrix::compact`.

#include "rondo/runtime/error.hpp"
#include "rondo/runtime/launch.hpp"
#include "runtime/scan.hpp"
#include "sparse/row_entries.hpp"

namespace rondo::detail {
namespace {

/// Writes the pattern's arrays if it `lacks_indices`, and the values unless they are null.
void unpack(const Matrix& a, bool lacks_indices, double* values) {
  const RowEntries entries(a);
  const CsrView pattern = a.Pattern::csr();
  auto* const offsets = const_cast<Offset*>(pattern.offsets);
  auto* const columns = const_cast<Index*>(pattern.columns);
  if (lacks_indices) {
    for_each(a.queue(), a.rows(), [=] RONDO_HD(Index row) { offsets[row] = entries.length(row); });
    enqueue_counts_to_offsets(a.queue(), View(offsets, a.rows() + 1));
  }
  for_each(a.queue(), a.rows(), [=] RONDO_HD(Index row) {
    Offset k = offsets[row];
    entries.walk(row, [&](Index column, double value) {
      if (lacks_indices) columns[k] = column;
      if (values != nullptr) values[k] = value;
      ++k;
    });
  });
}

}  // namespace

void refuse_layout(const char* lacking) {
  throw Error(ErrorKind::failure, std::string("the matrix has no ") + lacking + " now");
}

template <>
void Matrix::compact() noexcept {
  if (keeps_csr_ || lacks_sliced_values_) return;
  is_compact_ = has_been_compact_ = true;
  if (!slices_->holds_all()) return;
  lent_ = nullptr;
  values_ = {};
  release_indices();
}

template <>
void Matrix::expand() {
  if (lacks_sliced_values_) {
    sliced_values_ = {queue(), slices_->value_count()};
    lacks_sliced_values_ = false;
    values_changed();
  }
  if (!is_compact_) return;
  if (slices_->holds_all()) {
    values_ = Buffer<double>(queue(), nonzeros());
    unpack(*this, reserve_indices(), values_.data());
  }
  is_compact_ = false;
}

template <>
void Matrix::keep_csr() {
  if (keeps_csr_) return;
  expand();
  own_values();
  keeps_csr_ = true;
}

template <>
CsrView Matrix::lasting_pattern() {
  keep_indices();
  if (reserve_indices()) unpack(*this, true, nullptr);
  return Pattern::csr();
}

template <>
void Matrix::lend(View<const double> values) {
  lasting_pattern();
  if (keeps_csr_ || !slices_->holds_all()) {
    queue().copy(values_, values);
  } else {
    values_ = {};
    lent_ = values.data();
  }
  is_compact_ = false;
  values_changed();
}

template <>
void Matrix::without_products(const std::function<void()>& work) {
  if (keeps_csr_ || has_been_compact_) return work();
  sliced_values_ = {};
  lacks_sliced_values_ = true;
  work();
  expand();  // After an error the next set-up does so, when this one's memory is free.
}

}  // namespace rondo::detail
