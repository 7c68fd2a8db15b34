#include "rondo/comm/communicator.hpp"

#include <algorithm>
#include <exception>
#include <numeric>
#include <utility>

#include "comm/transport.hpp"
#include "runtime/fail.hpp"
#include "runtime/gpu.hpp"
#include "runtime/stream.hpp"
#include "runtime/tape.hpp"
#include "runtime/wait.hpp"

namespace rondo {

using detail::Batch;
using detail::Message;
using detail::Untyped;

namespace {

/// Copies that follow a collective.
class Commits {
 public:
  explicit Commits(Queue& queue) : queue_(queue) {}

  void add(void* to, const void* from, std::size_t bytes) { copies_.push_back({to, from, bytes}); }

  /// Where a collective should write what belongs at `out`.
  void* divert(void* out, std::size_t bytes) {
    detail::Stream& stream = *detail::stream_of(queue_);
    if (out == nullptr || stream.gate.latch == nullptr || stream.outputs_are_scratch) return out;
    void* const scratch = allocate_for_graph(stream, bytes);
    add(out, scratch, bytes);
    return scratch;
  }

  void enqueue() {
    for (const auto& [to, from, bytes] : copies_) {
      queue_.copy(View(static_cast<std::byte*>(to), bytes),
                  View(static_cast<const std::byte*>(from), bytes));
    }
  }

 private:
  struct Copy {
    void* to;
    const void* from;
    std::size_t bytes;
  };

