#pragma once

#include <memory>
#include <optional>

#include "io/line_scanner.hpp"
#include "io/market_header.hpp"
#include "io/text_pieces.hpp"

namespace rondo::io {

/// Reads the words that follow `%%AMGX` or `%%NVAMG`.
void read_amgx_options(LineScanner& line, AmgxOptions& options);

/// Refuses, at the size `line`, options that do not fit the banner or the sizes.
void check_amgx_options(const LineScanner& line, const MarketHeader& header);

/// What AmgX appends to the entries, each if its option is given: the diagonal blocks, by rows, the
/// right-hand side, and a first guess. Its writer puts a vector's length before it, and older
/// files have none; only the count of all the numbers tells which, so they are kept until the end.
class AmgxTail {
 public:
  AmgxTail(HostComm& comm, std::string name, const MarketHeader& header);

  /// Collective: takes from a round's `piece` the lines that come after the entries.
  void cut(std::string& piece);
  /// Collective: reads those lines.
  void parse();

  /// After the last round: this worker's share.
  [[nodiscard]] std::vector<Entry> diagonal() const;
  [[nodiscard]] std::vector<Entry> rhs() const;
  /// After the last of `pieces`. Worker 0 refuses a text that stops within a value.
  void refuse_if_cut(TextPieces& pieces) const;

 private:
  /// Numbers in a row; `first` counts from the start of the tail.
  struct Run {
    std::int64_t first;
    std::vector<double> values;
  };

  /// Checks the count, and returns whether lengths stand before the vectors.
  [[nodiscard]] bool has_lengths() const;
  /// The numbers of that range that this worker holds, as a column.
  [[nodiscard]] std::vector<Entry> column(std::int64_t first, std::int64_t count) const;

  HostComm& comm_;
  std::string name_;
  MarketHeader header_;
  std::int64_t diagonal_numbers_;
  int vectors_;
  std::string text_;
  std::int64_t lines_before_text_ = 0;
  LineCount read_;
  std::int64_t numbers_ = 0;
  std::vector<Run> runs_;
};

/// Collective: the right-hand side. Only worker 0 has a `stream`, where it has read the header.
std::unique_ptr<EntrySource> open_amgx_rhs(HostComm& comm, const std::filesystem::path& path,
                                           const MarketHeader& header,
                                           std::optional<TextStream> stream,
                                           std::size_t piece_bytes);

}  // namespace rondo::io
