#include <cmath>

#include "hint_probe.hpp"
#include "rondo/runtime/buffer.hpp"
#include "support/catch.hpp"
#include "support/expect.hpp"
#include "support/team.hpp"
#include "team_of_groups.hpp"

using namespace rondo;
using namespace rondo::test;

namespace {

/// The rows from `first` to `last`, from base 1 and with falling columns, on a queue's device.
struct SparseBlock {
  SparseBlock(Queue& queue, const Sparse& whole, std::int64_t first, std::int64_t last) {
    std::vector<std::int64_t> starts{1};
    std::vector<std::int32_t> indices;
    Vector numbers;
    for (std::int64_t i = first; i < std::min(last, std::ssize(whole)); ++i) {
      for (const auto& [column, value] : whole[i]) {
        indices.insert(indices.begin() + starts.back() - 1, static_cast<std::int32_t>(column + 1));
        numbers.insert(numbers.begin() + starts.back() - 1, value);
      }
      starts.push_back(std::ssize(indices) + 1);
    }
    offsets = {queue, starts};
    columns = {queue, indices};
    values = {queue, numbers};
  }

  [[nodiscard]] Rows rows() const {
    return {std::ssize(offsets) - 1, offsets.data(), columns.data(), values.data(), 1};
  }

  Buffer<std::int64_t> offsets;
  Buffer<std::int32_t> columns;
  Buffer<double> values;
};

/// How the caller holds a system.
struct Holding {
  bool block_a_worker = false;  ///< On its device; else one block a rank, on the host.
  bool lopsided = false;        ///< The first block has all the points, and no rows.
  bool diagonal = false;        ///< Of the Schur complement.
  int block_size = 1;
  const Team* on = &team();
  std::function<void(SolverOptions&)> change = [](SolverOptions&) {};
};

/// The arrays are gone on return.
Solver solver_for(const Hinted& given, const Holding& how = {}) {
  SolverOptions options = probing();
  options.block_size = how.block_size;
  options.refresh = Refresh::full;
  Hints& hints = options.hints;
  hints.dimensions = given.dimensions;
  hints.pressure_field = given.pressure_field;
  const int own = how.block_a_worker ? devices() : 1;
  const int all = own * team().info().ranks;
  const int empty = how.lopsided && all > 1 ? 1 : 0;
  const std::int64_t points = std::ssize(given.points) / std::max(given.dimensions, 1);

  Queue host(Device::host());
  std::vector<SparseBlock> matrices;
  std::vector<Buffer<std::int64_t>> fields;
  std::vector<Buffer<double>> vectors;
  std::vector<Rows> blocks;
  for (int k = 0; k < own; ++k) {
    Queue& queue = how.block_a_worker ? team().worker(k).queue() : host;
    const int id = team().rank() * own + k;
    const auto row = [&](int at) {
      return std::ssize(given.a) * std::max(at - empty, 0) / (all - empty);
    };
    const auto point = [&](int at) { return how.lopsided && at > 0 ? points : points * at / all; };
    const auto rows_of = [&](const Sparse& whole) {
      return matrices.emplace_back(queue, whole, row(id), row(id + 1)).rows();
    };
    blocks.push_back(rows_of(given.a));
    if (!given.fields.empty()) {
      const std::vector<std::int64_t> wide(given.fields.begin() + row(id),
                                           given.fields.begin() + row(id + 1));
      hints.fields.emplace_back(fields.emplace_back(queue, wide).data());
    }
    if (const int d = given.dimensions; d > 0) {
      const std::int64_t count = point(id + 1) - point(id);
      const View part(given.points.data() + point(id) * d, count * d);
      hints.points.push_back({count, vectors.emplace_back(queue, part).data()});
    }
    if (!given.gradient.empty()) hints.gradient.push_back(rows_of(given.gradient));
    if (how.diagonal) {
      Vector diagonal;
      for (auto i = row(id); i < row(id + 1); ++i) diagonal.push_back(given.schur[i].at(i));
      hints.schur_diagonal.push_back(vectors.emplace_back(queue, diagonal).data());
    } else if (!given.schur.empty()) {
      hints.schur.push_back(rows_of(given.schur));
    }
    queue.synchronize();
  }
  how.change(options);
  return {*how.on, blocks, options};
}

Hinted with_a_point_a_row(Hinted given) {
  Vector points;
  for (int i = 0; int& node : given.node_of_row) {
    for (int k = 0; k < 2; ++k) points.push_back(given.points[2 * node + k]);
    node = i++;
  }
  given.points = points;
  return given;
}

void check_every_hint(Holding how, int nodes) {
  const auto check = [&](const Hinted& given, int block_size) {
    solver_for(given, how);
    check_probe(given, block_size);
  };
  check(Hinted::edges(50, 19), 1);
  for (const bool supports : {false, true}) {
    Hinted given = Hinted::structure(nodes, supports);
    given.add_schur(how.diagonal = supports);
    check(given, supports ? 1 : 3);
    check(with_a_point_a_row(given), 1);
  }
  Hinted given = Hinted::structure(nodes, false);
  given.add_schur(how.diagonal = false);
  given.fields.clear();
  check(given, 3);
  how.block_size = 3;
  check(given, 3);
}

/// Checks that the solver refuses a system after `spoil`, for that cause.
void check_refusal(Hinted given, const std::function<void(Hinted&)>& spoil,
                   const std::string& cause, const Holding& how = {}) {
  spoil(given);
  const std::string error = error_of([&] { solver_for(given, how); });
  INFO(error);
  CHECK(contains(error, cause));
}

}  // namespace

TEST_CASE("hints reach a part, however the caller has cut them", "[hints]") {
  check_every_hint({.block_a_worker = GENERATE(false, true), .lopsided = GENERATE(false, true)},
                   17);
}

