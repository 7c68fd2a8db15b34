// The sparse operations of set-up, against sums formed one entry at a time on the host.

#include <cmath>

#include "comm/host_comm.hpp"
#include "expect_rows.hpp"
#include "sparse/fill_estimate.hpp"
#include "sparse/hash.hpp"
#include "sparse/product.hpp"
#include "sparse/replica.hpp"
#include "sparse/transpose.hpp"
#include "sparse/triple_product.hpp"
#include "support/catch.hpp"
#include "support/expect.hpp"
#include "support/team.hpp"
#include "systems.hpp"

namespace rondo::test {
namespace {

using namespace detail;

/// Its values are exact in a float. With `full_row`, its second row has every column.
Formula scattered(GlobalIndex rows, GlobalIndex columns, int length, bool full_row = false) {
  const auto row = [=](GlobalIndex i) {
    Entries entries;
    const bool full = full_row && i == 1;
    for (GlobalIndex k = 0; k < (full ? columns : i % 7 == 3 ? 0 : length); ++k) {
      const std::uint64_t hash = splitmix64((i * columns + k) * rows);
      entries[full ? k : hash % columns] = static_cast<double>(hash >> 44) * 0x1p-19 - 1;
    }
    return entries;
  };
  return {rows, row};
}

template <class Value>
BasicMatrix<Value> distribute(Worker& worker, const Formula& a, const Partition& rows,
                              const Partition& columns) {
  gallery::DeviceRows block = tabulate(worker, a, rows);
  Csr csr{.offsets = std::move(block.offsets)};
  localize(worker, block.columns, columns, csr);
  const std::vector<double> exact = worker.queue().read(block.values);
  return BasicMatrix<Value>({worker, rows, columns, std::move(csr)},
                            {worker.queue(), std::vector<Value>(exact.begin(), exact.end())});
}

Entries times(const Entries& row, const Formula& matrix) {
  Entries result;
  for (const auto& [k, factor] : row) {
    for (const auto& [column, value] : matrix.row(k)) result[column] += factor * value;
  }
  return result;
}

void check_triple_product(Worker& worker, GlobalIndex n, GlobalIndex m, int length, bool full_row,
                          bool by_sorting = false) {
  const Partition fine = uneven(n, worker.team_size());
  const Partition coarse = Partition::even(m, worker.team_size());
  const Formula r = scattered(m, n, length, full_row);
  const Formula a = scattered(n, n, length, full_row);
  const Formula p = scattered(n, m, by_sorting ? 1 : 3);
  const auto r_part = distribute<float>(worker, r, coarse, fine);
  auto a_part = distribute<double>(worker, a, fine, fine);
  const auto p_part = distribute<float>(worker, p, fine, coarse);
  const Buffer<double> norms(worker.queue(), std::vector<double>(fine.count(worker.id()), length));

  const ProductBounds bounds{norms.data(), 1};
  TripleProduct<float> product{.covers_a = full_row, .by_sorting = by_sorting};
  EXPECT(product.compute(r_part, a_part, p_part, bounds));
  Matrix& c = *product.c;
  // What a double would lose of the largest sum that a row could have.
  const double tolerance = 1e-15 * length * static_cast<double>(full_row ? n : length);
  expect_rows<double>(
      c, [&](GlobalIndex i) { return times(times(r.row(i), a), p); }, tolerance);
  const Offset estimate = estimate_nonzeros(r_part, a_part, p_part);
  EXPECT(estimate > c.global_nonzeros() / 2 && estimate < 2 * c.global_nonzeros());
  if (full_row && !by_sorting && worker.id() == 0) EXPECT(product.batches.size() > 3);

  const std::vector<double> first = worker.queue().read(c.values());
  c.release_values();
  EXPECT(product.compute(r_part, a_part, p_part, bounds));
  EXPECT(worker.queue().read(c.values()) == first);

  const Formula changed{n, [&](GlobalIndex i) {
                          Entries entries = a.row(i);
                          for (auto& [j, value] : entries) value *= (i + j) % 3 - 1;
                          return entries;
                        }};
  auto changed_part = distribute<double>(worker, changed, fine, fine);
  worker.queue().copy(a_part.values(), changed_part.values());
  EXPECT(product.compute(r_part, a_part, p_part, bounds));
  expect_rows<double>(
      c, [&](GlobalIndex i) { return times(times(r.row(i), changed), p); }, tolerance);
  EXPECT(!TripleProduct<float>{c.global_nonzeros() - 1}.compute(r_part, a_part, p_part, bounds));
}

void check_long_row_of_p(Worker& worker) {
  constexpr GlobalIndex n = 300;
  constexpr GlobalIndex m = 1500;
  const Partition fine = uneven(n, worker.team_size());
  const Partition coarse = Partition::even(m, worker.team_size());
  const Formula r = scattered(m, n, 2);
  const Formula a = scattered(n, n, 3);
  const Formula p = scattered(n, m, 2, true);
  const auto r_part = distribute<float>(worker, r, coarse, fine);
  const auto a_part = distribute<double>(worker, a, fine, fine);
  const auto p_part = distribute<float>(worker, p, fine, coarse);
  TripleProduct<float> product;
  for (int round = 0; round < 2; ++round) {
    EXPECT(product.compute(r_part, a_part, p_part));
    expect_rows<double>(
        *product.c, [&](GlobalIndex i) { return times(times(r.row(i), a), p); }, 1e-14);
    product.c->release_values();
  }
  EXPECT(host_comm(worker).all_reduce(std::ssize(product.batches), Operation::max) > 1);
}

/// Entry (i, j) times `factor(i)`, rounded to a `Value`. It couples only indices of one parity.
template <class Value>
Formula scaled_rows(const Formula& a, const std::function<double(GlobalIndex)>& factor) {
  const auto row = [=](GlobalIndex i) {
    Entries entries;
    for (const auto& [j, value] : a.row(i)) {
      if ((i + j) % 2 == 0) entries[j] = static_cast<Value>(value * factor(i));
    }
    return entries;
  };
  return {a.rows, row};
}

std::vector<double> all_values(const Matrix& a) {
  Replica replica(a);
  replica.copy_values(a);
  return a.queue().read(replica.matrix().values());
}

/// The even rows of P are of size `even`, and the odd ones of size `odd`. Each row of R has a size
/// of its own.
template <class Value>
void check_magnitudes(Worker& worker, double even, double odd) {
  constexpr GlobalIndex n = 120;
  constexpr GlobalIndex m = 40;
  const auto of_r = [](GlobalIndex i) { return std::pow(10.0, 7 * (i % 5) - 14); };
  const auto of_p = [=](GlobalIndex i) { return i % 2 == 0 ? even : odd; };
  const Formula r = scaled_rows<Value>(scattered(m, n, 12), of_r);
  const Formula a = scaled_rows<double>(scattered(n, n, 12), [](GlobalIndex) { return 1e-9; });
  const Formula p = scaled_rows<Value>(scattered(n, m, 8), of_p);
  const auto multiply = [&](const Partition& fine, const Partition& coarse) {
    TripleProduct<Value> product;
    product.compute(distribute<Value>(worker, r, coarse, fine),
                    distribute<double>(worker, a, fine, fine),
                    distribute<Value>(worker, p, fine, coarse));
    return std::move(*product.c);
  };
  const int workers = worker.team_size();
  Matrix c = multiply(uneven(n, workers), Partition::even(m, workers));

  const auto offsets = worker.queue().read(View(c.csr().offsets, c.rows() + 1));
  const auto columns = worker.queue().read(View(c.csr().columns, c.nonzeros()));
  const auto values = worker.queue().read(c.values());
  const auto ghosts = worker.queue().read(c.ghosts());
  const LocalToGlobal global{c.csr().global.first, c.csr().own_columns, ghosts.data()};
  for (Index row = 0; row < c.rows(); ++row) {
    const GlobalIndex i = c.first_row() + row;
    std::vector<double> error(m);
    for (const auto& [j, r_ij] : r.row(i)) {
      for (const auto& [k, a_jk] : a.row(j)) {
        for (const auto& [l, p_kl] : p.row(k)) error[l] += r_ij * a_jk * p_kl;
      }
    }
    for (Offset k = offsets[row]; k < offsets[row + 1]; ++k) error[global(columns[k])] -= values[k];
    for (const double e : error) EXPECT(std::fabs(e) <= 1e-14 * of_r(i) * 1e-9 * of_p(i));
  }

  const Matrix other = multiply(Partition::even(n, workers), uneven(m, workers));
  EXPECT(all_values(other) == all_values(c));
}

void check_transpose(Worker& worker) {
  const Formula a = scattered(700, 300, 5, true);
  const auto part = distribute<double>(worker, a, uneven(700, worker.team_size()),
                                       Partition::even(300, worker.team_size()));
  const Transposition transposition(part);
  Matrix transposed(transposition.pattern());
  transposition.copy_values(part, transposed);
  std::vector<Entries> columns(300);
  for (GlobalIndex i = 0; i < a.rows; ++i) {
    for (const auto& [j, value] : a.row(i)) columns[j][i] = value;
  }
  expect_rows<double>(
      transposed, [&](GlobalIndex j) { return columns[j]; }, 0);
}

void check_replica(Worker& worker) {
  const Formula a = scattered(700, 700, 5, true);
  const Partition rows = uneven(700, worker.team_size());
  const auto part = distribute<double>(worker, a, rows, rows);
  Replica replica(part);
  replica.copy_values(part);
  EXPECT(replica.matrix().rows() == 700 && replica.matrix().worker().team_size() == 1);
  expect_rows(replica.matrix(), a.row, 0);
}

// All sums here are exact, so their order does not show.
void check_product(Worker& worker, GlobalIndex n, int length) {
  const Partition rows = uneven(n, worker.team_size());
  const Partition columns = Partition::even(500, worker.team_size());
  const Formula a = scattered(n, 500, length, true);
  const auto part = distribute<float>(worker, a, rows, columns);
  const Matrix sliced = distribute<double>(worker, a, rows, columns).sliced_copy();
  std::vector<double> own(columns.count(worker.id()));
  for (std::size_t j = 0; j < own.size(); ++j) own[j] = 1.0 * columns.first(worker.id()) + j;
  const Buffer<double> x(worker.queue(), own);
  Buffer<double> y(worker.queue(), rows.count(worker.id()));
  Buffer<double> by_slices(worker.queue(), y.size());
  worker.barrier();
  product(part, x.data(), StoreIn{y.data()});
  product(sliced, x.data(), StoreIn{by_slices.data()});
  GlobalIndex i = rows.first(worker.id());
  for (const double found : worker.queue().read(y)) {
    double expected = 0;
    for (const auto& [j, value] : a.row(i++)) expected += value * static_cast<double>(j);
    EXPECT(found == expected);
  }
  EXPECT(worker.queue().read(by_slices) == worker.queue().read(y));
  worker.barrier();
}

}  // namespace

TEST_CASE("a triple product has the right entries, the same bits again, and follows new values",
          "[product]") {
  REQUIRE_NOTHROW(team().run([](Worker& w) { check_triple_product(w, 900, 200, 4, false); }));
  REQUIRE_NOTHROW(team().run([](Worker& w) { check_triple_product(w, 400, 30, 40, false); }));
}

TEST_CASE("a triple product takes transfers of any magnitude, in either precision", "[product]") {
  REQUIRE_NOTHROW(team().run([](Worker& worker) {
    check_magnitudes<float>(worker, 1e30, 1e-30);
    check_magnitudes<float>(worker, 17, 0);
    check_magnitudes<double>(worker, 1e-200, 1e200);
  }));
}

TEST_CASE("a product may have more nonzeros than it first makes room for", "[product]") {
  REQUIRE_NOTHROW(team().run([](Worker& w) { check_triple_product(w, 300, 900, 3, false); }));
}

TEST_CASE("a row too long for shared memory is multiplied too", "[product][long-rows]") {
  REQUIRE_NOTHROW(team().run([](Worker& w) { check_triple_product(w, 12000, 5000, 2, true); }));
}

TEST_CASE("a row of P may be longer than the first table for a row of the product",
          "[product][long-rows]") {
  REQUIRE_NOTHROW(team().run(check_long_row_of_p));
}

TEST_CASE("a product is formed by sorting where P has an entry a row, or none",
          "[product][long-rows]") {
  REQUIRE_NOTHROW(team().run([](Worker& w) { check_triple_product(w, 3000, 700, 3, true, true); }));
  REQUIRE_NOTHROW(team().run([](Worker& w) { check_triple_product(w, 90, 2, 9, false, true); }));
}

TEST_CASE("a transpose crosses workers", "[product]") {
  REQUIRE_NOTHROW(team().run(check_transpose));
}

TEST_CASE("every worker gets a whole replica", "[product]") {
  REQUIRE_NOTHROW(team().run(check_replica));
}

TEST_CASE("rows are multiplied rightly by any number of lanes", "[product][long-rows]") {
  for (const int length : {0, 2, 6, 13, 27, 90}) {
    REQUIRE_NOTHROW(team().run([&](Worker& worker) { check_product(worker, 333, length); }));
  }
  // More than a GPU takes in one turn.
  REQUIRE_NOTHROW(team().run([](Worker& w) { check_product(w, on_gpu() ? 400001 : 4001, 2); }));
}

}  // namespace rondo::test
