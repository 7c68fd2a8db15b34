#include "solver/solver_core.hpp"

#include <algorithm>

#include "runtime/fail.hpp"
#include "solver/plan.hpp"

namespace rondo::detail {
namespace {

/// Ranks that disagree would record different graphs, and wait for each other for ever.
void check_agreement(HostComm& host, std::initializer_list<double> settings, const char* what) {
  if (host.size() == 1) return;
  std::vector<double> most(settings);
  host.all_reduce(std::span(most), Operation::max);
  if (!std::ranges::equal(most, settings)) reject("{} must be the same on every rank", what);
}

/// Exact in a double.
double hash_of(const OptionTree& values) {
  std::string text;
  for (const auto& [key, value] : values) text += fmt::format("{}={};", key, value);
  return static_cast<double>(std::hash<std::string>{}(text) >> 12);
}

}  // namespace

SolverOptions SolverCore::accept(HostComm& host, const SolverOptions& options,
                                 bool capturable) const {
  if (!options.streams.empty()) check_count(options.streams.size(), "streams");
  if (options.null_space.count > 0)
    check_count(options.null_space.vectors.size(), "the null space");
  if (options.near_null_space.count > 0)
    check_count(options.near_null_space.vectors.size(), "the near null space");
  SolverOptions valid = checked(options);
  check_agreement(host,
                  {hash_of(valid.values(OptionKey::Scope::solver)), 1.0 * options.null_space.count,
                   options.null_space.constant ? 1.0 : 0.0, 1.0 * options.near_null_space.count,
                   capturable ? 1.0 : 0.0},
                  "the solver's options");
  return valid;
}

void SolverCore::accept(HostComm& host, const Tolerances& tolerances) {
  check_tolerances(tolerances);
  check_agreement(host,
                  {tolerances.rtol, tolerances.atol, 1.0 * tolerances.max_iterations,
                   tolerances.fixed_iterations ? 1.0 : 0.0},
                  "the tolerances");
}

void SolverCore::check_block(const Rows& block,
                             const std::function<std::int64_t(std::int64_t)>& offset) {
  if (block.count_ < 0) reject("a block cannot have {} rows", block.count_);
  if (block.base_ != 0 && block.base_ != 1)
    reject("indices count from 0 or 1, not {}", block.base_);
  if (offset(0) != 0) {
    reject("offsets start at {}; they must count from {}, the base, on every rank",
           offset(0) + block.base_, block.base_);
  }
  const std::int64_t entries = offset(block.count_);
  if (entries < 0) reject("offsets must not fall");
  if (entries > std::int64_t{1} << 48) reject("no machine holds a block of {} entries", entries);
}

void SolverCore::check_count(std::size_t given, const char* what) const {
  if (given != blocks_)
    reject("{} must have an array for each of the {} blocks, not {}", what, blocks_, given);
}

void SolverCore::check_values() const {
  if (lacks_values_) reject("the last update_values failed; give the solver good values first");
}

}  // namespace rondo::detail
