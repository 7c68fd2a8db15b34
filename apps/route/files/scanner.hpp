#pragma once

#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <cerrno>
#include <cmath>
#include <cstring>
#include <fstream>
#include <memory>
#include <rondo/runtime/error.hpp>
#include <sstream>
#include <string>
#include <string_view>
#include <utility>

#include "runtime/text.hpp"

namespace rondo::route {

/// The words of a text file. Its errors name the file and the line.
class Scanner {
 public:
  explicit Scanner(std::string path)
      : path_(std::move(path)), file_(std::make_unique<std::ifstream>(path_)) {
    if (!*file_) refuse_file(std::strerror(errno));
  }

  /// Passes all up to the next line that starts with a letter, and returns it to be read later.
  Scanner section() {
    const long lines_before = number_ - 1;
    std::string text = rest_of_line();
    while (is_line_ended_) {
      text += '\n';
      if (!read_line() || (!at_line_end() && std::isalpha(static_cast<unsigned char>(line_[at_]))))
        break;
      text += line_;
      at_ = std::string::npos;
    }
    return {path_, std::move(text), lines_before};
  }

  [[noreturn]] void refuse_file(std::string_view cause) const {
    throw Error(ErrorKind::invalid_input, fmt::format("{}: {}", path_, cause));
  }
  [[noreturn]] void refuse(std::string_view cause) const {
    throw Error(ErrorKind::invalid_input, fmt::format("{}:{}: {}", path_, number_, cause));
  }

  /// Of a section.
  [[nodiscard]] std::string_view text() const {
    return dynamic_cast<const std::istringstream&>(*file_).view();
  }
  [[nodiscard]] long line_number() const { return number_; }

  /// Empty at the end of the file. A colon ends a word, as a space does.
  std::string word() {
    while (at_line_end()) {
      if (!read_line()) return "";
    }
    const std::size_t first = std::exchange(at_, line_.find_first_of(kGaps, at_));
    return line_.substr(first, at_ - first);
  }

  bool at_line_end() {
    at_ = line_.find_first_not_of(kGaps, at_);
    return at_ == std::string::npos;
  }

  std::string rest_of_line() {
    if (at_line_end()) return "";
    const std::size_t first = std::exchange(at_, std::string::npos);
    return line_.substr(first, line_.find_last_not_of(kGaps) + 1 - first);
  }

  double real(std::string_view what) { return as_real(word(), what); }

  int integer(std::string_view what, int least, int most) {
    return as_integer(word(), what, least, most);
  }

  [[nodiscard]] int as_integer(const std::string& text, std::string_view what, int least,
                               int most) const {
    const double value = as_real(text, what);
    if (value != std::floor(value) || value < least || value > most) {
      refuse(fmt::format("{} must be an integer from {} to {}, not {}", what, least, most, text));
    }
    return static_cast<int>(value);
  }

  [[nodiscard]] double as_real(const std::string& text, std::string_view what) const {
    if (text.empty()) refuse(fmt::format("expected {}, but found nothing more", what));
    const double value = to_number(text).value_or(NAN);
    if (!std::isfinite(value)) {
      refuse(fmt::format("expected {}, but found '{:.40}'", what, text));
    }
    return value;
  }

 private:
  static constexpr std::string_view kGaps = " \t:";
  static constexpr std::size_t kLongestLine = 64 << 20;

  Scanner(std::string path, std::string text, long lines_before)
      : path_(std::move(path)),
        file_(std::make_unique<std::istringstream>(std::move(text))),
        number_(lines_before) {}

  /// LF, CRLF and CR end a line. False at the end of the file.
  bool read_line() {
    line_.clear();
    const bool has_more = file_->peek() != EOF;
    number_ += has_more;
    char next = 0;
    while (file_->get(next) && next != '\n' && next != '\r') {
      if (next == '\0') refuse("this is not plain text");
      if (line_.size() == kLongestLine) refuse("the line is longer than 64 MiB");
      line_ += next;
    }
    if (next == '\r' && file_->peek() == '\n') file_->ignore();
    if (file_->bad()) refuse_file(std::strerror(errno));
    is_line_ended_ = next == '\n' || next == '\r';
    std::string_view rest = line_;
    if (number_ == 1) skip_byte_order_mark(rest, path_);
    at_ = line_.size() - rest.size();
    return has_more;
  }

  std::string path_;
  std::unique_ptr<std::istream> file_;
  std::string line_;
  std::size_t at_ = 0;
  long number_ = 0;
  bool is_line_ended_ = false;
};

}  // namespace rondo::route
