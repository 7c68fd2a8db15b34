#include "runtime/host_memory.hpp"

#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <filesystem>
#include <fstream>
#include <optional>
#include <string>

namespace rondo::detail {
namespace {

/// The number that follows the word `key` in a file, or with no key begins it.
std::optional<double> number_in(const std::filesystem::path& path, std::string_view key = {}) {
  std::ifstream file(path);
  for (std::string word; word != key && file >> word;) continue;
  double number = 0;
  return file >> number ? std::optional(number) : std::nullopt;
}

void bound(HostMemory& memory, double limit, double used) {
  memory = {std::min(memory.limit, limit), std::min(memory.available, limit - used)};
}

struct ControlFiles {
  const char *root, *limit, *usage, *active_cache, *inactive_cache;
};
constexpr ControlFiles kVersion1{"/sys/fs/cgroup/memory", "memory.limit_in_bytes",
                                 "memory.usage_in_bytes", "total_active_file",
                                 "total_inactive_file"};
constexpr ControlFiles kVersion2{"/sys/fs/cgroup", "memory.max", "memory.current", "active_file",
                                 "inactive_file"};

/// The limits of all the groups above one hold too.
void bound_by_group(HostMemory& memory, const ControlFiles& files, std::filesystem::path group) {
  for (;; group = group.parent_path()) {
    const std::filesystem::path folder = files.root / group;
    if (const double limit = number_in(folder / files.limit).value_or(INFINITY);
        limit < memory.limit) {
      const auto stat = [&](const char* key) {
        return number_in(folder / "memory.stat", key).value_or(0);
      };
      bound(memory, limit,
            number_in(folder / files.usage).value_or(0) - stat(files.active_cache) -
                stat(files.inactive_cache));
    }
    if (group.empty()) return;
  }
}

}  // namespace

HostMemory host_memory() {
  constexpr double kKibibyte = 1024;
  const double machine =
      static_cast<double>(sysconf(_SC_PHYS_PAGES)) * static_cast<double>(sysconf(_SC_PAGESIZE));
  const double unused = kKibibyte * number_in("/proc/meminfo", "MemAvailable:").value_or(INFINITY);
  HostMemory memory{machine, std::min(machine, unused)};

  std::ifstream groups("/proc/self/cgroup");
  for (std::string line; std::getline(groups, line);) {
    const std::string group = line.substr(line.find(":/") + 2);
    if (line.starts_with("0::")) bound_by_group(memory, kVersion2, group);
    if (line.find(":memory:") != std::string::npos) bound_by_group(memory, kVersion1, group);
  }
  for (const auto& [resource, key] : {std::pair(RLIMIT_AS, "VmSize:"), {RLIMIT_DATA, "VmData:"}}) {
    rlimit limit{};
    if (getrlimit(resource, &limit) != 0 || limit.rlim_cur == RLIM_INFINITY) continue;
    bound(memory, static_cast<double>(limit.rlim_cur),
          kKibibyte * number_in("/proc/self/status", key).value_or(0));
  }
  return memory;
}

}  // namespace rondo::detail
