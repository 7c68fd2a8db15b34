#include <cmath>
#include <functional>
#include <utility>

#include "io/amgx.hpp"
#include "io/formats.hpp"
#include "io/line_scanner.hpp"
#include "io/text_pieces.hpp"

namespace rondo::io {
namespace {

using Field = MarketHeader::Field;

/// What some stretch of the file holds.
struct Tally {
  std::int64_t bytes = 0;
  std::int64_t lines = 0;
  std::int64_t entries = 0;
  // Kept only for a file with symmetry.
  bool below_diagonal = false;
  bool above_diagonal = false;
  bool bad_line = false;

  Tally& operator+=(const Tally& next) {
    bytes += next.bytes;
    lines += next.lines;
    entries += next.entries;
    below_diagonal |= next.below_diagonal;
    above_diagonal |= next.above_diagonal;
    bad_line |= next.bad_line;
    return *this;
  }
};

GlobalIndex top_of_column(const Shape& shape, GlobalIndex column) {
  if (shape.symmetry == Symmetry::general) return 0;
  return shape.symmetry == Symmetry::skew ? column + 1 : column;
}

[[noreturn]] void refuse_index(const LineScanner& line, const char* what, GlobalIndex index,
                               GlobalIndex size, int base) {
  if (index == 0 && base == 1)
    line.refuse("the {} is 0; Matrix Market counts from 1, so add 1 to all", what);
  line.refuse("the {} {} is outside {} to {}", what, index, base, size - 1 + base);
}

[[gnu::always_inline]] inline GlobalIndex read_index(LineScanner& line, const char* what,
                                                     GlobalIndex size, int base) {
  const GlobalIndex index = line.integer(what);
  if (index < base || index - base >= size) refuse_index(line, what, index, size, base);
  return index - base;
}

class MarketReader : public EntrySource {
 public:
  MarketReader(HostComm& comm, const std::filesystem::path& path, const MarketHeader& header,
               std::optional<TextStream> stream, std::size_t piece_bytes, bool in_stretches)
      : EntrySource(
            comm, path, header.shape,
            header.shape.entries == Shape::kUnknown ? "" : fmt::format(", line {}", header.lines)),
        header_(header),
        pieces_(comm, path, std::move(stream), piece_bytes),
        read_{.lines = header.lines} {
    if (header.amgx.has_tail()) tail_.emplace(comm, name_, header);
    if (in_stretches && !tail_ && !header.shape.dense && header.shape.repeats == Repeats::all) {
      stretch_ = (pieces_.count() + comm.size() - 1) / comm.size();
    }
  }

  bool next(std::vector<Entry>& entries) override {
    if (stretch_ > 0 ? next_of_stretch(entries) : next_in_turn(entries)) return true;
    if (counted() && read_.entries < shape().entries) {
      reject("{}, line {}: the file ends after {} entries, but line {} promises {}", name_,
             read_.lines, read_.entries, header_.lines, shape().entries);
    }
    if (!header_.amgx.has_tail()) pieces_.refuse_if_cut(read_.lines);
    if (!tail_) return false;
    entries = tail_->diagonal();
    tail_->refuse_if_cut(pieces_);
    tail_.reset();
    return true;
  }

 private:
  [[nodiscard]] bool counted() const { return shape().entries != Shape::kUnknown; }

  [[nodiscard]] bool is_wrong(const Tally& tally) const {
    return tally.bad_line || (counted() && tally.entries > shape().entries) ||
           (tally.below_diagonal && tally.above_diagonal);
  }

  bool next_in_turn(std::vector<Entry>& entries) {
    if (!pieces_.next(piece_)) return false;
    if (tail_) tail_->cut(piece_);
    const Tally before =
        settle(try_parse({}, entries), [&](Tally tally) { parse(tally, entries); });
    if (tail_) tail_->parse();
    if (shape().dense && !entries.empty()) place(entries, before.entries);
    return true;
  }

  bool next_of_stretch(std::vector<Entry>& entries) {
    constexpr int kPiecesBetweenMeetings = 64;
    entries.clear();
    const std::int64_t first = comm_.id() * stretch_;
    if (taken_ == stretch_) {
      settle(mine_, [&](Tally tally) {
        for (std::int64_t number = first; number < first + stretch_; ++number) {
          pieces_.read(number, piece_);
          tally = parse(tally, entries);
        }
      });
      return false;
    }
    if (!mine_.bad_line) {
      pieces_.read(first + taken_, piece_);
      mine_ = try_parse(mine_, entries);
    }
    if (++taken_ % kPiecesBetweenMeetings == 0) {
      const std::vector<Tally> tallies = comm_.all_gather(mine_);
      Tally all;
      for (const Tally& tally : tallies) all += tally;
      doomed_ = is_wrong(all);
      if (tallies.front().bad_line) taken_ = stretch_;
    }
    if (doomed_) entries.clear();  // All that is left is to find the first bad line.
    return true;
  }

