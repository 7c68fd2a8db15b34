#pragma once

#include <filesystem>
#include <string>

#include "comm/host_comm.hpp"

namespace rondo::app {

/// Collective. The length and CRC-32 of an input's files, as "BYTES:CRC". Each worker reads a part.
std::string fingerprint(HostComm& host, const std::filesystem::path& path);

}  // namespace rondo::app
