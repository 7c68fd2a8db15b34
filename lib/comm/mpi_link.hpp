#pragma once

#include <mpi.h>

#include <cstddef>
#include <cstring>
#include <map>
#include <memory>
#include <span>
#include <string_view>
#include <vector>

#include "rondo/comm/element.hpp"

namespace rondo::detail {

using Bytes = std::vector<std::byte>;

template <class T>
Bytes to_bytes(std::span<const T> values) {
  const auto bytes = std::as_bytes(values);
  return {bytes.begin(), bytes.end()};
}

template <class T, class Values = std::vector<T>>
Values from_bytes(std::span<const std::byte> bytes) {
  Values values;
  values.resize(bytes.size() / sizeof(T));
  if (!values.empty()) std::memcpy(values.data(), bytes.data(), bytes.size());
  return values;
}

/// Starts MPI unless the program has. Only then is it also finalised, when the program exits.
void start_mpi(int thread_level = MPI_THREAD_FUNNELED);
bool mpi_finalized();

void check_mpi(int code, const char* call);

/// `count` as MPI-3's int; an error where it does not fit.
int mpi_count(std::size_t count);

/// A private duplicate of a communicator, with collectives between ranks. All are nonblocking
/// underneath, so that they wait in `wait_until`, and work on memory of their own, which outlives
/// a wait that is given up. A link of MPI_COMM_SELF neither starts MPI nor calls it.
class MpiLink {
 public:
  explicit MpiLink(MPI_Comm parent);
  ~MpiLink();
  MpiLink(const MpiLink&) = delete;
  MpiLink& operator=(const MpiLink&) = delete;

  [[nodiscard]] MPI_Comm handle() const { return comm_; }
  [[nodiscard]] int rank() const { return rank_; }
  [[nodiscard]] int size() const { return size_; }
  [[nodiscard]] bool uses_mpi() const { return comm_ != MPI_COMM_SELF; }
  /// MPI_Finalize has ended it.
  [[nodiscard]] bool is_cut() const { return uses_mpi() && mpi_finalized(); }
  /// For a communicator on which messages may still arrive.
  void never_free() { is_freed_ = false; }

  /// Collective. The ranks that give the same colour, in their order; null for MPI_UNDEFINED.
  [[nodiscard]] std::unique_ptr<MpiLink> split(int colour) const;

  // These only start a collective, in place. A `reduce` is to rank 0.
  MPI_Request start_all_reduce(Bytes& data, const Arithmetic& arithmetic);
  MPI_Request start_reduce(Bytes& data, const Arithmetic& arithmetic);
  MPI_Request start_all_gather(Bytes& all, const int* counts, const int* starts);
  MPI_Request start_broadcast(Bytes& data, int root);

  Bytes all_reduce(Bytes mine, const Arithmetic& arithmetic);
  template <Element T>
  T all_reduce(T value, Operation operation) {
    const Arithmetic one{1, element_type<T>(), operation};
    return from_bytes<T>(all_reduce(to_bytes<T>({&value, 1}), one))[0];
  }
  /// Rank r contributes `sizes[r]` bytes.
  Bytes all_gather(const Bytes& mine, const std::vector<std::size_t>& sizes);
  Bytes broadcast(Bytes data, int root);
  /// Delivers each parcel to the rank that is its key, and returns those that arrived, by sender,
  /// padded with zeros. No rank learns of any but its own partners. Another collective must come
  /// between two calls.
  std::map<int, Bytes> exchange(std::map<int, Bytes> parcels);

 private:
  std::vector<Bytes> complete(std::string_view what, MPI_Request& request,
                              std::vector<Bytes> memory);

  MPI_Comm comm_;
  int rank_ = 0;
  int size_ = 1;
  bool is_freed_ = true;
};

/// Keeps the memory of requests that were given up until the program ends: MPI may still use it.
void abandon(std::shared_ptr<void> memory);

/// Folds `in` into `total`, element by element.
void reduce_locally(const void* in, void* total, const Arithmetic& arithmetic);

}  // namespace rondo::detail
