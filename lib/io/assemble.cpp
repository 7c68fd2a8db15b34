#include "io/assemble.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <functional>
#include <numeric>

#include "io/block_list.hpp"
#include "io/capacity.hpp"
#include "runtime/fail.hpp"

namespace rondo::io {
namespace {

/// A row's vector traffic in a Krylov iteration, in entries.
constexpr std::int64_t kRowWeight = 2;
/// The peak: an entry's place in the rows, and the entry as it was read.
constexpr double kBytesAnEntry = 16;
constexpr double kBytesARow = 16;

/// An entry of a matrix whose sizes fit in 32 bits.
struct ShortEntry {
  std::uint32_t row;
  std::uint32_t column;
  double value;
};

void require_indexable(GlobalIndex rows, const EntrySource& source) {
  if (rows > kMostLocalRows) {
    reject("{}: a worker would hold {} rows, and the limit is {}; use more ranks or devices",
           source.shape_origin(), rows, kMostLocalRows);
  }
}

template <class Item>
void require_room_for(HostComm& comm, GlobalIndex rows, std::int64_t entries,
                      const EntrySource& source) {
  const double copies = source.shape().symmetry == Symmetry::general ? 1 : 2;
  require_memory(comm,
                 kBytesARow * rows + (kBytesAnEntry * copies + sizeof(Item)) *
                                         (1.0 * entries + source.shape().appended),
                 source.shape_origin());
  require_indexable(Partition::even(rows, comm.size()).count(0), source);
}

/// Also counts the `rows` of a plain column, which has no header to say them.
template <class Item>
BlockList<Item> read_entries(HostComm& comm, EntrySource& source, bool drop_zeros,
                             GlobalIndex& rows) {
  using Number = decltype(Item::row);
  const bool counted = rows != Shape::kUnknown;
  if (counted) require_room_for<Item>(comm, rows, source.shape().entries, source);
  rows = std::max<GlobalIndex>(rows, 0);
  BlockList<Item> read;
  const Partition even = Partition::even(rows, comm.size());
  RowRouter<Entry> router(comm, even);
  for (std::vector<Entry> entries; source.next(entries);) {
    if (source.shape().repeats !=
        Repeats::all) {  // One worker gets them all, and keeps their order.
      for (const Entry& entry : std::exchange(entries, {})) router.post(entry);
      router.deliver([&](const Entry& entry) { entries.push_back(entry); });
    }
    if (!counted) {
      rows += comm.all_reduce<std::int64_t>(std::ssize(entries), Operation::plus);
      require_room_for<Item>(comm, rows, rows, source);
    }
    if (drop_zeros) std::erase_if(entries, [](const Entry& entry) { return entry.value == 0; });
    for (const Entry& entry : entries) {
      read.add({static_cast<Number>(entry.row), static_cast<Number>(entry.column), entry.value});
    }
  }
  return read;
}

/// The lengths, repeated entries included, of this worker's rows in the partition `even`.
template <class Item>
std::vector<Offset> measure_rows(HostComm& comm, const Partition& even, Symmetry symmetry,
                                 const BlockList<Item>& read) {
  struct Row {
    decltype(Item::row) row;
  };
  const GlobalIndex first = even.first(comm.id());
  std::vector<Offset> lengths;
  reserve_large(lengths, even.count(comm.id()));
  lengths.resize(even.count(comm.id()));
  const auto produce = [&](auto emit) {
    for (const std::vector<Item>& items : read.blocks) {
      expand(items, symmetry, [&](const Item& item) { emit(Row{item.row}); });
    }
  };
  send_to_owners<Row>(comm, even, produce, [first, length = lengths.data()](std::span<Row> batch) {
    for (const Row& one : batch) __builtin_prefetch(&length[one.row - first], 1);
    for (const Row& one : batch) ++length[one.row - first];
  });
  return lengths;
}

/// The offsets of this worker's rows in `to`, from the `lengths` of its rows in `from`.
std::vector<Offset> offsets_in(HostComm& comm, const Partition& to, const Partition& from,
                               std::vector<Offset> lengths) {
  const int id = comm.id();
  const auto rows_of = [&](int worker) {
    const auto at = [&](GlobalIndex row) {
      return lengths.begin() + std::clamp<GlobalIndex>(row - from.first(id), 0, from.count(id));
    };
    return std::span(at(to.first(worker)), at(to.first(worker + 1)));
  };
  Parcels<Offset> out;
  for (int worker = 0; worker < comm.size(); ++worker) {
    const std::span moving = rows_of(worker);
    if (worker != id && !moving.empty()) out[worker].assign(moving.begin(), moving.end());
  }
  Parcels<Offset> in = comm.exchange(std::move(out));
  in.try_emplace(id);
  std::vector<Offset> offsets{0};
  reserve_large(offsets, to.count(id) + 1);
  for (auto& [worker, arrived] : in) {
    const std::span<Offset> next = worker == id ? rows_of(id) : arrived;
    offsets.insert(offsets.end(), next.begin(), next.end());
  }
  std::partial_sum(offsets.begin(), offsets.end(), offsets.begin());
  return offsets;
}

/// An offset counts up through its row as that fills, and so ends as the next row's.
template <class Item>
void append_to_rows(std::span<const Item> batch, GlobalIndex first, HostRows& block) {
  Offset* const offsets = block.offsets.data();
  GlobalIndex* const columns = block.columns.data();
  double* const values = block.values.data();
  for (const Item& item : batch) __builtin_prefetch(&offsets[item.row - first], 1);
  std::array<Offset, kMostInBatch> places;
  Offset last = -1;
  for (std::size_t k = 0; k < batch.size(); ++k) {
    const Offset at = places[k] = offsets[batch[k].row - first]++;
    last = std::max(last, at);
    __builtin_prefetch(&columns[at], 1);
    __builtin_prefetch(&values[at], 1);
  }
  // Reserved pages take no memory until they are written, and by then earlier blocks are freed.
  if (last >= std::ssize(block.values)) {
    constexpr Offset kGrowth = 1 << 12;
    block.columns.resize(std::min(last + kGrowth, block.offsets.back()));
    block.values.resize(block.columns.size());
  }
  for (std::size_t k = 0; k < batch.size(); ++k) {
    block.columns[places[k]] = batch[k].column;
    block.values[places[k]] = batch[k].value;
  }
}

/// Empties `read` into the rows, whose offsets are known.
template <class Item>
void fill_rows(HostComm& comm, Symmetry symmetry, BlockList<Item>& read, HostRows& block) {
  const Offset entries = block.offsets.back();
  reserve_large(block.columns, entries);
  reserve_large(block.values, entries);
  const auto produce = [&](auto emit) {
    for (std::vector<Item>& items : read.blocks) expand(std::exchange(items, {}), symmetry, emit);
  };
  const GlobalIndex first = block.partition.first(comm.id());
  send_to_owners<Item>(comm, block.partition, produce,
                       [&](std::span<Item> batch) { append_to_rows<Item>(batch, first, block); });
  std::shift_right(block.offsets.begin(), block.offsets.end(), 1);
  block.offsets.front() = 0;
}

/// By column; and repeated entries from the smallest up, so that their sum does not depend on who
/// read them.
struct SummingOrder {
  bool operator()(const Entry& a, const Entry& b) const {
    if (a.column != b.column) return a.column < b.column;
    return std::pair(std::abs(a.value), a.value) < std::pair(std::abs(b.value), b.value);
  }
};

void merge_repeated(HostRows& block, GlobalIndex first_row, const EntrySource& source) {
  auto& [partition, global_columns, offsets, columns, values] = block;
  const Repeats repeats = source.shape().repeats;
  std::vector<Entry> scratch;
  Offset kept = 0;
  for (std::size_t row = 0; row + 1 < offsets.size(); ++row) {
    const Offset begin = std::exchange(offsets[row], kept);
    const Offset end = offsets[row + 1];
    const auto own = std::span(columns).subspan(begin, end - begin);
    if (begin == kept && std::ranges::adjacent_find(own, std::greater_equal()) == own.end()) {
      kept = end;
      continue;
    }
    scratch.clear();
    for (Offset k = begin; k < end; ++k) scratch.push_back({0, columns[k], values[k]});
    if (repeats == Repeats::all) {
      std::sort(scratch.begin(), scratch.end(), SummingOrder());
    } else {
      std::ranges::stable_sort(scratch, {}, &Entry::column);
    }
    for (const Entry& entry : scratch) {
      if (kept == offsets[row] || entry.column != columns[kept - 1]) {
        columns[kept] = entry.column;
        values[kept++] = entry.value;
      } else if (repeats != Repeats::all) {
        if (repeats == Repeats::first_nonzero && values[kept - 1] == 0)
          values[kept - 1] = entry.value;
      } else if (!std::isfinite(values[kept - 1] += entry.value)) {
        reject("{}: the sum of the repeated entries in row {}, column {} overflows", source.name(),
               first_row + row + 1, entry.column + 1);
      }
    }
  }
  offsets.back() = kept;
  columns.resize(kept);
  columns.shrink_to_fit();
  values.resize(kept);
  values.shrink_to_fit();
}

template <class Item>
HostRows assemble_as(HostComm& comm, EntrySource& source, bool drop_zeros) {
  const Shape& shape = source.shape();
  GlobalIndex rows = shape.rows;
  BlockList<Item> read = read_entries<Item>(comm, source, drop_zeros, rows);
  const Partition even = Partition::even(rows, comm.size());
  std::vector<Offset> lengths = measure_rows(comm, even, shape.symmetry, read);
  HostRows block{balance_rows(comm, lengths), shape.columns};
  require_indexable(block.partition.count(comm.id()), source);
  block.offsets = offsets_in(comm, block.partition, even, std::exchange(lengths, {}));
  fill_rows(comm, shape.symmetry, read, block);
  merge_repeated(block, block.partition.first(comm.id()), source);
  comm.barrier();  // No worker returns a matrix that another has refused.
  return block;
}

}  // namespace

// A row goes to the worker in whose share of the total weight its middle lies.
Partition balance_rows(HostComm& comm, std::span<const Offset> lengths) {
  std::int64_t total = 0;
  std::int64_t before = comm.scan(
      std::reduce(lengths.begin(), lengths.end(), kRowWeight * std::ssize(lengths)), total);
  const Partition shares = Partition::even(total, comm.size());
  std::vector<GlobalIndex> starts(comm.size() + 1);
  int owner = 0;
  for (const Offset length : lengths) {
    const std::int64_t weight = length + kRowWeight;
    while (before + weight / 2 >= shares.first(owner + 1)) ++owner;
    ++starts[owner + 1];
    before += weight;
  }
  comm.all_reduce(std::span(starts), Operation::plus);
  std::partial_sum(starts.begin(), starts.end(), starts.begin());
  return Partition(std::move(starts));
}

HostRows assemble_rows(HostComm& comm, EntrySource& source, bool keep_vectors) {
  const Shape& shape = source.shape();
  const bool drop_zeros = shape.dense && !(shape.vectors && keep_vectors);
  return shape.rows != Shape::kUnknown && std::max(shape.rows, shape.columns) <= UINT32_MAX
             ? assemble_as<ShortEntry>(comm, source, drop_zeros)
             : assemble_as<Entry>(comm, source, drop_zeros);
}

}  // namespace rondo::io
