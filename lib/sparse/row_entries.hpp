#pragma once

// One thread's way through a row, in whichever layout a GPU or the host multiplies by. Include this
// from kernel files only.

#include "sparse/matrix.hpp"

namespace rondo::detail {

class RowEntries {
 public:
  /// Of no matrix.
  RowEntries() = default;
  explicit RowEntries(const CsrView& a) : csr_(a) {}
  /// For a sliced matrix. It stays good while that lives, compact or not.
  explicit RowEntries(const Matrix& a)
      : csr_(a.slices()->csr()),
        layout_(a.slices()->view(a.sliced_values())),
        slices_(a.slices()->holds_all() ? a.slices()->all().data() : nullptr) {}

  [[nodiscard]] RONDO_HD bool has_matrix() const {
    return slices_ != nullptr || csr_.offsets != nullptr;
  }
  [[nodiscard]] RONDO_HD Offset length(Index row) const {
    return slices_ != nullptr ? layout_.lengths[row] : csr_.length(row);
  }
  /// Its arrays may be gone.
  [[nodiscard]] RONDO_HD const CsrView& rows() const { return csr_; }

  /// Calls `visit(column, value)` for each entry, in the order of CSR.
  template <class Visit>
  RONDO_HD void walk(Index row, Visit visit) const {
#ifdef __CUDA_ARCH__
    if (slices_ != nullptr) {
      const Slice slice = slices_[row / kSliceRows];
      return slice.is(Slice::kBanded) ? walk_bands(slice, row, visit)
                                      : walk_steps(slice, row, visit);
    }
#endif
    for (Offset k = csr_.offsets[row]; k < csr_.offsets[row + 1]; ++k)
      visit(csr_.columns[k], csr_.values[k]);
  }

 private:
#ifdef __CUDACC__
  template <class Visit>
  __device__ void walk_bands(const Slice& slice, Index row, Visit& visit) const {
    const auto* const bands = reinterpret_cast<const int2*>(slice.indices_in(layout_.indices));
    const double* const values = slice.values_in(layout_.values);
    const int lane = row % kSliceRows;
    const bool is_uniform = slice.is(Slice::kUniform);
    // One by one, each load would wait for the visit before it.
    constexpr int kBatch = 8;
#pragma unroll 1
    for (int first = 0; first < slice.width(); first += kBatch) {
      int2 batch[kBatch];
      double entries[kBatch];
#pragma unroll
      for (int u = 0; u < kBatch; ++u) {
        const int k = min(first + u, slice.width() - 1);
        batch[u] = __ldg(bands + k);
        entries[u] = __ldg(values + (is_uniform ? k : k * kSliceRows + lane));
      }
#pragma unroll
      for (int u = 0; u < kBatch; ++u) {
        if (first + u < slice.width() && (batch[u].y >> lane & 1) != 0)
          visit(row + batch[u].x, entries[u]);
      }
    }
  }

  /// A length is at most 128, so adding 127 - k to its byte sets the top bit if it exceeds k.
  template <class Visit>
  __device__ void walk_steps(const Slice& slice, Index row, Visit& visit) const {
    static_assert(kLongRow <= 128);
    constexpr unsigned kOnes = 0x01010101;
    constexpr int kWords = kSliceRows / 4;
    const auto* const words = reinterpret_cast<const unsigned*>(layout_.lengths + slice.first_row);
    const Index* const indices = slice.indices_in(layout_.indices);
    const double* const values = slice.values_in(layout_.values);
    // Lane 4w + b has bit 8b + w of a mask.
    const int lane = row % kSliceRows;
    const unsigned before_me = kOnes * ((1U << lane / 4) - 1) | (kOnes & ((1U << lane % 4 * 8) - 1))
                                                                    << lane / 4;
    const int length = layout_.lengths[row];
    for (int k = 0, position = 0; k < length; ++k) {
      unsigned longer = 0;
      for (int w = 0; w < kWords; ++w) longer |= ((words[w] + kOnes * (127 - k)) >> 7 & kOnes) << w;
      const int here = position + __popc(longer & before_me);
      visit(slice.is(Slice::kNarrow) ? row + reinterpret_cast<const std::int16_t*>(indices)[here]
                                     : indices[here],
            values[here]);
      position += __popc(longer);
    }
  }
#endif

  CsrView csr_;
  SlicesView<double> layout_{};
  const Slice* slices_ = nullptr;
};

}  // namespace rondo::detail
