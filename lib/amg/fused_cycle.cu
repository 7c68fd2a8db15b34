// On each level: smooth from x = 0, restrict the residual, correct, and smooth in reverse order.
//
// The smoother has offered its steps. The first needs no product, and is done by the kernel that
// restricts to its level. Each other step is fused into its product, and the last on the finest
// level writes z and adds up r.z.
//
// With a deep halo one exchange serves two products, as a worker repeats the first for its near
// ghosts: two steps, or the residual and its restriction. The correction is repeated on the far
// ghosts, so the two steps after it need no exchange. Repeated rows have their owner's bits.

#include <type_traits>

#include "amg/block_cycle.hpp"
#include "amg/cycle.hpp"
#include "amg/transfers.hpp"
#include "runtime/preloaded.hpp"
#include "runtime/trace.hpp"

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

/// The residual of the near ghosts, for those of them that R takes.
template <class Real>
struct GhostResidual {
  GhostsView near;
  const Index* r_ghost_of_row;
  Residual<Real> residual;

  [[nodiscard]] RONDO_HD Real fetch(Index row) const { return residual.fetch(near.place(row)); }
  RONDO_HD void operator()(Index row, Real ax, Real b) const {
    if (const Index ghost = r_ghost_of_row[row]; ghost >= 0) residual(ghost, ax, b);
  }
};

/// A level's vectors on the far layer of a deep halo, and its matrix on the near one.
template <class Real>
struct Fringe {
  Fringe(Queue& queue, const DeepHalo& halo)
      : halo(halo),
        values(queue, halo.a_rows().nonzeros()),
        staging(halo.far().scatter().staging_for(
            halo.far().cargo<Real>(nullptr, nullptr).with(nullptr, nullptr))) {
    for (Buffer<Real>* vector : {&inverse, &b, &x, &spare}) {
      *vector = Buffer<Real>(queue, halo.far_ghosts().count);
    }
  }

  const DeepHalo& halo;
  Buffer<Real> values;
  Buffer<std::uint32_t> staging;
  Buffer<Real> inverse, b, x, spare;
};

template <class Real>
class FusedCycle : public Cycle {
 public:
  FusedCycle(Matrix& a, const CoarseLevels& levels, const CyclePlan& plan)
      : Cycle(a.worker(), a.row_partition()), a_(a), plan_(plan), levels_(plan.levels) {
    if (plan.coarse != nullptr && plan.coarse->matrix() == nullptr) {
      coarse_b_ = Buffer<double>(queue(), plan.coarse->rows());
      coarse_x_ = Buffer<double>(queue(), plan.coarse->rows());
    }
    levels_[0].x = Buffer<Real>(queue(), a.rows());
    if constexpr (!kInDouble) rounded_.emplace_back(a);
    for (std::size_t l = 1; l < levels_.size(); ++l) {
      CycleLevel& s = levels_[l];
      s.level = levels[l - 1];
      s.transfers.emplace(*s.level);
      if (const DeepHalo* halo = s.level->deep_halo())
        levels_[l - 1].fringe.emplace(queue(), *halo);
      if constexpr (!kInDouble) rounded_.emplace_back(s.level->a());
      for (Buffer<Real>* vector : {&s.b, &s.x, &s.spare}) {
        *vector = Buffer<Real>(queue(), s.level->a().rows());
      }
    }
  }

  void load(std::size_t l, Buffer<double> l1) override {
    invert(queue(), l1, plan_.scale, levels_[l].inverse);
    l1 = {};
    if (auto& fringe = levels_[l].fringe) {
      const Exchange& far = fringe->halo.far();
      far.scatter().run(far.cargo(levels_[l].inverse.data(), fringe->inverse.data()));
      fringe->halo.a_rows().fetch_values(exact(l).csr(), fringe->values.view(), plan_.scale);
    }
    if constexpr (!kInDouble) {
      rounded_[l].round_from(exact(l), plan_.scale);
      if (l > 0) exact(l).release_values();
    }
  }

