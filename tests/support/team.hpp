#pragma once

#include "rondo/comm/team.hpp"

namespace rondo::test {

/// From `--backend`, `--devices`, `--transport` and `--loop`.
TeamOptions team_options();

/// A team with those options, shared by the tests. One that breaks a team makes its own.
Team& team();

inline bool on_gpu() { return team_options().backend == Backend::cuda; }
inline Device test_device() { return on_gpu() ? Device::cuda() : Device::host(); }

}  // namespace rondo::test
