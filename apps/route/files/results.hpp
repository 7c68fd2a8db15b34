#pragma once

#include <string>

#include "search/search.hpp"

namespace rondo::route {

/// As CVRPLIB writes it.
std::string solution_text(const Outcome& outcome);
std::string plot_svg(const Instance& instance, const Outcome& outcome);
std::string report_json(const Instance& instance, const Outcome& outcome, const TeamInfo& team,
                        double seconds);

/// "-" is standard output.
void write_result(const std::string& path, const std::string& text);

}  // namespace rondo::route
