// Algebraic multigrid: smoothed aggregation or classical coarsening, and any parts as the smoother
// and the coarse solver. docs/multigrid.md tells how it goes.
//
// Neither the hierarchy nor the cycle depends on the partition, to the last bit: choices follow
// hashes of global indices, and every sum has an order that global indices fix, or needs none.

#include <cmath>

#include "amg/choices.hpp"
#include "amg/cycle.hpp"
#include "amg/dense.hpp"
#include "amg/dense_cycle.hpp"
#include "amg/level_part.hpp"
#include "amg/rescaled.hpp"
#include "amg/transposed_amg.hpp"
#include "op/block_operator.hpp"
#include "op/row_fields.hpp"
#include "rondo/runtime/graph.hpp"
#include "runtime/stream.hpp"
#include "runtime/trace.hpp"

namespace rondo::detail {
namespace {

constexpr std::size_t kMostLevels = 24;
constexpr int kCoarseRows = 128;
/// Nonzeros a worker. With more, an update's launches hide behind its kernels, and a graph would
/// only hold on to memory.
constexpr Offset kMostRecorded = 1 << 22;

/// Whether single precision will do for these values, multiplied by `scale`. Its rounding has an
/// energy of 1e-15, which must stay far below the least eigenvalue, and jumps lower that. If the
/// user insists, only the range of a float is in the way.
bool single_will_do(const MatrixTraits& traits, double scale, bool insisted) {
  constexpr double kWidestJump = 1e7;
  constexpr double kRange = 1e12;
  return traits.greatest_row * scale <= kRange && traits.least_row * scale >= 1 / kRange &&
         (insisted || traits.greatest_row <= kWidestJump * traits.least_row);
}

// What a worker repeats of others' work must stay small beside its own `share` of the nonzeros,
// and take a GPU less time than the messages that it saves.

Offset most_replicated(Offset share) { return std::min(share * 7 / 10, Offset{1} << 21); }

// A message gives way to a kernel, and the ghosts' rows stand for about five times as much work.
Offset most_repeated(Worker& worker, Offset share) {
  constexpr double kKernel = 3;
  constexpr double kNonzerosAMicrosecond = 150e3;
  return std::min(share / 2,
                  static_cast<Offset>(kNonzerosAMicrosecond * (wait_of(worker) - kKernel)));
}

class Amg : public Operator {
 public:
  Amg(const Problem& problem, const Options& options)
      : Operator(problem.a.worker(), problem.a.partition()),
        matrix_(*problem.a.matrix()),
        traits_(*problem.traits),
        symmetric_(traits_.symmetric),
        insists_on_single_(options.text("precision") == "single") {
    std::unique_ptr<Coarsener> coarsener = make_coarsener(problem, options);
    const Options smoother = options.part("smoother");
    smoother.or_choose("type", choose_smoother(problem, options));
    const bool fuses = type_of(smoother).smoothing_steps != nullptr;
    if (fuses && options.text("precision") != "double") choose_precision();

    const int coarse_rows = options.count("coarse-rows").value_or(kCoarseRows);
    int coarse_block = 1;
    norms_[0] = finest_norms(matrix_);
    matrix_.without_products(
        [&] { coarse_block = coarsen(std::move(coarsener), coarse_rows, fuses); });
    const std::size_t last = levels_.size();
    const Options coarse = options.part("coarse");
    if (size(last) <= std::min<GlobalIndex>(coarse_rows, kMostDenseRows))
      coarse.or_choose("type", "dense");
    const auto part_on = [&](std::size_t l, const Options& part) {
      return &adopt(l == 0 ? make_part(problem, part)
                           : make_level_part(problem, part, level(l), norms_[l], coarse_block));
    };
    if (coarse.text("type")) {
      plan_.coarse = coarse.text("type") == "dense"
                         ? &adopt(make_dense(level(last), &norms_[last], coarse))
                         : part_on(last, coarse);
    }
    plan_.levels = last + 1;
    plan_.sweeps = options.count("sweeps").value_or(1);
    for (std::size_t l = 0; l <= last; ++l) hierarchy_.levels.push_back(describe(l));
    for (std::size_t l = 0; l <= last; ++l) {
      if (fuses)
        plan_.weights.push_back(smoothing_steps(problem, options, hierarchy_, coarse_block, l));
      if (!fuses && is_smoothed(l)) plan_.smoothers.push_back(part_on(l, smoother));
    }
    if (fuses && coarse.text("type") == "dense") multiply_out_small_levels();
    for (std::size_t l = 0; l <= last; ++l) {
      if (is_smoothed(l)) hierarchy_.levels[l].precision = plan_.precision;
      hierarchy_.operator_complexity +=
          static_cast<double>(hierarchy_.levels[l].nonzeros) / matrix_.global_nonzeros();
    }
    if (is_smoothed(0))
      cycle_ = (fuses ? make_fused_cycle : make_plain_cycle)(matrix_, levels_of(levels_), plan_);
    records_updates_ = fuses && coarse.text("type").value_or("dense") == "dense" &&
                       worker().loop_options().mode != LoopMode::stream &&
                       matrix_.global_nonzeros() <= kMostRecorded * worker().team_size();
    load();
    worker().barrier();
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

  std::unique_ptr<Operator> transposed(const Problem& problem, const Options& options) override {
    return make_transposed_amg(problem, options, {levels_, plan_, cycle_.get(), hierarchy_});
  }

  void update() override {
    for (std::size_t l = 0; l < levels_.size(); ++l) levels_[l]->prepare_for_updates(level(l));
    if (!records_updates_) return follow_values();
    matrix_.keep_csr();
    prepare_in_step(worker(), [&] {
      if (!update_.empty()) return;
      const Scoped scratch(stream_of(queue())->lends_scratch, true);
      update_.update(capture(queue(), [&](Queue&) { follow_values(); }));
    });
    in_step(worker(), [&] { update_.launch(queue()); });
  }

  // A smoother that were stale could diverge.
  void stay_stale() override {
    if (cycle_) cycle_->load(0, finest_norms(matrix_).l1);
    if (!plan_.smoothers.empty()) plan_.smoothers[0]->update();
  }

  [[nodiscard]] bool can_update() const override {
    return (traits_.symmetric || !symmetric_) && Operator::can_update() &&
           (plan_.precision == AmgPrecision::double_ ||
            single_will_do(traits_, plan_.scale, insists_on_single_));
  }

  [[nodiscard]] const AmgHierarchy* hierarchy() const override { return &hierarchy_; }
  [[nodiscard]] double bytes_moved() const override {
    return (cycle_ ? cycle_->bytes_moved() : 0) +
           (plan_.coarse != nullptr ? plan_.coarse->bytes_moved() : 0);
  }

 private:
  [[nodiscard]] const Matrix& level(std::size_t l) const {
    return l == 0 ? matrix_ : levels_[l - 1]->a();
  }
  [[nodiscard]] GlobalIndex size(std::size_t l) const { return level(l).row_partition().rows(); }
  [[nodiscard]] bool is_smoothed(std::size_t l) const {
    return plan_.coarse == nullptr || l + 1 < plan_.levels;
  }

  /// Returns the block size of the coarse levels.
  int coarsen(std::unique_ptr<Coarsener> coarsener, int coarse_rows, bool fuses) {
    Coarsening how{std::move(coarsener), has_hubs(matrix_, traits_)};
    const Offset share = matrix_.global_nonzeros() / worker().team_size();
    how.most_replicated = most_replicated(share);
    for (std::size_t l = 0; size(l) > coarse_rows && l + 1 < kMostLevels; ++l) {
      const TraceRange range("amg coarsen level", static_cast<int>(l));
      // A ghost row is in CSR, which sums a long row in another order than slices do.
      const bool repeats = fuses && (l > 0 || traits_.longest_row <= kLongRow);
      how.most_repeated = repeats ? most_repeated(worker(), share) : 0;
      std::unique_ptr<Level> next = Level::below(level(l), norms_[l], how);
      if (!next) break;
      norms_[l + 1] = next->norms(norms_[l]);
      levels_.push_back(std::move(next));
    }
    return how.coarsener->coarse_block_size();
  }

  /// Their products are too short for a GPU to gain from their sparsity. The dense ones must stay
  /// small beside a worker's share of the matrix, under a rule that does not depend on the team.
  void multiply_out_small_levels() {
    constexpr Offset kSmaller = 128;
    for (; plan_.levels > 2; --plan_.levels) {
      const std::size_t l = plan_.levels - 2;
      if (size(l) > kSmallRows || kSmaller * size(l) * size(l) > matrix_.global_nonzeros()) return;
      plan_.coarse = &adopt(make_dense_cycle(level(l), norms_[l], plan_.weights[l], *levels_[l],
                                             *plan_.coarse->matrix()));
    }
  }

  void choose_precision() {
    const double middle = std::sqrt(traits_.least_row) * std::sqrt(traits_.greatest_row);
    const double scale = std::scalbn(1.0, -std::ilogb(middle));
    if (!single_will_do(traits_, scale, insists_on_single_)) return;
    plan_.precision = AmgPrecision::single;
    plan_.scale = scale;
  }

  [[nodiscard]] AmgLevel describe(std::size_t l) const {
    AmgLevel facts{size(l), level(l).global_nonzeros()};
    const bool is_replicated = &level(l).worker() != &worker();
    for (int k = 0; k < worker().team_size(); ++k) {
      if (is_replicated || level(l).row_partition().count(k) > 0) ++facts.workers;
    }
    return facts;
  }

  void follow_values() {
    norms_[0] = finest_norms(matrix_);
    for (std::size_t l = 0; l < levels_.size(); ++l) {
      const TraceRange range("amg update level", static_cast<int>(l));
      levels_[l]->update(level(l), norms_[l]);
      norms_[l + 1] = levels_[l]->norms(norms_[l]);
    }
    Operator::update();
    load();
  }

  /// The finest level comes last, when the others' numbers in double precision are gone.
  void load() {
    for (std::size_t l = levels_.size() + 1; l-- > 0;) {
      Buffer<double> l1 = std::exchange(norms_[l], {}).l1;
      if (is_smoothed(l)) cycle_->load(l, std::move(l1));
    }
  }

  Matrix& matrix_;
  const MatrixTraits& traits_;
  bool symmetric_;
  bool insists_on_single_;
  std::vector<std::unique_ptr<Level>> levels_;
  std::vector<RowNorms> norms_{kMostLevels};  ///< Empty but during a set-up or an update.
  CyclePlan plan_;
  std::unique_ptr<Cycle> cycle_;  ///< Null if the coarse solver takes the whole matrix.
  AmgHierarchy hierarchy_;
  /// Other parts than its own look at their new values on the host.
  bool records_updates_ = false;
  GraphExec update_;  ///< Made for the first new values. It keeps their scratch memory.
};

// The rows of a system's fields differ by their units, and are not added to each other. The
// parts of a block preconditioner get their rows as that has weighed them.
std::unique_ptr<Operator> make_amg(const Problem& problem, const Options& options) {
  const bool is_uneven = problem.traits->has_heavy_row() && RowFields(problem).count == 1 &&
                         options.path() == "precond";
  if (!is_uneven) return make_new<Amg>(problem, options);
  // Once the weights have been applied to it, a residual could be out of a float's range.
  constexpr double kWidestWeights = 1e12;
  if (problem.traits->greatest_row > kWidestWeights * problem.traits->least_row)
    options.or_choose("precision", "double");
  return make_rescaled(problem, options);
}

const Registration amg(
    {.name = "amg",
     .help = "A V-cycle of algebraic multigrid",
     .keys = {Key::word("coarsening", "auto", {"aggregation", "classical"},
                        "Smoothed aggregation, or PMIS with extended+i interpolation"),
              Key::part("smoother", "auto",
                        "chebyshev for a symmetric matrix, else l1-jacobi or dilu"),
              Key::count("sweeps", "auto", 8, "Smoothing steps before and after each correction"),
              Key::part("coarse", "auto",
                        "For the last level: dense if that is small, else only the smoother"),
              Key::count("coarse-rows", std::to_string(kCoarseRows), 1 << 30,
                         "A level of at most so many rows is the last"),
              Key::number("strength", "auto", 1,
                          "A strong coupling's least share of its row's largest"),
              Key::word(
                  "precision", "auto", {"single", "double"},
                  "Of the cycle; single where that is safe, and only with chebyshev or l1-jacobi")},
     .is = {.shares_transpose = true, .only_multiplies = true},
     .make = make_amg});

}  // namespace
}  // namespace rondo::detail
