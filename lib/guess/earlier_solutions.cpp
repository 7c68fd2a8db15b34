#include "guess/earlier_solutions.hpp"

#include <cmath>
#include <numeric>

#include "comm/host_comm.hpp"
#include "guess/least_squares.hpp"
#include "runtime/stream.hpp"

namespace rondo::detail {
namespace {

/// The rounding of DAx, for an x whose norm is near 1. No combination may lean on less.
constexpr double kProductRounding = 2e-15;
/// A sketch's error is a few percent, so less would not be sure to be a gain.
constexpr double kLeastGain = 1.5;
/// No residual shows a step along a null space, and extrapolation would make such steps grow. So a
/// guess moves x at most so many times as far, for its residual, as a solve has ever had to.
constexpr double kMostReach = 4;
/// In solves. With a debt of at most a third of one, trying again costs a percent.
constexpr int kRest = 32;

double length_of(const Sketch& sketch) {
  return std::sqrt(std::transform_reduce(sketch.begin(), sketch.end(), sketch.begin(), 0.0));
}

Sketch less(Sketch from, const Sketch& part, double factor) {
  for (std::size_t i = 0; i < from.size(); ++i) from[i] -= factor * part[i];
  return from;
}

/// A later set-up must still fit beside the solutions.
bool has_room_for(const Operator& a, int solutions) {
  Stream& stream = *stream_of(a.queue());
  const std::size_t held = stream.stats->bytes;
  const std::size_t needed = sizeof(double) * solutions * a.rows() + held / 4;
  return held + needed <= stream.stats->limit && needed <= stream.free_memory();
}

}  // namespace

void EarlierSolutions::keep_at_most(int solutions) {
  if (std::exchange(most_, solutions) != solutions) next_.reset();
  while (std::ssize(solutions_) > most_) solutions_.pop_back();
  if (most_ == 0) forget();
}

void EarlierSolutions::note_new_values() {
  for (Solution& one : solutions_) one.product.clear();
  memory_.has_new_values = true;
}

void EarlierSolutions::forget() {
  solutions_.clear();
  next_.reset();
  starts_from_callers_ = false;
  sketcher_.reset();
}

void EarlierSolutions::rest() {
  forget();
  memory_ = {.taken = memory_.taken, .rest = kRest, .reach = memory_.reach};
}

bool EarlierSolutions::make_room(const GuessedSystem& system) {
  Operator& a = system.a;
  if (!combiner_) combiner_.emplace(a.queue());
  if (next_) return true;
  if (std::ssize(solutions_) == most_) {
    next_ = std::move(solutions_.back().x);
    solutions_.pop_back();
    return true;
  }
  const auto error = host_comm(a.worker()).attempt([&] { next_.emplace(a.queue(), a.rows()); });
  if (error && error->kind() != ErrorKind::out_of_memory) throw Error(*error);
  if (error) rest();
  return !error;
}

Sketches EarlierSolutions::sketch(const GuessedSystem& system, const double* b, const double* x) {
  std::vector<UnitVector> unseen;
  for (const Solution& one : solutions_) {
    if (one.product.empty()) unseen.push_back({one.x.data(), one.unit});
  }
  Sketches sketches = sketcher_.value().sketch(system, b, x, unseen);
  auto product = sketches.products.begin();
  for (Solution& one : solutions_) {
    if (one.product.empty()) one.product = std::move(*product++);
  }
  return sketches;
}

EarlierSolutions::Trial EarlierSolutions::improve(const GuessedSystem& system, const double* b,
                                                  double* x, const Tolerances& target) {
  starts_from_callers_ = false;
  if (solutions_.empty()) return {};
  if (!sketcher_) {
    const bool has_room = solutions_.size() > 1 || has_room_for(system.a, most_);
    if (!host_comm(system.a.worker()).all(has_room)) return rest(), Trial{};
    sketcher_.emplace(system.a);
  }
  if (system.a.matrix() == nullptr) note_new_values();  // A function may have changed.
  const auto held = static_cast<int>(solutions_.size());
  Trial trial{held, std::exchange(memory_.has_new_values, false) ? held : 1};
  const Sketches sketches = sketch(system, b, x);
  const Start& start = sketches.start;
  if (!start.is_valid) return {};
  const Residuals& before = start.residuals;
  const double tolerance = std::fmax(target.rtol, target.atol / start.b_norm);
  if (before.relative <= tolerance && before.scaled <= 10 * tolerance) return {};
  if (const double first = length_of(solutions_.back().product); memory_.reach == 0 && first > 0)
    memory_.reach = 2 / first;

  const std::vector<Multiple> multiples = best_multiples(sketches, x, trial.digits);
  if (!make_room(system)) return {};
  const View<double> saved = next_.value().view();
  callers_residual_ = start.scaled_norm;
  starts_from_callers_ = multiples.empty();
  if (multiples.empty()) {
    system.a.queue().copy(saved, View(x, saved.size()));
    return {.products = trial.products};
  }
  const double distance =
      combiner_.value().combine(system, x, multiples, sketcher_.value().start(), saved.data());
  trial.bar = {std::fmax(before.relative, tolerance), before.scaled};
  return distance <= kMostReach * memory_.reach * callers_residual_ ? trial
                                                                    : withdraw(system, trial, x);
}

EarlierSolutions::Trial EarlierSolutions::withdraw(const GuessedSystem& system, const Trial& trial,
                                                   double* x) {
  system.a.queue().copy(View(x, next_.value().size()), next_.value());
  starts_from_callers_ = true;
  return {.products = trial.products};
}

// The newest come first, so that those which add nothing are the old ones.
std::vector<Multiple> EarlierSolutions::best_multiples(const Sketches& sketches,
                                                       const double* guess, double& digits) const {
  std::vector<Sketch> columns;
  std::vector<Multiple> multiples;
  for (const Solution& one : solutions_) {
    columns.push_back(one.product);
    multiples.push_back({one.x.data(), one.unit / sketches.start.unit});
  }
  columns.push_back(less(sketches.b, sketches.residual, 1));
  multiples.push_back({guess, 1});
  const Fit fit = least_squares(std::move(columns), sketches.residual, kProductRounding);
  const double gain = 1 / std::fmax(kRounding, fit.remainder / length_of(sketches.residual));
  if (!(kLeastGain * fit.remainder < length_of(sketches.residual))) return {};
  digits = std::log10(gain);
  // One that is about as good alone is taken as it is, so the same b gets the same x again.
  for (const Solution& one : solutions_) {
    const Sketch residual = less(sketches.b, one.product, sketches.start.unit / one.unit);
    if (length_of(residual) <= kLeastGain * fit.remainder + 4 * kProductRounding)
      return {{one.x.data(), 1}};
  }
  for (std::size_t k = 0; k < multiples.size(); ++k) multiples[k].factor *= fit.factors[k];
  multiples.back().factor += 1;
  return multiples;
}

void EarlierSolutions::recall(const GuessedSystem& system, const double* x) {
  if (most_ == 0 || !make_room(system)) return;
  const double residual = std::exchange(starts_from_callers_, false) ? callers_residual_ : 0;
  const Measures kept = combiner_.value().keep(system, x, next_.value().data(),
                                               residual > 0 ? sketcher_.value().start() : nullptr);
  if (const double reach = ratio(kept.distance, residual); std::isfinite(reach))
    memory_.reach = std::fmax(memory_.reach, reach);
  solutions_.push_front({std::move(next_.value()), kept.unit});
  next_.reset();
}

void EarlierSolutions::remember(const GuessedSystem& system, const double* x) {
  if (memory_.rest > 0) return;
  recall(system, x);
  ++memory_.taken;
}

void EarlierSolutions::settle(const Trial& trial, double loss, double most_debt) {
  if (memory_.rest > 0) --memory_.rest;
  if (trial.products == 0) return;
  memory_.debt = std::fmax(memory_.debt + loss, 0);
  memory_.misses = loss > 0 ? memory_.misses + 1 : 0;
  if (memory_.debt > most_debt || memory_.misses > kMostEarlierSolutions) rest();
}

GuessMemory EarlierSolutions::memory() const {
  GuessMemory memory = memory_;
  memory.solutions = static_cast<int>(solutions_.size());
  return memory;
}

void EarlierSolutions::resume(const GuessMemory& memory) {
  forget();
  memory_ = memory;
}

}  // namespace rondo::detail
