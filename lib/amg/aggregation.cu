// Roots are a maximal independent set at distance two, found in parallel by the method of Bell,
// Dalton and Olson (2012). Every other node joins the neighbour that it is most strongly tied to.

#include "amg/aggregation.hpp"

#include <cmath>

#include "amg/strength.hpp"
#include "comm/host_comm.hpp"
#include "runtime/atomic.hpp"
#include "runtime/scan.hpp"
#include "sparse/assembly.hpp"
#include "sparse/fold.hpp"
#include "sparse/hash.hpp"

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
  const Ghosted<State> fetched = graph.halo().fetch(values);
  const GhostedView<State> all = fetched.view();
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

Buffer<State> choose_roots(const Pattern& graph, const Strength& strength) {
  Queue& queue = graph.queue();
  Buffer<State> states(queue, graph.rows());
  Buffer<State> highest_near(queue, graph.rows());
  Buffer<int> latest(queue, 1);  // The last round that left a node undecided.
  State* const state = states.data();
  State* const near = highest_near.data();
  int* const unfinished = latest.data();
  const Role* const roles = strength.roles.data();
  const GlobalIndex first = graph.first_row();
  queue.zero(latest);
  for_each(queue, graph.rows(), [=] RONDO_HD(Index i) {
    const State priority = 1 + static_cast<State>(splitmix64(first + i) >> 33);
    near[i] = state[i] = roles[i] == Role::joins   ? priority
                         : roles[i] == Role::alone ? kRoot
                                                   : kNoRoot;
  });

  // A round too many changes nothing, so the host looks only now and then.
  constexpr int kFirstLook = 9;
  constexpr int kRoundsBetweenLooks = 3;
  for (int round = 1;; ++round) {
    const bool looks = round >= kFirstLook && round % kRoundsBetweenLooks == 0;
    max_of_neighbours(graph, strength.strong.data(), state, near,
                      [=] RONDO_HD(Index i, State highest) { near[i] = highest; });
    max_of_neighbours(graph, strength.strong.data(), near, state,
                      [=] RONDO_HD(Index i, State highest) {
                        if (highest == kRoot || highest == state[i]) {
                          state[i] = highest == kRoot ? kNoRoot : kRoot;
                        } else if (looks) {
                          *unfinished = round;
                        }
                      });
    if (!looks) continue;
    const std::int64_t mine = read_one(queue, unfinished);
    if (host_comm(graph.worker()).all_reduce(mine, Operation::max) < round) return states;
  }
}

Aggregates number_roots(const Pattern& graph, const State* state) {
  Queue& queue = graph.queue();
  Buffer<GlobalIndex> numbers(queue, graph.rows() + 1);
  GlobalIndex* const number = numbers.data();
  for_each(queue, graph.rows(), [=] RONDO_HD(Index i) { number[i] = state[i] == kRoot; });
  Partition partition = partition_of(graph.worker(), counts_to_offsets(queue, numbers));
  const GlobalIndex first = partition.first(graph.worker().id());
  for_each(queue, graph.rows(),
           [=] RONDO_HD(Index i) { number[i] = state[i] == kRoot ? first + number[i] : -1; });
  return {std::move(partition), std::move(numbers)};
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

Aggregates aggregate_nodes(const Matrix& graph, double threshold) {
  const Strength strength = find_strength(graph, threshold);
  Aggregates aggregates = number_roots(graph, choose_roots(graph, strength).data());
  for (int distance = 1; distance <= 2; ++distance) {
    aggregates.of_row = grow(graph, strength.strong.data(), aggregates.of_row.data());
  }
  return aggregates;
}

}  // namespace

Aggregates aggregate(const Matrix& a, const double* l1, int block_size, double threshold) {
  if (block_size == 1) return aggregate_nodes(a, threshold);
  const Pattern node_of = map_to_nodes(a, block_size);
  const Aggregates of_nodes = aggregate_nodes(couple_nodes(a, l1, node_of, block_size), threshold);

  const Ghosted<GlobalIndex> fetched = node_of.halo().fetch(of_nodes.of_row.data());
  const GhostedView<GlobalIndex> of_node = fetched.view();
  const Index* const node = node_of.csr().columns;
  Buffer<GlobalIndex> of_row(a.queue(), a.rows());
  GlobalIndex* const out = of_row.data();
  for_each(a.queue(), a.rows(), [=] RONDO_HD(Index i) { out[i] = of_node[node[i]]; });
  return {of_nodes.partition, std::move(of_row)};
}

}  // namespace rondo::detail
