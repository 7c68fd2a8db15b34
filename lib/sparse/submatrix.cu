#include "sparse/submatrix.hpp"

#include "sparse/assembly.hpp"
#include "sparse/build.hpp"

namespace rondo::detail {
namespace {

/// Makes numbers of the counts of the chosen before each index.
Buffer<GlobalIndex> number_members(Queue& queue, View<const GlobalIndex> before, GlobalIndex first,
                                   bool fills, Index* members) {
  Buffer<GlobalIndex> numbers(queue, before.size() - 1);
  GlobalIndex* const number = numbers.data();
  for_each(queue, std::ssize(numbers), [=] RONDO_HD(Index i) {
    const bool is_chosen = before[i + 1] > before[i];
    number[i] = is_chosen || fills ? first + before[i + 1] - 1 : -1;
    if (is_chosen) members[before[i]] = i;
  });
  return numbers;
}

Matrix matrix_of_ones(Pattern pattern) {
  Matrix matrix(std::move(pattern));
  set_values(matrix, [] RONDO_HD(Offset) { return 1.0; });
  return matrix;
}

}  // namespace

Selection::Selection(Worker& worker, Buffer<GlobalIndex> marks, bool fills)
    : partition(partition_of(worker, counts_to_offsets(worker.queue(), marks))),
      members(worker.queue(), partition.count(worker.id())),
      numbers(number_members(worker.queue(), marks, partition.first(worker.id()), fills,
                             members.data())) {}

void Selection::gather(Queue& queue, const double* whole, double* part) const {
  const Index* const at = members.data();
  for_each(queue, count(), [=] RONDO_HD(Index i) { part[i] = whole[at[i]]; });
}

void Selection::scatter(Queue& queue, const double* part, double* whole) const {
  const Index* const at = members.data();
  for_each(queue, count(), [=] RONDO_HD(Index i) { whole[at[i]] = part[i]; });
}

void MappedMatrix::take_values(const Matrix& from, double scale) {
  const double* const values = from.csr().values;
  const Offset* const source = sources.data();
  set_values(matrix, [=] RONDO_HD(Offset k) { return scale * values[source[k]]; });
}

MappedMatrix submatrix(const Matrix& a, const Selection& rows, const Partition& columns,
                       const GlobalIndex* numbers) {
  const Ghosted<GlobalIndex> fetched = a.halo().fetch(numbers);
  const GhostedView<GlobalIndex> number = fetched.view();
  const CsrView csr = a.csr();
  const Index* const members = rows.members.data();
  MappedMatrix block =
      build_rows(a.worker(), rows.partition, columns, [=] RONDO_HD(Index i, RowWriter & row) {
        const Offset end = csr.offsets[members[i] + 1];
        for (Offset k = csr.offsets[members[i]]; k < end; ++k) {
          if (const GlobalIndex column = number[csr.columns[k]]; column >= 0) row.add(column, k);
        }
      });
  block.take_values(a);
  return block;
}

Matrix restriction_to(const Selection& chosen, const Pattern& square) {
  Buffer<GlobalIndex> targets(square.queue(), chosen.count());
  GlobalIndex* const target = targets.data();
  const Index* const members = chosen.members.data();
  const GlobalIndex first = square.first_row();
  for_each(square.queue(), chosen.count(),
           [=] RONDO_HD(Index i) { target[i] = first + members[i]; });
  return matrix_of_ones(
      pattern_of_map(square.worker(), chosen.partition, square.row_partition(), target));
}

Matrix extension_from(const Selection& chosen, const Pattern& square) {
  return matrix_of_ones(pattern_of_map(square.worker(), square.row_partition(), chosen.partition,
                                       chosen.numbers.data()));
}

}  // namespace rondo::detail
