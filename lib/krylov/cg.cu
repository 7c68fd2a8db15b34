// Preconditioned conjugate gradients (Hestenes and Stiefel, 1952).
//
// With a diagonal M, z = M^-1 r is stored in place of r, which follows from it. An iteration is
// then three kernels, which move 11n values and the matrix. The update of e waits for the next
// `turn`, where p is read anyway.
//
// With any other M, r.z is a sum of its own. A team then saves its third sum: the norm of the next
// r follows from products that travel with p.q. The iterates are the same.

#include "krylov/cg_scalars.hpp"

namespace rondo::detail {
namespace {

/// Stores q, and gives the terms of p.q, r.r, r.q, q.q and the scaled r.r.
struct ForeseeingTerms {
  struct Row {
    double p, r;
  };
  const double *p, *r;
  double* q;
  const Pass* pass;

  [[nodiscard]] RONDO_HD Row fetch(Index i) const { return {p[i], r[i]}; }
  RONDO_HD Sums<5> operator()(Index i, double ap, const Row& row) const {
    const double scaled = pass->scaled_square(i, row.r);
    q[i] = ap;
    return {{row.p * ap, row.r * row.r, row.r * ap, ap * ap, scaled}};
  }
};

/// As `Counting` does, it carries a request to stop.
struct Foresee {
  CgScalars* k;
  Pass* pass;

  [[nodiscard]] RONDO_HD bool flag() const { return pass->sees_stop(); }
  RONDO_HD void operator()(const Sums<6>& total) const {
    k->new_alpha(*pass, total[0]);
    if (pass->running == 0) return;
    if (total[5] != 0) return pass->stop();
    const double rr = total[1];
    const double step = k->alpha * (k->alpha * total[3]);
    const double next = rr - 2 * k->alpha * total[2] + step;
    const double noise = 10 * kRounding * (rr + step);
    const double bound = next < noise ? noise : next;
    pass->count(std::sqrt(bound), std::sqrt(total[4] * ratio(bound, rr)));
    if (next < noise) pass->end_in_rounding();
  }
};

class Cg : public KrylovMethod {
 public:
  explicit Cg(const System& system)
      : KrylovMethod(system),
        scalars_(system.queue(), 1),
        e_(take()),
        p_(take()),
        q_(take()),
        foresees_(!s_.fuses() && (s_.a.worker().team_size() > 1 || s_.sums.reproducible())) {}

  void step() override {
    if (!s_.fuses()) precondition();  // z = M^-1 r, rho = r.z
    turn();                           // e += alpha p, p = z + beta p
    if (foresees_) return multiply_and_advance();
    multiply();  // q = Ap, alpha = rho / p.q
    advance();   // r -= alpha q
  }

  void begin() override {
    double* const r = s_.r;
    double* const e = e_;
    double* const p = p_;
    CgScalars* const k = scalars_.data();
    Pass* const pass = s_.pass;
    const Scaling m = s_.scaling();
    sum<2>(
        s_.sums, s_.rows(),
        [=] RONDO_HD(Index i) {
          const double ri = r[i];
          const double zi = r[i] = m(i, ri);
          e[i] = 0;
          if (!pass->resumes) p[i] = 0;
          return Sums<2>{{ri * ri, ri * zi}};
        },
        [=] RONDO_HD(const Sums<2>& total) {
          k->begin(*pass);
          k->rho.set(total[1]);
          pass->begin(std::sqrt(total[0]));
        });
  }

  // z shares q's memory: q is not needed between `advance` and `multiply`.
  void precondition() { s_.m.apply_and_sum(s_.sums, s_.r, q_, &scalars_.data()->rho); }

  void turn() {
    const double* const z = s_.fuses() ? s_.r : q_;
    double* const e = e_;
    double* const p = p_;
    const CgScalars* const k = scalars_.data();
    for_each(s_.queue(), s_.rows(), [=] RONDO_HD(Index i) {
      const double next_e = e[i] + k->alpha * p[i];
      p[i] = z[i] + k->rho.ratio * p[i];
      e[i] = next_e;
    });
  }

  void multiply() {
    const double* const p = p_;
    double* const q = q_;
    CgScalars* const k = scalars_.data();
    Pass* const pass = s_.pass;
    product_sum<1>(
        s_.sums, s_.a, p,
        [=] RONDO_HD(Index i, double ap) {
          const double pq = p[i] * ap;
          q[i] = ap;
          return Sums<1>{{pq}};
        },
        [=] RONDO_HD(const Sums<1>& pq) { k->new_alpha(*pass, pq[0]); });
  }

  // With any other M, `m` is the identity, and `precondition` replaces this r.z.
  void advance() {
    double* const z = s_.r;
    const double* const q = q_;
    CgScalars* const k = scalars_.data();
    Pass* const pass = s_.pass;
    const Scaling m = s_.scaling();
    sum<3>(
        s_.sums, s_.rows(),
        [=] RONDO_HD(Index i) {
          const double zi = z[i] - k->alpha * m(i, q[i]);
          const double ri = m.undo(i, zi);
          const double scaled = pass->scaled_square(i, ri);
          z[i] = zi;
          return Sums<3>{{ri * ri, ri * zi, scaled}};
        },
        counting(pass, [=] RONDO_HD(const Sums<3>& total) {
          pass->count(std::sqrt(total[0]), std::sqrt(total[2]));
          k->rho.set(total[1]);
        }));
  }

  // The square of r - alpha q is expanded, which is exact but for rounding relative to this r. Its
  // scaled norm is taken to fall as its plain one does; the true residual has the last word.
  void multiply_and_advance() {
    const double* const p = p_;
    double* const q = q_;
    double* const r = s_.r;
    CgScalars* const k = scalars_.data();
    Pass* const pass = s_.pass;
    product_sum<5>(s_.sums, s_.a, p, ForeseeingTerms{p, r, q, pass}, Foresee{k, pass});
    for_each(s_.queue(), s_.rows(), [=] RONDO_HD(Index i) { r[i] -= k->alpha * q[i]; });
  }

  void end(double* x) override {
    const double* const e = e_;
    const double* const p = p_;
    const CgScalars* const k = scalars_.data();
    correct(s_, x, [=] RONDO_HD(Index i) { return k->alpha == 0 ? e[i] : e[i] + k->alpha * p[i]; });
  }

 private:
  Buffer<CgScalars> scalars_;
  double *e_, *p_, *q_;
  bool foresees_;  ///< Alone too, if its results must not depend on the team.
};

const Registration cg(krylov_part({.name = "cg",
                                   .help = "Conjugate gradients, for a symmetric definite matrix",
                                   .is = {.linear = false},
                                   .make_method = make_new_method<Cg>,
                                   .needs_symmetric = true}));

}  // namespace
}  // namespace rondo::detail
