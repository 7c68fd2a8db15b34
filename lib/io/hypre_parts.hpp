#pragma once

#include <filesystem>
#include <string_view>
#include <vector>

#include "io/entries.hpp"
#include "io/text_stream.hpp"

namespace rondo::io {

/// Both ends belong to it. They are hypre's indices, which may count from any number.
struct HypreRange {
  GlobalIndex first = 0;
  GlobalIndex last = -1;

  [[nodiscard]] GlobalIndex count() const { return last - first + 1; }
};

/// What one rank of hypre wrote. See HYPRE_IJMatrixPrint and HYPRE_IJVectorPrint.
struct HyprePart {
  HypreRange rows;
  HypreRange columns;
  /// With no range of columns, and no column indices.
  bool vector = false;
  bool named_gz = false;
  /// The last of them holds the ranges.
  std::int64_t header_lines = 0;
  std::int64_t file_bytes = 0;
};

/// Whether `path` is no file, and `path.00000` or `path.00001` is one.
bool is_hypre_stem(const std::filesystem::path& path);

/// Whether a file has a part's name, and soon has more than one number on a line.
bool looks_like_hypre(const std::filesystem::path& path, std::string_view start);

/// Throws if `path` is named as the parts of HYPRE_IJMatrixPrintBinary are.
void refuse_binary_hypre(const std::filesystem::path& path);

/// `path` is the stem, or the first part.
std::filesystem::path hypre_part_name(const std::filesystem::path& path, int part, bool named_gz);

/// Leaves `stream` at the entries.
HyprePart read_hypre_header(TextStream& stream);

/// All of them. Their ranges follow one another, empty ones aside.
std::vector<HyprePart> find_hypre_parts(const std::filesystem::path& path);

/// The range that the parts cover together.
HypreRange whole_range(const std::vector<HyprePart>& parts, HypreRange HyprePart::*range);

}  // namespace rondo::io
