#include "gallery/right_hand_sides.hpp"

#include <cmath>

#include "rondo/runtime/launch.hpp"
#include "sparse/exchange.hpp"

namespace rondo::gallery {

void fill(Queue& queue, View<double> b, double value) {
  for_each(queue, std::ssize(b), [=] RONDO_HD(Index i) { b[i] = value; });
}

void fill_with_product_of_sines(Worker& worker, const DeviceRows& rows, View<double> b) {
  Queue& queue = worker.queue();
  const auto count = static_cast<Index>(b.size());
  detail::Csr pattern;
  detail::localize(worker, rows.columns, rows.partition, pattern);
  Buffer<double> sines(queue, count);
  double* const x = sines.data();
  const UserRows row = rows.numbers(worker.id());
  for_each(queue, count,
           [=] RONDO_HD(Index i) { x[i] = std::sin(static_cast<double>(row(i) + 1)); });

  const detail::Ghosted<double> fetched =
      detail::Exchange(worker, rows.partition, detail::ascending(pattern.ghosts))
          .fetch(sines.data());
  const detail::GhostedView<double> all = fetched.view();
  const detail::CsrView a{count, count, rows.offsets.data(), pattern.columns.data(),
                          rows.values.data()};
  for_each(queue, count, [=] RONDO_HD(Index i) {
    double total = 0;
    for (Offset k = a.offsets[i]; k < a.offsets[i + 1]; ++k)
      total += a.values[k] * all[a.columns[k]];
    b[i] = total;
  });
}

}  // namespace rondo::gallery
