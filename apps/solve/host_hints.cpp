#include "host_hints.hpp"

#include <algorithm>
#include <cmath>

#include "io/files.hpp"
#include "partition/directory.hpp"
#include "partition/graph_partition.hpp"
#include "runtime/fail.hpp"
#include "solver/device_hints.hpp"
#include "solver/point_map.hpp"

namespace rondo::app {
namespace {

using partition::look_up;

/// The file's rows, in other blocks.
HostRows in_blocks(HostComm& host, const HostRows& rows, const Partition& blocks) {
  return partition::Renumbering(blocks).to_solver(host, rows);
}

Rows as_block(const HostRows& rows) {
  return {std::ssize(rows.offsets) - 1, rows.offsets.data(), rows.columns.data(),
          rows.values.data()};
}

}  // namespace

HostHints::HostHints(HostComm& host, const HintFiles& files, const Partition& rows) : rows_(rows) {
  if (!files.fields.empty()) read_fields(host, files.fields);
  if (!files.coordinates.empty()) read_points(host, files.coordinates);
  if (!files.gradient.empty()) read_gradient(host, files);
  if (!files.schur.empty()) read_schur(host, files.schur);
}

void HostHints::read_fields(HostComm& host, const Path& path) {
  const io::HostColumns read = io::read_vectors(host, path, rows_);
  if (read.count != 1) reject("{}: the fields are one column, not {}", path.string(), read.count);
  std::vector<std::int32_t>& fields = fields_.emplace();
  for (const double field : read.values) {
    if (!(field >= 0 && field < detail::kMostFields && field == std::floor(field))) {
      reject("{}: row {} (counted from 1) has the field {}; fields are whole numbers from 0 to {}",
             path.string(), rows_.first(host.id()) + std::ssize(fields) + 1, field,
             detail::kMostFields - 1);
    }
    fields.push_back(static_cast<std::int32_t>(field));
  }
  host.barrier();
}

// Each worker gets the same share of the points as of the rows.
void HostHints::read_points(HostComm& host, const Path& path) {
  const HostRows read = io::read_table(host, path);
  const GlobalIndex count = read.partition.rows();
  if (read.global_columns < 1 || read.global_columns > detail::kMostDimensions) {
    reject("{}: the coordinates are {} x {}; give a row for each point, and 1 to {} columns",
           path.string(), count, read.global_columns, detail::kMostDimensions);
  }
  std::vector<GlobalIndex> starts = rows_.starts();
  for (GlobalIndex& start : starts) {
    start = start == rows_.rows() ? count
                                  : static_cast<GlobalIndex>(1.0L * start * count / rows_.rows());
  }
  point_blocks_ = Partition(std::move(starts));
  const HostRows own = in_blocks(host, read, point_blocks_);
  dimensions_ = static_cast<int>(read.global_columns);
  points_.resize(point_blocks_.count(host.id()) * dimensions_);
  for (std::size_t i = 0; i + 1 < own.offsets.size(); ++i) {
    for (Offset k = own.offsets[i]; k < own.offsets[i + 1]; ++k)
      points_[i * dimensions_ + own.columns[k]] = own.values[k];
  }
}

void HostHints::read_gradient(HostComm& host, const HintFiles& files) {
  const HostRows read = io::read_matrix(host, files.gradient);
  if (read.partition.rows() != rows_.rows()) {
    reject("{}: the gradient is {} x {}, but needs a row for each of the matrix's {} edges",
           files.gradient.string(), read.partition.rows(), read.global_columns, rows_.rows());
  }
  if (read.global_columns != point_blocks_.rows()) {
    reject("{}: the coordinates have {} points; give one for each of the gradient's {} columns",
           files.coordinates.string(), point_blocks_.rows(), read.global_columns);
  }
  gradient_ = in_blocks(host, read, rows_);
}

void HostHints::read_schur(HostComm& host, const Path& path) {
  const HostRows read = io::read_table(host, path);
  const GlobalIndex n = rows_.rows();
  const std::pair shape(read.partition.rows(), read.global_columns);
  if (shape == std::pair(n, n)) {
    schur_ = in_blocks(host, read, rows_);
    return;
  }
  if (std::min(shape.first, shape.second) != 1 || std::max(shape.first, shape.second) != n) {
    reject(
        "{0}: the Schur complement is {1} x {2}; give a vector of the matrix's {3} rows, or a "
        "matrix of {3} x {3}, with 0 outside the pressure",
        path.string(), shape.first, shape.second, n);
  }
  std::vector<GlobalIndex> places;
  for (std::size_t i = 0; i + 1 < read.offsets.size(); ++i) {
    const GlobalIndex row = read.partition.first(host.id()) + static_cast<GlobalIndex>(i);
    for (Offset k = read.offsets[i]; k < read.offsets[i + 1]; ++k)
      places.push_back(std::max(row, read.columns[k]));
  }
  schur_diagonal_ = partition::scatter<double>(host, rows_, read.values, places);
}

int HostHints::find_nodes(Worker& worker, int block_size) {
  // The solver refuses a block size that does not divide the rows.
  if (dimensions_ == 0 || gradient_ || rows_.rows() % block_size != 0) return block_size;
  Buffer<std::int32_t> fields;
  if (fields_) fields = {worker.queue(), *fields_};
  const detail::PointMap map =
      detail::map_points(worker, rows_, point_blocks_.rows(), block_size,
                         fields_ ? std::optional(fields.data()) : std::nullopt);
  point_of_row_ = worker.queue().read(map.of_rows);
  rows_a_point_ = map.rows_a_point;
  has_point_map_ = true;
  return std::max(block_size, rows_a_point_);
}

std::vector<double> HostHints::points_at(HostComm& host,
                                         std::span<const GlobalIndex> wanted) const {
  std::vector<GlobalIndex> places;
  for (const GlobalIndex point : wanted) {
    for (int d = 0; d < dimensions_; ++d) places.push_back(point * dimensions_ + d);
  }
  return look_up<double>(host, point_blocks_.times(dimensions_), points_, places);
}

std::vector<bool> HostHints::joins(HostComm& host) const {
  const GlobalIndex first = rows_.first(host.id());
  std::vector<bool> joins(rows_.count(host.id()), fields_ || has_point_map_);
  std::vector<GlobalIndex> before(joins.size());
  for (GlobalIndex i = 0; i < std::ssize(before); ++i)
    before[i] = std::max<GlobalIndex>(first + i - 1, 0);
  if (first == 0 && !joins.empty()) joins[0] = false;
  if (fields_) {
    const auto earlier = look_up<std::int32_t>(host, rows_, *fields_, before);
    for (std::size_t i = 0; i < joins.size(); ++i) {
      if ((*fields_)[i] <= earlier[i]) joins[i] = false;
    }
  }
  if (has_point_map_) {
    const std::vector<double> own = points_at(host, point_of_row_);
    const std::vector<double> earlier =
        points_at(host, look_up<GlobalIndex>(host, rows_, point_of_row_, before));
    for (std::size_t k = 0; k < own.size(); ++k) {
      if (own[k] != earlier[k]) joins[k / dimensions_] = false;
    }
  }
  return joins;
}

partition::Positions HostHints::positions_by_points(HostComm& host) const {
  const auto is_finite = [](double x) { return std::isfinite(x); };
  // The solver refuses those that are not, and names the point by the file's numbering.
  if (!host.all(std::ranges::all_of(points_, is_finite))) return {};
  const std::vector<double> points =
      points_at(host, gradient_ ? gradient_->columns : point_of_row_);
  partition::Positions positions(gradient_ ? rows_.count(host.id()) : point_of_row_.size());
  for (Offset i = 0; i < std::ssize(positions); ++i) {
    const Offset begin = gradient_ ? gradient_->offsets[i] : i;
    const Offset end = gradient_ ? gradient_->offsets[i + 1] : i + 1;
    partition::Position sum{};
    int count = 0;
    for (Offset k = begin; k < end; ++k) {
      if (gradient_ && gradient_->values[k] == 0) continue;
      for (int d = 0; d < dimensions_; ++d) sum[d] += points[k * dimensions_ + d];
      ++count;
    }
    if (count > 0) positions[i] = {sum[0] / count, sum[1] / count, sum[2] / count};
  }
  return positions;
}

partition::Positions HostHints::positions_by_fields(HostComm& host) const {
  if (!fields_) return {};
  using Counts = std::array<double, detail::kMostFields>;
  Counts own{}, before{}, all{};
  for (const std::int32_t field : *fields_) ++own[field];
  for (int worker = 0; const Counts& counts : host.all_gather(own)) {
    if (worker++ == host.id()) before = all;
    std::ranges::transform(all, counts, all.begin(), std::plus());
  }
  partition::Positions positions;
  for (const std::int32_t field : *fields_)
    positions.emplace_back(partition::Position{before[field]++ / all[field]});
  return positions;
}

// Nodes of several sizes get a point a row: with other neighbours, their fields might not tell them
// apart.
void HostHints::renumber(HostComm& host, const partition::Renumbering& renumbering) {
  if (!renumbering.user_rows()) return;
  const std::vector<GlobalIndex>& user_rows = *renumbering.user_rows();
  if (fields_) fields_ = look_up<std::int32_t>(host, rows_, *fields_, user_rows);
  if (schur_) schur_ = renumbering.to_solver(host, *schur_);
  if (schur_diagonal_) schur_diagonal_ = renumbering.to_solver(host, std::move(*schur_diagonal_));
  if (gradient_) {
    const HostRows moved =
        renumbering.to_solver(host, *gradient_, partition::Renumbering(point_blocks_));
    const partition::Renumbering nodes = partition::partition_columns(host, moved, point_blocks_);
    gradient_ = partition::Renumbering(moved.partition).to_solver(host, moved, nodes);
    points_ = points_at(host, *nodes.user_rows());
  } else if (has_point_map_) {
    const auto of_rows = look_up<GlobalIndex>(host, rows_, point_of_row_, user_rows);
    std::vector<GlobalIndex> wanted;
    for (std::size_t i = 0; i < of_rows.size(); i += std::max(rows_a_point_, 1))
      wanted.push_back(of_rows[i]);
    points_ = points_at(host, wanted);
  }
}

void HostHints::add_to(Hints& hints) const {
  if (fields_) hints.fields.emplace_back(fields_->data());
  hints.dimensions = dimensions_;
  if (dimensions_ > 0) hints.points.push_back({std::ssize(points_) / dimensions_, points_.data()});
  if (gradient_) hints.gradient.push_back(as_block(*gradient_));
  if (schur_) hints.schur.push_back(as_block(*schur_));
  if (schur_diagonal_) hints.schur_diagonal.push_back(schur_diagonal_->data());
}

}  // namespace rondo::app
