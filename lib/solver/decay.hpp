#pragma once

#include <algorithm>
#include <cstdint>

namespace rondo::detail {

/// Tells from iteration counts when a hierarchy that has followed new values should be set up
/// afresh. It compares them with those that the hierarchy needed for its own values.
class Decay {
 public:
  struct Counts {
    bool updated = false;
    std::int64_t fresh = 0;  ///< The most iterations that the hierarchy's own values needed.
    std::int64_t last = 0;
  };

  Decay() = default;
  explicit Decay(const Counts& counts)
      : updated_(counts.updated), fresh_(counts.fresh), last_(counts.last) {}
  [[nodiscard]] Counts counts() const { return {updated_, fresh_, last_}; }

  void note_update() { updated_ = true; }
  void note_solve(std::int64_t iterations) {
    if (!updated_ || fresh_ == 0) fresh_ = std::max(fresh_, iterations);
    last_ = iterations;
  }

  [[nodiscard]] bool is_updated() const { return updated_; }
  /// The next new values should get a set-up of their own.
  [[nodiscard]] bool has_set_in() const { return last_ > fresh_ + fresh_ / 2 + 2; }
  /// A solve that gets this far has lost more than a set-up costs, and should stop for one.
  [[nodiscard]] std::int64_t most_iterations() const { return 2 * fresh_ + kIterationsASetUp; }

 private:
  static constexpr std::int64_t kIterationsASetUp = 25;

  bool updated_ = false;
  std::int64_t fresh_ = 0;
  std::int64_t last_ = 0;
};

}  // namespace rondo::detail
