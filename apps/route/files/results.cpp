#include "files/results.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cstdio>
#include <nlohmann/json.hpp>
#include <rondo/runtime/error.hpp>

#include "io/files.hpp"

namespace rondo::route {
namespace {

/// Maps points to pixels, with y upwards.
class Canvas {
 public:
  explicit Canvas(const std::vector<Point>& points) : low_(points[0]), high_(points[0]) {
    for (const Point& point : points) {
      low_ = {std::min(low_.x, point.x), std::min(low_.y, point.y)};
      high_ = {std::max(high_.x, point.x), std::max(high_.y, point.y)};
    }
    const double side = std::max(high_.x - low_.x, high_.y - low_.y);
    scale_ = side > 0 ? kSide / side : 1;
  }

  [[nodiscard]] Point pixel(Point point) const {
    return {kMargin + (point.x - low_.x) * scale_, kMargin + (high_.y - point.y) * scale_};
  }
  [[nodiscard]] Point size() const {
    const Point corner = pixel({high_.x, low_.y});
    return {corner.x + kMargin, corner.y + kMargin};
  }

 private:
  static constexpr double kSide = 960;
  static constexpr double kMargin = 20;

  Point low_;
  Point high_;
  double scale_;
};

}  // namespace

std::string solution_text(const Outcome& outcome) {
  std::string text;
  int number = 0;
  for (const auto& route : outcome.routes) {
    text += fmt::format("Route #{}:", ++number);
    for (const int customer : route) text += fmt::format(" {}", customer);
    text += '\n';
  }
  return text + fmt::format("Cost {}\n", outcome.cost);
}

std::string plot_svg(const Instance& instance, const Outcome& outcome) {
  const Canvas canvas(instance.points);
  const Point depot = canvas.pixel(instance.points[0]);
  std::string svg = fmt::format(
      "<svg xmlns='http://www.w3.org/2000/svg' viewBox='0 0 {:.0f} {:.0f}'>\n"
      "<title>Cost {}</title>\n<rect width='100%' height='100%' fill='white'/>\n",
      canvas.size().x, canvas.size().y, outcome.cost);
  int hue = 210;
  for (const auto& route : outcome.routes) {
    std::string corners = fmt::format("{:.1f},{:.1f}", depot.x, depot.y);
    svg += fmt::format("<g fill='hsl({0},70%,40%)' stroke='hsl({0},70%,40%)'>\n", hue);
    for (const int customer : route) {
      const Point at = canvas.pixel(instance.points[customer]);
      corners += fmt::format(" {:.1f},{:.1f}", at.x, at.y);
      svg += fmt::format("<circle cx='{:.1f}' cy='{:.1f}' r='2'/>\n", at.x, at.y);
    }
    svg += fmt::format("<polygon fill='none' points='{}'/>\n</g>\n", corners);
    hue = (hue + 137) % 360;  // The golden angle keeps hues apart.
  }
  return svg + fmt::format("<rect x='{:.1f}' y='{:.1f}' width='10' height='10'/>\n</svg>\n",
                           depot.x - 5, depot.y - 5);
}

std::string report_json(const Instance& instance, const Outcome& outcome, const TeamInfo& team,
                        double seconds) {
  nlohmann::ordered_json report;
  report["name"] = instance.name;
  report["cost"] = outcome.cost;
  report["scale"] = instance.scale;
  report["routes"] = outcome.routes.size();
  report["feasible"] = instance.is_feasible(outcome.routes);
  report["stopped"] = outcome.stopped;
  report["backend"] = to_string(team.backend);
  report["transport"] = to_string(team.transport);
  report["loop"] = to_string(team.loop);
  report["workers"] = team.workers;
  report["population"] = outcome.population;
  report["rounds"] = outcome.rounds;
  report["steps"] = outcome.steps;
  report["moves"] = outcome.moves;
  report["graph"]["updates"] = outcome.graph_updates;
  report["graph"]["instantiations"] = outcome.graph_instantiations;
  report["seconds"]["total"] = seconds;
  report["seconds"]["annealing"] = outcome.annealing_seconds;
  report["seconds"]["descent"] = outcome.descent_seconds;
  return report.dump(2, ' ', false, nlohmann::json::error_handler_t::replace) + '\n';
}

void write_result(const std::string& path, const std::string& text) {
  if (path != "-") return io::write_text(path, text);
  if (std::fputs(text.c_str(), stdout) < 0 || std::fflush(stdout) != 0) {
    throw Error(ErrorKind::failure, "standard output cannot be written");
  }
}

}  // namespace rondo::route
