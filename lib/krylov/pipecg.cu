// Pipelined CG (Ghysels and Vanroose, 2014, Algorithm 4): the one reduction of an iteration travels
// with the halo of its product.
//
// Its longer recurrences drift. So a pass ends after a fixed number of iterations, and the next one
// keeps p and recomputes all else from the true residual.

#include "krylov/correct.hpp"

namespace rondo::detail {
namespace {

constexpr int kIterationsBetweenReplacements = 100;

struct PipeCgScalars {
  double gamma, alpha, beta;
  OneSign of_m, of_a;
  int steps;

  RONDO_HD void next(Pass& pass, double ru, double wu) {
    beta = ratio(ru, gamma);
    const double curvature = wu - ratio(beta * ru, alpha);
    if (!of_m.admits(ru)) pass.restart(not_definite(ru));
    if (!of_a.admits(curvature)) pass.restart(not_definite(curvature));
    alpha = ratio(ru, curvature);
    gamma = ru;
  }
};

/// In the paper's names: u = M^-1 r, w = Au, m = M^-1 w, n = Am, and s, q, z the same of p.
struct PipeCgVectors {
  double *e, *r, *u, *w, *m, *n, *p, *s, *q, *z;
};

class PipeCg : public KrylovMethod {
 public:
  explicit PipeCg(const System& system)
      : KrylovMethod(system), scalars_(system.queue(), 1), v_{take(), system.r, take(), take(),
                                                              take(), take(),   take(), take(),
                                                              take(), take()} {}

  void begin() override {
    const PipeCgVectors v = v_;
    PipeCgScalars* const k = scalars_.data();
    Pass* const pass = s_.pass;
    const Scaling scaling = s_.scaling();
    for_each(s_.queue(), s_.rows(), [=] RONDO_HD(Index i) {
      v.e[i] = 0;
      if (!pass->resumes) v.p[i] = 0;
    });
    product(s_.a, v.p, StoreIn{v.s});
    s_.m.apply(v.s, v.q);
    product(s_.a, v.q, StoreIn{v.z});
    s_.m.apply(v.r, v.u);
    product(s_.a, v.u, StoreIn{v.w});
    sum_during_product(
        [=] RONDO_HD(Index i) {
          v.m[i] = scaling(i, v.w[i]);
          return Sums<4>{{v.r[i] * v.r[i], v.r[i] * v.u[i], v.w[i] * v.u[i], 0}};
        },
        [=] RONDO_HD(const Sums<4>& total) {
          if (!pass->resumes) *k = {};
          k->steps = 0;
          pass->begin(std::sqrt(total[0]));
          k->next(*pass, total[1], total[2]);
        });
  }

  void step() override {
    const PipeCgVectors v = v_;
    PipeCgScalars* const k = scalars_.data();
    Pass* const pass = s_.pass;
    const Scaling scaling = s_.scaling();
    sum_during_product(
        [=] RONDO_HD(Index i) {
          const double alpha = k->alpha;
          const double beta = k->beta;
          const double z = v.n[i] + beta * v.z[i];
          const double q = v.m[i] + beta * v.q[i];
          const double s = v.w[i] + beta * v.s[i];
          const double p = v.u[i] + beta * v.p[i];
          const double e = v.e[i] + alpha * p;
          const double r = v.r[i] - alpha * s;
          const double u = v.u[i] - alpha * q;
          const double w = v.w[i] - alpha * z;
          const double scaled = pass->scaled_square(i, r);
          v.m[i] = scaling(i, w);
          v.z[i] = z, v.q[i] = q, v.s[i] = s, v.p[i] = p;
          v.e[i] = e, v.r[i] = r, v.u[i] = u, v.w[i] = w;
          return Sums<4>{{r * r, r * u, w * u, scaled}};
        },
        counting(pass, [=] RONDO_HD(const Sums<4>& total) {
          pass->count(std::sqrt(total[0]), std::sqrt(total[3]));
          if (++k->steps == kIterationsBetweenReplacements) pass->end_cycle();
          if (pass->running != 0) k->next(*pass, total[1], total[2]);
        }));
  }

  void end(double* x) override {
    const double* const e = v_.e;
    correct(s_, x, [=] RONDO_HD(Index i) { return e[i]; });
  }

 private:
  template <class Body, class Then>
  void sum_during_product(Body body, Then then) {
    sum_during<4>(s_.sums, s_.rows(), body, then, [&](const Along& reduction) {
      if (!s_.fuses()) s_.m.apply(v_.w, v_.m);
      product(s_.a, v_.m, StoreIn{v_.n}, reduction);
    });
  }

  Buffer<PipeCgScalars> scalars_;
  PipeCgVectors v_;
};

const Registration pipecg(krylov_part({.name = "pipecg",
                                       .help = "CG with one reduction an iteration",
                                       .is = {.linear = false},
                                       .make_method = make_new_method<PipeCg>,
                                       .needs_symmetric = true}));

}  // namespace
}  // namespace rondo::detail
