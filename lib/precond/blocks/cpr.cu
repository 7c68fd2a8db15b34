// Constrained pressure residual (Wallis, 1983): a part solves for the pressure, and another then
// sweeps over the whole system. A cell's pressure equation is that sum of its equations which does
// not depend on the cell's other unknowns (quasi-IMPES): the pressure's row of the inverse of its
// diagonal block.
//
// A multicolour sweep carries a saturation front only two cells on. So the iterations fall almost
// as fast as the sweeps grow in number, and several of them share a pressure solve.

#include <cmath>

#include "precond/blocks/structure.hpp"
#include "precond/blocks/subproblem.hpp"
#include "sparse/build.hpp"
#include "sparse/product.hpp"
#include "sparse/transpose.hpp"
#include "sparse/triple_product.hpp"

namespace rondo::detail {
namespace {

Selection pressure_of_cells(const Problem& problem, const Options& options) {
  const int size = unknowns_a_cell(problem.unknowns);
  if (size == 1) refuse_blocks(options.path(), ": cpr needs --block-size, a cell's unknowns");
  const int field = problem.unknowns.pressure_field.value_or(0);
  Selection pressure = rows_of_field(problem, field);
  if (size > kLargestBlock || !has_one_a_cell(problem.a, pressure, size)) {
    refuse_blocks(options.path(), ": cpr needs cells of ", size,
                  " consecutive rows, each with one row of the pressure, field ", field,
                  "; check --block-size, --fields and --pressure-field");
  }
  return pressure;
}

/// A row for each cell, with a place for the weight of each of its equations.
Matrix sums_over_cells(const Matrix& a, const Selection& pressure, int size) {
  const GlobalIndex first = pressure.partition.first(a.worker().id());
  const auto write = [=] RONDO_HD(Index cell, RowWriter & row) {
    for (int k = 0; k < size; ++k) row.add((first + cell) * size + k);
  };
  return build_rows(a.worker(), pressure.partition, a.row_partition(), write).matrix;
}

/// The stages of the original, transposed and in reverse order. CPR that were made for A^T would
/// add up unknowns in place of equations, and so find no pressure equation.
class TransposedCpr : public Operator {
 public:
  struct Original {
    const Matrix &r, &p;
    const Problem &whole, &pressure;
    Operator &first_stage, &second_stage;
  };

  TransposedCpr(const Problem& problem, const Options& options, const Original& original)
      : Operator(problem.a.worker(), problem.a.partition()),
        r_transposed_(original.r),
        p_transposed_(original.p),
        pressure_(*original.pressure.a.matrix()),
        subproblem_(problem, pressure_.matrix(), Subproblem::Symmetry::its_own),
        b_(queue(), original.r.rows()),
        x_(queue(), original.r.rows()),
        passes_(*options.count("passes")),
        refinement_(*problem.a.matrix()) {
    const auto transpose = [&](Problem of, const Problem& like, Operator& part, const char* key) {
      of.unknowns = like.unknowns;
      of.original = &part;
      return &adopt(make_part(of, options.part(key)));
    };
    first_stage_ =
        transpose(subproblem_.problem(), original.pressure, original.first_stage, "pressure");
    second_stage_ = transpose(problem, original.whole, original.second_stage, "relaxation");
    worker().barrier();
  }

  void apply(const double* r, double* z) override {
    second_stage_->apply(r, z);
    for (int pass = 1; pass < passes_; ++pass)
      refinement_.step(r, z, [this](const double* b, double* x) { second_stage_->apply(b, x); });
    refinement_.step(r, z, [this](const double* b, double* x) {
      product(p_transposed_.matrix(), b, StoreIn{b_.data()});
      first_stage_->apply(b_.data(), x_.data());
      product(r_transposed_.matrix(), x_.data(), StoreIn{x});
    });
  }

  void update() override {
    r_transposed_.follow();
    pressure_.follow();
    subproblem_.values_changed();
    Operator::update();
  }

  void stay_stale() override { second_stage_->update(); }

