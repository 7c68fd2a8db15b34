#pragma once

#include <vector>

#include "file_list.hpp"
#include "settings.hpp"

namespace rondo::app {

/// Collective, before any command works. Refuses a missing input, an output that cannot be written,
/// and one that would replace another file of the job.
void check_files(Team& team, const Job& job);

/// Keeps an earlier solve's report at `path` from passing for this run's, however that ends.
/// A file that holds anything else may be an input, and stays.
void withdraw_report(const Path& path);

/// The files that get x when an entry of `Job::rounds` ends, or the job stops in it.
std::vector<Path> outputs_of(const Job& job, int entry, bool stopped);

struct Input {
  Path path;  ///< May be empty.
  FileList::Use use;
  const char* role;
};

std::vector<Input> inputs_of(const Settings& round);

/// x.000010.mtx.gz, for x.mtx.gz and 10.
Path numbered(const Path& output, int round);

}  // namespace rondo::app
