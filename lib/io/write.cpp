#include <fmt/compile.h>

#include <algorithm>
#include <array>
#include <bit>

#include "io/files.hpp"
#include "io/line_scanner.hpp"
#include "io/output_file.hpp"
#include "io/parallel_write.hpp"
#include "io/petsc_header.hpp"
#include "runtime/fail.hpp"

namespace rondo::io {
namespace {

using Sections = std::vector<Section>;
using Encoded = fmt::memory_buffer;

/// `put(k, bytes)` appends item k.
template <class Put>
Section item_by_item(std::int64_t items, Put put) {
  return {items, [=](std::int64_t first, std::int64_t end, Encoded& bytes) {
            for (std::int64_t k = first; k < end; ++k) put(k, bytes);
          }};
}

void append_big_endian(Encoded& bytes, std::uint64_t bits, int width) {
  std::array<char, 8> all{};
  for (int k = 0; k < 8; ++k) all[k] = static_cast<char>(bits >> 8 * (7 - k));
  bytes.append(all.data() + 8 - width, all.data() + 8);
}

Section petsc_sizes(HostComm& comm, const std::vector<std::int64_t>& sizes, int width) {
  return item_by_item(comm.id() == 0 ? std::ssize(sizes) : 0, [=](std::int64_t k, Encoded& bytes) {
    append_big_endian(bytes, sizes[k], width);
  });
}

Section petsc_values(std::span<const double> values) {
  return item_by_item(std::ssize(values), [=](std::int64_t k, Encoded& bytes) {
    append_big_endian(bytes, std::bit_cast<std::uint64_t>(values[k]), sizeof(double));
  });
}

void add_petsc_vectors(HostComm& comm, const Partition& partition, const HostColumns& columns,
                       int width, Sections& sections) {
  const GlobalIndex count = partition.count(comm.id());
  for (std::int64_t column = 0; column < columns.count; ++column) {
    sections.push_back(petsc_sizes(comm, {kPetscVector, partition.rows()}, width));
    sections.push_back(petsc_values(std::span(columns.values).subspan(column * count, count)));
  }
}

Sections petsc_system(HostComm& comm, const HostRows& block, std::int64_t entries,
                      const HostColumns& rhs) {
  const GlobalIndex rows = block.partition.rows();
  const int width = petsc_index_bytes(std::max({rows, block.global_columns, entries}));
  Sections sections{petsc_sizes(comm, {kPetscMatrix, rows, block.global_columns, entries}, width),
                    item_by_item(std::ssize(block.offsets) - 1,
                                 [&block, width](std::int64_t row, Encoded& bytes) {
                                   append_big_endian(
                                       bytes, block.offsets[row + 1] - block.offsets[row], width);
                                 }),
                    item_by_item(std::ssize(block.columns),
                                 [&block, width](std::int64_t k, Encoded& bytes) {
                                   append_big_endian(bytes, block.columns[k], width);
                                 }),
                    petsc_values(block.values)};
  add_petsc_vectors(comm, block.partition, rhs, width, sections);
  return sections;
}

Section market_heading(HostComm& comm, const char* format, const std::string& sizes) {
  return item_by_item(comm.id() == 0 ? 1 : 0, [=](std::int64_t, Encoded& bytes) {
    bytes.append(fmt::format("%%MatrixMarket matrix {} real general\n{}\n", format, sizes));
  });
}

Sections market_array(HostComm& comm, const Partition& partition, const HostColumns& columns) {
  const GlobalIndex count = partition.count(comm.id());
  Sections sections{
      market_heading(comm, "array", fmt::format("{} {}", partition.rows(), columns.count))};
  for (std::int64_t column = 0; column < columns.count; ++column) {
    const double* const values = columns.values.data() + column * count;
    sections.push_back(item_by_item(count, [=](std::int64_t k, Encoded& bytes) {
      fmt::format_to(fmt::appender(bytes), FMT_COMPILE("{}\n"), values[k]);
    }));
  }
  return sections;
}

Sections market_coordinates(HostComm& comm, const HostRows& block, std::int64_t entries) {
  const GlobalIndex first_row = block.partition.first(comm.id());
  const auto lines = [&block, first_row](Offset first, Offset end, Encoded& bytes) {
    // The end of the entry's row, whose position is the row's number counted from 1.
    auto row_end = std::ranges::upper_bound(block.offsets, first);
    for (Offset k = first; k < end; ++k) {
      while (*row_end == k) ++row_end;
      fmt::format_to(fmt::appender(bytes), FMT_COMPILE("{} {} {}\n"),
                     first_row + (row_end - block.offsets.begin()), block.columns[k] + 1,
                     block.values[k]);
    }
  };
  const std::string sizes =
      fmt::format("{} {} {}", block.partition.rows(), block.global_columns, entries);
  return {market_heading(comm, "coordinate", sizes), {std::ssize(block.values), lines}};
}

}  // namespace

OutputFormat::OutputFormat(const std::filesystem::path& path)
    : gzip(lower(path.extension().string()) == ".gz") {
  const std::string ending = lower((gzip ? path.stem() : path).extension().string());
  kind = ending == ".petsc" ? Kind::petsc : ending == ".mtx" ? Kind::market : Kind::unnamed;
}

void write_vectors(HostComm& comm, const std::filesystem::path& path, const Partition& partition,
                   const HostColumns& columns) {
  const GlobalIndex count = partition.count(comm.id());
  if (std::ssize(columns.values) != count * columns.count) {
    reject("cannot write {}: {} values are not {} columns of {} rows", path.string(),
           columns.values.size(), columns.count, count);
  }
  const OutputFormat format(path);
  Sections sections;
  if (format.kind == OutputFormat::Kind::petsc) {
    add_petsc_vectors(comm, partition, columns, petsc_index_bytes(partition.rows()), sections);
  } else {
    sections = market_array(comm, partition, columns);
  }
  write_sections(comm, path, format.gzip, sections);
}

void write_matrix(HostComm& comm, const std::filesystem::path& path, const HostRows& rows,
                  const HostColumns& rhs) {
  const OutputFormat format(path);
  const std::int64_t entries = comm.all_reduce(rows.offsets.back(), Operation::plus);
  write_sections(comm, path, format.gzip,
                 format.kind == OutputFormat::Kind::petsc
                     ? petsc_system(comm, rows, entries, rhs)
                     : market_coordinates(comm, rows, entries));
}

void write_text(const std::filesystem::path& path, std::string_view text) {
  OutputFile file(path);
  file.write(text);
  file.commit();
}

}  // namespace rondo::io
