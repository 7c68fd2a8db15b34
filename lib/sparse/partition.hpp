#pragma once

#include <algorithm>
#include <cstdint>
#include <utility>
#include <vector>

namespace rondo {

using GlobalIndex = std::int64_t;
/// A row or column within one worker's block.
using Index = std::int32_t;
/// A position among one worker's nonzeros.
using Offset = std::int64_t;

/// Leaves room to round up to a slice.
inline constexpr GlobalIndex kMostLocalRows = (GlobalIndex{1} << 31) - 1024;

/// Contiguous blocks of rows, one for each worker in order. A block may be empty.
class Partition {
 public:
  Partition() = default;
  /// `starts` holds each worker's first row, and then the number of rows.
  explicit Partition(std::vector<GlobalIndex> starts) : starts_(std::move(starts)) {}

  static Partition even(GlobalIndex rows, int workers) {
    std::vector<GlobalIndex> starts(workers + 1);
    for (int worker = 0; worker <= workers; ++worker) {
      starts[worker] = rows / workers * worker + std::min<GlobalIndex>(worker, rows % workers);
    }
    return Partition(std::move(starts));
  }

  [[nodiscard]] const std::vector<GlobalIndex>& starts() const { return starts_; }
  [[nodiscard]] GlobalIndex rows() const { return starts_.back(); }
  [[nodiscard]] GlobalIndex first(int worker) const { return starts_[worker]; }
  [[nodiscard]] GlobalIndex count(int worker) const { return first(worker + 1) - first(worker); }
  [[nodiscard]] int owner(GlobalIndex row) const {
    const auto next = std::upper_bound(starts_.begin(), starts_.end(), row);
    return static_cast<int>(next - starts_.begin()) - 1;
  }

  /// With `factor` rows in place of each.
  [[nodiscard]] Partition times(int factor) const {
    Partition larger = *this;
    for (GlobalIndex& start : larger.starts_) start *= factor;
    return larger;
  }

  bool operator==(const Partition&) const = default;

 private:
  std::vector<GlobalIndex> starts_{0};
};

}  // namespace rondo
