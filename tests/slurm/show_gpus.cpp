// Prints the GPUs that each rank would take, as "rank node GPU...", if its node had two. The ranks,
// their nodes and CUDA_VISIBLE_DEVICES are the launcher's own; only CUDA is left out.

#include <fmt/format.h>

#include <cstdlib>
#include <sstream>

#include "comm/host_comm.hpp"
#include "comm/placement.hpp"

using namespace rondo::detail;

int main() try {
  start_mpi();
  const char* const variable = std::getenv("CUDA_VISIBLE_DEVICES");
  const std::string list = variable != nullptr ? variable : "0,1";
  std::vector<std::string> visible;
  std::istringstream in(list);
  for (std::string gpu; std::getline(in, gpu, ',');) visible.push_back(gpu);

  const int node = place_workers(MPI_COMM_WORLD, {.backend = rondo::Backend::host}).node;
  WorkerPool(MPI_COMM_WORLD, 1).run([&](HostComm& comm) {
    const auto ranks = comm.all_gather(
        RankFacts{node, static_cast<int>(visible.size()), std::hash<std::string>{}(list)});
    std::string line = fmt::format("{} {}", comm.id(), node);
    for (const int ordinal : share_out_gpus(ranks, comm.id(), 0)) line += " " + visible[ordinal];
    fmt::print("{}\n", line);
  });
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
