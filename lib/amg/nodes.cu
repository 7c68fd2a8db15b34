#include "amg/nodes.hpp"

#include <cmath>

#include "sparse/build.hpp"
#include "sparse/fold.hpp"
#include "sparse/transpose.hpp"
#include "sparse/triple_product.hpp"

namespace rondo::detail {
namespace {

FloatMatrix ones(const Pattern& pattern) {
  FloatMatrix matrix(pattern);
  float* const out = matrix.values().data();
  for_each(pattern.queue(), pattern.nonzeros(), [=] RONDO_HD(Offset k) { out[k] = 1; });
  return matrix;
}

RONDO_HD double squared_distance(const Position& a, const Position& b) {
  double sum = 0;
  for (int axis = 0; axis < 3; ++axis) sum += (a[axis] - b[axis]) * (a[axis] - b[axis]);
  return sum;
}

/// An array over the rows, and the row before the worker's first.
template <class T>
Ghosted<T> with_row_before(const Pattern& a, const T* own) {
  std::vector<GlobalIndex> before;
  if (a.rows() > 0 && a.first_row() > 0) before.push_back(a.first_row() - 1);
  const Buffer<GlobalIndex> ghosts(a.queue(), before);
  return Exchange(a.worker(), a.row_partition(), ascending(ghosts)).fetch(own);
}

/// The rows that start a node. The others have the number of their node too.
Selection starts_of_nodes(const Pattern& a, const Unknowns& unknowns, bool by_points) {
  const Buffer<Position> positions = positions_of(a, unknowns);
  const auto points = by_points ? with_row_before(a, positions.data()) : Ghosted<Position>{};
  const auto fields = by_points ? Ghosted<std::int32_t>{} : with_row_before(a, unknowns.fields);
  const GhostedView<Position> point = points.view();
  const GhostedView<std::int32_t> field = fields.view();
  const Index rows = a.rows();
  const GlobalIndex first = a.first_row();
  const auto is_start = [=] RONDO_HD(Index i) {
    const Index before = i > 0 ? i - 1 : rows;
    return first + i == 0 ||
           (by_points ? squared_distance(point[i], point[before]) > 0 : field[i] <= field[before]);
  };
  return select_if(a.worker(), rows, is_start, true);
}

}  // namespace

Numbering even_nodes(const Pattern& a, int block_size) {
  std::vector<GlobalIndex> starts = a.row_partition().starts();
  for (GlobalIndex& start : starts) start = (start + block_size - 1) / block_size;
  Buffer<GlobalIndex> nodes(a.queue(), a.rows());
  GlobalIndex* const node = nodes.data();
  const GlobalIndex first = a.first_row();
  for_each(a.queue(), a.rows(), [=] RONDO_HD(Index i) { node[i] = (first + i) / block_size; });
  return {Partition(std::move(starts)), std::move(nodes)};
}

std::optional<Numbering> find_nodes(const Pattern& a, const Unknowns& unknowns) {
  constexpr double kFewestRowsANode = 1.5;
  if (unknowns.block_size > 1) return even_nodes(a, unknowns.block_size);
  const bool by_points = has_points_of_rows(unknowns);
  if (!by_points && unknowns.field_count < 2) return std::nullopt;
  Numbering nodes = numbering_of(starts_of_nodes(a, unknowns, by_points));
  if (kFewestRowsANode * nodes.partition.rows() > a.row_partition().rows()) return std::nullopt;
  return nodes;
}

Buffer<Position> positions_of(const Pattern& a, const Unknowns& unknowns) {
  const Offset rows = has_points_of_rows(unknowns) ? a.rows() : 0;
  Buffer<Position> positions(a.queue(), rows);
  Position* const position = positions.data();
  const double* const given = unknowns.coordinates;
  const int dimensions = unknowns.dimensions;
  for_each(a.queue(), rows, [=] RONDO_HD(Index i) {
    for (int axis = 0; axis < 3; ++axis)
      position[i][axis] = axis < dimensions ? given[axis * rows + i] : 0;
  });
  return positions;
}

Buffer<Position> centres_of(const Pattern& a, const Numbering& groups, const Position* positions,
                            int copies) {
  const Pattern members = members_of(a, groups);
  const Ghosted<Position> fetched = members.halo().fetch(positions);
  const GhostedView<Position> position = fetched.view();
  const CsrView rows = members.csr();
  Buffer<Position> centres(a.queue(), std::size_t{1} * rows.rows * copies);
  Position* const centre = centres.data();
  fold_rows<Position>(
      members, Plus{}, [=] RONDO_HD(Index, Offset k) { return position[rows.columns[k]]; },
      [=] RONDO_HD(Index group, Position sum) {
        for (double& along : sum.at) along /= static_cast<double>(rows.length(group));
        for (int copy = 0; copy < copies; ++copy) centre[Offset{group} * copies + copy] = sum;
      });
  return centres;
}

// A block counts as the sum of its entries' sizes, each over the norm of its row.
Matrix couple_nodes(const Matrix& matrix, const double* l1, const Numbering& nodes,
                    const Pattern& node_of) {
  Queue& queue = matrix.queue();
  const CsrView a = matrix.csr();
  const Ghosted<GlobalIndex> fetched = matrix.halo().fetch(nodes.of_row.data());
  const GhostedView<GlobalIndex> node = fetched.view();
  Matrix shares(Pattern{matrix});
  Buffer<double> norms(queue, a.rows);
  double* const share = shares.values().data();
  double* const norm = norms.data();
  fold_rows<double>(
      matrix, Plus{},
      [=] RONDO_HD(Index row, Offset k) {
        const double size = l1[row] == 0 ? 0 : std::fabs(a.values[k] / l1[row]);
        share[k] = node[a.columns[k]] == node.own[row] ? size : -size;
        return size;
      },
      [=] RONDO_HD(Index row, double total) { norm[row] = total; });

  TripleProduct<float> product;
  product.compute(ones(Transposition(node_of).pattern()), shares, ones(node_of), {norm, 1});
  return std::move(*product.c);
}

void drop_distant(Matrix& couplings, const Position* positions) {
  constexpr double kFarthest = 2.5;
  const CsrView a = couplings.csr();
  const Ghosted<Position> fetched = couplings.halo().fetch(positions);
  const GhostedView<Position> position = fetched.view();
  Buffer<double> nearness(couplings.queue(), a.rows);
  double* const nearest = nearness.data();
  fold_rows<double>(
      couplings, Max{},
      [=] RONDO_HD(Index row, Offset k) {
        const double distance = squared_distance(position.own[row], position[a.columns[k]]);
        return distance > 0 && a.values[k] != 0 ? 1 / distance : 0;
      },
      [=] RONDO_HD(Index row, double greatest) { nearest[row] = greatest; });
  double* const values = couplings.values().data();
  for_each_entry(couplings.queue(), a, [=] RONDO_HD(Index row, Offset k) {
    const double distance = squared_distance(position.own[row], position[a.columns[k]]);
    if (distance * nearest[row] > kFarthest * kFarthest) values[k] = 0;
  });
}

}  // namespace rondo::detail
