// The auxiliary space method of Hiptmair and Xu (2007), for curl(a curl u) + b u on edge elements.
// What a smoother leaves is corrected in two spaces on the nodes: the gradients G, which curl does
// not see, and the vector fields, which Pi interpolates onto the edges. A cycle is
//
//   smoother, gradients, vector fields, gradients, smoother.
//
// The components of a vector field share one matrix, the sum of their Pi_d^T A Pi_d: for a
// Laplacian's worth of set-up, it takes no more iterations than a matrix for each, and coarsens
// better. That correction may overshoot, so it is the middle one, where it cannot make M
// indefinite.

#include <cmath>

#include "amg/row_norms.hpp"
#include "amg/transfers.hpp"
#include "precond/blocks/subproblem.hpp"
#include "sparse/build.hpp"
#include "sparse/fold.hpp"

namespace rondo::detail {
namespace {

using Point = Values<double, 3>;

FloatMatrix transpose_of(const FloatMatrix& matrix) {
  const Transposition how(matrix);
  FloatMatrix transposed(how.pattern());
  how.copy_values(matrix, transposed);
  return transposed;
}

FloatMatrix magnitudes_of(const FloatMatrix& matrix) {
  FloatMatrix magnitudes(Pattern{matrix});
  const float* const values = matrix.csr().values;
  set_values(magnitudes, [=] RONDO_HD(Offset k) { return std::fabs(values[k]); });
  return magnitudes;
}

/// Half of each edge, as a vector; 0 if one of its nodes is unknown.
Buffer<Point> half_edges(const Unknowns& unknowns) {
  const Matrix& gradient = *unknowns.gradient;
  const CsrView g = gradient.csr();
  Buffer<Point> halves(gradient.queue(), g.rows);
  Point* const half = halves.data();
  gradient.queue().zero(halves);
  for (int d = 0; d < unknowns.dimensions; ++d) {
    const Ghosted<double> fetched =
        gradient.halo().fetch(unknowns.coordinates + Offset{d} * g.own_columns);
    const GhostedView<double> x = fetched.view();
    for_each(gradient.queue(), g.rows, [=] RONDO_HD(Index edge) {
      double ends = 0;
      double length = 0;
      for (Offset k = g.offsets[edge]; k < g.offsets[edge + 1]; ++k) {
        ends += g.values[k];
        length += g.values[k] * x[g.columns[k]];
      }
      half[edge][d] = ends == 0 ? length / 2 : 0;
    });
  }
  return halves;
}

/// The gradient of the nodes that have edges, but none in a wall, which keeps only its diagonal.
FloatMatrix free_gradient(const Matrix& matrix, const Matrix& gradient) {
  const CsrView a = matrix.csr();
  Buffer<double> couplings(matrix.queue(), a.rows);
  double* const coupling = couplings.data();
  fold_rows<Values<double, 2>>(
      matrix, Plus{},
      [=] RONDO_HD(Index row, Offset k) {
        const double size = std::fabs(a.values[k]);
        return a.columns[k] == row ? Values<double, 2>{{size, 0}} : Values<double, 2>{{0, size}};
      },
      [=] RONDO_HD(Index row, const Values<double, 2>& sizes) {
        coupling[row] = sizes[1] > kNoise * sizes[0] ? sizes[1] : 0;
      });
  const Pattern edges_of_nodes = Transposition(gradient).pattern();
  const Ghosted<double> fetched = edges_of_nodes.halo().fetch(coupling);
  const GhostedView<double> of_edge = fetched.view();
  const CsrView t = edges_of_nodes.csr();
  const Selection nodes = select_if(matrix.worker(), t.rows, [=] RONDO_HD(Index node) {
    bool is_free = t.length(node) > 0;
    for (Offset k = t.offsets[node]; k < t.offsets[node + 1]; ++k)
      is_free &= of_edge[t.columns[k]] > 0;
    return is_free;
  });
  const Selection edges = select_if(matrix.worker(), a.rows, EveryRow{});
  const Matrix free = submatrix(gradient, edges, nodes).matrix;
  FloatMatrix rounded(Pattern{free});
  rounded.round_from(free, 1);
  return rounded;
}

/// Pi, with a node's components side by side.
FloatMatrix interpolation(const FloatMatrix& gradient, const Point* half, int dimensions) {
  const BasicCsrView<float> g = gradient.csr();
  const auto write = [=] RONDO_HD(Index edge, RowWriter & row) {
    for (Offset k = g.offsets[edge]; k < g.offsets[edge + 1]; ++k) {
      for (int d = 0; d < dimensions; ++d) {
        if (half[edge][d] != 0)
          row.add(g.global(g.columns[k]) * dimensions + d, Offset{3} * edge + d);
      }
    }
  };
  const MappedMatrix built = build_rows(gradient.worker(), gradient.row_partition(),
                                        gradient.column_partition().times(dimensions), write);
  const Offset* const source = built.sources.data();
  FloatMatrix pi(Pattern{built.matrix});
  set_values(pi, [=] RONDO_HD(Offset k) { return half[source[k] / 3][source[k] % 3]; });
  return pi;
}

/// out = x + w D^-1 (r - Ax)
struct EdgeStep {
  struct Row {
    double r, x, l1;
  };
  const double *r, *x, *l1;
  double w;
  double* out;

