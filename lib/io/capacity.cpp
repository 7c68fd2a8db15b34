#include "io/capacity.hpp"

#include <sys/utsname.h>
#include <unistd.h>

#include <map>

#include "runtime/fail.hpp"

namespace rondo::io {

void require_memory(HostComm& comm, double bytes, std::string_view origin) {
  struct Node {
    std::size_t name_hash;
    double memory;
  };
  utsname system{};
  uname(&system);
  const Node here{std::hash<std::string_view>{}(system.nodename),
                  static_cast<double>(sysconf(_SC_PHYS_PAGES)) * sysconf(_SC_PAGESIZE)};

  std::map<std::size_t, double> nodes;
  for (const Node& node : comm.all_gather(here)) nodes[node.name_hash] = node.memory;
  double memory = 0;
  for (const auto& node : nodes) memory += node.second;
  if (bytes > memory) {
    reject(
        "{}: these sizes need {:.3g} GB of memory, and the job's nodes have {:.3g} GB; "
        "correct the sizes, or use more nodes",
        origin, bytes / 1e9, memory / 1e9);
  }
}

}  // namespace rondo::io
