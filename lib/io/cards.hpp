#pragma once

#include <array>
#include <span>
#include <string>
#include <vector>

#include "io/card_format.hpp"

namespace rondo::io {

/// Numbers that start on a new line, and fill each line but their last.
struct CardArray {
  enum class Item { pointer, index, value, rhs_value };

  Item item = Item::value;
  CardFormat format;
  std::int64_t count = 0;
  /// Other numbers may follow on the last line.
  bool open_ended = false;

  [[nodiscard]] const char* what() const {
    constexpr std::array kNames{"column pointer", "row index", "value", "right-hand side value"};
    return kNames[static_cast<int>(item)];
  }
  [[nodiscard]] std::int64_t lines() const { return (count + format.fields - 1) / format.fields; }
};

/// A text that Fortran wrote, read by one worker.
class Cards {
 public:
  explicit Cards(const std::filesystem::path& path) : stream_(path) {}

  /// Moves past blank lines and comments. False at the end.
  bool next_filled_line();
  /// The current line, with its line break.
  [[nodiscard]] std::string_view text() const { return line_; }
  [[nodiscard]] LineScanner scan() const { return {line_, stream_.name(), lines_ - 1}; }
  [[nodiscard]] std::int64_t filled_lines() const { return filled_; }
  /// The byte after the current line.
  [[nodiscard]] std::int64_t position() const {
    return stream_.position() - static_cast<std::int64_t>(piece_.size() - at_);
  }
  [[nodiscard]] const TextStream& stream() const { return stream_; }

  /// Goes on from a place in a plain file, of which `before` says what precedes it.
  void seek(const LineCount& before);
  /// Moves on until so many filled lines have been read; the last of them belong to `array`.
  void skip_to(std::int64_t filled, const CardArray& array);
  /// `integer` and `number` then give the items of `array`, from `item` on, which is on the next
  /// line.
  void begin(const CardArray& array, std::int64_t item);
  std::int64_t integer();
  double number();
  /// At the end. Refuses a text whose numbers, which begin at that byte, stop within a value.
  void refuse_if_cut(std::int64_t start);

 private:
  bool next_line();
  void require_line(const char* what);
  void split_line();
  LineScanner next_field();

  TextStream stream_;
  std::string piece_;
  std::size_t at_ = 0;
  std::string_view line_;
  std::int64_t lines_ = 0;
  std::int64_t filled_ = 0;
  std::int64_t padding_ = 0;

  CardArray array_;
  std::int64_t unsplit_ = 0;
  std::array<std::vector<CardField>, 2> layout_;
  /// Of the current line: its numbers, their places, and how many have been taken.
  std::vector<std::string_view> fields_;
  std::span<const CardField> places_;
  std::size_t taken_ = 0;
  std::string field_;
};

}  // namespace rondo::io
