#pragma once

#include <benchmark/benchmark.h>

#include <functional>
#include <string>

#include "rondo/runtime/queue.hpp"

namespace rondo::bench {

// Under MPI every rank runs every benchmark, for a fixed number of iterations, and the first
// reports. So a benchmark that finds a wrong result throws, which ends all ranks.

/// Collective. Marks the benchmark as skipped, with the reason, unless every rank has a GPU.
bool skip_without_gpu(benchmark::State& state);

/// Collective at first. The ordinal of this rank's GPU.
int own_gpu();

double seconds_of(const std::function<void()>& work);

/// The bytes that a copy on the queue's device reads and writes in a second.
double copy_bandwidth(Queue& queue);

/// Adds a first and a repeated solve of a file, or of NAME:N.
void register_solves(const std::string& name);

/// Each side does its work once, and returns the seconds that count.
using Side = std::function<double()>;

/// Collective; each time is the slowest rank's.
/// Runs both sides once to warm up, then in turns. The benchmark's time is Rondo's, and its label
/// names the baseline. The counters are the medians, `rondo_us` and `baseline_us`, and `speedup`.
/// Register it with `UseManualTime`.
void compare(benchmark::State& state, const Side& rondo, const std::string& baseline_name,
             const Side& baseline);

}  // namespace rondo::bench
