#include "profiler.hpp"

#include <algorithm>

#include "comm/team_core.hpp"
#include "comm/transport.hpp"
#include "rondo/runtime/launch.hpp"
#include "runtime/scan.hpp"
#include "runtime/wait.hpp"

namespace rondo::app {

/// What a worker has spent on exchanges.
struct ExchangeTimes {
  std::int64_t halo_ns, reduction_ns;
  Traffic traffic;
  std::int64_t last_reading;
};

/// One kernel for all readings, so that none is loaded while another waits.
struct ReadClock {
  enum class Ends { work, halo, reduction };
  ExchangeTimes* spent;
  Ends ends;
  Traffic sent;

  RONDO_HD static std::int64_t nanoseconds() {
#ifdef __CUDA_ARCH__
    std::int64_t now;
    asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now));
    return now;
#else
    return std::chrono::nanoseconds(Clock::now().time_since_epoch()).count();
#endif
  }

  RONDO_HD void operator()() const {
    const std::int64_t now = nanoseconds();
    if (ends == Ends::halo) spent->halo_ns += now - spent->last_reading;
    if (ends == Ends::reduction) spent->reduction_ns += now - spent->last_reading;
    spent->traffic.exchanges += sent.exchanges;
    spent->traffic.messages += sent.messages;
    spent->traffic.bytes += sent.bytes;
    spent->traffic.reductions += sent.reductions;
    spent->last_reading = now;
  }
};

class TimedTransport : public detail::Transport {
 public:
  TimedTransport(Queue& queue, std::shared_ptr<Transport> inner)
      : Transport(inner->id(), inner->size()), inner_(std::move(inner)), spent_(queue, 1) {
    reset(queue);
    read_clock(queue);
    queue.synchronize();
  }

  void reset(Queue& queue) { queue.zero(spent_); }
  ExchangeTimes spent(Queue& queue) { return detail::read_one(queue, spent_.data()); }

  void run(Queue& queue, const detail::Batch& batch, const detail::Meanwhile& meanwhile) override {
    const bool is_halo = !batch.sends.empty() || !batch.receives.empty();
    Traffic sent{is_halo ? 1 : 0, std::ssize(batch.sends), 0, std::ssize(batch.reductions)};
    for (const detail::Message& one : batch.sends) sent.bytes += one.bytes;
    inner_->run(queue, batch, start_clock_after(queue, meanwhile));
    read_clock(queue, is_halo ? Ends::halo : Ends::reduction, sent);
  }

  [[nodiscard]] bool scatters() const override { return inner_->scatters(); }
  void scatter(Queue& queue, std::span<const detail::Neighbour> neighbours,
               const detail::Cargo& cargo, const detail::Meanwhile& meanwhile) override {
    Traffic sent{.exchanges = 1};
    for (const detail::Neighbour& one : neighbours) {
      sent.messages += one.sent.count > 0 ? 1 : 0;
      sent.bytes += one.sent.count * cargo.words() * sizeof(std::uint32_t);
    }
    inner_->scatter(queue, neighbours, cargo, start_clock_after(queue, meanwhile));
    read_clock(queue, Ends::halo, sent);
  }

  void replicate(Queue& queue, void* all, std::size_t bytes) override {
    read_clock(queue);
    inner_->replicate(queue, all, bytes);
    read_clock(queue, Ends::halo, {1, size() - 1, static_cast<std::int64_t>(bytes) * (size() - 1)});
  }

  void all_gather(Queue& queue, const void* in, void* out, std::size_t bytes) override {
    read_clock(queue);
    inner_->all_gather(queue, in, out, bytes);
    read_clock(queue, Ends::reduction, {.reductions = 1});
  }

  void broadcast(Queue& queue, void* data, std::size_t bytes, int root) override {
    inner_->broadcast(queue, data, bytes, root);
  }
  [[nodiscard]] detail::Capture capture() const override { return inner_->capture(); }
  [[nodiscard]] double latency() const override { return inner_->latency(); }
  void skip(Queue& queue) override { inner_->skip(queue); }
  void check() override { inner_->check(); }
  void abort() override { inner_->abort(); }

 private:
  using Ends = ReadClock::Ends;

  /// Only the wait that the work in between does not hide is charged.
  detail::Meanwhile start_clock_after(Queue& queue, const detail::Meanwhile& meanwhile) {
    if (!meanwhile) {
      read_clock(queue);
      return nullptr;
    }
    return [this, &meanwhile](Queue& beside) {
      meanwhile(beside);
      read_clock(beside);
    };
  }

  // Ungated, as the exchanges are.
  void read_clock(Queue& queue, Ends ends = Ends::work, Traffic sent = {}) {
    detail::single(queue, detail::Gate{}, ReadClock{spent_.data(), ends, sent});
  }

  std::shared_ptr<Transport> inner_;
  Buffer<ExchangeTimes> spent_;
};

Profiler::Profiler(Team& team, bool enabled) : team_(team), enabled_(enabled) {
  if (!enabled || team.info().workers == 1) return;
  transports_.resize(team.local_workers());
  team.run([&](Worker& worker) {
    std::shared_ptr<detail::Transport>& transport = detail::TeamCore::transport_of(worker);
    transport = transports_[worker.local_id()] =
        std::make_shared<TimedTransport>(worker.queue(), transport);
  });
}

void Profiler::start() {
  if (transports_.empty()) return;
  team_.run([&](Worker& worker) { transports_[worker.local_id()]->reset(worker.queue()); });
}

// The worker that waits least is the slowest. The others' waits also hold its extra work.
void Profiler::finish(Results& results) {
  if (!enabled_) return;
  Profile profile;
  if (!transports_.empty()) {
    team_.run([&](Worker& worker) {
      const std::vector<ExchangeTimes> spent =
          host_comm(worker).all_gather(transports_[worker.local_id()]->spent(worker.queue()));
      if (worker.local_id() != 0) return;
      const ExchangeTimes* slowest = spent.data();
      for (const ExchangeTimes& one : spent) {
        if (one.halo_ns + one.reduction_ns < slowest->halo_ns + slowest->reduction_ns)
          slowest = &one;
        profile.traffic = {std::max(profile.traffic.exchanges, one.traffic.exchanges),
                           std::max(profile.traffic.messages, one.traffic.messages),
                           std::max(profile.traffic.bytes, one.traffic.bytes),
                           std::max(profile.traffic.reductions, one.traffic.reductions)};
      }
      profile.halo = 1e-9 * static_cast<double>(slowest->halo_ns);
      profile.reduction = 1e-9 * static_cast<double>(slowest->reduction_ns);
    });
    results.front().report.warnings.emplace_back(
        "--profile reads a clock around each exchange, which adds to the solve's time. Take that "
        "time from a run without it.");
  }
  profile.halo /= static_cast<double>(results.size());
  profile.reduction /= static_cast<double>(results.size());
  for (RoundResult& result : results) {
    profile.compute = std::max(result.report.seconds.solve - profile.halo - profile.reduction, 0.0);
    result.profile = profile;
    profile.traffic = {};
  }
}

}  // namespace rondo::app
