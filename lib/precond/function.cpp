#include <utility>

#include "precond/preconditioner.hpp"

namespace rondo::detail {
namespace {

class FromFunction : public Preconditioner {
 public:
  FromFunction(Operator& a, Operator::Function function)
      : worker_(a.worker()), rows_(a.rows()), function_(std::move(function)) {}

  void apply(const double* r, double* z) override { function_(worker_, {r, rows_}, {z, rows_}); }
  void update() override {}

 private:
  Worker& worker_;
  std::size_t rows_;
  Operator::Function function_;
};

}  // namespace

std::unique_ptr<Preconditioner> make_from_function(Operator& a, Operator::Function function) {
  return std::make_unique<FromFunction>(a, std::move(function));
}

}  // namespace rondo::detail
