#pragma once

// Moving chosen items of device arrays between neighbouring workers, in a solve or in set-up.

#include <cstdint>
#include <cstring>
#include <functional>
#include <map>
#include <vector>

#include "rondo/comm/team.hpp"
#include "rondo/runtime/buffer.hpp"

namespace rondo::detail {

struct Range {
  std::int64_t first = 0;
  std::int64_t count = 0;

  [[nodiscard]] RONDO_HD std::int64_t end() const { return first + count; }
};

/// Its share of all that a worker sends, and of all that it receives. One of them may be empty.
struct Neighbour {
  int worker;
  Range sent, received;
};

/// One array or two, of items that are whole 32-bit words. A message interleaves their items.
struct Cargo {
  const void* from[2];
  void* to[2];
  int item_words;
  int arrays = 1;
  /// The k-th item sent is `picks[k]`, and the k-th received goes to `places[k]`. Null stands for
  /// k.
  const std::int32_t* picks = nullptr;
  const std::int32_t* places = nullptr;

  /// Of items that are `width` values each.
  template <class T>
  static Cargo of(const T* from, T* to, int width = 1) {
    static_assert(sizeof(T) % sizeof(std::uint32_t) == 0);
    return {{from}, {to}, static_cast<int>(width * sizeof(T) / sizeof(std::uint32_t))};
  }
  /// With a second array of the same type.
  [[nodiscard]] Cargo with(const void* also_from, void* also_to) const {
    return {{from[0], also_from}, {to[0], also_to}, item_words, 2, picks, places};
  }

  /// That travel for each k.
  [[nodiscard]] RONDO_HD int words() const { return arrays * item_words; }
  [[nodiscard]] bool needs_packing() const { return picks != nullptr || arrays > 1; }
  [[nodiscard]] bool needs_unpacking() const { return places != nullptr || arrays > 1; }

  /// Of all the words that are sent.
  [[nodiscard]] RONDO_HD std::uint32_t load(std::int64_t word) const {
    return copy_of(locate<const std::uint32_t>(word, from, picks));
  }
  /// Of all the words that are received.
  RONDO_HD void store(std::int64_t word, std::uint32_t value) const {
#ifdef __CUDA_ARCH__
    *locate<std::uint32_t>(word, to, places) = value;
#else
    std::memcpy(locate<std::uint32_t>(word, to, places), &value, sizeof value);
#endif
  }

 private:
  RONDO_HD static std::uint32_t copy_of(const std::uint32_t* at) {
#ifdef __CUDA_ARCH__
    return *at;
#else
    std::uint32_t value = 0;
    std::memcpy(&value, at, sizeof value);
    return value;
#endif
  }

  template <class Word, class Pointer>
  RONDO_HD Word* locate(std::int64_t word, const Pointer (&bases)[2],
                        const std::int32_t* items) const {
    const std::int64_t k = words() == 1 ? word : words() == 2 ? word >> 1 : word / words();
    const auto within = static_cast<int>(word - k * words());
    const bool is_second = within >= item_words;
    return static_cast<Word*>(is_second ? bases[1] : bases[0]) +
           ((items != nullptr ? items[k] : k) * item_words + within - (is_second ? item_words : 0));
  }
};

/// Work to do while messages travel, and operations to start with them.
struct Overlap {
  std::function<void(Queue&)> meanwhile;
  std::function<void(Communicator::Group&)> along;
};

/// Whom a worker trades items with, and how many. All that moves data is collective.
class Scatter {
 public:
  /// The neighbours ascend, and each one's ranges follow those of the one before.
  explicit Scatter(Worker& worker, std::vector<Neighbour> neighbours = {})
      : worker_(&worker), neighbours_(std::move(neighbours)) {}
  /// Collective, from the counts that this worker sends. Only counts go through the host.
  static Scatter sending(Worker& worker, const std::map<int, std::int64_t>& counts);

  [[nodiscard]] Scatter reversed() const;
  [[nodiscard]] Worker& worker() const { return *worker_; }
  [[nodiscard]] const std::vector<Neighbour>& neighbours() const { return neighbours_; }
  [[nodiscard]] std::int64_t sent() const {
    return neighbours_.empty() ? 0 : neighbours_.back().sent.end();
  }
  [[nodiscard]] std::int64_t received() const {
    return neighbours_.empty() ? 0 : neighbours_.back().received.end();
  }

  /// Room to pack such a cargo, or a smaller one. It is empty if the transport needs none.
  [[nodiscard]] Buffer<std::uint32_t> staging_for(const Cargo& cargo) const;
  /// For a solve: it is capturable, and may start kernels that wait. Under a closed gate it may
  /// still write `cargo.to`.
  void enqueue(const Cargo& cargo, std::uint32_t* staging, const Overlap& overlap = {}) const;
  /// For set-up, which may allocate before and after it.
  void run(const Cargo& cargo) const;

 private:
  Worker* worker_;
  std::vector<Neighbour> neighbours_;
};

/// About how many microseconds an exchange or a reduction takes; 0 for a team of one.
double wait_of(Worker& worker);

/// Collective. Lets `work` communicate on the device in the midst of a set-up; it may not allocate.
/// The workers first agree that none has failed, so nobody's device waits for one that has. And as
/// an allocation can wait for a whole GPU, a rank's workers go on only when all have enqueued
/// theirs. In a recording it only calls `work`.
void in_step(Worker& worker, const std::function<void()>& work);

/// Runs `record`, which makes a graph that communicates and is launched `in_step`. Its messages are
/// not tallied, so a worker that fails to make it is still in step with those that do.
void prepare_in_step(Worker& worker, const std::function<void()>& record);

/// Collective and capturable. `all` has `bytes` for each worker, whole words, and holds this
/// worker's; it gets the others'. Under a closed gate it may still be written.
void replicate_bytes(Worker& worker, void* all, std::size_t bytes);

}  // namespace rondo::detail
