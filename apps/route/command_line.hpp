#pragma once

#include <string>

#include "search/search.hpp"

namespace rondo::route {

struct Command {
  std::string text;  ///< The help or the version, if that is all that is asked for.
  std::string file;
  double scale = 1;
  std::string output;  ///< Empty where that result is not wanted.
  std::string json;
  std::string plot;
  SearchOptions search;
  TeamOptions team;
};

Command parse_command_line(int argc, char** argv);

}  // namespace rondo::route
