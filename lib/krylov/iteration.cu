#include "krylov/iteration.hpp"

#include "krylov/condition.hpp"
#include "krylov/norm.hpp"
#include "krylov/resident_cg.hpp"
#include "op/product.hpp"
#include "rondo/runtime/loop.hpp"
#include "runtime/preloaded.hpp"
#include "runtime/scan.hpp"
#include "runtime/wait.hpp"
#include "sparse/hash.hpp"
#include "sparse/row_entries.hpp"

namespace rondo::detail {
namespace {

/// That are kept for the estimate of the condition number.
constexpr std::size_t kMostCgSteps = 10000;

struct IsSet {
  const int* flag;
  RONDO_HD bool operator()() const { return *flag != 0; }
};

/// A trip costs about 4 us beside its kernels, and a kernel behind a closed gate about 1 us. So a
/// trip holds several iterations where those are short.
int iterations_per_trip(const System& system, LoopMode mode) {
  return mode != LoopMode::stream && system.fuses() && system.a.matrix() != nullptr ? 4 : 1;
}

/// A GPU takes a microsecond or two to read the host's memory, which only a short iteration feels.
int status_stride(const System& system) {
  return system.queue().device().is_gpu() && system.rows() < 1 << 22 ? 16 : 1;
}

/// The terms of the norms of b and of the scaled b, and one more.
RONDO_HD Sums<7> b_terms(double b, double weight, double last) {
  const Sums<3> plain = norm_terms(b);
  const Sums<3> scaled = norm_terms(b * weight);
  return {{plain[0], plain[1], plain[2], scaled[0], scaled[1], scaled[2], last}};
}

/// The request arrives as this kernel's argument, and so the graph never changes.
void load(const OuterSystem& s, const Equations& equations, Verdict* verdict,
          const Request& request, double* b_copy) {
  double* const x = s.x;
  const double* const weights = equations.row_weights;
  const double* const signs = equations.row_signs;
  const bool has_inactive_rows = equations.has_inactive_rows;
  sum<7>(
      s.sums, s.rows(),
      [=] RONDO_HD(Index i) {
        const double b = request.b[i];
        const double weight = weights[i];
        const double guess = request.x[i];
        if (!request.continues) x[i] = guess;
        if (b_copy != nullptr) b_copy[i] = signs != nullptr ? signs[i] * b : b;
        const bool is_valid = std::isfinite(b) && std::isfinite(guess) &&
                              (!has_inactive_rows || weight != 0 || b == 0);
        return b_terms(b, weight, is_valid ? 0 : 1);
      },
      [=] RONDO_HD(const Sums<7>& total) {
        verdict->start(request, weights, norm_of(total), norm_of(total, 3), total[6] == 0);
        verdict->has_inactive_rows = has_inactive_rows;
        if (b_copy != nullptr) verdict->request.b = b_copy;
      });
}

/// `b` is the copy, if there is one.
void project_input(const OuterSystem& s, const Equations& equations, Verdict* verdict, double* b) {
  if (equations.declared != nullptr) equations.declared->project(s.x);
  if (!equations.projects_b()) {
    return single(s.queue(), [=] RONDO_HD() { verdict->keep(verdict->outcome.input_is_valid); });
  }
  NullBasis& null_space = *equations.left;
  const double* const removed = null_space.removed();
  const double* const weights = equations.row_weights;
  null_space.project(b);
  single(s.queue(), [=] RONDO_HD() { verdict->outcome.null_space_share = *removed; });
  null_space.project(b);  // Again, for what rounding left of a large part.
  sum<7>(
      s.sums, s.rows(), [=] RONDO_HD(Index i) { return b_terms(b[i], weights[i], 0); },
      [=] RONDO_HD(const Sums<7>& total) {
        verdict->projected(verdict->outcome.null_space_share, norm_of(total), norm_of(total, 3));
      });
}

void project_residual(const OuterSystem& s, Verdict* verdict, NullBasis& null_space) {
  const double* const removed = null_space.removed();
  null_space.project(s.r);
  single(s.queue(), [=] RONDO_HD() { verdict->note_unreachable(*removed); });
}

/// Zeroes x, but for the inactive rows: at once, or with `verdict` only if b is 0.
void zero_active(const OuterSystem& s, const Equations& equations, double* x,
                 const Verdict* verdict) {
  const double* const weights = equations.has_inactive_rows ? equations.row_weights : nullptr;
  for_each(s.queue(), s.rows(), [=] RONDO_HD(Index i) {
    if ((verdict == nullptr || verdict->b_is_zero) && (weights == nullptr || weights[i] != 0))
      x[i] = 0;
  });
}

void restore_inactive(const OuterSystem& s, const double* weights, const Verdict* verdict) {
  double* const x = s.x;
  for_each(s.queue(), s.rows(), [=] RONDO_HD(Index i) {
    if (weights[i] == 0) x[i] = verdict->request.x[i];
  });
}

/// Rounding leaves about sqrt(n) eps (|A||x| + |b|) in a row of n terms (Higham, Accuracy and
/// Stability of Numerical Algorithms, section 2.8). It reads the ghosts of the last product, Ax.
struct RowRounding {
  RowEntries a;  ///< Empty for a function.
  const double* x;
  ProductGhosts ghosts;
  const Verdict* verdict;

