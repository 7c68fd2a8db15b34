#include "precond/ilu/matching.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <numeric>
#include <random>

#include "support/catch.hpp"
#include "support/system.hpp"

using namespace rondo;
using namespace rondo::test;
using detail::HostCsr;

namespace {

using Weight = std::function<double()>;

std::vector<Index> shuffled_numbers(std::size_t count, std::mt19937& random) {
  std::vector<Index> numbers(count);
  std::iota(numbers.begin(), numbers.end(), 0);
  std::ranges::shuffle(numbers, random);
  return numbers;
}

HostCsr renumbered(const Sparse& a, std::mt19937& random) {
  const std::vector<Index> columns = shuffled_numbers(a.size(), random);
  HostCsr result;
  for (const Index row : shuffled_numbers(a.size(), random)) {
    for (const auto& [column, value] : a[row]) {
      result.columns.push_back(columns[column]);
      result.values.push_back(value);
    }
    result.end_row();
  }
  return result;
}

/// Five entries a row. The last `empty` columns have none, and the others their diagonal.
Sparse scattered(int n, int empty, const Weight& weight, std::mt19937& random) {
  Sparse a(n);
  for (int i = 0; i < n; ++i) {
    if (i < n - empty) a[i][i] = weight();
    while (a[i].size() < 5) a[i][random() % (n - empty)] = weight();
  }
  return a;
}

/// Darcy's law in mixed form: a pressure in each cell of a square grid, and a flux on each face.
Sparse mixed_darcy(int n, const Weight& weight) {
  const int side = static_cast<int>(std::sqrt(n / 3));
  const int faces = side * (side + 1);
  Sparse a(2 * faces + side * side);
  for (int cell = 0; cell < side * side; ++cell) {
    const int pressure = 2 * faces + cell;
    const double mass = weight() / side;
    for (const auto& [first, step] : {std::pair(cell + cell / side, 1), {faces + cell, side}}) {
      for (const int face : {first, first + step}) {
        a[pressure][face] = a[face][pressure] = face == first ? -1 : 1;
        a[face][face] += mass / 3;
        a[face][2 * first + step - face] = mass / 6;
      }
    }
  }
  return a;
}

/// Its only matching is the diagonal, which holds the smaller entries.
Sparse triangular(int n, const Weight& weight, std::mt19937& random) {
  Sparse a(n);
  for (int i = 0; i < n; ++i) {
    a[i][i] = weight();
    if (i > 0) a[i][i - 1] = a[i][random() % i] = 3 * weight();
  }
  return a;
}

std::vector<double> matched_entries(const HostCsr& a, const std::vector<Index>& columns) {
  std::vector<double> entries(a.rows());
  for (Index row = 0; row < a.rows(); ++row) {
    for (Offset k = a.offsets[row]; k < a.offsets[row + 1]; ++k) {
      if (a.columns[k] == columns[row]) entries[row] = a.values[k];
    }
  }
  return entries;
}

}  // namespace

TEST_CASE("the matching leaves no row out that it need not, in a few visits to each entry") {
  constexpr int kEmpty = 20;
  const int n = GENERATE(2000, 20000);
  const double decades = GENERATE(0, 0.01, 1, 12);
  std::mt19937 random(n);
  const Weight weight = [&] { return std::pow(10, decades * std::ldexp(random(), -32)); };
  for (int kind = 0;
       const auto& [sparse, left_out] : {std::pair(scattered(n, 0, weight, random), 0),
                                         {scattered(n, kEmpty, weight, random), kEmpty},
                                         {mixed_darcy(n, weight), 0},
                                         {triangular(n, weight, random), 0}}) {
    ++kind;
    CAPTURE(n, decades, kind);
    const HostCsr a = renumbered(sparse, random);
    Offset work = 0;
    std::vector<Index> columns = detail::match_large_entries(a, &work);
    CHECK(std::ranges::count(matched_entries(a, columns), 0.0) == left_out);
    CHECK(work <= 64 * (a.rows() + std::ssize(a.values)));
    std::ranges::sort(columns);
    CHECK(std::ranges::adjacent_find(columns) == columns.end());
  }
}

TEST_CASE("the matching finds a dominant diagonal under any scaling") {
  constexpr int kSize = 5000;
  std::mt19937 random(3);
  Sparse a = scattered(
      kSize, 0, [] { return 1.0; }, random);
  for (int i = 0; i < kSize; ++i) {
    a[i][i] = -4;  // Only its sign tells it apart afterwards.
    for (auto& [j, value] : a[i]) value *= std::pow(10.0, (i * 7 % 11) - (j * 5 % 13));
  }
  const HostCsr shuffled = renumbered(a, random);
  CHECK(std::ranges::max(matched_entries(shuffled, detail::match_large_entries(shuffled))) < 0);
}
