// Preconditioned conjugate gradients (Hestenes and Stiefel, 1952).
//
// With a diagonal M, z = M^-1 r is stored in place of r, which follows from it. An iteration is
// then three kernels, which move 11n values and the matrix. The update of e waits for the next
// `turn`, where p is read anyway.

#include "krylov/cg_scalars.hpp"

namespace rondo::detail {
namespace {

class Cg : public KrylovMethod {
 public:
  explicit Cg(const System& system)
      : KrylovMethod(system), scalars_(system.queue(), 1), e_(take()), p_(take()), q_(take()) {}

  void step() override {
    if (!s_.fuses()) precondition();  // z = M^-1 r, rho = r.z
    turn();                           // e += alpha p, p = z + beta p
    multiply();                       // q = Ap, alpha = rho / p.q
    advance();                        // r -= alpha q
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
          e[i] = p[i] = 0;
          return Sums<2>{{ri * ri, ri * zi}};
        },
        [=] RONDO_HD(const Sums<2>& total) {
          *k = {};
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

  void end(double* x) override {
    const double* const e = e_;
    const double* const p = p_;
    const CgScalars* const k = scalars_.data();
    correct(s_, x, [=] RONDO_HD(Index i) { return k->alpha == 0 ? e[i] : e[i] + k->alpha * p[i]; });
  }

 private:
  Buffer<CgScalars> scalars_;
  double *e_, *p_, *q_;
};

const Registration cg(krylov_part({.name = "cg",
                                   .help = "Conjugate gradients, for a symmetric definite matrix",
                                   .is = {.linear = false},
                                   .make_method = make_new_method<Cg>,
                                   .needs_symmetric = true}));

}  // namespace
}  // namespace rondo::detail
