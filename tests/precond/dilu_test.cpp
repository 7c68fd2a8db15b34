#include <algorithm>
#include <cmath>
#include <numeric>
#include <random>

#include "op/registry.hpp"
#include "precond/dilu/ordering.hpp"
#include "sparse/assembly.hpp"
#include "support/catch.hpp"
#include "support/expect.hpp"
#include "support/system.hpp"
#include "support/team.hpp"

namespace rondo::test {
namespace {

using namespace detail;

SolverOptions with_dilu(Method method, int block_size = 1) {
  return {.method = method, .precond = precond_named("dilu"), .block_size = block_size};
}

/// Blocks are not whole, and only some couplings go both ways. The large entries of a diagonal
/// block are not on its diagonal.
Sparse scattered_blocks(int nodes, int size, unsigned seed) {
  std::mt19937 pattern(size);
  std::mt19937 values(seed);
  const auto value = [&] { return std::ldexp(values(), -31) - 1; };
  const int rows = nodes * size;
  Sparse a(rows);
  for (int i = 0; i < rows; ++i) {
    for (int k = 0; k < 3; ++k) {
      const auto j = static_cast<int>(pattern() % rows);
      a[i][j] = value();
      if (k > 0) a[j][i] = value();
    }
  }
  for (int i = 0; i < rows; ++i) {
    a[i][i] = 5 + value();
    a[i][i / size * size + (i + 1) % size] = 12 + value();
  }
  return a;
}

/// The Laplacian, grounded, of a ring whose first `hubs` nodes reach all others.
Sparse ring_with_hubs(int nodes, int hubs) {
  Sparse a = tridiagonal(nodes, 0, 0.1, 0);
  const auto connect = [&](int i, int j) {
    const double weight = 1 + (i + j) % 7;
    a[i][j] = a[j][i] -= weight;
    a[i][i] += weight;
    a[j][j] += weight;
  };
  for (int i = hubs; i < nodes; ++i) {
    for (int hub = 0; hub < hubs; ++hub) connect(hub, i);
    connect(i, i + 1 < nodes ? i + 1 : hubs);
  }
  return a;
}

/// It cuts nodes, and leaves the second of three or more workers no rows.
Partition cut_anywhere(GlobalIndex rows, int workers) {
  std::vector<GlobalIndex> starts = Partition::even(rows, workers).starts();
  for (int k = 1; k < workers; ++k) starts[k] += 1;
  if (workers > 2) starts[2] = starts[1];
  return Partition(starts);
}

struct OwnRows {
  OwnRows(Worker& worker, const Sparse& a, const Partition& partition) {
    std::vector<Offset> ends{0};
    std::vector<GlobalIndex> places;
    Vector entries;
    for (GlobalIndex i = partition.first(worker.id()); i < partition.first(worker.id() + 1); ++i) {
      for (const auto& [j, value] : a[i]) {
        places.push_back(j);
        entries.push_back(value);
      }
      ends.push_back(std::ssize(places));
    }
    offsets = {worker.queue(), ends};
    columns = {worker.queue(), places};
    values = {worker.queue(), entries};
  }
  [[nodiscard]] RawRows raw() const { return {offsets.view(), columns.view(), values.view()}; }

