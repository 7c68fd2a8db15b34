#include <cmath>

#include "petsc/program.hpp"

using namespace rondo;
using namespace rondo::test;

TEST_CASE("PC: it is one linear map, with a transpose") {
  const std::string precond = GENERATE("auto", "jacobi", "ilu", "chebyshev");
  const double wind = GENERATE(0.0, 1.0);
  CAPTURE(precond, wind);
  const Program program("-pc_type rondo -rondo_precond " + precond);
  const Problem problem(matrix_of({.wind = wind}));
  const auto mapped = [&](const Owned<Vec>& r, auto apply) {
    Owned<Vec> z = waves_for(problem.a.get(), 5);
    ok(apply(problem.pc(), r.get(), z.get()));
    return z;
  };
  const Owned<Vec> u = waves_for(problem.a.get(), 1);
  const Owned<Vec> v = waves_for(problem.a.get(), 2);
  const Owned<Vec> mu = mapped(u, PCApply);
  double one_way = 0;
  double other_way = 0;
  ok(VecDot(v.get(), mu.get(), &one_way));
  ok(VecDot(u.get(), mapped(v, PCApplyTranspose).get(), &other_way));
  CHECK(one_way == Approx(other_way).epsilon(1e-11));

  ok(VecAXPY(u.get(), 0.3, v.get()));
  ok(VecAXPBYPCZ(mu.get(), 0.3, -1, 1, mapped(v, PCApply).get(), mapped(u, PCApply).get()));
  CHECK(norm_of(mu.get()) < 1e-13 * norm_of(mapped(u, PCApply).get()));
}

TEST_CASE("PC: every method is right, also far below single precision") {
  const std::string method = GENERATE("gmres", "cg", "minres", "bcgs", "bicg", "richardson");
  CAPTURE(method);
  const Program program("-pc_type rondo -ksp_rtol 1e-12 -ksp_type " + method);
  Problem problem(matrix_of({.wind = method.starts_with("b") ? 1.0 : 0.0}));
  CHECK(problem.solve() < 1e-10);
  CHECK(problem.reason() == KSP_CONVERGED_RTOL);
  CHECK(problem.iterations() < 45);
  CHECK(problem.shows("preconditioner: amg"));
}

TEST_CASE("PC: a saddle point gets blocks, and under MINRES a definite map") {
  const std::string method = GENERATE("gmres", "minres");
  const Program program("-pc_type rondo -ksp_rtol 1e-10 -ksp_type " + method);
  Problem problem(saddle_point_of({}));
  CHECK(problem.solve() < 1e-7);
  CHECK(problem.reason() == KSP_CONVERGED_RTOL);
  CHECK(problem.shows("given: fields"));
  CHECK(problem.shows("preconditioner: schur") == (method == "gmres"));
}

TEST_CASE("PC: inside fieldsplit, each split reads the options of its prefix") {
  const Program program(
      "-my_pc_type fieldsplit -my_ksp_rtol 1e-10 -my_fieldsplit_pc_type rondo "
      "-my_fieldsplit_rondo_precond_coarse_rows 17 -my_fieldsplit_1_rondo_reproducible "
      "-my_fieldsplit_0_rondo_precond.smoother.type ilu -rondo_precond none");
  Problem problem(matrix_of({.block_size = 2}), "my_");
  CHECK(problem.solve() < 1e-8);
  CHECK(problem.shows("option precond.coarse-rows = 17"));
  CHECK(problem.shows("option precond.smoother.type = ilu"));
  CHECK(problem.shows("option reproducible = true"));
  CHECK_FALSE(problem.shows("preconditioner: none"));
}

TEST_CASE("PC: bad options are named, and new ones are taken") {
  const Program program("-pc_type rondo");
  Problem problem(matrix_of({}));
  const auto error_with = [&](const char* name, const char* value) {
    ok(PetscOptionsSetValue(nullptr, name, value));
    std::string error = program.error_in(PCSetFromOptions(problem.pc()));
    ok(PetscOptionsClearValue(nullptr, name));
    return error;
  };
  CHECK(contains(error_with("-rondo_amg_sweep", "2"), "-rondo_amg_sweep: there is no option"));
  CHECK(contains(error_with("-rondo_precond_smoothr", "ilu"), "smoother"));
  CHECK(contains(error_with("-rondo_precond", "gamg"), "'gamg'"));
  problem.solve();
  CHECK(error_with("-rondo_precond", "jacobi").empty());
  problem.solve();
  CHECK(problem.shows("preconditioner: jacobi"));
  CHECK(error_with("-rondo_precond", "cg").empty());
  CHECK(contains(program.error_in(PCApply(problem.pc(), problem.b.get(), problem.x.get())),
                 "no fixed linear map"));
}

TEST_CASE("PC: multigrid is set up afresh once new values have cost iterations") {
  const Program program("-pc_type rondo -ksp_type cg -ksp_rtol 1e-8");
  Problem problem(matrix_of({.side = 40}));
  problem.solve();
  ok(MatScale(problem.a.get(), 2));
  problem.solve();
  ok(MatShift(problem.a.get(), 1e-3));
  problem.solve();
  CHECK(problem.shows("from 1 full set-up"));

  const Owned<Vec> r = zeros_for(problem.a.get());
  for (int k = 0; k < 30; ++k) ok(PCApply(problem.pc(), problem.b.get(), r.get()));
  ok(MatShift(problem.a.get(), 1e-3));
  CHECK(problem.solve() < 1e-6);
  CHECK(problem.shows("from 2 full set-up"));
}
