#include "cores.hpp"

#include <random>

#include "support/catch.hpp"

using namespace rondo::app;
using Sets = std::vector<CoreSet>;

namespace {

/// For lists such as "0-3,6", of one digit each.
CoreSet cores(std::string_view list) {
  CoreSet set;
  for (std::size_t at = 0; at < list.size(); at += 2) {
    const char first = at > 0 && list[at - 1] == '-' ? list[at - 2] : list[at];
    for (char core = first; core <= list[at]; ++core) set.set(core - '0');
  }
  return set;
}

Sets sets(std::initializer_list<const char*> lists) {
  Sets all;
  for (const char* list : lists) all.push_back(cores(list));
  return all;
}

/// Each worker's allowed and near cores.
Sets assigned(const std::vector<std::pair<const char*, const char*>>& workers) {
  std::vector<CoreRequest> requests;
  requests.reserve(workers.size());
  for (const auto& [allowed, near] : workers) {
    requests.push_back({cores(allowed), cores(near)});
  }
  return assign_cores(requests);
}

}  // namespace

TEST_CASE("workers get the cores next to their GPUs, within those that they were given") {
  CHECK(assigned({{"0-7", "4-7"}, {"0-7", "4-7"}, {"0-7", "0-3"}, {"0-7", "0-3"}}) ==
        sets({"4,6", "5,7", "0,2", "1,3"}));
  CHECK(assigned({{"2-5", "0-3"}, {"2-5", "4-7"}}) == sets({"2-3", "4-5"}));
  CHECK(assigned({{"0-7", "4-7"}}) == sets({"4-7"}));
}

TEST_CASE("a worker with no core next to its GPU gets another") {
  CHECK(assigned({{"0-3", ""}}) == sets({"0-3"}));
  CHECK(assigned({{"0-1", "4-7"}, {"4-5", "0-3"}}) == sets({"0-1", "4-5"}));
  CHECK(assigned({{"3-5", "0-3"}, {"3-5", "0-3"}}) == sets({"3", "4"}));
  CHECK(assigned({{"0-2", "0"}, {"0-2", "0"}, {"0-2", "1"}}) == sets({"0", "2", "1"}));
}

TEST_CASE("a rank that is bound to one core keeps it") {
  CHECK(assigned({{"0-1", "0"}, {"0", "4-7"}}) == sets({"1", "0"}));
}

TEST_CASE("ranks that share a mask never share a core, and go without only when none is left") {
  std::mt19937 random(7);
  const auto some = [&] { return CoreSet(random() % 0x10000); };
  for (int trial = 0; trial < 200; ++trial) {
    const CoreSet mask = some();
    std::vector<CoreRequest> requests(1 + random() % 12);
    for (CoreRequest& request : requests) request = {mask, some() & some()};
    CoreSet used;
    std::size_t served = 0;
    for (const CoreSet& share : assign_cores(requests)) {
      REQUIRE((share & (used | ~mask)).none());
      used |= share;
      served += share.any() ? 1 : 0;
    }
    REQUIRE(served == std::min(requests.size(), mask.count()));
  }
}
