#pragma once

#include "rondo/comm/team.hpp"

namespace rondo::test {

/// From `--backend`, `--devices`, `--transport` and `--loop`.
TeamOptions team_options();

/// A team with those options, shared by the tests. One that breaks a team makes its own.
Team& team();

/// Has the run reported as skipped, unless it fails. A test that may call this is hidden by the tag
/// `[.]`, and gets a run of its own from `rondo_add_tagged_run`.
void skip(const char* reason);

inline bool on_gpu() { return team_options().backend == Backend::cuda; }

}  // namespace rondo::test
