#include "comm/gpu_transports.hpp"
#include "rondo/runtime/error.hpp"

namespace rondo::detail {

std::string peer_obstacle(Device, std::span<const Location>) { return why_no_gpu(); }

std::shared_ptr<Transport> make_peer_transport(HostComm&, Queue&, const Sharing&, double) {
  throw Error(ErrorKind::unavailable, why_no_gpu());
}

std::vector<const Nccl*> load_nccl(std::span<const Device>, const Sharing&, SetVariable) {
  throw Error(ErrorKind::unavailable, why_no_gpu());
}

std::string nccl_version(const Nccl&) { return {}; }

std::shared_ptr<Transport> make_nccl_transport(HostComm&, Queue&, const Nccl&,
                                               std::span<const Device>) {
  throw Error(ErrorKind::unavailable, why_no_gpu());
}

}  // namespace rondo::detail
