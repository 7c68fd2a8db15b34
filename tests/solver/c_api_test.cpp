#include <cmath>
#include <limits>
#include <memory>

#include "rondo.h"
#include "rondo/runtime/buffer.hpp"
#include "support/catch.hpp"
#include "support/expect.hpp"
#include "support/system.hpp"
#include "support/team.hpp"

using namespace rondo;
using namespace rondo::test;

namespace {

/// A solver with the tests' backend, devices and transport.
class CSolver {
 public:
  CSolver() {
    REQUIRE(rondo_create(MPI_COMM_WORLD, &solver_) == RONDO_OK);
    const TeamOptions options = team_options();
    set("backend", to_string(*options.backend));
    set("remember", "0");  // The tests solve for one b again and again.
    set("devices", std::to_string(options.devices).c_str());
    set("transport", options.transport ? to_string(*options.transport) : "auto");
  }
  ~CSolver() { rondo_destroy(solver_); }
  CSolver(const CSolver&) = delete;
  CSolver& operator=(const CSolver&) = delete;
  operator rondo_solver*() const { return solver_; }

  void set(const char* key, const char* value) {
    REQUIRE(rondo_set_option(solver_, key, value) == RONDO_OK);
  }

  int take(const Share& share, int base = 0) {
    return rondo_set_matrix(solver_, share.count, share.offsets.data(), 4, share.columns.data(), 8,
                            share.values.data(), base);
  }

  Vector solve(const Share& share, const Vector& b, int code = RONDO_OK) {
    Vector x(share.count);
    REQUIRE(rondo_solve(solver_, share.of(b).data(), x.data()) == code);
    return gather(x);
  }

  double number(const char* key) {
    double value = -1;
    REQUIRE(rondo_report_number(solver_, key, &value) == RONDO_OK);
    return value;
  }

  std::string text(const char* key) {
    const char* value = nullptr;
    REQUIRE(rondo_report_text(solver_, key, &value) == RONDO_OK);
    return value;
  }

 private:
  rondo_solver* solver_ = nullptr;
};

bool is_last() { return team().rank() == team().info().ranks - 1; }

bool refused(int code, const std::string& why) {
  UNSCOPED_INFO(rondo_message());
  return code == RONDO_BAD_INPUT && contains(rondo_message(), why);
}

template <class To, class From>
std::vector<To> shifted(const std::vector<From>& indices, int base) {
  std::vector<To> result(indices.begin(), indices.end());
  for (To& index : result) index += base;
  return result;
}

/// Gives the rows and the vectors as arrays of the tests' device, or of the host.
template <class Offset, class Column>
Vector solve_as(CSolver& solver, const Share& share, const Vector& b, int base, bool on_device) {
  Queue host(Device::host());
  const bool one_gpu = devices() == 1 || team().info().gpus == 1;  // Else a block has no one home.
  Queue& queue = on_device && one_gpu ? team().worker(0).queue() : host;
  const Buffer<Offset> offsets(queue, shifted<Offset>(share.offsets, base));
  const Buffer<Column> columns(queue, shifted<Column>(share.columns, base));
  const Buffer<double> values(queue, share.values), own_b(queue, share.of(b));
  Buffer<double> x(queue, Vector(share.count));
  queue.synchronize();
  REQUIRE(rondo_set_matrix(solver, share.count, offsets.data(), sizeof(Offset), columns.data(),
                           sizeof(Column), values.data(), base) == RONDO_OK);
  REQUIRE(rondo_solve(solver, own_b.data(), x.data()) == RONDO_OK);
  return gather(queue.read(x));
}

}  // namespace

TEST_CASE("C: each base, width, order and place of the arrays gives the C++ API's bits") {
  const Sparse a = grid(7, 2);
  const Vector b = sines(a.size());
  const Vector expected = solve(a, b).x;
  Share share(a);
  CSolver solver;
  for (const bool on_device : {true, false}) {
    for (const int base : {0, 1}) {
      CHECK(solve_as<std::int32_t, std::int32_t>(solver, share, b, base, on_device) == expected);
      CHECK(solve_as<std::int32_t, std::int64_t>(solver, share, b, base, on_device) == expected);
      CHECK(solve_as<std::int64_t, std::int32_t>(solver, share, b, base, on_device) == expected);
      CHECK(solve_as<std::int64_t, std::int64_t>(solver, share, b, base, on_device) == expected);
    }
    std::swap(share.columns[0], share.columns[1]);
    std::swap(share.values[0], share.values[1]);
  }
}

