#include "sparse/rounds.hpp"

#include "comm/scatter.hpp"
#include "rondo/runtime/loop.hpp"
#include "runtime/scan.hpp"

namespace rondo::detail {
namespace {

struct SetFlag {
  std::int64_t* flag;
  std::int64_t value;
  RONDO_HD void operator()() const { *flag = value; }
};

struct IsSet {
  const std::int64_t* flag;
  RONDO_HD bool operator()() const { return *flag != 0; }
};

/// The flag tells of the last of them.
void enqueue_rounds(Queue& queue, int count, const Round& round, std::int64_t* flag) {
  single(queue, SetFlag{flag, 0});
  for (int k = 1; k <= count; ++k) round(k == count ? flag : nullptr);
}

}  // namespace

void run_local_rounds(Queue& queue, int fewest, int between_looks, const Round& round) {
  Buffer<std::int64_t> flag(queue, 1);
  enqueue_rounds(queue, fewest, round, flag.data());
  while (read_count(queue, flag.data()) != 0)
    enqueue_rounds(queue, between_looks, round, flag.data());
}

void run_rounds(Worker& worker, int fewest, const Round& round) {
  constexpr int kRoundsBetweenLooks = 3;
  Queue& queue = worker.queue();
  // A worker alone has so few launches that a graph would not repay its making.
  if (worker.team_size() == 1) return run_local_rounds(queue, fewest, kRoundsBetweenLooks, round);
  Buffer<std::int64_t> flag(queue, 1);
  const auto go_on = [&](Queue&) {
    enqueue_rounds(queue, kRoundsBetweenLooks, round, flag.data());
    into_scratch(queue, [&] { worker.comm().all_reduce(flag, flag, Max{}); });
  };
  single(queue, SetFlag{flag.data(), 1});
  Loop loop(queue, IsSet{flag.data()}, go_on, {worker.loop_options().mode});
  prepare_in_step(worker, [&] { loop.prepare(queue); });
  in_step(worker, [&] { loop.run(queue); });
}

}  // namespace rondo::detail
