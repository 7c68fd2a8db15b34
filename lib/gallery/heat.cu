#include "gallery/heat.hpp"

#include "gallery/stencils.hpp"
#include "rondo/runtime/launch.hpp"

namespace rondo::gallery {
namespace {

detail::Csr local_pattern(Worker& worker, const DeviceRows& rows) {
  detail::Csr csr;
  detail::localize(worker, rows.columns, rows.partition, csr);
  return csr;
}

}  // namespace

Heat::Heat(Worker& worker, GlobalIndex size, DeviceRows& rows)
    : worker_(worker),
      size_(size),
      rows_(rows),
      pattern_(local_pattern(worker, rows)),
      halo_(worker, rows.partition, pattern_.ghosts) {}

void Heat::prepare(int round, const double* temperature, double* b) {
  detail::in_step(worker_, [&] { halo_.exchange(temperature); });
  const Grid grid{size_};
  const UserRows cell = rows_.numbers(worker_.id());
  const auto count = static_cast<Index>(rows_.partition.count(worker_.id()));
  const detail::CsrView a{count, count, rows_.offsets.data(), pattern_.columns.data()};
  const double* const ghosts = halo_.ghosts<double>();
  double* const values = rows_.values.data();
  const double time_step = static_cast<double>(size_ * size_) / 100;
  const double source_x = 0.5 + 0.3 * std::cos(round / 10.0);
  const double source_y = 0.5 + 0.3 * std::sin(round / 10.0);

  for_each(worker_.queue(), count, [=] RONDO_HD(Index i) {
    const double k = 1 + temperature[i] * temperature[i];
    const Offset boundary_faces = 7 - (a.offsets[i + 1] - a.offsets[i]);
    double faces = static_cast<double>(boundary_faces) * k;
    Offset diagonal = 0;
    for (Offset entry = a.offsets[i]; entry < a.offsets[i + 1]; ++entry) {
      if (a.columns[entry] == i) {
        diagonal = entry;
        continue;
      }
      const double beyond = a.at(a.columns[entry], temperature, ghosts);
      const double face = harmonic_mean(k, 1 + beyond * beyond);
      values[entry] = -time_step * face;
      faces += face;
    }
    values[diagonal] = 1 + time_step * faces;
    b[i] = temperature[i] + std::exp(-50 * grid.squared_distance(cell(i), source_x, source_y, 0.5));
  });
}

}  // namespace rondo::gallery
