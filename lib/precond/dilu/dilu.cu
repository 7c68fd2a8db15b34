// The diagonal incomplete factorisation M = (E + L) E^-1 (E + U) of Pommerell (1992), by blocks, in
// a multicolour order. L and U are those of each worker's block of A, and E gives M the diagonal
// blocks of A. The nodes of a colour are not coupled, so a sweep is one launch for each colour.
// A node that the partition cuts is coupled to no other.
//
// Traffic of an apply: 4 bytes for each entry of L and U and for each block, and the pivots.

#include <optional>

#include "op/registry.hpp"
#include "precond/dilu/cut_nodes.hpp"
#include "precond/dilu/factors.hpp"
#include "sparse/fold.hpp"

namespace rondo::detail {
namespace {

RONDO_HD void prefetch([[maybe_unused]] const void* address) {
#ifdef __CUDA_ARCH__
  asm volatile("prefetch.global.L2 [%0];" : : "l"(address));
#endif
}

/// The rows of one colour in one triangle T. Forward, z = E^-1 r - T z; backward, z -= T z.
/// `kSize` is the block size, or 0 for any.
template <int kSize>
struct Sweep {
  int any_size;
  const Index* node_at;
  const Offset* offsets;
  const Index* columns;
  const float* triangles;
  const double* inverse_pivots;  ///< Null in a backward sweep.
  double sign;
  const double* r;  ///< Both from the first node on.
  double* z;

  [[nodiscard]] RONDO_HD int size() const { return kSize != 0 ? kSize : any_size; }

  /// The span. It runs while the colour before is still at work, and sends for what comes next.
  RONDO_HD Span operator()(Index item) const {
    const Index place = item / size();
    const Span span{offsets[place], offsets[place + 1]};
    prefetch(node_at + place);
    if (inverse_pivots != nullptr) prefetch(inverse_pivots + Offset{item} * size());
    if (span.first < span.end) {
      prefetch(columns + span.first);
      prefetch(triangles + (span.first * size() + item % size()) * size());
    }
    return span;
  }

  /// The term.
  RONDO_HD double operator()(Index item, Offset k) const {
    const float* const row = triangles + (k * size() + item % size()) * size();
    const double* const node = z + columns[k] * size();
    double sum = 0;
    for (int c = 0; c < size(); ++c) sum += row[c] * node[c];
    return sum;
  }
};

template <int kSize>
struct FinishSweep {
  Sweep<kSize> s;

  RONDO_HD void operator()(Index item, double product) const {
    const int n = s.size();
    const Index first = s.node_at[item / n] * n;
    const Index row = first + item % n;
    if (s.inverse_pivots == nullptr) {
      s.z[row] -= product;
      return;
    }
    const double* const inverse = s.inverse_pivots + Offset{item} * n;
    double sum = 0;
    for (int c = 0; c < n; ++c) sum += inverse[c] * s.r[first + c];
    s.z[row] = s.sign * sum - product;
  }
};

class Dilu : public Operator {
 public:
  Dilu(const Problem& problem, const Options&)
      : Operator(problem.a.worker(), problem.a.partition()),
        a_(*problem.a.matrix()),
        traits_(*problem.traits),
        needs_symmetric_(problem.needs_symmetric),
        needs_definite_(problem.needs_definite),
        sign_(traits_.negative_diagonals > traits_.positive_diagonals ? -1 : 1),
        ordering_(order_by_colour(a_, problem.unknowns.block_size, traits_.has_weak_diagonal())) {
    const std::size_t size = ordering_.nodes.size;
    factors_ = {Buffer<double>(queue(), ordering_.nodes.count * size * size),
                Buffer<float>(queue(), ordering_.blocks() * size * size)};
    if (CutNodes::occur(partition(), ordering_.nodes.size)) cut_.emplace(a_, ordering_.nodes.size);
    Dilu::update();
  }

