// For a saddle point A = [F G; B C], the block triangular M = [F G; 0 S], where a part stands for
// F^-1, and S for the Schur complement C - B F^-1 G (Elman, Silvester and Wathen, Finite Elements
// and Fast Iterative Solvers). With D the diagonal of F, and L = C - B D^-1 G, S^-1 is one of:
//
// - diagonal: diag(L)^-1, which suits a viscous F as a scaled pressure mass matrix does.
// - lsc: the least-squares commutator -L^-1 (B D^-1 F J D^-1 G) L^-1, plus a share of diag(L)^-1.
//   It was derived for a mass matrix in place of D. With D, the gradient of a smooth pressure
//   wiggles between the kinds of nodes of a quadratic element, and F magnifies that as the mesh is
//   refined. J is a step of Jacobi's method that removes the wiggles. The diagonal term stands for
//   the rough pressures, which J damps too, and for those that only a stabilising C holds.
// - given: a part on the user's matrix, which gets the sign of L.
//
// No sign is assumed of any block.

#include <cmath>

#include "comm/host_comm.hpp"
#include "precond/blocks/structure.hpp"
#include "precond/blocks/subproblem.hpp"
#include "sparse/build.hpp"
#include "sparse/fill_estimate.hpp"
#include "sparse/find.hpp"
#include "sparse/fold.hpp"
#include "sparse/product.hpp"
#include "sparse/triple_product.hpp"

