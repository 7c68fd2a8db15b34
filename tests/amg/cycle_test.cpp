// The preconditioner by itself.

#include <cmath>
#include <numeric>

#include "comm/host_comm.hpp"
#include "gallery/elasticity.hpp"
#include "gallery/stencils.hpp"
#include "op/registry.hpp"
#include "runtime/stream.hpp"
#include "support/catch.hpp"
#include "support/expect.hpp"
#include "support/team.hpp"
#include "systems.hpp"

namespace rondo::test {
namespace {

using namespace detail;
using namespace gallery;

template <class Stencil>
Formula formula_of(GlobalIndex rows, Stencil stencil) {
  const auto row = [=](GlobalIndex i) {
    Entries entries;
    stencil(i, [&](GlobalIndex j, double value) { entries[j] = value; });
    return entries;
  };
  return {rows, row};
}

double rough(GlobalIndex cell, int) { return Diffusion::k(cell); }

/// AMG for a matrix under one partition. An elastic body brings its nodes and modes.
class Multigrid {
 public:
  Multigrid(Worker& worker, const Formula& a, const Partition& partition, OptionTree options = {},
            std::optional<Elasticity> body = {})
      : worker_(worker),
        assembly_(worker, partition, tabulate(worker, a, partition).raw()),
        sums_(worker),
        a_(as_operator(assembly_.matrix())) {
    Matrix& matrix = assembly_.matrix();
    Buffer<double> sizes(worker.queue(), matrix.rows());
    std::vector<double> modes;
    for (int mode = 0; body && mode < Elasticity::kModes; ++mode) {
      for (Index i = 0; i < matrix.rows(); ++i)
        modes.push_back(body->rigid_motion(mode, matrix.first_row() + i));
    }
    const Buffer<double> on_device(worker.queue(), modes);
    traits_ = traits_of(matrix, sums_, sizes);
    const Options amg(options, "m");
    amg.or_choose("type", "amg");
    complete(amg);
    amg_ = make_part({*a_, sums_, &traits_,
                      body ? Unknowns{3, Elasticity::kModes, on_device.data()} : Unknowns{}},
                     amg);
  }

  void update(const Formula& a) {
    assembly_.update_values(tabulate(worker_, a, assembly_.matrix().row_partition()).values.view());
    follow();
  }
  void follow() { amg_->update(); }

  /// All of M^-1 r, on every worker.
  std::vector<double> apply(const std::vector<double>& r) {
    Queue& queue = worker_.queue();
    const Matrix& matrix = assembly_.matrix();
    const Buffer<double> own(queue, View(r.data() + matrix.first_row(), matrix.rows()));
    Buffer<double> z(queue, matrix.rows());
    worker_.barrier();
    amg_->apply(own.data(), z.data());
    std::vector<double> all(r.size());
    std::ranges::copy(queue.read(z), all.begin() + matrix.first_row());
    host_comm(worker_).all_reduce(std::span(all), Operation::plus);
    return all;
  }

  [[nodiscard]] const std::vector<AmgLevel>& levels() const { return amg_->hierarchy()->levels; }

