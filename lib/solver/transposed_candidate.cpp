#include "solver/transposed_candidate.hpp"

namespace rondo::detail {
namespace {

bool shares_all(Candidate& original, const TransposedSystem& system) {
  return system.may_share() && properties_of({original.tree, "precond"}).shares_transpose;
}

bool can_follow(Candidate& original, const TransposedSystem& system) {
  const Candidate::Transposed& transposed = original.transposed;
  return transposed.candidate && transposed.version == system.version() &&
         transposed.has_own_parts != shares_all(original, system) &&
         transposed.candidate->iteration->preconditioner().can_update();
}

}  // namespace

bool can_transpose(Candidate& original, const TransposedSystem& system) {
  return !original.counts.updated || shares_all(original, system) || can_follow(original, system);
}

void transpose(Candidate& original, TransposedSystem& system, const SolverOptions& options,
               LoopMode loop) {
  Candidate::Transposed& transposed = original.transposed;
  if (can_follow(original, system)) {
    if (!std::exchange(transposed.is_current, true))
      transposed.candidate->update(options.refresh == Refresh::keep);
    return;
  }
  transposed = {};
  // A preconditioner that shares nothing makes its own choices.
  const bool shares = system.may_share() && type_of({original.tree, "precond"}).is.shares_transpose;
  transposed = {shares
                    ? std::make_unique<Candidate>(original, system.system(), loop)
                    : std::make_unique<Candidate>(original.recipe, options, system.system(), loop),
                system.version(), true, !shares_all(original, system)};
}

}  // namespace rondo::detail
