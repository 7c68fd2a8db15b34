#include "io/formats.hpp"

#include "io/amgx.hpp"
#include "io/boeing_header.hpp"
#include "io/files.hpp"
#include "io/hypre_parts.hpp"
#include "io/petsc_header.hpp"
#include "runtime/fail.hpp"

namespace rondo::io {
namespace {

namespace fs = std::filesystem;

enum class Format { market, petsc, boeing, hypre };

struct Found {
  Format format = Format::market;
  MarketHeader header;
};

Format tell_format(const fs::path& path, std::string_view start) {
  if (looks_like_petsc(start)) return Format::petsc;
  if (looks_like_boeing(start)) return Format::boeing;
  return looks_like_hypre(path, start) ? Format::hypre : Format::market;
}

Found examine(const fs::path& path, Want want, std::optional<TextStream>& stream) {
  if (is_hypre_stem(path)) return {Format::hypre};
  // A pipe has been read already, and was refused then if it held a right-hand side.
  std::error_code ignored;
  if (want == Want::own_rhs && is_other(fs::status(path, ignored))) return {};

  Found found{tell_format(path, stream.emplace(path).peek(kTellingBytes))};
  if (found.format == Format::market) {
    if (stream->peek(kTellingBytes).find('\0') != std::string::npos) refuse_binary_hypre(path);
    found.header = read_market_header(
        *stream, takes_vectors(want) ? PlainColumn::accept : PlainColumn::refuse);
  }
  if (stream->file_bytes() < 0 && (found.format != Format::market || found.header.amgx.rhs)) {
    reject("{}: this format is read more than once, so it cannot come through a pipe; save it",
           path.string());
  }
  return found;
}

}  // namespace

std::unique_ptr<EntrySource> open_source(HostComm& comm, const fs::path& path, Want want,
                                         std::size_t piece_bytes) {
  std::optional<TextStream> stream;
  const auto [format, header] = comm.from_first([&] { return examine(path, want, stream); });

  if (format == Format::petsc) return open_petsc(comm, path, want, piece_bytes);
  if (format == Format::boeing) return open_boeing(comm, path, want, piece_bytes);
  if (takes_rhs(want) && header.amgx.rhs) {
    return open_amgx_rhs(comm, path, header, std::move(stream), piece_bytes);
  }
  if (want == Want::own_rhs) return nullptr;
  if (format == Format::hypre) return open_hypre(comm, path, piece_bytes);
  // A vector's repeated entries are summed as they come, so they must come in one order.
  return open_market(comm, path, header, std::move(stream), piece_bytes, want != Want::vectors);
}

std::vector<fs::path> files_of(const fs::path& path) {
  if (std::error_code absent; is_other(fs::status(path, absent))) return {path};
  if (!is_hypre_stem(path) &&
      tell_format(path, TextStream(path).peek(kTellingBytes)) != Format::hypre) {
    return {path};
  }
  std::vector<fs::path> files;
  for (const HyprePart& part : find_hypre_parts(path)) {
    files.push_back(hypre_part_name(path, static_cast<int>(files.size()), part.named_gz));
  }
  return files;
}

}  // namespace rondo::io
