#include "rondo/krylov/iteration.hpp"

#include <cfloat>

#include "rondo/krylov/norm.hpp"
#include "rondo/runtime/loop.hpp"
#include "rondo/runtime/wait.hpp"
#include "rondo/sparse/product.hpp"

namespace rondo::detail {
namespace {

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
int beacon_stride(const System& system) {
  return system.queue().device().is_gpu() && system.rows() < 1 << 22 ? 16 : 1;
}

/// The request arrives as this kernel's argument, and so the graph never changes.
void load(const System& s, const Request& request, double* b_copy) {
  double* const x = s.x;
  Control* const control = s.control;
  sum<4>(
      s.sums, s.rows(),
      [=] RONDO_HD(Index i) {
        const double b = request.b[i];
        const double guess = x[i] = request.x[i];
        if (b_copy != nullptr) b_copy[i] = b;
        const Sums<3> terms = norm_terms(b);
        return Sums<4>{
            {terms[0], terms[1], terms[2], std::isfinite(b) && std::isfinite(guess) ? 0.0 : 1.0}};
      },
      [=] RONDO_HD(const Sums<4>& total) {
        control->start(request, norm_of(total), total[3] == 0);
      });
}

void project_input(const System& s, NullBasis& null_space, double* b) {
  Control* const control = s.control;
  const double* const removed = null_space.removed();
  null_space.project(s.x);
  null_space.project(b);
  single(s.queue(), [=] RONDO_HD() { control->outcome.null_space_share = *removed; });
  null_space.project(b);  // Again, for what rounding left of a large part.
  sum<3>(
      s.sums, s.rows(), [=] RONDO_HD(Index i) { return norm_terms(b[i]); },
      [=] RONDO_HD(const Sums<3>& terms) {
        control->request.b = b;
        control->projected(control->outcome.null_space_share, norm_of(terms));
      });
}

void project_residual(const System& s, NullBasis& null_space) {
  Control* const control = s.control;
  const double* const removed = null_space.removed();
  null_space.project(s.r);
  single(s.queue(), [=] RONDO_HD() { control->note_unreachable(*removed); });
}

/// r = b - Ax, and the verdict on it.
void check(const System& s, const double* row_sizes) {
  double* const r = s.r;
  Control* const control = s.control;
  product_sum<3>(
      s.sums, s.a, s.x,
      [=] RONDO_HD(Index i, double ax) {
        const double b = control->request.b[i];
        const double ri = r[i] = (b - ax) * control->scale;
        if (row_sizes == nullptr) return Sums<3>{{ri * ri, 0, 0}};
        const double scaled_r = ri / row_sizes[i];
        const double scaled_b = b * control->scale / row_sizes[i];
        return Sums<3>{{ri * ri, scaled_r * scaled_r, scaled_b * scaled_b}};
      },
      [=] RONDO_HD(const Sums<3>& total) {
        control->judge(std::sqrt(total[0]), std::sqrt(ratio(total[1], total[2])));
      });
}

/// What rounding leaves in a huge row can never be removed, and would hide the others again.
void drop_rounding(const System& s) {
  double* const r = s.r;
  const Control* const control = s.control;
  for_each(s.queue(), s.rows(), [=] RONDO_HD(Index i) {
    if (!control->polishing) return;
    if (std::fabs(r[i]) <= 8 * DBL_EPSILON * std::fabs(control->request.b[i]) * control->scale)
      r[i] = 0;
  });
}

void store(const System& s, Outcome* outcome) {
  const double* const x = s.x;
  const Control* const control = s.control;
  const Index rows = s.rows();
  for_each(s.queue(), std::max(rows, 1), [=] RONDO_HD(Index i) {
    if (i == 0) {
      *outcome = control->outcome;
      outcome->is_final = control->going == 0;
    }
    if (i < rows && control->keep) control->request.x[i] = control->b_is_zero ? 0 : x[i];
  });
}

}  // namespace

Iteration::Iteration(Operator& a, Preconditioner& m, SumWorkspace& sums, const Traits& traits,
                     const MakeMethod& make_method, LoopMode mode)
    : traits_(traits),
      control_(a.worker().queue(), 1),
      outcome_(a.worker().queue(), 1),
      beacon_(a.worker().queue(), 1),
      x_(a.worker().queue(), a.rows()),
      r_(a.worker().queue(), a.rows()),
      projected_b_(a.worker().queue(), traits.declared != nullptr ? a.rows() : 0),
      system_{a, m, sums, control_.data(), x_.data(), r_.data()},
      method_(make_method(system_)) {
  if (mode != LoopMode::resident) record(mode);
}

void Iteration::record(LoopMode mode) {
  Worker& worker = system_.a.worker();
  Queue& queue = system_.queue();
  const int* const running = &control_.data()->running;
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
      queue, IsSet{&control_.data()->going}, [this](Queue&) { enqueue_pass(); },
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

void Iteration::enqueue_pass() {
  if (traits_.has_row_sizes) drop_rounding(system_);
  if (traits_.of_residuals != nullptr) project_residual(system_, *traits_.of_residuals);
  method_->begin();
  steps_ ? steps_->run(system_.queue()) : method_->step();
  method_->end();
  if (traits_.declared != nullptr) traits_.declared->project(x_.data());
  check(system_, traits_.row_sizes);
}

void Iteration::enqueue_solve() {
  passes_->run(system_.queue());
  store(system_, outcome_.data());
}

// A pass is three launches and is nearly always the last, so a graph would not repay its making.
void Iteration::run_resident() {
  Queue& queue = system_.queue();
  do {
    only_if(queue, &control_.data()->going, [this] { enqueue_pass(); });
    store(system_, outcome_.data());
    queue.synchronize();
  } while (!outcome_[0].is_final);
}

void Iteration::relay(Progress* progress) {
  volatile Beacon& beacon = beacon_[0];
  if (progress != nullptr && progress->stop != nullptr && *progress->stop != 0) beacon.stop = 1;
  const std::int64_t iterations = beacon.iterations;
  if (std::exchange(iterations_seen_, iterations) == iterations) return;
  note_step();
  if (progress == nullptr) return;
  progress->iterations = iterations;
  progress->relative_residual = beacon.relative_residual;
}

Outcome Iteration::solve(Request request, Progress* progress) {
  Queue& queue = system_.queue();
  beacon_[0] = {};
  request.beacon = beacon_.data();
  request.stride = beacon_stride(system_);
  relay(progress);
  const Watch news([this, progress](std::string_view, double) { relay(progress); });
  // These run while the host launches the graph.
  load(system_, request, projected_b_.data());
  if (traits_.declared != nullptr) project_input(system_, *traits_.declared, projected_b_.data());
  check(system_, traits_.row_sizes);
  if (passes_) {
    graph_.empty() ? enqueue_solve() : graph_.launch(queue);
    queue.synchronize();
  } else {
    run_resident();
  }
  if (!outcome_[0].guess_is_refused) return outcome_[0];
  request.may_refuse_guess = false;
  queue.zero(View(request.x, system_.rows()));
  return solve(request, progress);
}

}  // namespace rondo::detail