  /// Collective. Adds what each worker has parsed to `read_`, and returns what came before `mine`.
  /// A worker parses without knowing that. So the first whose text is wrong must `parse_again`, now
  /// with the right line numbers.
  Tally settle(const Tally& mine, const std::function<void(Tally)>& parse_again) {
    const std::vector<Tally> tallies = comm_.all_gather(mine);
    Tally before;
    for (int worker = 0; worker < comm_.size(); ++worker) {
      if (worker == comm_.id()) before = read_;
      if (is_wrong(read_ += tallies[worker])) {
        if (worker == comm_.id()) {
          parse_again(before);
          fail(ErrorKind::failure, "{}: the file changed while it was read", name_);
        }
        comm_.barrier();  // Throws that worker's error.
      }
      require_little_padding(read_.bytes, read_.entries, name_, read_.lines);
    }
    return before;
  }

  Tally try_parse(Tally tally, std::vector<Entry>& entries) const {
    try {
      return parse(tally, entries);
    } catch (const Error&) {
      tally.bad_line = true;
      return tally;
    }
  }

  /// Adds the piece to `tally`.
  Tally parse(Tally tally, std::vector<Entry>& entries) const {
    entries.clear();
    LineScanner line(piece_, name_, tally.lines);
    for (; !line.done(); line.next_line()) {
      if (!line.has_word()) continue;
      if (tally.entries++ == shape().entries) {
        line.refuse("there are more entries than the {} that line {} promises", shape().entries,
                    header_.lines);
      }
      Entry& entry = entries.emplace_back();
      read_entry(line, entry);
      if (shape().symmetry != Symmetry::general && !shape().dense) {
        check_triangle(line, entry, tally);
      }
      if (header_.amgx.diagonal &&
          entry.row / header_.amgx.block == entry.column / header_.amgx.block) {
        line.refuse("this entry is on the diagonal, which the AmgX line says follows the entries");
      }
    }
    tally.bytes += std::ssize(piece_);
    tally.lines = line.lines();
    return tally;
  }

  void read_entry(LineScanner& line, Entry& entry) const {
    if (!shape().dense) {
      entry.row = read_index(line, "row index", shape().rows, header_.amgx.base);
      if (!header_.vector)
        entry.column = read_index(line, "column index", shape().columns, header_.amgx.base);
    }
    entry.value = header_.field == Field::pattern ? 1 : line.number();
    if (header_.field == Field::integer && entry.value != std::trunc(entry.value)) {
      line.refuse("the banner says integer, but the value is {}; make the banner say real",
                  entry.value);
    }
    if (line.has_word()) {
      line.refuse("there is an extra column, {}; {} has {} a line", quote(line.word()),
                  counted() ? "a file with this banner" : "a file with no Matrix Market banner",
                  header_.numbers_a_line() == 1
                      ? "one number"
                      : fmt::format("{} numbers", header_.numbers_a_line()));
    }
  }

  void check_triangle(const LineScanner& line, const Entry& entry, Tally& tally) const {
    tally.below_diagonal |= entry.row > entry.column;
    tally.above_diagonal |= entry.row < entry.column;
    if (tally.below_diagonal && tally.above_diagonal) {
      line.refuse(
          "with entry ({}, {}) the file holds both triangles, but its banner says that one "
          "stands for the other; keep one, or make the banner say general",
          entry.row + 1, entry.column + 1);
    }
    if (shape().symmetry == Symmetry::skew && entry.row == entry.column && entry.value != 0) {
      line.refuse("a skew-symmetric matrix has a zero diagonal, but this entry is {}", entry.value);
    }
  }

  void place(std::span<Entry> entries, std::int64_t ordinal) const {
    Entry at = counted() ? array_position(shape(), ordinal) : Entry{ordinal, 0, 0};
    for (Entry& entry : entries) {
      entry.row = at.row;
      entry.column = at.column;
      if (++at.row == shape().rows) at.row = top_of_column(shape(), ++at.column);
    }
  }

  MarketHeader header_;
  TextPieces pieces_;
  std::string piece_;
  Tally read_;
  std::optional<AmgxTail> tail_;

  /// The consecutive pieces that each worker reads; 0 where the workers take turns.
  std::int64_t stretch_ = 0;
  std::int64_t taken_ = 0;
  Tally mine_;
  bool doomed_ = false;
};

}  // namespace

Entry array_position(const Shape& shape, std::int64_t ordinal) {
  if (shape.symmetry == Symmetry::general) return {ordinal % shape.rows, ordinal / shape.rows, 0};
  Entry at{0, 0, 0};
  while (ordinal >= shape.rows - top_of_column(shape, at.column)) {
    ordinal -= shape.rows - top_of_column(shape, at.column++);
  }
  at.row = top_of_column(shape, at.column) + ordinal;
  return at;
}

std::unique_ptr<EntrySource> open_market(HostComm& comm, const std::filesystem::path& path,
                                         const MarketHeader& header,
                                         std::optional<TextStream> stream, std::size_t piece_bytes,
                                         bool in_stretches) {
  return std::make_unique<MarketReader>(comm, path, header, std::move(stream), piece_bytes,
                                        in_stretches);
}

}  // namespace rondo::io
