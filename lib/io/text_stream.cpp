#include "io/text_stream.hpp"

#include <zlib.h>

#include <algorithm>

#include "runtime/background.hpp"
#include "runtime/fail.hpp"

namespace rondo::io {

constexpr std::int64_t kTailBytes = 1 << 20;

void require_little_padding(std::int64_t bytes, std::int64_t entries, std::string_view name,
                            std::int64_t line) {
  constexpr std::int64_t kBytesAnEntry = 1 << 10;
  if (bytes > kMostPadding + kBytesAnEntry * entries) {
    reject("{}, line {}: the file runs on for more than {} MiB of comments and blank lines", name,
           line, kMostPadding >> 20);
  }
}

std::size_t end_of_line(std::string_view text, std::size_t at) {
  while (at < text.size() && !is_line_break(text[at])) ++at;
  if (at < text.size() && text[at] == '\n') return at + 1;
  if (at + 1 >= text.size()) return std::string_view::npos;
  return text[at + 1] == '\n' ? at + 2 : at + 1;
}

void close_last_line(std::string& text) {
  if (!text.empty() && !is_line_break(text.back())) text += '\n';
}

void TextStream::fill(std::size_t bytes) {
  const std::size_t held = buffer_.size();
  if (ended_ || held >= bytes) return;
  detail::pulse(detail::kReading);
  auto read = [file = file_, text = std::move(buffer_), held, bytes]() mutable {
    text.resize(bytes);
    const int got = gzread(file.get(), &text[held], static_cast<unsigned>(bytes - held));
    text.resize(held + std::max(got, 0));
    return std::move(text);
  };
  buffer_ = file_bytes_ < 0 ? detail::run_in_background(detail::kReading, std::move(read)) : read();
  if (std::ssize(tail_) > 2 * kTailBytes) tail_.erase(0, tail_.size() - kTailBytes);
  tail_.append(buffer_, held);
  tail_end_ += static_cast<std::int64_t>(buffer_.size() - held);
  if (buffer_.size() == bytes) return;

  ended_ = true;
  damage_ = damage();
  if (damage_.empty()) return;
  buffer_.erase(buffer_.find_last_of("\r\n") + 1);  // Half a line would be blamed for it.
}

std::string TextStream::next(std::size_t bytes) {
  std::size_t end = std::string::npos;
  for (std::size_t slack = 256; end == std::string::npos && slack <= 2 * kLongestLine; slack *= 2) {
    fill(bytes + slack);
    end = end_of_line(buffer_, bytes - 1);
  }
  std::string text = buffer_.substr(0, end);
  buffer_.erase(0, end);
  close_last_line(text);
  position_ += std::ssize(text);
  return text;
}

std::string_view TextStream::peek(std::size_t bytes) {
  fill(bytes);
  return std::string_view(buffer_).substr(0, bytes);
}

void TextStream::unread(std::string_view text) {
  buffer_.insert(0, text);
  position_ -= std::ssize(text);
}

void TextStream::seek(std::int64_t position) {
  if (gzseek(file_.get(), position, SEEK_SET) != position) {
    fail(ErrorKind::failure, "{}: reading failed at byte {}", name_, position);
  }
  buffer_.clear();
  tail_.clear();
  position_ = tail_end_ = position;
  ended_ = false;
}

std::string_view TextStream::tail(std::int64_t from) {
  if (!gzipped_ && file_bytes_ > 0) {
    seek(std::max<std::int64_t>(file_bytes_ - kTailBytes, 0));
    fill(file_bytes_ - position_);
  }
  const std::int64_t wanted = std::max<std::int64_t>(tail_end_ - from, 0);
  std::string_view text = tail_;
  text.remove_prefix(text.size() - std::min({wanted, kTailBytes, std::ssize(text)}));
  if (wanted > kTailBytes) text.remove_prefix(std::min(end_of_line(text, 0), text.size()));
  return text;
}

void TextStream::check_intact() const {
  if (!damage_.empty()) reject("{}: {}", name_, damage_);
}

}  // namespace rondo::io
