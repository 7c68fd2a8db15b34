// The cycle for a smoother that is applied as any operator is.

#include "amg/cycle.hpp"
#include "amg/transfers.hpp"
#include "runtime/trace.hpp"

namespace rondo::detail {
namespace {

class PlainCycle : public Cycle {
 public:
  PlainCycle(Matrix& a, const CoarseLevels& levels, const CyclePlan& plan)
      : Cycle(a.worker(), a.row_partition()),
        a_(a),
        levels_(levels),
        plan_(plan),
        vectors_(levels.size() + 1) {
    for (std::size_t l = 0; l < vectors_.size(); ++l) {
      Vectors& v = vectors_[l];
      for (Buffer<double>* vector : {&v.r, &v.e})
        *vector = Buffer<double>(queue(), matrix_of(l).rows());
      if (l == 0) continue;
      for (Buffer<double>* vector : {&v.b, &v.x})
        *vector = Buffer<double>(queue(), matrix_of(l).rows());
      transfers_.emplace_back(*levels[l - 1]);
    }
  }

  void load(std::size_t, Buffer<double>) override {}
  void load_transposed(std::size_t l, const Cycle& of,
                       const Transposition* transposition) override {
    const auto& original = static_cast<const PlainCycle&>(of);
    if (l > 0) transposition->copy_values(original.matrix_of(l), levels_[l - 1]->a());
  }

  void apply(const double* r, double* z) override { solve(0, r, z); }

 private:
  struct Vectors {
    Buffer<double> b, x, r, e;
  };

  [[nodiscard]] const Matrix& matrix_of(std::size_t l) const {
    return l == 0 ? a_ : levels_[l - 1]->a();
  }

  void solve(std::size_t l, const double* b, double* x) {
    if (l == plan_.smoothers.size()) return plan_.coarse->apply(b, x);
    const TraceRange range("amg cycle level", static_cast<int>(l));
    Operator& smoother = *plan_.smoothers[l];
    double* const r = vectors_[l].r.data();
    double* const e = vectors_[l].e.data();
    const auto residual = [&] { product(matrix_of(l), x, Residual<double>{b, r}); };
    const auto smooth = [&] {
      residual();
      smoother.apply(r, e);
      for_each(queue(), smoother.rows(), UseEach<double, AddTo<double>>{e, {x}});
    };
    smoother.apply(b, x);
    for (int sweep = 1; sweep < plan_.sweeps; ++sweep) smooth();
    if (l < levels_.size()) {
      Vectors& next = vectors_[l + 1];
      residual();
      transfers_[l].restrict_to(r, GhostSource<double>::of(levels_[l]->r(), r),
                                StoreScaled<double>{next.b.data()});
      solve(l + 1, next.b.data(), next.x.data());
      transfers_[l].prolong(next.x.data(), x);
    }
    for (int sweep = 0; sweep < plan_.sweeps; ++sweep) smooth();
  }

  Matrix& a_;
  CoarseLevels levels_;
  const CyclePlan& plan_;
  std::vector<Vectors> vectors_;
  std::vector<Transfers<double>> transfers_;
};

}  // namespace

std::unique_ptr<Cycle> make_plain_cycle(Matrix& a, const CoarseLevels& levels,
                                        const CyclePlan& plan) {
  return std::make_unique<PlainCycle>(a, levels, plan);
}

}  // namespace rondo::detail
