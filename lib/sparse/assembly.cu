#include "sparse/assembly.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>
#include <string>

#include "comm/host_comm.hpp"
#include "rondo/runtime/error.hpp"
#include "runtime/sort.hpp"
#include "sparse/find.hpp"
#include "sparse/fold.hpp"

namespace rondo::detail {
namespace {

[[noreturn]] void refuse(const std::string& message) {
  throw Error(ErrorKind::invalid_input, message);
}

/// A worker's rows of some matrix, for messages.
struct RowNames {
  GlobalIndex first;
  std::string matrix;

  std::string operator()(Offset row) const {
    return row_name(first + row) + (matrix.empty() ? "" : " of " + matrix);
  }
};

/// The row that holds an entry.
Offset row_of(Queue& queue, View<const Offset> offsets, Offset entry) {
  const auto ends_after = [=] RONDO_HD(Index row) { return offsets[row + 1] > entry; };
  return *find_first(queue, std::ssize(offsets) - 1, ends_after);
}

template <class RawOffset>
Buffer<Offset> rebase(Queue& queue, View<const RawOffset> raw, const RowNames& names) {
  if (raw.empty()) return {queue, std::vector<Offset>{0}};
  Buffer<Offset> rebased(queue, raw.size());
  Offset* const offsets = rebased.data();
  const auto falling = find_first(queue, std::ssize(raw), [=] RONDO_HD(Index i) {
    offsets[i] = Offset{raw[i]} - raw[0];
    return i > 0 && raw[i] < raw[i - 1];
  });
  if (falling) refuse(names(*falling - 1) + " ends before it starts: offsets must not fall");
  return rebased;
}

/// Gives `csr`, which has the user's offsets, the pattern with each row sorted and its repeated
/// columns merged. The sort is stable, so that their values are summed in the user's order.
template <class Column>
ValueMap sort_and_merge(Worker& worker, View<const Column> columns, ColumnRange range, Csr& csr) {
  Queue& queue = worker.queue();
  const Index rows = static_cast<Index>(csr.offsets.size()) - 1;
  ValueMap map{.order = {queue, columns.size()}, .raw_offsets = std::move(csr.offsets)};
  Buffer<GlobalIndex> sorted(queue, columns.size());
  Offset* const order = map.order.data();
  GlobalIndex* const keys = sorted.data();
  for_each(queue, std::ssize(columns), [=] RONDO_HD(Offset k) {
    order[k] = k;
    keys[k] = columns[k];
  });
  sort_segments(queue, map.raw_offsets, sorted, map.order);

  csr.offsets = Buffer<Offset>(queue, rows + 1);
  Offset* const offsets = csr.offsets.data();
  const Offset* const raw = map.raw_offsets.data();
  const GlobalIndex* const column = sorted.data();
  for_each(queue, rows, [=] RONDO_HD(Index row) {
    offsets[row] = 0;
    for (Offset k = raw[row]; k < raw[row + 1]; ++k) {
      offsets[row] += k == raw[row] || column[k] != column[k - 1];
    }
  });
  Buffer<GlobalIndex> distinct(queue, counts_to_offsets(queue, csr.offsets));
  map.starts = {queue, distinct.size() + 1};
  Offset* const starts = map.starts.data();
  GlobalIndex* const merged = distinct.data();
  for_each(queue, rows, [=] RONDO_HD(Index row) {
    Offset entry = offsets[row];
    for (Offset k = raw[row]; k < raw[row + 1]; ++k) {
      if (k > raw[row] && column[k] == column[k - 1]) continue;
      starts[entry] = k;
      merged[entry++] = column[k];
    }
    if (row == rows - 1) starts[entry] = raw[rows];
  });
  sorted = {};
  csr.ghosts = localize<GlobalIndex>(worker, distinct, range, csr.columns).list;
  return map;
}

template <class Column>
void check_columns(Queue& queue, View<const Column> columns, ColumnRange range,
                   View<const Offset> offsets, const RowNames& names) {
  const int base = range.base;
  const GlobalIndex n = range.all;
  const auto outside = find_first(queue, std::ssize(columns), [=] RONDO_HD(Offset k) {
    return columns[k] < base || columns[k] >= n + base;
  });
  if (!outside) return;
  refuse(names(row_of(queue, offsets, *outside)) + " has the column index " +
         std::to_string(read_one(queue, columns.data() + *outside)) +
         "; indices are global, from " + std::to_string(base) + " to " +
         std::to_string(n - 1 + base));
}

/// The values are a vector's if there are no `offsets`.
void check_finite(Queue& queue, View<const double> values, View<const Offset> offsets,
                  GlobalIndex first_row, const char* name = "the matrix",
                  const char* fault = "holds a NaN or an infinity") {
  const auto bad = find_first(queue, std::ssize(values),
                              [=] RONDO_HD(Offset k) { return !std::isfinite(values[k]); });
  if (!bad) return;
  const Offset row = offsets.empty() ? *bad : row_of(queue, offsets, *bad);
  refuse(row_name(first_row + row) + " of " + name + " " + fault);
}

/// Our values from the user's.
void place_values(Queue& queue, View<const double> raw, const ValueMap& map,
                  View<const Offset> offsets, GlobalIndex first_row, View<double> values,
                  const char* name = "the matrix") {
  const Offset* const order = map.order.data();
  const Offset* const starts = map.starts.data();
  for_each(queue, std::ssize(values), [=] RONDO_HD(Offset entry) {
    double sum = 0;
    const Offset end = starts != nullptr ? starts[entry + 1] : entry + 1;
    for (Offset k = starts != nullptr ? starts[entry] : entry; k < end; ++k)
      sum += raw[order != nullptr ? order[k] : k];
    values[entry] = sum;
  });
  check_finite(queue, values, offsets, first_row, name,
               "has repeated entries whose sum overflows a double");
}

/// Fills `to` and its `starts`. A row to which its offsets give one entry more gets a diagonal.
void copy_with_diagonals(Queue& queue, CsrView a, const Offset* old_starts, Csr& to,
                         Offset* starts) {
  const Offset* const offsets = to.offsets.data();
  Index* const columns = to.columns.data();
  double* const values = to.values.data();
  for_each(queue, a.rows + 1, [=] RONDO_HD(Index row) {
    const auto start = [&](Offset k) { return old_starts != nullptr ? old_starts[k] : k; };
    Offset k = a.offsets[row];
    if (row == a.rows) starts[offsets[row]] = start(k);
    for (Offset entry = offsets[row]; row < a.rows && entry < offsets[row + 1]; ++entry) {
      const Offset left = a.offsets[row + 1] - k;
      const bool is_new =
          left < offsets[row + 1] - entry && (left == 0 || a.global(a.columns[k]) > a.global(row));
      starts[entry] = start(k);
      columns[entry] = is_new ? row : a.columns[k];
      values[entry] = is_new ? 0 : a.values[k++];
    }
  });
}

/// Checks and copies the entries in one pass. False, with `csr` as it was, unless all are finite,
/// in ascending order, and within the matrix. It may leave the values where they are.
template <class Column>
bool take_as_they_are(Queue& queue, View<const Column> columns, const double* values,
                      bool copies_values, ColumnRange range, Csr& csr) {
  const Index rows = static_cast<Index>(csr.offsets.size()) - 1;
  Buffer<Index> own_columns(queue, columns.size());
  Buffer<double> own_values(queue, copies_values ? columns.size() : 0);
  Buffer<std::int64_t> counts(queue, 2);
  queue.zero(counts);
  Index* const to_columns = own_columns.data();
  double* const to_values = own_values.data();
  std::int64_t* const fault = counts.data();
  std::int64_t* const foreign = fault + 1;
  const auto lanes = static_cast<int>(
      std::bit_ceil(std::min<std::size_t>(columns.size() / std::max(rows, 1) / 2, 32)));
  const CsrView a{.rows = rows, .offsets = csr.offsets.data(), .lanes = lanes};
  for_each_entry(queue, a, [=] RONDO_HD(Index row, Offset k) {
    const GlobalIndex column = columns[k];
    const double value = values[k];
    const bool ascends = k == a.offsets[row] || columns[k - 1] < column;
    const bool is_within = column >= range.base && column < range.all + range.base;
    if (!ascends || !is_within || !std::isfinite(value)) *fault = 1;
    if ((to_columns[k] = range(column)) == ColumnRange::kForeign) atomic_add(foreign, 1);
    if (copies_values) to_values[k] = value;
  });
  const std::vector<std::int64_t> found = read_counts(queue, fault, std::array<Offset, 2>{0, 1});
  if (found[0] != 0) return false;
  csr.ghosts = number_foreign(queue, columns, range, to_columns, found[1]).list;
  csr.columns = std::move(own_columns);
  csr.values = std::move(own_values);
  return true;
}

Csr take_rows(Worker& worker, const Partition& rows, const Partition& columns, const RawRows& raw,
              ValueMap& map, bool copies_values = true) {
  Queue& queue = worker.queue();
  const RowNames names{rows.first(worker.id()), raw.name};
  const char* const name = raw.name.empty() ? "the matrix" : raw.name.c_str();
  Csr csr;
  csr.offsets =
      std::visit([&](auto offsets) { return rebase(queue, offsets, names); }, raw.offsets);
  const ColumnRange range(columns, worker.id(), raw.base);
  const auto take = [&](auto given) {
    return take_as_they_are(queue, given, raw.values.data(), copies_values, range, csr);
  };
  const auto check_and_sort = [&](auto given) {
    check_columns(queue, given, range, csr.offsets, names);
    return sort_and_merge(worker, given, range, csr);
  };
  if (!std::visit(take, raw.columns)) {
    check_finite(queue, raw.values, csr.offsets, names.first, name);
    map = std::visit(check_and_sort, raw.columns);
    csr.values = {queue, csr.columns.size()};
    place_values(queue, raw.values, map, csr.offsets, names.first, csr.values, name);
  }
  return csr;
}

}  // namespace

Csr checked_rows(Worker& worker, const Partition& rows, const Partition& columns,
                 const RawRows& raw) {
  ValueMap map;
  return take_rows(worker, rows, columns, raw, map);
}

void clear_inactive_diagonals(Matrix& a, const double* row_weights) {
  const CsrView csr = a.csr();
  double* const values = a.values().data();
  for_each(a.queue(), csr.rows, [=] RONDO_HD(Index row) {
    if (row_weights[row] == 0) values[csr.find_diagonal(row)] = 0;
  });
}

void refuse_non_finite(Queue& queue, View<const double> vector, GlobalIndex first_row,
                       const char* name) {
  check_finite(queue, vector, {}, first_row, name);
}

void refuse_inactive_load(Queue& queue, View<const double> b, const double* row_weights,
                          GlobalIndex first_row, const std::string& matrix) {
  const auto loaded = find_first(
      queue, std::ssize(b), [=] RONDO_HD(Index i) { return row_weights[i] == 0 && b[i] != 0; });
  if (!loaded) return;
  refuse(RowNames{first_row, matrix}(*loaded) +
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

Assembly::Assembly(Worker& worker, const Partition& partition, const RawRows& raw,
                   bool may_be_compact)
    : worker_(worker) {
  matrix_.emplace(worker, partition, partition,
                  take_rows(worker, partition, partition, raw, map_, false), raw.values.data());
  if (!may_be_compact) matrix_->keep_csr();
}

void Assembly::update_values(View<const double> values) {
  Matrix& a = matrix();
  if (map_.starts.empty() && map_.order.empty()) {
    a.lend(values);
  } else {
    a.lasting_pattern();
    const View<const Offset> raw_offsets = map_.raw_offsets;
    check_finite(a.queue(), values, raw_offsets.empty() ? a.offsets() : raw_offsets, a.first_row());
    a.expand();
    place_values(a.queue(), values, map_, a.offsets(), a.first_row(), a.values());
    a.values_changed();
  }
  worker_.barrier();
}

void Assembly::check_values() {
  const Matrix& a = matrix();
  check_finite(a.queue(), View(a.csr().values, a.nonzeros()), a.offsets(), a.first_row());
}

bool Assembly::fill_inactive_rows(const double* row_weights, double diagonal) {
  Queue& queue = worker_.queue();
  const CsrView old = matrix().csr();
  Buffer<Offset> offsets(queue, old.rows + 1);
  Offset* const lengths = offsets.data();
  for_each(queue, old.rows, [=] RONDO_HD(Index row) {
    lengths[row] = old.length(row) + (row_weights[row] == 0 && old.find_diagonal(row) < 0 ? 1 : 0);
  });
  const Offset entries = counts_to_offsets(queue, offsets);
  const Offset added =
      host_comm(worker_).all_reduce(entries - matrix_->nonzeros(), Operation::plus);
  if (added > 0) {
    const auto size = static_cast<std::size_t>(entries);
    Csr csr{std::move(offsets), {queue, size}, {queue, size}, {queue, matrix_->ghosts()}};
    Buffer<Offset> starts(queue, size + 1);
    copy_with_diagonals(queue, old, map_.starts.data(), csr, starts.data());
    if (map_.starts.empty()) map_.raw_offsets = {queue, View(old.offsets, old.rows + 1)};
    map_.starts = std::move(starts);
    added_entries_ += added;
    const Partition partition = matrix_->row_partition();
    matrix_.emplace(worker_, partition, partition, std::move(csr));
  }
  const CsrView a = matrix_->csr();
  double* const values = matrix_->values().data();
  for_each(queue, a.rows, [=] RONDO_HD(Index row) {
    if (row_weights[row] == 0) values[a.find_diagonal(row)] = diagonal;
  });
  matrix_->values_changed();
  return added > 0;
}

}  // namespace rondo::detail
