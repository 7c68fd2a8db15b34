#pragma once

// Calls into the library: they run without the GIL, and must outlast neither the interpreter nor a
// fork.

#include <chrono>
#include <exception>
#include <functional>

namespace rondo::python {

/// One call. Make it and end it with the GIL.
class Call {
 public:
  Call();
  ~Call();
  Call(const Call&) = delete;
  Call& operator=(const Call&) = delete;

  /// Runs `work` without the GIL. What Python raised meanwhile comes before its own exception.
  void run(const std::function<void()>& work);

  /// Within `run`: takes the GIL for `work`. False if this or earlier work has raised.
  bool in_python(const std::function<void()>& work);
  /// Within `run`: now and then lets Python handle signals. True once something has been raised.
  bool is_interrupted();

 private:
  using Clock = std::chrono::steady_clock;

  std::exception_ptr raised_;
  Clock::time_point last_look_ = Clock::now();
};

/// For the interpreter's exit, which would end other threads in the midst of C++. Their calls raise
/// SystemExit from now on. Returns once none is left.
void end_other_calls();

/// For the child of a fork.
void note_fork();
/// Those between the first process and this one.
int forks();
/// Whether a fork cut a call short. The library's locks may then be held for ever.
bool was_forked_in_a_call();

}  // namespace rondo::python
