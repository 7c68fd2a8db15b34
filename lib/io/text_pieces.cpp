#include "io/text_pieces.hpp"

#include <algorithm>

#include "io/scatter.hpp"

namespace rondo::io {

TextPieces::TextPieces(HostComm& comm, const std::filesystem::path& path,
                       std::optional<TextStream> stream, std::size_t piece_bytes)
    : comm_(comm),
      stream_(std::move(stream)),
      piece_bytes_(static_cast<std::int64_t>(piece_bytes)),
      start_(comm.from_first([&] { return stream_->position(); })),
      file_(open_on_all(comm, path, stream_ ? &*stream_ : nullptr)),
      size_(file_ ? file_->file_bytes() : 0) {}

bool TextPieces::next(std::string& piece) {
  piece.clear();
  if (!file_) return hand_out(piece);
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
  if (number < count()) read_range(start_ + number * piece_bytes_, piece);
}

void TextPieces::refuse_if_cut(std::int64_t line, const IsCount& is_count) {
  if (stream_) refuse_cut_value(stream_->tail(start_), stream_->name(), line, is_count);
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
    piece.resize(std::min(last + slack, size_ - from));
    file_->read_into(&piece[held], from + held, std::ssize(piece) - held);
    end = end_of_line(piece, last);
  }
  const std::size_t first = begin == start_ ? 0 : end_of_line(piece, 0);
  piece.resize(std::min(end, piece.size()));
  piece.erase(0, first);
  close_last_line(piece);
}

bool TextPieces::hand_out(std::string& piece) {
  if (stream_) {
    piece = stream_->next(piece_bytes_);
    if (piece.empty()) stream_->check_intact();
  }
  if (!comm_.any(!piece.empty())) return false;
  const std::vector<char> mine = scatter_from_root<char>(comm_, [&](int to) {
    const std::string text = to == 0 ? "" : stream_->next(piece_bytes_);
    return std::vector(text.begin(), text.end());
  });
  piece.append(mine.data(), mine.size());
  return true;
}

}  // namespace rondo::io
