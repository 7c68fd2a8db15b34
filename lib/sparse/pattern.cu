#include "sparse/pattern.hpp"

#include <algorithm>

#include "comm/host_comm.hpp"
#include "rondo/runtime/launch.hpp"
#include "runtime/scan.hpp"

namespace rondo::detail {
namespace {

/// A few entries for each lane; fewer where the rows alone would leave most of a GPU idle.
int lanes_for(GlobalIndex rows, double mean_length) {
  constexpr GlobalIndex kBusyThreads = 1 << 17;
  int lanes = 1;
  while (lanes < 32 && mean_length > lanes * (rows * lanes < kBusyThreads ? 2 : 8)) lanes *= 2;
  return lanes;
}

}  // namespace

Pattern::Pattern(Worker& worker, Partition rows, Partition columns, Csr csr)
    : worker_(worker),
      rows_(std::move(rows)),
      columns_(std::move(columns)),
      csr_(std::move(csr)),
      import_(worker, columns_, csr_.ghosts),
      ghost_names_(worker.queue(), csr_.ghosts) {
  describe(csr_.offsets.data(), csr_.columns.data(), std::ssize(csr_.columns));
}

Pattern::Pattern(const Matrix& matrix)
    : worker_(matrix.worker()),
      rows_(matrix.row_partition()),
      columns_(matrix.column_partition()),
      csr_{.ghosts = matrix.ghosts()},
      import_(worker_, columns_, csr_.ghosts),
      ghost_names_(worker_.queue(), csr_.ghosts) {
  describe(matrix.csr().offsets, matrix.csr().columns, matrix.nonzeros());
}

void Pattern::describe(const Offset* offsets, const Index* columns, Offset nonzeros) {
  nonzeros_ = nonzeros;
  global_nonzeros_ = host_comm(worker_).all_reduce(nonzeros, Operation::plus);
  view_ = {static_cast<Index>(rows_.count(worker_.id())),
           static_cast<Index>(columns_.count(worker_.id())), lanes_for(rows_.rows(), mean_length()),
           offsets, columns};
}

double Pattern::mean_length() const {
  return static_cast<double>(global_nonzeros_) / std::max<GlobalIndex>(rows_.rows(), 1);
}

Pattern pattern_of_map(Worker& worker, const Partition& rows, const Partition& columns,
                       const GlobalIndex* targets) {
  Queue& queue = worker.queue();
  const GlobalIndex count = rows.count(worker.id());
  Csr csr{.offsets = Buffer<Offset>(queue, count + 1)};
  Offset* const offsets = csr.offsets.data();
  for_each(queue, count, [=] RONDO_HD(Index i) { offsets[i] = targets[i] >= 0; });
  Buffer<GlobalIndex> global(queue, counts_to_offsets(queue, csr.offsets));
  GlobalIndex* const listed = global.data();
  for_each(queue, count, [=] RONDO_HD(Index i) {
    if (targets[i] >= 0) listed[offsets[i]] = targets[i];
  });
  localize<GlobalIndex>(queue, global, columns.first(worker.id()), columns.count(worker.id()), csr);
  return {worker, rows, columns, std::move(csr)};
}

}  // namespace rondo::detail
