#pragma once

#include <algorithm>
#include <cstdint>
#include <filesystem>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "comm/host_comm.hpp"
#include "sparse/partition.hpp"

namespace rondo::io {

/// Rows and columns count from 0.
struct Entry {
  GlobalIndex row;
  GlobalIndex column;
  double value;
};

enum class Symmetry { general, symmetric, skew };

/// Which of the entries for one position count.
enum class Repeats { all, first, first_nonzero };

/// What a file says of itself, before its entries.
struct Shape {
  static constexpr std::int64_t kUnknown = -1;

  /// `kUnknown` for a plain column of numbers, as `entries` is there and in hypre's files.
  GlobalIndex rows = 0;
  GlobalIndex columns = 0;
  /// As stored, before symmetry is expanded.
  std::int64_t entries = 0;
  Symmetry symmetry = Symmetry::general;
  /// Every position is listed once, zeros too.
  bool dense = false;
  /// The format itself says that the columns are vectors.
  bool vectors = false;
  /// Entries that come after those counted above: AmgX's diagonal.
  std::int64_t appended = 0;
  /// PETSc's single precision, which is also what the first half of its doubles looks like.
  bool single = false;
  /// Unless all count, the source gives its entries in the file's order, by rounds and by workers.
  Repeats repeats = Repeats::all;
};

/// What is wanted of a file. Where it holds a system, its `vectors` are the right-hand sides, and
/// `either` is the matrix.
enum class Want { matrix, vectors, own_rhs, either };

inline bool takes_rhs(Want want) { return want == Want::vectors || want == Want::own_rhs; }
inline bool takes_vectors(Want want) { return want == Want::vectors || want == Want::either; }

/// About `piece_bytes` of entries, or fewer, so that every worker gets a share of a small file.
inline std::int64_t entries_a_piece(std::size_t piece_bytes, std::int64_t entries, int workers) {
  return std::min<std::int64_t>(piece_bytes / sizeof(Entry), entries / workers) + 1;
}

/// A file of any format, which the team reads in rounds. Which worker gets an entry, and when,
/// is the source's choice.
class EntrySource {
 public:
  /// `where` follows the name in `shape_origin`, as in ", line 2".
  EntrySource(HostComm& comm, const std::filesystem::path& path, const Shape& shape,
              const std::string& where)
      : comm_(comm), name_(path.string()), shape_(shape), shape_origin_(name_ + where) {}
  virtual ~EntrySource() = default;

  [[nodiscard]] const Shape& shape() const { return shape_; }
  [[nodiscard]] const std::string& name() const { return name_; }
  /// Where the file states its shape, to begin a message with.
  [[nodiscard]] const std::string& shape_origin() const { return shape_origin_; }

  /// Collective: this worker's entries of the next round. False, for all, after the last.
  virtual bool next(std::vector<Entry>& entries) = 0;

 protected:
  HostComm& comm_;
  std::string name_;
  Shape shape_;
  std::string shape_origin_;
};

/// Calls `visit` with each entry, followed by the mirror image that it stands for, if any.
template <class Item, class Visit>
void expand(const std::vector<Item>& entries, Symmetry symmetry, Visit visit) {
  for (const Item& entry : entries) {
    visit(entry);
    if (symmetry == Symmetry::general || entry.row == entry.column) continue;
    visit(Item{entry.column, entry.row, symmetry == Symmetry::skew ? -entry.value : entry.value});
  }
}

/// Sends items to the workers that own their rows, and keeps their order.
template <class Item>
class RowRouter {
 public:
  RowRouter(HostComm& comm, const Partition& partition) : comm_(comm), partition_(partition) {}

  void post(const Item& item) {
    if (const GlobalIndex row = item.row; row < first_ || row >= end_) {
      const int owner = partition_.owner(row);
      first_ = partition_.first(owner);
      end_ = partition_.first(owner + 1);
      parcel_ = owner == comm_.id() ? &own_ : &out_[owner];
    }
    parcel_->push_back(item);
  }

  /// Collective: calls `receive` with each item posted for this worker, in the senders' order.
  template <class Receive>
  void deliver(Receive receive) {
    Parcels<Item> in = comm_.exchange(std::exchange(out_, {}));
    in[comm_.id()].swap(own_);
    for (const auto& parcel : in) {
      for (const Item& item : parcel.second) receive(item);
    }
    in[comm_.id()].swap(own_);  // Its memory serves the next round.
    own_.clear();
    first_ = end_ = 0;
  }

 private:
  HostComm& comm_;
  const Partition& partition_;
  Parcels<Item> out_;
  std::vector<Item> own_;
  // The last item's parcel and the rows that go there: most files keep neighbours together.
  std::vector<Item>* parcel_ = nullptr;
  GlobalIndex first_ = 0;
  GlobalIndex end_ = 0;
};

}  // namespace rondo::io