 private:
  Worker& worker_;
  Assembly assembly_;
  SumWorkspace sums_;
  std::unique_ptr<Operator> a_;
  MatrixTraits traits_;
  std::unique_ptr<Operator> amg_;
};

std::vector<double> noise(GlobalIndex rows, GlobalIndex seed = 0) {
  std::vector<double> values(rows);
  for (double& value : values) value = uniform(seed++) - 0.5;
  return values;
}

double dot(const std::vector<double>& a, const std::vector<double>& b) {
  return std::inner_product(a.begin(), a.end(), b.begin(), 0.0);
}

void expect_same_bits(const Formula& a, const OptionTree& options = {},
                      std::optional<Elasticity> body = {}) {
  REQUIRE_NOTHROW(team().run([&](Worker& worker) {
    const int workers = worker.team_size();
    std::vector<GlobalIndex> on_first(workers + 1, a.rows);
    on_first[0] = 0;
    const std::vector<double> r = noise(a.rows);
    const auto z = Multigrid(worker, a, Partition(on_first), options, body).apply(r);
    EXPECT(std::isfinite(dot(z, z)) && dot(r, z) > 0);
    EXPECT(Multigrid(worker, a, Partition::even(a.rows, workers), options, body).apply(r) == z);
    EXPECT(Multigrid(worker, a, uneven(a.rows, workers), options, body).apply(r) == z);
  }));
}

}  // namespace

TEST_CASE("a cycle has the same bits under any partition", "[cycle]") {
  SECTION("diffusion") { expect_same_bits(diffusion(23, rough)); }
  SECTION("with any number of steps for each exchange") {
    expect_same_bits(diffusion(19, rough), {{"m.sweeps", GENERATE("1", "3", "4")}});
  }
  SECTION("in double precision") {
    expect_same_bits(diffusion(10, rough), {{"m.precision", "double"}});
  }
  SECTION("a nonsymmetric matrix") {
    const Grid grid{14};
    expect_same_bits(formula_of(grid.cells(), SevenPoint<Convection>{grid, {grid}}),
                     {{"m.coarsening", GENERATE("aggregation", "classical")}});
  }
  SECTION("classical, also by fields") {
    expect_same_bits(diffusion(17, rough), {{"m.coarsening", "classical"}});
    const Elasticity body{6};
    expect_same_bits(formula_of(body.rows(), body), {{"m.coarsening", "classical"}}, body);
  }
  SECTION("a system, whose nodes are cut") {
    const Elasticity body{7};
    expect_same_bits(formula_of(body.rows(), body), {}, body);
  }
  SECTION("dense rows") { expect_same_bits(chain_with_hubs(2000, 2)); }
  SECTION("one level, solved directly") { expect_same_bits(diffusion(4, rough)); }
}

TEST_CASE("a cycle is symmetric", "[cycle]") {
  const OptionTree options{{"m.smoother", GENERATE("chebyshev", "l1-jacobi", "ilu")},
                           {"m.sweeps", std::to_string(GENERATE(1, 3))},
                           {"m.precision", "double"}};
  REQUIRE_NOTHROW(team().run([&](Worker& worker) {
    const Formula a = diffusion(12, rough);
    Multigrid m(worker, a, uneven(a.rows, worker.team_size()), options);
    const std::vector<double> u = noise(a.rows);
    const std::vector<double> v = noise(a.rows, a.rows);
    EXPECT(m.levels().size() == 3);
    const std::vector<double> mu = m.apply(u);
    EXPECT(std::fabs(dot(v, mu) - dot(u, m.apply(v))) < 1e-12 * dot(u, mu));
  }));
}

TEST_CASE("an update depends on the last values alone", "[cycle]") {
  const bool symmetric = GENERATE(true, false);
  const OptionTree options{{"m.coarsening", GENERATE("aggregation", "classical")}};
  REQUIRE_NOTHROW(team().run([&](Worker& worker) {
    const Grid grid{13};
    const Formula a = symmetric ? diffusion(grid.n, rough)
                                : formula_of(grid.cells(), SevenPoint<Convection>{grid, {grid}});
    const auto four_times = [&](GlobalIndex i) {
      Entries entries = a.row(i);
      for (auto& [j, value] : entries) value *= 4;
      return entries;
    };
    Multigrid m(worker, a, uneven(a.rows, worker.team_size()), options);
    const std::vector<double> r = noise(a.rows);
    std::vector<double> z = m.apply(r);
    m.update(diffusion(grid.n, [](GlobalIndex, int) { return 1; }));
    EXPECT(m.apply(r) != z);
    m.update({a.rows, four_times});
    for (double& value : z) value /= 4;
    EXPECT(m.apply(r) == z);
  }));
}

TEST_CASE("new values on a team are one graph, which allocates nothing", "[cycle]") {
  REQUIRE_NOTHROW(team().run([](Worker& worker) {
    if (worker.loop_options().mode == LoopMode::stream) return;
    const Formula a = diffusion(23, rough);
    Multigrid m(worker, a, Partition::even(a.rows, worker.team_size()));
    const std::vector<double> z = m.apply(noise(a.rows));
    m.follow();
    const QueueStats& stats = *stream_of(worker.queue())->stats;
    const auto counts = [&] { return std::pair(stats.allocations.load(), stats.kernels.load()); };
    const auto before = counts();
    m.follow();
    EXPECT(counts() == before);
    EXPECT(m.apply(noise(a.rows)) == z);
  }));
}

TEST_CASE("small levels are on every worker, also on one with no rows", "[cycle]") {
  REQUIRE_NOTHROW(team().run([](Worker& worker) {
    const int workers = worker.team_size();
    const Formula a = diffusion(12, rough);
    const Multigrid m(worker, a, uneven(a.rows, workers));
    EXPECT(m.levels().front().workers == (workers > 2 ? workers - 1 : workers));
    EXPECT(m.levels().back().workers == workers);
  }));
}

TEST_CASE("small levels that are multiplied out give the cycle that they replace", "[cycle]") {
  const std::string sweeps = GENERATE("1", "3");
  REQUIRE_NOTHROW(team().run([&](Worker& worker) {
    const Formula a = diffusion(23, rough);
    const Partition rows = uneven(a.rows, worker.team_size());
    OptionTree options{{"m.coarse-rows", "3"}, {"m.sweeps", sweeps}, {"m.coarse.type", "dense"}};
    Multigrid dense(worker, a, rows, options);
    options["m.coarse.type"] = "richardson";
    options.insert({{"m.coarse.max-iters", "1"}, {"m.coarse.precond.type", "dense"}});
    Multigrid sparse(worker, a, rows, options);
    EXPECT(dense.levels().rbegin()[1].precision == AmgPrecision::double_);
    EXPECT(sparse.levels().rbegin()[1].precision == AmgPrecision::single);
    const std::vector<double> ones(a.rows, 1);
    const std::vector<double> expected = sparse.apply(ones);
    const std::vector<double> found = dense.apply(ones);
    for (GlobalIndex i = 0; i < a.rows; ++i) {
      EXPECT(std::fabs(found[i] - expected[i]) < 1e-5 * expected[i]);
    }
  }));
}

TEST_CASE("rough coefficients coarsen as well whichever way they meet the hashes", "[cycle]") {
  REQUIRE_NOTHROW(team().run([](Worker& worker) {
    const auto aggregates = [&](GlobalIndex shift) {
      const Formula a =
          diffusion(23, [=](GlobalIndex cell, int) { return rough(cell + shift, 0); });
      return Multigrid(worker, a, Partition::even(a.rows, worker.team_size())).levels()[1].rows;
    };
    EXPECT(100 * aggregates(777777) < 105 * aggregates(0));
  }));
}

TEST_CASE("rigid motions strain the elastic cube only where it is held", "[gallery]") {
  const Elasticity body{3};
  const Formula a = formula_of(body.rows(), body);
  for (GlobalIndex i = 0; i < a.rows; ++i) {
    for (const auto& [j, value] : a.row(i)) REQUIRE(a.row(j).at(i) == value);
    for (int mode = 0; mode < Elasticity::kModes && body.at(i, 0) > 1; ++mode) {
      double force = 0;
      for (const auto& [j, value] : a.row(i)) force += value * body.rigid_motion(mode, j);
      REQUIRE(std::fabs(force) < 1e-14);
    }
  }
}

}  // namespace rondo::test
