#include "bindings/c/handle.hpp"

#include "config/text.hpp"
#include "runtime/fail.hpp"
#include "runtime/gpu.hpp"

namespace rondo::detail {
namespace {

constexpr const char* kNullSpace = "the null space";
constexpr const char* kNearNullSpace = "the near null space";

}  // namespace

void Handle::agree(const std::function<void()>& work) {
  pool_.run([&](HostComm&) { work(); });
}

void Handle::set_option(const char* key, const char* value) {
  SolverOptions changed = options_;
  agree([&] {
    if (key == nullptr || value == nullptr) reject("an option's key or value is a null pointer");
    if (std::string_view(key) == "nullspace") {
      changed.null_space.constant = parse_word(value, {"none", "constant"}) == 1;
    } else {
      changed.set(key, value);
    }
    const auto is_same = [&](OptionKey::Scope scope) {
      return changed.values(scope) == options_.values(scope);
    };
    const bool keeps_solver = is_same(OptionKey::Scope::solver) &&
                              is_same(OptionKey::Scope::team) &&
                              changed.null_space.constant == options_.null_space.constant;
    if (team_ && !keeps_solver)
      reject("{}: set it before the first matrix, or make a new solver", key);
  });
  options_ = std::move(changed);
}

Handle::Vectors Handle::copy_of(std::int64_t rows, int count, const double* vectors,
                                const char* name) {
  Vectors copy{rows, count, {}};
  agree([&] {
    if (team_) reject("set {} before the first matrix, or make a new solver", name);
    if (rows < 0 || count < 0 || (count > 0 && rows > std::int64_t(copy.values.max_size()) / count))
      reject("{} cannot have {} vectors of {} rows", name, count, rows);
    const View all(vectors, static_cast<std::size_t>(rows * count));
    if (all.empty()) return;
    if (vectors == nullptr) reject("{} is a null pointer", name);
    const auto gpu = options_.team.backend == Backend::host ? std::nullopt : gpu_holding(vectors);
    Queue queue(gpu ? Device::cuda(*gpu) : Device::host());
    const DeviceGuard guard(queue.device());
    if (gpu) follow(*stream_of(queue), nullptr);
    copy.values = queue.read(all);
  });
  return copy;
}

void Handle::set_null_space(std::int64_t rows, int count, const double* vectors) {
  null_space_ = copy_of(rows, count, vectors, kNullSpace);
}

void Handle::set_near_null_space(std::int64_t rows, int count, const double* vectors) {
  near_null_space_ = copy_of(rows, count, vectors, kNearNullSpace);
}

void Handle::set_matrix(std::int64_t rows, const Rows& block) {
  agree([&] {
    for (const auto& [vectors, name] :
         {std::pair(&null_space_, kNullSpace), {&near_null_space_, kNearNullSpace}}) {
      if (vectors->count > 0 && vectors->rows != rows) {
        reject("rank {} gave {} rows of {}, but {} of the matrix", link_.rank(), vectors->rows,
               name, rows);
      }
    }
  });
  SolverOptions options = options_;
  options.null_space.count = null_space_.count;
  options.null_space.vectors = {null_space_.values.data()};
  options.near_null_space = {near_null_space_.count, {near_null_space_.values.data()}};
  solver_ = team_ ? Solver(*team_, block, options) : Solver(link_.handle(), block, options);
  team_ = solver_->team();
}

Report Handle::solve(const double* b, double* x) {
  report_.reset();
  Report report = solver().solve(b, x, options_.tolerances);
  report_.emplace(report, team_->info());
  return report;
}

const KeyedReport& Handle::report() const {
  if (!report_) reject("there is no report: nothing has been solved, or the last solve failed");
  return *report_;
}

Solver& Handle::solver() {
  if (!solver_) reject("the solver has no matrix: rondo_set_matrix must succeed first");
  return *solver_;
}

}  // namespace rondo::detail
