// The solver as the preconditioner of a user's method.

#include <numeric>

#include "support/catch.hpp"
#include "support/system.hpp"
#include "support/team.hpp"

using namespace rondo;
using namespace rondo::test;

TEST_CASE("the transposed preconditioner is the transpose, also for new values", "[transpose]") {
  const Precond precond = GENERATE(Precond::jacobi, Precond::ilu, Precond::amg);
  CAPTURE(to_string(precond));
  const auto windy = [](double wind) {
    Sparse a = grid(16, wind);
    for (auto& [column, value] : a[5]) value = -value;  // Multigrid negates this row.
    return Share(a);
  };
  const Share share = windy(1);
  Solver solver(team(), share.rows(),
                {.precond = precond, .amg = {.precision = AmgPrecision::double_}});
  const Vector u = sines(256);
  const Vector v(u.rbegin(), u.rend());
  for (const double wind : {1.0, 1.5}) {
    if (wind != 1) solver.update_values(windy(wind).values.data());
    Vector mu = share.of(u);
    Vector mv = share.of(v);
    solver.apply_transposed_preconditioner(mv.data(), mv.data());
    solver.apply_preconditioner(mu.data(), mu.data());
    CHECK(std::inner_product(v.begin(), v.end(), gather(mu).begin(), 0.0) ==
          Approx(std::inner_product(u.begin(), u.end(), gather(mv).begin(), 0.0)).epsilon(1e-10));
  }
}

TEST_CASE("a solver that only preconditions is linear to double precision") {
  const Sparse a = GENERATE(grid(20), saddle_point(20));
  const Share share(a);
  Solver solver(team(), share.rows(), {.only_preconditions = true});
  Vector once = share.of(sines(a.size()));
  Vector thrice = scaled(once, 3);
  for (Vector* r : {&once, &thrice}) solver.apply_preconditioner(r->data(), r->data());
  CHECK(relative_error(gather(thrice), scaled(gather(once), 3)) < 1e-12);
}

TEST_CASE("a solver that only preconditions starts with the sturdiest choice", "[auto]") {
  const Share share(grid(6));
  for (const bool only : {false, true}) {
    const Solver solver(team(), share.rows(), {.expected_solves = 1, .only_preconditions = only});
    CHECK((solver.memory().precond == Precond::amg) == only);
  }
}
