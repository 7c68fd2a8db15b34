#include "amg/level_part.hpp"

#include "sparse/fold.hpp"
#include "sparse/transpose.hpp"

namespace rondo::detail {
namespace {

/// For the transpose of the `original` problem's matrix.
class TransposedLevelPart : public Operator {
 public:
  TransposedLevelPart(const Problem& original, Operator& its_part, const Options& part)
      : Operator(original.a.worker(), original.a.partition()),
        original_(*original.traits),
        sums_(original.sums),
        transposed_(*original.a.matrix()) {
    Matrix& matrix = transposed_.matrix();
    matrix = matrix.sliced_copy();
    a_ = as_operator(matrix);
    examine();
    part_ = &adopt(
        make_part({*a_, sums_, &traits_, original.unknowns, nullptr, original.needs_symmetric,
                   original.needs_definite, nullptr, original.noise, &its_part},
                  part));
  }

  void apply(const double* r, double* z) override { part_->apply(r, z); }

  void update() override {
    transposed_.follow();
    examine();
    part_->update();
  }

 private:
  void examine() {
    Buffer<double> weights(queue(), rows());
    traits_ = traits_of(transposed_.matrix(), sums_, weights);
    traits_.symmetric = original_.symmetric;
    traits_.nearly_symmetric |= original_.symmetric;
  }

  const MatrixTraits& original_;
  SumWorkspace& sums_;
  TransposedMatrix<double> transposed_;
  std::unique_ptr<Operator> a_;
  MatrixTraits traits_;
  Operator* part_ = nullptr;
};

class LevelPart : public Operator {
 public:
  LevelPart(const Problem& finest, const Options& part, const Matrix& a, const RowNorms& norms,
            int block_size)
      : Operator(a.worker(), a.row_partition()),
        source_(a),
        norms_(norms),
        finest_(*finest.traits),
        sums_(a.worker(), finest.sums.reproducible()),
        matrix_(a.sliced_copy()),
        a_(as_operator(matrix_)),
        noise_(queue(), rows()),
        problem_{*a_,
                 sums_,
                 &traits_,
                 {block_size},
                 nullptr,
                 finest.needs_symmetric,
                 finest.needs_definite,
                 nullptr,
                 &noise_} {
    take_values();
    part_ = &adopt(make_part(problem_, part));
  }

  void apply(const double* r, double* z) override { part_->apply(r, z); }

  std::unique_ptr<Operator> transposed(const Problem&, const Options& part) override {
    return std::make_unique<TransposedLevelPart>(problem_, *part_, part);
  }

  void update() override {
    take_values();
    part_->update();
  }

  /// A row that is only noise, as for a mode that its aggregate cannot hold, becomes one of the
  /// identity.
  void take_values() {
    const CsrView a = source_.csr();
    const double* const l1 = norms_.l1.data();
    const double diagonal = finest_.inactive_diagonal();
    double* const values = matrix_.values().data();
    for_each_entry(queue(), a, [=] RONDO_HD(Index row, Offset k) {
      values[k] = l1[row] != 0 ? a.values[k] : a.columns[k] == row ? diagonal : 0;
    });
    matrix_.values_changed();
    const double* const gross = norms_.gross();
    double* const noise = noise_.data();
    for_each(queue(), rows(),
             [=] RONDO_HD(Index i) { noise[i] = l1[i] != 0 ? kNoise * std::fabs(gross[i]) : 0; });
    Buffer<double> weights(queue(), rows());
    traits_ = traits_of(matrix_, sums_, weights);
    traits_.symmetric = finest_.symmetric;
    traits_.nearly_symmetric |= finest_.symmetric;
  }

 private:
  const Matrix& source_;
  const RowNorms& norms_;
  const MatrixTraits& finest_;
  SumWorkspace sums_;  ///< Of the level's team, which may be this worker alone.
  Matrix matrix_;
  std::unique_ptr<Operator> a_;
  Buffer<double> noise_;
  MatrixTraits traits_;
  Problem problem_;
  Operator* part_ = nullptr;
};

}  // namespace

std::unique_ptr<Operator> make_level_part(const Problem& finest, const Options& part,
                                          const Matrix& a, const RowNorms& norms, int block_size) {
  return std::make_unique<LevelPart>(finest, part, a, norms, block_size);
}

}  // namespace rondo::detail
