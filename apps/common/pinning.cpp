#include "pinning.hpp"

#include <hwloc.h>

#include <memory>

#include "comm/host_comm.hpp"
#include "cores.hpp"
#include "runtime/fail.hpp"
#include "runtime/gpu.hpp"

namespace rondo::app {
namespace {

using Bitmap = std::unique_ptr<hwloc_bitmap_s, decltype(&hwloc_bitmap_free)>;

/// With the PCI devices only where there are GPUs, as they take the longest to find. It has all the
/// node's cores, so that ranks in different cgroups number them alike.
hwloc_topology_t topology() {
  static hwloc_topology* const loaded = [] {
    hwloc_topology_t node = nullptr;
    if (hwloc_topology_init(&node) != 0) throw std::bad_alloc();
    hwloc_topology_set_flags(node, HWLOC_TOPOLOGY_FLAG_INCLUDE_DISALLOWED);
    if (gpu_count() > 0) {
      hwloc_topology_set_type_filter(node, HWLOC_OBJ_PCI_DEVICE, HWLOC_TYPE_FILTER_KEEP_IMPORTANT);
    }
    if (hwloc_topology_load(node) != 0) fail(ErrorKind::failure, "hwloc cannot read this node");
    return node;
  }();
  return loaded;
}

Bitmap binding() {
  Bitmap cpus(hwloc_bitmap_alloc(), hwloc_bitmap_free);
  hwloc_get_cpubind(topology(), cpus.get(), HWLOC_CPUBIND_THREAD);
  return cpus;
}

/// Null after the last.
const hwloc_obj* core_at(unsigned k) {
  return hwloc_get_obj_by_depth(topology(),
                                hwloc_get_type_or_below_depth(topology(), HWLOC_OBJ_CORE), k);
}

/// The cores that have any of these hardware threads.
CoreSet cores_of(hwloc_const_cpuset_t cpus) {
  CoreSet cores;
  for (unsigned k = 0; k < cores.size() && core_at(k) != nullptr; ++k) {
    cores[k] = hwloc_bitmap_intersects(core_at(k)->cpuset, cpus) != 0;
  }
  return cores;
}

CoreSet cores_near(Device device) {
  if (!device.is_gpu()) return {};
  const std::string& address = detail::gpu_facts(device.ordinal).pci_address;
  hwloc_obj* const gpu = hwloc_get_pcidev_by_busidstring(topology(), address.c_str());
  return gpu ? cores_of(hwloc_get_non_io_ancestor_obj(topology(), gpu)->cpuset) : CoreSet{};
}

}  // namespace

std::string allowed_cpus() {
  const Bitmap cpus = binding();
  std::string text(hwloc_bitmap_list_snprintf(nullptr, 0, cpus.get()), ' ');
  hwloc_bitmap_list_snprintf(text.data(), text.size() + 1, cpus.get());
  return text;
}

void pin(Worker& worker, int node) {
  const Bitmap cpus = binding();
  std::vector<CoreRequest> requests = host_comm(worker).all_gather(
      CoreRequest{cores_of(cpus.get()), cores_near(worker.device()), node});
  const auto place =
      std::ranges::count(std::span(requests).first(worker.id()), node, &CoreRequest::node);
  std::erase_if(requests, [&](const CoreRequest& request) { return request.node != node; });
  const CoreSet share = assign_cores(requests)[place];
  for (unsigned k = 0; k < share.size() && core_at(k) != nullptr; ++k) {
    if (!share[k]) hwloc_bitmap_andnot(cpus.get(), cpus.get(), core_at(k)->cpuset);
  }
  // A worker with no share, or one that the kernel refuses, stays where it may be.
  if (share.any()) hwloc_set_cpubind(topology(), cpus.get(), HWLOC_CPUBIND_THREAD);
}

}  // namespace rondo::app