  Buffer<Offset> offsets;
  Buffer<GlobalIndex> columns;
  Buffer<double> values;
};

/// M^-1 r for these rows, by dense elimination in their order. Fill outside the diagonal blocks is
/// dropped.
void dense_dilu(const Sparse& a, int size, const std::vector<GlobalIndex>& row_at, const Vector& r,
                Vector& z) {
  const auto n = static_cast<int>(row_at.size());
  std::vector<Vector> m(n, Vector(n + 1));  // The last column is r.
  for (int i = 0; i < n; ++i) {
    const auto& row = a[row_at[i]];
    for (int j = 0; j < n; ++j) m[i][j] = row.contains(row_at[j]) ? row.at(row_at[j]) : 0;
    m[i][n] = r[row_at[i]];
  }
  for (int start = 0; start < n; start += size) {
    const int end = start + size;
    for (int k = start; k < end; ++k) {
      m[k] = scaled(m[k], 1 / m[k][k]);
      for (int i = start; i < end; ++i) {
        const double factor = i == k ? 0 : m[i][k];
        for (int j = start; j <= n; ++j) m[i][j] -= factor * m[k][j];
      }
    }
    for (int i = end; i < n; ++i) {
      for (int k = start; k < end; ++k) {
        for (int j = end; j <= n && m[i][k] != 0; ++j) {
          if (j == n || i / size == j / size) m[i][j] -= m[i][k] * m[k][j];
        }
      }
    }
  }
  for (int i = n - 1; i >= 0; --i) {
    z[row_at[i]] = m[i][n];
    for (int j = i + 1; j < n; ++j) z[row_at[i]] -= m[i][j] * z[row_at[j]];
  }
}

/// A worker's rows of M^-1 r. Its whole nodes are one system, and each node that is cut another.
Vector expected_rows(Sparse a, const Matrix& own, const ColourOrdering& ordering, const Vector& r) {
  const Nodes nodes = ordering.nodes;
  const GlobalIndex first = own.first_row();
  const GlobalIndex end = first + own.rows();
  for (GlobalIndex i = first; nodes.size == 1 && i < end; ++i) {
    for (const auto& [j, value] : a[i]) a[i][i] += j < first || j >= end ? std::fabs(value) / 2 : 0;
  }
  Vector z(a.size());
  std::vector<GlobalIndex> rows(nodes.size);
  for (const GlobalIndex row : {first, std::max(first, end - 1)}) {
    std::iota(rows.begin(), rows.end(), row / nodes.size * nodes.size);
    dense_dilu(a, nodes.size, rows, r, z);
  }
  rows.clear();
  for (const Index node : own.queue().read(ordering.node_at)) {
    for (int k = 0; k < nodes.size; ++k) rows.push_back(first + nodes.row(node, k));
  }
  dense_dilu(a, nodes.size, rows, r, z);
  return {z.begin() + first, z.begin() + end};
}

/// The matrices share a pattern, and the later ones come as new values.
void expect_as_dense(const std::vector<Sparse>& matrices, int block_size) {
  REQUIRE_NOTHROW(team().run([&](Worker& worker) {
    Queue& queue = worker.queue();
    const Partition partition = cut_anywhere(std::ssize(matrices[0]), worker.team_size());
    Assembly assembly(worker, partition, OwnRows(worker, matrices[0], partition).raw());
    Matrix& a = assembly.matrix();
    SumWorkspace sums(worker);
    Buffer<double> z(queue, a.rows());
    MatrixTraits traits = traits_of(a, sums, z);
    OptionTree tree{{"m.type", "dilu"}};
    const std::unique_ptr<Operator> op = as_operator(a);
    const auto dilu = make_part({*op, sums, &traits, {block_size}}, Options(tree, "m"));
    const ColourOrdering ordering = order_by_colour(a, block_size, false);
    const Vector r = sines(matrices[0].size());
    const Buffer<double> on_device(queue, View(r.data() + a.first_row(), a.rows()));
    for (const Sparse& matrix : matrices) {
      if (&matrix != matrices.data()) {
        assembly.update_values(OwnRows(worker, matrix, partition).values.view());
        traits = traits_of(a, sums, z);
        dilu->update();
      }
      worker.barrier();
      dilu->apply(on_device.data(), z.data());
      const Vector expected = expected_rows(matrix, a, ordering, r);
      EXPECT(a.rows() == 0 || relative_error(queue.read(z), expected) < 1e-5);
    }
  }));
}

}  // namespace

TEST_CASE("DILU is that of dense elimination, wherever nodes are cut, and with new values") {
  const int size = GENERATE(1, 2, 3, 5);
  CAPTURE(size);
  const int nodes = 240 / size;
  expect_as_dense(
      {scattered_blocks(nodes, size, 1), scaled(scattered_blocks(nodes, size, 2), 1e60)}, size);
}

TEST_CASE("DILU takes rows of any length") {
  Sparse unsymmetric = ring_with_hubs(900, 3);
  for (int i = 0; i < 900; ++i) unsymmetric[i][i] *= 1.5;
  for (auto& [j, value] : unsymmetric[2]) value *= 2;
  expect_as_dense({unsymmetric}, GENERATE(1, 2));
}

TEST_CASE("DILU follows new values under a solver") {
  const Share share(grid(12, 1));
  Solver solver(team(), share.rows(), with_dilu(Method::gmres, 3));
  solver.set_option("remember", "0");
  const Solved first = solve(solver, share, sines(144));
  solver.update_values(scaled(share.values, -0x1p-70).data());
  const Solved second = solve(solver, share, sines(144));
  CHECK(second.converged());
  CHECK(second.iterations == first.iterations);
}

TEST_CASE("DILU solves a graph with hubs") {
  const Sparse a = ring_with_hubs(20000, 3);
  CHECK(solve(a, sines(a.size()), with_dilu(Method::cg)).converged());
}

TEST_CASE("DILU halves Jacobi's iterations, nearly, under every method and for either sign") {
  const Sparse a = scaled(grid(32), GENERATE(1, -1));
  const Vector b = sines(a.size());
  for (const Method method : {Method::cg, Method::minres, Method::gmres}) {
    INFO(to_string(method));
    const Solved solved = solve(a, b, with_dilu(method, 2));
    CHECK(solved.converged());
    CHECK(solved.iterations <
          0.7 * solve(a, b, {.method = method, .precond = Precond::jacobi}).iterations);
  }
}

TEST_CASE("DILU gets round pivots that vanish or change sign") {
  // Kershaw's matrix (1978).
  const Sparse kershaw = from_dense({{3, -2, 0, 2}, {-2, 3, -2, 0}, {0, -2, 3, -2}, {2, 0, -2, 3}});
  CHECK(solve(kershaw, sines(4), with_dilu(Method::cg)).converged());
  CHECK(solve(from_dense({{0, 1}, {2, 0}}), sines(2), with_dilu(Method::gmres)).converged());
  CHECK(solve(from_dense({{1, 1, 0}, {1, 1, 1}, {0, 1, 1}}), sines(3), with_dilu(Method::gmres))
            .converged());

  Sparse saddle = saddle_point(8);
  const double tiny = GENERATE(0, -1e-13);
  for (std::size_t i = 0; i < saddle.size(); ++i) saddle[i].emplace(i, tiny);
  for (const Method method : {Method::minres, Method::gmres}) {
    INFO(to_string(method));
    CHECK(solve(saddle, sines(saddle.size()), with_dilu(method)).converged());
  }
}

TEST_CASE("DILU drops the couplings that it has no colours for") {
  constexpr int kRows = 200;
  std::vector<Vector> dense(kRows, Vector(kRows));
  for (int i = 0; i < kRows; ++i) {
    for (int j = 0; j < kRows; ++j) dense[i][j] = i == j ? 4 : -1.0 / ((i - j) * (i - j));
  }
  CHECK(solve(from_dense(dense), sines(kRows), with_dilu(Method::cg)).converged());
}

TEST_CASE("DILU smooths for multigrid, and solves its last level") {
  const double wind = GENERATE(0, 1);
  const Sparse a = grid(40, wind);
  SolverOptions options{.method = wind == 0 ? Method::cg : Method::gmres, .precond = Precond::amg};
  options.set("precond.smoother", "dilu");
  const Solved smoothed = solve(a, sines(a.size()), options);
  CHECK(smoothed.converged());
  CHECK(smoothed.iterations <= 14);
  options.set("precond.coarse", "dilu");
  CHECK(solve(a, sines(a.size()), options).converged());
}

}  // namespace rondo::test
