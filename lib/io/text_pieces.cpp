#include "io/text_pieces.hpp"

#include <algorithm>

#include "runtime/fail.hpp"
#include "runtime/wait.hpp"

namespace rondo::io {

TextPieces::TextPieces(HostComm& comm, const std::filesystem::path& path,
                       std::optional<TextStream> stream, std::size_t piece_bytes)
    : comm_(comm),
      name_(path.string()),
      stream_(std::move(stream)),
      piece_bytes_(static_cast<std::int64_t>(piece_bytes)) {
  if (stream_) start_ = stream_->position();
  std::vector<std::int64_t> range;
  if (stream_ && !stream_->gzipped() && stream_->file_bytes() > 0) {
    range = {start_, stream_->file_bytes()};
  }
  range = comm.broadcast(range, 0);
  if (range.empty()) return;

  start_ = range[0];
  size_ = range[1];
  file_.open(path, std::ios::binary | std::ios::ate);
  if (!file_ || file_.tellg() != size_) {
    reject("{}: rank {} does not see the file that rank 0 sees; put it on a shared file system",
           name_, comm.pool().rank());
  }
}

bool TextPieces::next(std::string& piece) {
  piece.clear();
  if (size_ < 0) return hand_out(piece);
  if (assigned_ >= count()) return false;
  read(assigned_ + comm_.id(), piece);
  assigned_ += comm_.size();
  return true;
}

std::int64_t TextPieces::count() const {
  return size_ <= start_ ? 0 : (size_ - start_ + piece_bytes_ - 1) / piece_bytes_;
}

void TextPieces::read(std::int64_t number, std::string& piece) {
  piece.clear();
  detail::pulse(detail::kReading);
  if (number < count()) read_range(start_ + number * piece_bytes_, piece);
}

void TextPieces::refuse_if_cut(std::int64_t line, const IsCount& is_count) {
  if (stream_) refuse_cut_value(stream_->tail(start_), name_, line, is_count);
}

// A piece is the lines that start within its range. The byte before the range tells if one starts
// on its first byte.
void TextPieces::read_range(std::int64_t begin, std::string& piece) {
  const std::int64_t from = std::max(begin - 1, start_);
  const std::int64_t last = begin + piece_bytes_ - 1 - from;
  std::size_t end = std::string::npos;
  for (std::int64_t slack = 256; end == std::string::npos && slack <= 2 * kLongestLine;
       slack *= 2) {
    const std::int64_t held = std::ssize(piece);
    append(from + held, std::min(last + slack, size_ - from) - held, piece);
    end = end_of_line(piece, last);
  }
  const std::size_t first = begin == start_ ? 0 : end_of_line(piece, 0);
  piece.resize(std::min(end, piece.size()));
  piece.erase(0, first);
  close_last_line(piece);
}

void TextPieces::append(std::int64_t begin, std::int64_t bytes, std::string& text) {
  const std::size_t held = text.size();
  text.resize(held + bytes);
  if (bytes > 0 && !file_.seekg(begin).read(&text[held], bytes)) {
    fail(ErrorKind::failure, "{}: reading failed at byte {}; was the file changed meanwhile?",
         name_, begin);
  }
}

bool TextPieces::hand_out(std::string& piece) {
  if (stream_) {
    piece = stream_->next(piece_bytes_);
    if (piece.empty()) stream_->check_intact();
  }
  if (comm_.all_reduce(piece.empty() ? 0 : 1, Operation::max) == 0) return false;

  // In groups, so that worker 0 holds a bounded amount of text however large the team is.
  constexpr int kGroup = 16;
  for (int group = 1; group < comm_.size(); group += kGroup) {
    Parcels<char> out;
    for (int to = group; stream_ && to < std::min(group + kGroup, comm_.size()); ++to) {
      const std::string text = stream_->next(piece_bytes_);
      out[to].assign(text.begin(), text.end());
    }
    for (const auto& [from, text] : comm_.exchange(std::move(out))) {
      piece.assign(text.begin(), text.end());
    }
  }
  return true;
}

LineCount count_round(HostComm& comm, std::string_view piece, LineCount& read) {
  LineCount before;
  const std::vector<LineCount> counts = comm.all_gather(count_lines(piece));
  for (int worker = 0; worker < comm.size(); ++worker) {
    if (worker == comm.id()) before = read;
    read.bytes += counts[worker].bytes;
    read.lines += counts[worker].lines;
    read.filled += counts[worker].filled;
  }
  return before;
}

}  // namespace rondo::io
