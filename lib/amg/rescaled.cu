// Rows are first weighed so that a_ij and a_ji come near each other. That undoes any scaling of a
// symmetric matrix's rows but a smooth one, and keeps its jumps, as coarse levels need. Where a
// flow defeats it, all rows get the same largest entry.

#include "amg/rescaled.hpp"

#include "op/block_operator.hpp"
#include "op/product.hpp"
#include "sparse/fold.hpp"
#include "sparse/row_signs.hpp"
#include "sparse/transpose.hpp"

namespace rondo::detail {
namespace {

/// Puts log |a_ji / a_ij| into `ratios`, and a NaN on the diagonal and where either is missing.
void find_log_ratios(const Matrix& matrix, double* ratios) {
  const TransposedMatrix<double> transposed(matrix);
  const CsrView a = matrix.csr();
  const CsrView t = transposed.matrix().csr();
  for_each_entry(matrix.queue(), a, [=] RONDO_HD(Index row, Offset k) {
    const GlobalIndex column = a.global(a.columns[k]);
    const Offset low = partition_point(t.offsets[row], t.offsets[row + 1],
                                       [&](Offset at) { return t.global(t.columns[at]) < column; });
    const bool is_mirrored = low < t.offsets[row + 1] && t.global(t.columns[low]) == column;
    const double ratio = is_mirrored ? std::log(std::fabs(t.values[low] / a.values[k])) : NAN;
    ratios[k] = std::isfinite(ratio) && a.columns[k] != row ? ratio : NAN;
  });
}

/// Damped Jacobi for the least squares of log w_i - log w_j = log |a_ji / a_ij|. Its sums are
/// products with `scratch`, which has the matrix's pattern, and so do not depend on the partition.
void weigh_for_symmetry(const Matrix& a, Matrix& scratch, double* weights) {
  constexpr int kSweeps = 64;
  constexpr double kDamping = 0.8;
  Queue& queue = a.queue();
  Buffer<double> log_ratios(queue, a.nonzeros()), vectors(queue, 3 * Offset{a.rows()});
  const double* const ratios = log_ratios.data();
  find_log_ratios(a, log_ratios.data());
  double* const values = scratch.values().data();
  double* const pull = vectors.data();
  double* const degree = pull + a.rows();
  double* from = weights;
  double* to = degree + a.rows();
  for_each(queue, a.rows(), [=] RONDO_HD(Index i) { from[i] = 1; });
  for (double* const sum : {pull, degree}) {
    for_each(queue, a.nonzeros(), [=] RONDO_HD(Offset k) {
      values[k] = std::isnan(ratios[k]) ? 0 : sum == pull ? ratios[k] : 1;
    });
    scratch.values_changed();
    in_step(a.worker(), [&] { product(scratch, from, StoreIn{sum}); });
  }
  queue.zero(View(from, a.rows()));
  for (int sweep = 0; sweep < kSweeps; ++sweep, std::swap(from, to)) {
    const auto relax = [=] RONDO_HD(Index i, double of_neighbours) {
      const double wanted = degree[i] > 0 ? (of_neighbours + pull[i]) / degree[i] : 0;
      to[i] = from[i] + kDamping * (wanted - from[i]);
    };
    in_step(a.worker(), [&] { product(scratch, from, relax); });
  }
  for_each(queue, a.rows(), [=] RONDO_HD(Index i) { weights[i] = std::exp(from[i]); });
}

/// Every row's largest entry becomes `size`.
void weigh_alike(const Matrix& matrix, double size, double* weights) {
  const CsrView a = matrix.csr();
  fold_rows<double>(
      matrix, Max{}, [=] RONDO_HD(Index, Offset k) { return std::fabs(a.values[k]); },
      [=] RONDO_HD(Index row, double largest) { weights[row] = weight_of(largest / size); });
}

/// M^-1 W for several columns, or its transpose.
class RescaledBlock : public BlockOperator {
 public:
  RescaledBlock(Operator& part, const double* weights, bool is_transposed, int columns)
      : part_(part),
        block_(part.for_columns(columns)),
        weights_(weights),
        is_transposed_(is_transposed),
        between_(part.queue(), std::size_t{1} * part.rows() * columns) {}

  void apply(const Columns<const double>& r, const Columns<double>& z) override {
    const auto in = r.moved_to<const double>(between_.data(), part_.rows());
    const auto out = r.moved_to(between_.data(), part_.rows());
    is_transposed_ ? block_->apply(r, out) : weigh(r, out);
    is_transposed_ ? weigh(in, z) : block_->apply(in, z);
  }

