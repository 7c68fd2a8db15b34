#include "files/tsplib.hpp"

#include <array>
#include <cctype>
#include <filesystem>
#include <optional>
#include <set>

#include "files/metrics.hpp"
#include "files/scanner.hpp"
#include "io/cut_value.hpp"

namespace rondo::route {
namespace {

/// The entries that an EDGE_WEIGHT_FORMAT lists. A triangle by columns is its mirror by rows.
struct WeightFormat {
  std::string_view name;
  bool lower;
  bool diagonal;
  bool upper;
};

constexpr std::array<WeightFormat, 9> kWeightFormats{{{"FULL_MATRIX", true, true, true},
                                                      {"UPPER_ROW", false, false, true},
                                                      {"LOWER_COL", false, false, true},
                                                      {"LOWER_ROW", true, false, false},
                                                      {"UPPER_COL", true, false, false},
                                                      {"UPPER_DIAG_ROW", false, true, true},
                                                      {"LOWER_DIAG_COL", false, true, true},
                                                      {"LOWER_DIAG_ROW", true, true, false},
                                                      {"UPPER_DIAG_COL", true, true, false}}};

std::string upper(std::string word) {
  for (char& letter : word)
    letter = static_cast<char>(std::toupper(static_cast<unsigned char>(letter)));
  return word;
}

class TsplibReader {
 public:
  TsplibReader(const std::string& path, double scale) : path_(path), in_(path) {
    instance_.scale = scale;
    instance_.name = std::filesystem::path(path).stem();
  }

  // Keywords may follow the sections that depend on them, so those are read last.
  Instance read() {
    std::vector<std::pair<std::string, Scanner>> sections;
    for (std::string key = upper(in_.word()); !key.empty() && key != "EOF";
         key = upper(in_.word())) {
      if (key != "COMMENT" && !seen_.insert(key).second) in_.refuse(key + " is given twice");
      if (key.ends_with("_SECTION")) {
        sections.emplace_back(key, in_.section());
      } else {
        read_entry(key, in_.rest_of_line());
      }
    }
    for (const char* key : {"TYPE", "DIMENSION", "EDGE_WEIGHT_TYPE"}) require(key);
    for (auto& [key, section] : sections) {
      in_ = std::move(section);
      read_section(key);
      if (const std::string more = upper(in_.word()); !more.empty() && more != "EOF") {
        in_.refuse("expected a keyword, but found data: is DIMENSION too small?");
      }
    }
    require(metric_ != nullptr ? "NODE_COORD_SECTION" : "EDGE_WEIGHT_SECTION");
    check_demands();
    if (metric_ != nullptr)
      instance_.distances = measure(coordinates_, *metric_, instance_.scale, path_);
    if (metric_ == metric_named("GEO")) {
      for (Point& point : coordinates_) std::swap(point.x, point.y);  // North is up.
    }
    if (instance_.points.empty()) instance_.points = coordinates_;
    return std::move(instance_);
  }

 private:
  void require(const std::string& key) const {
    if (!seen_.contains(key)) in_.refuse_file("there is no " + key);
  }

  void read_entry(const std::string& key, const std::string& value) {
    const std::string word = upper(value.substr(0, value.find_first_of(" \t")));
    const auto unsupported = [&](std::string_view supported) {
      in_.refuse(fmt::format("{} '{}' is not supported, only {}", key, word, supported));
    };
    if (key == "NAME") {
      if (!value.empty()) instance_.name = value;
    } else if (key == "TYPE") {
      if (word != "TSP" && word != "CVRP") unsupported("TSP and CVRP");
      instance_.is_tsp = word == "TSP";
    } else if (key == "DIMENSION") {
      instance_.nodes = in_.as_integer(value, key, 2, kMostNodes);
    } else if (key == "CAPACITY") {
      instance_.capacity = in_.as_integer(value, key, 1, kLargestCapacity);
    } else if (key == "EDGE_WEIGHT_TYPE") {
      metric_ = metric_named(word);
      if (metric_ == nullptr && word != "EXPLICIT") {
        unsupported("EUC_2D, CEIL_2D, ATT, GEO and EXPLICIT");
      }
    } else if (key == "EDGE_WEIGHT_FORMAT") {
      for (const WeightFormat& format : kWeightFormats) {
        if (format.name == word) format_ = &format;
      }
      if (format_ == nullptr && word != "FUNCTION") unsupported("FULL_MATRIX and the triangles");
    } else if (key == "NODE_COORD_TYPE") {
      if (word != "TWOD_COORDS" && word != "NO_COORDS") unsupported("TWOD_COORDS and NO_COORDS");
    } else if (key == "DISTANCE" || key == "SERVICE_TIME" || key == "VEHICLES") {
      in_.refuse(key + " is not supported: only the capacity limits the routes");
    } else if (key != "COMMENT" && key != "DISPLAY_DATA_TYPE") {
      in_.refuse(fmt::format("'{:.40}' is not a keyword of a TSP or a CVRP", key));
    }
  }

  void read_section(const std::string& key) {
    if (key == "NODE_COORD_SECTION") return read_points(key, coordinates_);
    if (key == "DISPLAY_DATA_SECTION") return read_points(key, instance_.points);
    if (key == "EDGE_WEIGHT_SECTION") return read_weights();
    if (key == "DEPOT_SECTION") return read_depot();
    if (key != "DEMAND_SECTION") in_.refuse(key + " is not supported");
    instance_.demands.resize(instance_.nodes);
    for_each_node(key, "demand", [&](int node) {
      instance_.demands[node] = in_.integer("a demand", 0, kLargestCapacity);
    });
  }

