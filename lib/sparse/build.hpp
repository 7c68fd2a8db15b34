#pragma once

// Selections and patterns, from functions that run on the device. Include this from kernel files
// only.

#include "rondo/runtime/launch.hpp"
#include "runtime/scan.hpp"
#include "sparse/submatrix.hpp"

namespace rondo::detail {

/// Collective. Those own indices below `count` for which `predicate(i)` holds.
template <class Predicate>
Selection select_if(Worker& worker, Index count, Predicate predicate, bool fills = false) {
  Buffer<GlobalIndex> marks(worker.queue(), count + 1);
  GlobalIndex* const mark = marks.data();
  for_each(worker.queue(), count, [=] RONDO_HD(Index i) { mark[i] = predicate(i) ? 1 : 0; });
  return {worker, std::move(marks), fills};
}

/// Takes the entries of a row, in the order of their columns.
struct RowWriter {
  GlobalIndex* columns = nullptr;  ///< Null while they are only counted.
  Offset* sources = nullptr;
  Offset next = 0;

  RONDO_HD void add(GlobalIndex column, Offset source = 0) {
    if (columns != nullptr) columns[next] = column, sources[next] = source;
    ++next;
  }
};

/// Collective. The matrix, as yet without values, whose rows `write(row, RowWriter&)` gives.
template <class Write>
MappedMatrix build_rows(Worker& worker, const Partition& rows, const Partition& columns,
                        Write write) {
  Queue& queue = worker.queue();
  const GlobalIndex count = rows.count(worker.id());
  Csr csr{.offsets = Buffer<Offset>(queue, count + 1)};
  Offset* const offsets = csr.offsets.data();
  for_each(queue, count, [=] RONDO_HD(Index row) {
    RowWriter counter;
    write(row, counter);
    offsets[row] = counter.next;
  });
  Buffer<GlobalIndex> global(queue, counts_to_offsets(queue, csr.offsets));
  Buffer<Offset> sources(queue, global.size());
  const RowWriter all{global.data(), sources.data()};
  for_each(queue, count, [=] RONDO_HD(Index row) {
    RowWriter writer{all.columns, all.sources, offsets[row]};
    write(row, writer);
  });
  localize(worker, global, columns, csr);
  return {Matrix(Pattern(worker, rows, columns, std::move(csr))), std::move(sources)};
}

/// Sets each value to `value(entry)`.
template <class Value, class ValueOf>
void set_values(BasicMatrix<Value>& a, ValueOf value) {
  Value* const values = a.values().data();
  for_each(a.queue(), a.nonzeros(),
           [=] RONDO_HD(Offset k) { values[k] = static_cast<Value>(value(k)); });
}

}  // namespace rondo::detail