TEST_CASE("C: options and new values take effect, and the report tells of them") {
  const Sparse a = grid(20);
  const Vector b = sines(a.size());
  const Share share(a);
  CSolver solver;
  solver.set("method", "gmres");
  solver.set("precond", "amg");
  REQUIRE(solver.take(share) == RONDO_OK);
  const Vector x = solver.solve(share, b);
  CHECK(std::abs(solver.number("relative_residual") / relative_residual(a, b, x) - 1) < 1e-3);
  CHECK((solver.text("method") == "gmres" && solver.text("preconditioner") == "amg"));
  CHECK((solver.number("rows") == 400 && solver.number("amg.levels") > 1));
  CHECK(solver.number("workers") == team().info().workers);
  CHECK(solver.text("backend") == to_string(team().info().backend));

  solver.set("rtol", "1e-12");
  REQUIRE(rondo_update_values(solver, scaled(share.values, 2).data()) == RONDO_OK);
  CHECK(relative_residual(scaled(a, 2), b, solver.solve(share, b)) < 1.1e-12);
  CHECK(solver.text("reused") == "pattern");

  solver.set("max-iters", "2");
  solver.solve(share, b, RONDO_NOT_CONVERGED);
  CHECK((solver.text("status") == "max_iterations" && solver.number("iterations") == 2));
  Vector guess(share.count);
  rondo_solve(solver, share.of(b).data(), guess.data());
  CHECK(contains(rondo_message(), "max_iterations after 2 iterations"));

  double number = 0;
  const char* text = nullptr;
  CHECK(refused(rondo_report_number(solver, "iters_ions", &number), "mean iterations?"));
  CHECK(refused(rondo_report_number(solver, "status", &number), "is a text"));
  CHECK(refused(rondo_report_text(solver, "rows", &text), "is a number"));
  CHECK(refused(rondo_report_text(solver, "status", nullptr), "null pointer"));
  CHECK(refused(rondo_set_option(solver, "block-size", "2"), "before the first matrix"));
  CHECK(refused(rondo_set_option(solver, "nullspace", "constant"), "before the first matrix"));
  CHECK(refused(rondo_set_option(solver, "timeout", "9"), "before the first matrix"));
  CHECK(refused(rondo_set_null_space(solver, 0, 0, nullptr), "before the first matrix"));

  solver.set("max-iters", "100");
  solver.set("method", "cg");
  REQUIRE(solver.take(share) == RONDO_OK);
  CHECK(relative_residual(a, b, solver.solve(share, b)) < 1.1e-12);
  CHECK((solver.text("method") == "cg" && solver.text("reused") == "pattern"));
  const Share smaller(grid(5));
  REQUIRE(solver.take(smaller) == RONDO_OK);
  CHECK(relative_residual(grid(5), sines(25), solver.solve(smaller, sines(25))) < 1.1e-12);
  CHECK((solver.text("method") == "cg" && solver.text("reused") == "nothing"));
}

TEST_CASE("C: the tree is set by paths, and its preconditioner can be applied") {
  const Share share(tridiagonal(30, 0, 4, 0));
  CSolver solver;
  CHECK(refused(rondo_set_option(solver, "precond.dampng", "1"), "precond.damping?"));
  for (const auto& [key, value] : {std::pair("precond.damping", "0.5"),
                                   {"precond.type", "richardson"},
                                   {"precond.max-iters", "2"},
                                   {"precond.precond", "jacobi"}}) {
    REQUIRE(rondo_set_option(solver, key, value) == RONDO_OK);
  }
  Vector z(share.count, 7);
  CHECK(refused(rondo_apply_preconditioner(solver, z.data(), z.data()), "has no matrix"));
  REQUIRE(solver.take(share) == RONDO_OK);
  CHECK(refused(rondo_set_option(solver, "precond.damping", "x"), "precond.damping"));
  CHECK(rondo_apply_preconditioner(solver, Vector(share.count, 16).data(), z.data()) == RONDO_OK);
  CHECK(z == Vector(share.count, 3));
  solver.set("precond.damping", "1");
  CHECK(rondo_apply_preconditioner(solver, Vector(share.count, 16).data(), z.data()) == RONDO_OK);
  CHECK(z == Vector(share.count, 4));
  solver.solve(share, sines(30));
  CHECK(solver.text("solver.precond.precond.type") == "jacobi");
}

