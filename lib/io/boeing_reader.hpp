#pragma once

#include <filesystem>
#include <memory>

#include "io/entries.hpp"

namespace rondo::io {

/// Collective: `open_source` for Harwell-Boeing and Rutherford-Boeing files.
std::unique_ptr<EntrySource> open_boeing(HostComm& comm, const std::filesystem::path& path,
                                         Want want, std::size_t piece_bytes);

}  // namespace rondo::io
