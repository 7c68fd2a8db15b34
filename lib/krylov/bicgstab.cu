// BiCGStab (van der Vorst, 1992), preconditioned on the right. After a breakdown the next pass
// starts with a new shadow residual.
//
// With a diagonal M an iteration is five kernels, which move 25n values and the matrix twice.

#include "krylov/correct.hpp"

namespace rondo::detail {
namespace {

struct BiCgStabScalars {
  double rho, alpha, beta, omega;
};

/// s takes the place of r. A hat is M^-1.
struct BiCgStabVectors {
  double *e, *r, *shadow, *p, *p_hat, *v, *s_hat, *t;
};

class BiCgStab : public KrylovMethod {
 public:
  explicit BiCgStab(const System& system)
      : KrylovMethod(system), scalars_(system.queue(), 1), v_{take(), system.r, take(), take(),
                                                              take(), take(),   take(), take()} {}

  void step() override {
    turn();       // p = r + beta (p - omega v)
    descend();    // v = A p^, alpha = rho / shadow.v
    half_step();  // s = r - alpha v
    stabilize();  // t = A s^, omega = t.s / t.t
    advance();    // e += alpha p^ + omega s^, r = s - omega t, rho = shadow.r
  }

  void begin() override {
    const BiCgStabVectors v = v_;
    BiCgStabScalars* const k = scalars_.data();
    Pass* const pass = s_.pass;
    sum<1>(
        s_.sums, s_.rows(),
        [=] RONDO_HD(Index i) {
          const double r = v.r[i];
          v.e[i] = 0;
          if (!pass->resumes) v.shadow[i] = r, v.p[i] = v.v[i] = 0;
          return Sums<1>{{r * r}};
        },
        [=] RONDO_HD(const Sums<1>& rr) {
          if (!pass->resumes) *k = {rr[0], 0, 0, 0};
          pass->begin(std::sqrt(rr[0]));
        });
  }

  void turn() {
    const BiCgStabVectors v = v_;
    const BiCgStabScalars* const k = scalars_.data();
    const Scaling m = s_.scaling();
    const bool fused = s_.fuses();
    for_each(s_.queue(), s_.rows(), [=] RONDO_HD(Index i) {
      const double p = v.r[i] + k->beta * (v.p[i] - k->omega * v.v[i]);
      if (fused) v.p_hat[i] = m(i, p);
      v.p[i] = p;
    });
    if (!fused) s_.m.apply(v.p, v.p_hat);
  }

  void descend() {
    const BiCgStabVectors v = v_;
    BiCgStabScalars* const k = scalars_.data();
    Pass* const pass = s_.pass;
    product_sum<1>(
        s_.sums, s_.a, v.p_hat,
        [=] RONDO_HD(Index i, double ap) {
          const double term = v.shadow[i] * ap;
          v.v[i] = ap;
          return Sums<1>{{term}};
        },
        [=] RONDO_HD(const Sums<1>& total) {
          if (total[0] == 0) pass->restart(Status::breakdown);
          if (!std::isfinite(total[0])) pass->fail(Status::not_finite);
          k->alpha = ratio(k->rho, total[0]);
        });
  }

  void half_step() {
    const BiCgStabVectors v = v_;
    const BiCgStabScalars* const k = scalars_.data();
    const Scaling m = s_.scaling();
    const bool fused = s_.fuses();
    for_each(s_.queue(), s_.rows(), [=] RONDO_HD(Index i) {
      const double s = v.r[i] - k->alpha * v.v[i];
      if (fused) v.s_hat[i] = m(i, s);
      v.r[i] = s;
    });
    if (!fused) s_.m.apply(v.r, v.s_hat);
  }

  void stabilize() {
    const BiCgStabVectors v = v_;
    BiCgStabScalars* const k = scalars_.data();
    product_sum<2>(
        s_.sums, s_.a, v.s_hat,
        [=] RONDO_HD(Index i, double t) {
          const double ts = t * v.r[i];
          v.t[i] = t;
          return Sums<2>{{ts, t * t}};
        },
        [=] RONDO_HD(const Sums<2>& total) { k->omega = ratio(total[0], total[1]); });
  }

  void advance() {
    const BiCgStabVectors v = v_;
    BiCgStabScalars* const k = scalars_.data();
    Pass* const pass = s_.pass;
    sum<3>(
        s_.sums, s_.rows(),
        [=] RONDO_HD(Index i) {
          const double e = v.e[i] + k->alpha * v.p_hat[i] + k->omega * v.s_hat[i];
          const double r = v.r[i] - k->omega * v.t[i];
          const double rho = v.shadow[i] * r;
          const double scaled = pass->scaled_square(i, r);
          v.e[i] = e, v.r[i] = r;
          return Sums<3>{{r * r, rho, scaled}};
        },
        counting(pass, [=] RONDO_HD(const Sums<3>& total) {
          pass->count(std::sqrt(total[0]), std::sqrt(total[2]));
          if (total[1] == 0 || k->omega == 0) pass->restart(Status::breakdown);
          k->beta = ratio(total[1], k->rho) * ratio(k->alpha, k->omega);
          k->rho = total[1];
        }));
  }

  void end(double* x) override {
    const double* const e = v_.e;
    correct(s_, x, [=] RONDO_HD(Index i) { return e[i]; });
  }

 private:
  Buffer<BiCgStabScalars> scalars_;
  BiCgStabVectors v_;
};

const Registration bicgstab(krylov_part({.name = "bicgstab",
                                         .help = "BiCGStab, for any matrix",
                                         .is = {.linear = false},
                                         .make_method = make_new_method<BiCgStab>}));

}  // namespace
}  // namespace rondo::detail
