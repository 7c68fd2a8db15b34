#pragma once

#include <cstdint>
#include <filesystem>
#include <string_view>
#include <vector>

#include "comm/host_comm.hpp"
#include "sparse/host_rows.hpp"

namespace rondo::io {

/// One worker's rows of `count` dense columns, column after column.
struct HostColumns {
  std::int64_t count = 0;
  std::vector<double> values;
  bool single = false;  ///< As `Shape::single`, of the file that they were read from.
};

/// Collective. The blocks are balanced by entries and rows, symmetry is expanded, and repeated
/// entries are summed from the smallest up. The matrix need not be square, but is refused if
/// its header shows millions of rows to be empty.
HostRows read_matrix(HostComm& comm, const std::filesystem::path& path);

/// What a file holds, where nobody has said whether that is a matrix or vectors.
struct Contents {
  HostRows rows;
  /// Its format makes each column a vector. `rows` then keeps the zeros.
  bool vectors = false;
};

/// Collective.
Contents read_contents(HostComm& comm, const std::filesystem::path& path);

/// Collective. As `read_matrix`, but the file may hold vectors, of any length.
HostRows read_table(HostComm& comm, const std::filesystem::path& path);

/// Collective. The file's columns must be as long as `partition`; a single row counts as a column.
HostColumns read_vectors(HostComm& comm, const std::filesystem::path& path,
                         const Partition& partition);

/// Collective. The right-hand sides that the matrix's file holds; `count` is 0 if there are none.
HostColumns read_own_rhs(HostComm& comm, const std::filesystem::path& path,
                         const Partition& partition);

/// Collective. As `read_vectors`, for the system of the file `matrix`, if that is not empty. One
/// build of PETSc has one precision, so single values beside a matrix of doubles are a cut file.
HostColumns read_vectors_for(HostComm& comm, const std::filesystem::path& matrix,
                             const std::filesystem::path& path, const Partition& partition);

/// The files that reading `path` reads: itself, or all of hypre's parts. A pipe stays closed.
std::vector<std::filesystem::path> files_of(const std::filesystem::path& path);

/// Collective. Writes a Matrix Market array or, for `.petsc`, a PETSc vector for each column; exact
/// to the last bit, and gzipped for a further `.gz`.
void write_vectors(HostComm& comm, const std::filesystem::path& path, const Partition& partition,
                   const HostColumns& columns);

/// Collective. Writes Matrix Market coordinates or, for `.petsc`, a PETSc matrix, which alone can
/// be followed by right-hand sides; exact to the last bit, and gzipped for a further `.gz`.
void write_matrix(HostComm& comm, const std::filesystem::path& path, const HostRows& rows,
                  const HostColumns& rhs = {});

/// What an output's name asks for.
struct OutputFormat {
  enum class Kind { market, petsc, unnamed };

  explicit OutputFormat(const std::filesystem::path& path);

  bool gzip;
  Kind kind;
};

/// For one worker.
void write_text(const std::filesystem::path& path, std::string_view text);

}  // namespace rondo::io