TEST_CASE("C: a null space is given by name or by vectors, which are copied") {
  const Sparse a = grid(12, 0, true);
  Vector b = times(a, sines(a.size()));
  for (double& value : b) value += 1;
  const Share share(a);
  const SolverOptions options{.precond = Precond::amg, .null_space = {.constant = true}};
  Solver reference(team(), share.rows(), options);
  const Solved expected = solve(reference, share, b);

  CSolver solver;
  solver.set("precond", "amg");
  if (GENERATE(true, false)) {
    solver.set("nullspace", "constant");
  } else {
    Queue& queue = team().worker(0).queue();
    Buffer<double> ones(queue, Vector(share.count, 1));
    queue.synchronize();
    REQUIRE(rondo_set_null_space(solver, share.count, 1, ones.data()) == RONDO_OK);
    REQUIRE(rondo_set_near_null_space(solver, share.count, 1, ones.data()) == RONDO_OK);
    queue.zero(ones);
    queue.synchronize();
  }
  REQUIRE(solver.take(share) == RONDO_OK);
  CHECK(relative_error(solver.solve(share, b), expected.x) < 1e-6);
  CHECK(std::abs(solver.number("nullspace_share") - expected.null_space_share) < 1e-12);
  CHECK(contains(solver.text("warnings"), expected.warnings.at(0)));
}

TEST_CASE("C: hints are copied, and checked with the matrix", "[hints]") {
  const Share share(tridiagonal(30, -1, 3, -1));
  const bool last = is_last();
  std::vector<std::int32_t> fields(share.count);
  for (int i = 0; i < share.count; ++i)
    fields[i] = static_cast<std::int32_t>((share.first + i) % 2);
  const Vector pressure(fields.begin(), fields.end());
  const Share edges(tridiagonal(30, 0, -1, 1));
  const auto set_rows = [](auto set, rondo_solver* solver, const Share& rows, int base = 0) {
    return set(solver, rows.count, shifted<std::int64_t>(rows.offsets, base).data(), 8,
               shifted<std::int32_t>(rows.columns, base).data(), 4, rows.values.data(), base);
  };
  CSolver solver;
  CHECK(refused(rondo_set_fields(solver, share.count, fields.data(), last ? 2 : 4), "4 or 8"));
  CHECK(refused(rondo_set_fields(solver, share.count, last ? nullptr : fields.data(), 4), "null"));
  CHECK(refused(rondo_set_coordinates(solver, 1, last ? 4 : 1, pressure.data()), "1 to 3"));
  CHECK(refused(set_rows(rondo_set_gradient, solver, edges, last ? 2 : 0), "gradient: indices"));
  CHECK(refused(rondo_set_option(solver, "pressure-field", "-1"), "pressure-field"));

  REQUIRE(rondo_set_fields(solver, share.count - last, fields.data(), 4) == RONDO_OK);
  CHECK(refused(solver.take(share), "rows of the fields"));
  Queue& queue = team().worker(0).queue();
  Buffer<std::int32_t> on_device(queue, fields);
  queue.synchronize();
  REQUIRE(rondo_set_fields(solver, share.count, on_device.data(), 4) == RONDO_OK);
  queue.zero(on_device);
  queue.synchronize();
  solver.set("pressure-field", "2");
  CHECK(refused(solver.take(share), "the fields are 0 to 1"));

  solver.set("pressure-field", "1");
  REQUIRE(set_rows(rondo_set_schur, solver, share, 1) == RONDO_OK);
  CHECK(refused(solver.take(share), "outside the pressure"));
  REQUIRE(rondo_set_schur_diagonal(solver, share.count, pressure.data()) == RONDO_OK);
  REQUIRE(set_rows(rondo_set_gradient, solver, edges, 1) == RONDO_OK);
  CHECK(refused(solver.take(share), "needs coordinates"));
  REQUIRE(rondo_set_coordinates(solver, share.count - last, 1, pressure.data()) == RONDO_OK);
  CHECK(refused(solver.take(share), "the 29 points"));
  REQUIRE(rondo_set_coordinates(solver, share.count, 1, share.of(sines(30)).data()) == RONDO_OK);
  solver.set("precond", "jacobi");
  REQUIRE(solver.take(share) == RONDO_OK);
  solver.solve(share, sines(30));
  CHECK(refused(rondo_set_fields(solver, share.count, fields.data(), 4), "before the first"));
}

