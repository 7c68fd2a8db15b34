#include "io/capacity.hpp"
#include "io/formats.hpp"
#include "io/hypre_parts.hpp"
#include "io/line_scanner.hpp"
#include "io/text_pieces.hpp"

namespace rondo::io {
namespace {

/// The whole team reads each part in turn, so their number need not be that of the workers.
class HypreReader : public EntrySource {
 public:
  HypreReader(HostComm& comm, const std::filesystem::path& path, std::vector<HyprePart> parts,
              std::size_t piece_bytes)
      : EntrySource(comm, path, {},
                    fmt::format(", in {} part{}", parts.size(), parts.size() == 1 ? "" : "s")),
        parts_(std::move(parts)),
        piece_bytes_(piece_bytes),
        rows_(whole_range(parts_, &HyprePart::rows)),
        columns_(whole_range(parts_, &HyprePart::columns)) {
    shape_ = {rows_.count(), parts_.front().vector ? 1 : columns_.count(), Shape::kUnknown};
    shape_.vectors = parts_.front().vector;
  }

  bool next(std::vector<Entry>& entries) override {
    for (; part_ < std::ssize(parts_); ++part_) {
      if (!pieces_) open_part();
      if (pieces_->next(piece_)) {
        parse(entries);
        return true;
      }
      close_part();
    }
    return false;
  }

 private:
  void open_part() {
    const HyprePart& part = parts_[part_];
    part_name_ = hypre_part_name(name_, part_, part.named_gz).string();
    std::optional<TextStream> stream;
    if (comm_.id() == 0) read_hypre_header(stream.emplace(part_name_));
    // Whole pieces would give every small part to worker 0.
    pieces_.emplace(comm_, part_name_, std::move(stream),
                    std::min<std::size_t>(piece_bytes_, part.file_bytes / comm_.size() + 1));
    read_ = {.lines = part.header_lines};
    in_range_ = in_last_row_ = 0;
  }

  // No header counts a matrix's entries, so only what hypre always writes shows a part to be whole.
  void close_part() {
    const HyprePart& part = parts_[part_];
    const std::int64_t in_range = comm_.all_reduce(in_range_, Operation::plus);
    if (part.vector && in_range != part.rows.count()) {
      reject("{}, line {}: the part ends after {} values, but line {} promises {}", part_name_,
             read_.lines, in_range, part.header_lines, part.rows.count());
    }
    if (comm_.all_reduce(in_last_row_, Operation::plus) == 0 && part.rows.count() > 0 &&
        shape_.rows == shape_.columns) {
      reject(
          "{}, line {}: the part ends with no entry in its last row, {}; is it truncated? If that "
          "row is empty, list a zero in it",
          part_name_, read_.lines, part.rows.last);
    }
    pieces_->refuse_if_cut(read_.lines);
    entries_before_ += read_.filled;
    pieces_.reset();
  }

  void parse(std::vector<Entry>& entries) {
    entries.clear();
    const bool vector = parts_.front().vector;
    const HypreRange own = parts_[part_].rows;
    const LineCount before = comm_.scan(count_lines(piece_), read_);
    for (LineScanner line(piece_, part_name_, before.lines); !line.done(); line.next_line()) {
      if (!line.has_word()) continue;
      entries.push_back({read_index(line, "row index", rows_),
                         vector ? 0 : read_index(line, "column index", columns_), line.number()});
      const GlobalIndex row = entries.back().row + rows_.first;
      in_range_ += row >= own.first && row <= own.last ? 1 : 0;
      in_last_row_ += row == own.last ? 1 : 0;
      if (line.has_word()) {
        line.refuse(
            "there is an extra column, {}; complex values and multivectors are not supported",
            quote(line.word()));
      }
    }
    // No header counts the entries, so they are weighed as they come.
    constexpr double kPeakBytes = 32;
    require_memory(comm_, kPeakBytes * (entries_before_ + read_.filled), part_name_);
    require_little_padding(read_.bytes, read_.filled, part_name_, read_.lines);
  }

  GlobalIndex read_index(LineScanner& line, const char* what, HypreRange range) const {
    const GlobalIndex index = line.integer(what);
    if (index < range.first || index > range.last) {
      line.refuse("the {} {} is outside {} to {}, which parts 0 to {} cover; is a part missing?",
                  what, index, range.first, range.last, parts_.size() - 1);
    }
    return index - range.first;
  }

  std::vector<HyprePart> parts_;
  std::size_t piece_bytes_;
  HypreRange rows_;
  HypreRange columns_;
  std::int64_t entries_before_ = 0;

  int part_ = 0;
  std::string part_name_;
  std::optional<TextPieces> pieces_;
  std::string piece_;
  LineCount read_;
  // This worker's entries of the part, which may also add to the rows of other parts.
  std::int64_t in_range_ = 0;
  std::int64_t in_last_row_ = 0;
};

}  // namespace

std::unique_ptr<EntrySource> open_hypre(HostComm& comm, const std::filesystem::path& path,
                                        std::size_t piece_bytes) {
  return std::make_unique<HypreReader>(
      comm, path, comm.from_first([&] { return find_hypre_parts(path); }), piece_bytes);
}

}  // namespace rondo::io
