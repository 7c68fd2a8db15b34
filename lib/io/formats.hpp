#pragma once

#include <filesystem>
#include <memory>

#include "io/entries.hpp"

namespace rondo::io {

/// Collective: what `want` asks for in a file of any format; null if that is a right-hand side and
/// there is none. In a round, each worker reads about `piece_bytes`.
std::unique_ptr<EntrySource> open_source(HostComm& comm, const std::filesystem::path& path,
                                         Want want, std::size_t piece_bytes = 1 << 20);

}  // namespace rondo::io
