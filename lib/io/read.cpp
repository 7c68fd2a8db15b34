#include <algorithm>
#include <cmath>

#include "io/assemble.hpp"
#include "io/capacity.hpp"
#include "io/files.hpp"
#include "io/formats.hpp"
#include "io/petsc_header.hpp"
#include "io/text_stream.hpp"
#include "runtime/fail.hpp"

namespace rondo::io {
namespace {

/// How far past the right length a column with no header is read, to tell its length.
constexpr std::int64_t kMostSurplus = 10'000'000;

void require_length(const EntrySource& source, GlobalIndex length, GlobalIndex rows) {
  if (length != rows) {
    reject("{}: the vector's length is {}, but the matrix has {} rows", source.shape_origin(),
           length, rows);
  }
}

/// Empty rows are inactive cells to the solver; but so many more are a mistake in the sizes.
void refuse_mostly_empty(HostComm& comm, const EntrySource& source) {
  constexpr double kMostEmptyRows = 1 << 24;
  const Shape& shape = source.shape();
  const double copies = shape.symmetry == Symmetry::general ? 1 : 2;
  if (shape.entries != Shape::kUnknown &&
      shape.rows > copies * shape.entries + shape.appended + kMostEmptyRows) {
    require_memory(comm, 8.0 * shape.rows, source.shape_origin());
    reject("{}: {} entries cannot fill {} rows, so the matrix is singular; correct the sizes",
           source.shape_origin(), shape.entries, shape.rows);
  }
}

HostColumns assemble_columns(HostComm& comm, EntrySource& source, const Partition& partition) {
  const Shape& shape = source.shape();
  const GlobalIndex rows = partition.rows();
  const bool counted = shape.rows != Shape::kUnknown;
  const bool lying = shape.rows == 1 && rows != 1;
  if (counted) require_length(source, lying ? shape.columns : shape.rows, rows);
  HostColumns columns{lying ? 1 : shape.columns, {}, shape.single};
  if (columns.count == 0) reject("{}: the file has no columns", source.shape_origin());
  require_memory(comm, 8.0 * rows * columns.count, source.shape_origin());

  const GlobalIndex first = partition.first(comm.id());
  const GlobalIndex count = partition.count(comm.id());
  columns.values.resize(count * columns.count);
  RowRouter<Entry> router(comm, partition);
  std::int64_t length = 0;
  for (std::vector<Entry> entries; source.next(entries);) {
    expand(entries, shape.symmetry, [&](Entry entry) {
      if (lying) std::swap(entry.row, entry.column);
      if (entry.row < rows) router.post(entry);
    });
    router.deliver([&](const Entry& entry) {
      double& value = columns.values[entry.column * count + entry.row - first];
      value = shape.dense ? entry.value : value + entry.value;  // A sum would lose the sign of -0.
      if (!std::isfinite(value)) {
        reject("{}: the sum of the repeated entries in row {} overflows", source.name(),
               entry.row + 1);
      }
    });
    if (counted) continue;
    length += comm.all_reduce(static_cast<std::int64_t>(entries.size()), Operation::plus);
    if (length > rows + kMostSurplus) {
      reject("{}: the vector's length is over {}, but the matrix has {} rows", source.name(),
             rows + kMostSurplus, rows);
    }
  }
  if (!counted) require_length(source, length, rows);
  comm.barrier();  // No worker returns vectors that another has refused.
  return columns;
}

}  // namespace

HostRows read_matrix(HostComm& comm, const std::filesystem::path& path) {
  const std::unique_ptr<EntrySource> source = open_source(comm, path, Want::matrix);
  refuse_mostly_empty(comm, *source);
  return assemble_rows(comm, *source);
}

Contents read_contents(HostComm& comm, const std::filesystem::path& path) {
  const std::unique_ptr<EntrySource> source = open_source(comm, path, Want::either);
  return {assemble_rows(comm, *source, true), source->shape().vectors};
}

HostRows read_table(HostComm& comm, const std::filesystem::path& path) {
  const std::unique_ptr<EntrySource> source = open_source(comm, path, Want::either);
  refuse_mostly_empty(comm, *source);
  return assemble_rows(comm, *source);
}

HostColumns read_vectors(HostComm& comm, const std::filesystem::path& path,
                         const Partition& partition) {
  return assemble_columns(comm, *open_source(comm, path, Want::vectors), partition);
}

HostColumns read_vectors_for(HostComm& comm, const std::filesystem::path& matrix,
                             const std::filesystem::path& path, const Partition& partition) {
  HostColumns columns = read_vectors(comm, path, partition);
  if (std::error_code absent; columns.single && comm.id() == 0 && is_regular_file(matrix, absent) &&
                              looks_like_petsc(TextStream(matrix).peek(kTellingBytes))) {
    InputFile file(matrix);
    if (!find_petsc_object(file, Want::matrix).value().shape.single) {
      refuse_half_vector(path.string(), matrix.string());
    }
  }
  comm.barrier();
  return columns;
}

HostColumns read_own_rhs(HostComm& comm, const std::filesystem::path& path,
                         const Partition& partition) {
  const std::unique_ptr<EntrySource> source = open_source(comm, path, Want::own_rhs);
  return source ? assemble_columns(comm, *source, partition) : HostColumns{};
}

}  // namespace rondo::io
