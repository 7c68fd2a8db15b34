#include "links.hpp"

#include <numeric>

#include "comm/host_comm.hpp"
#include "rondo/runtime/buffer.hpp"

namespace rondo::app {
namespace {

constexpr std::size_t kFace = std::size_t{1} << 18;  // 2 MiB: the face of a box of 512³ cells.

/// What one call takes on the slowest worker, in a batch that is long enough to time.
double seconds_a_call(Worker& worker, const std::function<void()>& enqueue) {
  constexpr double kLongEnough = 0.02;
  constexpr int kMostCalls = 128;  // Fewer than fill a stream's queue of launches.
  const auto time = [&](int calls) {
    worker.barrier();
    const auto start = Clock::now();
    for (int call = 0; call < calls; ++call) enqueue();
    worker.queue().synchronize();
    return host_comm(worker).all_reduce(seconds_since(start), Operation::max);
  };
  time(1);  // The first call makes connections.
  for (int calls = 2;; calls *= 2) {
    const double seconds = time(calls);
    if (seconds >= kLongEnough || calls == kMostCalls) return seconds / calls;
  }
}

/// What `worker` sends to the one before it (side 0) or after it (side 1). No two values are alike.
std::vector<double> face_of(int worker, int side) {
  std::vector<double> values(kFace);
  std::iota(values.begin(), values.end(), (2.0 * worker + side) * kFace);
  return values;
}

}  // namespace

Links try_links(Worker& worker) {
  Queue& queue = worker.queue();
  Communicator& comm = worker.comm();
  const int before = (worker.id() + worker.team_size() - 1) % worker.team_size();
  const int after = (worker.id() + 1) % worker.team_size();
  const Buffer<double> backward(queue, face_of(worker.id(), 0));
  const Buffer<double> forward(queue, face_of(worker.id(), 1));
  Buffer<double> from_before(queue, kFace);
  Buffer<double> from_after(queue, kFace);
  Buffer<double> results(queue, worker.team_size());
  const View<const double> one = forward.view().subview(0, 1);
  const auto halo = [&](std::size_t count) {
    Communicator::Group group = comm.group();
    group.send(backward.view().subview(0, count), before);
    group.send(forward.view().subview(0, count), after);
    group.receive(from_after.view().subview(0, count), after);
    group.receive(from_before.view().subview(0, count), before);
  };

  Links links;
  links.all_reduce_seconds =
      seconds_a_call(worker, [&] { comm.all_reduce(one, results.view().subview(0, 1)); });
  links.all_gather_seconds = seconds_a_call(worker, [&] { comm.all_gather(one, results); });
  links.halo_seconds = seconds_a_call(worker, [&] { halo(1); });
  links.halo_bytes_per_second =
      2 * kFace * sizeof(double) / seconds_a_call(worker, [&] { halo(kFace); });
  const bool right =
      queue.read(from_before) == face_of(before, 1) && queue.read(from_after) == face_of(after, 0);
  links.halo = host_comm(worker).all(right);
  return links;
}

}  // namespace rondo::app
