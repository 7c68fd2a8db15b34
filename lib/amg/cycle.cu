// On each level: smooth from x = 0, restrict the residual, correct, and smooth in reverse order.
//
// Where the smoother has offered its steps, the first needs no product, and is done by the kernel
// that restricts to its level. Each other step is fused into its product, and the last on the
// finest level writes z and adds up r.z.

#include "amg/cycle.hpp"

#include <type_traits>

#include "runtime/trace.hpp"
#include "sparse/product.hpp"

namespace rondo::detail {
namespace {

/// Keeps `to` where it is, once it has a place.
template <class Real>
void invert(Queue& queue, View<const double> from, double scale, Buffer<Real>& to) {
  if (to.empty()) to = {queue, from.size()};
  Real* const out = to.data();
  for_each(queue, std::ssize(from), [=] RONDO_HD(Index i) {
    out[i] = from[i] == 0 ? 0 : static_cast<Real>(1 / (scale * from[i]));
  });
}

/// x = w D^-1 b, as b arrives.
template <class Real>
struct Start {
  Real* b;
  Real* x;
  const Real* inverse;  ///< Null on a level that is not smoothed.
  Real w;

  [[nodiscard]] RONDO_HD Real fetch(Index i) const { return inverse != nullptr ? inverse[i] : 0; }
  RONDO_HD void operator()(Index i, Real value, Real inverse_i) const {
    if (inverse != nullptr) x[i] = w * inverse_i * value;
    if (b != nullptr) b[i] = value;
  }
};

template <class Real>
struct StartFrom {
  const double* r;
  Start<Real> start;
  RONDO_HD void operator()(Index i) const { start(i, static_cast<Real>(r[i]), start.fetch(i)); }
};

/// out = scale (x + w D^-1 (b - Ax))
template <class Real, class B>
struct Relax {
  struct Row {
    B b;
    Real x, inverse;
  };
  const B* b;
  const Real* x;
  const Real* inverse;
  Real w;
  B* out;
  B scale;

  [[nodiscard]] RONDO_HD Row fetch(Index i) const { return {b[i], x[i], inverse[i]}; }
  /// Returns its term of b.out.
  RONDO_HD Sums<1> operator()(Index i, Real ax, const Row& row) const {
    const B result = scale * (row.x + w * row.inverse * (static_cast<Real>(row.b) - ax));
    out[i] = result;
    return {{row.b * result}};
  }
};

template <class Real>
struct Residual {
  const Real* b;
  Real* out;
  [[nodiscard]] RONDO_HD Real fetch(Index i) const { return b[i]; }
  RONDO_HD void operator()(Index i, Real ax, Real b_i) const { out[i] = b_i - ax; }
};

template <class Real>
struct AddTo {
  Real* x;
  [[nodiscard]] RONDO_HD Real fetch(Index i) const { return x[i]; }
  RONDO_HD void operator()(Index i, Real correction, Real x_i) const { x[i] = x_i + correction; }
};

template <class Real>
struct Store {
  Real* x;
  double scale;
  RONDO_HD void operator()(Index i, double value) const { x[i] = static_cast<Real>(scale * value); }
};

template <class From, class Use>
struct UseEach {
  const From* from;
  Use use;
  RONDO_HD void operator()(Index i) const { use_row(use, i, from[i], fetch_for(use, i)); }
};

/// For a smoother that is applied as any operator is.
class PlainCycle : public Cycle {
 public:
  PlainCycle(Matrix& a, const std::vector<std::unique_ptr<Level>>& levels, const CyclePlan& plan)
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
    }
  }

  void load(std::size_t, Buffer<double>) override {}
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
      product(levels_[l]->r(), r, StoreIn{next.b.data()});
      solve(l + 1, next.b.data(), next.x.data());
      product(levels_[l]->p(), next.x.data(), AddTo<double>{x});
    }
    for (int sweep = 0; sweep < plan_.sweeps; ++sweep) smooth();
  }

  Matrix& a_;
  const std::vector<std::unique_ptr<Level>>& levels_;
  const CyclePlan& plan_;
  std::vector<Vectors> vectors_;
};

template <class Real>
class FusedCycle : public Cycle {
 public:
  FusedCycle(Matrix& a, const std::vector<std::unique_ptr<Level>>& levels, const CyclePlan& plan)
      : Cycle(a.worker(), a.row_partition()), a_(a), plan_(plan), levels_(levels.size() + 1) {
    if (plan.coarse != nullptr && plan.coarse->matrix() == nullptr) {
      coarse_b_ = Buffer<double>(queue(), plan.coarse->rows());
      coarse_x_ = Buffer<double>(queue(), plan.coarse->rows());
    }
    levels_[0].x = Buffer<Real>(queue(), a.rows());
    if constexpr (!kInDouble) rounded_.emplace_back(a);
    for (std::size_t l = 1; l < levels_.size(); ++l) {
      CycleLevel& s = levels_[l];
      s.level = levels[l - 1].get();
      if constexpr (!kInDouble) rounded_.emplace_back(s.level->a());
      for (Buffer<Real>* vector : {&s.b, &s.x, &s.spare}) {
        *vector = Buffer<Real>(queue(), s.level->a().rows());
      }
    }
  }

  void load(std::size_t l, Buffer<double> l1) override {
    invert(queue(), l1, plan_.scale, levels_[l].inverse);
    l1 = {};
    if constexpr (!kInDouble) {
      rounded_[l].round_from(exact(l), plan_.scale);
      if (l > 0) exact(l).release_values();
    }
  }

  void apply(const double* r, double* z) override {
    const TraceRange range("amg cycle level", 0);
    const Relax<Real, double> last = all_but_last_step(r, z);
    product(matrix_of(0), last.x, last);
  }

