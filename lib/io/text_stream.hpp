#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "io/input_file.hpp"
#include "runtime/text.hpp"

namespace rondo::io {

constexpr std::int64_t kLongestLine = 1 << 20;

/// The start of a file that tells its format.
constexpr std::size_t kTellingBytes = 1 << 12;

/// Comments and blank lines that a text may hold beyond what its entries account for.
constexpr std::int64_t kMostPadding = 64 << 20;

/// Refuses `bytes` of text, up to `line`, that are out of all proportion to their `entries`.
void require_little_padding(std::int64_t bytes, std::int64_t entries, std::string_view name,
                            std::int64_t line);

inline bool is_line_break(char c) { return c == '\n' || c == '\r'; }

/// Where the line that holds `text[at]` is over, past its LF, CRLF or CR. `npos` if only more text
/// could tell.
std::size_t end_of_line(std::string_view text, std::size_t at);

/// Gives the last line a line break, if it has none.
void close_last_line(std::string& text);

/// An input that is read from its start, in lines.
class TextStream : public InputFile {
 public:
  using InputFile::InputFile;

  /// Whole lines, the last of which reaches or passes `bytes`; a line is cut off somewhere past
  /// `kLongestLine`. Empty at the end, and where the file is damaged.
  std::string next(std::size_t bytes);
  /// Up to `bytes` of what `next` will return.
  std::string_view peek(std::size_t bytes);
  /// Takes back the end of what `next` has just returned.
  void unread(std::string_view text);
  /// Goes on from that byte of a plain file.
  void seek(std::int64_t position);
  /// The lines in the text's last MiB that start at byte `from` or later, with no line break added.
  /// A gzipped file or a pipe must have been read to its end.
  std::string_view tail(std::int64_t from);
  /// Reports the damage that ended the text. It waits for this call, as earlier lines may be bad.
  void check_intact() const;

  /// How much text has been returned.
  [[nodiscard]] std::int64_t position() const { return position_; }

 private:
  void fill(std::size_t bytes);

  std::int64_t position_ = 0;
  std::string buffer_;
  /// The last of what has been read, and the byte at which it ends.
  std::string tail_;
  std::int64_t tail_end_ = 0;
  bool ended_ = false;
  std::string damage_;
};

}  // namespace rondo::io