  [[nodiscard]] RONDO_HD Row fetch(Index i) const { return {r[i], x[i], l1[i]}; }
  RONDO_HD void operator()(Index i, double ax, const Row& row) const {
    out[i] = row.x + w * (row.r - ax) / row.l1;
  }
};

/// A matrix on the nodes, and its part.
struct NodalSpace {
  TripleProduct<float> product;
  std::optional<Subproblem> subproblem;
  Operator* part = nullptr;
};

const Problem& with_edge_hints(const Problem& problem, const Options& options) {
  const Unknowns& unknowns = problem.unknowns;
  if (unknowns.gradient == nullptr)
    refuse_blocks(options.path(), ": ams needs --gradient, and its nodes' --coordinates");
  if (unknowns.dimensions < 2)
    refuse_blocks(options.path(), ": ams needs --coordinates, 2 or 3 for each node");
  return problem;
}

class Ams : public Composite {
 public:
  Ams(const Problem& problem, const Options& options)
      : Composite(with_edge_hints(problem, options)),
        a_(*problem.a.matrix()),
        dimensions_(problem.unknowns.dimensions),
        weights_(part_types().at("chebyshev").smoothing_steps(*options.count("steps"), true)),
        halves_(half_edges(problem.unknowns)),
        g_(free_gradient(a_, *problem.unknowns.gradient)),
        g_transposed_(transpose_of(g_)),
        pi_(interpolation(g_, halves_.data(), dimensions_)),
        pi_transposed_(transpose_of(pi_)),
        l1_(finest_norms(a_).l1),
        spare_(vector_of(rows())),
        b_(vector_of(pi_transposed_.rows())),
        x_(vector_of(pi_transposed_.rows())) {
    if (g_.global_nonzeros() > 0) {
      form_gradient_matrix();
      form_vector_matrix();
      set_up(gradients_, problem, options.part("gradients"));
      set_up(vectors_, problem, options.part("vectors"));
    }
    worker().barrier();
  }

  // The steps swap the two vectors an odd number of times.
  void apply(const double* r, double* z) override {
    double* x = spare_.data();
    double* other = z;
    const double* const l1 = l1_.data();
    const double w = weights_[0];
    for_each(queue(), rows(), [=] RONDO_HD(Index i) { x[i] = w * r[i] / l1[i]; });
    const auto smooth = [&](std::size_t step) {
      product(a_, x, EdgeStep{r, x, l1, weights_[step], other});
      std::swap(x, other);
    };
    for (std::size_t step = 1; step < weights_.size(); ++step) smooth(step);
    if (gradients_.part != nullptr) {
      correct_gradients(r, x, other);
      correct_vectors(r, x, other);
      correct_gradients(r, x, other);
    }
    for (std::size_t step = weights_.size(); step-- > 0;) smooth(step);
  }

  void correct_gradients(const double* r, double* x, double* residual) {
    const double* const active = gradients_.subproblem->row_weights();
    double* const b = b_.data();
    product(a_, x, Residual<double>{r, residual});
    product(g_transposed_, residual,
            [=] RONDO_HD(Index node, double sum) { b[node] = active[node] != 0 ? sum : 0; });
    gradients_.part->apply(b, x_.data());
    product(g_, x_.data(), AddTo<double>{x});
  }

