// The transpose of a V-cycle is a V-cycle: it restricts by P^T and interpolates by R^T, its levels
// are (RAP)^T, and its smoothers are transposed. Nothing is coarsened or multiplied again, and the
// preconditioned matrix has the eigenvalues that it has for A.

#include "amg/transposed_amg.hpp"

#include "op/block_operator.hpp"

namespace rondo::detail {
namespace {

/// It has no deep halo.
class TransposedLevel final : public CoarseLevel {
 public:
  /// A cycle needs only the size of a level that it does not smooth.
  TransposedLevel(Level& original, bool is_smoothed) : original_(original) {
    if (&original.r_transposed() != &original.p()) p_transposed_.emplace(original.p());
    if (is_smoothed) a_.emplace(transposition_.emplace(original.a()).pattern());
  }

  [[nodiscard]] const FloatMatrix& p() const override { return original_.r_transposed(); }
  [[nodiscard]] const FloatMatrix& r() const override {
    return p_transposed_ ? p_transposed_->matrix() : original_.r();
  }
  [[nodiscard]] Matrix& a() override { return a_ ? *a_ : original_.a(); }
  [[nodiscard]] const AllGather* all_gather() const override { return original_.all_gather(); }

  [[nodiscard]] const Transposition* transposition() const {
    return transposition_ ? &*transposition_ : nullptr;
  }
  void follow_transfers() {
    if (p_transposed_) p_transposed_->follow();
  }

 private:
  Level& original_;
  std::optional<TransposedMatrix<float>> p_transposed_;  ///< Unless that is R.
  std::optional<Transposition> transposition_;
  std::optional<Matrix> a_;  ///< The cycle gives it values, if it needs them.
};

class TransposedAmg : public Operator {
 public:
  TransposedAmg(const Problem& problem, const Options& options, const AmgSetUp& original)
      : Operator(problem.a.worker(), problem.a.partition()),
        original_(original),
        plan_(original.plan) {
    const std::size_t last = plan_.levels - 1;
    for (std::size_t l = 1; l <= last; ++l) {
      const bool is_smoothed = l < last || plan_.coarse == nullptr;
      levels_.push_back(std::make_unique<TransposedLevel>(*original.levels[l - 1], is_smoothed));
    }
    const auto transpose = [&](std::size_t l, Operator*& part, const Options& its_options) {
      Problem finest = problem;
      finest.original = part;
      part =
          &adopt(l == 0 ? make_part(finest, its_options) : part->transposed(problem, its_options));
    };
    if (plan_.coarse != nullptr) transpose(last, plan_.coarse, options.part("coarse"));
    for (std::size_t l = 0; l < plan_.smoothers.size(); ++l)
      transpose(l, plan_.smoothers[l], options.part("smoother"));
    if (original.cycle != nullptr) {
      const auto make = plan_.weights.empty() ? make_plain_cycle : make_fused_cycle;
      cycle_ = make(*problem.a.matrix(), levels_of(levels_), plan_);
    }
    load();
  }

  void apply(const double* r, double* z) override {
    cycle_ ? cycle_->apply(r, z) : plan_.coarse->apply(r, z);
  }

  std::unique_ptr<BlockOperator> for_columns(int columns) override {
    return cycle_ ? cycle_->for_columns(columns) : plan_.coarse->for_columns(columns);
  }
  [[nodiscard]] bool shares_columns() const override {
    return cycle_ ? cycle_->shares_columns() : plan_.coarse->shares_columns();
  }

  void apply_and_sum(SumWorkspace& sums, const double* r, double* z, Rho* rho) override {
    cycle_ ? cycle_->apply_and_sum(sums, r, z, rho) : Operator::apply_and_sum(sums, r, z, rho);
  }

  void update() override {
    for (const auto& level : levels_) level->follow_transfers();
    Operator::update();
    load();
  }

  void stay_stale() override {
    if (cycle_) cycle_->load_transposed(0, *original_.cycle, nullptr);
    if (!plan_.smoothers.empty()) plan_.smoothers[0]->update();
  }

  [[nodiscard]] const AmgHierarchy* hierarchy() const override { return &original_.hierarchy; }
  [[nodiscard]] double bytes_moved() const override {
    return (cycle_ ? cycle_->bytes_moved() : 0) +
           (plan_.coarse != nullptr ? plan_.coarse->bytes_moved() : 0);
  }

 private:
  void load() {
    if (cycle_) cycle_->load_transposed(0, *original_.cycle, nullptr);
    for (std::size_t l = 1; l <= levels_.size(); ++l) {
      if (const Transposition* const transposition = levels_[l - 1]->transposition())
        cycle_->load_transposed(l, *original_.cycle, transposition);
    }
    worker().barrier();
  }

  AmgSetUp original_;
  CyclePlan plan_;
  std::vector<std::unique_ptr<TransposedLevel>> levels_;
  std::unique_ptr<Cycle> cycle_;
};

}  // namespace

std::unique_ptr<Operator> make_transposed_amg(const Problem& problem, const Options& options,
                                              const AmgSetUp& original) {
  return std::make_unique<TransposedAmg>(problem, options, original);
}

}  // namespace rondo::detail
