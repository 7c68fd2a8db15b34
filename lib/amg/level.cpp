#include "amg/level.hpp"

#include "sparse/remote_rows.hpp"
#include "sparse/transpose.hpp"

namespace rondo::detail {
namespace {

/// A level with more than this share of the finer one's rows is not worth its cost.
constexpr double kStalled = 0.85;

/// Where smoothing would fill the coarse matrix beyond this, as it does for graphs with a small
/// diameter, the transfers are left unsmoothed.
Offset most_nonzeros(const Pattern& a) {
  constexpr Offset kAlwaysAffordable = 1 << 20;
  return 3 * a.global_nonzeros() + kAlwaysAffordable;
}

/// Merges the blocks of neighbouring workers until they are worth their messages.
Partition gather_if_small(const Partition& natural, int workers, GlobalIndex fewest_each) {
  const GlobalIndex most_workers = std::max<GlobalIndex>(natural.rows() / fewest_each, 1);
  const auto group = static_cast<int>((workers + most_workers - 1) / most_workers);
  std::vector<GlobalIndex> starts;
  for (int worker = 0; worker <= workers; ++worker) {
    starts.push_back(natural.first(std::min((worker + group - 1) / group * group, workers)));
  }
  return Partition(std::move(starts));
}

}  // namespace

std::unique_ptr<Level> Level::below(const Matrix& a, const RowNorms& norms, Coarsening& how) {
  Aggregates aggregates = aggregate(a, norms.l1.data(), how.block_size, how.strength);
  const GlobalIndex rows = aggregates.partition.rows() * how.modes.count;
  if (rows == 0 || rows > kStalled * a.row_partition().rows()) return nullptr;
  const Partition roots = aggregates.partition.times(how.modes.count);
  aggregates.partition =
      gather_if_small(aggregates.partition, a.worker().team_size(), how.fewest_each);
  Tentative tentative = make_tentative(a, aggregates, how.modes);

  std::unique_ptr<Level> level;
  for (bool smoothed = true; !level; smoothed = false) {
    std::optional<Adjoint> adjoint;
    if (!how.symmetric) {
      Matrix transposed(transpose_pattern(a));
      transpose_values(a, transposed);
      adjoint.emplace(
          Adjoint{transposed, {transposed, aggregates, how.modes, tentative, smoothed}});
    }
    level.reset(
        new Level({a, aggregates, how.modes, tentative, smoothed}, std::move(adjoint), roots));
    if (smoothed) level->product_.most_nonzeros = most_nonzeros(a);
    level->update(a, norms);
    if (!level->product_.c) level.reset();
  }
  how.block_size = how.modes.count;
  how.modes = std::move(tentative.coarse);
  return level;
}

Level::Level(Prolongator p, std::optional<Adjoint> adjoint, Partition roots)
    : p_(std::move(p)),
      adjoint_(std::move(adjoint)),
      r_(transpose_pattern(r_transposed())),
      roots_(std::move(roots)) {}

void Level::update(const Matrix& a, const RowNorms& norms) {
  p_.smooth(a, norms.l1.data());
  if (adjoint_) {
    Matrix transposed(adjoint_->transposed);
    transpose_values(a, transposed);
    adjoint_->q.smooth(transposed, norms.l1.data());
  }
  transpose_values(r_transposed(), r_);

  const ProductBounds bounds{norms.l1.data(), p_.known_bound()};
  if (roots_ == r_.row_partition()) {
    product_.compute(r_, a, p(), bounds);
  } else if (product_.compute(move_rows(r_, roots_), a, p(), bounds)) {
    Matrix moved = move_rows(*product_.c, r_.row_partition());
    product_.c->release_values();
    if (gathered_) return a.queue().copy(gathered_->values(), moved.values());
    gathered_ = std::move(moved);
  }
}

}  // namespace rondo::detail
