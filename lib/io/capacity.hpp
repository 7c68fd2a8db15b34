#pragma once

#include <string_view>

#include "comm/host_comm.hpp"

namespace rondo::io {

/// Collective. Refuses the header at `origin` if the job's nodes together have under `bytes` of
/// memory. The count is a double, as a header's products may overflow any integer.
void require_memory(HostComm& comm, double bytes, std::string_view origin);

}  // namespace rondo::io
