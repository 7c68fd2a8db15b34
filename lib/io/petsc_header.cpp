#include "io/petsc_header.hpp"

#include "runtime/fail.hpp"

namespace rondo::io {
namespace {

using Kind = PetscObject::Kind;

/// In place of a matrix's number of entries.
constexpr std::int64_t kDense = -1;
/// What PETSc 3.20 to 3.22 writes there if the number does not fit.
constexpr std::int64_t kTooMany = INT32_MAX;

/// Index sets, bags and meshes have ids close to those of matrices and vectors.
bool is_class(std::int64_t id) { return id >= 1211211 && id <= 1211230; }

/// 0 if `start` is no class id.
int index_bytes_of(std::string_view start) {
  for (const int bytes : {4, 8}) {
    if (std::ssize(start) >= bytes && is_class(big_endian(start.data(), bytes))) return bytes;
  }
  return 0;
}

std::int64_t read_size(InputFile& file, std::int64_t& at, int bytes, std::int64_t least = 0) {
  const std::vector<char> data = file.read(at, bytes);
  if (std::ssize(data) < bytes) {
    reject("{}, byte {}: the file ends within a PETSc header; is it truncated?", file.name(), at);
  }
  const std::int64_t size = big_endian(data.data(), bytes);
  if (size < least) reject("{}, byte {}: a size is negative: {}", file.name(), at, size);
  at += bytes;
  return size;
}

/// Of the 32-bit row lengths from `at` on.
std::int64_t sum_of_lengths(InputFile& file, std::int64_t at, std::int64_t rows) {
  constexpr std::int64_t kPiece = 1 << 20;
  std::int64_t sum = 0;
  for (std::int64_t first = 0; first < rows; first += kPiece) {
    const std::int64_t count = std::min(kPiece, rows - first);
    const std::vector<char> lengths = file.read(at + 4 * first, 4 * count);
    if (std::ssize(lengths) < 4 * count) {
      reject("{}, byte {}: the file ends within the row lengths; is it truncated?", file.name(),
             at + 4 * first + std::ssize(lengths));
    }
    for (std::int64_t k = 0; k < count; ++k) {
      const std::int64_t length = big_endian(&lengths[4 * k], 4);
      if (length < 0) {
        reject("{}, byte {}: row {} has the length {}", file.name(), at + 4 * (first + k),
               first + k + 1, length);
      }
      sum += length;
    }
  }
  return sum;
}

// The header does not record the scalar type, so it is the one with which the object ends where
// the file does or another object begins. The narrowest is tried first: a wider one may reach the
// end of the file by chance, over later objects.
void tell_scalars(InputFile& file, PetscObject& object) {
  for (const int bytes : {4, 8, 16}) {
    object.scalar_bytes = bytes;
    object.shape.single = bytes == 4;
    object.end = object.values_at + object.shape.entries * bytes;
    const std::vector<char> edge = file.read(object.end - 1, 1 + object.index_bytes);
    const bool followed = std::ssize(edge) == 1 + object.index_bytes;
    object.next_class = followed ? big_endian(&edge[1], object.index_bytes) : 0;
    if (edge.size() != 1 && !is_class(object.next_class)) continue;
    if (bytes < 16) return;
    reject("{}, byte {}: complex values, and those of quadruple precision, are not supported",
           file.name(), object.values_at);
  }
  reject(
      "{}, byte {}: the header promises {} values, but in no precision do they end where the file "
      "does or another object begins; it is truncated, or runs on",
      file.name(), object.start, object.shape.entries);
}

/// The object of class `id` at `start`.
PetscObject read_object(InputFile& file, std::int64_t start, std::int64_t id, int index_bytes) {
  if (id != kPetscMatrix && id != kPetscVector) {
    reject("{}, byte {}: the PETSc object of class {} is neither a matrix nor a vector",
           file.name(), start, id);
  }
  std::int64_t at = start + index_bytes;
  const bool matrix = id == kPetscMatrix;
  const std::int64_t rows = read_size(file, at, index_bytes);
  const std::int64_t columns = matrix ? read_size(file, at, index_bytes) : 1;
  std::int64_t entries = matrix ? read_size(file, at, index_bytes, kDense) : kDense;
  if (index_bytes == 4 && entries == kTooMany) entries = sum_of_lengths(file, at, rows);
  const bool dense = entries == kDense;
  const double least_bytes =
      dense ? 4.0 * rows * columns : 1.0 * index_bytes * rows + (index_bytes + 4.0) * entries;
  if (least_bytes > file.most_content()) {
    reject(
        "{}, byte {}: the header promises {} x {} with {:.0f} entries, more than a file of {} "
        "bytes can hold; is it truncated?",
        file.name(), start, rows, columns, dense ? 1.0 * rows * columns : entries,
        file.file_bytes());
  }
  PetscObject object{
      .kind = matrix ? (dense ? Kind::dense : Kind::sparse) : Kind::vectors,
      .shape = {rows, columns, dense ? rows * columns : entries, Symmetry::general, dense, !matrix},
      .index_bytes = index_bytes,
      .start = start,
      .lengths_at = at};
  object.columns_at = at + (dense ? 0 : rows * index_bytes);
  object.values_at = object.columns_at + (dense ? 0 : entries * index_bytes);
  tell_scalars(file, object);
  return object;
}

PetscObject read_next_vector(InputFile& file, const PetscObject& object) {
  return read_object(file, object.end, kPetscVector, object.index_bytes);
}

void join_vectors(InputFile& file, PetscObject& first) {
  for (PetscObject last = first; last.next_class == kPetscVector;) {
    last = read_next_vector(file, last);
    if (last.shape.rows != first.shape.rows || last.scalar_bytes != first.scalar_bytes) {
      reject("{}, byte {}: vector {} differs from the first in length or precision", file.name(),
             last.start, first.shape.columns + 1);
    }
    ++first.shape.columns;
    first.shape.entries += last.shape.rows;
  }
}

}  // namespace

void refuse_half_vector(const std::string& vector, const std::string& matrix) {
  reject(
      "{}: the vector has 4 bytes a value, but the matrix of {} is in double precision; is the "
      "vector truncated? If it is in single precision, rewrite it with 'rondo convert'",
      vector, matrix);
}

bool looks_like_petsc(std::string_view start) { return index_bytes_of(start) != 0; }

std::optional<PetscObject> find_petsc_object(InputFile& file, Want want) {
  std::vector<char> start = file.read(0, 4);
  if (start == std::vector<char>(4)) start = file.read(0, 8);
  const int index_bytes = index_bytes_of({start.data(), start.size()});
  PetscObject object = read_object(file, 0, big_endian(start.data(), index_bytes), index_bytes);
  if (takes_rhs(want) && object.kind != Kind::vectors && object.next_class == kPetscVector) {
    const bool matrix_is_single = object.shape.single;
    object = read_next_vector(file, object);
    if (object.shape.single && !matrix_is_single) refuse_half_vector(file.name(), file.name());
  } else if (want == Want::own_rhs) {
    return {};
  } else if (takes_vectors(want) && object.kind == Kind::vectors) {
    join_vectors(file, object);
  }
  file.verify_checksum();
  return object;
}

}  // namespace rondo::io
