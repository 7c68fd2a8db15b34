// A round: every solution anneals from the leader, each worker's best descends, and the best of
// those is the next leader, even if it is worse than the last.

#include <rondo/runtime.hpp>
#include <string>

#include "search/descent.hpp"
#include "search/population.hpp"
#include "search/schedule.hpp"
#include "search/search.hpp"

namespace rondo::route {
namespace {

/// Nearly a warp for each of an H100's 528 schedulers. More would take steps from each solution.
constexpr int kGpuPopulation = 512;
/// The empty routes that a round may fill.
constexpr int kSpareRoutes = 2;

/// Ordered by urgency.
enum class Ending : std::int64_t { not_yet, limit, signal };

/// A worker's bid to lead the next round.
struct Bid {
  std::int64_t cost;
  std::int64_t worker;
  Ending ending;
};

/// The argmin. It also keeps any wish to end, so that all workers leave after the same round.
struct Cheaper {
  RONDO_HD Bid operator()(const Bid& a, const Bid& b) const {
    Bid best = b.cost < a.cost || (b.cost == a.cost && b.worker < a.worker) ? b : a;
    best.ending = a.ending < b.ending ? b.ending : a.ending;
    return best;
  }
};

struct OwnBid {
  const Descent::State* state;
  int worker;
  Ending ending;
  RONDO_HD Bid operator()(std::int64_t) const { return {state->cost, worker, ending}; }
};

std::vector<int> join_routes(const Routes& routes, std::size_t length) {
  std::vector<int> tour;
  for (const auto& route : routes) {
    tour.push_back(0);
    tour.insert(tour.end(), route.begin(), route.end());
  }
  tour.resize(length);
  return tour;
}

Routes split_tour(const std::vector<int>& tour) {
  Routes routes;
  for (std::size_t i = 1; i < tour.size(); ++i) {
    if (tour[i] == 0) continue;
    if (tour[i - 1] == 0 || routes.empty()) routes.emplace_back();
    routes.back().push_back(tour[i]);
  }
  return routes;
}

template <class Chain>
class Search {
 public:
  Search(Worker& worker, const Instance& instance, const Start& start, int population)
      : worker_(worker),
        queue_(worker.queue()),
        instance_(instance),
        demands_(queue_, instance.demands),
        distances_(queue_, instance.distances),
        neighbours_(queue_, start.neighbours),
        problem_{instance.nodes,  instance.capacity, start.width,
                 demands_.data(), distances_.data(), neighbours_.data()},
        population_(queue_, problem_, population),
        descent_(worker, problem_),
        workspace_(worker),
        winner_(queue_, 1),
        leader_(start.routes),
        leader_cost_(instance.cost(leader_)),
        outcome_{.routes = leader_, .cost = leader_cost_, .population = population} {}

  Outcome run(const SearchOptions& options, const SearchHooks& world) {
    const Random random = Random(options.seed).branch(worker_.id());
    Schedule schedule(instance_, leader_, options, Chain::kStepsPerRound, world.seconds());
    for (Ending ending = Ending::not_yet; ending == Ending::not_yet;) {
      fit_leader();
      const double began = world.seconds();
      anneal({routes_, leader_cost_, schedule.temperature(), schedule.steps(),
              random.branch(outcome_.rounds++)});
      const double annealed = world.seconds();
      const std::int64_t moves = descend(schedule.moves());
      const double descended = world.seconds();
      outcome_.annealing_seconds += annealed - began;
      outcome_.descent_seconds += descended - annealed;
      schedule.end_round(descended, annealed - began, (descended - annealed) / (moves + 1));
      outcome_.moves += moves;
      ending = elect_leader(world.is_interrupted() ? Ending::signal
                            : schedule.is_over()   ? Ending::limit
                                                   : Ending::not_yet);
      outcome_.stopped = ending == Ending::signal;
      world.after_round(outcome_);
    }
    outcome_.graph_updates = descent_.loop().graph().updates();
    outcome_.graph_instantiations = descent_.loop().graph().instantiations();
    return outcome_;
  }

 private:
  /// Sizes follow the leader's routes, so they change on all workers at once.
  void fit_leader() {
    const int used = static_cast<int>(leader_.size());
    const int routes = instance_.is_tsp ? 1 : std::min(used + kSpareRoutes, instance_.nodes - 1);
    if (routes == routes_) return;
    routes_ = routes;
    tour_ = {queue_, static_cast<std::size_t>(tour_length(instance_.nodes, routes))};
    population_.resize(queue_, routes);
    descent_.resize(queue_, routes);
  }

  void anneal(const Annealing& round) {
    const std::vector<int> start = join_routes(leader_, tour_.size());
    queue_.copy(tour_, start);
    population_.anneal(queue_, tour_.data(), round);
    descent_.take_best(queue_, population_.tours(), population_.costs());
    queue_.synchronize();
    outcome_.steps += round.steps;
  }

  /// Returns the moves that it made.
  std::int64_t descend(int most_moves) {
    descent_.run(queue_, tour_, most_moves);
    return queue_.read(descent_.loop().trips())[0];
  }

  Ending elect_leader(Ending wish) {
    constexpr Bid kNone{INT64_MAX, 0, Ending::not_yet};
    worker_.barrier();  // No kernel may wait for a worker that still allocates on its GPU.
    reduce(workspace_, generated(1, OwnBid{descent_.state(), worker_.id(), wish}), winner_.data(),
           Cheaper{}, kNone, kNone);
    const Bid winner = queue_.read(winner_)[0];
    worker_.comm().broadcast(tour_, static_cast<int>(winner.worker));
    leader_ = split_tour(queue_.read(tour_));
    worker_.barrier();
    leader_cost_ = winner.cost;
    if (!instance_.is_feasible(leader_) || instance_.cost(leader_) != leader_cost_) {
      throw Error(ErrorKind::failure, "round " + std::to_string(outcome_.rounds) +
                                          " gave an infeasible solution or a wrong cost");
    }
    if (leader_cost_ < outcome_.cost) {
      outcome_.routes = leader_;
      outcome_.cost = leader_cost_;
    }
    return winner.ending;
  }

  Worker& worker_;
  Queue& queue_;
  const Instance& instance_;
  Buffer<int> demands_;
  Buffer<int> distances_;
  Buffer<Neighbour> neighbours_;
  Problem problem_;
  Population<Chain> population_;
  Descent descent_;
  ReduceWorkspace<Bid> workspace_;
  Buffer<Bid> winner_;
  Buffer<int> tour_;
  int routes_ = 0;  ///< Of the giant tours.
  Routes leader_;
  std::int64_t leader_cost_;
  Outcome outcome_;
};

}  // namespace

Outcome search(Worker& worker, const Instance& instance, const Start& start,
               const SearchOptions& options, const SearchHooks& world) {
  const int population = options.population > 0     ? options.population
                         : worker.device().is_gpu() ? kGpuPopulation
                                                    : 1;
  if (instance.is_tsp && instance.nodes >= KickChain::kFewestNodes) {
    return Search<KickChain>(worker, instance, start, population).run(options, world);
  }
  return Search<RuinChain>(worker, instance, start, population).run(options, world);
}

}  // namespace rondo::route
