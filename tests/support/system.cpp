#include "support/system.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "support/catch.hpp"
#include "support/expect.hpp"
#include "support/team.hpp"

namespace rondo::test {
namespace {

long double norm(const Vector& v) {
  long double total = 0;
  for (const long double value : v) total += value * value;
  return std::sqrt(total);
}

}  // namespace

Sparse tridiagonal(int n, double below, double diagonal, double above) {
  Sparse a(n);
  for (int i = 0; i < n; ++i) {
    a[i][i] = diagonal;
    if (i > 0 && below != 0) a[i][i - 1] = below;
    if (i + 1 < n && above != 0) a[i][i + 1] = above;
  }
  return a;
}

Sparse from_dense(const std::vector<Vector>& rows) {
  Sparse a(rows.size());
  for (std::size_t i = 0; i < rows.size(); ++i) {
    for (std::int64_t j = 0; const double value : rows[i]) {
      if (value != 0) a[i][j] = value;
      ++j;
    }
  }
  return a;
}

Sparse grid(int side, double wind, bool neumann) {
  Sparse a(side * side);
  for (int i = 0; i < side * side; ++i) {
    const auto face = [&](bool inside, int j, double weight) {
      if (inside) a[i][j] = -weight;
      if (inside || !neumann) a[i][i] += weight;
    };
    const auto k = [&](int j) { return 1 + 0.5 * std::sin(i + j); };
    face(i % side > 0, i - 1, k(i - 1) + wind);
    face(i % side < side - 1, i + 1, k(i + 1));
    face(i >= side, i - side, k(i - side));
    face(i < side * (side - 1), i + side, k(i + side));
  }
  return a;
}

Sparse saddle_point(int side) {
  Sparse a = grid(side);
  for (int i = 0; i + 1 < side * side; i += 3) {
    const auto constraint = static_cast<std::int64_t>(a.size());
    a.push_back({{i, 1}, {i + 1, -1}});
    a[i][constraint] = 1;
    a[i + 1][constraint] = -1;
  }
  return a;
}

Vector sines(std::size_t n) {
  Vector x(n);
  for (std::size_t i = 0; i < n; ++i) x[i] = std::sin(static_cast<double>(i + 1));
  return x;
}

Vector times(const Sparse& a, const Vector& x) {
  Vector y(a.size());
  for (std::size_t i = 0; i < a.size(); ++i) {
    for (const auto& [j, value] : a[i]) y[i] += value * x[j];
  }
  return y;
}

Vector scaled(Vector v, double factor) {
  for (double& value : v) value *= factor;
  return v;
}

Sparse scaled(Sparse a, double factor) {
  for (auto& row : a) {
    for (auto& entry : row) entry.second *= factor;
  }
  return a;
}

Sparse transpose_of(const Sparse& a) {
  Sparse transpose(a.size());
  for (std::int64_t i = 0; i < std::ssize(a); ++i) {
    for (const auto& [j, value] : a[i]) transpose[j][i] = value;
  }
  return transpose;
}

double relative_error(const Vector& x, const Vector& exact) {
  Vector difference(x.size());
  std::ranges::transform(x, exact, difference.begin(), std::minus<>{});
  return static_cast<double>(norm(difference) / norm(exact));
}

double relative_residual(const Sparse& a, const Vector& b, const Vector& x) {
  return relative_error(times(a, x), b);
}

double scaled_residual(const Sparse& a, Vector b, const Vector& x) {
  Vector ax = times(a, x);
  for (std::size_t i = 0; i < a.size(); ++i) {
    double largest = 0;
    for (const auto& entry : a[i]) largest = std::max(largest, std::fabs(entry.second));
    if (largest > 0) ax[i] /= largest, b[i] /= largest;
  }
  return relative_error(ax, b);
}

Share::Share(const Sparse& a) {
  const int rank = team().rank();
  const int ranks = team().info().ranks;
  first = std::ssize(a) * rank / ranks;
  count = std::ssize(a) * (rank + 1) / ranks - first;
  for (std::int64_t i = first; i < first + count; ++i) {
    for (const auto& [j, value] : a[i]) {
      columns.push_back(j);
      values.push_back(value);
    }
    offsets.push_back(static_cast<std::int32_t>(columns.size()));
  }
}

Vector Share::of(const Vector& whole) const {
  return {whole.begin() + first, whole.begin() + first + count};
}

Vector gather(const Vector& mine) {
  const auto count = static_cast<int>(mine.size());
  std::vector<int> counts(team().info().ranks);
  MPI_Allgather(&count, 1, MPI_INT, counts.data(), 1, MPI_INT, MPI_COMM_WORLD);
  std::vector<int> starts(counts.size() + 1);
  std::partial_sum(counts.begin(), counts.end(), starts.begin() + 1);
  Vector whole(starts.back());
  MPI_Allgatherv(mine.data(), count, MPI_DOUBLE, whole.data(), counts.data(), starts.data(),
                 MPI_DOUBLE, MPI_COMM_WORLD);
  return whole;
}

Solved solve(Solver& solver, const Share& share, const Vector& b, const Vector& guess,
             const std::optional<Tolerances>& tolerances) {
  Vector x = guess.empty() ? Vector(share.count) : share.of(guess);
  const Report report = solver.solve(share.of(b).data(), x.data(), tolerances);
  return {report, gather(x)};
}

Solved solve(const Sparse& a, const Vector& b, const SolverOptions& options, const Vector& guess) {
  const Share share(a);
  Solver solver(team(), share.rows(), options);
  Solved solved = solve(solver, share, b, guess);
  if (norm(b) > 0 && !options.null_space.constant && options.null_space.count == 0) {
    const double residual = relative_residual(a, b, solved.x);
    CHECK(solved.relative_residual == Approx(residual).epsilon(1e-3).margin(1e-13));
    const double scaled = scaled_residual(a, b, solved.x);
    const double rtol = options.tolerances.rtol;
    CHECK(solved.scaled_residual == Approx(scaled).epsilon(1e-3).margin(1e-13));
    CHECK((solved.status == Status::converged) ==
          (solved.relative_residual <= rtol && solved.scaled_residual <= 10 * rtol));
  }
  return solved;
}

bool warns_of(const Report& report, const std::string& part) {
  return std::ranges::any_of(report.warnings,
                             [&](const std::string& text) { return contains(text, part); });
}

}  // namespace rondo::test