  template <class ReadValues>
  void for_each_node(const std::string& section, const char* values, ReadValues read_values) {
    const int nodes = instance_.nodes;
    const std::string what = fmt::format("one of the {} nodes of {}", nodes, section);
    std::vector<bool> listed(nodes);
    for (int k = 0; k < nodes; ++k) {
      const int node = in_.integer(what, 1, nodes);
      if (listed[node - 1]) in_.refuse(fmt::format("node {} is listed twice", node));
      listed[node - 1] = true;
      if (in_.at_line_end()) in_.refuse(fmt::format("node {} has no {}", node, values));
      read_values(node - 1);
      if (!in_.at_line_end()) in_.refuse(fmt::format("node {} has more than its {}", node, values));
    }
  }

  void read_points(const std::string& section, std::vector<Point>& points) {
    points.resize(instance_.nodes);
    for_each_node(section, "two coordinates", [&](int node) {
      points[node].x = in_.real("a coordinate");
      if (in_.at_line_end()) in_.refuse(fmt::format("node {} has one coordinate", node + 1));
      points[node].y = in_.real("a coordinate");
    });
    io::refuse_cut_value(in_.text(), path_, in_.line_number());
  }

  void read_depot() {
    if (in_.real("the depot") != 1) in_.refuse("only node 1 is supported as the depot");
    const std::string end = upper(in_.word());  // Not every writer closes the list.
    if (!end.empty() && end != "EOF" && in_.as_real(end, "-1 after the depot") != -1) {
      in_.refuse("several depots are not supported");
    }
  }

  void read_weights() {
    if (metric_ != nullptr)
      in_.refuse_file("an EDGE_WEIGHT_SECTION needs the EDGE_WEIGHT_TYPE EXPLICIT");
    if (format_ == nullptr) in_.refuse_file("there is no EDGE_WEIGHT_FORMAT for the matrix");
    const std::size_t n = instance_.nodes;
    if (in_.text().size() + 1 < n * (n - 1)) {
      in_.refuse_file(fmt::format("the file is too short for the weights of {} nodes", n));
    }
    instance_.distances.assign(n * n, 0);
    for (std::size_t i = 0; i < n; ++i) {
      for (std::size_t j = format_->lower ? 0 : i; j < (format_->upper ? n : i + 1); ++j) {
        if (i == j) {
          if (format_->diagonal) read_diagonal();
          continue;
        }
        const int weight = read_weight();
        if (j < i && format_->upper && weight != instance_.distances[j * n + i]) {
          in_.refuse(
              fmt::format("the weights between nodes {} and {} differ by direction, and "
                          "asymmetric problems are not supported",
                          j + 1, i + 1));
        }
        instance_.distances[i * n + j] = instance_.distances[j * n + i] = weight;
      }
    }
    io::refuse_cut_value(in_.text(), path_, in_.line_number());
  }

  /// Weights are rounded only if a scale is given.
  int read_weight() {
    const double exact = in_.real("an edge weight") * instance_.scale;
    const double weight = instance_.scale == 1 ? exact : std::round(exact);
    if (weight != std::floor(weight) || exact < 0 || weight > kLongestEdge ||
        (weight == 0 && exact != 0)) {
      in_.refuse(
          fmt::format("an edge weight must be an integer from 0 to {}, not {}; --scale multiplies "
                      "and rounds them",
                      kLongestEdge, exact));
    }
    return static_cast<int>(weight);
  }

  /// Files have 0 there, or one large number. Others show that the wrong triangle is named.
  void read_diagonal() {
    const double weight = in_.real("an edge weight");
    if (format_->lower != format_->upper && weight != diagonal_.value_or(weight)) {
      in_.refuse(
          fmt::format("the diagonal's weights differ: is the format really {}?", format_->name));
    }
    diagonal_ = weight;
  }

  void check_demands() {
    if (instance_.is_tsp) {
      if (!instance_.demands.empty()) in_.refuse_file("a TSP has no demands: is the TYPE CVRP?");
      instance_.demands.resize(instance_.nodes);
      return;
    }
    for (const char* key : {"CAPACITY", "DEMAND_SECTION"}) require(key);
    if (instance_.demands[0] != 0) in_.refuse_file("node 1 is the depot, so its demand must be 0");
    for (int node = 1; node < instance_.nodes; ++node) {
      if (instance_.demands[node] <= instance_.capacity) continue;
      in_.refuse_file(fmt::format("the demand of node {} is {}, above the capacity of {}", node + 1,
                                  instance_.demands[node], instance_.capacity));
    }
  }

  std::string path_;
  Scanner in_;  ///< The file, and then each of its sections.
  Instance instance_;
  std::set<std::string> seen_;
  std::vector<Point> coordinates_;
  std::optional<double> diagonal_;
  const Metric* metric_ = nullptr;
  const WeightFormat* format_ = nullptr;
};

}  // namespace

Instance read_instance(const std::string& path, double scale) {
  return TsplibReader(path, scale).read();
}

}  // namespace rondo::route