namespace rondo::detail {
namespace {

Selection checked_pressure(const Problem& problem, const Options& options) {
  Selection pressure = pressure_rows(problem);
  const GlobalIndex count = pressure.global_count();
  if (count > 0 && count < problem.traits->rows) return pressure;
  const char* const share = count == 0 ? "none" : "all";
  if (const auto field = problem.unknowns.pressure_field)
    refuse_blocks(options.path(), ": --pressure-field ", *field, " has ", share, " of the rows");
  refuse_blocks(
      options.path(), ": schur cannot tell the pressure, as ", share,
      " of the rows have a zero diagonal; give --pressure-field, with --fields or --block-size");
}

Selection all_but(const Operator& a, const Selection& chosen) {
  const GlobalIndex* const number = chosen.numbers.data();
  return select_if(a.worker(), a.rows(), [=] RONDO_HD(Index i) { return number[i] < 0; });
}

/// The pattern of [-D^-1 G; I], whose product with [B C] is L. The sources are the entries of G.
MappedMatrix elimination_pattern(const Matrix& matrix, const Selection& pressure) {
  const CsrView a = matrix.csr();
  const Ghosted<GlobalIndex> fetched = matrix.halo().fetch(pressure.numbers.data());
  const GhostedView<GlobalIndex> number = fetched.view();
  const auto write = [=] RONDO_HD(Index i, RowWriter & row) {
    if (number[i] >= 0) return row.add(number[i], -1);
    for (Offset k = a.offsets[i]; k < a.offsets[i + 1]; ++k) {
      if (number[a.columns[k]] >= 0) row.add(number[a.columns[k]], k);
    }
  };
  return build_rows(matrix.worker(), matrix.row_partition(), pressure.partition, write);
}

/// Whether F is viscosity alone: symmetric, and with no mass, so that most rows sum to zero.
bool is_viscous(const Subproblem& velocity) {
  if (!velocity.traits().nearly_symmetric) return false;
  const CsrView f = velocity.problem().a.matrix()->csr();
  const double* const weights = velocity.row_weights();
  Worker& worker = velocity.problem().a.worker();
  const GlobalIndex balanced = count_if(worker.queue(), f.rows, [=] RONDO_HD(Index i) {
    double total = 0;
    for (Offset k = f.offsets[i]; k < f.offsets[i + 1]; ++k) total += f.values[k];
    return std::fabs(total) * weights[i] < 1e-4;
  });
  return 2 * host_comm(worker).all_reduce(balanced, Operation::plus) > velocity.traits().rows;
}

/// Whether there are several fields, and none has an entry in the columns of another.
bool fields_are_apart(const Problem& problem) {
  const Matrix& matrix = *problem.a.matrix();
  const CsrView a = matrix.csr();
  const Ghosted<std::int32_t> fetched = matrix.halo().fetch(problem.unknowns.fields);
  const GhostedView<std::int32_t> field = fetched.view();
  const auto coupled = find_first(matrix.queue(), a.rows, [=] RONDO_HD(Index i) {
    bool is_coupled = false;
    for (Offset k = a.offsets[i]; k < a.offsets[i + 1]; ++k)
      is_coupled |= field[a.columns[k]] != field[i] && a.values[k] != 0;
    return is_coupled;
  });
  return problem.unknowns.field_count > 1 && host_comm(matrix.worker()).all(!coupled);
}

/// The weights of J = I - W F: one over a row's 1-norm, as far as its couplings oppose its
/// diagonal. Those of a mass matrix do not, and J would damp its smooth vectors.
void find_damping(const Matrix& matrix, const double* d_inverse, double* weights) {
  using Pair = Values<double, 2>;
  const double* const values = matrix.csr().values;
  fold_rows<Pair>(
      matrix, Plus{},
      [=] RONDO_HD(Index row, Offset k) {
        const double share = values[k] * d_inverse[row];
        return Pair{{std::fabs(share), std::fmax(-share, 0.0)}};
      },
      [=] RONDO_HD(Index row, const Pair& total) {
        weights[row] = d_inverse[row] * std::fmin(total[1], 1.0) / total[0];
      });
}

/// An unknown that occurs in many constraints couples them all in L.
void refuse_fill(const Pattern& r, const Pattern& a, const Pattern& p, const Options& options) {
  constexpr Offset kAlwaysAffordable = 1 << 20;
  const Offset nonzeros = estimate_nonzeros(r, a, p);
  if (nonzeros <= 8 * a.global_nonzeros() + kAlwaysAffordable) return;
  refuse_blocks(options.path(), ": C - B D^-1 G would have about ", nonzeros,
                " nonzeros, as some unknowns occur in very many constraints");
}

enum class Complement { diagonal, lsc, given };

// A user's matrix is as a rule a mass matrix, which knows nothing of convection.
Complement choose_complement(const Problem& problem, const Subproblem& velocity,
                             const Options& options) {
  const bool is_given = problem.unknowns.schur != nullptr;
  if (!options.text("complement")) {
    options.or_choose("complement", is_given && velocity.traits().nearly_symmetric ? "given"
                                    : is_viscous(velocity)                         ? "diagonal"
                                                                                   : "lsc");
  }
  const std::optional<std::string> name = options.text("complement");
  if (name == "given" && !is_given)
    refuse_blocks(options.path_of("complement"), ": 'given' needs --schur");
  return name == "given" ? Complement::given
         : name == "lsc" ? Complement::lsc
                         : Complement::diagonal;
}

class Schur : public Composite {
 public:
  Schur(const Problem& problem, const Options& options)
      : Composite(problem),
        a_(*problem.a.matrix()),
        given_(problem.unknowns.schur),
        p_(checked_pressure(problem, options)),
        u_(all_but(problem.a, p_)),
        f_(submatrix(a_, u_, u_)),
        g_(submatrix(a_, u_, p_)),
        restriction_(restriction_to(p_, a_)),
        elimination_(elimination_pattern(a_, p_)),
        velocity_(problem, f_.matrix),
        complement_(choose_complement(problem, velocity_, options)) {
    for (Buffer<double>* vector : {&d_inverse_, &bu_, &xu_}) *vector = vector_of(u_.count());
    for (Buffer<double>* vector : {&scaling_, &bp_, &xp_}) *vector = vector_of(p_.count());
    if (complement_ == Complement::lsc) damping_ = vector_of(u_.count());
    refuse_fill(restriction_, a_, elimination_.matrix, options);
    form_l();
    if (complement_ == Complement::lsc) {
      b_ = submatrix(a_, p_, u_);
      pressure_.emplace(problem, *l_.c);
    } else if (complement_ == Complement::given) {
      s_ = submatrix(*given_, p_, p_);
      take_given_values();
      pressure_.emplace(problem, s_->matrix, Subproblem::Symmetry::its_own);
      if (const GlobalIndex empty = pressure_->traits().inactive_rows; empty > 0)
        refuse_blocks("--schur has only zeros in ", empty, " of the pressure's rows");
    }
    if (pressure_) {
      pressure_->inherit_unknowns(problem, p_, false);
      pressure_part_ = &adopt(make_part(pressure_->problem(), options.part("pressure")));
    }
    // A viscous stress ties the components so closely that one pass takes twice the iterations of
    // three. The commutator's own error would hide that gain.
    velocity_.inherit_unknowns(problem, u_, true);
    const Options velocity = options.part("velocity");
    if (velocity.text("type") == "fields" && complement_ != Complement::lsc &&
        !fields_are_apart(velocity_.problem())) {
      velocity.or_choose("passes", "3");
    }
    velocity_part_ = &adopt(make_part(velocity_.problem(), velocity));
    worker().barrier();
  }

  void apply(const double* r, double* z) override {
    const Index* const at = u_.members.data();
    double* const bu = bu_.data();
    solve_for_pressure(r, z);
    product(g_.matrix, xp_.data(), [=] RONDO_HD(Index i, double gp) { bu[i] = r[at[i]] - gp; });
    velocity_part_->apply(bu, xu_.data());
    u_.scatter(queue(), xu_.data(), z);
  }

