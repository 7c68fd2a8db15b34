#include "rondo/precond/amg/amg.hpp"

#include <cmath>
#include <numbers>

#include "rondo/precond/amg/cycle.hpp"
#include "rondo/runtime/trace.hpp"

namespace rondo::detail {
namespace {

constexpr double kStrength = 0.25;
constexpr std::size_t kMostLevels = 24;

/// Whether single precision will do for these values, multiplied by `scale`. Its rounding has an
/// energy of 1e-15, which must stay far below the least eigenvalue, and jumps lower that. If the
/// user insists, only the range of a float is in the way.
bool single_will_do(const Survey& survey, double scale, bool insisted) {
  constexpr double kWidestJump = 1e7;
  constexpr double kRange = 1e12;
  return survey.greatest_row * scale <= kRange && survey.least_row * scale >= 1 / kRange &&
         (insisted || survey.greatest_row <= kWidestJump * survey.least_row);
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
std::vector<double> smoother_weights(const AmgOptions& options, const Survey& survey,
                                     bool is_system, std::size_t level) {
  constexpr double kJacobiWeight = 1.4;
  constexpr Offset kLarge = 8'000'000;
  const bool is_weak = 4 * survey.outweighed_diagonals > survey.rows;
  const int sweeps = options.sweeps.value_or(level == 0 && is_weak && !is_system      ? 3
                                             : level == 2 && survey.nonzeros > kLarge ? 4
                                                                                      : 2);
  const AmgSmoother smoother =
      options.smoother.value_or(survey.symmetric ? AmgSmoother::chebyshev : AmgSmoother::l1_jacobi);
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
  SmoothedAggregation(Matrix& a, const Survey& survey, const AmgOptions& options,
                      const Unknowns& unknowns)
      : matrix_(a), finest_(a), options_(options), symmetric_(survey.symmetric) {
    std::vector<Diagonal> diagonals;
    diagonals.push_back(finest_diagonal(level(0)));
    coarsen(unknowns, diagonals);
    if (rows(levels_.size()) <= kMostDirectRows) inverse_.emplace(level(levels_.size()).pattern);
    choose_precision(survey);
    CyclePlan plan{precision_, scale_, {}};
    for (std::size_t l = 0; l <= levels_.size(); ++l) {
      plan.weights.push_back(smoother_weights(options, survey, unknowns.block_size > 1, l));
      hierarchy_.levels.push_back(describe(l));
      hierarchy_.operator_complexity +=
          static_cast<double>(hierarchy_.levels[l].nonzeros) / finest_.global_nonzeros();
    }
    cycle_ = make_cycle(a, levels_, inverse_ ? &*inverse_ : nullptr, std::move(plan));
    load(std::move(diagonals));
  }

  void apply(const double* r, double* z) override { cycle_->apply(r, z); }

  void apply_and_sum(SumWorkspace& sums, Index rows, const double* r, double* z,
                     Rho* rho) override {
    if (is_direct(0)) return Amg::apply_and_sum(sums, rows, r, z, rho);
    cycle_->apply_and_sum(sums, r, z, rho);
  }

  void update() override {
    std::vector<Diagonal> diagonals;
    diagonals.push_back(finest_diagonal(level(0)));
    for (std::size_t l = 0; l < levels_.size(); ++l) {
      const TraceRange range("amg update level", static_cast<int>(l));
      levels_[l]->update(level(l), diagonals[l]);
      diagonals.push_back(coarse_diagonal(level(l + 1), levels_[l]->r(), diagonals[l]));
    }
    load(std::move(diagonals));
  }

  // A smoother whose D were stale could diverge.
  void stay_stale() override {
    if (!is_direct(0)) cycle_->load(0, {}, finest_diagonal(level(0)).l1);
  }

  [[nodiscard]] const AmgHierarchy& hierarchy() const override { return hierarchy_; }

  [[nodiscard]] double cycle_bytes() const override { return cycle_->bytes(); }

  [[nodiscard]] bool suits(const Survey& survey) const override {
    return (survey.symmetric || !symmetric_) &&
           (precision_ == AmgPrecision::double_ ||
            single_will_do(survey, scale_, options_.precision.has_value()));
  }

 private:
  [[nodiscard]] Operand<double> level(std::size_t l) const {
    return l == 0 ? Operand<double>{finest_, matrix_.csr().values} : levels_[l - 1]->a();
  }
  [[nodiscard]] GlobalIndex rows(std::size_t l) const {
    return level(l).pattern.row_partition().rows();
  }
  [[nodiscard]] bool is_direct(std::size_t l) const { return inverse_ && l == levels_.size(); }

  void coarsen(const Unknowns& unknowns, std::vector<Diagonal>& diagonals) {
    Coarsening how{unknowns.block_size, finest_modes(finest_, unknowns),
                   options_.strength.value_or(kStrength), symmetric_};
    how.fewest_each = fewest_aggregates(finest_, how.block_size, how.modes.count);
    for (std::size_t l = 0; rows(l) > kMostDirectRows && l + 1 < kMostLevels; ++l) {
      const TraceRange range("amg coarsen level", static_cast<int>(l));
      std::unique_ptr<Level> next = Level::below(level(l), diagonals[l], how);
      if (!next) return;
      diagonals.push_back(coarse_diagonal(next->a(), next->r(), diagonals[l]));
      levels_.push_back(std::move(next));
    }
  }

  void choose_precision(const Survey& survey) {
    const double middle = std::sqrt(survey.least_row) * std::sqrt(survey.greatest_row);
    const double scale = std::scalbn(1.0, -std::ilogb(middle));
    if (options_.precision == AmgPrecision::double_ ||
        !single_will_do(survey, scale, options_.precision.has_value())) {
      return;
    }
    precision_ = AmgPrecision::single;
    scale_ = scale;
  }

  [[nodiscard]] AmgLevel describe(std::size_t l) const {
    const Pattern& pattern = level(l).pattern;
    AmgLevel facts{rows(l), pattern.global_nonzeros(), 0,
                   is_direct(l) ? AmgPrecision::double_ : precision_};
    for (int worker = 0; worker < pattern.worker().team_size(); ++worker) {
      if (pattern.row_partition().count(worker) > 0) ++facts.workers;
    }
    return facts;
  }

  /// The finest level comes last, when the others' numbers in double precision are gone.
  void load(std::vector<Diagonal> diagonals) {
    for (; !diagonals.empty(); diagonals.pop_back()) {
      const std::size_t l = diagonals.size() - 1;
      if (is_direct(l)) {
        inverse_->compute(level(l), diagonals[l], scale_);
      } else {
        cycle_->load(l, l > 0 ? levels_[l - 1]->take_values() : Buffer<double>(),
                     std::move(diagonals[l].l1));
      }
    }
    matrix_.worker().barrier();
  }

  Matrix& matrix_;
  Pattern finest_;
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

std::unique_ptr<Amg> make_amg(Matrix& a, const Survey& survey, const AmgOptions& options,
                              const Unknowns& unknowns) {
  return std::make_unique<SmoothedAggregation>(a, survey, options, unknowns);
}

}  // namespace rondo::detail