  void apply_and_sum(SumWorkspace& sums, const double* r, double* z, Rho* rho) override {
    const TraceRange range("amg cycle level", 0);
    const Relax<Real, double> last = all_but_last_step(r, z);
    product_sum<1>(sums, matrix_of(0), last.x, last, SetRho{rho});
  }

  // A step moves four vectors, and a residual three. The start and the transfers move seven of the
  // finer level, and r and z are wider.
  [[nodiscard]] double bytes_moved() const override {
    double total = 3.0 * (sizeof(double) - sizeof(Real)) * a_.rows();
    for (std::size_t l = 0; l < levels_.size(); ++l) {
      const Level* const level = levels_[l].level;
      if (l > 0) total += level->p().product_bytes() + level->r().product_bytes();
      if (is_coarse(l)) return total;
      const auto vector = static_cast<double>(sizeof(Real) * levels_[l].x.size());
      total += 2.0 * static_cast<double>(plan_.weights[l].size()) *
                   (matrix_of(l).product_bytes() + 4 * vector) +
               6 * vector;
    }
    return total;
  }

 private:
  static constexpr bool kInDouble = std::is_same_v<Real, double>;

  struct CycleLevel {
    Level* level = nullptr;
    Buffer<Real> inverse, b, x, spare;
  };

  struct Vectors {
    const Real* b;
    Real* x;
    Real* spare;
  };

  [[nodiscard]] bool is_coarse(std::size_t l) const {
    return plan_.coarse != nullptr && l + 1 == levels_.size();
  }

  Start<Real> start(std::size_t l) {
    CycleLevel& s = levels_[l];
    return {s.b.data(), s.x.data(), s.inverse.data(), static_cast<Real>(plan_.weights[l][0])};
  }

  [[nodiscard]] Matrix& exact(std::size_t l) const { return l == 0 ? a_ : levels_[l].level->a(); }
  [[nodiscard]] const BasicMatrix<Real>& matrix_of(std::size_t l) const {
    if constexpr (kInDouble) {
      return exact(l);
    } else {
      return rounded_[l];
    }
  }

  template <class B>
  Relax<Real, B> relax(std::size_t l, const B* b, const Real* x, std::size_t step, B* out,
                       B scale) {
    return {b, x, levels_[l].inverse.data(), static_cast<Real>(plan_.weights[l][step]), out, scale};
  }

  void smooth(std::size_t l, Vectors& v, std::size_t step) {
    product(matrix_of(l), v.x, relax(l, v.b, v.x, step, v.spare, Real{1}));
    std::swap(v.x, v.spare);
  }

  /// The first step has been done.
  void all_but_last_step(std::size_t l, Vectors& v) {
    const std::size_t steps = plan_.weights[l].size();
    for (std::size_t step = 1; step < steps; ++step) smooth(l, v, step);
    if (l + 1 < levels_.size()) {
      CycleLevel& next = levels_[l + 1];
      product(matrix_of(l), v.x, Residual<Real>{v.b, v.spare});  // r = b - Ax
      product(next.level->r(), v.spare, start(l + 1));           // b' = Rr
      const Real* const e = solve(l + 1);                        // A'e = b'
      product(next.level->p(), e, AddTo<Real>{v.x});             // x += Pe
    }
    for (std::size_t step = steps - 1; step > 0; --step) smooth(l, v, step);
  }

  /// On the finest level, z holds the spare vector and r in single precision. Smoothing swaps x and
  /// the spare an even number of times before its last step, which is therefore free to write z.
  Relax<Real, double> all_but_last_step(const double* r, double* z) {
    Start<Real> first = start(0);
    Vectors v{nullptr, first.x, reinterpret_cast<Real*>(z)};
    if constexpr (kInDouble) {
      v.b = r;
    } else {
      v.b = first.b = v.spare + a_.rows();
    }
    for_each(queue(), a_.rows(), StartFrom<Real>{r, first});
    all_but_last_step(0, v);
    return relax(0, r, v.x, 0, z, plan_.scale);
  }

  const Real* solve(std::size_t l) {
    const TraceRange range("amg cycle level", static_cast<int>(l));
    CycleLevel& s = levels_[l];
    Vectors v{s.b.data(), s.x.data(), s.spare.data()};
    const Store<Real> result{v.x, 1 / plan_.scale};
    if (!is_coarse(l)) {
      all_but_last_step(l, v);
      smooth(l, v, 0);
    } else if (const Matrix* const inverse = plan_.coarse->matrix()) {
      product(*inverse, v.b, result);
    } else {
      for_each(queue(), plan_.coarse->rows(), UseEach<Real, StoreIn>{v.b, {coarse_b_.data()}});
      plan_.coarse->apply(coarse_b_.data(), coarse_x_.data());
      for_each(queue(), plan_.coarse->rows(),
               UseEach<double, Store<Real>>{coarse_x_.data(), result});
    }
    return v.x;
  }

  Matrix& a_;
  const CyclePlan& plan_;
  Buffer<double> coarse_b_, coarse_x_;
  std::vector<CycleLevel> levels_;
  std::vector<FloatMatrix> rounded_;
};

}  // namespace

std::unique_ptr<Cycle> make_cycle(Matrix& a, const std::vector<std::unique_ptr<Level>>& levels,
                                  const CyclePlan& plan) {
  if (!plan.smoothers.empty()) return std::make_unique<PlainCycle>(a, levels, plan);
  if (plan.precision == AmgPrecision::single)
    return std::make_unique<FusedCycle<float>>(a, levels, plan);
  return std::make_unique<FusedCycle<double>>(a, levels, plan);
}

}  // namespace rondo::detail