  void apply(const double* r, double* z) override {
    if (cut_) cut_->apply(factor(), r, z);
    switch (ordering_.nodes.size) {
      case 1:
        return solve<1>(r, z);
      case 2:
        return solve<2>(r, z);
      case 3:
        return solve<3>(r, z);
      default:
        return solve<0>(r, z);
    }
  }

  void update() override {
    const int own_sign = traits_.negative_diagonals > 0 ? -1 : 1;
    const bool definite = traits_.may_be_definite() && (!needs_definite_ || own_sign == sign_);
    const int sign = needs_definite_ ? sign_ : definite ? own_sign : 0;
    follow_values({needs_symmetric_ || sign != 0, sign, definite});
    worker().barrier();
  }

  [[nodiscard]] double bytes_moved() const override {
    // The offsets and the nodes, r, and z three times.
    const std::size_t vectors =
        ordering_.offsets.size() * (sizeof(Offset) + sizeof(Index)) + sizeof(double) * 4 * rows();
    return static_cast<double>(vectors + factors_.inverse_pivots.size() * sizeof(double) +
                               factors_.triangles.size() * sizeof(float) +
                               ordering_.blocks() * sizeof(Index));
  }

 private:
  [[nodiscard]] double factor() const { return needs_definite_ ? sign_ : 1; }

  void follow_values(PivotRules rules) {
    // Otherwise the diagonal is not what outweighs a row's couplings.
    const bool gains_dropped =
        rules.definite || (ordering_.nodes.size == 1 && !traits_.has_weak_diagonal());
    const Buffer<double> shifts =
        gains_dropped ? shifts_for_dropped(a_, ordering_) : Buffer<double>();
    factorize_dilu(a_, ordering_, rules, shifts.data(), factors_);
    if (cut_) cut_->update(rules, shifts.data());
  }

  template <int kSize>
  void solve(const double* r, double* z) {
    for (int colour = 0; colour < ordering_.colours(); ++colour) sweep<kSize>(colour, true, r, z);
    for (int colour = ordering_.colours(); colour-- > 0;) sweep<kSize>(colour, false, r, z);
  }

  template <int kSize>
  void sweep(int colour, bool forward, const double* r, double* z) {
    const ColourOrdering::Start from = ordering_.starts[colour];
    const ColourOrdering::Start to = ordering_.starts[colour + 1];
    const Offset blocks = forward ? to.lower - from.lower : to.upper - from.upper;
    if (!forward && blocks == 0) return;
    const Nodes nodes = ordering_.nodes;
    const Offset n = nodes.size;
    const Sweep<kSize> rows{nodes.size,
                            ordering_.node_at.data() + from.place,
                            ordering_.offsets.data() + (forward ? 0 : nodes.count) + from.place,
                            ordering_.columns.data(),
                            factors_.triangles.data(),
                            forward ? factors_.inverse_pivots.data() + from.place * n * n : nullptr,
                            factor(),
                            r + nodes.lead,
                            z + nodes.lead};
    const std::int64_t count = (to.place - from.place) * n;
    fold_spans<double, 4, Gated::early>(queue(), count, lanes_for_spans(count, blocks * n), Plus{},
                                        rows, rows, FinishSweep<kSize>{rows});
  }

  const Matrix& a_;
  const MatrixTraits& traits_;
  bool needs_symmetric_, needs_definite_;
  int sign_;  ///< Of most diagonal entries. If M must be positive definite, it is that of sign A.
  ColourOrdering ordering_;
  DiluFactors factors_;
  std::optional<CutNodes> cut_;
};

const Registration dilu({.name = "dilu",
                         .help = "Multicolour diagonal ILU of each worker's block, by nodes",
                         .is = {.independent_of_partition = false,
                                .ignores_symmetric = false,
                                .ignores_definite = false},
                         .make = make_new<Dilu>});

}  // namespace
}  // namespace rondo::detail
