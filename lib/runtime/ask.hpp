#pragma once

// Include this from kernel files only.

#include <cstdint>
#include <span>
#include <vector>

#include "rondo/runtime/launch.hpp"

namespace rondo::detail {

/// The complements of the questions, in pinned memory, where answers replace them.
std::int64_t* post_questions(Queue& queue, std::span<const std::int64_t> questions);
std::vector<std::int64_t> await_answers(Queue& queue, std::size_t count);

/// Waits for the queue's work, and returns `answer(question)` for each, as the device computes it.
/// Neither may be negative. This is one call to CUDA, and the wait watches memory: one that polled
/// the stream would keep taking a lock that the process's other workers need to launch.
template <class Answer>
std::vector<std::int64_t> ask(Queue& queue, std::span<const std::int64_t> questions,
                              Answer answer) {
  std::int64_t* const slots = post_questions(queue, questions);
  for_each(queue, std::ssize(questions),
           [=] RONDO_HD(std::int64_t k) { slots[k] = answer(~slots[k]); });
  return await_answers(queue, questions.size());
}

}  // namespace rondo::detail