TEST_CASE("C: one rank's mistake is every rank's error, and the solver goes on") {
  const Sparse a = tridiagonal(30, -1, 3, -1);
  const Share good(a);
  const bool last = is_last();
  CSolver solver;
  Vector b = good.of(sines(30));
  Vector x(good.count);
  double number = 0;
  CHECK(refused(rondo_solve(solver, b.data(), x.data()), "has no matrix"));
  CHECK(refused(rondo_update_values(solver, b.data()), "has no matrix"));
  CHECK(refused(rondo_report_number(solver, "rows", &number), "no report"));

  CHECK(refused(rondo_set_option(solver, last ? "max_iters" : "max-iters", "0"), "max-iters?"));
  CHECK(refused(rondo_set_option(solver, "method", last ? "qmr" : "gmres"), "method: 'qmr'"));
  CHECK(refused(rondo_set_option(solver, last ? nullptr : "rtol", "1"), "null pointer"));
  CHECK(refused(rondo_set_option(solver, "output", "x.mtx"), "no option 'output'"));
  CHECK(refused(rondo_set_null_space(solver, good.count, last ? -1 : 1, b.data()), "-1 vectors"));
  CHECK(refused(rondo_set_null_space(solver, good.count, 1, last ? nullptr : b.data()), "pointer"));

  REQUIRE(rondo_set_near_null_space(solver, good.count - last, 1, b.data()) == RONDO_OK);
  CHECK(refused(solver.take(good), "rows of the near null space"));
  REQUIRE(rondo_set_near_null_space(solver, 0, 0, nullptr) == RONDO_OK);
  REQUIRE(solver.take(good) == RONDO_OK);
  CHECK(refused(rondo_set_matrix(solver, good.count, good.offsets.data(), last ? 2 : 4,
                                 good.columns.data(), 8, good.values.data(), 0),
                "offsets have 4 or 8 bytes"));
  CHECK(refused(rondo_solve(solver, b.data(), x.data()), "has no matrix"));

  REQUIRE(solver.take(good) == RONDO_OK);
  CHECK(refused(solver.take(good, last ? 2 : 0), "from 0 or 1, not 2"));
  CHECK(refused(solver.take(good, last ? 1 : 0), "offsets start at 0; they must count from 1"));
  Share ones = good;
  ones.offsets = shifted<std::int32_t>(good.offsets, 1);
  CHECK(refused(solver.take(ones, 1), "column index 0; indices are global, from 1 to 30"));
  CHECK(refused(rondo_solve(solver, b.data(), x.data()), "has no matrix"));

  REQUIRE(solver.take(good) == RONDO_OK);
  CHECK(refused(rondo_solve(solver, last ? nullptr : b.data(), x.data()), "b is a null pointer"));
  if (last) b.back() = std::numeric_limits<double>::quiet_NaN();
  CHECK(refused(rondo_solve(solver, b.data(), x.data()), "row 30"));
  CHECK(relative_residual(a, sines(30), solver.solve(good, sines(30))) < 1e-8);
  CHECK(solver.text("method") == "cg");  // No rank kept an option that another refused.
  CHECK(std::string(rondo_message()).empty());
}

