#include "krylov/joints.hpp"

#include <cstring>

#include "rondo/runtime/launch.hpp"

namespace rondo::detail {
namespace {

class ColumnOperator : public Operator {
 public:
  ColumnOperator(const Operator& whole, Joint& joint)
      : Operator(whole.worker(), whole.partition()), whole_(whole), joint_(joint) {}

  void apply(const double* x, double* y) override {
    tape_of(queue())->add(joint_, x, y, sizeof(double) * rows());
  }
  [[nodiscard]] const Scaling* diagonal() const override { return whole_.diagonal(); }

 private:
  const Operator& whole_;
  Joint& joint_;
};

std::pair<Columns<const double>, Columns<double>> columns_of(std::span<const Joint::Part> parts) {
  const auto count = static_cast<int>(parts.size());
  Columns<const double> in{count};
  Columns<double> out{count};
  for (int k = 0; k < count; ++k) {
    in.vectors[k] = static_cast<const double*>(parts[k].in);
    out.vectors[k] = static_cast<double*>(parts[k].out);
    in.conditions[k] = out.conditions[k] = parts[k].condition;
  }
  return {in, out};
}

/// What an all-gather moves need not be doubles.
RONDO_HD void copy_word(double* to, const double* from) { memcpy(to, from, sizeof *to); }

}  // namespace

std::unique_ptr<Operator> OperatorJoint::for_column() {
  return std::make_unique<ColumnOperator>(whole_, *this);
}

void OperatorJoint::enqueue(std::span<const Part> parts) {
  const auto [x, y] = columns_of(parts);
  block_.apply(x, y);
}

void CollectiveJoint::reserve(std::size_t bytes) {
  packed_ = Buffer<double>(worker_.queue(), copies() * bytes / sizeof(double));
  worker_.queue().zero(packed_);  // A collective under a closed gate still sends them.
}

void CollectiveJoint::enqueue(std::span<const Part> parts) {
  Queue& queue = worker_.queue();
  const Columns<const double> in = columns_of(parts).first;
  const Columns<double> out = columns_of(parts).second;
  const auto each = static_cast<Offset>(parts.front().bytes / sizeof(double));
  const Offset size = each * in.count;
  const View<double> all = packed_.view().subview(0, size * copies());
  const View<double> mine = all.subview(copies() > 1 ? size * worker_.id() : 0, size);
  for_each(queue, size, [=] RONDO_HD(Offset k) {
    mine[k] = 0;
    if (const double* const from = in.if_open(static_cast<int>(k / each)))
      copy_word(&mine[k], from + k % each);
  });
  into_scratch(queue, [&] {
    kind_ == Kind::all_gather ? worker_.comm().all_gather(mine, all)
                              : worker_.comm().all_reduce(all, all);
  });
  for_each(queue, std::ssize(all), [=] RONDO_HD(Offset k) {
    if (double* const to = out.if_open(static_cast<int>(k % size / each)))
      copy_word(to + k / size * each + k % each, &all[k]);
  });
}

}  // namespace rondo::detail
