#include "amg/equilibrated.hpp"

#include "sparse/fold.hpp"

namespace rondo::detail {
namespace {

class Equilibrated : public Operator {
 public:
  Equilibrated(const Problem& problem, const Options& part)
      : Operator(problem.a.worker(), problem.a.partition()),
        source_(*problem.a.matrix()),
        size_(std::sqrt(problem.traits->least_row) * std::sqrt(problem.traits->greatest_row)),
        sums_(problem.sums),
        matrix_(source_.sliced_copy()),
        a_(as_operator(matrix_)),
        weights_(queue(), rows()),
        r_(queue(), rows()) {
    take_values();
    part_ = &adopt(make_part({*a_, sums_, &traits_, problem.unknowns}, part));
  }

  void apply(const double* r, double* z) override {
    const Scaling weigh{weights_.data()};
    double* const weighed = r_.data();
    for_each(queue(), rows(), [=] RONDO_HD(Index i) { weighed[i] = weigh(i, r[i]); });
    part_->apply(weighed, z);
  }

  void update() override {
    take_values();
    part_->update();
  }

  void stay_stale() override {
    take_values();
    part_->stay_stale();
  }

  void take_values() {
    const CsrView a = source_.csr();
    double* const weights = weights_.data();
    double* const values = matrix_.values().data();
    const double size = size_;
    fold_rows<double>(
        source_, Max{}, [=] RONDO_HD(Index, Offset k) { return std::fabs(a.values[k]); },
        [=] RONDO_HD(Index row, double largest) { weights[row] = weight_of(largest / size); });
    for_each_entry(queue(), a,
                   [=] RONDO_HD(Index row, Offset k) { values[k] = weights[row] * a.values[k]; });
    matrix_.values_changed();
    traits_ = traits_of(matrix_, sums_, r_);
  }

 private:
  const Matrix& source_;
  double size_;  ///< A middling row's, so that r keeps about its norm.
  SumWorkspace& sums_;
  Matrix matrix_;
  std::unique_ptr<Operator> a_;
  Buffer<double> weights_, r_;
  MatrixTraits traits_;
  Operator* part_ = nullptr;
};

}  // namespace

std::unique_ptr<Operator> make_equilibrated(const Problem& problem, const Options& part) {
  return std::make_unique<Equilibrated>(problem, part);
}

}  // namespace rondo::detail
