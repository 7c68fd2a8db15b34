#pragma once

#include <optional>
#include <vector>

#include "partition/bisection.hpp"
#include "settings.hpp"

namespace rondo::app {

/// One worker's part of the files of hints. It checks only their shapes, and leaves the rest to the
/// solver. All calls but `add_to` are collective.
class HostHints {
 public:
  HostHints() = default;
  /// Reads them, for a matrix with these rows.
  HostHints(HostComm& host, const HintFiles& files, const Partition& rows);

  /// Before a partition that moves rows: gives each row its point. Returns the block size, which
  /// the coordinates may imply.
  int find_nodes(Worker& worker, int block_size);
  /// Which rows are in the node of the row before them: their field is higher, and their point the
  /// same, as far as those are given.
  [[nodiscard]] std::vector<bool> joins(HostComm& host) const;
  /// Each row's point, or the middle of its edge. Empty without coordinates.
  [[nodiscard]] partition::Positions positions_by_points(HostComm& host) const;
  /// On a line, how far each row is through its field. Empty without fields.
  [[nodiscard]] partition::Positions positions_by_fields(HostComm& host) const;
  void renumber(HostComm& host, const partition::Renumbering& renumbering);

  /// As the next block. The arrays stay here.
  void add_to(Hints& hints) const;

 private:
  void read_fields(HostComm& host, const Path& path);
  void read_points(HostComm& host, const Path& path);
  void read_gradient(HostComm& host, const HintFiles& files);
  void read_schur(HostComm& host, const Path& path);
  /// The points with those indices.
  [[nodiscard]] std::vector<double> points_at(HostComm& host,
                                              std::span<const GlobalIndex> wanted) const;

  Partition rows_;
  std::optional<std::vector<std::int32_t>> fields_;
  int dimensions_ = 0;
  Partition point_blocks_;
  std::vector<double> points_;
  bool has_point_map_ = false;
  std::vector<GlobalIndex> point_of_row_;
  int rows_a_point_ = 0;  ///< 0 if that varies.
  std::optional<HostRows> gradient_, schur_;
  std::optional<std::vector<double>> schur_diagonal_;
};

}  // namespace rondo::app
