#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <span>

#include "rondo/comm/element.hpp"
#include "rondo/comm/operators.hpp"
#include "rondo/runtime/queue.hpp"

namespace rondo {
namespace detail {

class Transport;

/// An array, without its type.
struct Untyped {
  std::byte* data;
  std::size_t size;
  std::size_t element_bytes;

  [[nodiscard]] std::size_t bytes() const { return size * element_bytes; }
};

template <Array A>
Untyped source(const A& array) {
  static_assert(std::is_trivially_copyable_v<ElementOf<A>>, "arrays are sent as bytes");
  return {const_cast<std::byte*>(reinterpret_cast<const std::byte*>(array.data())), array.size(),
          sizeof(ElementOf<A>)};
}

template <Array A>
Untyped target(A& array) {
  static_assert(!std::is_const_v<std::remove_pointer_t<decltype(array.data())>>,
                "an output cannot be const");
  return source(array);
}

template <class In, class Out>
concept SameElements = std::is_same_v<ElementOf<In>, ElementOf<Out>>;

template <class In, class Op>
Arithmetic arithmetic_for(const In& in, Op op) {
  return arithmetic_of<ElementOf<In>, decltype(canonical(op))>(in.size());
}

}  // namespace detail

/// Operations between workers, on device arrays (`Buffer` or `View`), in the order of the worker's
/// queue. All workers issue the same collectives in the same order.
class RONDO_API Communicator {
 public:
  using Counts = std::span<const std::size_t>;

  /// What this worker has enqueued or recorded so far.
  struct Tally {
    std::int64_t all_reduces = 0;
    std::int64_t all_gathers = 0;
    std::int64_t sends = 0;
    std::int64_t receives = 0;
  };

  /// Sends, receives and all-reduces that start together, when the group ends.
  class Group {
   public:
    /// Calls `end`, unless an exception is on its way.
    ~Group() noexcept(false);  // NOLINT(bugprone-exception-escape)
    Group(const Group&) = delete;
    Group& operator=(const Group&) = delete;

    /// Messages between two workers match in order, and must be of one size.
    template <detail::Array In>
    void send(const In& in, int to) {
      batch_.sends.push_back(comm_.message(detail::source(in), to));
    }
    template <detail::Array Out>
    void receive(Out&& out, int from) {
      batch_.receives.push_back(comm_.message(detail::target(out), from));
    }
    template <detail::Array In, detail::SameElements<In> Out, class Op = Plus>
    void all_reduce(const In& in, Out&& out, Op op = {}) {
      batch_.reductions.push_back(comm_.reduction(detail::source(in), detail::target(out),
                                                  detail::arithmetic_for(in, op),
                                                  detail::kEveryWorker));
    }

    /// What `meanwhile` enqueues, on the queue that it is given, runs while the messages travel.
    void end(const std::function<void(Queue&)>& meanwhile = nullptr);

   private:
    friend class Communicator;
    explicit Group(Communicator& comm);

    Communicator& comm_;
    detail::Batch batch_;
    int exceptions_;
  };

  Communicator(const Communicator&) = delete;
  Communicator& operator=(const Communicator&) = delete;
  ~Communicator();

  [[nodiscard]] int id() const { return id_; }
  [[nodiscard]] int size() const { return size_; }
  [[nodiscard]] const Tally& tally() const { return tally_; }

  [[nodiscard]] Group group() { return Group(*this); }

  /// Element by element. `out` may be `in`.
  template <detail::Array In, detail::SameElements<In> Out, class Op = Plus>
  void all_reduce(const In& in, Out&& out, Op op = {}) {
    group().all_reduce(in, out, op);
  }
  /// `out` is used on `root` alone.
  template <detail::Array In, detail::SameElements<In> Out, class Op>
  void reduce(const In& in, Out&& out, Op op, int root) {
    check_worker(root);
    run({.reductions = {reduction(detail::source(in), detail::target(out),
                                  detail::arithmetic_for(in, op), root)}},
        nullptr);
  }
  template <detail::Array InOut>
  void broadcast(InOut&& array, int root) {
    broadcast_bytes(detail::target(array), root);
  }
  /// `in` may be this worker's own part of `out`.
  template <detail::Array In, detail::SameElements<In> Out>
  void all_gather(const In& in, Out&& out) {
    all_gather_bytes(detail::source(in), detail::target(out));
  }
  /// `out` and `counts` are used on `root` alone. With no counts, all send as much as the root.
  template <detail::Array In, detail::SameElements<In> Out>
  void gather(const In& in, Out&& out, int root, Counts counts = {}) {
    gather_bytes(detail::source(in), detail::target(out), root, counts);
  }
  /// The arrays hold a part for each worker, in order: of the given counts, else equal ones.
  template <detail::Array In, detail::SameElements<In> Out>
  void all_to_all(const In& in, Out&& out, Counts in_counts = {}, Counts out_counts = {}) {
    all_to_all_bytes(detail::source(in), detail::target(out), in_counts, out_counts);
  }

 private:
  friend class Worker;
  /// For the library's own operations, which it admits to the recording, if there is one.
  friend detail::Transport& transport_of(Communicator& comm) {
    comm.admit();
    return *comm.transport_;
  }
  friend Tally& tally_of(Communicator& comm) { return comm.tally_; }
  Communicator(Queue& queue, int id, int size);

  [[nodiscard]] detail::Message message(detail::Untyped array, int worker) const;
  [[nodiscard]] detail::Reduction reduction(detail::Untyped in, detail::Untyped out,
                                            detail::Arithmetic arithmetic, int root) const;
  [[nodiscard]] std::vector<detail::Message> parts(detail::Untyped array, Counts counts) const;
  void check_worker(int worker) const;
  void admit();
  void run(detail::Batch batch, const std::function<void(Queue&)>& meanwhile);
  void broadcast_bytes(detail::Untyped array, int root);
  void all_gather_bytes(detail::Untyped in, detail::Untyped out);
  void gather_bytes(detail::Untyped in, detail::Untyped out, int root, Counts counts);
  void all_to_all_bytes(detail::Untyped in, detail::Untyped out, Counts in_counts,
                        Counts out_counts);

  Queue& queue_;
  int id_;
  int size_;
  std::shared_ptr<detail::Transport> transport_;
  Tally tally_;
};

namespace detail {

/// Under a replayed loop's latch, a collective still runs after the loop has ended, so what it
/// receives is diverted and committed by a latched copy. Collectives enqueued by `work` skip that:
/// their outputs are scratch already.
RONDO_API void into_scratch(Queue& queue, const std::function<void()>& work);

}  // namespace detail
}  // namespace rondo
