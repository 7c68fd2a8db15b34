#pragma once

#include <filesystem>
#include <memory>

#include "io/entries.hpp"

namespace rondo::io {

/// Collective: `open_source` for PETSc's binary format.
std::unique_ptr<EntrySource> open_petsc(HostComm& comm, const std::filesystem::path& path,
                                        Want want, std::size_t piece_bytes);

}  // namespace rondo::io
