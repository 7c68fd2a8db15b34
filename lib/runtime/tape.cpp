#include "runtime/tape.hpp"

#include <algorithm>

#include "runtime/fail.hpp"
#include "runtime/stream.hpp"

namespace rondo::detail {

Tape::Tape(Queue& queue, Collectives collectives, const std::function<void()>& work)
    : queue_(queue), collectives_(collectives), stretches_(1) {
  const Scoped held(stream_of(queue)->tape, this);
  work();
}

void Tape::add(Joint& joint, const void* in, void* out, std::size_t bytes) {
  stretches_.back().joint = &joint;
  stretches_.back().part = {in, out, bytes, gate_of(queue_).condition};
  stretches_.emplace_back();
}

std::size_t Tape::most_bytes(const Joint& joint) const {
  std::size_t most = 0;
  for (const Stretch& stretch : stretches_) {
    if (stretch.joint == &joint) most = std::max(most, stretch.part.bytes);
  }
  return most;
}

void Tape::play(Queue& queue, std::span<const Tape> tapes) {
  const std::vector<Stretch>& first = tapes.front().stretches_;
  for (const Tape& tape : tapes) {
    if (!std::ranges::equal(tape.stretches_, first, {}, &Stretch::joint, &Stretch::joint))
      fail(ErrorKind::failure, "work that goes out together does not take the same steps");
  }
  for (std::size_t k = 0; k < first.size(); ++k) {
    std::vector<Joint::Part> parts;
    for (const Tape& tape : tapes) {
      for (const auto& step : tape.stretches_[k].steps) step(queue);
      parts.push_back(tape.stretches_[k].part);
    }
    if (first[k].joint != nullptr) first[k].joint->enqueue(parts);
  }
}

Tape* tape_of(const Queue& queue) { return stream_of(queue)->tape; }

}  // namespace rondo::detail
