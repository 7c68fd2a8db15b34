#include "amg/level.hpp"

#include "comm/host_comm.hpp"
#include "sparse/fill_estimate.hpp"

namespace rondo::detail {
namespace {

/// A level with more than this share of the finer one's rows is not worth its cost.
constexpr double kStalled = 0.85;

/// Where RAP would have more nonzeros than this, the transfers are thin. On a mesh it seldom has as
/// many as A. Around hubs it would have many times more, on one level after another.
Offset most_nonzeros(const Pattern& a, bool has_hubs) {
  constexpr Offset kAlwaysAffordable = 1 << 20;
  return has_hubs ? 2 * a.global_nonzeros() : 3 * a.global_nonzeros() + kAlwaysAffordable;
}

/// Collective. Whether every worker can afford the rows of its ghosts.
bool affords_deep_halo(const Pattern& a, Offset most_repeated) {
  const double nonzeros = static_cast<double>(a.ghosts().size()) * a.mean_length();
  return most_repeated > 0 &&
         host_comm(a.worker()).all(nonzeros <= static_cast<double>(most_repeated));
}

}  // namespace

std::unique_ptr<Level> Level::below(const Matrix& a, const RowNorms& norms, Coarsening& how) {
  const GlobalIndex rows = how.coarsener->choose(a, norms.l1.data());
  if (rows == 0 || rows > kStalled * a.row_partition().rows()) return nullptr;

  std::unique_ptr<Level> level = attempt(a, norms, how);
  if (!level) {
    how.is_thin = true;
    level = attempt(a, norms, how);
  }
  how.is_thin &= how.has_hubs;
  if (!level->product_.covers_a) {  // It is large, and new values may never come.
    level->product_.halo.reset();
    level->product_.p_values = {};
  }
  const Matrix& c = *level->product_.c;
  if (c.worker().team_size() > 1 &&
      (c.global_nonzeros() <= how.most_replicated || rows <= kSmallRows)) {
    level->replica_.emplace(c);
    level->replicate_values();
  }
  how.coarsener->descend(a, level->all_gather());
  return level;
}

std::unique_ptr<Level> Level::attempt(const Matrix& a, const RowNorms& norms,
                                      const Coarsening& how) {
  Coarsener& coarsener = *how.coarsener;
  std::optional<Adjoint> adjoint;
  if (coarsener.needs_adjoint()) {
    Transposition of_a(a);
    Matrix transposed(of_a.pattern());
    of_a.copy_values(a, transposed);
    adjoint.emplace(Adjoint{std::move(of_a), coarsener.interpolation(transposed, how.is_thin)});
  }
  std::unique_ptr<Level> level(
      new Level(coarsener.interpolation(a, how.is_thin), std::move(adjoint)));
  TripleProduct<float>& product = level->product_;
  if (!how.is_thin) product.most_nonzeros = most_nonzeros(a, how.has_hubs);
  if (!how.is_thin && how.has_hubs &&
      estimate_nonzeros(level->r(), a, level->p()) > product.most_nonzeros) {
    return nullptr;
  }
  product.expected_share = how.is_thin ? 1 : coarsener.usual_share();
  product.by_sorting = how.is_thin && coarsener.coarse_block_size() == 1 &&
                       level->r().row_partition().rows() <= kMostSortedRows;
  product.covers_a = affords_deep_halo(a, how.most_repeated);
  level->update(a, norms);
  return product.c ? std::move(level) : nullptr;
}

Level::Level(std::unique_ptr<Interpolation> p, std::optional<Adjoint> adjoint)
    : p_(std::move(p)), adjoint_(std::move(adjoint)), to_r_(r_transposed()), r_(to_r_.pattern()) {}

void Level::prepare_for_updates(const Pattern& a) {
  if (product_.halo || a.worker().team_size() == 1) return;
  auto halo = std::make_unique<DeepHalo>(r_, a, p(), false);
  product_.p_values = {a.queue(), halo->p_rows().nonzeros()};
  a.worker().barrier();  // All keep it, or none.
  product_.halo = std::move(halo);
}

void Level::update(const Matrix& a, const RowNorms& norms) {
  p_->follow(a, norms.l1.data());
  if (adjoint_) {
    Matrix transposed(adjoint_->of_a.pattern());
    adjoint_->of_a.copy_values(a, transposed);
    adjoint_->q->follow(transposed, norms.l1.data());
  }
  to_r_.copy_values(r_transposed(), r_);
  product_.compute(r_, a, p(), {norms.l1.data(), p_->known_bound()});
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
