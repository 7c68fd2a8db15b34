#include "sparse/matrix.hpp"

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

Pattern::Pattern(Worker& worker, Partition rows, Partition columns, Csr&& csr)
    : shared_(new Shared{static_cast<Index>(csr.offsets.size()) - 1, std::ssize(csr.columns),
                         std::move(rows), std::move(csr.offsets), std::move(csr.columns),
                         Halo(worker, std::move(columns), csr.ghosts), std::move(csr.ghosts)}) {
  shared_->global_nonzeros = host_comm(worker).all_reduce(nonzeros(), Operation::plus);
}

void Pattern::release_indices() const {
  if (shared_->keeps_indices) return;
  shared_->offsets = {};
  shared_->columns = {};
}

bool Pattern::reserve_indices() const {
  if (!shared_->offsets.empty()) return false;
  shared_->columns = Buffer<Index>(queue(), nonzeros());
  shared_->offsets = Buffer<Offset>(queue(), rows() + 1);
  return true;
}

double Pattern::mean_length() const {
  return static_cast<double>(global_nonzeros()) / std::max<GlobalIndex>(row_partition().rows(), 1);
}

template <class Value>
BasicCsrView<Value> Pattern::csr(const Value* values) const {
  const int id = worker().id();
  const auto own = own_columns();
  const int lanes = lanes_for(row_partition().rows(), mean_length());
  const LocalToGlobal global{column_partition().first(id), own, shared_->ghosts.data()};
  return {rows(), own, shared_->offsets.data(), shared_->columns.data(), values, lanes, global};
}

template <class Value>
void BasicMatrix<Value>::round_from(const Matrix& source, double scale) {
  slices_ = source.slices_;
  if (slices_) {
    scale_ = scale;
    if (sliced_values_.empty()) sliced_values_ = {queue(), slices_->value_count()};
    return slices_->round(queue(), source.sliced_values(), scale, sliced_values_.data());
  }
  const double* const from = source.csr().values;
  Value* const to = values().data();
  for_each(queue(), nonzeros(),
           [=] RONDO_HD(Offset k) { to[k] = static_cast<Value>(scale * from[k]); });
}

template BasicCsrView<float> Pattern::csr(const float*) const;
template CsrView Pattern::csr(const double*) const;
template void BasicMatrix<float>::round_from(const Matrix&, double);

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
  localize(worker, global, columns, csr);
  return {worker, rows, columns, std::move(csr)};
}

}  // namespace rondo::detail
