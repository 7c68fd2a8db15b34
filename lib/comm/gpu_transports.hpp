#pragma once

// The two transports that need CUDA. A build with no toolkit never has a GPU to use them on.

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "comm/placement.hpp"
#include "comm/transport.hpp"

namespace rondo::detail {

/// Why this worker cannot use `peer`; empty if it can try.
std::string peer_obstacle(Device device, std::span<const Location> locations);

/// Collective. It ends with a handshake, and throws if that fails.
std::shared_ptr<Transport> make_peer_transport(HostComm& comm, Queue& queue, const Sharing& sharing,
                                               double timeout);

struct Nccl;

/// Loads NCCL for each of a rank's workers, from one thread, or throws the reason why not.
std::vector<const Nccl*> load_nccl(std::span<const Device> devices, const Sharing& sharing,
                                   SetVariable set_variable);
std::string nccl_version(const Nccl& nccl);

/// Collective. `local` are the devices of this rank.
std::shared_ptr<Transport> make_nccl_transport(HostComm& comm, Queue& queue, const Nccl& nccl,
                                               std::span<const Device> local);

}  // namespace rondo::detail
