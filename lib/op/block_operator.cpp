#include "op/block_operator.hpp"

namespace rondo::detail {
namespace {

class InTurn : public BlockOperator {
 public:
  explicit InTurn(Operator& op) : op_(op) {}

  void apply(const Columns<const double>& x, const Columns<double>& y) override {
    for (int k = 0; k < x.count; ++k)
      only_if(op_.queue(), x.conditions[k], [&] { op_.apply(x.vectors[k], y.vectors[k]); });
  }

 private:
  Operator& op_;
};

}  // namespace

BlockMatrix::BlockMatrix(const Matrix& a, int columns)
    : a_(a),
      width_(width_for(columns)),
      product_(a, width_),
      x_(a.queue(), product_.block_size()) {}

void BlockMatrix::apply(const Columns<const double>& x, const Columns<double>& y) {
  interleave<double>(a_.queue(), a_.own_columns(), width_, x, {.s = x_.data()});
  product_(x_.data(), {.columns = y});
}

const double* BlockMatrix::ghosts_of(int column) const {
  return a_.ghosts().empty() ? nullptr : x_.data() + Offset{a_.own_columns()} * width_ + column;
}

std::unique_ptr<BlockOperator> Operator::for_columns(int columns) {
  if (matrix() != nullptr) return std::make_unique<BlockMatrix>(*matrix(), columns);
  return std::make_unique<InTurn>(*this);
}

}  // namespace rondo::detail
