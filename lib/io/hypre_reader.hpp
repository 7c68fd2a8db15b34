#pragma once

#include <filesystem>
#include <memory>

#include "io/entries.hpp"

namespace rondo::io {

/// Collective: the matrix or vector in the parts of a hypre IJ file.
std::unique_ptr<EntrySource> open_hypre(HostComm& comm, const std::filesystem::path& path,
                                        std::size_t piece_bytes);

}  // namespace rondo::io
