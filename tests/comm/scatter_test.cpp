#include "comm/scatter.hpp"

#include <array>
#include <chrono>
#include <numeric>
#include <thread>

#include "comm/host_comm.hpp"
#include "support/catch.hpp"
#include "support/expect.hpp"
#include "support/team.hpp"

namespace rondo::test {
namespace {

using namespace detail;
using Item = std::int64_t;
using Counts = std::function<std::int64_t(int from, int to)>;

/// Entry i of array `which` on a worker, in a given round.
Item item_of(int worker, int which, std::int64_t i, int round) {
  return ((i * 64 + worker) * 2 + which) * 0x100000001 + round;
}

/// Two arrays, whose items are picked and placed in reverse order.
class Trade {
 public:
  Trade(Worker& worker, Counts counts)
      : worker_(worker), counts_(std::move(counts)), scatter_(worker) {
    std::map<int, std::int64_t> sent;
    for (int to = 0; to < worker.team_size(); ++to) sent[to] = count(worker.id(), to);
    scatter_ = Scatter::sending(worker, sent);
    picks_ = backwards(scatter_.sent());
    places_ = backwards(scatter_.received());
    for (int which = 0; which < 2; ++which) {
      from_[which] = Buffer<Item>(worker.queue(), scatter_.sent());
      to_[which] = Buffer<Item>(worker.queue(), scatter_.received());
    }
    cargo_ = Cargo::of(from_[0].data(), to_[0].data()).with(from_[1].data(), to_[1].data());
    cargo_.picks = picks_.data();
    cargo_.places = places_.data();
    staging_ = scatter_.staging_for(cargo_);
  }

  void fill(int round) {
    for (int which = 0; which < 2; ++which) {
      std::vector<Item> items(scatter_.sent());
      for (std::int64_t i = 0; Item & item : items) item = item_of(worker_.id(), which, i++, round);
      worker_.queue().copy(from_[which], items);
    }
    worker_.queue().synchronize();
  }

  void enqueue(const Overlap& overlap = {}) { scatter_.enqueue(cargo_, staging_.data(), overlap); }

  void expect(int round) {
    for (int which = 0; which < 2; ++which) {
      const std::vector<Item> items = worker_.queue().read(to_[which]);
      auto item = items.rbegin();
      for (int from = 0; from < worker_.team_size(); ++from) {
        std::int64_t left = 0;  // Of the sender's items, from those for this worker on.
        for (int to = worker_.id(); to < worker_.team_size(); ++to) left += count(from, to);
        for (std::int64_t k = 0; k < count(from, worker_.id()); ++k) {
          EXPECT(*item++ == item_of(from, which, left - 1 - k, round));
        }
      }
      EXPECT(item == items.rend());
    }
  }

 private:
  [[nodiscard]] std::int64_t count(int from, int to) const {
    return from == to ? 0 : counts_(from, to);
  }
  [[nodiscard]] Buffer<std::int32_t> backwards(std::int64_t size) const {
    std::vector<std::int32_t> order(size);
    std::iota(order.rbegin(), order.rend(), 0);
    return {worker_.queue(), order};
  }

  Worker& worker_;
  Counts counts_;
  Scatter scatter_;
  Buffer<std::int32_t> picks_, places_;
  std::array<Buffer<Item>, 2> from_, to_;
  Cargo cargo_{};
  Buffer<std::uint32_t> staging_;
};

}  // namespace

// The longest takes several rounds of a mailbox's channels one way, and one the other way.
TEST_CASE("a scatter picks and places two arrays, whole or around other work", "[scatter]") {
  const std::int64_t longest = GENERATE(0, 1, 9, 2049, 100003);
  REQUIRE_NOTHROW(team().run([&](Worker& worker) {
    Trade trade(worker, [&](int from, int to) { return longest / (from < to ? to : 700); });
    for (int round = 0; round < 3; ++round) {
      trade.fill(round);
      bool has_worked = false;
      Overlap overlap;
      if (round == 1) overlap.meanwhile = [&](Queue&) { has_worked = true; };
      in_step(worker, [&] { trade.enqueue(overlap); });
      EXPECT(has_worked == (round == 1));
      trade.expect(round);
    }
  }));
}

TEST_CASE("a sender cannot overrun a slow receiver that sends nothing back", "[scatter]") {
  REQUIRE_NOTHROW(team().run([](Worker& worker) {
    std::vector<Trade> trades;
    trades.reserve(5);
    for (int round = 0; round < 5; ++round) {
      trades.emplace_back(worker, [](int from, int to) { return to == from + 1 ? 300 : 0; });
      trades.back().fill(round);
    }
    in_step(worker, [&] {
      std::this_thread::sleep_for(std::chrono::milliseconds(worker.id() % 2 * 30));
      for (Trade& trade : trades) trade.enqueue();
    });
    for (int round = 0; round < 5; ++round) trades[round].expect(round);
  }));
}

TEST_CASE("a worker alone meets nobody", "[scatter]") {
  REQUIRE_NOTHROW(team().run([](Worker& worker) {
    Worker& one = alone(worker);
    EXPECT(one.team_size() == 1 && one.id() == 0 && &one.queue() == &worker.queue());
    for (int k = 0; k < worker.id(); ++k) {
      one.barrier();
      EXPECT(host_comm(one).all_reduce(k, Operation::plus) == k);
      EXPECT(host_comm(one).all_gather(k) == std::vector{k});
    }
  }));
}

}  // namespace rondo::test
