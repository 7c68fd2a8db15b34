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

/// The solver's numbers for some of the user's.
class NewNumbers {
 public:
  /// Collective.
  NewNumbers(HostComm& comm, const Renumbering& renumbering, std::span<const GlobalIndex> wanted)
      : first_(renumbering.users().first(comm.id())), are_same_(!renumbering.user_rows()) {
    if (are_same_) return;
    const Partition& users = renumbering.users();
    Renumbering::Rows numbers(renumbering.user_rows()->size());
    std::iota(numbers.begin(), numbers.end(), renumbering.solvers().first(comm.id()));
    of_own_ = scatter<GlobalIndex>(comm, users, numbers, *renumbering.user_rows());
    for (const GlobalIndex index : wanted) {
      if (!is_own(index)) foreign_.push_back(index);
    }
    std::ranges::sort(foreign_);
    foreign_.erase(std::unique(foreign_.begin(), foreign_.end()), foreign_.end());
    of_foreign_ = look_up<GlobalIndex>(comm, users, of_own_, foreign_);
  }

  GlobalIndex operator()(GlobalIndex index) const {
    if (are_same_) return index;
    if (is_own(index)) return of_own_[index - first_];
    return of_foreign_[std::ranges::lower_bound(foreign_, index) - foreign_.begin()];
  }

 private:
  [[nodiscard]] bool is_own(GlobalIndex index) const {
    return index >= first_ && index - first_ < std::ssize(of_own_);
  }

  GlobalIndex first_;
  bool are_same_;
  Renumbering::Rows of_own_, foreign_, of_foreign_;
};

HostRows put_in_order(const Partition& partition, GlobalIndex columns, int id,
                      const Parcels<MovedRow>& rows, Parcels<MovedEntry> entries) {
  const GlobalIndex first = partition.first(id);
  HostRows block{partition, columns, std::vector<Offset>(partition.count(id) + 1)};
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

HostRows Renumbering::to_solver(HostComm& comm, const HostRows& rows,
                                const Renumbering& columns) const {
  Rows own(rows.partition.count(comm.id()));
  std::iota(own.begin(), own.end(), rows.partition.first(comm.id()));
  std::ranges::transform(own, own.begin(), NewNumbers(comm, *this, own));
  const NewNumbers number_of(comm, columns, rows.columns);

  Parcels<MovedRow> leaving;
  Parcels<MovedEntry> entries;
  for (std::size_t i = 0; i < own.size(); ++i) {
    detail::pulse();
    const int owner = solvers_.owner(own[i]);
    leaving[owner].push_back({own[i], rows.offsets[i + 1] - rows.offsets[i]});
    std::vector<MovedEntry>& parcel = entries[owner];
    for (Offset k = rows.offsets[i]; k < rows.offsets[i + 1]; ++k) {
      parcel.push_back({number_of(rows.columns[k]), rows.values[k]});
    }
  }
  const Parcels<MovedRow> arrived = comm.exchange(std::move(leaving));
  return put_in_order(solvers_, rows.global_columns, comm.id(), arrived,
                      comm.exchange(std::move(entries)));
}

Renumbering renumbering_by_parts(HostComm& comm, const Partition& users, GlobalIndex node,
                                 const std::vector<int>& parts, int block_size) {
  Parcels<GlobalIndex> by_part;
  for (const int part : parts) by_part[part].push_back(node++);
  Renumbering::Rows user_rows;
  for (const auto& [sender, some] : comm.exchange(std::move(by_part))) {
    for (const GlobalIndex one : some) {
      for (int k = 0; k < block_size; ++k) user_rows.push_back(one * block_size + k);
    }
  }
  std::vector<GlobalIndex> starts = comm.all_gather<GlobalIndex>(std::ssize(user_rows));
  starts.push_back(0);
  std::exclusive_scan(starts.begin(), starts.end(), starts.begin(), GlobalIndex{0});
  return {users, Partition(std::move(starts)), std::move(user_rows)};
}

}  // namespace rondo::partition
