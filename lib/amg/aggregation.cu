// Roots are a maximal independent set at distance two, found in parallel by the method of Bell,
// Dalton and Olson (2012). Every other node joins the neighbour that it is most strongly tied to.
//
// On the finest level, nodes that their neighbours depend on come first. Where coefficients are
// rough, that leaves a sixth fewer aggregates than chance does, for as many iterations. On coarser
// levels it costs iterations.

#include "amg/aggregation.hpp"

#include <cmath>

#include "amg/strength.hpp"
#include "runtime/atomic.hpp"
#include "sparse/build.hpp"
#include "sparse/fold.hpp"
#include "sparse/hash.hpp"
#include "sparse/rounds.hpp"

namespace rondo::detail {
namespace {

/// Between these two, a node is undecided, and its state is its priority. Neighbours whose
/// priorities tie may both be roots, which does no harm.
using State = std::uint32_t;
constexpr State kNoRoot = 0;
constexpr State kRoot = ~State{0};

RONDO_HD bool is_undecided(State state) { return state != kNoRoot && state != kRoot; }

/// Calls `use(i, the highest of the own value and those of i's strong neighbours)` where `open[i]`
/// is undecided.
template <class Use>
void max_of_neighbours(const Pattern& graph, const std::uint8_t* strong, const State* values,
                       const State* open, Use use) {
  graph.halo().exchange(values);
  const GhostedView<State> all{values, graph.halo().ghosts<State>(), graph.rows()};
  const Index* const columns = graph.csr().columns;
  fold_rows<State>(
      graph, Max{},
      [=] RONDO_HD(Index, Offset k) {
        const State value = all[columns[k]];
        return strong[k] != 0 ? value : kNoRoot;
      },
      [=] RONDO_HD(Index i, State highest) { use(i, Max{}(highest, values[i])); },
      [=] RONDO_HD(Index i) { return is_undecided(open[i]); });
}

void vote(const Pattern& graph, const std::uint8_t* strong, State* state, State* near,
          std::int64_t* unfinished) {
  max_of_neighbours(graph, strong, state, near,
                    [=] RONDO_HD(Index i, State highest) { near[i] = highest; });
  max_of_neighbours(graph, strong, near, state, [=] RONDO_HD(Index i, State highest) {
    if (highest == kRoot || highest == state[i]) {
      state[i] = highest == kRoot ? kNoRoot : kRoot;
    } else if (unfinished != nullptr) {
      *unfinished = 1;
    }
  });
}

Selection choose_roots(const Pattern& graph, const Strength& strength) {
  Queue& queue = graph.queue();
  Buffer<State> states(queue, graph.rows());
  Buffer<State> highest_near(queue, graph.rows());
  State* const state = states.data();
  State* const near = highest_near.data();
  const Role* const roles = strength.roles.data();
  const float* const influence = strength.influence.data();
  const GlobalIndex first = graph.first_row();
  for_each(queue, graph.rows(), [=] RONDO_HD(Index i) {
    const auto chance = static_cast<State>(splitmix64(first + i) >> 33);
    const State priority =
        1 + (influence == nullptr ? chance
                                  : chance / 8 + static_cast<State>(influence[i] * 7 * 0x1p28F));
    near[i] = state[i] = roles[i] == Role::joins   ? priority
                         : roles[i] == Role::alone ? kRoot
                                                   : kNoRoot;
  });

  constexpr int kFewestRounds = 9;
  run_rounds(graph.worker(), kFewestRounds, [&](std::int64_t* unfinished) {
    vote(graph, strength.strong.data(), state, near, unfinished);
  });
  return select_if(graph.worker(), graph.rows(),
                   [=] RONDO_HD(Index i) { return state[i] == kRoot; });
}

/// Gives each node that has no aggregate that of its strongest neighbour with one.
Buffer<GlobalIndex> grow(const Matrix& graph, const std::uint8_t* strong,
                         const GlobalIndex* before) {
  const CsrView a = graph.csr();
  const Ghosted<GlobalIndex> fetched = graph.halo().fetch(before);
  const GhostedView<GlobalIndex> aggregate_of = fetched.view();
  Buffer<GlobalIndex> grown(graph.queue(), fetched.own);
  GlobalIndex* const after = grown.data();
  // A bid is the leading bits of the coupling's size, and then its place in the row, from 1.
  constexpr std::uint64_t kPlace = 0xFFFFFFFF;
  fold_rows<std::uint64_t>(
      graph, Max{},
      [=] RONDO_HD(Index i, Offset k) {
        const auto bits = static_cast<std::uint64_t>(bits_of(std::fabs(a.values[k])));
        const bool taken = aggregate_of[a.columns[k]] >= 0;
        return strong[k] != 0 && taken ? (bits & ~kPlace) | (k - a.offsets[i] + 1) : 0;
      },
      [=] RONDO_HD(Index i, std::uint64_t bid) {
        if (bid != 0) after[i] = aggregate_of[a.columns[a.offsets[i] + (bid & kPlace) - 1]];
      },
      [=] RONDO_HD(Index i) { return before[i] < 0; });
  return grown;
}

}  // namespace

Aggregates aggregate(const Matrix& graph, double threshold, bool is_finest) {
  const Strength strength =
      find_strength(graph, {.threshold = threshold, .with_influence = is_finest});
  Aggregates aggregates = numbering_of(choose_roots(graph, strength));
  for (int distance = 1; distance <= 2; ++distance) {
    aggregates.of_row = grow(graph, strength.strong.data(), aggregates.of_row.data());
  }
  return aggregates;
}

Aggregates of_rows(const Aggregates& of_nodes, const Pattern& node_of) {
  const Ghosted<GlobalIndex> fetched = node_of.halo().fetch(of_nodes.of_row.data());
  const GhostedView<GlobalIndex> of_node = fetched.view();
  const CsrView map = node_of.csr();
  Buffer<GlobalIndex> of_row(node_of.queue(), node_of.rows());
  GlobalIndex* const out = of_row.data();
  for_each(node_of.queue(), node_of.rows(), [=] RONDO_HD(Index i) {
    out[i] = map.length(i) > 0 ? of_node[map.columns[map.offsets[i]]] : -1;
  });
  return {of_nodes.partition, std::move(of_row)};
}

}  // namespace rondo::detail
