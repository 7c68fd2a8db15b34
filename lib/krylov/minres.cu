// MINRES (Paige and Saunders, 1975), with a definite M. A negative one is taken as its negative.
//
// It minimises the residual in the norm of M^-1, but the tolerance is on the 2-norm. So r is
// carried along by its own recurrence (Choi, 2006): r = s^2 r - phi_bar c v, with the next Lanczos
// vector v.

#include "krylov/correct.hpp"

namespace rondo::detail {
namespace {

struct MinresScalars {
  double alpha, beta, beta_before;
  double sign;                           // Of M.
  double c, s, delta_bar, epsilon_next;  // What the last rotation leaves for the next column.
  double epsilon, delta, gamma, phi, phi_bar, towards_next;

  /// With beta^2 of the next Lanczos vector: the next column of the QR factorisation.
  RONDO_HD void rotate(Pass& pass, double beta_squared) {
    if (!(beta_squared >= 0)) pass.fail(not_definite(beta_squared));
    beta_before = beta;
    beta = std::sqrt(std::fmax(beta_squared, 0.0));
    epsilon = epsilon_next;
    delta = c * delta_bar + s * alpha;
    const double gamma_bar = s * delta_bar - c * alpha;
    epsilon_next = s * beta;
    delta_bar = -c * beta;
    gamma = std::hypot(gamma_bar, beta);
    if (gamma == 0) pass.fail(Status::breakdown);
    c = ratio(gamma_bar, gamma);
    s = ratio(beta, gamma);
    towards_next = c * ratio(phi_bar, gamma);
    phi = c * phi_bar;
    phi_bar *= s;
  }
};

/// `last` and `before` are Lanczos vectors times their beta, y = M^-1 last, and v is the y before.
struct MinresVectors {
  double *e, *r, *last, *before, *y, *v, *w, *w_before;
};

class Minres : public KrylovMethod {
 public:
  explicit Minres(const System& system)
      : KrylovMethod(system), scalars_(system.queue(), 1), v_{take(), system.r, take(), take(),
                                                              take(), take(),   take(), take()} {}

  void step() override {
    multiply();       // t = Av - beta (the vector before), alpha = v.t
    orthogonalize();  // t -= alpha (the last vector), y = M^-1 t, beta^2 = t.y
    advance();        // w = (v - delta w - epsilon w_before) / gamma, e += phi w
  }

  void begin() override {
    const MinresVectors v = v_;
    MinresScalars* const k = scalars_.data();
    Pass* const pass = s_.pass;
    s_.m.apply(v.r, v.v);
    sum<2>(
        s_.sums, s_.rows(),
        [=] RONDO_HD(Index i) {
          const double r = v.r[i];
          const double y = v.v[i];
          v.e[i] = 0;
          if (!pass->resumes) v.last[i] = r, v.y[i] = y, v.before[i] = v.w[i] = v.w_before[i] = 0;
          return Sums<2>{{r * r, r * y}};
        },
        [=] RONDO_HD(const Sums<2>& total) {
          pass->begin(std::sqrt(total[0]));
          if (!(std::fabs(total[1]) > 0)) pass->fail(not_definite(total[1]));
          if (pass->resumes) return;
          *k = {};
          k->sign = std::copysign(1.0, total[1]);
          k->c = -1;
          k->beta = k->phi_bar = std::sqrt(std::fabs(total[1]));
        });
  }

  void multiply() {
    const MinresVectors v = v_;
    MinresScalars* const k = scalars_.data();
    product_sum<1>(
        s_.sums, s_.a, v.y,
        [=] RONDO_HD(Index i, double ay) {
          const double t =
              ratio(ay, k->sign * k->beta) - ratio(k->beta, k->beta_before) * v.before[i];
          v.before[i] = t;
          return Sums<1>{{v.y[i] * t}};
        },
        [=] RONDO_HD(const Sums<1>& yt) { k->alpha = ratio(yt[0], k->sign * k->beta); });
  }

  void orthogonalize() {
    const MinresVectors v = v_;
    MinresScalars* const k = scalars_.data();
    Pass* const pass = s_.pass;
    const Scaling m = s_.scaling();
    const auto next_vector = [=] RONDO_HD(Index i) {
      const double last = v.last[i];
      const double t = v.before[i] - ratio(k->alpha, k->beta) * last;
      const double y = m(i, t);
      v.v[i] = ratio(v.y[i], k->sign * k->beta);
      v.before[i] = last, v.last[i] = t, v.y[i] = y;
      return Sums<1>{{t * y}};
    };
    const auto rotate = [=] RONDO_HD(const Sums<1>& ty) { k->rotate(*pass, k->sign * ty[0]); };
    if (s_.fuses()) return sum<1>(s_.sums, s_.rows(), next_vector, rotate);
    for_each(s_.queue(), s_.rows(), next_vector);
    s_.m.apply(v.last, v.y);
    sum<1>(
        s_.sums, s_.rows(), [=] RONDO_HD(Index i) { return Sums<1>{{v.last[i] * v.y[i]}}; },
        rotate);
  }

  void advance() {
    const MinresVectors v = v_;
    const MinresScalars* const k = scalars_.data();
    Pass* const pass = s_.pass;
    sum<2>(
        s_.sums, s_.rows(),
        [=] RONDO_HD(Index i) {
          const double last_w = v.w[i];
          const double w = ratio(v.v[i] - k->delta * last_w - k->epsilon * v.w_before[i], k->gamma);
          const double e = v.e[i] + k->phi * w;
          const double r = k->s * k->s * v.r[i] - k->towards_next * v.last[i];
          const double scaled = pass->scaled_square(i, r);
          v.w_before[i] = last_w, v.w[i] = w, v.e[i] = e, v.r[i] = r;
          return Sums<2>{{r * r, scaled}};
        },
        counting(pass, [=] RONDO_HD(const Sums<2>& total) {
          pass->count(std::sqrt(total[0]), std::sqrt(total[1]));
        }));
  }

  void end(double* x) override {
    const double* const e = v_.e;
    correct(s_, x, [=] RONDO_HD(Index i) { return e[i]; });
  }

 private:
  Buffer<MinresScalars> scalars_;
  MinresVectors v_;
};

const Registration minres(krylov_part({.name = "minres",
                                       .help = "MINRES, for a symmetric matrix",
                                       .is = {.linear = false},
                                       .make_method = make_new_method<Minres>,
                                       .needs_symmetric = true,
                                       .needs_definite = true}));

}  // namespace
}  // namespace rondo::detail
