#include "sparse/assembly.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>
#include <string>

#include "comm/host_comm.hpp"
#include "rondo/runtime/error.hpp"
#include "sparse/find.hpp"
#include "sparse/fold.hpp"

namespace rondo::detail {
namespace {

[[noreturn]] void refuse(const std::string& message) {
  throw Error(ErrorKind::invalid_input, message);
}

/// The row that holds an entry.
Offset row_of(Queue& queue, const Offset* offsets, Index rows, Offset entry) {
  return *find_first(queue, rows, [=] RONDO_HD(Index row) { return offsets[row + 1] > entry; });
}

template <class RawOffset>
Buffer<Offset> rebase(Queue& queue, View<const RawOffset> raw, GlobalIndex first_row) {
  if (raw.empty()) return {queue, std::vector<Offset>{0}};
  Buffer<Offset> rebased(queue, raw.size());
  Offset* const offsets = rebased.data();
  const auto falling = find_first(queue, std::ssize(raw), [=] RONDO_HD(Index i) {
    offsets[i] = Offset{raw[i]} - raw[0];
    return i > 0 && raw[i] < raw[i - 1];
  });
  if (falling)
    refuse(row_name(first_row + *falling - 1) + " ends before it starts: offsets must not fall");
  return rebased;
}

/// Heapsort, by column and then by position, so that repeated entries are summed in the user's
/// order.
template <class Column>
RONDO_HD void sort_entries(Offset* order, Offset count, const Column* columns) {
  const auto before = [&](Offset a, Offset b) {
    return columns[a] < columns[b] || (columns[a] == columns[b] && a < b);
  };
  const auto sift = [&](Offset root, Offset end, Offset item) {
    for (Offset child = 2 * root + 1; child < end; root = child, child = 2 * root + 1) {
      if (child + 1 < end && before(order[child], order[child + 1])) ++child;
      if (!before(item, order[child])) break;
      order[root] = order[child];
    }
    order[root] = item;
  };
  for (Offset root = count / 2 - 1; root >= 0; --root) sift(root, count, order[root]);
  for (Offset end = count - 1; end > 0; --end) {
    const Offset item = order[end];
    order[end] = order[0];
    sift(0, end, item);
  }
}

struct Sorted {
  Buffer<Offset> order;
  Buffer<Offset> starts;
  Buffer<Offset> offsets;
  Buffer<GlobalIndex> columns;
};

template <class Column>
Sorted sort_and_merge(Queue& queue, Index rows, const Offset* raw, View<const Column> columns) {
  Sorted sorted{{queue, columns.size()}, {}, Buffer<Offset>(queue, rows + 1), {}};
  Offset* const order = sorted.order.data();
  Offset* const offsets = sorted.offsets.data();
  for_each(queue, rows, [=] RONDO_HD(Index row) {
    for (Offset k = raw[row]; k < raw[row + 1]; ++k) order[k] = k;
    sort_entries(order + raw[row], raw[row + 1] - raw[row], columns.data());
    offsets[row] = 0;
    for (Offset k = raw[row]; k < raw[row + 1]; ++k) {
      offsets[row] += k == raw[row] || columns[order[k]] != columns[order[k - 1]];
    }
  });
  const Offset entries = counts_to_offsets(queue, sorted.offsets);
  sorted.starts = Buffer<Offset>(queue, entries + 1);
  sorted.columns = Buffer<GlobalIndex>(queue, entries);
  Offset* const starts = sorted.starts.data();
  GlobalIndex* const merged = sorted.columns.data();
  for_each(queue, rows, [=] RONDO_HD(Index row) {
    Offset entry = offsets[row];
    for (Offset k = raw[row]; k < raw[row + 1]; ++k) {
      if (k > raw[row] && columns[order[k]] == columns[order[k - 1]]) continue;
      starts[entry] = k;
      merged[entry++] = columns[order[k]];
    }
    if (row == rows - 1) starts[entry] = raw[rows];
  });
  return sorted;
}

/// Checks the columns, and gives `csr` its pattern. Returns nothing sorted if the user's order is
/// ours.
template <class Column>
Sorted make_pattern(Queue& queue, const Partition& partition, int id, const Offset* offsets,
                    View<const Column> columns, int base, Csr& csr) {
  const auto rows = static_cast<Index>(partition.count(id));
  const GlobalIndex first = partition.first(id);
  const GlobalIndex n = partition.rows();
  const auto outside = find_first(queue, std::ssize(columns), [=] RONDO_HD(Offset k) {
    return columns[k] < base || columns[k] >= n + base;
  });
  if (outside) {
    refuse(row_name(first + row_of(queue, offsets, rows, *outside)) + " has the column index " +
           std::to_string(read_one(queue, columns.data() + *outside)) +
           "; indices are global, from " + std::to_string(base) + " to " +
           std::to_string(n - 1 + base));
  }
  const auto unsorted = find_first(queue, rows, [=] RONDO_HD(Index row) {
    bool ascends = true;
    for (Offset k = offsets[row] + 1; k < offsets[row + 1]; ++k)
      ascends &= columns[k - 1] < columns[k];
    return !ascends;
  });
  Sorted sorted;
  if (unsorted) {
    sorted = sort_and_merge(queue, rows, offsets, columns);
    localize<GlobalIndex>(queue, sorted.columns, first + base, rows, csr);
  } else {
    localize(queue, columns, first + base, rows, csr);
  }
  for (GlobalIndex& ghost : csr.ghosts) ghost -= base;
  return sorted;
}

std::optional<Offset> first_non_finite(Queue& queue, View<const double> values) {
  return find_first(queue, std::ssize(values),
                    [=] RONDO_HD(Offset k) { return !std::isfinite(values[k]); });
}

[[noreturn]] void refuse_row(GlobalIndex row, const char* name) {
  refuse(row_name(row) + " of " + name + " holds a NaN or an infinity");
}

void check_finite(Queue& queue, View<const double> values, const Offset* offsets, Index rows,
                  GlobalIndex first) {
  if (const auto bad = first_non_finite(queue, values)) {
    refuse_row(first + row_of(queue, offsets, rows, *bad), "the matrix");
  }
}

void sum_entries(Queue& queue, View<const double> raw, const Offset* order, const Offset* starts,
                 View<double> values) {
  for_each(queue, std::ssize(values), [=] RONDO_HD(Offset entry) {
    double sum = 0;
    for (Offset k = starts[entry]; k < starts[entry + 1]; ++k)
      sum += raw[order != nullptr ? order[k] : k];
    values[entry] = sum;
  });
}

/// The offsets of `a` with a diagonal entry in each row whose weight is 0, and the count of
/// entries.
std::pair<Buffer<Offset>, Offset> offsets_with_diagonals(Queue& queue, CsrView a,
                                                         const double* weights) {
  Buffer<Offset> offsets(queue, a.rows + 1);
  Offset* const counts = offsets.data();
  for_each(queue, a.rows, [=] RONDO_HD(Index row) {
    bool lacks = weights[row] == 0;
    for (Offset k = a.offsets[row]; lacks && k < a.offsets[row + 1]; ++k)
      lacks = a.columns[k] != row;
    counts[row] = a.offsets[row + 1] - a.offsets[row] + (lacks ? 1 : 0);
  });
  const Offset entries = counts_to_offsets(queue, offsets);
  return {std::move(offsets), entries};
}

/// Fills `to`, which has those offsets, and its `starts`. The first `ghosts_before` ghosts have
/// lower global columns than the worker's own.
void copy_with_diagonals(Queue& queue, CsrView a, const Offset* old_starts, Index ghosts_before,
                         Csr& to, Offset* starts) {
  const Offset* const offsets = to.offsets.data();
  Index* const columns = to.columns.data();
  double* const values = to.values.data();
  for_each(queue, a.rows + 1, [=] RONDO_HD(Index row) {
    const auto start = [&](Offset k) { return old_starts != nullptr ? old_starts[k] : k; };
    Offset k = a.offsets[row];
    if (row == a.rows) starts[offsets[row]] = start(k);
    for (Offset entry = offsets[row]; row < a.rows && entry < offsets[row + 1]; ++entry) {
      const Offset left = a.offsets[row + 1] - k;
      const bool is_new = left < offsets[row + 1] - entry &&
                          (left == 0 || (a.columns[k] > row && a.columns[k] < a.rows) ||
                           a.columns[k] >= a.rows + ghosts_before);
      starts[entry] = start(k);
      columns[entry] = is_new ? row : a.columns[k];
      values[entry] = is_new ? 0 : a.values[k++];
    }
  });
}

void set_diagonals(Queue& queue, CsrView a, const double* weights, double diagonal,
                   double* values) {
  for_each(queue, a.rows, [=] RONDO_HD(Index row) {
    for (Offset k = a.offsets[row]; weights[row] == 0 && k < a.offsets[row + 1]; ++k) {
      if (a.columns[k] == row) values[k] = diagonal;
    }
  });
}

/// Checks and copies the entries in one pass. False, with `csr` as it was, unless all are finite,
/// in ascending order, and in the worker's own columns, which start at `first`.
template <class Column>
bool take_as_they_are(Queue& queue, View<const Column> columns, const double* values,
                      GlobalIndex first, Csr& csr) {
  const Index rows = static_cast<Index>(csr.offsets.size()) - 1;
  Buffer<Index> own_columns(queue, columns.size());
  Buffer<double> own_values(queue, columns.size());
  Buffer<int> fault(queue, 1);
  queue.zero(fault);
  Index* const to_columns = own_columns.data();
  double* const to_values = own_values.data();
  int* const found = fault.data();
  const Offset* const offsets = csr.offsets.data();
  const auto lanes = static_cast<int>(
      std::bit_ceil(std::min<std::size_t>(columns.size() / std::max(rows, 1) / 2, 32)));
  for_each_entry(queue, {.rows = rows, .offsets = offsets, .lanes = lanes},
                 [=] RONDO_HD(Index row, Offset k) {
                   const GlobalIndex column = columns[k];
                   const double value = values[k];
                   const bool ascends = k == offsets[row] || columns[k - 1] < column;
                   const bool is_own = column >= first && column < first + rows;
                   if (!ascends || !is_own || !std::isfinite(value)) *found = 1;
                   to_columns[k] = is_own ? static_cast<Index>(column - first) : 0;
                   to_values[k] = value;
                 });
  if (read_one(queue, found) != 0) return false;
  csr.columns = std::move(own_columns);
  csr.values = std::move(own_values);
  return true;
}

}  // namespace

void refuse_non_finite(Queue& queue, View<const double> vector, GlobalIndex first_row,
                       const char* name) {
  if (const auto bad = first_non_finite(queue, vector)) refuse_row(first_row + *bad, name);
}

void refuse_inactive_load(Queue& queue, View<const double> b, const double* row_weights,
                          GlobalIndex first_row) {
  const auto loaded = find_first(
      queue, std::ssize(b), [=] RONDO_HD(Index i) { return row_weights[i] == 0 && b[i] != 0; });
  if (!loaded) return;
  refuse(row_name(first_row + *loaded) +
         " has no nonzero entry, but its right-hand side is not 0, so the system has no solution; "
         "set that to 0, or give the row a 1 on the diagonal");
}

Partition partition_of(Worker& worker, GlobalIndex rows) {
  if (rows < 0 || rows > kMostLocalRows) {
    refuse("a device takes 0 to " + std::to_string(kMostLocalRows) + " rows, not " +
           std::to_string(rows));
  }
  std::vector<GlobalIndex> starts = host_comm(worker).all_gather(rows);
  starts.push_back(0);
  std::exclusive_scan(starts.begin(), starts.end(), starts.begin(), GlobalIndex{0});
  return Partition(std::move(starts));
}

Assembly::Assembly(Worker& worker, const Partition& partition, const RawRows& raw)
    : worker_(worker) {
  Queue& queue = worker.queue();
  const GlobalIndex first = partition.first(worker.id());
  Csr csr;
  csr.offsets =
      std::visit([&](auto offsets) { return rebase(queue, offsets, first); }, raw.offsets);
  const auto take = [&](auto columns) {
    return take_as_they_are(queue, columns, raw.values.data(), first + raw.base, csr);
  };
  if (worker.team_size() > 1 || !std::visit(take, raw.columns)) check_and_sort(partition, raw, csr);
  matrix_.emplace(worker, partition, partition, std::move(csr));
}

void Assembly::check_and_sort(const Partition& partition, const RawRows& raw, Csr& csr) {
  Queue& queue = worker_.queue();
  const auto rows = static_cast<Index>(partition.count(worker_.id()));
  const GlobalIndex first = partition.first(worker_.id());
  check_finite(queue, raw.values, csr.offsets.data(), rows, first);
  Sorted sorted = std::visit(
      [&](auto columns) {
        return make_pattern(queue, partition, worker_.id(), csr.offsets.data(), columns, raw.base,
                            csr);
      },
      raw.columns);
  if (!sorted.order.empty()) {
    order_ = std::move(sorted.order);
    starts_ = std::move(sorted.starts);
    raw_offsets_ = std::exchange(csr.offsets, std::move(sorted.offsets));
    sorted.columns = {};
  }
  csr.values = {queue, csr.columns.size()};
  place_values(raw.values, csr.offsets.data(), rows, first, csr.values);
}

void Assembly::place_values(View<const double> raw, const Offset* offsets, Index rows,
                            GlobalIndex first_row, View<double> values) {
  Queue& queue = worker_.queue();
  if (starts_.empty()) return queue.copy(values, raw);
  sum_entries(queue, raw, order_.data(), starts_.data(), values);
  if (const auto bad = first_non_finite(queue, values)) {
    refuse(row_name(first_row + row_of(queue, offsets, rows, *bad)) +
           " of the matrix has repeated entries whose sum overflows a double");
  }
}

void Assembly::update_values(View<const double> values) {
  Matrix& a = matrix();
  const CsrView csr = a.csr();
  check_finite(worker_.queue(), values, starts_.empty() ? csr.offsets : raw_offsets_.data(),
               a.rows(), a.first_row());
  place_values(values, csr.offsets, a.rows(), a.first_row(), a.values());
  a.values_changed();
  worker_.barrier();
}

bool Assembly::fill_inactive_rows(const double* row_weights, double diagonal) {
  Queue& queue = worker_.queue();
  const CsrView old = matrix().csr();
  auto [offsets, entries] = offsets_with_diagonals(queue, old, row_weights);
  const Offset added =
      host_comm(worker_).all_reduce(entries - matrix_->nonzeros(), Operation::plus);
  if (added > 0) {
    const auto size = static_cast<std::size_t>(entries);
    Csr csr{std::move(offsets), {queue, size}, {queue, size}, matrix_->ghosts()};
    Buffer<Offset> starts(queue, size + 1);
    const auto ghosts_before = std::ranges::lower_bound(csr.ghosts, matrix_->first_row());
    copy_with_diagonals(queue, old, starts_.data(),
                        static_cast<Index>(ghosts_before - csr.ghosts.begin()), csr, starts.data());
    if (starts_.empty()) raw_offsets_ = {queue, View(old.offsets, old.rows + 1)};
    starts_ = std::move(starts);
    added_entries_ += added;
    const Partition partition = matrix_->row_partition();
    matrix_.emplace(worker_, partition, partition, std::move(csr));
  }
  set_diagonals(queue, matrix_->csr(), row_weights, diagonal, matrix_->values().data());
  matrix_->values_changed();
  return added > 0;
}

}  // namespace rondo::detail
