#include "amg/amg.hpp"

#include <cmath>
#include <numbers>

#include "amg/cycle.hpp"
#include "runtime/trace.hpp"

namespace rondo::detail {
namespace {

constexpr double kStrength = 0.25;
constexpr std::size_t kMostLevels = 24;

/// Whether single precision will do for these values, multiplied by `scale`. Its rounding has an
/// energy of 1e-15, which must stay far below the least eigenvalue, and jumps lower that. If the
/// user insists, only the range of a float is in the way.
bool single_will_do(const MatrixTraits& traits, double scale, bool insisted) {
  constexpr double kWidestJump = 1e7;
  constexpr double kRange = 1e12;
  return traits.greatest_row * scale <= kRange && traits.least_row * scale >= 1 / kRange &&
         (insisted || traits.greatest_row <= kWidestJump * traits.least_row);
}

/// The reciprocal roots of Chebyshev's polynomial on the top of D^-1 A's spectrum, which ends by 1.
/// Large and small ones alternate, so that no partial product grows.
std::vector<double> chebyshev_weights(int degree, double bottom) {
  std::vector<double> weights;
  for (int step = 0; step < degree; ++step) {
    const int k = step % 2 == 0 ? step / 2 : degree - 1 - step / 2;
    const double cosine = std::cos(std::numbers::pi * (k + 0.5) / degree);
    weights.push_back(2 / (1 + bottom + (1 - bottom) * cosine));
  }
  return weights;
}

/// Two steps are best on nearly every level, on grids and on matrices from applications. A third
/// pays on the finest where D, which grows with outweighed diagonals, makes each a weak one; but
/// not for a system, whose iterations the coarse levels decide. And beside a large matrix, four on
/// the third level cost 4% of a cycle and save 10% of the iterations.
std::vector<double> smoother_weights(const AmgOptions& options, const MatrixTraits& traits,
                                     bool is_system, std::size_t level) {
  constexpr double kJacobiWeight = 1.4;
  constexpr Offset kLarge = 8'000'000;
  const bool is_weak = 4 * traits.outweighed_diagonals > traits.rows;
  const int sweeps = options.sweeps.value_or(level == 0 && is_weak && !is_system      ? 3
                                             : level == 2 && traits.nonzeros > kLarge ? 4
                                                                                      : 2);
  const AmgSmoother smoother =
      options.smoother.value_or(traits.symmetric ? AmgSmoother::chebyshev : AmgSmoother::l1_jacobi);
  return smoother == AmgSmoother::chebyshev
             ? chebyshev_weights(sweeps, (is_weak ? 0.2 : 0.3) / sweeps)
             : std::vector<double>(sweeps, kJacobiWeight);
}

/// A worker that gathers takes its whole group's transfers, which must stay small beside its own
/// share of the matrix. A level that is inverted always comes to one worker.
GlobalIndex fewest_aggregates(const Pattern& finest, int block_size, int modes) {
  constexpr GlobalIndex kWorthTheirMessages = 512;
  const GlobalIndex nodes_each =
      finest.row_partition().rows() / block_size / finest.worker().team_size();
  return std::clamp<GlobalIndex>(nodes_each / 128, kMostDirectRows / (2 * modes) + 1,
                                 kWorthTheirMessages);
}

class SmoothedAggregation : public Amg {
 public:
  SmoothedAggregation(Matrix& a, const MatrixTraits& traits, const AmgOptions& options,
                      const Unknowns& unknowns)
      : matrix_(a), options_(options), symmetric_(traits.symmetric) {
    std::vector<RowNorms> norms;
    norms.push_back(finest_norms(level(0)));
    coarsen(unknowns, norms);
    if (rows(levels_.size()) <= kMostDirectRows) inverse_.emplace(level(levels_.size()));
    choose_precision(traits);
    CyclePlan plan{precision_, scale_, {}};
    for (std::size_t l = 0; l <= levels_.size(); ++l) {
      plan.weights.push_back(smoother_weights(options, traits, unknowns.block_size > 1, l));
      hierarchy_.levels.push_back(describe(l));
      hierarchy_.operator_complexity +=
          static_cast<double>(hierarchy_.levels[l].nonzeros) / matrix_.global_nonzeros();
    }
    cycle_ = make_cycle(a, levels_, inverse_ ? &*inverse_ : nullptr, std::move(plan));
    load(std::move(norms));
  }

  void apply(const double* r, double* z) override { cycle_->apply(r, z); }

