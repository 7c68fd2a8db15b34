#include <bit>
#include <cmath>

#include "io/formats.hpp"
#include "io/petsc_header.hpp"
#include "runtime/fail.hpp"

namespace rondo::io {
namespace {

using Kind = PetscObject::Kind;

class PetscReader : public EntrySource {
 public:
  PetscReader(HostComm& comm, const std::filesystem::path& path, const PetscObject& object,
              std::size_t piece_bytes)
      : EntrySource(comm, path, object.shape, fmt::format(", byte {}", object.start)),
        object_(object),
        piece_(entries_a_piece(piece_bytes, object.shape.entries, comm.size())),
        lengths_(comm, path),
        columns_(comm, path),
        values_(comm, path) {}

  bool next(std::vector<Entry>& entries) override {
    entries.clear();
    return object_.kind == Kind::sparse ? next_rows(entries) : next_values(entries);
  }

 private:
  struct Range {
    std::int64_t first;
    std::int64_t count;
  };

  /// This worker's part of the next round of `total` items.
  Range take(std::int64_t each, std::int64_t total) {
    const std::int64_t first = std::min(taken_ + comm_.id() * each, total);
    taken_ = std::min(taken_ + comm_.size() * each, total);
    return {first, std::min(each, total - first)};
  }

  bool next_values(std::vector<Entry>& entries) {
    if (vector_ * shape().rows + taken_ == shape().entries) return false;
    const bool by_rows = object_.kind == Kind::dense;
    const std::int64_t total = by_rows ? shape().entries : shape().rows;
    const auto [first, count] = take(piece_, total);
    for (std::int64_t k = first; k < first + count; ++k) {
      entries.push_back(by_rows ? Entry{k / shape().columns, k % shape().columns, 0}
                                : Entry{k, vector_, 0});
    }
    read_values(object_.values_at + vector_ * (object_.end - object_.start), first, entries);
    if (!by_rows && taken_ == total) {
      taken_ = 0;
      ++vector_;
    }
    return true;
  }

  bool next_rows(std::vector<Entry>& entries) {
    if (taken_ == shape().rows) {
      if (entries_read_ != shape().entries) refuse_lengths("less");
      return false;
    }
    const Range rows = take(
        std::max<std::int64_t>(piece_ / (shape().entries / shape().rows + 1), 1), shape().rows);
    const int width = object_.index_bytes;
    const std::vector<char> lengths =
        lengths_.read(object_.lengths_at + rows.first * width, rows.count * width);
    const Range mine = locate(rows, lengths);
    const std::int64_t columns_at = object_.columns_at + mine.first * width;
    const std::vector<char> columns = columns_.read(columns_at, mine.count * width);
    for (std::int64_t row = 0; row < rows.count; ++row) {
      for (std::int64_t left = big_endian(&lengths[row * width], width); left > 0; --left) {
        const std::int64_t at = std::ssize(entries) * width;
        const GlobalIndex column = big_endian(&columns[at], width);
        if (column < 0 || column >= shape().columns) {
          reject("{}, byte {}: in row {}, the column index {} is outside 0 to {}", name_,
                 columns_at + at, rows.first + row + 1, column, shape().columns - 1);
        }
        entries.push_back({rows.first + row, column, 0});
      }
    }
    read_values(object_.values_at, mine.first, entries);
    return true;
  }

  /// Collective: the entries of this worker's rows.
  Range locate(Range rows, const std::vector<char>& lengths) {
    const int width = object_.index_bytes;
    Range mine{0, 0};
    for (std::int64_t row = 0; row < rows.count; ++row) {
      const std::int64_t length = big_endian(&lengths[row * width], width);
      if (length < 0 || length > shape().entries) {
        reject("{}, byte {}: row {} has the length {}, in a matrix of {} entries", name_,
               object_.lengths_at + (rows.first + row) * width, rows.first + row + 1, length,
               shape().entries);
      }
      mine.count = std::min(mine.count + length, shape().entries + 1);
    }
    mine.first = comm_.scan(mine.count, entries_read_);
    if (entries_read_ > shape().entries) refuse_lengths("more");
    return mine;
  }

  [[noreturn]] void refuse_lengths(const char* comparison) const {
    reject("{}: the row lengths add up to {} than the {} entries that the header promises",
           shape_origin(), comparison, shape().entries);
  }

  /// Collective.
  void read_values(std::int64_t values_at, std::int64_t first, std::vector<Entry>& entries) {
    const int width = object_.scalar_bytes;
    const std::vector<char> data =
        values_.read(values_at + first * width, std::ssize(entries) * width);
    for (std::int64_t k = 0; k < std::ssize(entries); ++k) {
      const std::int64_t bits = big_endian(&data[k * width], width);
      Entry& entry = entries[k];
      entry.value = width == 4 ? std::bit_cast<float>(static_cast<std::int32_t>(bits))
                               : std::bit_cast<double>(bits);
      if (!std::isfinite(entry.value)) {
        reject("{}, byte {}: the value in row {}, column {} is not a finite number", name_,
               values_at + (first + k) * width, entry.row + 1, entry.column + 1);
      }
    }
  }

  PetscObject object_;
  std::int64_t piece_;
  // One for each array, so that none goes back in a gzipped file.
  ByteRanges lengths_;
  ByteRanges columns_;
  ByteRanges values_;
  /// Rows of a sparse matrix; otherwise values, of the current vector if there are several.
  std::int64_t taken_ = 0;
  std::int64_t vector_ = 0;
  std::int64_t entries_read_ = 0;
};

}  // namespace

std::unique_ptr<EntrySource> open_petsc(HostComm& comm, const std::filesystem::path& path,
                                        Want want, std::size_t piece_bytes) {
  const std::optional<PetscObject> object = comm.from_first([&] {
    InputFile file(path);
    return find_petsc_object(file, want);
  });
  return object ? std::make_unique<PetscReader>(comm, path, *object, piece_bytes) : nullptr;
}

}  // namespace rondo::io
