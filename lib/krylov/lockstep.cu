#include "krylov/lockstep.hpp"

#include <algorithm>

#include "rondo/runtime/loop.hpp"
#include "runtime/wait.hpp"

namespace rondo::detail {
namespace {

struct IsAnySet {
  const int* flags[kMostColumns] = {};

  RONDO_HD bool operator()() const {
    bool any = false;
    for (const int* flag : flags) any |= flag != nullptr && *flag != 0;
    return any;
  }
};

}  // namespace

Lockstep::Lockstep(const Problem& problem, OptionTree& tree, const Equations& equations,
                   const Iteration& single, int columns)
    : worker_(problem.a.worker()),
      mode_(single.loop()),
      block_a_(*problem.a.matrix(), columns),
      block_m_(single.preconditioner().for_columns(columns)),
      a_(problem.a, block_a_),
      m_(single.preconditioner(), *block_m_),
      all_reduce_(worker_, CollectiveJoint::Kind::all_reduce),
      all_gather_(worker_, CollectiveJoint::Kind::all_gather) {
  while (size() < columns) add_column(problem, tree, equations);
  reserve_messages();
  record();
}

Lockstep::~Lockstep() = default;

void Lockstep::add_column(const Problem& problem, OptionTree& tree, Equations equations) {
  const ProductGhosts ghosts{problem.a.matrix(), block_a_.ghosts_of(size()), block_a_.width()};
  Column& column =
      columns_.emplace_back(Column{SumWorkspace(worker_, problem.sums.reproducible())});
  if (equations.left != nullptr)
    equations.left = &column.left.emplace(column.sums, *equations.left);
  if (equations.declared != nullptr)
    equations.declared = &column.declared.emplace(column.sums, *equations.declared);
  column.a = a_.for_column();
  column.a->reserve_result();
  column.iteration = std::make_unique<Iteration>(Problem{*column.a, column.sums}, tree, equations,
                                                 mode_, m_.for_column(), ghosts);
}

Tape Lockstep::tape(const std::function<void()>& work) {
  return {worker_.queue(), {all_reduce_, all_gather_}, work};
}

void Lockstep::play(const std::function<void(Iteration&, int)>& work) {
  std::vector<Tape> tapes;
  tapes.reserve(size());
  for (int k = 0; k < size(); ++k) tapes.push_back(tape([&] { work(column(k), k); }));
  Tape::play(worker_.queue(), tapes);
}

void Lockstep::reserve_messages() {
  Iteration& one = column(0);
  const Tape all = tape([&] {
    one.enqueue_start({});
    one.begin_pass();
    one.method_->step();
    one.end_pass();
  });
  for (CollectiveJoint* joint : {&all_reduce_, &all_gather_})
    joint->reserve(size() * all.most_bytes(*joint));
}

void Lockstep::record() {
  Queue& queue = worker_.queue();
  IsAnySet running;
  IsAnySet going;
  for (int k = 0; k < size(); ++k) {
    running.flags[k] = &column(k).system_.pass->running;
    going.flags[k] = &column(k).verdict_.data()->going;
  }
  const auto trip = [this, running](Queue& on) {
    play([&](Iteration& one, int k) {
      only_if(on, running.flags[k], [&] { one.method_->step(); });
    });
  };
  const bool one_graph = mode_ == LoopMode::while_node;
  steps_ = std::make_unique<Loop>(queue, running, trip, LoopOptions{mode_});
  passes_ = std::make_unique<Loop>(
      queue, going, [this](Queue&) { enqueue_pass(); },
      LoopOptions{one_graph ? mode_ : LoopMode::stream});

  worker_.barrier();  // Recording may connect NCCL, which waits for all.
  if (one_graph) {
    graph_.update(capture(queue, [this](Queue&) { enqueue_solve(); }));
  } else {
    steps_->prepare(queue);
  }
  worker_.barrier();
}

void Lockstep::enqueue_pass() {
  Queue& queue = worker_.queue();
  const auto while_going = [&](void (Iteration::*half)()) {
    play([&](Iteration& one, int) {
      only_if(queue, &one.verdict_.data()->going, [&] { (one.*half)(); });
    });
  };
  while_going(&Iteration::begin_pass);
  steps_->run(queue);
  while_going(&Iteration::end_pass);
}

void Lockstep::enqueue_solve() {
  passes_->run(worker_.queue());
  play([](Iteration& one, int) { one.enqueue_store(); });
}

void Lockstep::run(const std::vector<std::optional<Request>>& requests, Progress* progress) {
  Queue& queue = worker_.queue();
  const auto relay = [&] {
    for (Column& one : columns_) one.iteration->relay(progress);
  };
  play([&](Iteration& one, int k) {
    if (requests[k]) return one.enqueue_start(one.monitored(*requests[k], progress));
    queue.zero(one.verdict_);
    only_if(queue, &one.verdict_.data()->going, [&] { one.enqueue_start({}); });
  });
  const Watch news([&](std::string_view, double) { relay(); });
  graph_.empty() ? enqueue_solve() : graph_.launch(queue);
  queue.synchronize();
}

std::vector<Outcome> Lockstep::solve(std::span<const Request> requests, Progress* progress) {
  std::vector<std::optional<Request>> open(requests.begin(), requests.end());
  std::vector<Outcome> outcomes(requests.size());
  open.resize(size());
  while (std::ranges::any_of(open, [](const auto& request) { return request.has_value(); })) {
    run(open, progress);
    for (int k = 0; k < size(); ++k) {
      std::optional<Request>& request = open[k];
      if (!request) continue;
      outcomes[k] = column(k).outcome_[0];
      outcomes[k].guess_is_refused ? column(k).refuse_guess(*request) : request.reset();
    }
  }
  // A second run has stored nothing of worth for the columns that sat it out.
  for (int k = 0; k < std::ssize(outcomes); ++k) column(k).outcome_[0] = outcomes[k];
  return outcomes;
}

}  // namespace rondo::detail
