#include "io/boeing_reader.hpp"

#include "io/column_walk.hpp"
#include "io/scatter.hpp"
#include "io/text_pieces.hpp"

namespace rondo::io {
namespace {

/// Collective: what precedes each piece of a plain file. Empty for a gzipped one.
std::vector<LineCount> mark_pieces(HostComm& comm, const std::filesystem::path& path,
                                   std::size_t piece_bytes) {
  std::optional<TextStream> stream;
  if (comm.id() == 0) stream.emplace(path);
  TextPieces pieces(comm, path, std::move(stream), piece_bytes);
  std::vector<LineCount> marks;
  LineCount read;
  for (std::string piece; pieces.count() > 0 && pieces.next(piece);) {
    const std::vector<LineCount> round = comm.all_gather(count_round(comm, piece, read));
    marks.insert(marks.end(), round.begin(), round.end());
  }
  return marks;
}

/// Each worker walks its own columns of a matrix in a plain file. Else worker 0 deals the entries.
class BoeingReader : public EntrySource {
 public:
  BoeingReader(HostComm& comm, const std::filesystem::path& path, const BoeingHeader& header,
               bool rhs, std::size_t piece_bytes)
      : comm_(comm),
        path_(path),
        header_(header),
        arrays_(rhs ? header.rhs : header.matrix),
        piece_(entries_a_piece(piece_bytes, shape().entries, comm.size())) {
    if (!rhs && comm.size() > 1) marks_ = mark_pieces(comm, path, piece_bytes);
    if (marks_.empty() && comm.id() == 0) walk_.emplace(path, header, rhs, 0, shape().columns);
  }

  [[nodiscard]] const Shape& shape() const final { return arrays_.shape; }
  [[nodiscard]] std::string name() const override { return path_.string(); }
  [[nodiscard]] std::string shape_origin() const override {
    return fmt::format("{}, line {}", name(), arrays_.line);
  }

  bool next(std::vector<Entry>& entries) override {
    return marks_.empty() ? next_dealt(entries) : next_own(entries);
  }

 private:
  bool next_dealt(std::vector<Entry>& entries) {
    if (assigned_ >= shape().entries) {
      if (walk_) walk_->finish();
      return false;
    }
    entries = scatter_from_root<Entry>(comm_, [&](int) { return walk_->read(piece_); });
    assigned_ += piece_ * comm_.size();
    return true;
  }

  bool next_own(std::vector<Entry>& entries) {
    bool more = false;
    const std::optional<Error> error = comm_.attempt([&] {
      if (!walk_) {
        const Partition columns = Partition::even(shape().columns, comm_.size());
        walk_.emplace(path_, header_, false, columns.first(comm_.id()),
                      columns.first(comm_.id() + 1), marks_);
      }
      entries = walk_->read(piece_);
      more = comm_.all_reduce(entries.empty() ? 0 : 1, Operation::max) != 0;
      if (more) return;
      if (comm_.id() == comm_.size() - 1) walk_->finish();
      int triangles = 0;
      for (const int theirs : comm_.all_gather(walk_->triangles())) triangles |= theirs;
      if (triangles == ColumnWalk::kBothTriangles) reject("{} holds both triangles", name());
    });
    if (!error) return more;
    if (error->kind() == ErrorKind::invalid_input) refuse_first_fault();
    throw Error(*error);
  }

  /// One walk over it all gives the same message for any number of workers.
  void refuse_first_fault() {
    if (comm_.id() == 0) {
      ColumnWalk whole(path_, header_, false, 0, shape().columns);
      while (!whole.read(piece_).empty()) {
      }
      whole.finish();
    }
    comm_.barrier();
  }

  HostComm& comm_;
  std::filesystem::path path_;
  BoeingHeader header_;
  BoeingArrays arrays_;
  std::int64_t piece_;
  std::int64_t assigned_ = 0;
  std::vector<LineCount> marks_;
  std::optional<ColumnWalk> walk_;
};

}  // namespace

std::unique_ptr<EntrySource> open_boeing(HostComm& comm, const std::filesystem::path& path,
                                         Want want, std::size_t piece_bytes) {
  std::vector<BoeingHeader> found;
  if (comm.id() == 0) found.push_back(read_boeing_header(path));
  const BoeingHeader header = comm.broadcast(found, 0).front();
  const bool rhs = takes_rhs(want) && header.rhs.shape.columns > 0;
  if (want == Want::own_rhs && !rhs) return nullptr;
  return std::make_unique<BoeingReader>(comm, path, header, rhs, piece_bytes);
}

}  // namespace rondo::io
