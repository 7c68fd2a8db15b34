#include "comm/gpu_transports.hpp"
#include "rondo/runtime/error.hpp"

namespace rondo::detail {
namespace {
[[noreturn]] void no_transport() { throw Error(ErrorKind::unavailable, why_no_gpu()); }
}  // namespace

// NOLINTBEGIN(performance-unnecessary-value-param)
std::shared_ptr<RankMailboxes> make_rank_mailboxes() { no_transport(); }

std::shared_ptr<Transport> make_peer_transport(HostComm&, std::shared_ptr<DeviceWaits>,
                                               std::shared_ptr<RankMailboxes>, const Sharing&) {
  no_transport();
}

std::shared_ptr<Transport> make_relay_transport(HostComm&, Queue&, std::shared_ptr<DeviceWaits>,
                                                std::shared_ptr<Transport>, bool) {
  no_transport();
}
// NOLINTEND(performance-unnecessary-value-param)

std::vector<const Nccl*> load_nccl(std::span<const Device>, const Sharing&, SetVariable) {
  no_transport();
}

std::string nccl_version(const Nccl&) { no_transport(); }

std::shared_ptr<Transport> make_nccl_transport(HostComm&, Queue&, const Nccl&,
                                               std::span<const Device>, double) {
  no_transport();
}

}  // namespace rondo::detail
