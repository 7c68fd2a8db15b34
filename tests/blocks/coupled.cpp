#include "coupled.hpp"

#include <atomic>

namespace rondo::test {
namespace {

std::atomic<detail::BlockStructure> found;

std::unique_ptr<detail::Operator> look_at(const detail::Problem& problem, const detail::Options&) {
  found = detail::block_structure(problem);
  OptionTree tree{{"part.type", "none"}};
  return detail::make_part(problem, {tree, "part"});
}

const detail::Registration structure({.name = "structure", .make = look_at});

}  // namespace

detail::BlockStructure structure_of(const Coupled& system) {
  static_cast<void>(system.solver({{"precond", "structure"}}));
  return found;
}

}  // namespace rondo::test
