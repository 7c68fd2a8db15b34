// A sparse factorisation with pivoting. The first worker's host holds it, and every vector goes
// there and back by the host's collectives, so `apply` waits and cannot be recorded.

#include <numeric>

#include "precond/direct/analysis.hpp"
#include "precond/direct/factorisation.hpp"
#include "runtime/background.hpp"
#include "runtime/fail.hpp"

namespace rondo::detail {
namespace {

/// A solve with more takes some hundredths of a second, and so runs beside the worker's duties.
constexpr double kManyFactorEntries = 1e7;

class Direct : public Operator {
 public:
  Direct(const Problem& problem, const Options& options)
      : Operator(problem.a.worker(), problem.a.partition()),
        a_(*problem.a.matrix()),
        noise_(problem.noise),
        traits_(*problem.traits),
        needs_definite_(problem.needs_definite),
        is_inner_(options.path() != "precond"),
        staged_(queue(), rows()) {
    const bool is_analysed = problem.analysis && problem.analysis->is_for(a_);
    factors_ = (is_analysed ? problem.analysis : analyse_for_direct(problem))->take();
    Direct::update();
  }

  void apply(const double* r, double* z) override { solve(r, z, false); }

  std::unique_ptr<Operator> transposed(const Problem&, const Options&) override {
    return std::make_unique<Transposed>(*this);
  }

  // Work that is given up runs on, so it takes the factors with it.
  void update() override {
    is_whole_ = false;
    WholeMatrix numbers = gather_values(a_, noise_);
    using enum Factorisation::InDoubt;
    const auto in_doubt =
        is_inner_ || (traits_.symmetric && traits_.rows_sum_to_zero) ? drop : keep;
    result_ = host_comm(worker()).from_first([&] {
      const bool suits = run_in_background(
          kOwnWork, [factors = factors_, numbers = std::move(numbers), in_doubt]() mutable {
            return std::exchange(factors, {})->factor(std::move(numbers), in_doubt);
          });
      return Result{factors_->deficiency(), suits};
    });
    is_whole_ = true;
  }

  [[nodiscard]] bool can_update() const override { return is_whole_ && result_.analysis_suits; }
  [[nodiscard]] GlobalIndex deficiency() const override { return result_.deficiency; }

 private:
  struct Result {
    int deficiency;
    bool analysis_suits;
  };

  class Transposed : public Operator {
   public:
    explicit Transposed(Direct& original)
        : Operator(original.worker(), original.partition()), original_(original) {}

    void apply(const double* r, double* z) override { original_.solve(r, z, true); }
    [[nodiscard]] GlobalIndex deficiency() const override { return original_.deficiency(); }

   private:
    Direct& original_;
  };

  void solve(const double* r, double* z, bool transposed) {
    if (queue().recording()) reject("direct runs on the host, so it cannot be recorded in a graph");
    if (!is_whole_) reject("direct: the last factorisation failed; give the solver new values");
    queue().copy(staged_, View(r, rows()));
    queue().synchronize();
    HostComm& host = host_comm(worker());
    std::vector<double> x =
        gather_at_first(host, std::vector(staged_.data(), staged_.data() + rows()));
    Parcels<double> parts;
    if (factors_) {
      x = solve_whole(std::move(x), transposed);
      for (int k = 1; k < host.size(); ++k)
        parts[k].assign(x.begin() + partition().first(k), x.begin() + partition().first(k + 1));
    }
    parts = host.exchange(std::move(parts));
    std::copy_n((factors_ ? x : parts[0]).begin(), rows(), staged_.data());
    queue().copy(View(z, rows()), staged_);
  }

  /// MINRES needs r.z of one sign. Of a definite matrix it has that of the diagonal; of another,
  /// -z serves as well as z, as the first step is exact.
  std::vector<double> solve_whole(std::vector<double> r, bool transposed) {
    const double sign = needs_definite_ ? std::copysign(1.0, traits_.inactive_diagonal()) : 0;
    auto work = [factors = factors_, r = std::move(r), transposed, sign] {
      std::vector<double> z = r;
      factors->solve(z, transposed);
      if (sign * std::inner_product(r.begin(), r.end(), z.begin(), 0.0) < 0)
        std::ranges::transform(z, z.begin(), std::negate());
      return z;
    };
    if (factors_->estimate().factor_entries < kManyFactorEntries) return work();
    return run_in_background(kOwnWork, std::move(work));
  }

  const Matrix& a_;
  const Buffer<double>* noise_;
  const MatrixTraits& traits_;
  bool needs_definite_;
  bool is_inner_;
  Pinned<double> staged_;
  std::shared_ptr<Factorisation> factors_;  ///< Null but on the first worker.
  Result result_{};
  bool is_whole_ = false;
};

const Registration direct(
    {.name = "direct",
     .help = "A sparse factorisation with pivoting, by MUMPS on one host",
     .is = {.capturable = false, .shares_transpose = true, .ignores_definite = false},
     .make = make_new<Direct>});

}  // namespace
}  // namespace rondo::detail
