// Speculative greedy colouring (Gebremedhin and Manne, 2000), in rounds that hashes make
// deterministic. Every open node bids for the lowest colour that no settled neighbour has, and
// settles unless a neighbour of higher priority bids for the same. An edge acts on both its ends,
// so the graph need not be symmetric.

#include "precond/dilu/colouring.hpp"

#include <bit>

#include "sparse/fold.hpp"
#include "sparse/hash.hpp"
#include "sparse/rounds.hpp"

namespace rondo::detail {
namespace {

constexpr int kHalf = kMostColours / 2;

struct alignas(16) Bidder {
  std::uint32_t taken;  ///< The colours of settled neighbours.
  std::uint32_t priority;
  int last_lost;  ///< A round. It bids in the next.
  int is_late;

  /// As a bit; 0 if no colour is left, and then it settles without one.
  [[nodiscard]] RONDO_HD std::uint32_t bid() const { return ~taken & (taken + 1); }
};

RONDO_HD void take_colour(Bidder& from, std::uint32_t colour) {
#ifdef __CUDA_ARCH__
  if ((colour & ~from.taken) != 0) atomicOr(&from.taken, colour);
#else
  from.taken |= colour;
#endif
}

RONDO_HD int bits_in(std::uint32_t word) {
#ifdef __CUDA_ARCH__
  return 32 - __clz(static_cast<int>(word));
#else
  return static_cast<int>(std::bit_width(word));
#endif
}

/// Sets `*unfinished`, unless that is null, if a node loses.
void hold_round(Queue& queue, const NodeGraph& graph, Bidder* bidders, int round,
                std::int64_t* unfinished) {
  const RowSpans edges{graph.offsets.data()};
  const Index* const neighbours = graph.neighbours.data();
  const int lanes = lanes_for_spans(graph.nodes(), std::ssize(graph.neighbours));
  const auto of_bidders = [=] RONDO_HD(std::int64_t i) {
    return bidders[i].last_lost >= round - 1 ? edges(i) : Span{};
  };
  for_each_in_spans(queue, graph.nodes(), lanes, of_bidders, [=] RONDO_HD(Index i, Offset k) {
    const Index j = neighbours[k];
    const Bidder own = bidders[i];
    const Bidder other = bidders[j];
    if (other.last_lost < round - 1 || other.is_late != own.is_late) return;
    if ((own.bid() & other.bid()) == 0) return;
    const bool loses = own.priority < other.priority || (own.priority == other.priority && i < j);
    if ((loses ? own : other).last_lost == round) return;
    bidders[loses ? i : j].last_lost = round;
    if (unfinished != nullptr) *unfinished = 1;
  });
  for_each_in_spans(queue, graph.nodes(), lanes, of_bidders, [=] RONDO_HD(Index i, Offset k) {
    const Index j = neighbours[k];
    const Bidder own = bidders[i];
    const Bidder other = bidders[j];
    if (other.is_late != own.is_late) return;
    if (own.last_lost == round && other.last_lost == round - 1)
      take_colour(bidders[i], other.bid());
    if (other.last_lost == round && own.last_lost == round - 1) take_colour(bidders[j], own.bid());
  });
}

}  // namespace

Buffer<Index> colour_graph(Queue& queue, const NodeGraph& graph, GlobalIndex first,
                           const std::uint8_t* late) {
  Buffer<Bidder> all(queue, graph.nodes());
  Bidder* const bidders = all.data();
  const Offset* const offsets = graph.offsets.data();
  // Hubs settle first, which saves colours, and passes over their edges.
  for_each(queue, graph.nodes(), [=] RONDO_HD(Index i) {
    const std::uint32_t rank = bits_in(static_cast<std::uint32_t>(offsets[i + 1] - offsets[i]));
    const auto chance = static_cast<std::uint32_t>(splitmix64(first + i) >> 37);
    bidders[i] = {0, rank << 27 | chance, 0, late != nullptr ? late[i] : 0};
  });

  constexpr int kRoundsBetweenLooks = 8;
  constexpr int kMostRounds = 8 * kRoundsBetweenLooks;
  int round = 0;
  run_local_rounds(queue, kRoundsBetweenLooks, kRoundsBetweenLooks, [&](std::int64_t* unfinished) {
    ++round;
    hold_round(queue, graph, bidders, round, round < kMostRounds ? unfinished : nullptr);
  });

  Buffer<Index> colours(queue, graph.nodes());
  Index* const colour = colours.data();
  for_each(queue, graph.nodes(), [=] RONDO_HD(Index i) {
    const Bidder one = bidders[i];
    const int own =
        one.bid() != 0 ? bits_in(one.bid()) - 1 : static_cast<int>(one.priority % kHalf);
    colour[i] = one.is_late * kHalf + own;
  });
  return colours;
}

}  // namespace rondo::detail
