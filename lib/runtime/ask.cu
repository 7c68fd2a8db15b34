#include "runtime/ask.hpp"

#include <algorithm>
#include <bit>

#include "runtime/scan.hpp"
#include "runtime/stream.hpp"
#include "runtime/wait.hpp"

namespace rondo::detail {

std::int64_t* post_questions(Queue& queue, std::span<const std::int64_t> questions) {
  Stream& stream = *stream_of(queue);
  refuse_in_recording(stream, "read");
  if (stream.questions.size() < questions.size()) {
    stream.questions = {queue, std::bit_ceil(std::max<std::size_t>(questions.size(), 64))};
  }
  std::ranges::transform(questions, stream.questions.data(), std::bit_not{});
  return stream.questions.data();
}

std::vector<std::int64_t> await_answers(Queue& queue, std::size_t count) {
  constexpr double kSecondsBetweenChecks = 1e-3;
  Stream& stream = *stream_of(queue);
  const volatile std::int64_t* const slots = stream.questions.data();
  std::vector<std::int64_t> answers;
  auto checked = Clock::now();
  wait_until("the device", [&] {
    if (seconds_since(checked) > kSecondsBetweenChecks) {
      stream.idle();  // It throws if the device has failed.
      checked = Clock::now();
    }
    while (answers.size() < count && slots[answers.size()] >= 0) {
      answers.push_back(std::int64_t{slots[answers.size()]});
    }
    return answers.size() == count;
  });
  return answers;
}

std::vector<std::int64_t> read_counts(Queue& queue, const std::int64_t* counts,
                                      std::span<const std::int64_t> positions) {
  return ask(queue, positions, [=] RONDO_HD(std::int64_t k) { return counts[k]; });
}

}  // namespace rondo::detail
