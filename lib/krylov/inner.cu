// A Krylov method as a part of another solver. It takes a fixed number of steps from y = 0, so it
// needs no conditional node, and runs under NCCL too. A breakdown, or a residual that is down to
// rounding, closes the gate on the steps that are left.

#include <algorithm>

#include "krylov/correct.hpp"

namespace rondo::detail {
namespace {

/// The longest cycle of any method.
constexpr int kMostSteps = 100;

class InnerSolver : public Operator {
 public:
  InnerSolver(const Problem& problem, const Options& options)
      : Operator(problem.a.worker(), problem.a.partition()),
        limits_{.max_iterations = options.count("max-iters").value_or(1),
                .patience = kMostSteps,
                .row_spread = INFINITY,
                .fixed = type_of(options).is.linear},
        sums_(worker(), problem.sums.reproducible()),
        pass_(queue(), 1),
        r_(queue(), rows()) {
    queue().zero(pass_);
    Operator& m = adopt(make_preconditioner(problem, options, options.part("precond")));
    method_ = type_of(options).make_method({problem.a, m, sums_, pass_.data(), r_.data()}, options);
    worker().barrier();
  }

  void apply(const double* b, double* y) override {
    Pass* const pass = pass_.data();
    double* const r = r_.data();
    const Index n = rows();
    const Limits limits = limits_;
    for_each(queue(), std::max(n, 1), [=] RONDO_HD(Index i) {
      if (i == 0) (*pass = Pass()).limits = limits;
      if (i < n) r[i] = b[i], y[i] = 0;
    });
    method_->begin();
    only_if(queue(), &pass->running, [&] {
      for (int step = 0; step < limits.max_iterations; ++step) method_->step();
    });
    method_->end(y);
  }

 private:
  Limits limits_;
  SumWorkspace sums_;  ///< Its own, as a sum of the method above may be on its way.
  Buffer<Pass> pass_;
  Buffer<double> r_;
  std::unique_ptr<KrylovMethod> method_;
};

}  // namespace

PartType krylov_part(PartType type) {
  type.keys.push_back(Key::count("max-iters", "5", kMostSteps, "Its steps, as an inner method"));
  type.keys.push_back(Key::part("precond", "none", "Its preconditioner"));
  type.needs_matrix = false;
  type.make = make_new<InnerSolver>;
  return type;
}

}  // namespace rondo::detail
