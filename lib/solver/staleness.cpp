#include "solver/staleness.hpp"

#include <algorithm>
#include <cmath>

namespace rondo::detail {

bool may_stay_stale(const Staleness& staleness, const MatrixTraits& traits) {
  const auto is_near = [](double now, double then) {
    constexpr double kMostChange = 1.5;  // At 2, a stale correction would overshoot by its size.
    return now < kMostChange * then && then < kMostChange * now;
  };
  return staleness.pace > 0 && staleness.refreshes_due == 0 &&
         is_near(traits.least_row, staleness.least_row) &&
         is_near(traits.greatest_row, staleness.greatest_row);
}

void note_fresh(Staleness& staleness, const std::optional<MatrixTraits>& traits) {
  staleness = {.refreshes_due = std::max(staleness.refreshes_due - 1, 0),
               .least_row = traits ? traits->least_row : 0,
               .greatest_row = traits ? traits->greatest_row : 0};
}

// A solve's length depends on its guess and its tolerance, and so paces are compared.
void note_run(Staleness& staleness, const Outcome& outcome, double price) {
  // Where one step of the values already loses a refresh, another try must be rare.
  constexpr int kPause = 16;
  const auto iterations = static_cast<double>(outcome.iterations);
  const double digits = outcome.digits();
  if (staleness.age == 0) {
    if (is_success(outcome.status) && digits >= 1) staleness.pace = iterations / digits;
    return;
  }
  constexpr double kScatter = 1.1;  // Of the paces of one hierarchy, from guess to guess.
  const double extra = iterations - kScatter * staleness.pace * digits;
  staleness.lost = std::fmax(staleness.lost + extra, 0);
  const bool has_lost_at_once = extra >= price || outcome.status == Status::max_iterations;
  if (has_lost_at_once || staleness.lost >= price)
    staleness.refreshes_due = staleness.age == 1 && has_lost_at_once ? kPause : 1;
}

}  // namespace rondo::detail
