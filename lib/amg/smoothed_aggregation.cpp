#include "amg/coarsener.hpp"
#include "amg/prolongator.hpp"

namespace rondo::detail {
namespace {

class SmoothedAggregation : public Coarsener {
 public:
  SmoothedAggregation(const Problem& problem, double threshold, std::optional<Numbering> nodes)
      : threshold_(threshold),
        symmetric_(problem.traits->symmetric),
        nodes_(std::move(nodes)),
        modes_(finest_modes(*problem.a.matrix(), problem.unknowns, nodes_ ? &*nodes_ : nullptr,
                            problem.traits->nearly_symmetric)),
        has_positions_(nodes_ && has_points_of_rows(problem.unknowns)) {
    if (has_positions_) positions_ = positions_of(*problem.a.matrix(), problem.unknowns);
  }

  GlobalIndex choose(const Matrix& a, const double* l1) override {
    if (!is_finest_ && modes_.count > 1) nodes_ = even_nodes(a, modes_.count);
    aggregates_ = nodes_ ? aggregate_by_nodes(a, l1) : aggregate(a, threshold_, is_finest_);
    nodes_.reset();
    tentative_.reset();
    return aggregates_.partition.rows() * modes_.count;
  }

  std::unique_ptr<Interpolation> interpolation(const Matrix& a, bool thin) override {
    if (!tentative_) tentative_ = make_tentative(a, aggregates_, modes_);
    return std::make_unique<Prolongator>(a, aggregates_, modes_, *tentative_, !thin);
  }

  void descend(const Pattern& a, const AllGather* gather) override {
    is_finest_ = false;
    modes_ = std::move(tentative_.value().coarse);
    has_positions_ &= modes_.count > 1;
    if (has_positions_) positions_ = centres_of(a, aggregates_, positions_.data(), modes_.count);
    aggregates_ = {};
    if (gather == nullptr) return;
    if (!modes_.constant) modes_.values = gather->whole(modes_.values, modes_.count);
    if (has_positions_) positions_ = gather->whole(positions_);
  }

  [[nodiscard]] bool needs_adjoint() const override { return !symmetric_; }
  [[nodiscard]] double usual_share() const override { return 0.625; }
  [[nodiscard]] int coarse_block_size() const override { return modes_.count; }

 private:
  /// The aggregates along a thin direction have about as many modes as rows, so they are joined in
  /// their turn.
  Aggregates aggregate_by_nodes(const Matrix& a, const double* l1) {
    constexpr int kMostPasses = 3;
    constexpr double kMostKept = 0.55;
    const double most = kMostKept * static_cast<double>(a.row_partition().rows()) / modes_.count;
    Aggregates groups = join_groups(a, l1, nodes_.value());
    for (int pass = 1; pass<kMostPasses&& static_cast<double>(groups.partition.rows())> most;
         ++pass) {
      groups = join_groups(a, l1, groups);
    }
    return groups;
  }

  Aggregates join_groups(const Matrix& a, const double* l1, const Numbering& nodes) {
    const Pattern node_of =
        pattern_of_map(a.worker(), a.row_partition(), nodes.partition, nodes.of_row.data());
    Matrix couplings = couple_nodes(a, l1, nodes, node_of);
    if (has_positions_) drop_distant(couplings, centres_of(a, nodes, positions_.data(), 1).data());
    return of_rows(aggregate(couplings, threshold_, is_finest_), node_of);
  }

  double threshold_;
  bool symmetric_;
  bool is_finest_ = true;
  std::optional<Numbering> nodes_;
  Modes modes_;
  bool has_positions_;
  Buffer<Position> positions_;
  Aggregates aggregates_;
  std::optional<Tentative> tentative_;
};

}  // namespace

std::unique_ptr<Coarsener> make_aggregation(const Problem& problem, double threshold,
                                            std::optional<Numbering> nodes) {
  return std::make_unique<SmoothedAggregation>(problem, threshold, std::move(nodes));
}

}  // namespace rondo::detail
