// Restarted flexible GMRES (Saad, 1993), preconditioned on the right. A cycle is a pass.
//
// Gram-Schmidt done twice gives the coefficients h = (2I - V'V) V'w. The new row of V'V is summed
// together with V'w, so that costs two reads of the basis and two reductions an iteration, whatever
// its number: the idea of Swirydowicz, Langou, Ananthan, Yang and Thomas (2021).

#include "comm/wide_sum.hpp"
#include "krylov/correct.hpp"
#include "rondo/runtime/error.hpp"

namespace rondo::detail {
namespace {

/// Basis vectors that one thread reads at once.
constexpr int kGroup = 8;
/// For each vector of a group, its products with w and with the newest vector.
using Dots = Sums<2 * kGroup>;

struct GmresScalars {
  int j;       ///< Columns done.
  int groups;  ///< That hold the j + 1 basis vectors.
  double inverse_norm;
};

/// The small problem. Its square arrays hold `m` numbers a column.
struct LeastSquares {
  int m;
  double *gram, *triangle, *cosines, *sines, *g, *y;

  /// Rotates column j, whose entry below the diagonal is `below`, and returns its diagonal.
  RONDO_HD double rotate(int j, double below) const {
    double* const __restrict__ h = triangle + std::int64_t{j} * m;
    const double* const __restrict__ c = cosines;
    const double* const __restrict__ s = sines;
    double carried = h[0];
    for (int i = 0; i < j; ++i) {
      const double next = h[i + 1];
      h[i] = c[i] * carried + s[i] * next;
      carried = c[i] * next - s[i] * carried;
    }
    const double diagonal = std::hypot(carried, below);
    const double cosine = ratio(carried, diagonal);
    const double sine = ratio(below, diagonal);
    h[j] = diagonal;
    cosines[j] = cosine;
    sines[j] = sine;
    g[j + 1] = -sine * g[j];
    g[j] *= cosine;
    return diagonal;
  }

  RONDO_HD void solve(int columns) const {
    for (int j = columns - 1; j >= 0; --j) {
      const double* const __restrict__ h = triangle + std::int64_t{j} * m;
      double* const __restrict__ rest = g;
      const double yj = y[j] = ratio(rest[j], h[j]);
      for (int i = 0; i < j; ++i) rest[i] -= h[i] * yj;
    }
  }
};

struct Basis {
  double* data;
  std::int64_t stride;

  RONDO_HD double& operator()(int j, Index i) const { return data[j * stride + i]; }

  /// Row i of the first `count` vectors, times `weights`.
  RONDO_HD double combine(Index i, const double* weights, int count) const {
    double total = 0;
    for (int first = 0; first < count; first += kGroup) {
      double entries[kGroup];
      for (int k = 0; k < kGroup; ++k) entries[k] = first + k < count ? (*this)(first + k, i) : 0;
      for (int k = 0; k < kGroup; ++k)
        total += first + k < count ? weights[first + k] * entries[k] : 0;
    }
    return total;
  }
};

/// No more vectors than the system has unknowns can be independent.
int cycle_length(const System& system, const Options& options) {
  const int steps = options.count("max-iters").value_or(1);
  const int restart = options.count("restart").value_or(steps);
  if (restart < steps) {
    throw Error(
        ErrorKind::invalid_input,
        options.path_of("restart") + " is below max-iters, but an inner gmres takes one cycle");
  }
  return static_cast<int>(std::min<GlobalIndex>(restart, system.a.partition().rows()));
}

class Gmres : public KrylovMethod {
 public:
  Gmres(const System& system, const Options& options)
      : Gmres(system, cycle_length(system, options)) {}
  Gmres(const System& system, int m)
      : KrylovMethod(system),
        stride_((system.rows() + kSliceRows - 1) / kSliceRows * kSliceRows),
        scalars_(system.queue(), 1),
        small_memory_(system.queue(), 2 * std::size_t{1} * m * m + 4 * (m + 1)),
        v_memory_(system.queue(), stride_ * m),
        z_memory_(system.queue(), system.fuses() ? 0 : stride_ * m),
        z_(take()),
        dots_(system.sums, (m + kGroup - 1) / kGroup) {
    double* const vectors = small_memory_.data() + 2 * std::size_t{1} * m * m;
    small_ = {m,
              small_memory_.data(),
              small_memory_.data() + std::size_t{1} * m * m,
              vectors,
              vectors + m,
              vectors + 2 * m,
              vectors + 3 * m + 1};
  }

  void step() override {
    extend();         // v_j = w / |w|, z_j = M^-1 v_j, w = A z_j
    project();        // h = (2I - V'V) V'w
    orthogonalize();  // w -= V h, and the rotation that makes h a column of the triangle
  }

