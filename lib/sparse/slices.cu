#include "sparse/slices.hpp"

#include <climits>

#include "runtime/preloaded.hpp"
#include "runtime/scan.hpp"
#include "sparse/fold.hpp"

namespace rondo::detail {

namespace {

/// The values that a product reads of slice s, where all slices have room for `total`.
RONDO_HD std::size_t values_of(View<const Slice> slices, std::size_t s, std::size_t total) {
  if (slices[s].is(Slice::kUniform)) return slices[s].width();
  const auto start = [&](std::size_t k) {
    return k < slices.size() ? slices[k].value_units * Slice::kValueUnit : total;
  };
  return start(s + 1) - start(s);
}

#ifdef __CUDACC__
/// A lane's row, and its way through that row's entries.
struct Lane {
  Index slice;
  Index row;
  int lane;
  Offset next = 0;
  Offset end = 0;

  __device__ explicit Lane(const CsrView& csr) {
    const std::int64_t thread = std::int64_t{blockIdx.x} * kBlock + threadIdx.x;
    row = static_cast<Index>(thread);
    slice = row / kSliceRows;
    lane = row % kSliceRows;
    if (row >= csr.rows) return;
    next = csr.offsets[row];
    end = csr.offsets[row + 1];
  }

  [[nodiscard]] __device__ bool past(const CsrView& csr) const { return row - lane >= csr.rows; }
  [[nodiscard]] __device__ bool is_in(unsigned mask) const { return (mask >> lane & 1) != 0; }
  [[nodiscard]] __device__ bool is_long() const { return end - next > kLongRow; }
  [[nodiscard]] __device__ int short_length() const {
    return is_long() ? 0 : static_cast<int>(end - next);
  }

