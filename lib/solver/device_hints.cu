#include "solver/device_hints.hpp"

#include <algorithm>
#include <cmath>
#include <sstream>

#include "comm/host_comm.hpp"
#include "solver/point_map.hpp"
#include "sparse/find.hpp"

namespace rondo::detail {
namespace {

template <class... Parts>
[[noreturn]] void refuse_hint(const Parts&... parts) {
  std::ostringstream message;
  message.precision(15);
  (message << ... << parts);
  throw Error(ErrorKind::invalid_input, message.str());
}

/// Copies them, and returns how many fields all workers have.
template <class T>
int take_fields(const Matrix& a, View<const T> given, std::int32_t* fields) {
  Queue& queue = a.queue();
  Buffer<std::int64_t> flags(queue, kMostFields);
  queue.zero(flags);
  std::int64_t* const occurs = flags.data();
  const auto bad = find_first(queue, a.rows(), [=] RONDO_HD(Index row) {
    if (given[row] < 0 || given[row] >= kMostFields) return true;
    fields[row] = static_cast<std::int32_t>(given[row]);
    atomic_max(occurs + fields[row], 1);
    return false;
  });
  if (bad) {
    refuse_hint(row_name(a.first_row() + *bad), " has the field ",
                read_one(queue, given.data() + *bad), "; fields are whole numbers from 0 to ",
                kMostFields - 1);
  }
  std::vector<std::int64_t> found = queue.read(flags);
  host_comm(a.worker()).all_reduce(std::span(found), Operation::max);
  const auto count = static_cast<int>(std::find(found.begin(), found.end(), 0) - found.begin());
  if (std::count(found.begin(), found.end(), 1) == count) return count;
  if (const auto beyond =
          find_first(queue, a.rows(), [=] RONDO_HD(Index row) { return fields[row] > count; })) {
    refuse_hint(row_name(a.first_row() + *beyond), " has the field ",
                read_one(queue, fields + *beyond), ", but no row has the field ", count,
                "; fields count from 0, with none left out");
  }
  host_comm(a.worker()).barrier();  // It throws the error of the worker that has that row.
  return count;
}

void check_points(Queue& queue, View<const double> points, int dimensions, GlobalIndex first) {
  const auto bad = find_first(queue, std::ssize(points),
                              [=] RONDO_HD(Offset k) { return !std::isfinite(points[k]); });
  if (bad) refuse_point(first + *bad / dimensions);
}

/// The points that `columns` name, or with none the worker's own, axis after axis.
Buffer<double> by_axis(Queue& queue, GhostedView<double> points, int dimensions,
                       const Index* columns, Offset count) {
  Buffer<double> axes(queue, count * dimensions);
  double* const to = axes.data();
  for_each(queue, count, [=] RONDO_HD(Offset i) {
    const Offset point = columns != nullptr ? columns[i] : i;
    for (int d = 0; d < dimensions; ++d) to[d * count + i] = points[point * dimensions + d];
  });
  return axes;
}

Buffer<double> points_of_rows(Worker& worker, const PointMap& map, const Partition& partition,
                              const double* points, int dimensions) {
  Buffer<Index> columns;
  const Ghosts ghosts =
      localize<GlobalIndex>(worker, map.of_rows, {partition, worker.id()}, columns);
  const Ghosted<double> all = Exchange(worker, partition, ghosts.view()).fetch(points, dimensions);
  return by_axis(worker.queue(), all.view(), dimensions, columns.data(), std::ssize(columns));
}

/// Collective. A matrix in CSR alone with A's rows, of the entries of `given` that are not 0.
std::unique_ptr<Matrix> without_zeros(const Matrix& a, const Partition& columns, const Csr& given,
                                      const char* name) {
  Queue& queue = a.queue();
  const CsrView from{.offsets = given.offsets.data(),
                     .columns = given.columns.data(),
                     .values = given.values.data()};
  Csr csr{.offsets = Buffer<Offset>(queue, a.rows() + 1)};
  Offset* const offsets = csr.offsets.data();
  for_each(queue, a.rows(), [=] RONDO_HD(Index row) {
    Offset length = 0;
    for (Offset k = from.offsets[row]; k < from.offsets[row + 1]; ++k)
      length += from.values[k] != 0;
    offsets[row] = length;
  });
  csr.columns = Buffer<Index>(queue, counts_to_offsets(queue, csr.offsets));
  csr.values = Buffer<double>(queue, csr.columns.size());
  Index* const to_columns = csr.columns.data();
  double* const to_values = csr.values.data();
  for_each(queue, a.rows(), [=] RONDO_HD(Index row) {
    for (Offset k = from.offsets[row], entry = offsets[row]; k < from.offsets[row + 1]; ++k) {
      if (from.values[k] == 0) continue;
      to_columns[entry] = from.columns[k];
      to_values[entry++] = from.values[k];
    }
  });
  keep_used_ghosts(queue, static_cast<Index>(columns.count(a.worker().id())),
                   ascending(given.ghosts), csr);
  Buffer<double> values = std::move(csr.values);
  auto matrix = std::make_unique<Matrix>(
      Pattern(a.worker(), a.row_partition(), columns, std::move(csr)), std::move(values));
  if (matrix->global_nonzeros() == 0) refuse_hint(name, " has no nonzero entry");
  return matrix;
}

void check_edges(const Matrix& gradient) {
  Queue& queue = gradient.queue();
  const CsrView g = gradient.csr();
  const auto bad = find_first(queue, g.rows, [=] RONDO_HD(Index row) {
    const Offset length = g.length(row);
    const double* const value = g.values + g.offsets[row];
    return length > 2 || (length > 0 && std::fabs(value[0]) != 1) ||
           (length == 2 && value[1] != -value[0]);
  });
  if (!bad) return;
  const std::vector<Offset> ends = queue.read(View(g.offsets + *bad, 2));
  const std::vector<double> row = queue.read(View(g.values + ends[0], ends[1] - ends[0]));
  const std::string start = row_name(gradient.first_row() + *bad) + " of the gradient has ";
  const char* const rule = ", so it is no edge: that has -1 and +1 for its two nodes";
  const char* const scaled =
      "; the gradient must be unscaled, for unknowns that are line integrals";
  if (row.size() > 2) refuse_hint(start, row.size(), " nonzero entries", rule);
  if (row.size() == 1) refuse_hint(start, "the entry ", row[0], rule, scaled);
  refuse_hint(start, "the entries ", row[0], " and ", row[1], rule,
              row[0] == -row[1] ? scaled : "");
}

std::unique_ptr<Matrix> checked_gradient(const Matrix& a, const Partition& points, RawRows raw) {
  raw.name = "the gradient, whose columns are the " + std::to_string(points.rows()) + " points,";
  Csr csr = checked_rows(a.worker(), a.row_partition(), points, raw);
  double* const values = csr.values.data();
  for_each(a.queue(), std::ssize(csr.values), [=] RONDO_HD(Offset k) {
    // Codes that make it by interpolation leave rounding errors.
    const double whole = std::rint(values[k]);
    if (std::fabs(values[k] - whole) < 1e-12) values[k] = whole;
  });
  std::unique_ptr<Matrix> gradient = without_zeros(a, points, csr, "the gradient");
  check_edges(*gradient);
  return gradient;
}

Csr diagonal_rows(Queue& queue, View<const double> diagonal) {
  const auto rows = static_cast<Index>(diagonal.size());
  Csr csr{{queue, diagonal.size() + 1}, {queue, diagonal.size()}, {queue, diagonal}, {}};
  Offset* const offsets = csr.offsets.data();
  Index* const columns = csr.columns.data();
  for_each(queue, rows + 1, [=] RONDO_HD(Index row) {
    offsets[row] = row;
    if (row < rows) columns[row] = row;
  });
  return csr;
}

/// Where no field is named, the pressure's rows are those with a zero diagonal.
void check_within_pressure(const Matrix& a, const Matrix& schur, const Unknowns& unknowns) {
  Queue& queue = a.queue();
  const CsrView m = a.csr();
  const std::int32_t* const fields = unknowns.fields;
  const int node = unknowns.block_size;
  const int pressure = unknowns.pressure_field.value_or(-1);
  Buffer<std::int32_t> flags(queue, m.rows);
  std::int32_t* const own = flags.data();
  for_each(queue, m.rows, [=] RONDO_HD(Index row) {
    if (pressure >= 0) {
      own[row] = (fields != nullptr ? fields[row] : m.global(row) % node) == pressure;
    } else {
      const Offset k = m.find_diagonal(row);
      own[row] = k < 0 || m.values[k] == 0;
    }
  });
  const Ghosted<std::int32_t> fetched = schur.halo().fetch<std::int32_t>(own);
  const GhostedView<std::int32_t> is_pressure = fetched.view();
  const CsrView s = schur.csr();
  const auto bad = find_first(queue, s.rows, [=] RONDO_HD(Index row) {
    for (Offset k = s.offsets[row]; k < s.offsets[row + 1]; ++k) {
      if (is_pressure[row] == 0 || is_pressure[s.columns[k]] == 0) return true;
    }
    return false;
  });
  if (!bad) return;
  refuse_hint(row_name(a.first_row() + *bad),
              " of the Schur complement has an entry outside the pressure, which is ",
              pressure >= 0
                  ? "field " + std::to_string(pressure)
                  : "where the matrix has a zero diagonal, unless pressure-field is given");
}

std::unique_ptr<Matrix> checked_schur(const Matrix& a, const Unknowns& unknowns, RawHints& raw) {
  const char* const name = "the Schur complement";
  Csr csr;
  if (raw.schur) {
    raw.schur->name = name;
    csr = checked_rows(a.worker(), a.row_partition(), a.row_partition(), *raw.schur);
  } else if (raw.schur_diagonal) {
    refuse_non_finite(a.queue(), *raw.schur_diagonal, a.first_row(), name);
    csr = diagonal_rows(a.queue(), *raw.schur_diagonal);
  } else {
    return nullptr;
  }
  std::unique_ptr<Matrix> schur = without_zeros(a, a.row_partition(), csr, name);
  check_within_pressure(a, *schur, unknowns);
  return schur;
}

void take_points(const Matrix& a, const RawHints& raw, DeviceHints& hints) {
  Worker& worker = a.worker();
  Unknowns& unknowns = hints.unknowns;
  const int dimensions = unknowns.dimensions;
  const Offset count = std::ssize(raw.points) / dimensions;
  const Partition points = partition_of(worker, count);
  check_points(a.queue(), raw.points, dimensions, points.first(worker.id()));
  if (raw.gradient) {
    host_comm(worker).barrier();
    hints.gradient = checked_gradient(a, points, *raw.gradient);
  }
  if (raw.gradient || points == a.row_partition()) {
    hints.coordinates = by_axis(a.queue(), {raw.points.data(), nullptr, std::ssize(raw.points)},
                                dimensions, nullptr, count);
    return;
  }
  const PointMap map = map_points(worker, a.row_partition(), points.rows(), unknowns.block_size,
                                  raw.fields ? std::optional(unknowns.fields) : std::nullopt);
  hints.coordinates = points_of_rows(worker, map, points, raw.points.data(), dimensions);
  if (map.rows_a_point <= unknowns.block_size) return;
  unknowns.block_size = map.rows_a_point;
  if (raw.fields) return;
  const std::string size = std::to_string(map.rows_a_point);
  hints.warning = "The coordinates have a point for every " + size +
                  " rows, so those were taken for a node. If that is right, give block-size " +
                  size + ".";
}

void check_pressure_field(const Unknowns& unknowns) {
  const int field = unknowns.pressure_field.value_or(0);
  if (unknowns.field_count > 0 && field >= unknowns.field_count) {
    refuse_hint("pressure-field ", field, " does not exist: the fields are 0 to ",
                unknowns.field_count - 1);
  }
  if (unknowns.field_count == 0 && field >= unknowns.block_size) {
    refuse_hint("pressure-field ", field,
                " does not exist: no fields are given, and block-size is ", unknowns.block_size);
  }
}

}  // namespace

void refuse_point(GlobalIndex point) {
  refuse_hint("point ", point + 1,
              " (counted from 1) of the coordinates holds a NaN or an infinity");
}

DeviceHints checked_hints(const Matrix& a, const SolverOptions& options, RawHints raw) {
  DeviceHints hints;
  hints.modes = std::move(raw.modes);
  Unknowns& unknowns = hints.unknowns;
  unknowns = {options.block_size, options.near_null_space.count, hints.modes.data()};
  unknowns.pressure_field = options.hints.pressure_field;
  unknowns.dimensions = options.hints.dimensions;
  if (raw.fields) {
    hints.fields = Buffer<std::int32_t>(a.queue(), a.rows());
    unknowns.fields = hints.fields.data();
    unknowns.field_count = std::visit(
        [&](auto given) { return take_fields(a, given, hints.fields.data()); }, *raw.fields);
  }
  if (unknowns.dimensions > 0) {
    take_points(a, raw, hints);
    host_comm(a.worker()).barrier();  // Errors come in one order, whoever has the rows.
  }
  check_pressure_field(unknowns);
  hints.schur = checked_schur(a, unknowns, raw);
  unknowns.coordinates = hints.coordinates.data();
  unknowns.gradient = hints.gradient.get();
  unknowns.schur = hints.schur.get();
  return hints;
}

}  // namespace rondo::detail
