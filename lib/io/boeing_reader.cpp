#include "io/column_walk.hpp"
#include "io/formats.hpp"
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
    const std::vector<LineCount> round = comm.all_gather(comm.scan(count_lines(piece), read));
    marks.insert(marks.end(), round.begin(), round.end());
  }
  return marks;
}

/// Each worker walks its own columns of a matrix in a plain file. Else worker 0 scatters the
/// entries.
class BoeingReader : public EntrySource {
 public:
  BoeingReader(HostComm& comm, const std::filesystem::path& path, const BoeingHeader& header,
               bool rhs, std::size_t piece_bytes)
      : EntrySource(comm, path, (rhs ? header.rhs : header.matrix).shape,
                    fmt::format(", line {}", (rhs ? header.rhs : header.matrix).line)),
        header_(header),
        piece_(entries_a_piece(piece_bytes, shape().entries, comm.size())) {
    if (!rhs && comm.size() > 1) marks_ = mark_pieces(comm, path, piece_bytes);
    if (marks_.empty() && comm.id() == 0) walk_.emplace(path, header, rhs, 0, shape().columns);
  }

  bool next(std::vector<Entry>& entries) override {
    return marks_.empty() ? next_from_first(entries) : next_own(entries);
  }

 private:
  bool next_from_first(std::vector<Entry>& entries) {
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
        walk_.emplace(name_, header_, false, columns.first(comm_.id()),
                      columns.first(comm_.id() + 1), marks_);
      }
      entries = walk_->read(piece_);
      more = comm_.any(!entries.empty());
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
      ColumnWalk whole(name_, header_, false, 0, shape().columns);
      while (!whole.read(piece_).empty()) {
      }
      whole.finish();
    }
    comm_.barrier();
  }

  BoeingHeader header_;
  std::int64_t piece_;
  std::int64_t assigned_ = 0;
  std::vector<LineCount> marks_;
  std::optional<ColumnWalk> walk_;
};

}  // namespace

std::unique_ptr<EntrySource> open_boeing(HostComm& comm, const std::filesystem::path& path,
                                         Want want, std::size_t piece_bytes) {
  const BoeingHeader header = comm.from_first([&] { return read_boeing_header(path); });
  const bool rhs = takes_rhs(want) && header.rhs.shape.columns > 0;
  if (want == Want::own_rhs && !rhs) return nullptr;
  return std::make_unique<BoeingReader>(comm, path, header, rhs, piece_bytes);
}

}  // namespace rondo::io
