#include "spare_team.hpp"

#include <memory>
#include <utility>

#include "calls.hpp"

namespace rondo::python {
namespace {

struct Spare {
  Team team;
  OptionTree keys;
  int forks;
};

/// Not freed at exit, when CUDA may have gone, nor in the child of a fork.
Spare* spare = nullptr;

std::unique_ptr<Spare> take_spare() {
  Spare* const held = std::exchange(spare, nullptr);
  return std::unique_ptr<Spare>(held != nullptr && held->forks == forks() ? held : nullptr);
}

}  // namespace

void keep_spare_team(const Team& team, const SolverOptions& options) {
  free_spare_team();
  spare = new Spare{team, options.values(OptionKey::Scope::team), forks()};
}

std::optional<Team> take_spare_team(const SolverOptions& options, std::optional<int> gpu) {
  const std::unique_ptr<Spare> held = take_spare();
  if (!held || held->keys != options.values(OptionKey::Scope::team)) return {};
  const Device device = held->team.worker(0).device();
  const bool has_one_place = !device.is_gpu() || gpu_count() == 1;
  if (gpu ? device != Device::cuda(*gpu) : !has_one_place) return {};
  return held->team;
}

void free_spare_team() { take_spare(); }

}  // namespace rondo::python
