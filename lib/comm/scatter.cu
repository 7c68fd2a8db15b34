#include "comm/scatter.hpp"

#include "comm/transport.hpp"
#include "rondo/runtime/launch.hpp"
#include "runtime/gpu.hpp"
#include "runtime/stream.hpp"

namespace rondo::detail {
namespace {

void pack_words(Queue& queue, const Cargo& cargo, View<std::uint32_t> packed) {
  for_each(queue, std::ssize(packed), [=] RONDO_HD(std::int64_t k) { packed[k] = cargo.load(k); });
}

void unpack_words(Queue& queue, const Cargo& cargo, View<const std::uint32_t> packed) {
  for_each(queue, std::ssize(packed), [=] RONDO_HD(std::int64_t k) { cargo.store(k, packed[k]); });
}

}  // namespace

Scatter Scatter::sending(Worker& worker, const std::map<int, std::int64_t>& counts) {
  Parcels<std::int64_t> parcels;
  std::map<int, Neighbour> all;
  for (const auto& [to, count] : counts) {
    if (count > 0) parcels[to] = {all[to].sent.count = count};
  }
  for (const auto& [from, count] : host_comm(worker).exchange(std::move(parcels))) {
    all[from].received.count = count[0];
  }
  Scatter scatter(worker);
  for (const auto& [other, theirs] : all) {
    scatter.neighbours_.push_back(
        {other, {scatter.sent(), theirs.sent.count}, {scatter.received(), theirs.received.count}});
  }
  return scatter;
}

Scatter Scatter::reversed() const {
  Scatter back = *this;
  for (Neighbour& neighbour : back.neighbours_) std::swap(neighbour.sent, neighbour.received);
  return back;
}

Buffer<std::uint32_t> Scatter::staging_for(const Cargo& cargo) const {
  if (neighbours_.empty() || transport_of(worker_->comm()).scatters()) return {};
  const std::size_t items =
      (cargo.needs_packing() ? sent() : 0) + (cargo.needs_unpacking() ? received() : 0);
  return {worker_->queue(), items * cargo.words()};
}

void Scatter::enqueue(const Cargo& cargo, std::uint32_t* staging, const Overlap& overlap) const {
  Queue& queue = worker_->queue();
  Communicator& comm = worker_->comm();
  const auto with_others = [&](const std::function<void(Communicator::Group&)>& add) {
    into_scratch(queue, [&] {
      Communicator::Group group = comm.group();
      if (overlap.along) overlap.along(group);
      add(group);
    });
  };
  if (!neighbours_.empty() && transport_of(comm).scatters()) {
    transport_of(comm).scatter(queue, neighbours_, cargo, overlap.meanwhile);
    for (const Neighbour& neighbour : neighbours_) {
      tally_of(comm).sends += neighbour.sent.count > 0 ? 1 : 0;
      tally_of(comm).receives += neighbour.received.count > 0 ? 1 : 0;
    }
    if (overlap.along) with_others([](Communicator::Group&) {});
    return;
  }

  const std::size_t words = cargo.words();
  const View packed(staging, cargo.needs_packing() ? sent() * words : 0);
  const View arrived(staging + packed.size(), cargo.needs_unpacking() ? received() * words : 0);
  const auto* const out =
      packed.empty() ? static_cast<const std::uint32_t*>(cargo.from[0]) : packed.data();
  auto* const in = arrived.empty() ? static_cast<std::uint32_t*>(cargo.to[0]) : arrived.data();
  pack_words(queue, cargo, packed);
  with_others([&](Communicator::Group& group) {
    for (const auto& [other, to, from] : neighbours_) {
      group.send(View(out + to.first * words, to.count * words), other);
      group.receive(View(in + from.first * words, from.count * words), other);
    }
    group.end(overlap.meanwhile);
  });
  unpack_words(queue, cargo, arrived);
}

void Scatter::run(const Cargo& cargo) const {
  if (worker_->team_size() == 1) return;
  Buffer<std::uint32_t> staging = staging_for(cargo);
  in_step(*worker_, [&] { enqueue(cargo, staging.data()); });
}

double wait_of(Worker& worker) {
  if (worker.team_size() == 1) return 0;
  return transport_of(worker.comm()).latency();
}

void in_step(Worker& worker, const std::function<void()>& work) {
  if (worker.team_size() == 1 || worker.queue().recording()) return work();
  worker.barrier();
  work();
  host_comm(worker).meet_within_rank();
}

void prepare_in_step(Worker& worker, const std::function<void()>& record) {
  Communicator::Tally& tally = tally_of(worker.comm());
  const Scoped restored(tally, tally);
  worker.barrier();  // Recording may connect NCCL, which waits for all.
  record();
}

void replicate_bytes(Worker& worker, void* all, std::size_t bytes) {
  if (worker.team_size() == 1 || bytes == 0) return;
  const DeviceGuard guard(worker.device());
  transport_of(worker.comm()).replicate(worker.queue(), all, bytes);
  ++tally_of(worker.comm()).all_gathers;
}

}  // namespace rondo::detail
