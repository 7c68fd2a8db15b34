#pragma once

// The keys of a report, once for the JSON report, the C API and the records of --state. Each
// `keys_of` calls `key(name, field)`, which may read the field or write it. Keys are promised: add
// to them, and change none.

#include "rondo/solver/report.hpp"

namespace rondo {

/// Of a report or an attempt.
void verdict_keys(auto& key, auto& result) {
  key("status", result.status);
  key("iterations", result.iterations);
  key("relative_residual", result.relative_residual);
  key("method", result.method);
  key("preconditioner", result.preconditioner);
}

void keys_of(auto& key, Attempt& attempt) { verdict_keys(key, attempt); }

void keys_of(auto& key, Seconds& seconds) {
  key("upload", seconds.upload);
  key("setup", seconds.setup);
  key("solve", seconds.solve);
}

void keys_of(auto& key, AmgLevel& level) {
  key("rows", level.rows);
  key("nonzeros", level.nonzeros);
  key("workers", level.workers);
  key("precision", level.precision);
}

void keys_of(auto& key, AmgHierarchy& amg) {
  key("operator_complexity", amg.operator_complexity);
  key("hierarchy", amg.levels);
}

void keys_of(auto& key, Report& report) {
  verdict_keys(key, report);
  key("scaled_residual", report.scaled_residual);
  key("condition_estimate", report.condition_estimate);
  key("transposed", report.transposed);
  key("initial_residual", report.initial_residual);
  key("earlier_solutions", report.earlier_solutions);
  key("solver", report.solver);
  key("loop", report.loop);
  key("reused", report.reused);
  key("rows", report.rows);
  key("nonzeros", report.nonzeros);
  key("nullspace_share", report.null_space_share);
  key("seconds", report.seconds);
  key("peak_bytes", report.peak_bytes);
  key("attempts", report.attempts);
  key("amg", report.amg);
  key("warnings", report.warnings);
  key("history", report.history);
}

void keys_of(auto& key, TeamInfo& team) {
  key("backend", team.backend);
  key("transport", team.transport);
  key("loop", team.loop);
  key("nodes", team.nodes);
  key("ranks", team.ranks);
  key("workers", team.workers);
  key("gpus", team.gpus);
  key("gpu_name", team.gpu_name);
  key("warnings", team.warnings);
}

}  // namespace rondo
