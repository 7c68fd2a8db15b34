#include "handle.hpp"

#include "rondo/runtime/interrupt.hpp"
#include "spare_team.hpp"

namespace rondo::python {
namespace {

[[noreturn]] void reject(const std::string& message) {
  throw Error(ErrorKind::invalid_input, message);
}

void set_up(Call& call, const std::function<void()>& work) {
  interruptibly([&] { return call.is_interrupted(); }, work);
}

std::optional<int> gpu_of(const Arrays& matrix) {
  const int type = matrix.at(0).device_type();
  const bool is_gpu = type == nb::device::cuda::value || type == nb::device::cuda_managed::value;
  return is_gpu ? std::optional(matrix[0].device_id()) : std::nullopt;
}

}  // namespace

Handle::Handle(std::optional<std::uintptr_t> comm, const Arrays& matrix,
               const std::optional<HostFunction>& function,
               const std::optional<HostFunction>& preconditioner, const Keys& keys,
               const NamedArrays& hints)
    // NOLINTNEXTLINE(performance-no-int-to-ptr): a pointer in some MPIs, and an int in others.
    : ranks_(comm ? (MPI_Comm)*comm : MPI_COMM_SELF) {
  SolverOptions options;
  set_keys(options, keys);
  set_hints(options, hints);
  if (preconditioner) options.preconditioner = function_of(*preconditioner);
  const std::optional<Team> team =
      comm || function ? std::nullopt : take_spare_team(options, gpu_of(matrix));
  rows_ = function ? std::int64_t(std::get<1>(*function).size()) : rows_of(matrix).count;
  in_turn([&](Call& call) {
    set_up(call, [&] {
      solver_ = std::make_unique<Solver>(
          function ? Solver(Team(ranks_, options.team), {{rows_}, function_of(*function)}, options)
          : team   ? Solver(*team, rows_of(matrix), options)
                   : Solver(ranks_, rows_of(matrix), options));
    });
    solver_->watch(&progress_);
    info_ = solver_->team().info();
  });
}

Handle::~Handle() {
  if (!solver_) return;
  if (is_lost_in_fork() || was_forked_in_a_call()) {
    std::ignore = solver_.release();
  } else if (info_.ranks == 1 && info_.workers == 1 && !has_failed_) {
    keep_spare_team(solver_->team(), solver_->options());
  }
}

bool Handle::is_lost_in_fork() const {
  return forks_ != forks() && (info_.workers > 1 || info_.backend != Backend::host);
}

void Handle::in_turn(const std::function<void(Call&)>& work) {
  Call call;
  if (is_lost_in_fork()) {
    throw Error(ErrorKind::unavailable,
                "a solver on a GPU or on several workers does not survive a fork; make it in the "
                "child, and start that by 'spawn'");
  }
  if (owner_ == std::this_thread::get_id()) reject("a solver cannot be used within its own call");
  call.run([&] {
    std::unique_lock turn(mutex_, std::defer_lock);
    while (!turn.try_lock_for(std::chrono::milliseconds(10))) {
      if (call.is_interrupted()) return;
    }
    owner_ = std::this_thread::get_id();
    call_ = &call;
    try {
      work(call);
    } catch (...) {
      has_failed_ = true;
      owner_ = std::thread::id();
      throw;
    }
    owner_ = std::thread::id();
  });
}

void Handle::with_solver(const std::function<void(Call&)>& work) {
  in_turn([&](Call& call) {
    if (!solver_) reject("the solver is closed");
    work(call);
  });
}

Function Handle::function_of(const HostFunction& function) {
  const nb::handle apply = std::get<0>(function);
  const View host_x(std::get<1>(function).data(), std::get<1>(function).size());
  const View host_y(std::get<2>(function).data(), std::get<2>(function).size());
  const auto direction = [&](bool transposed) {
    return [=, this](Worker& worker, View<const double> x, View<double> y) {
      if (owner_ != std::this_thread::get_id() || x.size() != host_x.size())
        reject("a LinearOperator needs devices=1");
      worker.queue().copy(host_x, x);
      worker.queue().synchronize();
      if (!call_->in_python([&] { apply(transposed); }))
        throw Error(ErrorKind::failure, "a LinearOperator raised an exception");
      worker.queue().copy(y, host_y);
    };
  };
  return {.apply = direction(false), .apply_transposed = direction(true)};
}

int Handle::columns_of(const Numbers& in, const Results& out) const {
  const std::size_t columns = in.ndim() == 1 ? 1 : in.shape(0);
  if (in.size() != columns * rows_ || out.size() != in.size())
    reject("the matrix now has " + std::to_string(rows_) + " rows, and the vectors do not");
  return static_cast<int>(columns);
}

std::vector<Report> Handle::solve(const Numbers& b, const Results& x, const Keys& keys,
                                  nb::handle callback) {
  std::vector<Report> reports;
  with_solver([&](Call& call) {
    SolverOptions asked{.tolerances = solver_->options().tolerances};
    set_keys(asked, keys);
    progress_.callback = [&](std::int64_t iterations, double residual) {
      bool stops = false;
      if (!callback.is_none())
        call.in_python([&] { stops = bool(nb::bool_(callback(iterations, residual))); });
      return call.is_interrupted() || stops;
    };
    reports = solver_->solve_together(columns_of(b, x), b.data(), x.data(), asked.tolerances);
  });
  return reports;
}

bool Handle::is_interrupted_together(Call& call) const {
  const bool own = call.is_interrupted();
  int any = own ? 1 : 0;
  if (info_.ranks > 1) MPI_Allreduce(MPI_IN_PLACE, &any, 1, MPI_INT, MPI_MAX, ranks_);
  if (any != 0 && !own) throw Error(ErrorKind::failure, "a signal stopped another rank");
  return own;
}

void Handle::apply_preconditioner(const Numbers& r, const Results& z, bool transposed) {
  with_solver([&](Call& call) {
    for (int columns = columns_of(r, z), k = 0; k < columns; ++k) {
      if (k > 0 && is_interrupted_together(call)) return;
      const double* const in = r.data() + k * rows_;
      double* const out = z.data() + k * rows_;
      transposed ? solver_->apply_transposed_preconditioner(in, out)
                 : solver_->apply_preconditioner(in, out);
    }
  });
}

void Handle::set_matrix(const Arrays& matrix) {
  with_solver([&](Call& call) {
    const Rows rows = rows_of(matrix);
    rows_ = rows.count;
    set_up(call, [&] { solver_->set_matrix(rows); });
  });
}

void Handle::set_options(const Keys& keys) {
  with_solver([&](Call&) {
    SolverOptions options = solver_->options();
    set_keys(options, keys);
    solver_->set_options(options);
  });
}

void Handle::close() {
  if (!is_lost_in_fork()) in_turn([&](Call&) { solver_.reset(); });
}

}  // namespace rondo::python
