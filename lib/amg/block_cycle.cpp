// The steps of fused_cycle.cu on a block. Each product exchanges its own halo, for all columns.

#include "amg/block_cycle.hpp"

#include <algorithm>

#include "runtime/trace.hpp"

namespace rondo::detail {
namespace {

template <class Real>
class BlockCycle : public BlockOperator {
 public:
  BlockCycle(const std::vector<LevelNumbers<Real>>& levels, const CyclePlan& plan, int columns)
      : queue_(levels[0].a->queue()),
        plan_(plan),
        width_(width_for(columns)),
        levels_(levels.size()) {
    for (std::size_t l = 0; l < levels.size(); ++l) {
      BlockLevel& s = levels_[l];
      s.rows = levels[l].a->rows();
      s.inverse = levels[l].inverse;
      if (!is_coarse(l)) s.a.emplace(*levels[l].a, width_);
      if (l == 0) continue;
      s.p.emplace(levels[l].level->p(), width_);
      s.r.emplace(levels[l].level->r(), width_);
      s.gather = levels[l].level->all_gather();
      if (s.gather == nullptr) continue;
      s.slots = Buffer<Real>(queue_, s.gather->positions() * width_);
      s.part = Buffer<Real>(queue_, s.p->block_size());
    }
    if (plan.coarse != nullptr && plan.coarse->matrix() != nullptr) {
      inverse_.emplace(*plan.coarse->matrix(), width_);
    } else if (plan.coarse != nullptr) {
      coarse_ = plan.coarse->for_columns(columns);
      coarse_b_ = Buffer<double>(queue_, Offset{plan.coarse->rows()} * columns);
      coarse_x_ = Buffer<double>(queue_, coarse_b_.size());
    }
    for (std::size_t l = 0; l < levels.size(); ++l) allocate(l);
  }

  void apply(const Columns<const double>& r, const Columns<double>& z) override {
    columns_ = r;
    interleave(queue_, levels_[0].rows, width_, r, start(0));
    solve(0, z);
  }

 private:
  struct BlockLevel {
    Index rows = 0;
    const Real* inverse = nullptr;
    std::optional<BlockProduct<Real, Real>> a;
    std::optional<BlockProduct<float, Real>> p, r;  ///< To and from the finer level.
    const AllGather* gather = nullptr;
    Buffer<Real> b, x, spare;
    Buffer<Real> slots, part;  ///< For the all-gather, and for what P takes of x after it.
  };

  [[nodiscard]] bool is_coarse(std::size_t l) const {
    return plan_.coarse != nullptr && l + 1 == levels_.size();
  }

  /// A level's blocks have room for the ghosts of any matrix that multiplies them.
  void allocate(std::size_t l) {
    BlockLevel& s = levels_[l];
    const auto room = [](const auto& product) { return product ? product->block_size() : 0; };
    const std::size_t size =
        std::max({std::size_t{1} * s.rows * width_, room(s.a), room(s.p),
                  l + 1 < levels_.size() ? room(levels_[l + 1].r) : room(inverse_)});
    for (Buffer<Real>* block : {&s.b, &s.x, &s.spare}) *block = Buffer<Real>(queue_, size);
  }

  /// x = w D^-1 b, as b arrives.
  BlockUpdate<Real> start(std::size_t l) {
    BlockLevel& s = levels_[l];
    if (is_coarse(l)) return {.s = s.b.data()};
    return {.d = s.inverse, .w = -plan_.weights[l][0], .y = s.x.data(), .s = s.b.data()};
  }

  /// The first step has been done. Returns x, unless the last step writes it to `z`.
  Real* solve(std::size_t l, const Columns<double>& z = {}) {
    const TraceRange range("amg cycle level", static_cast<int>(l));
    BlockLevel& s = levels_[l];
    if (is_coarse(l)) return solve_coarse(s);
    const std::vector<double>& weights = plan_.weights[l];
    Real* x = s.x.data();
    Real* spare = s.spare.data();
    const auto smooth = [&](double w, const Columns<double>& out = {}) {
      (*s.a)(x, {.base = x,
                 .b = s.b.data(),
                 .d = s.inverse,
                 .w = w,
                 .y = out.count == 0 ? spare : nullptr,
                 .columns = out,
                 .scale = plan_.scale});
      std::swap(x, spare);
    };
    for (std::size_t step = 1; step < weights.size(); ++step) smooth(weights[step]);
    if (l + 1 < levels_.size()) {
      (*s.a)(x, {.b = s.b.data(), .w = 1, .y = spare});  // r = b - Ax
      restrict_to(l + 1, spare);                         // b' = Rr
      prolong(l + 1, solve(l + 1), x);                   // A'e = b', x += Pe
    }
    for (std::size_t step = weights.size() - 1; step > 0; --step) smooth(weights[step]);
    smooth(weights[0], z);
    return x;
  }

  void restrict_to(std::size_t l, Real* r) {
    BlockLevel& s = levels_[l];
    if (s.gather == nullptr) return (*s.r)(r, start(l));
    (*s.r)(r, {.s = s.slots.data() + s.gather->own_position() * width_});
    s.gather->enqueue(s.slots.data(), width_);
    update_from(queue_, s.gather->positions(), width_, s.slots.data(), start(l), s.gather->slots());
  }

  void prolong(std::size_t l, Real* e, Real* x) {
    BlockLevel& s = levels_[l];
    const BlockUpdate<Real> add{.base = x, .y = x};
    s.gather == nullptr ? (*s.p)(e, add) : s.p->of_whole(e, s.part.data(), add);
  }

  Real* solve_coarse(BlockLevel& s) {
    const BlockUpdate<Real> result{.w = -1 / plan_.scale, .y = s.x.data()};
    if (inverse_) {
      (*inverse_)(s.b.data(), result);
      return s.x.data();
    }
    update_from<Real>(queue_, s.rows, width_, s.b.data(),
                      {.columns = columns_.moved_to(coarse_b_.data(), s.rows)});
    coarse_->apply(columns_.moved_to<const double>(coarse_b_.data(), s.rows),
                   columns_.moved_to(coarse_x_.data(), s.rows));
    interleave(queue_, s.rows, width_, columns_.moved_to<const double>(coarse_x_.data(), s.rows),
               result);
    return s.x.data();
  }

  Queue& queue_;
  const CyclePlan& plan_;
  int width_;
  std::vector<BlockLevel> levels_;
  /// The coarse solver: a matrix, or any other part with its vectors.
  std::optional<BlockProduct<double, Real>> inverse_;
  std::unique_ptr<BlockOperator> coarse_;
  Buffer<double> coarse_b_, coarse_x_;
  Columns<const double> columns_;  ///< Of the cycle that is being enqueued.
};

}  // namespace

template <class Real>
std::unique_ptr<BlockOperator> make_block_cycle(const std::vector<LevelNumbers<Real>>& levels,
                                                const CyclePlan& plan, int columns) {
  return std::make_unique<BlockCycle<Real>>(levels, plan, columns);
}

template std::unique_ptr<BlockOperator> make_block_cycle(const std::vector<LevelNumbers<float>>&,
                                                         const CyclePlan&, int);
template std::unique_ptr<BlockOperator> make_block_cycle(const std::vector<LevelNumbers<double>>&,
                                                         const CyclePlan&, int);

}  // namespace rondo::detail
