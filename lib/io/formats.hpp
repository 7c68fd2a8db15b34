#pragma once

#include <filesystem>
#include <memory>

#include "io/entries.hpp"
#include "io/market_header.hpp"

namespace rondo::io {

/// Collective: what `want` asks for in a file of any format; null if that is a right-hand side and
/// there is none. In a round, each worker reads about `piece_bytes`.
std::unique_ptr<EntrySource> open_source(HostComm& comm, const std::filesystem::path& path,
                                         Want want, std::size_t piece_bytes = 1 << 20);

// It calls one of these, which are collective too.

std::unique_ptr<EntrySource> open_petsc(HostComm& comm, const std::filesystem::path& path,
                                        Want want, std::size_t piece_bytes);

/// Harwell-Boeing and Rutherford-Boeing files.
std::unique_ptr<EntrySource> open_boeing(HostComm& comm, const std::filesystem::path& path,
                                         Want want, std::size_t piece_bytes);

/// The matrix or vector in the parts of a hypre IJ file.
std::unique_ptr<EntrySource> open_hypre(HostComm& comm, const std::filesystem::path& path,
                                        std::size_t piece_bytes);

/// Only worker 0 has a `stream`, where it has read the header. With `in_stretches`,
/// each worker reads one stretch of the file where it can: in a sorted file, nearly its own rows.
/// Else the entries come in the file's order, by rounds and within a round by workers.
std::unique_ptr<EntrySource> open_market(HostComm& comm, const std::filesystem::path& path,
                                         const MarketHeader& header,
                                         std::optional<TextStream> stream, std::size_t piece_bytes,
                                         bool in_stretches);

/// The row and column of an array's entry number `ordinal`, all counted from 0. An array runs down
/// its columns: from the diagonal if symmetric, and from below it if skew-symmetric.
Entry array_position(const Shape& shape, std::int64_t ordinal);

}  // namespace rondo::io
