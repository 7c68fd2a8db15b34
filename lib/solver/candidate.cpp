#include "solver/candidate.hpp"

#include <algorithm>
#include <cmath>

namespace rondo::detail {
namespace {

OptionTree branch(OptionTree tree, const char* root) {
  std::erase_if(tree, [&](const auto& entry) { return !entry.first.starts_with(root); });
  return tree;
}

}  // namespace

Candidate::Candidate(const Recipe& recipe, const SolverOptions& options, LinearSystem& system,
                     LoopMode loop, std::shared_ptr<DirectAnalysis> analysis)
    : recipe(recipe), tree(tree_of(recipe, options)), asked_(tree) {
  Problem problem = system.problem();
  problem.analysis = std::move(analysis);
  std::unique_ptr<Operator> m = make_preconditioner(problem, {tree, "method"}, {tree, "precond"});
  system.compact();  // Before the method takes its vectors.
  iteration = std::make_unique<Iteration>(problem, tree, system.equations(), loop, std::move(m));
}

Candidate::Candidate(const Candidate& original, LinearSystem& system, LoopMode loop)
    : recipe(original.recipe), tree(original.tree) {
  Problem problem = system.problem();
  problem.original = &original.iteration->preconditioner();
  iteration = std::make_unique<Iteration>(
      problem, tree, system.equations(), loop,
      make_preconditioner(problem, {tree, "method"}, {tree, "precond"}));
}

bool Candidate::has_preconditioner_of(const Recipe& other, const SolverOptions& options) const {
  OptionTree made = tree;
  const Properties is = properties_of({made, "precond"});
  const PartType& before = part_types().at(to_string(recipe.method));
  const PartType& after = part_types().at(to_string(other.method));
  return branch(tree_of(other, options), "precond.") == branch(asked_, "precond.") &&
         (is.ignores_symmetric || before.needs_symmetric == after.needs_symmetric) &&
         (is.ignores_definite || before.needs_definite == after.needs_definite);
}

bool Candidate::take_method_of(const Recipe& other, const SolverOptions& options,
                               LinearSystem& system, LoopMode loop) {
  recipe = other;
  const OptionTree before = std::exchange(asked_, tree_of(other, options));
  if (asked_ == before) return false;
  tree = branch(tree, "precond.");
  tree.merge(branch(asked_, "method."));
  transposed = {};
  lockstep.reset();
  std::unique_ptr<Operator> m = Iteration::take_preconditioner(std::move(iteration));
  iteration = std::make_unique<Iteration>(system.problem_of_products(), tree, system.equations(),
                                          loop, std::move(m));
  return true;
}

void Candidate::update(bool stays) {
  Operator& m = iteration->preconditioner();
  stays ? m.stay_stale() : m.update();
  counts.updated = true;
  counts.last = 0;
  inverse_norm_.reset();
  transposed.is_current = false;
}

bool Candidate::refresh(LinearSystem& system) {
  system.expand();
  update(false);
  system.a().queue().synchronize();
  return iteration->preconditioner().can_update();
}

// D^-1 A has a 1 in each row, so its norm is at least that.
std::optional<double> Candidate::condition(Iteration* column) {
  const Operator& m = iteration->preconditioner();
  double estimate = (column != nullptr ? *column : *iteration).condition_from_steps();
  if (recipe.precond == part_named("direct") && m.deficiency() == 0) {
    if (!inverse_norm_) inverse_norm_ = std::fmax(iteration->inverse_norm(), 1);
    estimate = *inverse_norm_;
  }
  return estimate > 0 && std::isfinite(estimate) ? std::optional(estimate) : std::nullopt;
}

void Candidate::note_solve(std::int64_t iterations) {
  if (!counts.updated || counts.fresh == 0) counts.fresh = std::max(counts.fresh, iterations);
  counts.last = std::max(counts.last, iterations);
}

}  // namespace rondo::detail
