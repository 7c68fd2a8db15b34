#pragma once

#include <string>

#include "../results.hpp"
#include "../settings.hpp"
#include "rondo/solver.hpp"

namespace rondo::app {

/// What an entry's output held when it was written. The next round's record has it.
struct WrittenOutput {
  int entry = 0;
  std::string fingerprint;  ///< Empty if it went to no file.
};

/// Where a job stands after a round, and what makes a new solver the equal of the one that ran it.
struct Checkpoint {
  int entry = 0;  ///< Of `Job::rounds`.
  int solve = 0;  ///< Of the entry's columns or time steps.
  int solves = 1;
  int time_step = 0;
  /// The round, counted from 1, on whose matrix the preconditioner was last set up in full.
  int set_up_round = 1;
  int refresh_round = 1;  ///< The last in which it was not stale.
  /// Those whose x the solver holds for its guesses, the oldest first.
  std::vector<int> remembered, remembered_transposed;
  int update_entry = 0;  ///< The last that gave the solver new values.
  std::int64_t expected_solves = 1;
  SolverMemory memory;
  std::string x;  ///< The fingerprint of its file.
  std::vector<WrittenOutput> handovers;
};

struct Record {
  RoundResult result;
  Checkpoint checkpoint;
};

std::string record_text(Record record);
/// Throws if `text`, which is that of `file`, is damaged.
Record parse_record(std::string_view text, const Path& file);

}  // namespace rondo::app
