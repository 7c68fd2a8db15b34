// Berger and Bokhari's bisection. No row moves until the end: each cut is a weighted median, which
// the workers find from histograms of one digit after another.

#include "partition/bisection.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "partition/directory.hpp"
#include "runtime/trace.hpp"
#include "runtime/wait.hpp"

namespace rondo::partition {
namespace {

constexpr int kAxes = std::tuple_size_v<Position>;
constexpr int kDigitValues = 256;
constexpr int kAxisDigits = 3;
constexpr int kRowDigits = 6;

struct Node {
  Position position;
  GlobalIndex first_row;
};

/// The order along a cut: by the box's axes from the longest down, and then by row.
using CutKey = std::array<std::uint8_t, kAxes * kAxisDigits + kRowDigits>;

struct Box {
  Position low, length;
  std::array<int, kAxes> axes;  ///< From the longest down.

  [[nodiscard]] CutKey key_of(const Node& node) const {
    CutKey key;
    auto next = key.begin();
    const auto append = [&](std::int64_t value, int digits) {
      while (digits-- > 0) *next++ = static_cast<std::uint8_t>(value >> (8 * digits));
    };
    for (const int d : axes) {
      const double share = (node.position[d] - low[d]) / length[d];
      append(share > 0 ? std::llround(share * ((1 << (8 * kAxisDigits)) - 1)) : 0, kAxisDigits);
    }
    append(node.first_row, kRowDigits);
    return key;
  }
};

/// Around each group's nodes.
std::vector<Box> boxes_of(HostComm& comm, const std::vector<Node>& nodes,
                          const std::vector<int>& group_of, std::size_t groups) {
  std::vector<double> most(groups * kAxes * 2, -HUGE_VAL);  // Of -x and of x.
  for (std::size_t i = 0; i < nodes.size(); ++i) {
    for (int d = 0; d < kAxes; ++d) {
      double* ends = &most[(static_cast<std::size_t>(group_of[i]) * kAxes + d) * 2];
      ends[0] = std::max(ends[0], -nodes[i].position[d]);
      ends[1] = std::max(ends[1], nodes[i].position[d]);
    }
  }
  comm.all_reduce(std::span(most), Operation::max);
  std::vector<Box> boxes(groups);
  for (const double* ends = most.data(); Box & box : boxes) {
    for (int d = 0; d < kAxes; ++d, ends += 2) {
      box.low[d] = -ends[0];
      box.length[d] = ends[0] + ends[1];
      box.axes[d] = d;
    }
    std::ranges::stable_sort(box.axes, std::greater(), [&](int d) { return box.length[d]; });
  }
  return boxes;
}

/// For each group, the last key that has no more than its share of the weight before it.
std::vector<CutKey> medians_of(HostComm& comm, const HostRows& rows,
                               const std::vector<CutKey>& keys, const std::vector<int>& group_of,
                               std::vector<double> shares) {
  std::vector<CutKey> medians(shares.size());
  std::vector<Index> open(keys.size());
  std::iota(open.begin(), open.end(), 0);
  for (std::size_t digit = 0; digit < CutKey().size(); ++digit) {
    std::vector<double> weights(shares.size() * kDigitValues);
    for (const Index i : open) {
      weights[group_of[i] * kDigitValues + keys[i][digit]] +=
          static_cast<double>(1 + rows.offsets[i + 1] - rows.offsets[i]);
    }
    comm.all_reduce(std::span(weights), Operation::plus);
    for (std::size_t group = 0; group < shares.size(); ++group) {
      const double* own = &weights[group * kDigitValues];
      double& left = shares[group];
      if (digit == 0) left *= std::accumulate(own, own + kDigitValues, 0.0);
      std::uint8_t& value = medians[group][digit];
      while (value + 1 < kDigitValues && own[value] <= left) left -= own[value++];
    }
    std::erase_if(open, [&](Index i) { return keys[i][digit] != medians[group_of[i]][digit]; });
  }
  return medians;
}

std::vector<int> bisect(HostComm& comm, const HostRows& rows, const std::vector<Node>& nodes) {
  std::vector<int> group_of(nodes.size());
  std::vector<CutKey> keys(nodes.size());
  for (std::vector<int> sizes{comm.size()}; std::ssize(sizes) < comm.size();) {
    std::vector<int> halves, first_half;
    std::vector<double> shares;
    for (const int workers : sizes) {
      const int lower = (workers + 1) / 2;
      shares.push_back(1.0 * lower / workers);
      first_half.push_back(static_cast<int>(halves.size()));
      halves.push_back(lower);
      if (workers > 1) halves.push_back(workers - lower);
    }
    const std::vector<Box> boxes = boxes_of(comm, nodes, group_of, sizes.size());
    detail::for_each_pulsing(std::ssize(nodes),
                             [&](Offset i) { keys[i] = boxes[group_of[i]].key_of(nodes[i]); });
    const std::vector<CutKey> medians = medians_of(comm, rows, keys, group_of, std::move(shares));
    for (std::size_t i = 0; i < nodes.size(); ++i) {
      const int group = group_of[i];
      group_of[i] = first_half[group] + (sizes[group] > 1 && keys[i] >= medians[group] ? 1 : 0);
    }
    sizes = std::move(halves);
  }
  return group_of;
}

/// The unknowns that all workers would fetch for a product, if each row went to its part.
std::int64_t halo_size_of(HostComm& comm, const HostRows& rows, const std::vector<int>& parts) {
  struct Use {
    Index place;
    int part;
  };
  const Partition& blocks = rows.partition;
  const GlobalIndex first = blocks.first(comm.id());
  Parcels<Use> uses;
  detail::for_each_pulsing(std::ssize(parts), [&](Offset i) {
    for (Offset k = rows.offsets[i]; k < rows.offsets[i + 1]; ++k) {
      const GlobalIndex place = rows.columns[k] - first;
      if (place >= 0 && place < std::ssize(parts) && parts[place] == parts[i]) continue;
      const int owner = blocks.owner(rows.columns[k]);
      uses[owner].push_back({static_cast<Index>(rows.columns[k] - blocks.first(owner)), parts[i]});
    }
  });
  Parcels<Index> fetched;
  for (const auto& [sender, some] : comm.exchange(std::move(uses))) {
    detail::for_each_pulsing(std::ssize(some), [&, &items = some](Offset k) {
      if (parts[items[k].place] != items[k].part) fetched[items[k].part].push_back(items[k].place);
    });
  }
  std::int64_t size = 0;
  std::vector<int> counted_for(parts.size(), -1);
  for (const auto& [part, places] : fetched) {
    for (const Index place : places)
      size += std::exchange(counted_for[place], part) != part ? 1 : 0;
  }
  return comm.all_reduce(size, Operation::plus);
}

}  // namespace

Positions positions_by_constraints(HostComm& comm, const HostRows& rows) {
  const GlobalIndex first = rows.partition.first(comm.id());
  Positions positions(rows.partition.count(comm.id()));
  std::vector<double> numbers;  // From 1.
  std::vector<GlobalIndex> unknowns;
  detail::for_each_pulsing(std::ssize(positions), [&](Offset i) {
    const auto begin = rows.columns.begin() + rows.offsets[i];
    const auto end = rows.columns.begin() + rows.offsets[i + 1];
    const auto at = std::lower_bound(begin, end, first + i);
    if (at != end && *at == first + i && rows.values[at - rows.columns.begin()] != 0) return;
    const auto number = static_cast<double>(first + i + 1);
    positions[i] = Position{number};
    unknowns.insert(unknowns.end(), begin, end);
    numbers.resize(unknowns.size(), number);
  });
  numbers = scatter<double>(comm, rows.partition, numbers, unknowns);
  for (std::size_t i = 0; i < positions.size(); ++i) {
    if (!positions[i] && numbers[i] > 0) positions[i] = Position{numbers[i]};
  }
  return positions;
}

std::optional<Renumbering> partition_by_position(HostComm& comm, const HostRows& rows,
                                                 const Positions& positions,
                                                 const std::vector<bool>& joins) {
  const detail::TraceRange range("partition");
  const auto is_known = [](const std::optional<Position>& one) { return one.has_value(); };
  if (!comm.any(std::ranges::any_of(positions, is_known))) return std::nullopt;

  const GlobalIndex first = rows.partition.first(comm.id());
  std::vector<Node> nodes(positions.size());
  std::vector<bool> is_unknown(nodes.size());
  for (std::size_t i = 0; i < nodes.size(); ++i) {
    nodes[i].position = positions[i].value_or(Position{});
    is_unknown[i] = !positions[i];
  }
  repeat_previous(comm, nodes, is_unknown);
  for (GlobalIndex row = first; Node & node : nodes) node.first_row = row++;
  repeat_previous(comm, nodes, joins);

  const std::vector<int> parts = bisect(comm, rows, nodes);
  const std::int64_t as_read = halo_size_of(comm, rows, std::vector(parts.size(), comm.id()));
  if (2 * halo_size_of(comm, rows, parts) >= as_read) return std::nullopt;
  return renumbering_by_parts(comm, rows.partition, first, parts, 1);
}

}  // namespace rondo::partition
