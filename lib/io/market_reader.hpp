#pragma once

#include <filesystem>
#include <memory>
#include <optional>

#include "io/entries.hpp"
#include "io/market_header.hpp"

namespace rondo::io {

/// Collective. Only worker 0 has a `stream`, where it has read the header. With `in_stretches`,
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
