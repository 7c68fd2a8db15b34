// PMIS (De Sterck, Yang and Heys, 2006). A point becomes coarse if more rows depend on it than on
// any undecided neighbour, and those rows then become fine. Hashes of global indices break ties.
//
// A row tells the points that it depends on what they need to know of it, so the graph is never
// transposed.

#include "amg/splitting.hpp"

#include "runtime/atomic.hpp"
#include "sparse/build.hpp"
#include "sparse/fold.hpp"
#include "sparse/hash.hpp"
#include "sparse/rounds.hpp"

namespace rondo::detail {
namespace {

/// Between these two, a point is undecided, and this is its priority.
using Standing = std::uint32_t;
constexpr Standing kFine = 0;
constexpr Standing kCoarse = ~Standing{0};

RONDO_HD bool is_open(Standing standing) { return standing != kFine && standing != kCoarse; }

/// A count for each column, which any row may raise.
class ColumnCounts {
 public:
  explicit ColumnCounts(const Pattern& a)
      : a_(a),
        to_owners_(a.halo().scatter().reversed()),
        counts_(a.queue(), a.rows() + a.ghosts().size()),
        arrived_(a.queue(), a.halo().picks().size()) {
    a.queue().zero(counts_);
  }

  [[nodiscard]] unsigned* data() { return counts_.data(); }

  /// Collective and capturable. Moves the ghosts' counts to their owners.
  void collect() {
    if (a_.worker().team_size() == 1) return;
    unsigned* const counts = counts_.data();
    unsigned* const of_ghosts = counts + a_.rows();
    const View<const unsigned> arrived = arrived_.view();
    const Index* const picks = a_.halo().picks().data();
    const Offset ghosts = std::ssize(a_.ghosts());
    const Offset sent = std::ssize(arrived);
    to_owners_.enqueue(Cargo::of(of_ghosts, arrived_.data()), nullptr);
    for_each(a_.queue(), std::max(ghosts, sent), [=] RONDO_HD(Offset k) {
      if (k < ghosts) of_ghosts[k] = 0;
      if (k < sent && arrived[k] != 0) atomic_add(counts + picks[k], arrived[k]);
    });
  }

 private:
  const Pattern& a_;
  Scatter to_owners_;
  Buffer<unsigned> counts_, arrived_;
};

/// A point that no row depends on is fine from the start.
void rank_points(const Pattern& a, const Strength& strength, ColumnCounts& counts,
                 Standing* standing) {
  constexpr int kChanceBits = 22;
  constexpr unsigned kMostCounted = 1000;
  const CsrView csr = a.csr();
  const std::uint8_t* const strong = strength.strong.data();
  const Role* const roles = strength.roles.data();
  unsigned* const count = counts.data();
  for_each_entry(a.queue(), csr, [=] RONDO_HD(Index, Offset k) {
    if (strong[k] != 0) atomic_add(count + csr.columns[k], 1U);
  });
  in_step(a.worker(), [&] { counts.collect(); });
  for_each(a.queue(), a.rows(), [=] RONDO_HD(Index i) {
    const auto chance = static_cast<Standing>(splitmix64(csr.global(i)) >> (64 - kChanceBits));
    const Standing priority = Min{}(count[i], +kMostCounted) << kChanceBits | chance;
    standing[i] = roles[i] == Role::alone ? kCoarse : count[i] == 0 ? kFine : priority;
    count[i] = 0;
  });
}

/// The points that depend on a coarse one become fine. It reads ghosts, and own points that are
/// coarse, so it does not matter which have become fine already.
void yield_to_coarse(const Pattern& a, const std::uint8_t* strong, Standing* standing,
                     std::int64_t* unfinished) {
  a.halo().exchange(standing);
  const GhostedView<Standing> all{standing, a.halo().ghosts<Standing>(), a.rows()};
  const Index* const columns = a.csr().columns;
  fold_rows<int>(
      a, Max{},
      [=] RONDO_HD(Index, Offset k) {
        return strong[k] != 0 && all[columns[k]] == kCoarse ? 1 : 0;
      },
      [=] RONDO_HD(Index i, int yields) {
        if (yields != 0) standing[i] = kFine;
        if (yields == 0 && unfinished != nullptr) *unfinished = 1;
      },
      [=] RONDO_HD(Index i) { return is_open(standing[i]); });
}

void elect(const Pattern& a, const std::uint8_t* strong, Standing* standing, ColumnCounts& counts) {
  a.halo().exchange(standing);
  const GhostedView<Standing> all{standing, a.halo().ghosts<Standing>(), a.rows()};
  const Index* const columns = a.csr().columns;
  unsigned* const beaten = counts.data();
  fold_rows<int>(
      a, Max{},
      [=] RONDO_HD(Index i, Offset k) {
        const Standing theirs = strong[k] != 0 ? all[columns[k]] : kFine;
        if (!is_open(theirs)) return 0;
        if (theirs < standing[i]) beaten[columns[k]] = 1;
        return theirs > standing[i] ? 1 : 0;
      },
      [=] RONDO_HD(Index i, int loses) {
        if (loses != 0) beaten[i] = 1;
      },
      [=] RONDO_HD(Index i) { return is_open(standing[i]); });
  counts.collect();
  for_each(a.queue(), a.rows(), [=] RONDO_HD(Index i) {
    if (!is_open(standing[i])) return;
    if (beaten[i] == 0) standing[i] = kCoarse;
    beaten[i] = 0;
  });
}

}  // namespace

Numbering split(const Pattern& a, const Strength& strength) {
  constexpr int kFewestRounds = 6;
  Buffer<Standing> standings(a.queue(), a.rows());
  Standing* const standing = standings.data();
  ColumnCounts counts(a);
  const std::uint8_t* const strong = strength.strong.data();
  rank_points(a, strength, counts, standing);
  in_step(a.worker(), [&] { yield_to_coarse(a, strong, standing, nullptr); });
  run_rounds(a.worker(), kFewestRounds, [&](std::int64_t* unfinished) {
    elect(a, strong, standing, counts);
    yield_to_coarse(a, strong, standing, unfinished);
  });
  return numbering_of(
      select_if(a.worker(), a.rows(), [=] RONDO_HD(Index i) { return standing[i] == kCoarse; }));
}

}  // namespace rondo::detail
