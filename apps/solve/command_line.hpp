#pragma once

#include <string>

#include "commands.hpp"

namespace rondo::app {

struct Command {
  /// Null if there is only `text` to print.
  ExitStatus (*run)(Team&, const Job&) = nullptr;
  std::string text;  ///< Help or the version.
  Job job;
  std::optional<Path> answer;  ///< To `--print`, which needs no MPI.
};

Command parse_command_line(int argc, char** argv);

/// The file of `--json`, as far as options or a config that were refused still tell it.
Path report_named_by(int argc, char** argv);

}  // namespace rondo::app