  /// Leaves it in both z and `xp_`.
  void solve_for_pressure(const double* r, double* z) {
    const Index* const at = p_.members.data();
    const double* const scaling = scaling_.data();
    double* const p = xp_.data();
    if (complement_ == Complement::diagonal) {
      return for_each(queue(), p_.count(),
                      [=] RONDO_HD(Index i) { z[at[i]] = p[i] = scaling[i] * r[at[i]]; });
    }
    p_.gather(queue(), r, bp_.data());
    pressure_part_->apply(bp_.data(), p);
    if (complement_ == Complement::given) return p_.scatter(queue(), p, z);

    const double* const d_inverse = d_inverse_.data();
    const double* const damping = damping_.data();
    double* const v = bu_.data();
    double* const w = xu_.data();
    product(g_.matrix, p, [=] RONDO_HD(Index i, double gp) { v[i] = d_inverse[i] * gp; });
    product(f_.matrix, v, [=] RONDO_HD(Index i, double fv) { w[i] = v[i] - damping[i] * fv; });
    product(f_.matrix, w, [=] RONDO_HD(Index i, double fw) { v[i] = d_inverse[i] * fw; });
    product(b_->matrix, v, StoreIn{bp_.data()});
    pressure_part_->apply(bp_.data(), p);
    for_each(queue(), p_.count(),
             [=] RONDO_HD(Index i) { z[at[i]] = p[i] = scaling[i] * r[at[i]] - p[i]; });
  }

  void update() override {
    f_.take_values(a_);
    g_.take_values(a_);
    velocity_.values_changed();
    form_l();
    if (b_) b_->take_values(a_);
    if (s_) take_given_values();
    if (pressure_) pressure_->values_changed();
    Operator::update();
  }

  /// Computes L, and the diagonal matrices.
  void form_l() {
    const CsrView a = a_.csr();
    const CsrView f = f_.matrix.csr();
    double* const d_inverse = d_inverse_.data();
    refuse(u_, "has a zero diagonal, but is not the pressure's; check --pressure-field",
           find_first(queue(), f.rows, [=] RONDO_HD(Index i) {
             return !std::isfinite(d_inverse[i] = 1 / diagonal_of(f, i));
           }));
    const GlobalIndex* const number = u_.numbers.data();
    const GlobalIndex first = f_.matrix.first_row();
    const Offset* const source = elimination_.sources.data();
    double* const weights = elimination_.matrix.values().data();
    for_each_entry(queue(), elimination_.matrix.csr(), [=] RONDO_HD(Index row, Offset k) {
      weights[k] = source[k] < 0 ? 1 : -d_inverse[number[row] - first] * a.values[source[k]];
    });
    l_.compute(restriction_, a_, elimination_.matrix);

    const CsrView l = l_.c->csr();
    const Index* const at = p_.members.data();
    const bool is_lsc = complement_ == Complement::lsc;
    if (is_lsc) find_damping(f_.matrix, d_inverse, damping_.data());
    double* const scaling = scaling_.data();
    refuse(p_, "is the pressure's, but has a zero diagonal in C - B D^-1 G; check --pressure-field",
           find_first(queue(), l.rows, [=] RONDO_HD(Index i) {
             const double inverse = 1 / diagonal_of(l, i);
             constexpr double kLeastShare = 0.25;
             const double of_c = diagonal_of(a, at[i]) * inverse;
             scaling[i] = inverse * (is_lsc ? std::fmax(of_c, kLeastShare) : 1);
             return !std::isfinite(inverse);
           }));
  }

  void take_given_values() {
    s_->take_values(*given_);
    const CsrView s = s_->matrix.csr();
    const double* const scaling = scaling_.data();
    const GlobalIndex opposed = count_if(
        queue(), s.rows, [=] RONDO_HD(Index i) { return diagonal_of(s, i) * scaling[i] < 0; });
    if (2 * host_comm(worker()).all_reduce(opposed, Operation::plus) > p_.global_count())
      s_->take_values(*given_, -1);
  }

 private:
  void refuse(const Selection& rows, const char* reason, std::optional<std::int64_t> culprit) {
    if (culprit) {
      const Index row = read_one(queue(), rows.members.data() + *culprit);
      refuse_blocks(row_name(first_row() + row), " ", reason);
    }
    worker().barrier();
  }

  Matrix& a_;
  const Matrix* given_;
  Selection p_, u_;
  MappedMatrix f_, g_;
  std::optional<MappedMatrix> b_, s_;
  Matrix restriction_;
  MappedMatrix elimination_;
  TripleProduct<double> l_;
  Subproblem velocity_;
  Complement complement_;
  std::optional<Subproblem> pressure_;
  Operator* velocity_part_ = nullptr;
  Operator* pressure_part_ = nullptr;
  Buffer<double> d_inverse_, damping_, bu_, xu_, bp_, xp_;
  Buffer<double> scaling_;  ///< diag(L)^-1; for the commutator, its share of that.
};

const Registration schur(
    {.name = "schur",
     .help = "Block triangular, for a saddle point",
     .keys = {Key::word("complement", "auto", {"diagonal", "lsc", "given"},
                        "What stands for the pressure's Schur complement"),
              Key::part("velocity", "fields", "For the block of all fields but the pressure"),
              Key::part("pressure", "amg", "For the Laplacian of lsc, or the user's complement")},
     .is = {.symmetric = false},
     .make = make_new<Schur>});

}  // namespace
}  // namespace rondo::detail
