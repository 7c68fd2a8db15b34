// Richardson's iteration, x += w M^-1 (b - Ax): the preconditioner as a solver by itself.

#include "krylov/correct.hpp"

namespace rondo::detail {
namespace {

class Richardson : public KrylovMethod {
 public:
  Richardson(const System& system, const Options& options)
      : KrylovMethod(system),
        damping_(options.number("damping").value_or(1)),
        e_(take()),
        z_(take()) {}

  void begin() override {
    const double* const r = s_.r;
    double* const e = e_;
    Pass* const pass = s_.pass;
    sum<1>(
        s_.sums, s_.rows(),
        [=] RONDO_HD(Index i) {
          e[i] = 0;
          return Sums<1>{{r[i] * r[i]}};
        },
        [=] RONDO_HD(const Sums<1>& rr) { pass->begin(std::sqrt(rr[0])); });
  }

  void step() override {
    double* const r = s_.r;
    double* const e = e_;
    const double* const z = z_;
    const double w = damping_;
    Pass* const pass = s_.pass;
    s_.m.apply(r, z_);
    product_sum<2>(
        s_.sums, s_.a, z,
        [=] RONDO_HD(Index i, double az) {
          const double ri = r[i] -= w * az;
          e[i] += w * z[i];
          return Sums<2>{{ri * ri, pass->scaled_square(i, ri)}};
        },
        counting(pass, [=] RONDO_HD(const Sums<2>& total) {
          pass->count(std::sqrt(total[0]), std::sqrt(total[1]));
        }));
  }

  void end(double* x) override {
    const double* const e = e_;
    correct(s_, x, [=] RONDO_HD(Index i) { return e[i]; });
  }

 private:
  double damping_;
  double *e_, *z_;
};

const Registration richardson(krylov_part({.name = "richardson",
                                           .help = "The preconditioner as a solver by itself",
                                           .keys = {Key::number("damping", "1", 2,
                                                                "The factor of each correction")},
                                           .make_method = make_new_method<Richardson>}));

}  // namespace
}  // namespace rondo::detail
