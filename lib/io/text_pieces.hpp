#pragma once

#include <fstream>
#include <optional>
#include <string>

#include "comm/host_comm.hpp"
#include "io/cut_value.hpp"
#include "io/line_scanner.hpp"
#include "io/text_stream.hpp"

namespace rondo::io {

/// The rest of a text, dealt to the workers in turn as pieces of whole lines. Each worker reads its
/// own byte ranges of a plain file; worker 0 hands out those of a gzipped one or a pipe.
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
  void append(std::int64_t begin, std::int64_t bytes, std::string& text);
  bool hand_out(std::string& piece);

  HostComm& comm_;
  std::string name_;
  std::optional<TextStream> stream_;
  std::int64_t piece_bytes_;
  std::ifstream file_;
  std::int64_t start_ = 0;
  std::int64_t assigned_ = 0;
  std::int64_t size_ = -1;
};

/// Collective. Adds all pieces of a round to `read`, and returns what came before this worker's.
LineCount count_round(HostComm& comm, std::string_view piece, LineCount& read);

}  // namespace rondo::io
