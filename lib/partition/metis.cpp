#include <metis.h>
#include <unistd.h>

#include <limits>

#include "partition/partitioners.hpp"
#include "runtime/fail.hpp"

namespace rondo::partition {

bool metis_can_hold(std::int64_t size) {
  constexpr std::int64_t kBytesEach = 16 * sizeof(idx_t);  // The graph, and its coarser copies.
  return size < std::numeric_limits<idx_t>::max() / 2 &&
         size < sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE) / kBytesEach;
}

std::vector<int> divide_by_metis(NodeGraph graph, int parts) {
  Adjacency<idx_t> whole(std::move(graph));
  auto nodes = static_cast<idx_t>(whole.weights.size());
  idx_t constraints = 1;
  idx_t count = parts;
  idx_t cut = 0;
  const int status = METIS_PartGraphKway(
      &nodes, &constraints, whole.offsets.data(), whole.neighbours.data(), whole.weights.data(),
      nullptr, nullptr, &count, nullptr, nullptr, nullptr, &cut, whole.parts.data());
  if (status == METIS_ERROR_MEMORY) {
    fail(ErrorKind::out_of_memory, "METIS ran out of memory for a graph of {} nodes", nodes);
  }
  if (status != METIS_OK) fail(ErrorKind::failure, "METIS failed with the code {}", status);
  return {whole.parts.begin(), whole.parts.end()};
}

}  // namespace rondo::partition