 private:
  TransposedMatrix<double> r_transposed_, p_transposed_, pressure_;
  Subproblem subproblem_;
  Operator* first_stage_ = nullptr;
  Operator* second_stage_ = nullptr;
  Buffer<double> b_, x_;
  int passes_;
  Refinement refinement_;
};

class Cpr : public Composite {
 public:
  Cpr(const Problem& problem, const Options& options)
      : Composite(problem),
        whole_(problem),
        a_(*problem.a.matrix()),
        pressure_(pressure_of_cells(problem, options)),
        r_(sums_over_cells(a_, pressure_, unknowns_a_cell(problem.unknowns))),
        p_(extension_from(pressure_, a_)),
        b_(vector_of(pressure_.count())),
        x_(vector_of(pressure_.count())),
        passes_(*options.count("passes")),
        refinement_(a_) {
    whole_.unknowns.block_size = unknowns_a_cell(problem.unknowns);
    decouple();
    subproblem_.emplace(problem, *product_.c, Subproblem::Symmetry::its_own);
    subproblem_->inherit_unknowns(whole_, pressure_, false);
    first_stage_ = &adopt(make_part(subproblem_->problem(), options.part("pressure")));
    const Options relaxation = options.part("relaxation");
    relaxation.or_choose("type", problem.sums.reproducible() ? "block-jacobi" : "dilu");
    second_stage_ = &adopt(make_part(whole_, relaxation));
    worker().barrier();
  }

  void apply(const double* r, double* z) override {
    product(r_, r, StoreIn{b_.data()});
    first_stage_->apply(b_.data(), x_.data());  // RAP x = Rr
    product(p_, x_.data(), GhostSource<double>{}, StoreIn{z});
    for (int pass = 0; pass < passes_; ++pass)
      refinement_.step(r, z, [this](const double* b, double* x) { second_stage_->apply(b, x); });
  }

  std::unique_ptr<Operator> transposed(const Problem& problem, const Options& options) override {
    const TransposedCpr::Original original{
        r_, p_, whole_, subproblem_->problem(), *first_stage_, *second_stage_};
    return std::make_unique<TransposedCpr>(problem, options, original);
  }

  void update() override {
    decouple();
    subproblem_->values_changed();
    Operator::update();
  }

  // Passes of a stale relaxation could diverge.
  void stay_stale() override { second_stage_->update(); }

  /// Computes R and RAP. A cell's weights have a 1-norm of 1, so that its equation keeps the size
  /// of its fluxes, and RAP stays nearly symmetric.
  void decouple() {
    OptionTree tree{{"blocks.type", "block-jacobi"}};
    const std::unique_ptr<Operator> inverse = make_part(whole_, {tree, "blocks"});
    const int size = whole_.unknowns.block_size;
    const GlobalIndex first = first_row();
    const Index* const at = pressure_.members.data();
    double* const weights = r_.values().data();
    Buffer<double> vectors = vector_of(std::size_t{2} * rows());
    double* const unit = vectors.data();
    double* const column = unit + rows();
    for (int k = 0; k < size; ++k) {
      for_each(queue(), rows(), [=] RONDO_HD(Index i) { unit[i] = (first + i) % size == k; });
      in_step(worker(), [&] { inverse->apply(unit, column); });
      for_each(queue(), pressure_.count(),
               [=] RONDO_HD(Offset cell) { weights[cell * size + k] = column[at[cell]]; });
    }
    for_each(queue(), pressure_.count(), [=] RONDO_HD(Offset cell) {
      double norm = 0;
      for (int k = 0; k < size; ++k) norm += std::fabs(weights[cell * size + k]);
      for (int k = 0; k < size; ++k) weights[cell * size + k] /= norm;
    });
    product_.compute(r_, a_, p_);
  }

 private:
  Problem whole_;
  Matrix& a_;
  Selection pressure_;
  Matrix r_;
  Matrix p_;  ///< It has no ghosts.
  TripleProduct<double> product_;
  std::optional<Subproblem> subproblem_;
  Operator* first_stage_ = nullptr;
  Operator* second_stage_ = nullptr;
  Buffer<double> b_, x_;
  int passes_;
  Refinement refinement_;
};

const Registration cpr(
    {.name = "cpr",
     .help = "Constrained pressure residual, for reservoirs",
     .keys = {Key::part("pressure", "amg", "For the decoupled pressure equation"),
              Key::part("relaxation", "auto",
                        "For the whole system, after that: dilu, or block-jacobi if reproducible"),
              Key::count("passes", "5", 16, "Of the relaxation")},
     .is = {.symmetric = false, .shares_transpose = true},
     .make = make_new<Cpr>});

}  // namespace
}  // namespace rondo::detail
