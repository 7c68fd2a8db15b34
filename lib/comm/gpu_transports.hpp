#pragma once

// The transports that need CUDA. A build with no toolkit never has a GPU to use them on. Each is of
// use once its `start` has succeeded.

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "comm/device_waits.hpp"
#include "comm/placement.hpp"
#include "comm/transport.hpp"

namespace rondo::detail {

/// Owns the mailboxes of a rank's workers, and frees them together.
class RankMailboxes;
std::shared_ptr<RankMailboxes> make_rank_mailboxes();

/// For the island of `waits`, whose workers it counts from 0. The whole team makes one and starts
/// it, whatever its islands.
std::shared_ptr<Transport> make_peer_transport(HostComm& host, std::shared_ptr<DeviceWaits> waits,
                                               std::shared_ptr<RankMailboxes> mailboxes,
                                               const Sharing& sharing);

/// `island` is a started peer transport on the same `waits`, or null for an island of one. Unless
/// kernels `may_wait`, and then do in its handshake, it cannot be captured.
std::shared_ptr<Transport> make_relay_transport(HostComm& host, Queue& queue,
                                                std::shared_ptr<DeviceWaits> waits,
                                                std::shared_ptr<Transport> island, bool may_wait);

struct Nccl;

/// Loads NCCL for each of a rank's workers, from one thread, or throws the reason why not.
std::vector<const Nccl*> load_nccl(std::span<const Device> devices, const Sharing& sharing,
                                   SetVariable set_variable);
std::string nccl_version(const Nccl& nccl);

/// `local` are the devices of this rank, and `timeout` is the team's.
std::shared_ptr<Transport> make_nccl_transport(HostComm& host, Queue& queue, const Nccl& nccl,
                                               std::span<const Device> local, double timeout);

}  // namespace rondo::detail
