#pragma once

#include <string>

#include "../settings.hpp"
#include "comm/host_comm.hpp"

namespace rondo::app {

/// Collective. The text of `job.json`: the format's version, and all that decides the job's
/// answers. Inputs count by their content. The machine and the outputs do not count.
std::string identity_of(HostComm& host, const Job& job);

/// What differs first between `identity` and `stored`, the text of `file`; empty if nothing does.
/// Throws if that is damaged, or of another version.
std::string difference_of_jobs(const std::string& stored, const Path& file,
                               const std::string& identity);

}  // namespace rondo::app
