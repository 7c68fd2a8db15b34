#include "sparse/product.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <random>

#include "runtime/scan.hpp"
#include "sparse/assembly.hpp"
#include "support/catch.hpp"
#include "support/expect.hpp"
#include "support/system.hpp"
#include "support/team.hpp"

using namespace rondo;
using namespace rondo::detail;
using namespace rondo::test;

namespace {

/// Small whole numbers, so that every order of summation is exact.
Sparse random_matrix(int n, int longest, const std::vector<int>& long_rows, unsigned seed) {
  std::mt19937 random(seed);
  Sparse a(n);
  for (auto& row : a) {
    for (unsigned k = random() % (longest + 1); k > 0; --k) row[random() % n] = random() % 9 - 4.0;
  }
  for (const int length : long_rows) {
    auto& row = a[random() % n];
    row.clear();
    for (int k = 0; k < length; ++k) row[k] = random() % 9 - 4.0;
  }
  return a;
}

Sparse banded_matrix(int n, int bands) {
  Sparse a(n);
  for (int i = 0; i < n; ++i) {
    for (int k = 0; k < bands; ++k) {
      const int j = i + (k - bands / 2) * 3;
      if (j >= 0 && j < n && (i + k) % 11 != 0) a[i][j] = (i + k) % 7 - 3;
    }
  }
  return a;
}

/// The same value along each band, but for the diagonal of every `odd`-th row.
Sparse stencil_matrix(int n, int bands, int odd) {
  Sparse a = banded_matrix(n, bands);
  for (int i = 0; i < n; ++i) {
    for (auto& [j, value] : a[i]) value = j == i && i % odd == 0 ? 9 : (j - i) % 5 + 0.5;
  }
  return a;
}

/// Jagged rows whose ends are `reach` from the diagonal.
Sparse reaching_matrix(int reach) {
  Sparse a(70000);
  for (int i = 33000; i < 33200; ++i) {
    for (const int j : {i - reach, i + reach, i + i * i % 101, i - i % 37 * 5}) a[i][j] = j % 5 - 2;
  }
  return a;
}

/// With the last worker but one left empty, where there are three.
Assembly assemble(Worker& worker, const Sparse& a) {
  const int workers = worker.team_size();
  const auto start = [&](int id) {
    return std::ssize(a) * (id == workers - 2 && id > 0 ? id + 1 : id) / workers;
  };
  std::vector<Offset> offsets{0};
  std::vector<GlobalIndex> columns;
  Vector values;
  for (auto i = start(worker.id()); i < start(worker.id() + 1); ++i) {
    for (const auto& [j, value] : a[i]) {
      columns.push_back(j);
      values.push_back(value);
    }
    offsets.push_back(std::ssize(columns));
  }
  Queue& queue = worker.queue();
  const Buffer<Offset> on_offsets(queue, offsets);
  const Buffer<GlobalIndex> on_columns(queue, columns);
  const Buffer<double> on_values(queue, values);
  Assembly assembly(worker, partition_of(worker, std::ssize(offsets) - 1),
                    {on_offsets.view(), on_columns.view(), on_values.view()}, true);
  // The products' oracle then reads arrays that the slices have restored.
  assembly.matrix().compact();
  assembly.matrix().expand();
  EXPECT(queue.read(assembly.matrix().values()) == values);
  return assembly;
}

void check_product(Worker& worker, Matrix& a, const Sparse& whole) {
  Queue& queue = worker.queue();
  Vector all_x(whole.size());
  for (std::size_t i = 0; i < all_x.size(); ++i) all_x[i] = static_cast<double>(i * i % 13) - 6;
  const Vector all_y = times(whole, all_x);
  const auto own = [&](const Vector& v) {
    return Vector(v.begin() + a.first_row(), v.begin() + a.first_row() + a.rows());
  };

  const Buffer<double> x(queue, own(all_x));
  Buffer<double> tuned(queue, a.rows());
  Buffer<double> portable(queue, a.rows());
  Buffer<double> total(queue, 1);
  SumWorkspace sums(worker);
  double* const y = tuned.data();
  double* const out = total.data();
  worker.barrier();
  product_sum<1>(
      sums, a, x.data(), [=] RONDO_HD(Index i, double value) { return Sums<1>{{y[i] = value}}; },
      [=] RONDO_HD(const Sums<1>& sum) { *out = sum[0]; });
  const CsrView csr = a.csr();
  const double* const factors = x.data();
  const double* const ghosts = a.halo().ghosts<double>();
  double* const oracle = portable.data();
  for_each(queue, a.rows(),
           [=] RONDO_HD(Index i) { oracle[i] = row_product<double>(csr, i, factors, ghosts); });
  const double sum = read_one(queue, out);
  worker.barrier();
  EXPECT(queue.read(portable) == own(all_y));
  EXPECT(queue.read(tuned) == own(all_y));
  EXPECT(sum == std::accumulate(all_y.begin(), all_y.end(), 0.0));

  const Vector own_x = own(all_x);
  const Buffer<float> single_x(queue, std::vector<float>(own_x.begin(), own_x.end()));
  FloatMatrix rounded(a);
  rounded.round_from(a, 0.5);
  worker.barrier();
  product(rounded, single_x.data(), StoreIn{y});
  EXPECT(queue.read(tuned) == scaled(own(all_y), 0.5));
  worker.barrier();
}

double binned_sum(const Vector& terms, std::size_t cut) {
  Bins first{};
  Bins second{};
  for (std::size_t k = 0; k < terms.size(); ++k) (k < cut ? first : second).add(terms[k]);
  second.add(first);
  return second.total();
}

}  // namespace