TEST_CASE("hints follow the rows of ranks that share a GPU", "[hints]") {
  const Team groups = team_of_groups(GENERATE(1, 2));
  for (const int nodes : {17, 18}) check_every_hint({.on = &groups}, nodes);
  const Hinted edges = Hinted::edges(50, 19);
  check_refusal(edges, [](Hinted& h) { h.points[3 * 18 + 1] = NAN; }, "point 19 (",
                {.on = &groups});
  check_refusal(edges, [](Hinted& h) { h.gradient[48][19] = 0; },
                "row 49 (counted from 1) of the gradient", {.on = &groups});
}

TEST_CASE("hints outlast new values, and a guessed block size is reported", "[hints]") {
  Hinted given = Hinted::structure(17, false);
  given.add_schur(false);
  given.fields.clear();
  Solver solver = solver_for(given);
  check_probe(given, 3);
  const Share share(given.a);
  CHECK(warns_of(solve(solver, share, sines(51)), "give block-size 3"));
  Queue host(Device::host());
  solver.update_values(
      SparseBlock(host, given.a, share.first, share.first + share.count).values.data());
  check_probe(given, 3);
}

TEST_CASE("bad fields and coordinates are refused with their cause", "[hints]") {
  const Hinted good = Hinted::structure(17, false);
  check_refusal(
      good, [](Hinted& h) { h.fields[50] = h.fields[20] = -1; },
      "row 21 (counted from 1) has the field -1");
  check_refusal(
      good, [](Hinted& h) { h.fields[50] = 64; }, "from 0 to 63");
  check_refusal(
      good, [](Hinted& h) { h.fields[50] = 5; },
      "row 51 (counted from 1) has the field 5, but no row has the field 3");
  check_refusal(
      good, [](Hinted& h) { h.pressure_field = 3; }, "the fields are 0 to 2");
  check_refusal(
      good, [](Hinted& h) { h.pressure_field = 3, h.fields.clear(); }, "block-size is 3");
  check_refusal(
      good, [](Hinted& h) { h.points[33] = INFINITY; }, "point 17 (counted from 1)");
  check_refusal(
      good, [](Hinted& h) { h.points.resize(32); }, "17 nodes of the fields");
  check_refusal(good, [](Hinted& h) { h.points.resize(32); }, "17 nodes of block-size 3",
                {.block_size = 3});
  check_refusal(
      good, [](Hinted& h) { h.points.resize(6), h.fields.clear(); }, "have 3 points");
  check_refusal(
      good, [](Hinted& h) { h.points.clear(); }, "have 0 points");
  check_refusal(
      good, [](Hinted& h) { h.dimensions = 4; }, "1 to 3 dimensions, not 4");
  if (team().info().ranks == 1) return;
  const auto drop = [](SolverOptions& options) {
    if (team().rank() == 1) options.hints.fields.clear();
  };
  check_refusal(good, [](Hinted&) {}, "the same on every rank", {.change = drop});
}

TEST_CASE("a gradient's rows must be edges", "[hints]") {
  const Hinted good = Hinted::edges(50, 19);
  const auto check_row = [&](const std::map<std::int64_t, double>& row, const std::string& cause) {
    check_refusal(
        good, [&](Hinted& h) { h.gradient[30] = h.gradient[49] = row; },
        "row 31 (counted from 1) of the gradient" + cause);
  };
  check_row({{1, 1}, {2, 1}}, " has the entries 1 and 1");
  check_row({{1, -4}, {2, 4}}, " has the entries -4 and 4");
  check_row({{1, 0.5}}, " has the entry 0.5");
  check_row({{1, 1}, {2, -1}, {18, 1}}, " has 3 nonzero entries");
  check_row({{1, NAN}}, ", whose columns are the 19 points, holds a NaN");
  check_row({{19, 1}}, ", whose columns are the 19 points, has the column index 20");
  check_refusal(
      good, [](Hinted& h) { h.gradient = scaled(h.gradient, 8); }, "unscaled");
  check_refusal(
      good, [](Hinted& h) { h.gradient = scaled(h.gradient, 0); }, "no nonzero entry");
  check_refusal(
      good, [](Hinted& h) { h.gradient.pop_back(); }, "the gradient: a block has");
  check_refusal(
      good, [](Hinted& h) { h.dimensions = 0; }, "needs coordinates");

  Hinted rounded = good;
  rounded.gradient = scaled(good.gradient, 1 + 1e-15);
  rounded.gradient[9][0] += 1e-17;
  solver_for(rounded);
  check_probe(good, 1);
}

TEST_CASE("a Schur complement must lie within the pressure", "[hints]") {
  Hinted good = Hinted::structure(17, false);
  good.add_schur(false);
  const std::string outside = " (counted from 1) of the Schur complement has an entry outside";
  check_refusal(
      good, [](Hinted& h) { h.schur[2][49] = 1; }, "row 3" + outside);
  check_refusal(
      good, [](Hinted& h) { h.schur[49][2] = 1; }, "row 50" + outside);
  check_refusal(good, [](Hinted& h) { h.schur[49][49] = 1; }, "row 50" + outside,
                {.diagonal = true});
  check_refusal(good, [](Hinted& h) { h.schur[50][50] = NAN; }, "row 51", {.diagonal = true});
  check_refusal(
      good, [](Hinted& h) { h.pressure_field.reset(); }, "has a zero diagonal");

  Hinted saddle{.a = saddle_point(4)};
  saddle.schur.resize(saddle.a.size());
  saddle.schur.back()[16] = 1;
  const auto plain = [](SolverOptions& options) { options.precond = Precond::none; };
  CHECK_NOTHROW(solver_for(saddle, {.change = plain}));
}
