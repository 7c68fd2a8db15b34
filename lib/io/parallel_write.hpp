#pragma once

#include <fmt/format.h>

#include <cstdint>
#include <filesystem>
#include <functional>
#include <span>

#include "comm/host_comm.hpp"

namespace rondo::io {

/// One worker's share of a stretch of a file, in which the workers' shares follow one another.
struct Section {
  std::int64_t items = 0;
  /// Appends the items from `first` up to `end`. It may be asked for the same ones twice.
  std::function<void(std::int64_t first, std::int64_t end, fmt::memory_buffer& bytes)> encode;
};

/// Encoded bytes that a worker keeps until their place is known; it encodes the rest again.
constexpr std::int64_t kMostKeptBytes = 256 << 20;

/// Collective. Writes the sections in order, and replaces an earlier file only when all are on
/// disk. All workers give the same number of sections.
void write_sections(HostComm& comm, const std::filesystem::path& path, bool gzip,
                    std::span<const Section> sections, std::int64_t most_kept = kMostKeptBytes);

}  // namespace rondo::io