  Queue& queue_;
  std::vector<Copy> copies_;
};

std::vector<Message> take_own(std::vector<Message>& messages, int id) {
  std::erase_if(messages, [](const Message& message) { return message.bytes == 0; });
  const auto own =
      std::stable_partition(messages.begin(), messages.end(),
                            [&](const Message& message) { return message.worker != id; });
  std::vector<Message> taken(own, messages.end());
  messages.erase(own, messages.end());
  return taken;
}

/// NCCL hands an operation to the network when it is called, but a graph's only when that runs. So
/// without its graph mixing, an operation would overtake the graph that is before it in the queue.
void await_graph(std::shared_ptr<detail::Marker>& launch) {
  if (!launch) return;
  detail::wait_until("a graph's messages", [&] { return launch->passed(); });
  launch.reset();
}

void hold_back(detail::Tape& tape, const Batch& batch) {
  const auto is_sum = [](const detail::Reduction& one) {
    return one.root == detail::kEveryWorker &&
           one.arithmetic.operation == detail::Operation::plus &&
           one.arithmetic.type == detail::ElementType::float64;
  };
  if (!batch.sends.empty() || !batch.receives.empty() ||
      !std::ranges::all_of(batch.reductions, is_sum))
    fail(ErrorKind::failure, "work that goes out together may only add up doubles");
  for (const detail::Reduction& one : batch.reductions)
    tape.add(tape.collectives().all_reduce, one.in, one.out, one.arithmetic.bytes());
}

}  // namespace

void detail::into_scratch(Queue& queue, const std::function<void()>& work) {
  const Scoped scratch(stream_of(queue)->outputs_are_scratch, true);
  work();
}

void detail::Transport::broadcast(Queue& queue, void* data, std::size_t bytes, int root) {
  Batch batch;
  if (id() != root) batch.receives.push_back({root, data, bytes});
  for (int other = 0; id() == root && other < size(); ++other) {
    if (other != root) batch.sends.push_back({other, data, bytes});
  }
  run(queue, batch, nullptr);
}

Communicator::Group::Group(Communicator& comm)
    : comm_(comm), exceptions_(std::uncaught_exceptions()) {}

// NOLINTNEXTLINE(bugprone-exception-escape)
Communicator::Group::~Group() noexcept(false) {
  if (std::uncaught_exceptions() == exceptions_) end();
}

void Communicator::Group::end(const std::function<void(Queue&)>& meanwhile) {
  comm_.run(std::exchange(batch_, {}), meanwhile);
}

Communicator::Communicator(Queue& queue, int id, int size) : queue_(queue), id_(id), size_(size) {}

Communicator::~Communicator() = default;

void Communicator::check_worker(int worker) const {
  if (worker < 0 || worker >= size_) {
    reject("there is no worker {}: the team's are 0 to {}", worker, size_ - 1);
  }
}

Message Communicator::message(Untyped array, int worker) const {
  check_worker(worker);
  return {worker, array.data, array.bytes()};
}

detail::Reduction Communicator::reduction(Untyped in, Untyped out, detail::Arithmetic arithmetic,
                                          int root) const {
  const bool gets_result = root == detail::kEveryWorker || root == id_;
  if (gets_result && out.size != in.size) {
    reject("a reduction of {} elements has an output of {}", in.size, out.size);
  }
  return {in.data, gets_result ? out.data : nullptr, arithmetic, root};
}

std::vector<Message> Communicator::parts(Untyped array, Counts counts) const {
  const std::vector<std::size_t> equal(size_, array.size / size_);
  if (counts.empty()) counts = equal;
  const std::size_t total = std::accumulate(counts.begin(), counts.end(), std::size_t{0});
  if (std::cmp_not_equal(counts.size(), size_) || total != array.size) {
    reject("an array of {} elements for {} workers is given as {} parts that hold {}", array.size,
           size_, counts.size(), total);
  }
  std::vector<Message> messages;
  for (int worker = 0; worker < size_; ++worker) {
    messages.push_back({worker, array.data, counts[worker] * array.element_bytes});
    array.data += messages.back().bytes;
  }
  return messages;
}

void Communicator::admit() {
  detail::Stream& stream = *detail::stream_of(queue_);
  if (stream.recording == nullptr) return await_graph(stream.stats->graph_with_messages);
  const detail::Capture capture = transport_->capture();
  if (capture == detail::Capture::nowhere) {
    refuse_in_recording(stream,
                        "communication between GPUs whose kernels may not wait for each other");
  }
  if (capture == detail::Capture::outside_conditionals) {
    if (stream.while_depth > 0) {
      reject(
          "with this transport only the outermost loop may communicate, in replay or stream mode");
    }
    stream.recording->needs_host = true;
  }
  // NCCL waits for every graph that captured a communicator before it lets go of it.
  auto& kept = stream.recording->kept;
  if (std::find(kept.begin(), kept.end(), transport_) == kept.end()) kept.push_back(transport_);
}

void Communicator::run(Batch batch, const std::function<void(Queue&)>& meanwhile) {
  if (detail::Tape* const tape = detail::tape_of(queue_); tape != nullptr && size_ > 1) {
    hold_back(*tape, batch);
    return meanwhile ? meanwhile(queue_) : void();
  }
  Commits commits(queue_);
  const std::vector<Message> own_sends = take_own(batch.sends, id_);
  const std::vector<Message> own_receives = take_own(batch.receives, id_);
  if (!std::ranges::equal(own_sends, own_receives, {}, &Message::bytes, &Message::bytes)) {
    reject("worker {}'s messages to itself do not match its receives from itself", id_);
  }
  for (std::size_t k = 0; k < own_sends.size(); ++k) {
    commits.add(own_receives[k].data, own_sends[k].data, own_sends[k].bytes);
  }
  std::erase_if(batch.reductions, [](const auto& one) { return one.arithmetic.count == 0; });
  const std::int64_t reductions = std::ssize(batch.reductions);

  if (size_ == 1) {
    for (const auto& one : std::exchange(batch.reductions, {})) {
      commits.add(one.out, one.in, one.arithmetic.bytes());
    }
  }
  if (batch.sends.empty() && batch.receives.empty() && batch.reductions.empty()) {
    if (meanwhile) meanwhile(queue_);
    if (size_ > 1) transport_->skip(queue_);
  } else {
    const detail::DeviceGuard guard(queue_.device());
    admit();
    for (Message& one : batch.receives) one.data = commits.divert(one.data, one.bytes);
    for (auto& one : batch.reductions) one.out = commits.divert(one.out, one.arithmetic.bytes());
    transport_->run(queue_, batch, meanwhile);
  }
  // Only now: an operation that a stop has kept from starting leaves the workers in step.
  tally_.sends += std::ssize(batch.sends);
  tally_.receives += std::ssize(batch.receives);
  tally_.all_reduces += reductions;
  commits.enqueue();
}

void Communicator::broadcast_bytes(Untyped array, int root) {
  check_worker(root);
  if (size_ == 1 || array.size == 0) return;
  const detail::DeviceGuard guard(queue_.device());
  admit();
  Commits commits(queue_);
  transport_->broadcast(queue_,
                        id_ == root ? array.data : commits.divert(array.data, array.bytes()),
                        array.bytes(), root);
  (id_ == root ? tally_.sends : tally_.receives) += id_ == root ? size_ - 1 : 1;
  commits.enqueue();
}

void Communicator::all_gather_bytes(Untyped in, Untyped out) {
  if (out.size != in.size * size_) {
    reject("an all-gather of {} elements from each of {} workers has an output of {}", in.size,
           size_, out.size);
  }
  if (in.size == 0) return;
  if (detail::Tape* const tape = detail::tape_of(queue_); tape != nullptr && size_ > 1)
    return tape->add(tape->collectives().all_gather, in.data, out.data, in.bytes());
  Commits commits(queue_);
  if (size_ == 1) {
    commits.add(out.data, in.data, in.bytes());
  } else {
    const detail::DeviceGuard guard(queue_.device());
    admit();
    transport_->all_gather(queue_, in.data, commits.divert(out.data, out.bytes()), in.bytes());
  }
  ++tally_.all_gathers;
  commits.enqueue();
}

void Communicator::gather_bytes(Untyped in, Untyped out, int root, Counts counts) {
  run({.sends = {message(in, root)},
       .receives = id_ == root ? parts(out, counts) : std::vector<Message>{}},
      nullptr);
}

void Communicator::all_to_all_bytes(Untyped in, Untyped out, Counts in_counts, Counts out_counts) {
  run({.sends = parts(in, in_counts), .receives = parts(out, out_counts)}, nullptr);
}

}  // namespace rondo
