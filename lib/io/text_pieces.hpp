#pragma once

#include <optional>
#include <string>

#include "comm/host_comm.hpp"
#include "io/cut_value.hpp"
#include "io/line_scanner.hpp"
#include "io/text_stream.hpp"

namespace rondo::io {

/// The rest of a text, which the workers take in turn as pieces of whole lines. Each worker reads
/// its own byte ranges of a plain file; worker 0 hands out those of a gzipped one or a pipe.
class TextPieces {
 public:
  /// Collective. Only worker 0 has a `stream`, where it has read the header.
  TextPieces(HostComm& comm, const std::filesystem::path& path, std::optional<TextStream> stream,
             std::size_t piece_bytes);

  /// Collective: this worker's piece of the next round, which may be empty. False, for all, after
  /// the last round.
  bool next(std::string& piece);

  /// The pieces of a plain file, which may also be read in any order; 0 for other texts.
  [[nodiscard]] std::int64_t count() const;
  /// Empty from `count` on.
  void read(std::int64_t number, std::string& piece);

  /// After the last piece, which ends with that line. Worker 0 refuses a text that stops within a
  /// value.
  void refuse_if_cut(std::int64_t line, const IsCount& is_count = {});

 private:
  void read_range(std::int64_t begin, std::string& piece);
  bool hand_out(std::string& piece);

  HostComm& comm_;
  std::optional<TextStream> stream_;
  std::int64_t piece_bytes_;
  std::int64_t start_;
  std::optional<InputFile> file_;  ///< If it is a plain one, of `size_` bytes.
  std::int64_t size_;
  std::int64_t assigned_ = 0;
};

}  // namespace rondo::io
