// The assignment problem of Duff and Koster (2001), with the cost log(largest of the row / |a_ij|),
// solved by an auction (Bertsekas, 1988). A row without a column takes its cheapest, and raises the
// price by its margin over the second cheapest plus epsilon. So each row's column is within epsilon
// of its best at today's prices, and the matching within that much a row of the optimum.
//
// The auction runs in phases of linear work. Between them all prices are updated so that they lead
// to the free columns (Goldberg and Kennedy, 1995), and epsilon grows, which ends price wars.

#include "precond/ilu/matching.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <numeric>
#include <span>
#include <utility>

#include "rondo/runtime/pulse.hpp"

namespace rondo::detail {
namespace {

using Cost = std::int64_t;

/// The cost of a factor e. That of any two doubles' ratio fits 32 bits.
constexpr Cost kCostUnit = 1 << 20;
/// The price of a column whose row cannot give it up: no path leads from there to a free column.
constexpr Cost kUnaffordable = Cost{1} << 61;
constexpr Index kNone = -1;

struct Edge {
  Index to;
  std::int32_t cost;
};

struct CostGraph {
  std::vector<Offset> offsets{0};
  std::vector<Edge> edges;

  [[nodiscard]] Index nodes() const { return static_cast<Index>(offsets.size()) - 1; }
  std::span<const Edge> operator[](Index node) const {
    return {edges.data() + offsets[node], edges.data() + offsets[node + 1]};
  }
};

CostGraph costs_of(const HostCsr& a) {
  CostGraph rows;
  rows.edges.reserve(a.values.size());
  for_each_pulsing(a.rows(), [&](Index row) {
    double largest = 0;
    for (Offset k = a.offsets[row]; k < a.offsets[row + 1]; ++k)
      largest = std::max(largest, std::fabs(a.values[k]));
    const double top = std::log(largest);
    for (Offset k = a.offsets[row]; k < a.offsets[row + 1]; ++k) {
      if (a.values[k] == 0) continue;
      const double cost = top - std::log(std::fabs(a.values[k]));
      rows.edges.push_back({a.columns[k], static_cast<std::int32_t>(std::ceil(kCostUnit * cost))});
    }
    rows.offsets.push_back(std::ssize(rows.edges));
  });
  return rows;
}

CostGraph transposed(const CostGraph& rows) {
  CostGraph columns{std::vector<Offset>(rows.offsets.size()), std::vector<Edge>(rows.edges.size())};
  for_each_pulsing(std::ssize(rows.edges), [&](Offset k) { ++columns.offsets[rows.edges[k].to]; });
  std::partial_sum(columns.offsets.begin(), columns.offsets.end(), columns.offsets.begin());
  for_each_pulsing(rows.nodes(), [&](Index row) {
    for (const Edge edge : rows[row]) columns.edges[--columns.offsets[edge.to]] = {row, edge.cost};
  });
  return columns;
}

/// A queue for Dijkstra's search, whose keys never fall (Ahuja, Mehlhorn, Orlin and Tarjan, 1990).
class RadixHeap {
 public:
  void push(Cost key, Index node) {
    buckets_[std::bit_width(static_cast<std::uint64_t>(key ^ least_))].emplace_back(key, node);
  }

  /// Moves all nodes of the least key to `nodes`, and returns that key.
  Cost pop(std::vector<Index>& nodes) {
    const auto first = std::ranges::find_if(buckets_, [](auto& some) { return !some.empty(); });
    nodes.clear();
    if (first == buckets_.end()) return least_;
    least_ = std::ranges::min(*first).first;
    for (const auto& [key, node] : *first) key == least_ ? nodes.push_back(node) : push(key, node);
    first->clear();
    return least_;
  }

 private:
  std::array<std::vector<std::pair<Cost, Index>>, 64> buckets_;
  Cost least_ = 0;
};

class Auction {
 public:
  explicit Auction(const HostCsr& a) : rows_(costs_of(a)), lots_(a.rows()) {
    for_each_pulsing(a.rows(), [&](Index row) {
      if (!take_largest(row, true)) bidders_.push_back(row);
    });
    std::erase_if(bidders_, [&](Index row) { return take_largest(row, false); });
  }

  // A small matrix can afford the phases that the exact optimum takes: epsilon starts at 1e-6 for
  // 2,000 rows, and from 370,000 at 3%. Rows that the last phase leaves count as singular.
  void run() {
    constexpr int kMostPhases = 64;
    const Cost size = rows_.nodes();
    epsilon_ = std::clamp<Cost>(size * size >> 22, 1, kCostUnit / 32);
    for (int phase = 0; phase < kMostPhases && !bidders_.empty(); ++phase) {
      if (phase > 0) update_prices();
      const Offset end = work_ + 2 * (std::ssize(rows_.edges) + size);
      for (std::vector<Index> round; work_ < end && !bidders_.empty(); round.clear()) {
        round.swap(bidders_);
        visit(rows_, round, lots_, [&](Index row) { bid(row); });
      }
      epsilon_ = std::min(2 * epsilon_, kCostUnit);
    }
  }

