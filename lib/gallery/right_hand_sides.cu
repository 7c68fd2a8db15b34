#include "gallery/right_hand_sides.hpp"

#include <cmath>

#include "rondo/runtime/launch.hpp"
#include "sparse/assembly.hpp"
#include "sparse/transpose.hpp"

namespace rondo::gallery {
namespace {

void multiply_sines(Worker& worker, const DeviceRows& rows, detail::CsrView a,
                    View<const GlobalIndex> ghosts, View<double> b) {
  Queue& queue = worker.queue();
  Buffer<double> sines(queue, a.rows);
  double* const x = sines.data();
  const UserRows row = rows.numbers(worker.id());
  for_each(queue, a.rows,
           [=] RONDO_HD(Index i) { x[i] = std::sin(static_cast<double>(row(i) + 1)); });

  const detail::Ghosted<double> fetched =
      detail::Exchange(worker, rows.partition, detail::ascending(ghosts)).fetch(sines.data());
  const detail::GhostedView<double> all = fetched.view();
  for_each(queue, a.rows, [=] RONDO_HD(Index i) {
    double total = 0;
    for (Offset k = a.offsets[i]; k < a.offsets[i + 1]; ++k)
      total += a.values[k] * all[a.columns[k]];
    b[i] = total;
  });
}

}  // namespace

void fill(Queue& queue, View<double> b, double value) {
  for_each(queue, std::ssize(b), [=] RONDO_HD(Index i) { b[i] = value; });
}

void fill_with_product_of_sines(Worker& worker, const DeviceRows& rows, View<double> b) {
  const auto count = static_cast<Index>(b.size());
  detail::Csr pattern;
  detail::localize(worker, rows.columns, rows.partition, pattern);
  multiply_sines(worker, rows,
                 {count, count, rows.offsets.data(), pattern.columns.data(), rows.values.data()},
                 pattern.ghosts, b);
}

void fill_with_transposed_product_of_sines(Worker& worker, const DeviceRows& rows, View<double> b) {
  const Partition& partition = rows.partition;
  detail::Csr csr = detail::checked_rows(
      worker, partition, partition, {rows.offsets.view(), rows.columns.view(), rows.values.view()});
  Buffer<double> values = std::move(csr.values);
  const detail::Matrix a({worker, partition, partition, std::move(csr)}, std::move(values));
  const detail::TransposedMatrix<double> transposed(a);
  multiply_sines(worker, rows, transposed.matrix().csr(), transposed.matrix().ghosts(), b);
}

}  // namespace rondo::gallery
