// Controls and results have the numbers that MUMPS's users' guide gives them.

#include <dmumps_c.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "precond/direct/module/containment.hpp"
#include "precond/direct/mumps.hpp"

namespace rondo::detail {
namespace {

enum Job { kInitialise = -1, kTerminate = -2, kAnalyse = 1, kFactor = 2, kSolve = 3 };

constexpr int kWholeWorld = -987654;
constexpr int kStructurallySingular = -6;
constexpr int kGaveUp = -9999;

class MumpsInstance final : public Mumps {
 public:
  MumpsInstance() = default;
  MumpsInstance(const MumpsInstance&) = delete;
  MumpsInstance& operator=(const MumpsInstance&) = delete;
  ~MumpsInstance() override {
    if (id_.job != 0) run(kTerminate);
  }

  Result analyse(const Entries& entries, Strategy strategy) override {
    constexpr int kPord = 4, kQamd = 6, kNoMatching = 0, kLargestProduct = 5, kAutomatic = 7;
    id_.sym = strategy.symmetric ? 2 : 0;
    id_.par = 1;
    id_.comm_fortran = kWholeWorld;
    if (const Result result = run(kInitialise); result != Result::done) return result;
    icntl(1) = icntl(2) = icntl(3) = icntl(4) = 0;  // No output.
    icntl(6) = strategy.careful ? kLargestProduct : kAutomatic;
    icntl(7) = strategy.dissects ? kPord : kQamd;
    icntl(14) = 0;  // The workspace beyond the estimate, in per cent.
    icntl(24) = 1;  // Null pivots are looked for, and become
    cntl(5) = 1e20;
    if (strategy.careful) cntl(1) = 0.5;
    id_.n = entries.order;
    id_.nnz = std::ssize(entries.rows);
    id_.irn = const_cast<int*>(entries.rows.data());
    id_.jcn = const_cast<int*>(entries.columns.data());
    id_.a = const_cast<double*>(entries.values);
    restart_random_numbers();
    Result result = run(kAnalyse);
    if (code() == kStructurallySingular) {
      icntl(6) = kNoMatching;
      icntl(12) = 1;
      result = run(kAnalyse);
    }
    const double entry_count = infog(20) < 0 ? -1e6 * infog(20) : infog(20);
    estimate_ = {id_.rinfog[0], entry_count, 1e6 * std::max(infog(17), 1)};
    return result;
  }

  Result factor(double workspace, double null_pivot) override {
    icntl(14) = static_cast<int>(std::ceil(100 * (workspace - 1)));
    cntl(3) = null_pivot;
    const Result result = run(kFactor);
    null_pivots_ = infog(28);
    return result;
  }

  Result solve(double* x, bool transposed) override {
    icntl(9) = transposed ? 0 : 1;
    id_.rhs = x;
    return run(kSolve);
  }

  [[nodiscard]] Estimate estimate() const override { return estimate_; }
  [[nodiscard]] int null_pivots() const override { return null_pivots_; }
  [[nodiscard]] int code() const override { return infog(1); }

 private:
  MUMPS_INT& icntl(int k) { return id_.icntl[k - 1]; }
  double& cntl(int k) { return id_.cntl[k - 1]; }
  [[nodiscard]] int infog(int k) const { return id_.infog[k - 1]; }

  Result run(Job job) {
    id_.job = job;
    try {
      dmumps_c(&id_);
    } catch (const MumpsGaveUp&) {
      id_.infog[0] = kGaveUp;
    }
    const auto is_among = [&](auto codes) { return std::ranges::count(codes, code()) > 0; };
    if (is_among(std::array{-8, -9, -11, -14, -17, -20})) return Result::needs_workspace;
    if (is_among(std::array{-5, -7, -13, -19})) return Result::out_of_memory;
    return code() < 0 ? Result::failed : Result::done;
  }

  DMUMPS_STRUC_C id_{};
  Estimate estimate_{};
  int null_pivots_ = 0;
};

}  // namespace
}  // namespace rondo::detail

extern "C" [[gnu::visibility("default")]] rondo::detail::Mumps* rondo_new_mumps() {
  return new rondo::detail::MumpsInstance;
}
