#pragma once

#include <cstdio>

#include "io/files.hpp"
#include "results.hpp"
#include "settings.hpp"

namespace rondo::app {

/// Collective. The first worker prints the summary and writes the report, as `json` says.
template <class Result>
void publish(Team& team, const Path& json, const Result& result) {
  team.run([&](Worker& worker) {
    if (worker.id() != 0) return;
    std::fputs(
        (json == "-" ? json_report(team.info(), result) : summary(team.info(), result)).c_str(),
        stdout);
    const bool is_printed = std::fflush(stdout) == 0 && std::ferror(stdout) == 0;
    if (!json.empty() && json != "-") io::write_text(json, json_report(team.info(), result));
    if (!is_printed) throw Error(ErrorKind::failure, "standard output cannot be written");
  });
}

}  // namespace rondo::app
