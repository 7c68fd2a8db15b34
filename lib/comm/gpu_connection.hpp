#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "comm/placement.hpp"
#include "comm/team_core.hpp"

namespace rondo::detail {

/// Gives a new team on GPUs its transport and its loop mode. Each obstacle is learnt by trying, and
/// only if the choice would otherwise fall on that transport.
class GpuConnection {
 public:
  GpuConnection(TeamCore& team, const TeamOptions& options, const Placement& placement,
                std::vector<Location> locations);

  /// Collective.
  void connect();

 private:
  using Transports = std::vector<std::shared_ptr<Transport>>;
  using Make = std::function<std::shared_ptr<Transport>(Worker&)>;

  [[nodiscard]] Choice choice() const;
  /// A started transport for each of the rank's workers. All ranks throw if any start fails.
  Transports start(const Make& make);
  Transports start_peer();
  Transports start_nccl();
  Transports start_mpi();
  void install(const Transports& transports);
  double seconds_a_step(const Transports& transports);
  void describe(const Choice& chosen);

  TeamCore& team_;
  const TeamOptions& options_;
  const Placement& placement_;
  std::vector<Location> locations_;
  Sharing sharing_;
  Obstacles obstacles_;
  /// Why kernels may not wait for each other; empty if they may.
  std::string no_waits_;
};

}  // namespace rondo::detail