  /// The least distance from the diagonal that any lane has left, and whether this one has it.
  __device__ int next_band(const CsrView& csr, bool& mine) const {
    const int distance = next < end ? csr.columns[next] - row : INT_MAX;
    const int least = across_lanes(distance, Min{});
    mine = next < end && distance == least;
    return least;
  }
};

struct Findings {
  bool long_row, jagged_interior;
  int longest;  ///< Of the other rows.
};

__global__ void measure_slices(CsrView csr, Slice* slices, std::uint8_t* lengths, Offset* values,
                               Offset* indices, Findings* found) {
  Lane me(csr);
  if (me.past(csr)) return;
  lengths[me.row] = me.is_long() ? kLongMark : me.short_length();
  if (me.is_long()) found->long_row = true;
  const bool any_long = __any_sync(kAllLanes, me.is_long());
  // Ghosts come first or last, as the entries are in global order.
  const bool boundary = __any_sync(
      kAllLanes,
      me.next < me.end && max(csr.columns[me.next], csr.columns[me.end - 1]) >= csr.own_columns);
  const bool narrow =
      !boundary && __all_sync(kAllLanes, me.short_length() == 0 ||
                                             (csr.columns[me.next] - me.row >= -INT16_MAX &&
                                              csr.columns[me.end - 1] - me.row <= INT16_MAX));
  const int longest = across_lanes(me.short_length(), Max{});
  const int entries = across_lanes(me.short_length(), Plus{});

  constexpr int kBandBytes = kSliceRows * sizeof(double) + 2 * sizeof(Index);
  constexpr int kEntryBytes = sizeof(double) + sizeof(Index);
  // The last slice is judged as if it were full.
  const int if_full = entries * kSliceRows / min(csr.rows - (me.row - me.lane), kSliceRows);
  const int most_bands = min(if_full * kEntryBytes / kBandBytes, kSliceRows);
  bool banded = !boundary && !any_long && longest <= most_bands;
  int bands = 0;
  for (bool mine = false; banded && me.next_band(csr, mine) != INT_MAX; me.next += mine) {
    banded = ++bands <= most_bands;
  }
  if (me.lane != 0) return;
  if (longest > found->longest) atomicMax(&found->longest, longest);
  if (!banded && !boundary) found->jagged_interior = true;
  const Offset units = banded ? bands * kSliceRows / Slice::kValueUnit
                              : (entries + Slice::kValueUnit - 1) / Slice::kValueUnit;
  const Offset words = banded ? 2 * bands : units * Slice::kValueUnit / (narrow ? 2 : 1);
  values[me.slice] = units;
  indices[me.slice] = (words + Slice::kIndexUnit - 1) / Slice::kIndexUnit;
  slices[me.slice] = {me.row, (banded ? bands | Slice::kBanded : longest) |
                                  (narrow ? Slice::kNarrow : 0) |
                                  (boundary ? Slice::kBoundary : 0)};
}

/// Calls `visit(k, mask of the lanes that have a k-th entry, item)` for a slice's steps, while it
/// returns true. `items` are in CSR order; a lane with no entry gets 0. Several are loaded at once,
/// as one by one their cache lines would not last.
template <class T, class Visit>
__device__ bool walk_slice(Lane me, const Slice& slice, const Index* indices, const T* items,
                           Visit visit) {
  constexpr int kBatch = 8;
  const int length = me.short_length();
  const unsigned band = slice.is(Slice::kBanded) && me.lane < slice.width()
                            ? slice.indices_in(indices)[2 * me.lane + 1]
                            : 0;
  for (int first = 0; first < slice.width(); first += kBatch) {
    unsigned masks[kBatch];
    T loaded[kBatch];
#pragma unroll
    for (int u = 0; u < kBatch; ++u) {
      masks[u] = slice.is(Slice::kBanded) ? __shfl_sync(kAllLanes, band, first + u)
                                          : __ballot_sync(kAllLanes, first + u < length);
      loaded[u] = me.is_in(masks[u]) ? items[me.next++] : T{0};
    }
#pragma unroll
    for (int u = 0; u < kBatch; ++u) {
      if (first + u < slice.width() && !visit(first + u, masks[u], loaded[u])) return false;
    }
  }
  return true;
}

/// Calls `store(position in the slice, item)`, for the padding too.
template <class T, class Store>
__device__ void scatter(const Lane& me, const Slice& slice, const Index* indices, const T* items,
                        Store store) {
  int position = 0;
  walk_slice(me, slice, indices, items, [&](int, unsigned mask, T item) {
    if (slice.is(Slice::kBanded)) mask = kAllLanes;
    if (me.is_in(mask)) store(position + __popc(mask & ((1U << me.lane) - 1)), item);
    position += __popc(mask);
    return true;
  });
}

__global__ void fill_indices(CsrView csr, Slice* slices, const Offset* first_values,
                             const Offset* first_indices, Index* all_indices) {
  Lane me(csr);
  if (me.past(csr)) return;
  Slice slice = slices[me.slice];
  slice.value_units = static_cast<unsigned>(first_values[me.slice]);
  slice.index_units = static_cast<unsigned>(first_indices[me.slice]);
  __syncwarp();
  if (me.lane == 0) slices[me.slice] = slice;
  Index* const indices = slice.indices_in(all_indices);
  if (!slice.is(Slice::kBanded)) {
    return scatter(me, slice, all_indices, csr.columns, [&](int position, Index column) {
      if (slice.is(Slice::kNarrow)) {
        reinterpret_cast<std::int16_t*>(indices)[position] = column - me.row;
      } else {
        indices[position] = column;
      }
    });
  }
  bool mine = false;
  for (int k = 0; k < slice.width(); ++k, me.next += mine) {
    const int distance = me.next_band(csr, mine);
    const auto mask = static_cast<int>(__ballot_sync(kAllLanes, mine));
    if (me.lane == 0) reinterpret_cast<int2*>(indices)[k] = {distance, mask};
  }
}

__global__ void fill_values(CsrView csr, Slice* slices, const Index* indices, double* all_values) {
  const Lane me(csr);
  if (me.past(csr)) return;
  const Slice slice = slices[me.slice];
  double* const values = slice.values_in(all_values);
  double of_my_band = 0;
  const bool uniform =
      slice.is(Slice::kBanded) &&
      walk_slice(me, slice, indices, csr.values, [&](int k, unsigned mask, double value) {
        const double first = __shfl_sync(kAllLanes, value, __ffs(mask) - 1);
        if (me.lane == k) of_my_band = first;
        return __all_sync(kAllLanes, !me.is_in(mask) || value == first) != 0;
      });
  __syncwarp();
  if (me.lane == 0) {
    slices[me.slice].shape = (slice.shape & ~Slice::kUniform) | (uniform ? Slice::kUniform : 0);
  }
  if (!uniform) {
    scatter(me, slice, indices, csr.values, [&](int at, double value) { values[at] = value; });
  } else if (me.lane < slice.width()) {
    values[me.lane] = of_my_band;
  }
}

Buffer<Slice> list_boundary(Queue& queue, View<const Slice> slices) {
  Buffer<Offset> positions(queue, slices.size() + 1);
  Offset* const at = positions.data();
  for_each(queue, std::ssize(slices),
           [=] RONDO_HD(Index s) { at[s] = slices[s].is(Slice::kBoundary); });
  Buffer<Slice> boundary(queue, counts_to_offsets(queue, positions));
  Slice* const list = boundary.data();
  for_each(queue, std::ssize(slices), [=] RONDO_HD(Index s) {
    if (slices[s].is(Slice::kBoundary)) list[at[s]] = slices[s];
  });
  return boundary;
}

/// At most 256 segments a row, which one lane adds up.
RONDO_HD Offset segment_length(Offset row_length) {
  const Offset even = (row_length / 256 + kSliceRows) / kSliceRows * kSliceRows;
  return even > 256 ? even : 256;
}

Buffer<Segment> cut_long_rows(Queue& queue, CsrView csr, const Slice* slices, View<Offset> first) {
  for_each(queue, csr.rows, [=] RONDO_HD(Index row) {
    const Offset length = csr.length(row);
    first[row] = length > kLongRow ? (length - 1) / segment_length(length) + 1 : 0;
  });
  Buffer<Segment> segments(queue, counts_to_offsets(queue, first));
  Segment* const out = segments.data();
  for_each(queue, csr.rows, [=] RONDO_HD(Index row) {
    const Offset end = csr.offsets[row + 1];
    const Offset step = segment_length(end - csr.offsets[row]);
    for (Offset s = first[row], at = csr.offsets[row]; s < first[row + 1]; ++s, at += step) {
      out[s] = {at, static_cast<Index>(end - at < step ? end - at : step),
                slices[row / kSliceRows].is(Slice::kBoundary)};
    }
  });
  return segments;
}

#endif

}  // namespace

Slices::Slices([[maybe_unused]] Queue& queue, const CsrView& csr, [[maybe_unused]] bool has_ghosts)
    : csr_(csr) {
#ifdef __CUDACC__
  if (!queue.device().is_gpu() || csr.rows == 0) return;
  const std::size_t count = (csr.rows + kSliceRows - 1) / kSliceRows;
  const LaunchConfig lanes = LaunchConfig::covering(csr.rows, kBlock);
  slices_ = {queue, count};
  lengths_ = {queue, count * kSliceRows};
  Buffer<Offset> first_values(queue, count + 1);
  Buffer<Offset> first_indices(queue, count + 1);
  Buffer<Findings> findings(queue, 1);
  queue.zero(findings);
  launch(queue, lanes, measure_slices, csr, slices_.data(), lengths_.data(), first_values.data(),
         first_indices.data(), findings.data());
  value_count_ = Slice::kValueUnit * counts_to_offsets(queue, first_values);
  indices_ = Buffer<Index>(queue, Slice::kIndexUnit * counts_to_offsets(queue, first_indices));
  const Findings found = read_one(queue, findings.data());
  has_jagged_interior_ = found.jagged_interior;
  if (!found.long_row) widest_ = found.longest;
  launch(queue, lanes, fill_indices, csr, slices_.data(), first_values.data(), first_indices.data(),
         indices_.data());

  if (has_ghosts) boundary_ = list_boundary(queue, slices_);
  if (found.long_row) {
    first_segments_ = Buffer<Offset>(queue, csr.rows + 1);
    segments_ = cut_long_rows(queue, csr, slices_.data(), first_segments_);
    segment_sums_ = {queue, segments_.size()};
  }
#endif
}

void Slices::arrange([[maybe_unused]] Queue& queue, const CsrView& csr,
                     [[maybe_unused]] double* values) {
  csr_ = csr;
#ifdef __CUDACC__
  if (slices_.empty()) return;
  launch(queue, LaunchConfig::covering(csr_.rows, kBlock), fill_values, csr_, slices_.data(),
         indices_.data(), values);
#endif
}

void Slices::round(Queue& queue, const double* values, double scale, float* rounded) const {
  const View<const Slice> slices = slices_.view();
  const std::size_t total = value_count_;
  for_each(queue, std::ssize(slices) * kSliceRows, [=] RONDO_HD(std::size_t thread) {
    const std::size_t first = slices[thread / kSliceRows].value_units * Slice::kValueUnit;
    const std::size_t count = values_of(slices, thread / kSliceRows, total);
    for (std::size_t k = thread % kSliceRows; k < count; k += kSliceRows) {
      rounded[first + k] = static_cast<float>(scale * values[first + k]);
    }
  });
}

double Slices::product_bytes(Queue& queue, std::size_t value_bytes) const {
  if (slices_.empty()) {
    return csr_bytes(csr_.rows, read_one(queue, csr_.offsets + csr_.rows), sizeof(double));
  }
  const std::vector<Slice> slices = queue.read(slices_);
  std::size_t bytes = slices_.size() * sizeof(Slice) + indices_.size() * sizeof(Index);
  for (std::size_t s = 0; s < slices.size(); ++s) {
    bytes += value_bytes * values_of({slices.data(), slices.size()}, s, value_count_);
  }
  return static_cast<double>(bytes);
}

}  // namespace rondo::detail
