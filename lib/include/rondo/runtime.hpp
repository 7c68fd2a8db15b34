#pragma once

// Rondo's runtime: see docs/runtime.md. Include it from kernel files. A plain C++ file that only
// makes a team, buffers and graphs can include <rondo/comm/team.hpp> and the like.

#include "rondo/comm/reduce.hpp"
#include "rondo/comm/team.hpp"
#include "rondo/runtime/buffer.hpp"
#include "rondo/runtime/error.hpp"
#include "rondo/runtime/graph.hpp"
#include "rondo/runtime/host_feed.hpp"
#include "rondo/runtime/launch.hpp"
#include "rondo/runtime/loop.hpp"