  void load_transposed(std::size_t l, const Cycle& of,
                       const Transposition* transposition) override {
    const auto& original = static_cast<const FusedCycle&>(of);
    Buffer<Real>& inverse = levels_[l].inverse;
    if (inverse.empty()) inverse = {queue(), original.levels_[l].inverse.size()};
    queue().copy(inverse, original.levels_[l].inverse);
    if constexpr (kInDouble) {
      if (l > 0) transposition->copy_values(original.exact(l), exact(l));
    } else if (l > 0) {
      transposition->copy_values(original.rounded_[l], rounded_[l]);
    } else {
      rounded_[0].round_from(a_, plan_.scale);
    }
  }

  void apply(const double* r, double* z) override {
    const TraceRange range("amg cycle level", 0);
    Vectors v = all_but_last_step(r, z);
    product(matrix_of(0), v.x, ghosts_of_x(0, v, 1), relax(0, r, v.x, 0, z, plan_.scale));
  }

  void apply_and_sum(SumWorkspace& sums, const double* r, double* z, Rho* rho) override {
    const TraceRange range("amg cycle level", 0);
    Vectors v = all_but_last_step(r, z);
    product_sum<1>(sums, matrix_of(0), v.x, ghosts_of_x(0, v, 1),
                   relax(0, r, v.x, 0, z, plan_.scale), SetRho{rho});
  }

  std::unique_ptr<BlockOperator> for_columns(int columns) override {
    std::vector<LevelNumbers<Real>> numbers(levels_.size());
    for (std::size_t l = 0; l < levels_.size(); ++l)
      numbers[l] = {&matrix_of(l), levels_[l].inverse.data(), levels_[l].level};
    return make_block_cycle(numbers, plan_, columns);
  }
  [[nodiscard]] bool shares_columns() const override { return true; }

