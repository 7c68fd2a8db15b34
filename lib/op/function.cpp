// A user's function, as the matrix or as the preconditioner.

#include "op/registry.hpp"
#include "runtime/fail.hpp"

namespace rondo::detail {
namespace {

class FunctionOperator : public Operator {
 public:
  FunctionOperator(Worker& worker, Partition partition, Function function)
      : Operator(worker, std::move(partition)), function_(std::move(function)) {}

  void apply(const double* x, double* y) override {
    function_.apply(worker(), View(x, rows()), View(y, rows()));
  }

  [[nodiscard]] const Function& function() const { return function_; }

 private:
  Function function_;
};

const Registration user(
    {.name = "user",
     .help = "The function that the C++ API was given",
     .needs_matrix = false,
     .make = [](const Problem& problem, const Options& options) {
       if (problem.function == nullptr || !problem.function->apply)
         reject("{}: user needs a function from the C++ API, and cannot be on a coarse level",
                options.path());
       return as_operator(problem.a.worker(), problem.a.partition(), *problem.function);
     }});

}  // namespace

std::unique_ptr<Operator> as_operator(Worker& worker, Partition partition, Function function) {
  return std::make_unique<FunctionOperator>(worker, std::move(partition), std::move(function));
}

Function transpose_of(const Function& function, const char* name) {
  if (function.apply && !function.apply_transposed)
    reject("a transposed solve needs the transpose of your {}; give it apply_transposed", name);
  return {function.apply_transposed, function.capturable, function.apply};
}

std::unique_ptr<Operator> transpose_of_function(const Operator& a) {
  const Function& function = dynamic_cast<const FunctionOperator&>(a).function();
  return as_operator(a.worker(), a.partition(), transpose_of(function, "operator"));
}

}  // namespace rondo::detail