  void apply_and_sum(SumWorkspace& sums, Index rows, const double* r, double* z,
                     Rho* rho) override {
    if (is_direct(0)) return Amg::apply_and_sum(sums, rows, r, z, rho);
    cycle_->apply_and_sum(sums, r, z, rho);
  }

  void update() override {
    std::vector<RowNorms> norms;
    norms.push_back(finest_norms(level(0)));
    for (std::size_t l = 0; l < levels_.size(); ++l) {
      const TraceRange range("amg update level", static_cast<int>(l));
      levels_[l]->update(level(l), norms[l]);
      norms.push_back(coarse_norms(level(l + 1), levels_[l]->r(), norms[l]));
    }
    load(std::move(norms));
  }

  // A smoother whose D were stale could diverge.
  void stay_stale() override {
    if (!is_direct(0)) cycle_->load(0, finest_norms(level(0)).l1);
  }

  [[nodiscard]] const AmgHierarchy& hierarchy() const override { return hierarchy_; }

  [[nodiscard]] double cycle_bytes() const override { return cycle_->bytes(); }

  [[nodiscard]] bool suits(const MatrixTraits& traits) const override {
    return (traits.symmetric || !symmetric_) &&
           (precision_ == AmgPrecision::double_ ||
            single_will_do(traits, scale_, options_.precision.has_value()));
  }

 private:
  [[nodiscard]] const Matrix& level(std::size_t l) const {
    return l == 0 ? matrix_ : levels_[l - 1]->a();
  }
  [[nodiscard]] GlobalIndex rows(std::size_t l) const { return level(l).row_partition().rows(); }
  [[nodiscard]] bool is_direct(std::size_t l) const { return inverse_ && l == levels_.size(); }

  void coarsen(const Unknowns& unknowns, std::vector<RowNorms>& norms) {
    Coarsening how{unknowns.block_size, finest_modes(matrix_, unknowns),
                   options_.strength.value_or(kStrength), symmetric_};
    how.fewest_each = fewest_aggregates(matrix_, how.block_size, how.modes.count);
    for (std::size_t l = 0; rows(l) > kMostDirectRows && l + 1 < kMostLevels; ++l) {
      const TraceRange range("amg coarsen level", static_cast<int>(l));
      std::unique_ptr<Level> next = Level::below(level(l), norms[l], how);
      if (!next) return;
      norms.push_back(coarse_norms(next->a(), next->r(), norms[l]));
      levels_.push_back(std::move(next));
    }
  }

  void choose_precision(const MatrixTraits& traits) {
    const double middle = std::sqrt(traits.least_row) * std::sqrt(traits.greatest_row);
    const double scale = std::scalbn(1.0, -std::ilogb(middle));
    if (options_.precision == AmgPrecision::double_ ||
        !single_will_do(traits, scale, options_.precision.has_value())) {
      return;
    }
    precision_ = AmgPrecision::single;
    scale_ = scale;
  }

  [[nodiscard]] AmgLevel describe(std::size_t l) const {
    const Pattern& pattern = level(l);
    AmgLevel facts{rows(l), pattern.global_nonzeros(), 0,
                   is_direct(l) ? AmgPrecision::double_ : precision_};
    for (int worker = 0; worker < pattern.worker().team_size(); ++worker) {
      if (pattern.row_partition().count(worker) > 0) ++facts.workers;
    }
    return facts;
  }

  /// The finest level comes last, when the others' numbers in double precision are gone.
  void load(std::vector<RowNorms> norms) {
    for (; !norms.empty(); norms.pop_back()) {
      const std::size_t l = norms.size() - 1;
      if (is_direct(l)) {
        inverse_->compute(level(l), norms[l], scale_);
      } else {
        cycle_->load(l, std::move(norms[l].l1));
      }
    }
    matrix_.worker().barrier();
  }

  Matrix& matrix_;
  AmgOptions options_;
  bool symmetric_;
  AmgPrecision precision_ = AmgPrecision::double_;
  double scale_ = 1;
  std::vector<std::unique_ptr<Level>> levels_;
  std::optional<Inverse> inverse_;
  std::unique_ptr<Cycle> cycle_;
  AmgHierarchy hierarchy_;
};

}  // namespace

std::unique_ptr<Amg> make_amg(Matrix& a, const MatrixTraits& traits, const AmgOptions& options,
                              const Unknowns& unknowns) {
  return std::make_unique<SmoothedAggregation>(a, traits, options, unknowns);
}

}  // namespace rondo::detail