  [[nodiscard]] std::vector<Index> columns() const {
    std::vector<Index> columns(lots_.size(), kNone);
    for (Index column = 0; column < rows_.nodes(); ++column) {
      if (lots_[column].row != kNone) columns[lots_[column].row] = column;
    }
    for (Index spare = 0; Index & column : columns) {
      if (column != kNone) continue;
      while (lots_[spare].row != kNone) ++spare;
      column = spare++;
    }
    return columns;
  }

  [[nodiscard]] Offset work() const { return work_; }

 private:
  /// A column, the row that holds it, and the cost of their entry.
  struct Lot {
    Cost price = 0;
    Index row = kNone;
    std::int32_t cost = 0;
  };

  /// Calls `use(node)`, which looks at the `ends` of that node's edges. Without the prefetches, a
  /// renumbered matrix spends most of its time waiting for memory once it outgrows the cache.
  template <class End, class Use>
  void visit(const CostGraph& graph, std::span<const Index> nodes, const std::vector<End>& ends,
             Use use) {
    constexpr std::size_t kAhead = 4;
    for (std::size_t k = 0; k < nodes.size(); ++k) {
      if (k + 3 * kAhead < nodes.size()) {
        __builtin_prefetch(&graph.offsets[nodes[k + 3 * kAhead]]);
        __builtin_prefetch(graph[nodes[k + 2 * kAhead]].data());
        for (const Edge edge : graph[nodes[k + kAhead]]) __builtin_prefetch(&ends[edge.to]);
      }
      use(nodes[k]);
      const Offset before = std::exchange(work_, work_ + 1 + std::ssize(graph[nodes[k]]));
      if (before / kItemsBetweenPulses != work_ / kItemsBetweenPulses) pulse();
    }
  }

  bool take_largest(Index row, bool only_diagonal) {
    for (const Edge edge : rows_[row]) {
      if (edge.cost != 0 || (only_diagonal && edge.to != row) || lots_[edge.to].row != kNone)
        continue;
      lots_[edge.to].row = row;
      return true;
    }
    return false;
  }

  void bid(Index row) {
    Cost best = kUnaffordable;
    Cost second = kUnaffordable;
    Edge choice{};
    for (const Edge edge : rows_[row]) {
      const Cost total = edge.cost + lots_[edge.to].price;
      second = std::min(second, std::max(total, best));
      if (total < best) choice = edge;
      best = std::min(best, total);
    }
    if (best == kUnaffordable) return;
    Lot& lot = lots_[choice.to];
    if (lot.row != kNone) bidders_.push_back(lot.row);
    lot = {second == kUnaffordable ? second : second - choice.cost + epsilon_, row, choice.cost};
  }

  /// Raises each price by the distance to a free column. A step moves a row to another column, and
  /// is as long as that is dearer, in whole epsilons, plus one.
  void update_prices() {
    struct Holder {
      Cost pays = 0;
      Cost distance = -1;
      Index column = kNone;
    };
    if (columns_.nodes() == 0) columns_ = transposed(rows_);
    std::vector<Holder> holders(lots_.size());
    std::vector<Cost> old_prices(lots_.size());
    std::vector<Index> nearest;
    for_each_pulsing(rows_.nodes(), [&](Index column) {
      Lot& lot = lots_[column];
      if (lot.row == kNone) nearest.push_back(column);
      old_prices[column] = std::exchange(lot.price, kUnaffordable);
      if (lot.row != kNone && old_prices[column] != kUnaffordable)
        holders[lot.row] = {lot.cost + old_prices[column], kUnaffordable, column};
    });
    RadixHeap frontier;
    for (Cost distance = 0; !nearest.empty(); distance = frontier.pop(nearest)) {
      visit(columns_, nearest, holders, [&](Index column) {
        if (lots_[column].price != kUnaffordable) return;
        lots_[column].price = old_prices[column] + distance * epsilon_;
        for (const Edge edge : columns_[column]) {
          Holder& holder = holders[edge.to];
          const Cost dearer = edge.cost + old_prices[column] - holder.pays;
          const Cost through = distance + std::max<Cost>(dearer + epsilon_, 0) / epsilon_;
          if (through < holder.distance) frontier.push(holder.distance = through, holder.column);
        }
      });
    }
  }

  CostGraph rows_, columns_;
  std::vector<Lot> lots_;
  std::vector<Index> bidders_;
  Cost epsilon_ = 0;
  Offset work_ = 0;
};

}  // namespace

std::vector<Index> match_large_entries(const HostCsr& a, Offset* work) {
  Auction auction(a);
  auction.run();
  if (work != nullptr) *work = auction.work();
  return auction.columns();
}

}  // namespace rondo::detail