 private:
  void weigh(const Columns<const double>& x, const Columns<double>& y) {
    for (int k = 0; k < x.count; ++k) {
      only_if(part_.queue(), x.conditions[k], [&] {
        multiply_each(part_.queue(), weights_, x.vectors[k], View(y.vectors[k], part_.rows()));
      });
    }
  }

  Operator& part_;
  std::unique_ptr<BlockOperator> block_;
  const double* weights_;
  bool is_transposed_;
  Buffer<double> between_;
};

/// (M^-1 W)^T
class TransposedRescaled : public Operator {
 public:
  TransposedRescaled(const Problem& problem, const Options& part, const Matrix& rescaled,
                     const double* weights, Operator& original)
      : Operator(problem.a.worker(), problem.a.partition()),
        sums_(problem.sums),
        matrix_(rescaled),
        weights_(weights),
        z_(queue(), rows()) {
    matrix_.matrix() = matrix_.matrix().sliced_copy();
    a_ = as_operator(matrix_.matrix());
    take_values();
    part_ = &adopt(original.transposed({*a_, sums_, &traits_, problem.unknowns}, part));
  }

  void apply(const double* r, double* z) override {
    part_->apply(r, z_.data());
    multiply_each(queue(), weights_, z_.data(), View(z, rows()));
  }

  std::unique_ptr<BlockOperator> for_columns(int columns) override {
    return std::make_unique<RescaledBlock>(*part_, weights_, true, columns);
  }
  [[nodiscard]] bool shares_columns() const override { return part_->shares_columns(); }

  void update() override {
    take_values();
    part_->update();
  }

  void stay_stale() override {
    take_values();
    part_->stay_stale();
  }

 private:
  void take_values() {
    matrix_.follow();
    traits_ = traits_of(matrix_.matrix(), sums_, z_);
  }

  SumWorkspace& sums_;
  TransposedMatrix<double> matrix_;
  std::unique_ptr<Operator> a_;
  const double* weights_;
  Buffer<double> z_;
  MatrixTraits traits_;
  Operator* part_ = nullptr;
};

/// M^-1 W, for an M that stands for WA.
class Rescaled : public Operator {
 public:
  Rescaled(const Problem& problem, const Options& part)
      : Operator(problem.a.worker(), problem.a.partition()),
        source_(*problem.a.matrix()),
        size_(std::sqrt(problem.traits->least_row) * std::sqrt(problem.traits->greatest_row)),
        sums_(problem.sums),
        matrix_(source_.sliced_copy()),
        a_(as_operator(matrix_)),
        weights_(queue(), rows()),
        r_(queue(), rows()) {
    weigh_for_symmetry(source_, matrix_, weights_.data());
    apply_weights();
    weighs_alike_ = traits_.has_heavy_row();
    if (weighs_alike_) take_values();
    part_ = &adopt(make_part({*a_, sums_, &traits_, problem.unknowns}, part));
  }

  void apply(const double* r, double* z) override {
    multiply_each(queue(), weights_.data(), r, r_);
    part_->apply(r_.data(), z);
  }

  std::unique_ptr<BlockOperator> for_columns(int columns) override {
    return std::make_unique<RescaledBlock>(*part_, weights_.data(), false, columns);
  }
  [[nodiscard]] bool shares_columns() const override { return part_->shares_columns(); }

  std::unique_ptr<Operator> transposed(const Problem& problem, const Options& part) override {
    return std::make_unique<TransposedRescaled>(problem, part, matrix_, weights_.data(), *part_);
  }

  void update() override {
    take_values();
    part_->update();
  }

  void stay_stale() override {
    take_values();
    part_->stay_stale();
  }

  void apply_weights() {
    const CsrView a = source_.csr();
    const double* const weights = weights_.data();
    double* const values = matrix_.values().data();
    for_each_entry(queue(), a,
                   [=] RONDO_HD(Index row, Offset k) { values[k] = weights[row] * a.values[k]; });
    matrix_.values_changed();
    traits_ = traits_of(matrix_, sums_, r_);
  }

 private:
  void take_values() {
    weighs_alike_ ? weigh_alike(source_, size_, weights_.data())
                  : weigh_for_symmetry(source_, matrix_, weights_.data());
    apply_weights();
  }

  const Matrix& source_;
  double size_;  ///< A middling row's, so that r keeps about its norm.
  SumWorkspace& sums_;
  Matrix matrix_;
  std::unique_ptr<Operator> a_;
  Buffer<double> weights_, r_;
  bool weighs_alike_ = false;
  MatrixTraits traits_;
  Operator* part_ = nullptr;
};

}  // namespace

std::unique_ptr<Operator> make_rescaled(const Problem& problem, const Options& part) {
  return std::make_unique<Rescaled>(problem, part);
}

}  // namespace rondo::detail
