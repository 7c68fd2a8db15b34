#include <unistd.h>

#include <cstdlib>
#include <map>
#include <set>
#include <string>

#include "comm/placement.hpp"
#include "rondo/runtime/buffer.hpp"
#include "rondo/runtime/graph.hpp"
#include "support/catch.hpp"
#include "support/expect.hpp"
#include "support/team.hpp"

using namespace rondo;
using namespace rondo::test;

namespace {

std::set<std::string> environment() {
  std::set<std::string> entries;
  for (char** entry = environ; *entry != nullptr; ++entry) entries.insert(*entry);
  return entries;
}

/// Hides what the test program has set for its own teams.
class BareEnvironment {
 public:
  BareEnvironment() {
    for (const std::string& entry : environment()) {
      const std::string name = entry.substr(0, entry.find('='));
      if (!name.starts_with("NCCL_") && name != "CUDA_MODULE_LOADING" && name != kQueues) continue;
      hidden_[name] = entry.substr(name.size() + 1);
      unsetenv(name.c_str());
    }
  }
  ~BareEnvironment() {
    unsetenv(kQueues);
    for (const auto& [name, value] : hidden_) setenv(name.c_str(), value.c_str(), 1);
  }
  BareEnvironment(const BareEnvironment&) = delete;
  BareEnvironment& operator=(const BareEnvironment&) = delete;

  static constexpr const char* kQueues = "CUDA_DEVICE_MAX_CONNECTIONS";

 private:
  std::map<std::string, std::string> hidden_;
};

}  // namespace

TEST_CASE("a team leaves the environment alone, and its logical devices work", "[environment]") {
  const int devices = gpu_count() + 2;
  const BareEnvironment bare;
  const std::set<std::string> before = environment();
  Team own({.devices = devices});
  REQUIRE_NOTHROW(own.run([](Worker& worker) {
    Buffer<int> x(worker.queue(), std::vector{1});
    worker.comm().all_reduce(x, x);
    EXPECT(worker.queue().read(x)[0] == worker.team_size());
  }));
  CHECK(own.info().transport == TransportKind::mpi);
  if (own.info().backend == Backend::cuda) {
    CHECK(own.info().loop == LoopMode::stream);
    const auto capture_a_sum = [](Worker& worker) {
      Buffer<int> x(worker.queue(), 1);
      (void)capture(worker.queue(), [&](Queue&) { worker.comm().all_reduce(x, x); });
    };
    CHECK(contains(error_of([&] { own.run(capture_a_sum); }), "cannot be captured"));
  }
  for (const TransportKind transport : {TransportKind::peer, TransportKind::nccl}) {
    const std::string refusal =
        error_of([&] { Team({.devices = devices, .transport = transport}); });
    CHECK(contains(refusal, gpu_count() > 0 ? BareEnvironment::kQueues : "needs the cuda backend"));
  }
  CHECK(environment() == before);
}

TEST_CASE("logical devices wait for each other only where that is safe", "[environment]") {
  const BareEnvironment bare;
  const auto obstacle = [](bool lazy) {
    return error_of([&] { detail::check_several_workers(std::vector(2, Device::cuda(0)), lazy); });
  };
  CHECK(contains(obstacle(false), "CUDA_DEVICE_MAX_CONNECTIONS=32"));
  setenv(BareEnvironment::kQueues, "8", 1);
  CHECK(contains(obstacle(false), "CUDA_DEVICE_MAX_CONNECTIONS=32"));
  setenv(BareEnvironment::kQueues, "32", 1);
  CHECK(contains(obstacle(true), "CUDA_MODULE_LOADING=EAGER"));
  CHECK(obstacle(false).empty());
}

TEST_CASE("a process's own GPUs wait for each other only with eager loading", "[environment]") {
  const BareEnvironment bare;
  const auto obstacle = [](const std::vector<Device>& devices, bool lazy) {
    return error_of([&] { detail::check_several_workers(devices, lazy); });
  };
  CHECK(contains(obstacle({Device::cuda(0), Device::cuda(1)}, true), "CUDA_MODULE_LOADING=EAGER"));
  CHECK(obstacle({Device::cuda(0), Device::cuda(1)}, false).empty());
  CHECK(obstacle({Device::cuda(1)}, true).empty());
}
