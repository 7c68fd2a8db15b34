#include "precond/direct/factorisation.hpp"

#include <array>
#include <cfloat>
#include <cmath>
#include <mutex>
#include <thread>

#include "runtime/fail.hpp"
#include "runtime/host_memory.hpp"
#include "runtime/wait.hpp"
#include "sparse/hash.hpp"

namespace rondo::detail {
namespace {

/// For delayed pivots, as a multiple of MUMPS's estimate.
constexpr double kFirstWorkspace = 1.2;

/// Of an entry, after its assembly.
constexpr double kEntryRounding = 2 * DBL_EPSILON;

std::mutex mumps_mutex;

/// Another solver's turn at MUMPS ends in time, so waiting for it is no hang.
std::unique_lock<std::mutex> take_turn() {
  std::unique_lock turn(mumps_mutex, std::defer_lock);
  wait_until(kOwnWork, [&] {
    note_step();
    return turn.try_lock();
  });
  return turn;
}

/// It does not wait for a turn.
void discard(std::unique_ptr<Mumps> mumps) {
  if (!mumps) return;
  if (const std::unique_lock turn(mumps_mutex, std::try_to_lock); turn) return mumps.reset();
  std::thread([mumps = std::move(mumps)]() mutable {
    const std::lock_guard turn(mumps_mutex);
    mumps.reset();
  }).detach();
}

void check_result(const Mumps& mumps, Mumps::Result result) {
  if (result == Mumps::Result::done) return;
  if (result == Mumps::Result::out_of_memory)
    fail(ErrorKind::out_of_memory, "direct: the host ran out of memory within MUMPS");
  fail(ErrorKind::failure, "direct: MUMPS failed with INFOG(1) = {}", mumps.code());
}

}  // namespace

double most_bytes_to_factor() { return 0.8 * host_memory().limit; }

void refuse_to_factor(const char* how_much, double bytes, double room) {
  fail(ErrorKind::out_of_memory,
       "direct: the factorisation would need {} {:.3g} GB of memory on one host, which has {:.3g} "
       "GB for it; use an iterative preconditioner, or a host with more memory",
       how_much, bytes / 1e9, room / 1e9);
}

Factorisation::Factorisation(WholeMatrix a) : a_(std::move(a)) {
  analyse({.symmetric = a_.is_symmetric()});
}

Factorisation::~Factorisation() { discard(std::move(mumps_)); }

Mumps::Estimate Factorisation::estimate() const {
  constexpr double kBytesAnEntry = 2 * sizeof(int) + sizeof(double);
  Mumps::Estimate estimate = mumps_->estimate();
  estimate.bytes = workspace_ * estimate.bytes +
                   kBytesAnEntry * static_cast<double>(a_.values.size() + lower_.values.size());
  return estimate;
}

void Factorisation::analyse(Mumps::Strategy strategy) {
  discard(std::move(mumps_));
  lower_ = strategy.symmetric ? a_.lower_triangle() : WholeMatrix{};
  const WholeMatrix& given = strategy.symmetric ? lower_ : a_;
  const Mumps::Entries entries{given.order, given.rows, given.columns, given.values.data()};
  const std::unique_lock turn = take_turn();
  std::unique_ptr<Mumps> mumps = new_mumps();
  Mumps::Result result = mumps->analyse(entries, strategy);
  // PORD gives up on some graphs, such as a complete one.
  if (result != Mumps::Result::done && std::exchange(strategy.dissects, false)) {
    mumps = new_mumps();
    result = mumps->analyse(entries, strategy);
  }
  check_result(*mumps, result);
  mumps_ = std::move(mumps);
  strategy_ = strategy;
  workspace_ = kFirstWorkspace;
  bytes_held_ = 0;
}

// For each row, PORD takes as long as some 200,000 operations of the factorisation. On 3-D meshes
// it halves the operations or better, but it seldom saves two thirds of the memory.
void Factorisation::try_dissection() {
  constexpr double kRepaysOrdering = 4e5;
  const Mumps::Estimate before = estimate();
  const double room = most_bytes_to_factor();
  if (before.flops < kRepaysOrdering * a_.order) return;
  if (before.bytes > 3 * room) return;
  analyse({.symmetric = strategy_.symmetric, .dissects = true});
  if (estimate().flops > before.flops) analyse({.symmetric = strategy_.symmetric});
}

void Factorisation::factor_with(double null_pivot) {
  constexpr double kMostWorkspace = 1e7;
  for (;; workspace_ *= 2) {
    const std::unique_lock turn = take_turn();
    const double bytes = estimate().bytes;
    const double room = std::min(most_bytes_to_factor(), host_memory().available + bytes_held_);
    if (bytes > room) refuse_to_factor("about", bytes, room);
    bytes_held_ = bytes;
    const Mumps::Result result = mumps_->factor(workspace_, null_pivot);
    if (result != Mumps::Result::needs_workspace || workspace_ > kMostWorkspace)
      return check_result(*mumps_, result);
  }
}

std::vector<double> Factorisation::random_vector(std::uint64_t seed) const {
  std::vector<double> x(a_.order);
  for (std::size_t i = 0; i < x.size(); ++i) x[i] = 2 * uniform(4 * i + seed) - 1;
  return x;
}

// What the factors cannot give back of random vectors are null vectors v and w of A and its
// transpose, if the dropped pivots were truly null. w'Av is then a mix of those pivots, and must be
// within the rounding of its own terms, which no scaling of rows or columns changes. Errors of one
// sign add up to the terms' 1-norm, and random ones to their 2-norm.
Factorisation::Dropped Factorisation::judge_null_pivots() {
  std::vector<double> w = random_vector(1), v = random_vector(2);
  const std::vector<double> row_sizes = a_.times(std::vector(v.size(), 1.0)).size;
  for (std::size_t i = 0; i < w.size(); ++i) w[i] /= row_sizes[i] > 0 ? row_sizes[i] : 1;
  const std::vector<double> column_sizes = a_.times(w, true).size;
  for (std::size_t i = 0; i < v.size(); ++i) v[i] /= column_sizes[i] > 0 ? column_sizes[i] : 1;
  for (const bool transposed : {false, false, true, true}) {
    std::vector<double>& x = transposed ? w : v;
    std::vector<double> given_back = a_.times(x, transposed).value;
    substitute(given_back.data(), transposed);
    std::ranges::transform(x, given_back, x.begin(), std::minus());
  }
  const WholeMatrix::Product av = a_.times(v);
  double pivot = 0, terms = 0, squares = 0;
  for (std::size_t i = 0; i < w.size(); ++i) {
    const double noise = a_.noise.empty() ? 0 : a_.noise[i] * std::fabs(v[i]);
    const double term =
        std::fabs(w[i]) * (kEntryRounding * av.size[i] + noise) + kEntryRounding * DBL_EPSILON;
    pivot += w[i] * av.value[i];
    terms += term;
    squares += term * term;
  }
  if (std::fabs(pivot) <= std::sqrt(squares)) return Dropped::noise;
  return std::fabs(pivot) <= terms ? Dropped::perhaps_noise : Dropped::pivots;
}

// The equations that were dropped take up the rounding of all the others.
bool Factorisation::is_accurate() {
  constexpr double kAccurate = 1e-11;
  std::vector<double> b = a_.times(random_vector(0)).value;
  return solve(b) <= kAccurate + (mumps_->null_pivots() > 0 ? kEntryRounding * a_.order : 0);
}

// No one threshold parts the null pivots of a large singular matrix from the small ones of an
// ill-conditioned matrix. So it is lowered until all that it catches are noise. In the end only
// zeros are dropped, which solves a consistent system too, if not with the least x.
bool Factorisation::factor_accurately(InDoubt in_doubt) {
  constexpr double kOnlyZeros = 1e-100;
  deficiency_ = 0;
  const std::array thresholds{1e-5, 1e-8, 1e-11, 1e-14};
  for (const double null_pivot : std::span(thresholds).subspan(a_.noise.empty() ? 1 : 0)) {
    factor_with(null_pivot);
    if (mumps_->null_pivots() == 0) return is_accurate();
    const Dropped dropped = judge_null_pivots();
    if (dropped == Dropped::pivots) continue;
    deficiency_ = mumps_->null_pivots();
    if (in_doubt == InDoubt::drop || (dropped == Dropped::noise && is_accurate())) return true;
    break;
  }
  factor_with(kOnlyZeros);
  deficiency_ = std::max(deficiency_, mumps_->null_pivots());
  return is_accurate();
}

// Only the first values choose the analysis, so later ones leave no trace.
bool Factorisation::factor(WholeMatrix numbers, InDoubt in_doubt) {
  a_.noise = std::move(numbers.noise);
  if (numbers.values != a_.values) {
    std::ranges::copy(numbers.values, a_.values.begin());
    if (strategy_.symmetric && !a_.is_symmetric()) return false;
    if (strategy_.symmetric) std::ranges::copy(a_.lower_triangle().values, lower_.values.begin());
  }
  numbers = {};
  if (was_accurate_) return factor_accurately(in_doubt) || !*was_accurate_;
  try_dissection();
  was_accurate_ = factor_accurately(in_doubt);
  if (*was_accurate_) return true;
  analyse({.dissects = strategy_.dissects, .careful = true});
  was_accurate_ = factor_accurately(in_doubt);
  return true;
}

void Factorisation::substitute(double* x, bool transposed) {
  const std::unique_lock turn = take_turn();
  check_result(*mumps_, mumps_->solve(x, transposed));
}

// Refinement in working precision (Arioli, Demmel and Duff, 1989), for as long as it halves the
// error.
double Factorisation::solve(std::span<double> b, bool transposed) {
  constexpr double kRefined = 16 * DBL_EPSILON;
  constexpr int kMostSteps = 10;
  const std::vector<double> given(b.begin(), b.end());
  std::vector<double> x(given.size()), r = given;
  double least_error = INFINITY;
  for (int step = 0; step <= kMostSteps; ++step) {
    substitute(r.data(), transposed);
    std::ranges::transform(x, r, x.begin(), std::plus());
    const WholeMatrix::Product ax = a_.times(x, transposed);
    double error = 0;
    for (std::size_t i = 0; i < r.size(); ++i) {
      r[i] = given[i] - ax.value[i];
      const double share = std::fabs(r[i]) / (ax.size[i] + std::fabs(given[i]) + DBL_MIN);
      error = std::max(error, std::isnan(share) ? INFINITY : share);
    }
    if (step == 0 || error <= least_error) std::ranges::copy(x, b.begin());
    const bool has_halved = error < least_error / 2;
    least_error = std::min(least_error, error);
    if (error <= kRefined || !has_halved) break;
  }
  return least_error;
}

}  // namespace rondo::detail
