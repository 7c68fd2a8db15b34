#include "amg/coarsener.hpp"
#include "amg/extended.hpp"
#include "amg/splitting.hpp"
#include "op/row_fields.hpp"
#include "sparse/fold.hpp"

namespace rondo::detail {
namespace {

Buffer<std::int32_t> finest_fields(const Problem& problem) {
  const RowFields field_of(problem);
  Buffer<std::int32_t> fields(problem.a.queue(), problem.a.rows());
  std::int32_t* const field = fields.data();
  for_each(problem.a.queue(), problem.a.rows(), [=] RONDO_HD(Index i) { field[i] = field_of(i); });
  return fields;
}

/// With zeros for the couplings between fields.
Matrix within_fields(const Matrix& matrix, const std::int32_t* fields) {
  const CsrView a = matrix.csr();
  const Ghosted<std::int32_t> fetched = matrix.halo().fetch(fields);
  const GhostedView<std::int32_t> field = fetched.view();
  Matrix within(Pattern{matrix});
  double* const values = within.values().data();
  for_each_entry(matrix.queue(), a, [=] RONDO_HD(Index row, Offset k) {
    values[k] = field[a.columns[k]] == fields[row] ? a.values[k] : 0;
  });
  return within;
}

Buffer<std::int32_t> coarse_fields(const Pattern& a, const Numbering& coarse,
                                   const std::int32_t* fields) {
  const int id = a.worker().id();
  Buffer<std::int32_t> kept(a.queue(), coarse.partition.count(id));
  std::int32_t* const out = kept.data();
  const GlobalIndex first = coarse.partition.first(id);
  const GlobalIndex* const number = coarse.of_row.data();
  for_each(a.queue(), a.rows(), [=] RONDO_HD(Index i) {
    if (number[i] >= 0) out[number[i] - first] = fields[i];
  });
  return kept;
}

/// Small weights only fill the coarse matrices of an upwinded flow. With couplings of both signs,
/// or across an anisotropy, they save many iterations.
double least_weight(const MatrixTraits& traits) {
  return !traits.nearly_symmetric && traits.outweighed_diagonals == 0 ? 0.35 : 0.1;
}

class Classical : public Coarsener {
 public:
  Classical(const Problem& problem, double threshold)
      : threshold_(threshold),
        symmetric_(problem.traits->symmetric),
        least_weight_(least_weight(*problem.traits)),
        has_fields_(RowFields(problem).count > 1) {
    if (has_fields_) fields_ = finest_fields(problem);
  }

  GlobalIndex choose(const Matrix& a, const double*) override {
    const StrengthRule rule{.threshold = threshold_, .reaches_dense_rows = true};
    strength_ = has_fields_ ? find_strength(within_fields(a, fields_.data()), rule)
                            : find_strength(a, rule);
    coarse_ = split(a, strength_);
    return coarse_.partition.rows();
  }

  std::unique_ptr<Interpolation> interpolation(const Matrix& a, bool thin) override {
    return std::make_unique<ExtendedInterpolation>(
        a, strength_, coarse_, fields_.data(), symmetric_,
        ExtendedInterpolation::Truncation{thin ? 1 : ExtendedInterpolation::kMostWeights,
                                          least_weight_});
  }

  void descend(const Pattern& a, const AllGather* gather) override {
    if (has_fields_) fields_ = coarse_fields(a, coarse_, fields_.data());
    if (has_fields_ && gather != nullptr) fields_ = gather->whole(fields_);
    strength_ = {};
    coarse_ = {};
  }

  [[nodiscard]] bool needs_adjoint() const override { return false; }
  [[nodiscard]] double usual_share() const override { return 1.5; }
  [[nodiscard]] int coarse_block_size() const override { return 1; }

 private:
  double threshold_;
  bool symmetric_;
  double least_weight_;
  bool has_fields_;
  Buffer<std::int32_t> fields_;
  Strength strength_;
  Numbering coarse_;
};

}  // namespace

std::unique_ptr<Coarsener> make_classical(const Problem& problem, double threshold) {
  return std::make_unique<Classical>(problem, threshold);
}

}  // namespace rondo::detail