  /// Without b and the row's largest term, it is what other unknowns feel of it.
  RONDO_HD double operator()(Index i, bool between_unknowns = false) const {
    constexpr double kTermsOfAFunction = 15;
    const Pass& pass = verdict->pass;
    if (pass.row_weights[i] == 0) return 0;
    const bool is_matrix = a.has_matrix();
    double largest = is_matrix ? 0 : std::fabs(x[i]) / pass.row_weights[i];
    double others = largest;
    const auto add = [&](Index column, double value) {
      const Offset ghost = column - a.rows().own_columns;
      const double factor = ghost < 0 ? x[column] : ghosts.first[ghost * ghosts.stride];
      const double term = std::fabs(value * factor);
      others += std::fmin(term, largest);
      largest = std::fmax(term, largest);
    };
    if (is_matrix) a.walk(i, add);
    const double size =
        others + (between_unknowns ? others : largest + std::fabs(verdict->request.b[i]));
    const double terms = is_matrix ? static_cast<double>(a.length(i)) : kTermsOfAFunction;
    return std::sqrt(terms + 1) * 0x1p-52 * size * pass.scale;
  }
};

/// Rounding cannot be removed, and in a heavy row it would hide the others from the next pass: so
/// it is dropped from r, where that does no harm.
void add_up_rounding(const OuterSystem& s, RowRounding rounding_of, Verdict* verdict) {
  const double* const x = s.x;
  double* const r = s.r;
  const auto rows = static_cast<double>(s.a.partition().rows());
  sum<4>(
      s.sums, s.rows(),
      [=] RONDO_HD(Index i) {
        const Pass& pass = verdict->pass;
        if (verdict->probes != 0) {
          const double unit = pass.row_weights[i] == 0 ? 0 : pass.scale * pass.weight_scale;
          const double before = verdict->request.x[i] * unit;
          const double moved = x[i] * unit - before;
          return Sums<4>{{0, 0, moved * moved, before * before}};
        }
        const double rounding = rounding_of(i);
        const double ri = std::fabs(r[i]);
        if (ri <= rounding && pass.scaled(i, ri) <= verdict->harmless_in_each_of(rows)) r[i] = 0;
        return Sums<4>{
            {rounding * rounding, std::fabs(verdict->request.b[i]) * pass.scale * ri, 0, 0}};
      },
      [=] RONDO_HD(const Sums<4>& total) {
        verdict->note_rounding(std::sqrt(total[0]), total[1], std::sqrt(total[2] / total[3]));
      });
}

void fill_with_noise(const OuterSystem& s, RowRounding rounding_of) {
  double* const r = s.r;
  const GlobalIndex first = s.a.first_row();
  for_each(s.queue(), s.rows(),
           [=] RONDO_HD(Index i) { r[i] = (2 * uniform(first + i) - 1) * rounding_of(i, true); });
}

void measure_rounding(const OuterSystem& s, Verdict* verdict) {
  const Matrix* const matrix = s.ghosts.matrix;
  const RowRounding rounding_of{matrix != nullptr ? RowEntries(*matrix) : RowEntries(), s.x,
                                s.ghosts, verdict};
  only_if(s.queue(), &verdict->doubts, [&] { add_up_rounding(s, rounding_of, verdict); });
  only_if(s.queue(), &verdict->probes, [&] { fill_with_noise(s, rounding_of); });
}

/// r = b - Ax, and the verdict on it.
void check(const OuterSystem& s, const Equations& equations, Verdict* verdict) {
  double* const r = s.r;
  const double* const weights = equations.row_weights;
  const bool has_inactive_rows = equations.has_inactive_rows;
  product_sum<2>(
      s.sums, s.a, s.x,
      [=] RONDO_HD(Index i, double ax) {
        const bool is_inactive = has_inactive_rows && weights[i] == 0;
        const double ri = is_inactive ? 0 : (verdict->request.b[i] - ax) * verdict->pass.scale;
        const double scaled = verdict->pass.scaled(i, ri);
        r[i] = ri;
        return Sums<2>{{ri * ri, scaled * scaled}};
      },
      [=] RONDO_HD(const Sums<2>& total) {
        verdict->note_residual(std::sqrt(total[0]), std::sqrt(total[1]));
      });
  measure_rounding(s, verdict);
}

void store(const OuterSystem& s, const Verdict* verdict, Outcome* outcome) {
  const double* const x = s.x;
  const Index rows = s.rows();
  for_each(s.queue(), std::max(rows, 1), [=] RONDO_HD(Index i) {
    if (i == 0) {
      *outcome = verdict->outcome;
      outcome->is_final = verdict->going == 0;
    }
    const bool is_zero = verdict->b_is_zero && !verdict->has_inactive_rows;
    if (i < rows && verdict->keeps()) verdict->request.x[i] = is_zero ? 0 : x[i];
  });
}

ProductGhosts own_ghosts(const Matrix* a) {
  return {a, a != nullptr ? a->halo().ghosts<double>() : nullptr};
}

}  // namespace

Iteration::Iteration(const Problem& problem, OptionTree& tree, const Equations& equations,
                     LoopMode mode, std::unique_ptr<Operator> m,
                     std::optional<ProductGhosts> ghosts)
    : m_(m ? std::move(m) : make_preconditioner(problem, {tree, "method"}, {tree, "precond"})),
      mode_(mode),
      equations_(equations),
      verdict_(m_->queue(), 1),
      outcome_(m_->queue(), 1),
      live_(m_->queue(), 1),
      x_(m_->queue(), m_->rows()),
      r_(m_->queue(), m_->rows()),
      own_b_(m_->queue(), equations.projects_b() || equations.has_negated_rows ? m_->rows() : 0),
      system_{{problem.a, *m_, problem.sums, &verdict_.data()->pass, r_.data()},
              x_.data(),
              ghosts.value_or(own_ghosts(problem.a.matrix()))} {
  const Options method(tree, "method");
  if (!properties_of({tree, "precond"}).capturable) mode = mode_ = LoopMode::stream;
  const bool is_plain_cg = method.text("type") == "cg" && system_.fuses();
  if (is_plain_cg) cg_steps_ = {m_->queue(), kMostCgSteps};
  if (mode == LoopMode::resident && is_plain_cg && problem.traits != nullptr) {
    if (const auto residence = find_residence(m_->queue().device(), *problem.traits)) {
      method_ = make_resident_cg(system_, *residence);
      return;
    }
  }
  if (mode == LoopMode::resident) mode_ = LoopMode::while_node;
  method_ = type_of(method).make_method(system_, method);
  if (!ghosts) record();
}

void Iteration::record() {
  const LoopMode mode = mode_;
  Worker& worker = system_.a.worker();
  Queue& queue = system_.queue();
  const int* const running = &system_.pass->running;
  const auto trip = [this, running, count = iterations_per_trip(system_, mode)](Queue& on) {
    only_if(on, running, [&] {
      for (int k = 0; k < count; ++k) method_->step();
    });
  };
  steps_ = std::make_unique<Loop>(queue, IsSet{running}, trip, LoopOptions{mode});
  // Passes are few. Unless all is one graph, the host drives them, and the steps are the outermost
  // loop of theirs, as NCCL needs.
  const bool one_graph = mode == LoopMode::while_node;
  passes_ = std::make_unique<Loop>(
      queue, IsSet{&verdict_.data()->going}, [this](Queue&) { enqueue_pass(); },
      LoopOptions{one_graph ? mode : LoopMode::stream});

  worker.barrier();  // Recording may connect NCCL, which waits for all.
  if (one_graph) {
    graph_.update(capture(queue, [this](Queue&) { enqueue_solve(); }));
  } else {
    steps_->prepare(queue);
  }
  worker.barrier();
}

Iteration::~Iteration() = default;

void Iteration::begin_pass() {
  if (equations_.left != nullptr) project_residual(system_, verdict_.data(), *equations_.left);
  method_->begin();
}

void Iteration::end_pass() {
  method_->end(x_.data());
  if (equations_.has_inactive_rows)
    restore_inactive(system_, equations_.row_weights, verdict_.data());
  if (equations_.declared != nullptr) equations_.declared->project(x_.data());
  check(system_, equations_, verdict_.data());
}

void Iteration::enqueue_pass() {
  begin_pass();
  if (steps_) steps_->run(system_.queue());
  end_pass();
}

void Iteration::enqueue_store() { store(system_, verdict_.data(), outcome_.data()); }

void Iteration::enqueue_solve() {
  passes_->run(system_.queue());
  enqueue_store();
}

// A pass is three launches and is nearly always the last, so a graph would not repay its making.
void Iteration::run_resident() {
  Queue& queue = system_.queue();
  do {
    only_if(queue, &verdict_.data()->going, [this] { enqueue_pass(); });
    enqueue_store();
    queue.synchronize();
  } while (!outcome_[0].is_final);
}

void Iteration::precondition(const double* r, double* z) {
  const OuterSystem s = system_;
  Pass* const pass = s.pass;
  double* const scaled = s.r;
  const double* const result = s.x;
  sum<3>(
      s.sums, s.rows(), [=] RONDO_HD(Index i) { return norm_terms(r[i]); },
      [=] RONDO_HD(const Sums<3>& terms) { pass->scale = scale_for(norm_of(terms)); });
  const Scaling sign{equations_.row_signs};
  for_each(s.queue(), s.rows(), [=] RONDO_HD(Index i) { scaled[i] = sign(i, r[i]) * pass->scale; });
  m_->apply(scaled, s.x);
  for_each(s.queue(), s.rows(), [=] RONDO_HD(Index i) { z[i] = result[i] / pass->scale; });
}

double Iteration::inverse_norm() {
  const OuterSystem s = system_;
  double* const norm = &s.pass->estimate;
  double* const r = s.r;
  double* const x = s.x;
  const double* const weights = equations_.row_weights;
  const GlobalIndex first = s.a.first_row();
  for_each(s.queue(), s.rows(), [=] RONDO_HD(Index i) { x[i] = uniform(first + i) - 0.5; });
  for (int step = 0;; ++step) {
    sum<3>(
        s.sums, s.rows(), [=] RONDO_HD(Index i) { return norm_terms(x[i]); },
        [=] RONDO_HD(const Sums<3>& terms) { *norm = norm_of(terms); });
    if (step == 2) return read_one(s.queue(), norm);
    for_each(s.queue(), s.rows(),
             [=] RONDO_HD(Index i) { r[i] = ratio(x[i] / *norm, weights[i]); });
    m_->apply(r, x);
  }
}

double Iteration::condition_from_steps() {
  const std::size_t count = std::min<std::size_t>(outcome_[0].watch.done, cg_steps_.size());
  return count < 2 ? 0 : condition_seen_by(m_->queue().read(cg_steps_.view().subview(0, count)));
}

void Iteration::relay(Progress* progress) {
  volatile LiveStatus& live = live_[0];
  if (progress != nullptr && progress->stop != nullptr && *progress->stop != 0) live.stop = 1;
  const std::int64_t iterations = live.iterations;
  if (std::exchange(iterations_seen_, iterations) == iterations) return;
  note_step();
  if (progress == nullptr) return;
  progress->iterations = iterations;
  progress->relative_residual = live.relative_residual;
}

Request Iteration::monitored(Request request, Progress* progress) {
  live_[0] = {.relative_residual = NAN};
  request.monitor.live = live_.data();
  request.monitor.stride = status_stride(system_);
  request.monitor.steps = cg_steps_.view();
  relay(progress);
  return request;
}

void Iteration::enqueue_start(const Request& request) {
  load(system_, equations_, verdict_.data(), request, own_b_.data());
  if (equations_.declared != nullptr || equations_.projects_b())
    project_input(system_, equations_, verdict_.data(), own_b_.data());
  if (equations_.has_inactive_rows) zero_active(system_, equations_, x_.data(), verdict_.data());
  check(system_, equations_, verdict_.data());
}

void Iteration::refuse_guess(Request& request) {
  request.may_refuse_guess = false;
  zero_active(system_, equations_, request.x, nullptr);
}

Outcome Iteration::solve(Request request, Progress* progress) {
  Queue& queue = system_.queue();
  request = monitored(request, progress);
  const Watch news([this, progress](std::string_view, double) { relay(progress); });
  enqueue_start(request);  // It runs while the host launches the graph.
  if (passes_) {
    graph_.empty() ? enqueue_solve() : graph_.launch(queue);
    queue.synchronize();
  } else {
    run_resident();
  }
  if (!outcome_[0].guess_is_refused) return outcome_[0];
  refuse_guess(request);
  return solve(request, progress);
}

}  // namespace rondo::detail
