#include "amg/level.hpp"

#include "comm/host_comm.hpp"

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

/// Collective. Whether every worker can afford the rows of its ghosts.
bool affords_deep_halo(const Pattern& a, Offset most_repeated) {
  const double nonzeros = static_cast<double>(a.ghosts().size()) * a.mean_length();
  return most_repeated > 0 &&
         host_comm(a.worker()).all(nonzeros <= static_cast<double>(most_repeated));
}

}  // namespace

std::unique_ptr<Level> Level::below(const Matrix& a, const RowNorms& norms, Coarsening& how) {
  Aggregates aggregates = aggregate(a, norms.l1.data(), how.block_size, how.strength,
                                    std::exchange(how.is_finest, false));
  const GlobalIndex rows = aggregates.partition.rows() * how.modes.count;
  if (rows == 0 || rows > kStalled * a.row_partition().rows()) return nullptr;
  Tentative tentative = make_tentative(a, aggregates, how.modes);

  std::unique_ptr<Level> level;
  for (bool smoothed = true; !level; smoothed = false) {
    std::optional<Adjoint> adjoint;
    if (!how.symmetric) {
      Transposition of_a(a);
      Matrix transposed(of_a.pattern());
      of_a.copy_values(a, transposed);
      adjoint.emplace(
          Adjoint{std::move(of_a), {transposed, aggregates, how.modes, tentative, smoothed}});
    }
    level.reset(new Level({a, aggregates, how.modes, tentative, smoothed}, std::move(adjoint)));
    if (smoothed) level->product_.most_nonzeros = most_nonzeros(a);
    level->product_.covers_a = affords_deep_halo(a, how.most_repeated);
    level->update(a, norms);
    if (!level->product_.c) level.reset();
  }
  if (!level->product_.covers_a) {  // It is large, and new values may never come.
    level->product_.halo.reset();
    level->product_.p_values = {};
  }
  how.block_size = how.modes.count;
  how.modes = std::move(tentative.coarse);

  const Matrix& c = *level->product_.c;
  if (c.worker().team_size() > 1 &&
      (c.global_nonzeros() <= how.most_replicated || rows <= kSmallRows)) {
    const AllGather& gather = level->replica_.emplace(c).rows();
    level->replicate_values();
    if (!how.modes.constant) how.modes.values = gather.whole(how.modes.values, how.modes.count);
  }
  return level;
}

Level::Level(Prolongator p, std::optional<Adjoint> adjoint)
    : p_(std::move(p)), adjoint_(std::move(adjoint)), to_r_(r_transposed()), r_(to_r_.pattern()) {}

void Level::prepare_for_updates(const Pattern& a) {
  if (product_.halo || a.worker().team_size() == 1) return;
  auto halo = std::make_unique<DeepHalo>(r_, a, p(), false);
  product_.p_values = {a.queue(), halo->p_rows().nonzeros()};
  a.worker().barrier();  // All keep it, or none.
  product_.halo = std::move(halo);
}

void Level::update(const Matrix& a, const RowNorms& norms) {
  p_.smooth(a, norms.l1.data());
  if (adjoint_) {
    Matrix transposed(adjoint_->of_a.pattern());
    adjoint_->of_a.copy_values(a, transposed);
    adjoint_->q.smooth(transposed, norms.l1.data());
  }
  to_r_.copy_values(r_transposed(), r_);
  product_.compute(r_, a, p(), {norms.l1.data(), p_.known_bound()});
  if (replica_) replicate_values();
}

void Level::replicate_values() {
  replica_->copy_values(*product_.c);
  product_.c->release_values();
}

RowNorms Level::norms(const RowNorms& finer) {
  Buffer<double> inherited = inherited_sizes(r_, finer);
  return coarse_norms(a(), replica_ ? replica_->rows().whole(inherited) : std::move(inherited));
}

}  // namespace rondo::detail
