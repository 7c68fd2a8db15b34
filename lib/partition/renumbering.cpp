#include "partition/renumbering.hpp"

#include <algorithm>
#include <numeric>

#include "partition/directory.hpp"
#include "runtime/wait.hpp"

namespace rondo::partition {
namespace {

struct MovedEntry {
  GlobalIndex column;
  double value;
};

struct MovedRow {
  GlobalIndex row;
  Offset length;
};

template <class Move>
std::vector<double> move_each(std::span<const double> vectors, std::int64_t count, Move move) {
  std::vector<double> moved;
  for (std::int64_t k = 0; k < count; ++k) {
    const std::size_t length = vectors.size() / count;
    const std::vector<double> one = move(vectors.subspan(k * length, length));
    moved.insert(moved.end(), one.begin(), one.end());
  }
  return moved;
}

/// The other workers' columns that occur, ascending.
std::vector<GlobalIndex> foreign_columns(const HostRows& rows, int id) {
  const GlobalIndex first = rows.partition.first(id);
  const GlobalIndex last = rows.partition.first(id + 1);
  std::vector<GlobalIndex> columns;
  for (const GlobalIndex column : rows.columns) {
    if (column < first || column >= last) columns.push_back(column);
  }
  std::ranges::sort(columns);
  return {columns.begin(), std::unique(columns.begin(), columns.end())};
}

HostRows put_in_order(const Partition& partition, int id, const Parcels<MovedRow>& rows,
                      Parcels<MovedEntry> entries) {
  const GlobalIndex first = partition.first(id);
  HostRows block{partition, partition.rows(), std::vector<Offset>(partition.count(id) + 1)};
  for (const auto& [sender, some] : rows) {
    for (const auto& [row, length] : some) block.offsets[row - first + 1] = length;
  }
  std::partial_sum(block.offsets.begin(), block.offsets.end(), block.offsets.begin());
  block.columns.resize(block.offsets.back());
  block.values.resize(block.offsets.back());
  for (const auto& [sender, some] : rows) {
    std::vector<MovedEntry> arrived = std::move(entries[sender]);
    auto next = arrived.begin();
    for (const auto& [row, length] : some) {
      detail::pulse();
      std::ranges::sort(next, next + length, {}, &MovedEntry::column);
      for (Offset k = block.offsets[row - first]; k < block.offsets[row - first + 1]; ++k, ++next) {
        block.columns[k] = next->column;
        block.values[k] = next->value;
      }
    }
  }
  return block;
}

}  // namespace

std::vector<double> Renumbering::to_solver(HostComm& comm, std::vector<double> vectors,
                                           std::int64_t count) const {
  if (!user_rows_) return vectors;
  return move_each(vectors, count,
                   [&](auto one) { return look_up(comm, users_, one, *user_rows_); });
}

std::vector<double> Renumbering::to_user(HostComm& comm, std::vector<double> vectors,
                                         std::int64_t count) const {
  if (!user_rows_) return vectors;
  return move_each(vectors, count,
                   [&](auto one) { return scatter(comm, users_, one, *user_rows_); });
}

HostRows Renumbering::to_solver(HostComm& comm, const HostRows& rows) const {
  Rows numbers(user_rows_->size());
  std::iota(numbers.begin(), numbers.end(), solvers_.first(comm.id()));
  const Rows of_own = scatter<GlobalIndex>(comm, users_, numbers, *user_rows_);
  const Rows foreign = foreign_columns(rows, comm.id());
  const Rows of_foreign = look_up<GlobalIndex>(comm, users_, of_own, foreign);
  const auto number_of = [&, first = users_.first(comm.id())](GlobalIndex column) {
    if (column >= first && column - first < std::ssize(of_own)) return of_own[column - first];
    return of_foreign[std::ranges::lower_bound(foreign, column) - foreign.begin()];
  };

  Parcels<MovedRow> leaving;
  Parcels<MovedEntry> entries;
  for (std::size_t i = 0; i < of_own.size(); ++i) {
    detail::pulse();
    const int owner = solvers_.owner(of_own[i]);
    leaving[owner].push_back({of_own[i], rows.offsets[i + 1] - rows.offsets[i]});
    std::vector<MovedEntry>& parcel = entries[owner];
    for (Offset k = rows.offsets[i]; k < rows.offsets[i + 1]; ++k) {
      parcel.push_back({number_of(rows.columns[k]), rows.values[k]});
    }
  }
  const Parcels<MovedRow> arrived = comm.exchange(std::move(leaving));
  return put_in_order(solvers_, comm.id(), arrived, comm.exchange(std::move(entries)));
}

}  // namespace rondo::partition
