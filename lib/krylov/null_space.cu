#include "krylov/null_space.hpp"

#include <algorithm>
#include <bit>
#include <sstream>
#include <string>

#include "comm/host_comm.hpp"
#include "krylov/norm.hpp"
#include "op/product.hpp"
#include "rondo/runtime/error.hpp"
#include "sparse/find.hpp"
#include "sparse/hash.hpp"

namespace rondo::detail {
namespace {

void subtract_part(SumWorkspace& sums, Index rows, const double* unit, double* v, double* scalars,
                   bool is_first) {
  sum<1>(
      sums, rows, [=] RONDO_HD(Index i) { return Sums<1>{{unit[i] * v[i]}}; },
      [=] RONDO_HD(const Sums<1>& part) {
        scalars[0] = part[0];
        scalars[1] = std::hypot(is_first ? 0 : scalars[1], part[0]);
      });
  for_each(sums.worker().queue(), rows, [=] RONDO_HD(Index i) { v[i] -= scalars[0] * unit[i]; });
}

/// Returns the norm that it had.
double normalize(SumWorkspace& sums, Index rows, double* v, double* norm) {
  sum<3>(
      sums, rows, [=] RONDO_HD(Index i) { return norm_terms(v[i]); },
      [=] RONDO_HD(const Sums<3>& terms) { *norm = norm_of(terms); });
  for_each(sums.worker().queue(), rows, [=] RONDO_HD(Index i) { v[i] /= *norm; });
  return read_one(sums.worker().queue(), norm);
}

/// `from`, or ones if that is null; and 0 where there are `weights` and the row's is 0.
void copy_active(Queue& queue, View<double> to, const double* from, const double* weights) {
  for_each(queue, std::ssize(to), [=] RONDO_HD(Index i) {
    to[i] = weights != nullptr && weights[i] == 0 ? 0 : from != nullptr ? from[i] : 1;
  });
}

double largest_magnitude(Worker& worker, View<const double> v) {
  Buffer<std::int64_t> largest(worker.queue(), 1);
  worker.queue().zero(largest);
  std::int64_t* const bits = largest.data();
  for_each(worker.queue(), std::ssize(v),
           [=] RONDO_HD(Index i) { atomic_max(bits, bits_of(std::fabs(v[i]))); });
  return std::bit_cast<double>(
      host_comm(worker).all_reduce(read_one(worker.queue(), bits), Operation::max));
}

/// Row by row, as one fixed cell among a billion makes a matrix regular.
void refuse_unless_null(Operator& a, View<const double> v, const double* weights, double tolerance,
                        double* av, const std::string& name) {
  Queue& queue = a.worker().queue();
  const double largest = largest_magnitude(a.worker(), v);
  product(a, v.data(),
          [=] RONDO_HD(Index i, double value) { av[i] = std::fabs(value) * weights[i]; });
  const auto row =
      find_first(queue, a.rows(), [=] RONDO_HD(Index i) { return av[i] > tolerance * largest; });
  if (row) {
    std::ostringstream message;
    message.precision(2);
    message << "the matrix does not take " << name << " to zero: " << row_name(a.first_row() + *row)
            << " leaves a relative " << read_one(queue, av + *row) / largest
            << ", and rounding explains up to " << tolerance
            << "; declare no null space if a boundary value fixes the solution";
    throw Error(ErrorKind::invalid_input, message.str());
  }
  a.worker().barrier();
}

void fill_random(Queue& queue, View<double> u, GlobalIndex first_row) {
  for_each(queue, std::ssize(u), [=] RONDO_HD(Index i) { u[i] = uniform(first_row + i) - 0.5; });
}

/// v.Au over the norm of its terms.
double cancellation(SumWorkspace& sums, Operator& a, const double* v, const double* u,
                    double* out) {
  product_sum<4>(
      sums, a, u,
      [=] RONDO_HD(Index i, double au) {
        const Sums<3> terms = norm_terms(v[i] * au);
        return Sums<4>{{terms[0], terms[1], terms[2], v[i] * au}};
      },
      [=] RONDO_HD(const Sums<4>& total) { *out = total[3] == 0 ? 0 : total[3] / norm_of(total); });
  return std::fabs(read_one(a.worker().queue(), out));
}

// Values that were rounded to single precision leave this much. Codes that compute in it leave
// more, and ask for less.
constexpr double kLeastDefect = 1e-7;
constexpr double kMostDefect = 1e-5;

}  // namespace

NullBasis::NullBasis(SumWorkspace& sums, Index rows, bool with_constants,
                     std::vector<Buffer<double>> vectors)
    : sums_(&sums), rows_(rows), given_(std::move(vectors)), scalars_(sums.worker().queue(), 2) {
  for (std::size_t k = 0; k < given_.size() + (with_constants ? 1 : 0); ++k)
    basis_.emplace_back(sums.worker().queue(), rows);
  if (const auto bad = orthonormalize()) {
    throw Error(ErrorKind::invalid_input,
                "vector " + std::to_string(*bad + 1) +
                    " of the null space is zero, not finite, or a combination of those before it");
  }
}

NullBasis::NullBasis(SumWorkspace& sums, const NullBasis& original)
    : original_(&original),
      sums_(&sums),
      rows_(original.rows_),
      scalars_(sums.worker().queue(), 2) {}

std::optional<std::size_t> NullBasis::orthonormalize() {
  Queue& queue = sums_->worker().queue();
  sums_->worker().barrier();
  std::optional<std::size_t> first_bad;
  for (std::size_t k = 0; k < basis_.size(); ++k) {
    double* const v = basis_[k].data();
    copy_active(queue, basis_[k], k < given_.size() ? given_[k].data() : nullptr,
                restriction_.value_or(nullptr));
    const double norm = normalize(*sums_, rows_, v, scalars_.data());
    double left = 1;
    for (int round = 0; k > 0 && round < 2; ++round) {
      project(v, k);
      left *= normalize(*sums_, rows_, v, scalars_.data());
    }
    if (norm > 0 && std::isfinite(norm) && left > 1e-10) continue;
    queue.zero(basis_[k]);
    first_bad = first_bad.value_or(k);
  }
  return first_bad;
}

void NullBasis::restrict_to(std::optional<const double*> row_weights) {
  if (std::exchange(restriction_, row_weights) || row_weights) orthonormalize();
}

void NullBasis::check(Operator& a, const double* row_weights, double rtol) {
  Queue& queue = a.worker().queue();
  Buffer<double> v(queue, rows_);
  Buffer<double> av(queue, rows_);
  for (std::size_t k = 0; k < basis_.size(); ++k) {
    const bool is_given = k < given_.size();
    copy_active(queue, v, is_given ? given_[k].data() : nullptr, restriction_.value_or(nullptr));
    refuse_unless_null(a, v, row_weights, std::clamp(rtol, kLeastDefect, kMostDefect), av.data(),
                       is_given ? "vector " + std::to_string(k + 1) + " of the null space"
                                : "the constant vector of the null space");
  }
}

// For a random u, v.Au is 0 only if v'A is. Where that is in doubt, b is better left alone: but a
// function is seldom exact, and gives no other sign of its symmetry.
bool NullBasis::is_left_too(Operator& a) {
  Buffer<double> u(a.worker().queue(), rows_);
  fill_random(a.worker().queue(), u, a.first_row());
  a.worker().barrier();
  const double tolerance = a.matrix() != nullptr ? 1e-11 : kLeastDefect;
  return std::ranges::all_of(basis_, [&](const Buffer<double>& v) {
    return cancellation(*sums_, a, v.data(), u.data(), scalars_.data()) <= tolerance;
  });
}

void NullBasis::project(double* v) { project(v, basis().size()); }

void NullBasis::project(double* v, std::size_t count) {
  for (std::size_t k = 0; k < count; ++k) {
    subtract_part(*sums_, rows_, basis()[k].data(), v, scalars_.data(), k == 0);
  }
}

}  // namespace rondo::detail