  // A step moves four vectors, and a residual three. The start and the transfers move seven of the
  // finer level, and r and z are wider.
  [[nodiscard]] double bytes_moved() const override {
    double total = 3.0 * (sizeof(double) - sizeof(Real)) * a_.rows();
    for (std::size_t l = 0; l < levels_.size(); ++l) {
      const CoarseLevel* const level = levels_[l].level;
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
    CoarseLevel* level = nullptr;
    std::optional<Transfers<Real>> transfers;  ///< From and to the finer one.
    Buffer<Real> inverse, b, x, spare;
    std::optional<Fringe<Real>> fringe;
  };

  struct Vectors {
    const Real* b;
    Real* x;
    Real* spare;
    Real* far_x = nullptr;
    Real* far_spare = nullptr;
    /// The products that `far_x` is good for: 2 if it has the far layer, and 1 if only the near
    /// one.
    int depth = 0;
    bool has_far_b = false;
  };

  Vectors vectors(std::size_t l, const Real* b, Real* spare) {
    Vectors v{b, levels_[l].x.data(), spare};
    if (auto& fringe = levels_[l].fringe) {
      v.far_x = fringe->x.data();
      v.far_spare = fringe->spare.data();
    }
    return v;
  }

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

  /// For the next of so many `products` that follow each other.
  GhostSource<Real> ghosts_of_x(std::size_t l, Vectors& v, std::size_t products) {
    auto& fringe = levels_[l].fringe;
    if (v.depth > 0) return {v.far_x};
    if (!fringe || products < 2) return GhostSource<Real>::of(matrix_of(l), v.x);
    v.depth = 2;
    Cargo cargo = fringe->halo.far().template cargo<Real>(v.x, v.far_x);
    if (!std::exchange(v.has_far_b, true)) cargo = cargo.with(v.b, fringe->b.data());
    return {v.far_x, [&fringe, cargo](const std::function<void(Queue&)>& meanwhile) {
              fringe->halo.far().scatter().enqueue(cargo, fringe->staging.data(), {meanwhile});
            }};
  }

  /// A sliced matrix sums each row in one thread.
  template <class Use>
  void multiply_near_rows(std::size_t l, const Vectors& v, Use use) {
    const Fringe<Real>& fringe = *levels_[l].fringe;
    BasicCsrView<Real> rows =
        fringe.halo.a_rows().csr(exact(l).Pattern::csr(), fringe.values.data());
    if (exact(l).slices() != nullptr) rows.lanes = 1;
    multiply_rows<Real, Real>(queue(), rows, v.x, v.far_x, use);
  }

  /// The first of so many `steps`.
  void smooth(std::size_t l, Vectors& v, std::size_t step, std::size_t steps) {
    Relax<Real, Real> use = relax(l, v.b, v.x, step, v.spare, Real{1});
    product(matrix_of(l), v.x, ghosts_of_x(l, v, steps), use);
    v.depth = v.depth == 2 && steps > 1 ? 1 : 0;
    if (v.depth > 0) {
      const Fringe<Real>& fringe = *levels_[l].fringe;
      use = {fringe.b.data(), v.far_x, fringe.inverse.data(), use.w, v.far_spare, use.scale};
      multiply_near_rows(l, v, AtPlaces<Relax<Real, Real>>{fringe.halo.near_ghosts(), use});
    }
    std::swap(v.x, v.spare);
    std::swap(v.far_x, v.far_spare);
  }

  /// Leaves b - Ax in the spare vector, and returns where R finds its ghosts.
  GhostSource<Real> residual(std::size_t l, Vectors& v, const FloatMatrix& r) {
    product(matrix_of(l), v.x, ghosts_of_x(l, v, 2), Residual<Real>{v.b, v.spare});
    const auto& fringe = levels_[l].fringe;
    if (!fringe) return GhostSource<Real>::of(r, v.spare);
    Real* const ghosts = r.halo().ghosts<Real>();
    multiply_near_rows(l, v,
                       GhostResidual<Real>{fringe->halo.near_ghosts(),
                                           fringe->halo.r_ghost_of_a_row(),
                                           {fringe->b.data(), ghosts}});
    return {ghosts};
  }

  /// The first step has been done.
  void all_but_last_step(std::size_t l, Vectors& v) {
    const std::size_t steps = plan_.weights[l].size();
    for (std::size_t step = 1; step < steps; ++step) smooth(l, v, step, steps - step);
    if (l + 1 < levels_.size()) {
      CycleLevel& next = levels_[l + 1];
      const GhostSource<Real> ghosts = residual(l, v, next.level->r());  // r = b - Ax
      next.transfers->restrict_to(v.spare, ghosts, start(l + 1));        // b' = Rr
      const Real* const e = solve(l + 1);                                // A'e = b'
      next.transfers->prolong(e, v.x, v.far_x);                          // x += Pe
    }
    for (std::size_t step = steps - 1; step > 0; --step) smooth(l, v, step, step + 1);
  }

  /// On the finest level, z holds the spare vector and r in single precision. Smoothing swaps x and
  /// the spare an even number of times before its last step, which is therefore free to write z.
  Vectors all_but_last_step(const double* r, double* z) {
    Start<Real> first = start(0);
    Vectors v = vectors(0, nullptr, reinterpret_cast<Real*>(z));
    if constexpr (kInDouble) {
      v.b = r;
    } else {
      v.b = first.b = v.spare + a_.rows();
    }
    for_each(queue(), a_.rows(), StartFrom<Real>{r, first});
    all_but_last_step(0, v);
    return v;
  }

  const Real* solve(std::size_t l) {
    const TraceRange range("amg cycle level", static_cast<int>(l));
    Vectors v = vectors(l, levels_[l].b.data(), levels_[l].spare.data());
    const StoreScaled<Real> result{v.x, 1 / plan_.scale};
    if (!is_coarse(l)) {
      all_but_last_step(l, v);
      smooth(l, v, 0, 1);
    } else if (const Matrix* const inverse = plan_.coarse->matrix()) {
      product(*inverse, v.b, result);
    } else {
      for_each(queue(), plan_.coarse->rows(), UseEach<Real, StoreIn>{v.b, {coarse_b_.data()}});
      plan_.coarse->apply(coarse_b_.data(), coarse_x_.data());
      for_each(queue(), plan_.coarse->rows(),
               UseEach<double, StoreScaled<Real>>{coarse_x_.data(), result});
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

std::unique_ptr<Cycle> make_fused_cycle(Matrix& a, const CoarseLevels& levels,
                                        const CyclePlan& plan) {
  if (plan.precision == AmgPrecision::single)
    return std::make_unique<FusedCycle<float>>(a, levels, plan);
  return std::make_unique<FusedCycle<double>>(a, levels, plan);
}

}  // namespace rondo::detail
