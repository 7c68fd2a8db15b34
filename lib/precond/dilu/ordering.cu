#include "precond/dilu/ordering.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "precond/dilu/colouring.hpp"
#include "precond/dilu/pivots.hpp"
#include "rondo/runtime/error.hpp"
#include "runtime/ask.hpp"
#include "runtime/scan.hpp"
#include "runtime/sort.hpp"
#include "sparse/fold.hpp"

namespace rondo::detail {
namespace {

/// An edge for each block that holds an entry, outside the diagonal.
NodeGraph graph_of_nodes(const Matrix& matrix, Nodes nodes) {
  Queue& queue = matrix.queue();
  const CsrView a = matrix.csr();
  const int lanes = std::max(4, lanes_for_spans(a.rows, matrix.nonzeros()));
  // A block's first entry stands for it.
  Buffer<Offset> numbers(queue, matrix.nonzeros() + 1);
  Offset* const before = numbers.data();
  for_each_in_spans(queue, a.rows, lanes, RowSpans{a.offsets}, [=] RONDO_HD(Index row, Offset k) {
    const Index i = nodes.of(row);
    const Index j = nodes.of(a.columns[k]);
    bool is_first =
        i >= 0 && j >= 0 && j != i && (k == a.offsets[row] || nodes.of(a.columns[k - 1]) != j);
    for (Index above = nodes.row(i); is_first && above < row; ++above) {
      is_first = !nodes.holds(a, above, j, nodes.find(a, above, j));
    }
    before[k] = is_first ? 1 : 0;
  });
  NodeGraph graph{Buffer<Offset>(queue, nodes.count + 1),
                  Buffer<Index>(queue, counts_to_offsets(queue, numbers))};
  Offset* const offsets = graph.offsets.data();
  Index* const neighbours = graph.neighbours.data();
  for_each(queue, nodes.count + 1,
           [=] RONDO_HD(Index i) { offsets[i] = before[a.offsets[nodes.row(i)]]; });
  for_each_in_spans(queue, a.rows, lanes, RowSpans{a.offsets}, [=] RONDO_HD(Index row, Offset k) {
    if (before[k + 1] == before[k]) return;
    const Index i = nodes.of(row);
    const Index j = nodes.of(a.columns[k]);
    Offset edge = offsets[i];
    for (Index one = nodes.row(i); one < nodes.row(i + 1); ++one) {
      edge += before[one == row ? k : nodes.find(a, one, j)] - before[a.offsets[one]];
    }
    neighbours[edge] = j;
  });
  return graph;
}

/// Flags the nodes with a row that is tiny within its diagonal block.
Buffer<std::uint8_t> find_weak_nodes(const Matrix& matrix, Nodes nodes) {
  Queue& queue = matrix.queue();
  const CsrView a = matrix.csr();
  Buffer<std::uint8_t> flags(queue, nodes.count);
  queue.zero(flags);
  std::uint8_t* const weak = flags.data();
  fold_spans<double>(
      queue, a.rows, a.lanes, Max{}, RowSpans{a.offsets},
      [=] RONDO_HD(Index, Offset k) { return std::fabs(a.values[k]); },
      [=] RONDO_HD(Index row, double largest) {
        const Index i = nodes.of(row);
        if (i < 0) return;
        for (Offset k = nodes.find(a, row, i); nodes.holds(a, row, i, k); ++k) {
          if (std::fabs(a.values[k]) > kTinyPivot * largest) return;
        }
        weak[i] = 1;
      });
  return flags;
}

/// A stable sort by triangle and colour puts the edges in order. Those within a colour come last.
void split_edges(Queue& queue, NodeGraph graph, ColourOrdering& ordering) {
  const Index count = graph.nodes();
  Buffer<Index> keys(queue, graph.neighbours.size());
  ordering.offsets = Buffer<Offset>(queue, std::size_t{2} * count + 1);
  Index* const key = keys.data();
  Offset* const lengths = ordering.offsets.data();
  const Index* const neighbours = graph.neighbours.data();
  const Index* const colour = ordering.colour_of.data();
  const Index* const place_of = ordering.place_of.data();
  constexpr Offset kUpper = Offset{1} << 32;  // One sum counts both triangles.
  fold_spans<Offset>(
      queue, count, lanes_for_spans(count, std::ssize(keys)), Plus{},
      RowSpans{graph.offsets.data()},
      [=] RONDO_HD(Index i, Offset k) {
        const Index own = colour[i];
        const Index other = colour[neighbours[k]];
        key[k] = other < own ? own : other > own ? kMostColours + own : 2 * kMostColours;
        return other < own ? Offset{1} : other > own ? Offset{kUpper} : Offset{0};
      },
      [=] RONDO_HD(Index i, Offset both) {
        lengths[place_of[i]] = both % kUpper;
        lengths[Offset{count} + place_of[i]] = both / kUpper;
      });
  enqueue_counts_to_offsets(queue, ordering.offsets);
  sort_by_key(queue, keys, graph.neighbours, 2 * kMostColours + 1);
  ordering.columns = std::move(graph.neighbours);
}

std::vector<ColourOrdering::Start> read_starts(Queue& queue, View<const Index> sorted_colours,
                                               const Offset* offsets) {
  std::vector<std::int64_t> numbers(std::size_t{3} * (kMostColours + 1));
  std::iota(numbers.begin(), numbers.end(), 0);
  const Offset count = std::ssize(sorted_colours);
  numbers = ask(queue, numbers, [=] RONDO_HD(std::int64_t question) {
    const Offset place =
        lower_bound(sorted_colours.data(), 0, count, static_cast<Index>(question / 3));
    return question % 3 == 0 ? place : offsets[question % 3 == 1 ? place : count + place];
  });
  std::vector<ColourOrdering::Start> starts;
  for (std::size_t k = 0; k < numbers.size(); k += 3) {
    if (starts.empty() || starts.back().place < numbers[k])
      starts.push_back({static_cast<Index>(numbers[k]), numbers[k + 1], numbers[k + 2]});
  }
  return starts;
}

}  // namespace

ColourOrdering order_by_colour(const Matrix& a, int block_size, bool has_weak_diagonal) {
  Queue& queue = a.queue();
  if (a.nonzeros() > kMostLocalRows) {
    throw Error(ErrorKind::invalid_input, "dilu takes at most " + std::to_string(kMostLocalRows) +
                                              " nonzeros on a device; use more devices");
  }
  const auto lead = static_cast<int>(
      std::min<GlobalIndex>((block_size - a.first_row() % block_size) % block_size, a.rows()));
  const Nodes nodes{(a.rows() - lead) / block_size, block_size, lead};
  NodeGraph graph = graph_of_nodes(a, nodes);
  const Buffer<std::uint8_t> weak =
      has_weak_diagonal ? find_weak_nodes(a, nodes) : Buffer<std::uint8_t>();
  ColourOrdering ordering{nodes,
                          colour_graph(queue, graph, a.first_row() / block_size, weak.data()),
                          Buffer<Index>(queue, nodes.count), Buffer<Index>(queue, nodes.count)};

  Buffer<Index> sorted(queue, ordering.colour_of.view());
  Index* const unsorted = ordering.node_at.data();
  for_each(queue, nodes.count, [=] RONDO_HD(Index i) { unsorted[i] = i; });
  sort_by_key(queue, sorted, ordering.node_at, kMostColours);
  const Index* const node_at = ordering.node_at.data();
  Index* const place_of = ordering.place_of.data();
  for_each(queue, nodes.count, [=] RONDO_HD(Index place) { place_of[node_at[place]] = place; });

  split_edges(queue, std::move(graph), ordering);
  ordering.starts = read_starts(queue, sorted, ordering.offsets.data());
  return ordering;
}

}  // namespace rondo::detail
