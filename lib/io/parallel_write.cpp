#include "io/parallel_write.hpp"

#include <unistd.h>
#include <zlib.h>

#include <algorithm>
#include <deque>
#include <new>
#include <optional>

#include "io/output_file.hpp"
#include "runtime/fail.hpp"

namespace rondo::io {
namespace {

constexpr std::int64_t kItemsAPiece = 1 << 16;

using Piece = std::vector<char>;

/// A gzip file may be any number of these, one after another.
Piece gzip_member(std::string_view text) {
  constexpr int kGzipWrapper = 16;
  constexpr int kMemoryLevel = 8;
  z_stream stream{};
  Piece member(compressBound(text.size()) + 32);  // The bound allows for zlib's shorter wrapper.
  if (deflateInit2(&stream, Z_BEST_SPEED, Z_DEFLATED, MAX_WBITS + kGzipWrapper, kMemoryLevel,
                   Z_DEFAULT_STRATEGY) != Z_OK) {
    throw std::bad_alloc();
  }
  stream.next_in = reinterpret_cast<const Bytef*>(text.data());
  stream.avail_in = static_cast<uInt>(text.size());
  stream.next_out = reinterpret_cast<Bytef*>(member.data());
  stream.avail_out = static_cast<uInt>(member.size());
  const int status = deflate(&stream, Z_FINISH);
  member.resize(stream.total_out);
  deflateEnd(&stream);
  if (status != Z_STREAM_END) fail(ErrorKind::failure, "zlib could not compress: {}", status);
  member.shrink_to_fit();
  return member;
}

std::string_view view_of(const Piece& piece) { return {piece.data(), piece.size()}; }

/// This worker's share of a section, in pieces that are encoded when they are wanted.
class EncodedShare {
 public:
  EncodedShare(const Section& section, bool gzip) : section_(section), gzip_(gzip) {}

  [[nodiscard]] std::int64_t pieces() const {
    return (section_.items + kItemsAPiece - 1) / kItemsAPiece;
  }

  /// The bytes of all pieces. The first ones are kept, while there is `room`.
  std::int64_t measure(std::int64_t& room) {
    std::int64_t bytes = 0;
    for (std::int64_t number = 0; number < pieces(); ++number) {
      Piece piece = encode(number);
      bytes += std::ssize(piece);
      room -= std::ssize(piece);
      if (room >= 0) kept_.push_back(std::move(piece));
    }
    return bytes;
  }

  /// Once for each piece.
  Piece take(std::int64_t number) {
    return number < std::ssize(kept_) ? std::move(kept_[number]) : encode(number);
  }

 private:
  [[nodiscard]] Piece encode(std::int64_t number) const {
    const std::int64_t first = number * kItemsAPiece;
    fmt::memory_buffer bytes;
    section_.encode(first, std::min(first + kItemsAPiece, section_.items), bytes);
    return gzip_ ? gzip_member({bytes.data(), bytes.size()}) : Piece(bytes.begin(), bytes.end());
  }

  const Section& section_;
  bool gzip_;
  std::vector<Piece> kept_;
};

/// Collective. The temporary file's name if every worker can write there, else an empty one.
std::filesystem::path shared_temporary(HostComm& comm, const std::optional<OutputFile>& file) {
  const std::string temporary = comm.from_first([&] { return file->temporary().string(); });
  return comm.all(access(temporary.c_str(), W_OK) == 0) ? temporary : "";
}

/// Collective. Only worker 0 has a `file`.
void write_through_first(HostComm& comm, std::optional<OutputFile>& file, EncodedShare& share) {
  const std::vector<std::int64_t> pieces = comm.all_gather(share.pieces());
  for (int worker = 0; worker < comm.size(); ++worker) {
    for (std::int64_t number = 0; number < pieces[worker]; ++number) {
      Parcels<char> out;
      if (worker == comm.id()) out[0] = share.take(number);
      for (const auto& parcel : comm.exchange(std::move(out))) file->write(view_of(parcel.second));
    }
  }
}

}  // namespace

void write_sections(HostComm& comm, const std::filesystem::path& path, bool gzip,
                    std::span<const Section> sections, std::int64_t most_kept) {
  std::optional<OutputFile> file;
  if (comm.id() == 0) file.emplace(path);
  std::deque<EncodedShare> shares;
  std::vector<std::int64_t> starts;
  std::int64_t size = 0;
  for (const Section& section : sections) {
    EncodedShare& share = shares.emplace_back(section, gzip);
    if (comm.size() == 1) continue;  // Nobody needs to know where it ends.
    starts.push_back(comm.scan(share.measure(most_kept), size));
  }

  const std::filesystem::path temporary = comm.size() == 1 ? "" : shared_temporary(comm, file);
  if (temporary.empty()) {
    for (EncodedShare& share : shares) write_through_first(comm, file, share);
  } else {
    // First, as an NFS client that writes past the end of a file may zero what lies before.
    if (file) file->resize(size);
    comm.barrier();
    OutputPart part(temporary, path);
    for (std::size_t k = 0; k < shares.size(); ++k) {
      part.seek(starts[k]);
      for (std::int64_t number = 0; number < shares[k].pieces(); ++number) {
        part.write(view_of(shares[k].take(number)));
      }
    }
    part.finish();
    comm.barrier();
  }
  if (file) file->commit();
  comm.barrier();
}

}  // namespace rondo::io
