#include "precond/direct/analysis.hpp"

#include <cmath>

#include "precond/direct/factorisation.hpp"
#include "runtime/background.hpp"
#include "runtime/fail.hpp"

namespace rondo::detail {
namespace {

/// With no fill at all: Rondo's copies of the matrix, and MUMPS's.
double least_bytes_to_factor(const Matrix& a) {
  constexpr double kBytesAnEntry = 40, kBytesARow = 200;
  return kBytesAnEntry * static_cast<double>(a.global_nonzeros()) +
         kBytesARow * static_cast<double>(a.row_partition().rows());
}

}  // namespace

DirectAnalysis::DirectAnalysis(const Problem& problem) : pattern_(*problem.a.matrix()) {
  const Matrix& a = *problem.a.matrix();
  HostComm& host = host_comm(a.worker());
  figures_ = host.from_first([&] {
    new_mumps();  // It throws if there is none.
    return Figures{INFINITY, INFINITY, least_bytes_to_factor(a), most_bytes_to_factor()};
  });
  if (a.row_partition().rows() > kMostLocalRows) figures_.room = 0;
  if (!fits()) return;
  WholeMatrix whole = gather_matrix(a, problem.noise);
  figures_ = host.from_first([&] {
    factorisation_ = run_in_background(kOwnWork, [whole = std::move(whole)]() mutable {
      return std::make_shared<Factorisation>(std::move(whole));
    });
    const auto [flops, factor_entries, bytes] = factorisation_->estimate();
    return Figures{flops, factor_entries, bytes, figures_.room};
  });
}

bool DirectAnalysis::is_for(const Pattern& a) const {
  return pattern_ && &pattern_->halo() == &a.halo();
}

std::shared_ptr<Factorisation> DirectAnalysis::take() {
  const GlobalIndex rows = std::exchange(pattern_, {}).value().row_partition().rows();
  if (rows > kMostLocalRows) {
    fail(ErrorKind::out_of_memory,
         "direct: MUMPS's 32-bit indices cannot count {} rows; use an iterative preconditioner",
         rows);
  }
  if (std::isinf(flops())) refuse_to_factor("over", bytes(), figures_.room);
  return std::move(factorisation_);
}

std::shared_ptr<DirectAnalysis> analyse_for_direct(const Problem& problem) {
  return std::make_shared<DirectAnalysis>(problem);
}

}  // namespace rondo::detail
