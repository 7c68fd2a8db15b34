#pragma once

#include <optional>
#include <vector>

#include "comm/rank_groups.hpp"
#include "comm/shared_memory.hpp"
#include "rondo/solver.hpp"
#include "solver/group_layout.hpp"

namespace rondo::detail {

/// Brings a rank's arrays, from the host or its GPU, into memory that its group shares.
class GroupArrays {
 public:
  explicit GroupArrays(RankGroups& groups) : groups_(groups) {}

  // These are collective. What they return is the group's once its ranks have met again, and lasts
  // until `release`. Errors begin with `name`, unless that is null.

  /// Checks the block, and tells where it goes.
  GroupLayout layout_of(HostComm& ranks, const Rows& block, const char* name = nullptr);
  /// `all_values` are the group's, if those have been joined already.
  Rows join(HostComm& ranks, const Rows& block, const GroupLayout& layout,
            const GroupLayout& columns, const char* name = nullptr,
            std::optional<const double*> all_values = {});
  /// Points the options' vectors and hints at the group's.
  void join(HostComm& ranks, const GroupLayout& rows, SolverOptions& options);

  /// For a leader, before it reads them.
  void touch() const;
  void release() { joined_.clear(); }

  /// To or from one of the caller's arrays, which may be on a GPU.
  template <class T>
  void copy(T* to, const T* from, std::int64_t count, const char* name);
  [[nodiscard]] bool is_on_gpu(const void* array) const;
  Queue& queue();

 private:
  template <class T>
  T* allocate(HostComm& ranks, std::int64_t count);
  /// The caller's array, or its copy in `room`.
  template <class T>
  const T* on_host(const T* array, std::int64_t count, std::vector<T>& room, const char* name);
  void put_offsets(const Rows& block, const GroupLayout& layout, std::int64_t* offsets, int base);
  void put_columns(const Rows& block, std::int64_t count, const GroupLayout& numbering, void* to,
                   bool wide, int base);
  void join_vectors(HostComm& ranks, const GroupLayout& rows, int count,
                    std::vector<const double*>& vectors, const char* name);
  Fields join_fields(HostComm& ranks, const GroupLayout& rows, Fields own);
  /// Returns their layout.
  GroupLayout join_points(HostComm& ranks, Points& points, int dimensions);

  RankGroups& groups_;
  std::optional<Queue> queue_;  ///< Only if the caller uses the GPU itself.
  std::vector<SharedMemory> joined_;
};

}  // namespace rondo::detail
