#pragma once

#include <optional>
#include <string_view>

#include "io/entries.hpp"
#include "io/input_file.hpp"

namespace rondo::io {

// The class ids that begin an object. See MatLoad and VecLoad in PETSc's manual.
constexpr std::int64_t kPetscMatrix = 1211216;
constexpr std::int64_t kPetscVector = 1211214;

/// The big-endian signed integer of 4 or 8 `bytes` at `data`.
inline std::int64_t big_endian(const char* data, int bytes) {
  std::uint64_t bits = 0;
  for (int k = 0; k < bytes; ++k) bits = bits << 8 | static_cast<unsigned char>(data[k]);
  return bytes == 4 ? static_cast<std::int32_t>(bits) : static_cast<std::int64_t>(bits);
}

/// 4, as PETSc is built by default, unless an object's `largest` size needs 8.
inline int petsc_index_bytes(std::int64_t largest) { return largest > INT32_MAX ? 8 : 4; }

/// Where a matrix, or some vectors in a row, lie in a file. Offsets are in bytes.
struct PetscObject {
  /// A sparse matrix has row lengths, column indices and values; a dense one has values, by rows.
  enum class Kind { sparse, dense, vectors };

  Kind kind = Kind::sparse;
  Shape shape;
  int index_bytes = 4;
  int scalar_bytes = 8;
  std::int64_t start = 0;
  std::int64_t lengths_at = 0;
  std::int64_t columns_at = 0;
  std::int64_t values_at = 0;
  /// Of the first vector, if there are several.
  std::int64_t end = 0;
  /// The class id at `end`; 0 at the end of the file.
  std::int64_t next_class = 0;
};

[[noreturn]] void refuse_half_vector(const std::string& vector, const std::string& matrix);

bool looks_like_petsc(std::string_view start);

/// Empty if `want` is a right-hand side and no vector follows the matrix.
std::optional<PetscObject> find_petsc_object(InputFile& file, Want want);

}  // namespace rondo::io
