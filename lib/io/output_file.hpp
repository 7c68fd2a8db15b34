#pragma once

#include <cstdint>
#include <filesystem>
#include <string_view>

namespace rondo::io {

/// Where a chain of links ends, which need not exist yet.
std::filesystem::path follow_links(const std::filesystem::path& path);

/// Whether it is a device, a pipe or an open descriptor.
bool is_written_in_place(const std::filesystem::path& path);

/// A file that is open for writing: an `OutputFile`, or another worker's way into its temporary.
class OutputPart {
 public:
  /// Messages name `path`.
  OutputPart(const std::filesystem::path& temporary, std::filesystem::path path);
  ~OutputPart();
  OutputPart(const OutputPart&) = delete;
  OutputPart& operator=(const OutputPart&) = delete;

  void resize(std::int64_t bytes);
  void seek(std::int64_t offset);
  void write(std::string_view bytes);
  /// Closes it. With `sync`, returns when all is on disk.
  void finish(bool sync = true);

 protected:
  explicit OutputPart(std::filesystem::path path) : path_(std::move(path)) {}

  std::filesystem::path path_;
  int descriptor_ = -1;
};

/// An output that replaces an earlier file only when it is complete. Symbolic links are followed,
/// and devices, pipes and open descriptors such as /dev/stdout are written in place.
class OutputFile : public OutputPart {
 public:
  explicit OutputFile(std::filesystem::path path);
  /// Without a `commit`, removes what was written.
  ~OutputFile();

  void commit();

  /// Where others may write an `OutputPart`. Empty where the output is written in place.
  [[nodiscard]] const std::filesystem::path& temporary() const { return temporary_; }

  /// Fails as the constructor would, and changes nothing.
  static void probe(const std::filesystem::path& path);

 private:
  std::filesystem::path target_;
  std::filesystem::path temporary_;
};

}  // namespace rondo::io
