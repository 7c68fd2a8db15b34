#pragma once

#include <memory>
#include <vector>

#include "comm/host_comm.hpp"
#include "sparse/host_rows.hpp"

namespace rondo::partition {

/// Two numberings of a system's unknowns, each in blocks of consecutive rows: the user's, as files
/// are read and written, and the solver's. Copies are cheap. Calls that take a `HostComm` are
/// collective.
class Renumbering {
 public:
  using Rows = std::vector<GlobalIndex>;

  /// The two are the same.
  explicit Renumbering(const Partition& both = {}) : users_(both), solvers_(both) {}
  /// `user_rows` has the user's number for each of this worker's rows in `solvers`.
  Renumbering(Partition users, Partition solvers, Rows user_rows)
      : users_(std::move(users)),
        solvers_(std::move(solvers)),
        user_rows_(std::make_shared<const Rows>(std::move(user_rows))) {}

  [[nodiscard]] const Partition& users() const { return users_; }
  [[nodiscard]] const Partition& solvers() const { return solvers_; }
  /// Null, on all workers, if the two are the same.
  [[nodiscard]] const std::shared_ptr<const Rows>& user_rows() const { return user_rows_; }

  /// For a worker's rows of `count` vectors, one vector after another.
  std::vector<double> to_solver(HostComm& comm, std::vector<double> vectors,
                                std::int64_t count = 1) const;
  std::vector<double> to_user(HostComm& comm, std::vector<double> vectors,
                              std::int64_t count = 1) const;

  /// PAP^T, or PAQ^T with another numbering of the columns. `rows` may have any partition.
  HostRows to_solver(HostComm& comm, const HostRows& rows) const {
    return to_solver(comm, rows, *this);
  }
  HostRows to_solver(HostComm& comm, const HostRows& rows, const Renumbering& columns) const;

 private:
  Partition users_;
  Partition solvers_;
  std::shared_ptr<const Rows> user_rows_;
};

/// Collective. From a part for each of this worker's nodes, of which the first is `node`.
Renumbering renumbering_by_parts(HostComm& comm, const Partition& users, GlobalIndex node,
                                 const std::vector<int>& parts, int block_size);

}  // namespace rondo::partition
