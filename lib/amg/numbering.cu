#include "amg/numbering.hpp"

#include "rondo/runtime/launch.hpp"
#include "runtime/scan.hpp"
#include "sparse/assembly.hpp"
#include "sparse/transpose.hpp"

namespace rondo::detail {

Numbering number_rows(Worker& worker, Index rows, const std::uint32_t* marks, std::uint32_t chosen,
                      bool fills) {
  Queue& queue = worker.queue();
  Buffer<GlobalIndex> numbers(queue, rows + 1);
  GlobalIndex* const number = numbers.data();
  for_each(queue, rows, [=] RONDO_HD(Index i) { number[i] = marks[i] == chosen; });
  Partition partition = partition_of(worker, counts_to_offsets(queue, numbers));
  const GlobalIndex first = partition.first(worker.id());
  for_each(queue, rows, [=] RONDO_HD(Index i) {
    number[i] = marks[i] == chosen ? first + number[i] : fills ? first + number[i] - 1 : -1;
  });
  return {std::move(partition), std::move(numbers)};
}

Pattern members_of(const Pattern& a, const Numbering& numbering) {
  return Transposition(pattern_of_map(a.worker(), a.row_partition(), numbering.partition,
                                      numbering.of_row.data()))
      .pattern();
}

}  // namespace rondo::detail
