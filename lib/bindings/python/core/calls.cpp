#include "calls.hpp"

#include <nanobind/nanobind.h>

#include <thread>

#include "rondo/runtime/error.hpp"

namespace rondo::python {
namespace {

// Beside a busy Python thread, taking the GIL lasts 5 ms.
constexpr std::chrono::milliseconds kBetweenLooks{100};

/// The GIL guards it.
struct Process {
  int calls = 0;
  std::thread::id exiting;
  int forks = 0;
  bool was_forked_in_a_call = false;
} process;

void raise_if_exiting() {
  if (process.exiting == std::thread::id() || process.exiting == std::this_thread::get_id()) return;
  PyErr_SetNone(PyExc_SystemExit);
  throw nanobind::python_error();
}

void handle_signals() {
  if (PyErr_CheckSignals() != 0) throw nanobind::python_error();
}

}  // namespace

Call::Call() {
  raise_if_exiting();
  if (process.was_forked_in_a_call) {
    throw Error(ErrorKind::unavailable,
                "this process was forked during a call to Rondo; fork between calls, or start "
                "processes by 'spawn'");
  }
  ++process.calls;
}

Call::~Call() { --process.calls; }

void Call::run(const std::function<void()>& work) {
  try {
    const nanobind::gil_scoped_release released;
    work();
  } catch (...) {
    if (!raised_) throw;
  }
  if (raised_) std::rethrow_exception(raised_);
}

bool Call::in_python(const std::function<void()>& work) {
  if (raised_) return false;
  const nanobind::gil_scoped_acquire gil;
  try {
    work();
  } catch (const std::exception&) {
    raised_ = std::current_exception();
  }
  return !raised_;
}

bool Call::is_interrupted() {
  if (Clock::now() - last_look_ >= kBetweenLooks) {
    in_python([] {
      raise_if_exiting();
      handle_signals();
    });
    last_look_ = Clock::now();
  }
  return raised_ != nullptr;
}

void end_other_calls() {
  process.exiting = std::this_thread::get_id();
  while (process.calls > 0 && !process.was_forked_in_a_call) {
    handle_signals();
    const nanobind::gil_scoped_release released;
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
}

void note_fork() {
  ++process.forks;
  process.was_forked_in_a_call |= process.calls > 0;
}

int forks() { return process.forks; }

bool was_forked_in_a_call() { return process.was_forked_in_a_call; }

}  // namespace rondo::python
