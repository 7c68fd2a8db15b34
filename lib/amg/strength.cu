#include "amg/strength.hpp"

#include <algorithm>
#include <cfloat>
#include <cmath>

#include "sparse/fold.hpp"
#include "sparse/transpose.hpp"
#include "sparse/triple_product.hpp"

namespace rondo::detail {
namespace {

/// A row whose couplings add up to less than this share of its diagonal is left out.
constexpr double kDominated = 0.1;

struct RowSizes {
  double diagonal;
  /// Of the other entries.
  double norm, largest;
};

struct MergeSizes {
  RONDO_HD RowSizes operator()(const RowSizes& a, const RowSizes& b) const {
    return {a.diagonal + b.diagonal, a.norm + b.norm, Max{}(a.largest, b.largest)};
  }
};

/// For each row, the entry that would just be strong; 0 if none can be.
Buffer<double> find_cutoffs(const Matrix& matrix, double threshold) {
  const CsrView a = matrix.csr();
  const Offset dense = dense_length(matrix);
  Buffer<double> cutoffs(matrix.queue(), a.rows);
  double* const cutoff = cutoffs.data();
  fold_rows<RowSizes>(
      matrix, MergeSizes{},
      [=] RONDO_HD(Index row, Offset k) {
        const double value = a.values[k];
        const double coupling = a.columns[k] == row ? 0 : value;
        return RowSizes{value - coupling, std::fabs(coupling), std::fabs(coupling)};
      },
      [=] RONDO_HD(Index row, const RowSizes& sizes) {
        const bool apart =
            sizes.norm < kDominated * std::fabs(sizes.diagonal) || a.length(row) > dense;
        const double largest = sizes.diagonal < 0 ? sizes.largest : -sizes.largest;
        cutoff[row] = apart ? 0 : std::fmax(threshold, DBL_EPSILON) * largest;
      });
  return cutoffs;
}

FloatMatrix ones(const Pattern& pattern) {
  FloatMatrix matrix(pattern);
  float* const out = matrix.values().data();
  for_each(pattern.queue(), pattern.nonzeros(), [=] RONDO_HD(Offset k) { out[k] = 1; });
  return matrix;
}

}  // namespace

Offset dense_length(const Pattern& a) {
  return static_cast<Offset>(std::max(256.0, 16 * a.mean_length()));
}

Strength find_strength(const Matrix& matrix, double threshold, bool with_influence) {
  Queue& queue = matrix.queue();
  const CsrView a = matrix.csr();
  const Offset dense = dense_length(matrix);
  const Buffer<double> own_cutoffs = find_cutoffs(matrix, threshold);
  const Ghosted<double> fetched = matrix.halo().fetch(own_cutoffs.data());
  const GhostedView<double> cutoffs = fetched.view();

  Strength strength{Buffer<std::uint8_t>(queue, matrix.nonzeros()), Buffer<Role>(queue, a.rows),
                    Buffer<float>(queue, with_influence ? a.rows : 0)};
  std::uint8_t* const strong = strength.strong.data();
  Role* const roles = strength.roles.data();
  float* const influence = strength.influence.data();
  using StrongAndShares = Values<float, 2>;
  fold_rows<StrongAndShares>(
      matrix, Plus{},
      [=] RONDO_HD(Index row, Offset k) {
        const double value = a.values[k];
        const double cutoff = cutoffs.own[row];
        const double theirs = a.columns[k] == row ? 0 : cutoffs[a.columns[k]];
        const bool reaches = cutoff < 0 ? value <= cutoff : cutoff > 0 && value >= cutoff;
        const bool is_strong = reaches && theirs != 0;
        strong[k] = is_strong ? 1 : 0;
        const double share = with_influence && theirs != 0 ? value / theirs * threshold : 0;
        return StrongAndShares{
            {is_strong ? 1.0F : 0, static_cast<float>(std::fmin(std::fmax(share, 0.0), 1.0))}};
      },
      [=] RONDO_HD(Index row, const StrongAndShares& total) {
        const Offset length = a.length(row);
        roles[row] = length > dense ? Role::alone : total[0] > 0 ? Role::joins : Role::left_out;
        if (influence != nullptr) {
          influence[row] =
              std::fmin(total[1] / static_cast<float>(Max{}(length - 1, Offset{1})), 1.0F);
        }
      });
  return strength;
}

Pattern map_to_nodes(const Pattern& a, int block_size) {
  const Partition& rows = a.row_partition();
  std::vector<GlobalIndex> starts;
  for (int worker = 0; worker <= a.worker().team_size(); ++worker) {
    starts.push_back((rows.first(worker) + block_size - 1) / block_size);
  }
  Buffer<GlobalIndex> nodes(a.queue(), a.rows());
  GlobalIndex* const node = nodes.data();
  const GlobalIndex first = a.first_row();
  for_each(a.queue(), a.rows(), [=] RONDO_HD(Index i) { node[i] = (first + i) / block_size; });
  return pattern_of_map(a.worker(), rows, Partition(std::move(starts)), node);
}

// A block counts as the sum of its entries' sizes, each over the norm of its row.
Matrix couple_nodes(const Matrix& matrix, const double* l1, const Pattern& node_of,
                    int block_size) {
  Queue& queue = matrix.queue();
  const CsrView a = matrix.csr();
  Matrix shares(Pattern{matrix});
  Buffer<double> norms(queue, a.rows);
  double* const share = shares.values().data();
  double* const norm = norms.data();
  fold_rows<double>(
      matrix, Plus{},
      [=] RONDO_HD(Index row, Offset k) {
        const double size = l1[row] == 0 ? 0 : std::fabs(a.values[k] / l1[row]);
        const GlobalIndex place = a.global(a.columns[k]) - a.global(row) / block_size * block_size;
        share[k] = place >= 0 && place < block_size ? size : -size;
        return size;
      },
      [=] RONDO_HD(Index row, double total) { norm[row] = total; });

  TripleProduct<float> nodes;
  nodes.compute(ones(Transposition(node_of).pattern()), shares, ones(node_of), {norm, 1});
  return std::move(*nodes.c);
}

}  // namespace rondo::detail
