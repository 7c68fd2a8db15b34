#include "bindings/c/copies.hpp"

#include "runtime/fail.hpp"
#include "runtime/gpu.hpp"
#include "solver/hint_intake.hpp"

namespace rondo::detail {
namespace {

constexpr const char* kNullSpace = "the null space";
constexpr const char* kNearNullSpace = "the near null space";
constexpr const char* kSchurDiagonal = "the Schur complement's diagonal";

template <class T>
std::shared_ptr<const std::vector<T>> shared(std::vector<T> values) {
  return std::make_shared<const std::vector<T>>(std::move(values));
}

}  // namespace

template <class T>
std::vector<T> Copies::read(const T* array, std::int64_t count, const char* name) const {
  if (count == 0) return {};
  if (array == nullptr) reject("{} is a null pointer", name);
  const auto gpu = backend_ == Backend::host ? std::nullopt : gpu_holding(array);
  Queue queue(gpu ? Device::cuda(*gpu) : Device::host());
  const DeviceGuard guard(queue.device());
  if (gpu) follow(*stream_of(queue), nullptr);
  return queue.read(View(array, static_cast<std::size_t>(count)));
}

Copies::Array<std::int64_t> Copies::copy_indices(const void* array, bool wide, std::int64_t count,
                                                 const char* name) const {
  return visit_indices(array, wide, [&](const auto* typed) {
    const auto given = read(typed, count, name);
    return shared(std::vector<std::int64_t>(given.begin(), given.end()));
  });
}

Copies::Vectors Copies::copy_vectors(std::int64_t rows, int count, const double* vectors,
                                     const char* name) const {
  const auto most = static_cast<std::int64_t>(std::vector<double>().max_size());
  if (rows < 0 || count < 0 || (count > 0 && rows > most / count))
    reject("{} cannot have {} vectors of {} rows", name, count, rows);
  return {rows, count, shared(read(vectors, rows * count, name))};
}

Copies::Sparse Copies::copy_rows(const Rows& block) const {
  const auto offsets = copy_indices(block.offsets, block.wide_offsets,
                                    block.count > 0 ? block.count + 1 : 0, "offsets");
  const auto offset = [&](std::int64_t row) {
    return block.count == 0 ? 0 : (*offsets)[row] - block.base;
  };
  check_block(block, offset);
  const Offset entries = offset(block.count);
  const auto columns = copy_indices(block.columns, block.wide_columns, entries, "columns");
  const auto values = shared(read(block.values, entries, "values"));
  return {offsets, columns, values,
          Rows(block.count, offsets->data(), columns->data(), values->data(), block.base)};
}

void Copies::set_null_space(std::int64_t rows, int count, const double* vectors) {
  null_space_ = copy_vectors(rows, count, vectors, kNullSpace);
}

void Copies::set_near_null_space(std::int64_t rows, int count, const double* vectors) {
  near_null_space_ = copy_vectors(rows, count, vectors, kNearNullSpace);
}

void Copies::set_fields(std::int64_t rows, Fields fields) {
  if (rows < 0) reject("the fields cannot have {} rows", rows);
  fields_ = copy_indices(fields.values, fields.wide, rows, "the array of fields");
}

void Copies::set_coordinates(Points points, int dimensions) {
  check_dimensions(dimensions);
  check_point_count(points);
  points_ = copy_vectors(points.count, dimensions, points.coordinates, "the array of coordinates");
}

void Copies::set_gradient(const Rows& block) {
  gradient_ = for_hint("the gradient", [&] { return copy_rows(block); });
}

void Copies::set_schur(const Rows& block) {
  schur_ = for_hint("the Schur complement", [&] { return copy_rows(block); });
  schur_diagonal_ = {};
}

void Copies::set_schur_diagonal(std::int64_t rows, const double* diagonal) {
  schur_diagonal_ = copy_vectors(rows, 1, diagonal, kSchurDiagonal);
  schur_.reset();
}

void Copies::check_rows(std::int64_t rows, int rank) const {
  const auto check = [&](std::int64_t given, const char* name) {
    if (given != rows)
      reject("rank {} gave {} rows of {}, but {} of the matrix", rank, given, name, rows);
  };
  if (null_space_.count > 0) check(null_space_.rows, kNullSpace);
  if (near_null_space_.count > 0) check(near_null_space_.rows, kNearNullSpace);
  if (fields_) check(std::ssize(*fields_), "the fields");
  if (schur_diagonal_.count > 0) check(schur_diagonal_.rows, kSchurDiagonal);
}

void Copies::add_to(SolverOptions& options) const {
  const auto arrays = [](const Vectors& vectors) {
    return vectors.count > 0 ? std::vector{vectors.values->data()} : std::vector<const double*>();
  };
  options.null_space.count = null_space_.count;
  options.null_space.vectors = arrays(null_space_);
  options.near_null_space = {near_null_space_.count, arrays(near_null_space_)};
  Hints& hints = options.hints;
  if (fields_) hints.fields = {fields_->data()};
  hints.dimensions = points_.count;
  if (points_.count > 0) hints.points = {{points_.rows, points_.values->data()}};
  if (gradient_) hints.gradient = {gradient_->rows};
  if (schur_) hints.schur = {schur_->rows};
  hints.schur_diagonal = arrays(schur_diagonal_);
}

}  // namespace rondo::detail
