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

/// A file or pipe, plain or gzipped, that one worker reads.
class InputFile {
 public:
  explicit InputFile(const std::filesystem::path& path);

  /// Fewer than `bytes` at the end of the file. Going back in a gzipped one means unpacking it
  /// again from its start.
  std::vector<char> read(std::int64_t offset, std::int64_t bytes);
  /// The same, for a range that the file must hold.
  void read_into(char* data, std::int64_t offset, std::int64_t bytes);
  /// Reaches the checksum at the end of a gzipped file.
  void verify_checksum();

  [[nodiscard]] const std::string& name() const { return name_; }
  [[nodiscard]] bool gzipped() const { return gzipped_; }
  /// On disk; -1 for a pipe.
  [[nodiscard]] std::int64_t file_bytes() const { return file_bytes_; }
  /// The bytes that a file of its size can unpack to.
  [[nodiscard]] double most_content() const {
    constexpr double kBestDeflateRatio = 1032;
    return (gzipped_ ? kBestDeflateRatio : 1.0) * file_bytes_;
  }

 protected:
  /// What has gone wrong in reading; empty if nothing has.
  [[nodiscard]] std::string damage() const;

  std::string name_;
  std::shared_ptr<gzFile_s> file_;
  bool gzipped_ = false;
  std::int64_t file_bytes_ = -1;

 private:
  std::int64_t read_some(char* data, std::int64_t offset, std::int64_t bytes);
};

/// Collective. Each worker's own way into the plain file that worker 0 has open as `first`; none if
/// that is gzipped or a pipe.
std::optional<InputFile> open_on_all(HostComm& comm, const std::filesystem::path& path,
                                     const InputFile* first);

/// Ranges of a file for the whole team, which should rise from worker to worker and from call to
/// call. Each worker reads its own from a plain file; worker 0 hands out those of a gzipped one.
class ByteRanges {
 public:
  /// Collective.
  ByteRanges(HostComm& comm, const std::filesystem::path& path);

  /// Collective. The file must hold the range.
  std::vector<char> read(std::int64_t offset, std::int64_t bytes);

 private:
  HostComm& comm_;
  std::optional<InputFile> first_;  ///< On worker 0.
  std::optional<InputFile> own_;
};

}  // namespace rondo::io
