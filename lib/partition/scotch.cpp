#include <limits>
#include <memory>
#include <thread>

#include "partition/partitioners.hpp"
#include "runtime/background.hpp"
#include "runtime/fail.hpp"

#ifdef RONDO_WITH_PTSCOTCH
#include <ptscotch.h>

namespace rondo::partition {
namespace {

void check_scotch(int status) {
  if (status != 0) fail(ErrorKind::failure, "PT-Scotch failed, and has said why on standard error");
}

/// Initialises one of Scotch's objects, which lasts as long as the result.
template <class T, class... Args>
auto begin_life(T& object, int (*init)(T*, Args...), void (*exit)(T*), Args... args) {
  check_scotch(init(&object, args...));
  return std::unique_ptr<T, void (*)(T*)>(&object, exit);
}

std::vector<int> call_scotch(MPI_Comm ranks, int size, NodeGraph graph, int parts) {
  constexpr double kImbalance = 0.03;  // As METIS allows.
  Adjacency<SCOTCH_Num> mine(std::move(graph));
  const auto nodes = static_cast<SCOTCH_Num>(mine.weights.size());
  const SCOTCH_Num edges = mine.offsets.back();

  // Threads of its own would call MPI, and the program has not asked for that.
  SCOTCH_Context context;
  const auto context_life = begin_life(context, SCOTCH_contextInit, SCOTCH_contextExit);
  check_scotch(SCOTCH_contextThreadSpawn(&context, 1, nullptr));
  SCOTCH_randomReset();

  SCOTCH_Dgraph source;
  const auto source_life = begin_life(source, SCOTCH_dgraphInit, SCOTCH_dgraphExit, ranks);
  check_scotch(SCOTCH_dgraphBuild(&source, 0, nodes, nodes, mine.offsets.data(), nullptr,
                                  mine.weights.data(), nullptr, edges, edges,
                                  mine.neighbours.data(), nullptr, nullptr));
  SCOTCH_Dgraph bound;
  const auto bound_life = begin_life(bound, SCOTCH_dgraphInit, SCOTCH_dgraphExit, ranks);
  check_scotch(SCOTCH_contextBindDgraph(&context, &source, &bound));

  SCOTCH_Strat strategy;
  const auto strategy_life = begin_life(strategy, SCOTCH_stratInit, SCOTCH_stratExit);
  check_scotch(
      SCOTCH_stratDgraphMapBuild(&strategy, SCOTCH_STRATSCALABILITY, size, parts, kImbalance));
  check_scotch(SCOTCH_dgraphPart(&bound, parts, &strategy, mine.parts.data()));
  return {mine.parts.begin(), mine.parts.end()};
}

}  // namespace

bool scotch_can_hold(std::int64_t size) {
  return size < std::numeric_limits<SCOTCH_Num>::max() / 2;
}

std::vector<int> divide_by_scotch(MPI_Comm ranks, NodeGraph graph, int parts) {
  detail::MpiLink link(ranks);
  auto call = [comm = link.handle(), size = link.size(), graph = std::move(graph),
               parts]() mutable { return call_scotch(comm, size, std::move(graph), parts); };
  int level = MPI_THREAD_SINGLE;
  MPI_Query_thread(&level);
  if (level < MPI_THREAD_MULTIPLE) {
    // It calls MPI, so it cannot run in the background. The rank's other workers must not take it
    // for a hang.
    const std::jthread alive([](const std::stop_token& stop) {
      for (; !stop.stop_requested(); detail::note_step())
        std::this_thread::sleep_for(std::chrono::milliseconds(10));
    });
    return call();
  }
  try {
    return detail::run_in_background(detail::kReading, std::move(call));
  } catch (...) {
    link.never_free();
    scotch_was_left_running = true;
    throw;
  }
}

}  // namespace rondo::partition

#else

namespace rondo::partition {

bool scotch_can_hold(std::int64_t) { return false; }

// NOLINTNEXTLINE(performance-unnecessary-value-param)
std::vector<int> divide_by_scotch(MPI_Comm, NodeGraph, int) {
  fail(ErrorKind::unavailable, "this build has no PT-Scotch");
}

}  // namespace rondo::partition
#endif
