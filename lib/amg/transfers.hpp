#pragma once

// A cycle's way down to a coarse level and back. Include this from kernel files only.

#include <optional>

#include "amg/level.hpp"
#include "sparse/product.hpp"

namespace rondo::detail {

template <class Real>
struct AddTo {
  Real* x;
  [[nodiscard]] RONDO_HD Real fetch(Index i) const { return x[i]; }
  RONDO_HD void operator()(Index i, Real correction, Real x_i) const { x[i] = x_i + correction; }
};

template <class Real>
struct StoreScaled {
  Real* x;
  double scale = 1;
  RONDO_HD void operator()(Index i, double value) const { x[i] = static_cast<Real>(scale * value); }
};

template <class Real>
struct Residual {
  const Real* b;
  Real* out;
  [[nodiscard]] RONDO_HD Real fetch(Index i) const { return b[i]; }
  RONDO_HD void operator()(Index i, Real ax, Real b_i) const { out[i] = b_i - ax; }
};

template <class From, class Use>
struct UseEach {
  const From* from;
  Use use;
  RONDO_HD void operator()(Index i) const { use_row(use, i, from[i], fetch_for(use, i)); }
};

/// A `use` for ghost rows, which ascend, that works on their places.
template <class Use>
struct AtPlaces {
  GhostsView ghosts;
  Use use;

  [[nodiscard]] RONDO_HD auto fetch(Index row) const { return fetch_for(use, ghosts.place(row)); }
  template <class Real, class Fetched>
  RONDO_HD void operator()(Index row, Real sum, const Fetched& fetched) const {
    use_row(use, ghosts.place(row), sum, fetched);
  }
};

template <class Real, class Use>
struct UseSlots {
  SlotsView index_at;
  const Real* slots;
  Use use;

  RONDO_HD void operator()(Offset position) const {
    const auto i = static_cast<Index>(index_at(position));
    if (i >= 0) use_row(use, i, slots[position], fetch_for(use, i));
  }
};

template <class Real>
struct PickGhosts {
  const GlobalIndex* list;
  const Real* whole;
  Real* ghosts;
  RONDO_HD void operator()(Index k) const { ghosts[k] = whole[list[k]]; }
};

template <class Real>
class Transfers {
 public:
  /// Collective.
  explicit Transfers(const CoarseLevel& level)
      : level_(level),
        deep_(level.deep_halo()),
        gather_(level.all_gather()),
        of_e_(deep_ != nullptr ? deep_->p_rows().ghosts() : ascending(level.p().ghosts())) {
    Queue& queue = level.p().queue();
    if (gather_ != nullptr) slots_ = Buffer<Real>(queue, gather_->positions());
    if (gather_ != nullptr || deep_ != nullptr) ghosts_ = Buffer<Real>(queue, of_e_.count);
    if (gather_ != nullptr || deep_ == nullptr) return;
    exchange_.emplace(level.p().worker(), level.p().column_partition(), of_e_);
    staging_ = exchange_->scatter().staging_for(exchange_->cargo<Real>(nullptr, nullptr));
  }

  /// Calls `use(i, (Rr)_i)` for each row that this worker has of the coarse level.
  template <class Use>
  void restrict_to(const Real* r, const GhostSource<Real>& ghosts, Use use) {
    if (gather_ == nullptr) return product(level_.r(), r, ghosts, use);
    product(level_.r(), r, ghosts, StoreScaled<Real>{slots_.data() + gather_->own_position()});
    gather_->enqueue(slots_.data());
    for_each(level_.r().queue(), gather_->positions(),
             UseSlots<Real, Use>{gather_->slots(), slots_.data(), use});
  }

  /// x += Pe; with a deep halo, on its far layer too.
  void prolong(const Real* e, Real* x, Real* far_x = nullptr) {
    const FloatMatrix& p = level_.p();
    if (gather_ != nullptr) {
      for_each(p.queue(), of_e_.count, PickGhosts<Real>{of_e_.list, e, ghosts_.data()});
      e += gather_->first();
    } else if (exchange_) {
      exchange_->scatter().enqueue(exchange_->cargo(e, ghosts_.data()), staging_.data());
    } else {
      return product(p, e, AddTo<Real>{x});
    }
    product(p, e, GhostSource<Real>{ghosts_.data()}, AddTo<Real>{x});
    if (deep_ == nullptr) return;
    multiply_rows<float, Real>(p.queue(), deep_->p_rows().csr(p.csr(), level_.ghost_values_of_p()),
                               e, ghosts_.data(),
                               AtPlaces<AddTo<Real>>{deep_->far_ghosts(), {far_x}});
  }

 private:
  const CoarseLevel& level_;
  const DeepHalo* deep_;
  const AllGather* gather_;
  GhostsView of_e_;
  std::optional<Exchange> exchange_;
  Buffer<Real> slots_, ghosts_;
  Buffer<std::uint32_t> staging_;
};

}  // namespace rondo::detail
