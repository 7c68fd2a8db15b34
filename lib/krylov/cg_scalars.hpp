#pragma once

#include "krylov/correct.hpp"

namespace rondo::detail {

struct CgScalars {
  Rho rho;  ///< Its ratio is beta.
  double alpha;
  OneSign of_m, of_a;

  RONDO_HD void begin(const Pass& pass) {
    if (!pass.resumes) *this = {};
    alpha = 0;
  }

  RONDO_HD void new_alpha(Pass& pass, double pq) {
    if (!of_m.admits(rho.now)) pass.fail(not_definite(rho.now));
    const bool definite = of_a.admits(pq);
    if (!definite) pass.fail(not_definite(pq));
    alpha = definite && pass.running != 0 ? rho.now / pq : 0;
    rho.before = rho.now;
    if (pass.watch.done < static_cast<std::int64_t>(pass.monitor.steps.size()))
      pass.monitor.steps[pass.watch.done] = {alpha, rho.ratio};
  }
};

}  // namespace rondo::detail
