#include "io/amgx.hpp"

namespace rondo::io {
namespace {

class AmgxRhs : public EntrySource {
 public:
  AmgxRhs(HostComm& comm, const std::filesystem::path& path, const MarketHeader& header,
          std::optional<TextStream> stream, std::size_t piece_bytes)
      : EntrySource(comm, path, {header.shape.rows, 1, header.shape.rows, Symmetry::general, true},
                    fmt::format(", line {}", header.lines)),
        pieces_(comm, path, std::move(stream), piece_bytes),
        tail_(comm, name_, header) {}

  bool next(std::vector<Entry>& entries) override {
    if (std::exchange(done_, true)) return false;
    for (std::string piece; pieces_.next(piece);) {
      tail_.cut(piece);
      tail_.parse();
    }
    entries = tail_.rhs();
    tail_.refuse_if_cut(pieces_);
    return true;
  }

 private:
  TextPieces pieces_;
  AmgxTail tail_;
  bool done_ = false;
};

}  // namespace

void read_amgx_options(LineScanner& line, AmgxOptions& options) {
  options.is_given = true;
  for (bool sized = false; line.has_word();) {
    const std::string word = lower(LineScanner(line).word());
    if (word[0] >= '0' && word[0] <= '9') {
      const std::int64_t block = line.integer("block size");
      if (block == 0 || (std::exchange(sized, true) && block != options.block)) {
        line.refuse("AmgX's blocks must be square, and at least 1 x 1");
      }
      options.block = block;
      continue;
    }
    line.word();
    if (word == "diagonal") {
      options.diagonal = true;
    } else if (word == "rhs") {
      options.rhs = true;
    } else if (word == "solution") {
      options.solution = true;
    } else if (word == "base0") {
      options.base = 0;
    } else if (word == "sorted") {
      options.sorted = true;
    } else {
      line.refuse(
          "the AmgX option {} is none of: a block size, diagonal, rhs, solution, sorted, base0",
          quote(word));
    }
  }
}

void check_amgx_options(const LineScanner& line, const MarketHeader& header) {
  const AmgxOptions& options = header.amgx;
  const Shape& shape = header.shape;
  if (shape.rows % options.block != 0 || shape.columns % options.block != 0) {
    line.refuse("{} x {} is no whole number of blocks of size {}", shape.rows, shape.columns,
                options.block);
  }
  if (shape.symmetry != Symmetry::general && options.block > 1) {
    line.refuse("AmgX mirrors blocks without transposing them; list them all, and say general");
  }
  if (!options.has_tail()) return;
  if (shape.dense || header.vector || shape.rows != shape.columns) {
    line.refuse("an AmgX system must have a square matrix in the coordinate format");
  }
  if (options.diagonal && shape.symmetry == Symmetry::skew) {
    line.refuse("a skew-symmetric matrix has no diagonal to append");
  }
}

AmgxTail::AmgxTail(HostComm& comm, std::string name, const MarketHeader& header)
    : comm_(comm),
      name_(std::move(name)),
      header_(header),
      diagonal_numbers_(header.shape.appended),
      vectors_((header.amgx.rhs ? 1 : 0) + (header.amgx.solution ? 1 : 0)),
      read_{.lines = header.lines} {}

void AmgxTail::cut(std::string& piece) {
  const LineCount before = comm_.scan(count_lines(piece), read_);
  const LineCount head = count_lines(piece, header_.shape.entries - before.filled);
  text_ = piece.substr(head.bytes);
  piece.resize(head.bytes);
  lines_before_text_ = before.lines + head.lines;
}

void AmgxTail::parse() {
  Run run{};
  for (LineScanner line(text_, name_, lines_before_text_); !line.done(); line.next_line()) {
    while (line.has_word()) run.values.push_back(line.number());
  }
  run.first = comm_.scan<std::int64_t>(std::ssize(run.values), numbers_);
  if (!run.values.empty()) runs_.push_back(std::move(run));
  const std::int64_t promised = diagonal_numbers_ + vectors_ * header_.shape.rows;
  if (numbers_ > promised + vectors_) {
    reject("{}, line {}: more numbers follow the {} entries than the {} that the header promises",
           name_, header_.lines, header_.shape.entries, promised);
  }
  require_little_padding(read_.bytes, read_.filled + numbers_, name_, read_.lines);
}

void AmgxTail::refuse_if_cut(TextPieces& pieces) const {
  const std::string length = std::to_string(header_.shape.rows);
  pieces.refuse_if_cut(read_.lines, [&](std::string_view word) { return word == length; });
}

bool AmgxTail::has_lengths() const {
  const GlobalIndex rows = header_.shape.rows;
  const std::int64_t promised = diagonal_numbers_ + vectors_ * rows;
  if (numbers_ == promised) return false;
  if (numbers_ != promised + vectors_) {
    reject("{}, line {}: the file ends {} numbers after its {} entries, but the header promises {}",
           name_, read_.lines, numbers_, header_.shape.entries, promised);
  }
  for (int vector = 0; vector < vectors_; ++vector) {
    for (const Entry& length : column(diagonal_numbers_ + vector * (rows + 1), 1)) {
      if (length.value == static_cast<double>(rows)) continue;
      reject(
          "{}, line {}: a vector has a number too many, and its first, {}, is not its length, {}",
          name_, header_.lines, length.value, rows);
    }
  }
  return true;
}

std::vector<Entry> AmgxTail::column(std::int64_t first, std::int64_t count) const {
  std::vector<Entry> entries;
  for (const Run& run : runs_) {
    const std::int64_t end = std::min(first + count, run.first + std::ssize(run.values));
    for (std::int64_t k = std::max(first, run.first); k < end; ++k) {
      entries.push_back({k - first, 0, run.values[k - run.first]});
    }
  }
  return entries;
}

std::vector<Entry> AmgxTail::diagonal() const {
  static_cast<void>(has_lengths());
  std::vector<Entry> entries = column(0, diagonal_numbers_);
  const std::int64_t block = header_.amgx.block;
  for (Entry& entry : entries) {
    const GlobalIndex row = entry.row / block;
    entry = {row, row - row % block + entry.row % block, entry.value};
  }
  return entries;
}

std::vector<Entry> AmgxTail::rhs() const {
  return column(diagonal_numbers_ + (has_lengths() ? 1 : 0), header_.shape.rows);
}

std::unique_ptr<EntrySource> open_amgx_rhs(HostComm& comm, const std::filesystem::path& path,
                                           const MarketHeader& header,
                                           std::optional<TextStream> stream,
                                           std::size_t piece_bytes) {
  return std::make_unique<AmgxRhs>(comm, path, header, std::move(stream), piece_bytes);
}

}  // namespace rondo::io
