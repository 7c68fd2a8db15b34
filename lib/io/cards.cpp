#include "io/cards.hpp"

#include <algorithm>

#include "io/cut_value.hpp"

namespace rondo::io {
namespace {

constexpr std::string_view kBlanks = " \t\f\v\r\n";
constexpr std::size_t kNowhere = std::string_view::npos;

std::string_view trim(std::string_view text) {
  text.remove_prefix(std::min(text.find_first_not_of(kBlanks), text.size()));
  return text.substr(0, text.find_last_not_of(kBlanks) + 1);
}

}  // namespace

bool Cards::next_line() {
  constexpr std::size_t kPieceBytes = 1 << 16;
  if (at_ == piece_.size()) {
    line_ = "\n";
    piece_ = stream_.next(kPieceBytes);
    at_ = 0;
    if (piece_.empty()) {
      stream_.check_intact();
      return false;
    }
  }
  line_ = std::string_view(piece_).substr(at_, end_of_line(piece_, at_) - at_);
  at_ += line_.size();
  ++lines_;
  if (std::ssize(line_) > kLongestLine) scan().next_line();  // Refuses it.
  return true;
}

bool Cards::next_filled_line() {
  while (next_line()) {
    if (scan().has_word()) {
      ++filled_;
      return true;
    }
    padding_ += std::ssize(line_);
    require_little_padding(padding_, 0, stream_.name(), lines_);
  }
  return false;
}

void Cards::require_line(const char* what) {
  if (!next_filled_line()) {
    scan().refuse("the file ends before its last {}; is it truncated?", what);
  }
}

void Cards::seek(const LineCount& before) {
  stream_.seek(before.bytes);
  at_ = piece_.size();
  lines_ = before.lines;
  filled_ = before.filled;
}

void Cards::skip_to(std::int64_t filled, const CardArray& array) {
  while (filled_ < filled) require_line(array.what());
}

void Cards::begin(const CardArray& array, std::int64_t item) {
  const std::int64_t passed = item % array.format.fields;
  array_ = array;
  unsplit_ = array.count - (item - passed);
  layout_ = array.format.layout();
  fields_.clear();
  if (passed > 0) split_line();
  taken_ = passed;
}

// Blanks come first, as many writers miss their format's widths. Where numbers touch, or hold a
// blank, only the widths can part them.
void Cards::split_line() {
  require_line(array_.what());
  places_ = layout_[unsplit_ == array_.count ? 0 : 1];
  const std::size_t count = std::min<std::size_t>(unsplit_, places_.size());
  const bool surplus = array_.open_ended && count < places_.size();
  unsplit_ -= static_cast<std::int64_t>(count);
  fields_.clear();
  taken_ = 0;
  for (LineScanner line = scan(); line.has_word();) fields_.push_back(line.word());
  std::string_view rest(line_.begin(), fields_.back().end());
  if (surplus && fields_.size() > count) fields_.resize(count);
  const auto fits = [&](std::string_view word, const CardField& place) {
    return word.find_last_of("eEdD") != word.size() - 1 &&
           (!surplus || std::ssize(word) <= place.width);
  };
  if (std::ranges::equal(fields_, places_.first(count), fits)) return;

  const auto take = [&](std::size_t columns) {
    const std::string_view taken = rest.substr(0, columns);
    rest.remove_prefix(taken.size());
    return trim(taken);
  };
  fields_.clear();
  for (const CardField& place : places_.first(count)) {
    const bool skips_blanks = take(place.skip).empty();
    fields_.push_back(take(place.width));
    if (!skips_blanks || fields_.back().empty() ||
        (fields_.size() == count && !surplus && !trim(rest).empty())) {
      scan().refuse("by the header, this line should hold {} numbers of width {}, each a {}", count,
                    place.width, array_.what());
    }
  }
}

LineScanner Cards::next_field() {
  if (taken_ == fields_.size()) split_line();
  field_ = fields_[taken_++];
  const std::size_t blank = field_.find_first_of(kBlanks);
  if (blank != kNowhere) {
    // Old compilers wrote 1.0E 01.
    if (blank - 1 != field_.find_first_of("eEdD") || blank != field_.find_last_of(kBlanks)) {
      scan().refuse("the {} {} holds a blank; the line does not fit the header's format",
                    array_.what(), quote(field_));
    }
    field_[blank] = '+';
  }
  field_ += '\n';
  return {field_, stream_.name(), lines_ - 1};
}

std::int64_t Cards::integer() { return next_field().integer(array_.what()); }

double Cards::number() {
  const double value = next_field().number();
  const CardField& place = places_[taken_ - 1];
  const bool pointless = place.decimals > 0 && field_.find('.') == kNowhere;
  const bool unscaled = place.scaled && field_.find_first_of("eEdDqQ+-", 1) == kNowhere;
  if (value != 0 && (pointless || unscaled)) {
    scan().refuse("the value {} has no {}, so Fortran would scale it and C would not; write one",
                  quote(trim(field_)), pointless ? "decimal point" : "exponent");
  }
  return value;
}

void Cards::refuse_if_cut(std::int64_t start) {
  refuse_cut_value(stream_.tail(start), stream_.name(), lines_,
                   [](std::string_view word) { return word.find('.') == kNowhere; });
}

}  // namespace rondo::io
