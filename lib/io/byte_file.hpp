#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "comm/host_comm.hpp"

struct gzFile_s;

namespace rondo::io {

/// A file, plain or gzipped, read by one worker at any offset. Going back in a gzipped one means
/// unpacking it again from its start.
class ByteFile {
 public:
  explicit ByteFile(const std::filesystem::path& path);

  /// Fewer than `bytes` at the end of the file.
  std::vector<char> read(std::int64_t offset, std::int64_t bytes);
  /// Reaches the checksum at the end of a gzipped file.
  void check_intact();

  [[nodiscard]] const std::string& name() const { return name_; }
  [[nodiscard]] bool gzipped() const { return gzipped_; }
  /// On disk.
  [[nodiscard]] std::int64_t file_bytes() const { return file_bytes_; }

 private:
  std::string name_;
  std::unique_ptr<gzFile_s, int (*)(gzFile_s*)> file_;
  bool gzipped_ = false;
  std::int64_t file_bytes_ = 0;
};

/// Ranges of a file for the whole team, which should rise from worker to worker and from call to
/// call. Each worker reads its own from a plain file; worker 0 hands out those of a gzipped one.
class ByteRanges {
 public:
  /// Collective.
  ByteRanges(HostComm& comm, const std::filesystem::path& path);

  /// Collective. The file must hold the range.
  std::vector<char> read(std::int64_t offset, std::int64_t bytes);

 private:
  std::vector<char> read_here(std::int64_t offset, std::int64_t bytes);

  HostComm& comm_;
  std::optional<ByteFile> file_;
  bool gzipped_ = false;
};

}  // namespace rondo::io