  void begin() override {
    const double* const w = s_.r;
    GmresScalars* const k = scalars_.data();
    Pass* const pass = s_.pass;
    const LeastSquares small = small_;
    sum<1>(
        s_.sums, s_.rows(), [=] RONDO_HD(Index i) { return Sums<1>{{w[i] * w[i]}}; },
        [=] RONDO_HD(const Sums<1>& ww) {
          small.g[0] = std::sqrt(ww[0]);
          *k = {0, 1, ratio(1, small.g[0])};
          pass->begin(small.g[0]);
        });
  }

  void extend() {
    double* const w = s_.r;
    double* const z = z_;
    const GmresScalars* const k = scalars_.data();
    const Basis v = basis();
    const Basis kept{z_memory_.data(), stride_};
    const Scaling m = s_.scaling();
    const bool fused = s_.fuses();
    for_each(s_.queue(), s_.rows(), [=] RONDO_HD(Index i) {
      const double vi = w[i] * k->inverse_norm;
      (fused ? z[i] : w[i]) = m(i, vi);
      v(k->j, i) = vi;
    });
    if (!fused) s_.m.apply(w, z);
    product(s_.a, z, [=] RONDO_HD(Index i, double az) {
      if (!fused) kept(k->j, i) = z[i];
      w[i] = az;
    });
  }

  void project() {
    const double* const w = s_.r;
    const GmresScalars* const k = scalars_.data();
    const Basis v = basis();
    const Dots* const dots = dots_.sum(s_.rows(), &k->groups, [=] RONDO_HD(int group, Index i) {
      const int j = k->j;
      const double wi = w[i];
      const double newest = v(j, i);
      Dots terms;
      for (int c = 0; c < kGroup; ++c) {
        const double entry = group * kGroup + c <= j ? v(group * kGroup + c, i) : 0;
        terms[2 * c] = entry * wi;
        terms[2 * c + 1] = entry * newest;
      }
      return terms;
    });
    const LeastSquares small = small_;
    for_each(s_.queue(), small.m, [=] RONDO_HD(int row) {
      const int j = k->j;
      if (row > j) return;
      const auto with_w = [&](int c) { return dots[c / kGroup][2 * (c % kGroup)]; };
      const auto with_newest = [&](int c) { return dots[c / kGroup][2 * (c % kGroup) + 1]; };
      const auto gram = [&](int i, int c) -> double& {
        return small.gram[std::int64_t{c} * small.m + i];
      };
      double h = 2 * with_w(row) - with_newest(row) * with_w(j);
      for (int c = 0; c < j; ++c) h -= (row == j ? with_newest(c) : gram(row, c)) * with_w(c);
      gram(row, j) = gram(j, row) = with_newest(row);
      small.triangle[std::int64_t{j} * small.m + row] = h;
    });
  }

  void orthogonalize() {
    double* const w = s_.r;
    GmresScalars* const k = scalars_.data();
    Pass* const pass = s_.pass;
    const Basis v = basis();
    const LeastSquares small = small_;
    sum<2>(
        s_.sums, s_.rows(),
        [=] RONDO_HD(Index i) {
          const double before = w[i];
          const double after =
              before - v.combine(i, small.triangle + std::int64_t{k->j} * small.m, k->j + 1);
          w[i] = after;
          return Sums<2>{{after * after, before * before}};
        },
        counting(pass, [=] RONDO_HD(const Sums<2>& ww) {
          const double norm = std::sqrt(ww[0]);
          const double noise = kRounding * std::sqrt(ww[1]);
          const double diagonal = small.rotate(k->j, norm);
          if (!std::isfinite(diagonal)) pass->fail(Status::not_finite);
          if (diagonal <= noise) pass->restart(Status::breakdown);
          if (pass->running == 0) return;  // The column is left out.
          const int j = k->j + 1;
          *k = {j, j / kGroup + 1, ratio(1, norm)};
          pass->count(std::fabs(small.g[j]));
          if (j == small.m || norm <= noise) pass->end_cycle();
        }));
  }

  void end(double* x) override {
    const GmresScalars* const k = scalars_.data();
    const LeastSquares small = small_;
    const Basis z = s_.fuses() ? basis() : Basis{z_memory_.data(), stride_};
    const Scaling m = s_.scaling();
    single(s_.queue(), [=] RONDO_HD() { small.solve(k->j); });
    correct(s_, x, [=] RONDO_HD(Index i) { return m(i, z.combine(i, small.y, k->j)); });
  }

 private:
  Basis basis() { return {v_memory_.data(), stride_}; }

  std::int64_t stride_;
  Buffer<GmresScalars> scalars_;
  Buffer<double> small_memory_, v_memory_, z_memory_;
  double* z_;
  WideSum<2 * kGroup> dots_;
  LeastSquares small_{};
};

const Registration gmres(
    krylov_part({.name = "gmres",
                 .help = "Flexible GMRES, for any matrix",
                 .keys = {Key::count("restart", "auto", kLongestRestart,
                                     "Iterations in a cycle; an inner method takes one cycle")},
                 .is = {.linear = false},
                 .make_method = make_new_method<Gmres>}));

}  // namespace
}  // namespace rondo::detail