TEST_CASE("the tuned product, its oracle and plain arithmetic agree") {
  const std::vector<Sparse> matrices{
      from_dense({{2}}),
      Sparse(70),
      banded_matrix(1000, 7),
      banded_matrix(777, 27),
      banded_matrix(500, 40),
      stencil_matrix(1000, 7, 100),
      stencil_matrix(500, 31, 70),
      reaching_matrix(32767),
      reaching_matrix(32768),
      random_matrix(33, 5, {}, 1),
      random_matrix(1000, 12, {}, 2),
      random_matrix(600, 200, {127, 128, 129}, 3),
      random_matrix(70000, 3, {256, 257, 5000, 70000}, 4),
  };
  for (const Sparse& a : matrices) {
    INFO(a.size() << " rows");
    REQUIRE_NOTHROW(team().run(
        [&](Worker& worker) { check_product(worker, assemble(worker, a).matrix(), a); }));
  }
}

TEST_CASE("a worker that needs no ghosts may have much to send", "[.][gpu-team]") {
  constexpr int kRows = 1200000;
  if (!on_gpu() || team().info().workers == 1) return skip("it needs several workers on a GPU");
  Sparse a(kRows);
  for (int i = 0; i < kRows; ++i) a[i][i % (kRows / 4)] = 1;
  REQUIRE_NOTHROW(team().run([&](Worker& w) { check_product(w, assemble(w, a).matrix(), a); }));
}

TEST_CASE("new values may make a slice uniform, or cease to") {
  REQUIRE_NOTHROW(team().run([&](Worker& worker) {
    Assembly assembly = assemble(worker, banded_matrix(3000, 7));
    Matrix& a = assembly.matrix();
    for (const int odd : {3000, 2}) {
      const Sparse next = stencil_matrix(3000, 7, odd);
      assembly.update_values(assemble(worker, next).matrix().values());
      check_product(worker, a, next);
      const bool shrinks = on_gpu() && odd > 2 && a.rows() > 0;
      if (shrinks) EXPECT(a.product_bytes(1) - a.product_bytes(0) < 0.5 * a.nonzeros());
    }
  }));
}

TEST_CASE("rows with shared distances store no columns", "[.][gpu]") {
  if (!on_gpu()) return skip("only a GPU uses the sliced layout");
  REQUIRE_NOTHROW(team().run([&](Worker& worker) {
    Assembly assembly = assemble(worker, banded_matrix(20000, 7));
    EXPECT(assembly.matrix().product_bytes(0) <= assembly.matrix().nonzeros());
  }));
}

// CUB sorts short, medium and long rows each in a way of its own.
TEST_CASE("repeated entries are summed in the user's order") {
  REQUIRE_NOTHROW(team().run([&](Worker& worker) {
    const Partition partition = partition_of(worker, 800);
    std::mt19937 random(worker.id());
    std::vector<Offset> offsets{0};
    std::vector<GlobalIndex> columns;
    Vector values;
    Vector expected;
    for (int row = 0; row < 800; ++row) {
      std::map<GlobalIndex, double> sums;
      for (int k = row == 7 ? 20000 : row % 9 == 0 ? row : row % 5; k > 0; --k) {
        columns.push_back(static_cast<GlobalIndex>(random() % 7) * partition.rows() / 7);
        sums[columns.back()] += values.emplace_back(std::ldexp(random(), random() % 60) - 1e20);
      }
      offsets.push_back(std::ssize(columns));
      for (const auto& [column, sum] : sums) expected.push_back(sum);
    }
    Queue& queue = worker.queue();
    const Buffer<Offset> on_offsets(queue, offsets);
    const Buffer<GlobalIndex> on_columns(queue, columns);
    const Buffer<double> on_values(queue, values);
    Assembly assembly(worker, partition, {on_offsets.view(), on_columns.view(), on_values.view()});
    EXPECT(queue.read(assembly.matrix().values()) == expected);
  }));
}

TEST_CASE("binned sums have the same bits in any order, and are accurate") {
  std::mt19937 random(5);
  for (const int centre : {-1060, -500, 0, 950}) {
    for (const int spread : {1, 40, 120}) {
      Vector terms(200);
      long double exact = 0;
      double largest = 0;
      for (double& term : terms) {
        term = std::ldexp(std::uniform_real_distribution(-1.0, 1.0)(random),
                          centre + 60 - static_cast<int>(random() % spread));
        exact += term;
        largest = std::max(largest, std::fabs(term));
      }
      const double sum = binned_sum(terms, 0);
      CHECK(std::fabs(sum - exact) <= 2e-15 * largest);
      for (int order = 0; order < 10; ++order) {
        std::ranges::shuffle(terms, random);
        CHECK(binned_sum(terms, random() % 200) == sum);
      }
    }
  }
  CHECK(binned_sum({}, 0) == 0);
  CHECK(binned_sum({1.7e308, 1.7e308, -1.7e308}, 1) == 1.7e308);
  CHECK(binned_sum({5e-324, 5e-324}, 1) == 1e-323);
  CHECK(std::isnan(binned_sum({1, INFINITY, 2}, 1)));
}

TEST_CASE("a partition counts past 32 bits") {
  const Partition partition = Partition::even((GlobalIndex{1} << 40) + 2, 1024);
  CHECK(partition.count(1) == (1 << 30) + 1);
  CHECK(partition.count(2) == 1 << 30);
  CHECK(partition.owner((GlobalIndex{1} << 40) + 1) == 1023);
  CHECK(Partition::even(2, 5).owner(1) == 1);
}