TEST_CASE("C: what cannot be had, and missing handles, have codes") {
  rondo_solver* none = nullptr;
  CHECK(refused(rondo_create(MPI_COMM_NULL, &none), "MPI_COMM_NULL"));
  CHECK(refused(rondo_create(MPI_COMM_WORLD, is_last() ? nullptr : &none), "null pointer"));
  CHECK(none == nullptr);
  CHECK(refused(rondo_solve(none, nullptr, nullptr), "the solver is a null pointer"));
  rondo_destroy(none);

  if (gpu_count() > 0) return;
  CSolver solver;
  const Share share(grid(3));
  solver.set("backend", "cuda");
  CHECK(solver.take(share) == RONDO_UNAVAILABLE);
  solver.set("backend", "host");
  CHECK(solver.take(share) == RONDO_OK);
}

TEST_CASE("C: transpose may change between solves", "[transpose]") {
  const Sparse a = grid(7, 2);
  const Vector b = sines(a.size());
  const Share share(a);
  CSolver solver;
  REQUIRE(solver.take(share) == RONDO_OK);
  for (const bool transposes : {true, false, true}) {
    solver.set("transpose", transposes ? "true" : "false");
    CHECK(relative_residual(transposes ? transpose_of(a) : a, b, solver.solve(share, b)) <= 1e-8);
    CHECK(solver.number("transposed") == (transposes ? 1 : 0));
  }
}

TEST_CASE("C: a block has a report for each column, with its history and its attempts", "[block]") {
  const Sparse a = grid(7);
  const Share share(a);
  CSolver solver;
  REQUIRE(solver.take(share) == RONDO_OK);
  solver.solve(share, sines(a.size()));
  std::int64_t count = 0;
  const double* history = nullptr;
  CHECK(refused(rondo_report_history(solver, &count, &history), "set the option history"));

  solver.set("history", "true");
  solver.set("precond", "jacobi");
  Vector b(share.count);
  for (const double value : share.of(sines(a.size()))) b.push_back(value);
  Vector x(b.size());
  REQUIRE(rondo_solve_together(solver, 2, b.data(), x.data()) == RONDO_OK);
  CHECK(relative_residual(a, sines(a.size()), gather({x.begin() + share.count, x.end()})) < 1e-8);
  CHECK(solver.number("iterations") == 0);
  CHECK(refused(rondo_select_report(solver, 2), "no report for column 3"));
  REQUIRE(rondo_select_report(solver, 1) == RONDO_OK);
  REQUIRE(rondo_report_history(solver, &count, &history) == RONDO_OK);
  REQUIRE(count > 1);
  CHECK(count == solver.number("iterations"));
  CHECK((history[0] > 1e-8 && history[count - 1] <= 1e-8));
  CHECK(solver.number("attempts") == 1);
  CHECK(solver.number("attempts.0.iterations") == count);
  CHECK(solver.text("attempts.0.preconditioner") == "jacobi");
  const char* json = nullptr;
  REQUIRE(rondo_report_json(solver, &json) == RONDO_OK);
  CHECK(contains(json, "\"iterations\": " + std::to_string(count)));
  CHECK(contains(json, "\"backend\": \"" + solver.text("backend")));
  CHECK(contains(json, "\"precond\": {"));

  solver.set("max-iters", "1");
  x.assign(x.size(), 0);
  CHECK(rondo_solve_together(solver, 2, b.data(), x.data()) == RONDO_NOT_CONVERGED);
  CHECK(contains(rondo_message(), "column 2"));
  CHECK(solver.text("status") == "converged");
}

TEST_CASE("C: one rank's callback stops the solve on all", "[stop]") {
  const Sparse a = grid(30);
  const Share share(a);
  CSolver solver;
  solver.set("precond", "jacobi");
  int calls = 0;
  const rondo_progress stop = [](void* context, std::int64_t, double) {
    return ++*static_cast<int*>(context);
  };
  REQUIRE(rondo_set_progress(solver, is_last() ? stop : nullptr, &calls) == RONDO_OK);
  REQUIRE(solver.take(share) == RONDO_OK);
  solver.solve(share, sines(a.size()), RONDO_NOT_CONVERGED);
  CHECK(solver.text("status") == "stopped");
  REQUIRE(rondo_set_progress(solver, nullptr, nullptr) == RONDO_OK);
  solver.solve(share, sines(a.size()));
  CHECK(calls == (is_last() ? 1 : 0));
}
