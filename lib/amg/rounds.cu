#include "amg/rounds.hpp"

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

}  // namespace

void run_rounds(Worker& worker, int fewest, const std::function<void(std::int64_t*)>& round) {
  constexpr int kRoundsBetweenLooks = 3;
  Queue& queue = worker.queue();
  Buffer<std::int64_t> flag(queue, 1);
  const auto go_on = [&](int rounds) {
    single(queue, SetFlag{flag.data(), 0});
    for (int k = 1; k <= rounds; ++k) round(k == rounds ? flag.data() : nullptr);
    into_scratch(queue, [&] { worker.comm().all_reduce(flag, flag, Max{}); });
  };
  // A worker alone has so few launches that a graph would not repay its making.
  if (worker.team_size() == 1) {
    go_on(fewest);
    while (read_count(queue, flag.data()) != 0) go_on(kRoundsBetweenLooks);
    return;
  }
  single(queue, SetFlag{flag.data(), 1});
  Loop loop(queue, IsSet{flag.data()}, [&](Queue&) { go_on(kRoundsBetweenLooks); },
            {worker.loop_options().mode});
  prepare_in_step(worker, [&] { loop.prepare(queue); });
  in_step(worker, [&] { loop.run(queue); });
}

}  // namespace rondo::detail
