#include "guess/combination.hpp"

#include <algorithm>

#include "krylov/norm.hpp"
#include "runtime/unroll.hpp"

namespace rondo::detail {
namespace {

struct Combine {
  static constexpr int kMost = 1 + kMostEarlierSolutions;

  double* guess;
  const double* weights;
  const Start* start;
  double* saved;
  Values<Multiple, kMost> multiples;

  RONDO_HD Sums<1> operator()(Index i) const {
    double total = 0;
    RONDO_UNROLL
    for (int k = 0; k < kMost; ++k) total += multiples[k].factor * multiples[k].vector[i];
    const double before = guess[i];
    if (weights != nullptr && weights[i] == 0) total = before;
    guess[i] = total;
    saved[i] = before;
    const double moved = (total - before) * start->unit;
    return {{moved * moved}};
  }
};

}  // namespace

double Combiner::combine(const GuessedSystem& system, double* guess,
                         std::span<const Multiple> multiples, const Start* start, double* saved) {
  const Equations& equations = system.equations;
  Measures* const measures = measures_.data();
  Combine body{guess, equations.has_inactive_rows ? equations.row_weights : nullptr, start, saved};
  for (std::size_t k = 0; k < Combine::kMost; ++k)
    body.multiples[k] = k < multiples.size() ? multiples[k] : Multiple{guess};
  system.a.worker().barrier();
  sum<1>(system.sums, system.a.rows(), body,
         [=] RONDO_HD(const Sums<1>& total) { measures->distance = std::sqrt(total[0]); });
  system.a.queue().synchronize();
  return measures->distance;
}

Measures Combiner::keep(const GuessedSystem& system, const double* x, double* to,
                        const Start* start) {
  Measures* const measures = measures_.data();
  system.a.worker().barrier();
  sum<4>(
      system.sums, system.a.rows(),
      [=] RONDO_HD(Index i) {
        const double value = x[i];
        const double moved = start != nullptr ? (value - to[i]) * start->unit : 0;
        const Sums<3> terms = norm_terms(value);
        to[i] = value;
        return Sums<4>{{terms[0], terms[1], terms[2], moved * moved}};
      },
      [=] RONDO_HD(const Sums<4>& total) {
        *measures = {std::sqrt(total[3]), scale_for(norm_of(total))};
      });
  system.a.queue().synchronize();
  return *measures;
}

}  // namespace rondo::detail