  void correct_vectors(const double* r, double* x, double* residual) {
    const int dimensions = dimensions_;
    const Index nodes = g_transposed_.rows();
    double* const b = b_.data();
    double* const e = x_.data();
    product(a_, x, Residual<double>{r, residual});
    product(pi_transposed_, residual, [=] RONDO_HD(Index i, double sum) {
      b[i % dimensions * nodes + i / dimensions] = sum;
    });
    for (Offset axis = 0; axis < dimensions; ++axis)
      vectors_.part->apply(b + axis * nodes, e + axis * nodes);
    for_each(queue(), pi_transposed_.rows(),
             [=] RONDO_HD(Index i) { b[i] = e[i % dimensions * nodes + i / dimensions]; });
    product(pi_, b, AddTo<double>{x});
  }

  void update() override {
    queue().copy(l1_, finest_norms(a_).l1);
    if (gradients_.part == nullptr) return;
    form_gradient_matrix();
    form_vector_matrix();
    gradients_.subproblem->values_changed();
    vectors_.subproblem->values_changed();
    Operator::update();
  }

  // A stale correction could overshoot, and make M indefinite.
  void stay_stale() override { update(); }

  /// G^T A G holds b alone, after the curl has cancelled. A row in which only rounding is left
  /// becomes 0. The others gain enough on the diagonal to stay definite in spite of it.
  void form_gradient_matrix() {
    constexpr double kRounding = 4 * DBL_EPSILON;
    gradients_.product.compute(g_transposed_, a_, g_, {l1_.data(), 1});
    const Ghosted<double> fetched = g_transposed_.halo().fetch(l1_.data());
    const GhostedView<double> l1 = fetched.view();
    const BasicCsrView<float> t = g_transposed_.csr();
    const CsrView nodal = gradients_.product.c->csr();
    double* const values = gradients_.product.c->values().data();
    for_each(queue(), nodal.rows, [=] RONDO_HD(Index node) {
      double gross = 0;
      for (Offset k = t.offsets[node]; k < t.offsets[node + 1]; ++k) gross += l1[t.columns[k]];
      const Offset diagonal = nodal.find_diagonal(node);
      if (diagonal >= 0 && std::fabs(values[diagonal]) > kNoise * std::fabs(gross)) {
        values[diagonal] += kRounding * gross;
      } else {
        for (Offset k = nodal.offsets[node]; k < nodal.offsets[node + 1]; ++k) values[k] = 0;
      }
    });
  }

  /// The sum is |G|^T (A o T T^T) |G|, where T holds the half edges. Each derivative occurs in the
  /// curls of all components but one.
  void form_vector_matrix() {
    const Ghosted<Point> fetched = a_.halo().fetch(halves_.data());
    const GhostedView<Point> half = fetched.view();
    const CsrView a = a_.csr();
    const double share = 1.0 / (dimensions_ - 1);
    Matrix weighted(Pattern{a_});
    double* const values = weighted.values().data();
    for_each_entry(queue(), a, [=] RONDO_HD(Index row, Offset k) {
      const Point s = half.own[row];
      const Point t = half[a.columns[k]];
      values[k] = share * a.values[k] * (s[0] * t[0] + s[1] * t[1] + s[2] * t[2]);
    });
    vectors_.product.compute(magnitudes_of(g_transposed_), weighted, magnitudes_of(g_));
  }

 private:
  // The spaces themselves limit the convergence, so more smoothing in them gains next to nothing.
  void set_up(NodalSpace& space, const Problem& problem, const Options& part) {
    if (part.text("type") == "amg") part.or_choose("sweeps", "1");
    space.subproblem.emplace(problem, *space.product.c);
    space.part = &adopt(make_part(space.subproblem->problem(), part));
  }

  Matrix& a_;
  int dimensions_;
  std::vector<double> weights_;
  Buffer<Point> halves_;
  FloatMatrix g_, g_transposed_, pi_, pi_transposed_;
  NodalSpace gradients_, vectors_;  ///< With no parts, if no node is free.
  Buffer<double> l1_, spare_, b_, x_;
};

const Registration ams(
    {.name = "ams",
     .help = "Auxiliary spaces, for edge elements",
     .keys = {Key::part("gradients", "amg", "For the nodal matrix of the gradients"),
              Key::part("vectors", "amg", "For the nodal matrix of a vector field's components"),
              Key::count("steps", "2", 8,
                         "Of Chebyshev's smoother on the edges, before and after")},
     .make = make_new<Ams>});

}  // namespace
}  // namespace rondo::detail
