#include "amg/level.hpp"

#include <limits>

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

  const auto attempt = [&](bool smoothed) {
    std::optional<Left> left;
    if (!how.symmetric) {
      Matrix transposed(transpose_pattern(a));
      transpose_values(a, transposed);
      left.emplace(Left{transposed, {transposed, aggregates, how.modes, tentative, smoothed}});
    }
    std::unique_ptr<Level> level(
        new Level({a, aggregates, how.modes, tentative, smoothed}, std::move(left)));
    const Offset most = smoothed ? most_nonzeros(a) : std::numeric_limits<Offset>::max();
    level->smooth(a, norms);
    if (!level->multiply(a, norms, roots, most)) level.reset();
    return level;
  };
  std::unique_ptr<Level> level = attempt(true);
  if (!level) level = attempt(false);
  how.block_size = how.modes.count;
  how.modes = std::move(tentative.coarse);
  return level;
}

Level::Level(Prolongator p, std::optional<Left> left)
    : p_(std::move(p)), left_(std::move(left)), r_(transpose_pattern(r_transposed().matrix())) {}

void Level::smooth(const Matrix& a, const RowNorms& norms) {
  p_.smooth(a, norms.l1.data());
  if (left_) {
    Matrix transposed(left_->transposed);
    transpose_values(a, transposed);
    left_->q.smooth(transposed, norms.l1.data());
  }
  transpose_values(r_transposed().matrix(), r_);
}

bool Level::multiply(const Matrix& a, const RowNorms& norms, const Partition& roots, Offset most) {
  std::optional<FloatMatrix> moved;
  if (roots != r_.row_partition()) moved = move_rows(r_, roots);
  a_ = triple_product(moved ? *moved : r_, a, p(), norms.l1.data(), plan_, most);
  if (a_ && moved) {
    at_roots_ = AtRoots{*moved, *a_};
    a_ = move_rows(*a_, r_.row_partition());
  }
  return a_.has_value();
}

void Level::update(const Matrix& a, const RowNorms& norms) {
  smooth(a, norms);
  if (!at_roots_) return triple_product_values(r_, a, p(), norms.l1.data(), plan_, *a_);
  FloatMatrix r(at_roots_->r);
  Matrix product(at_roots_->a);
  move_values(r_, r);
  triple_product_values(r, a, p(), norms.l1.data(), plan_, product);
  move_values(product, *a_);
}

}  // namespace rondo::detail
