#include "amg/level.hpp"

#include <limits>

#include "sparse/move_rows.hpp"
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

Buffer<double> values_of_transpose(Operand<double> a, const Pattern& transposed) {
  Buffer<double> values(transposed.queue(), transposed.nonzeros());
  transpose_values(a, transposed, values.data());
  return values;
}

}  // namespace

std::unique_ptr<Level> Level::below(Operand<double> a, const RowNorms& norms, Coarsening& how) {
  Aggregates aggregates = aggregate(a, norms.l1.data(), how.block_size, how.strength);
  const GlobalIndex rows = aggregates.partition.rows() * how.modes.count;
  if (rows == 0 || rows > kStalled * a.pattern.row_partition().rows()) return nullptr;
  const Partition roots = aggregates.partition.times(how.modes.count);
  aggregates.partition =
      gather_if_small(aggregates.partition, a.pattern.worker().team_size(), how.fewest_each);
  Tentative tentative = make_tentative(a.pattern, aggregates, how.modes);

  const auto attempt = [&](bool smoothed) {
    std::optional<Left> left;
    if (!how.symmetric) {
      Pattern transposed = transpose(a.pattern);
      const Buffer<double> values = values_of_transpose(a, transposed);
      Prolongator q({transposed, values.data()}, aggregates, how.modes, tentative, smoothed);
      left.emplace(Left{std::move(transposed), std::move(q)});
    }
    std::unique_ptr<Level> level(
        new Level({a, aggregates, how.modes, tentative, smoothed}, std::move(left)));
    const Offset most = smoothed ? most_nonzeros(a.pattern) : std::numeric_limits<Offset>::max();
    if (!level->multiply(level->smooth(a, norms), roots, most)) level.reset();
    return level;
  };
  std::unique_ptr<Level> level = attempt(true);
  if (!level) level = attempt(false);
  how.block_size = how.modes.count;
  how.modes = std::move(tentative.coarse);
  return level;
}

Level::Level(Prolongator p, std::optional<Left> left)
    : p_(std::move(p)),
      left_(std::move(left)),
      r_(transpose(r_transposed().pattern())),
      r_values_(r_.queue(), r_.nonzeros()) {}

Factors Level::smooth(Operand<double> a, const RowNorms& norms) {
  const double* const l1 = norms.l1.data();
  p_.smooth(a, l1);
  if (left_) {
    const Buffer<double> values = values_of_transpose(a, left_->transposed);
    left_->q.smooth({left_->transposed, values.data()}, l1);
  }
  transpose_values(r_transposed().operand(), r_, r_values_.data());
  return {r(), a, p(), l1};
}

bool Level::multiply(const Factors& factors, const Partition& roots, Offset most) {
  if (roots == r_.row_partition()) {
    if (auto product = triple_product(factors, most)) a_.emplace(std::move(*product));
    return a_.has_value();
  }
  Pattern r = move_rows(r_, roots);
  const Buffer<float> values = move_values(factors.r, roots);
  auto product =
      triple_product({{r, values.data()}, factors.a, factors.p, factors.row_norms}, most);
  if (!product) return false;
  at_roots_.emplace(AtRoots{std::move(r), std::move(*product)});
  a_.emplace(TripleProduct{move_rows(at_roots_->a.pattern, r_.row_partition()), gather_values()});
  return true;
}

Buffer<double> Level::gather_values() {
  const Buffer<double> values = std::move(at_roots_->a.values);
  return move_values<double>({at_roots_->a.pattern, values.data()}, r_.row_partition());
}

void Level::update(Operand<double> a, const RowNorms& norms) {
  const Factors factors = smooth(a, norms);
  if (!at_roots_) return multiply_again(factors, *a_);
  const Pattern& r = at_roots_->r;
  const Buffer<float> values = move_values(factors.r, r.row_partition());
  multiply_again({{r, values.data()}, a, factors.p, factors.row_norms}, at_roots_->a);
  a_->values = gather_values();
}

}  // namespace rondo::detail
