#include "hint_probe.hpp"

#include <mutex>
#include <numeric>

#include "op/registry.hpp"
#include "support/catch.hpp"

namespace rondo::test {
namespace {

using detail::Matrix;

constexpr int kFirstDiagonal = 1000;

struct ProbedRow {
  int worker = 0;
  int field = -1;
  Vector point;  ///< With a gradient, its product with the points.
  int gradient_entries = 0;
  std::map<std::int64_t, double> schur;
};

/// Of this rank's workers, by the user's rows.
struct Probed {
  std::mutex mutex;
  std::map<std::int64_t, ProbedRow> rows;
  detail::Unknowns unknowns;
} probed;

struct HostCopy {
  explicit HostCopy(const Matrix& a)
      : offsets(a.queue().read(View(a.csr().offsets, a.rows() + 1))),
        columns(a.queue().read(View(a.csr().columns, a.nonzeros()))),
        values(a.queue().read(View(a.csr().values, a.nonzeros()))) {}

  template <class Visit>
  void for_each(Visit visit) const {
    for (Index row = 0; row + 1 < std::ssize(offsets); ++row) {
      for (Offset k = offsets[row]; k < offsets[row + 1]; ++k) visit(row, columns[k], values[k]);
    }
  }

  std::vector<Offset> offsets;
  std::vector<Index> columns;
  Vector values;
};

/// A vector of the device, by the local columns of `a`.
Vector by_columns(const Matrix& a, const double* own) {
  const detail::Ghosted<double> fetched = a.halo().fetch(own);
  Vector all = a.queue().read(fetched.own);
  for (const double ghost : a.queue().read(fetched.ghosts)) all.push_back(ghost);
  return all;
}

std::vector<ProbedRow> rows_seen(const Matrix& a, const detail::Unknowns& unknowns,
                                 const Vector& names) {
  Queue& queue = a.queue();
  std::vector<ProbedRow> rows(a.rows(), {a.worker().id(), -1, Vector(unknowns.dimensions)});
  const auto fields = queue.read(View(unknowns.fields, unknowns.field_count > 0 ? a.rows() : 0));
  for (std::size_t i = 0; i < fields.size(); ++i) rows[i].field = fields[i];
  for (int d = 0; d < unknowns.dimensions; ++d) {
    if (const Matrix* const g = unknowns.gradient) {
      const Vector x = by_columns(*g, unknowns.coordinates + Offset{d} * g->csr().own_columns);
      HostCopy(*g).for_each([&](Index row, Index column, double value) {
        rows[row].point[d] += value * x[column];
        rows[row].gradient_entries += d == 0 ? 1 : 0;
      });
    } else {
      const Vector x = queue.read(View(unknowns.coordinates + d * rows.size(), rows.size()));
      for (std::size_t i = 0; i < x.size(); ++i) rows[i].point[d] = x[i];
    }
  }
  if (const Matrix* const s = unknowns.schur) {
    const Buffer<double> own(queue, names);
    const Vector name = by_columns(*s, own.data());
    HostCopy(*s).for_each([&](Index row, Index column, double value) {
      rows[row].schur[static_cast<std::int64_t>(name[column])] = value;
    });
  }
  return rows;
}

class Probe : public detail::Operator {
 public:
  Probe(const detail::Problem& problem, const detail::Options&)
      : Operator(problem.a.worker(), problem.a.partition()) {
    const Matrix& a = *problem.a.matrix();
    Vector names;
    HostCopy(a).for_each([&](Index row, Index column, double value) {
      if (row == column) names.push_back(value - kFirstDiagonal);
    });
    const std::vector<ProbedRow> seen = rows_seen(a, problem.unknowns, names);
    const std::lock_guard lock(probed.mutex);
    probed.unknowns = problem.unknowns;
    for (std::size_t i = 0; i < seen.size(); ++i)
      probed.rows[static_cast<std::int64_t>(names[i])] = seen[i];
  }

  void apply(const double* r, double* z) override {
    queue().copy(View(z, rows()), View(r, rows()));
  }
};

const detail::Registration probe({.name = "probe",
                                  .help = "The identity, which notes its hints",
                                  .make = detail::make_new<Probe>});

/// Couples the rows of each node to those of two that are numbered far from it.
Sparse scattered_ring(const std::vector<int>& node_of_row) {
  const int nodes = node_of_row.back() + 1;
  Sparse a(node_of_row.size());
  for (int i = 0; i < std::ssize(a); ++i) {
    for (int j = 0; j < std::ssize(a); ++j) {
      if ((node_of_row[i] + nodes / 3) % nodes == node_of_row[j]) a[i][j] = a[j][i] = -1;
    }
    a[i][i] = kFirstDiagonal + i;
  }
  return a;
}

ProbedRow expected_row(const Hinted& given, std::int64_t i) {
  const int d = given.dimensions;
  ProbedRow row{.field = given.fields.empty() ? -1 : given.fields[i], .point = Vector(d)};
  const auto add_point = [&](std::int64_t node, double weight) {
    for (int k = 0; k < d; ++k) row.point[k] += weight * given.points[node * d + k];
  };
  if (given.gradient.empty()) {
    add_point(given.node_of_row[i], 1);
  } else {
    for (const auto& [node, value] : given.gradient[i]) {
      add_point(node, value);
      row.gradient_entries += value != 0 ? 1 : 0;
    }
  }
  if (!given.schur.empty()) row.schur = given.schur[i];
  std::erase_if(row.schur, [](const auto& entry) { return entry.second == 0; });
  return row;
}

}  // namespace

Hinted Hinted::structure(int nodes, bool supports) {
  Hinted made{.dimensions = 2, .points = sines(std::size_t{2} * nodes)};
  for (int node = 0; node < nodes; ++node) {
    for (int field = 0; field < 3; ++field) {
      if (supports && node % 4 < 2 && field == node % 3) continue;
      made.fields.push_back(field);
      made.node_of_row.push_back(node);
    }
  }
  made.a = scattered_ring(made.node_of_row);
  return made;
}

Hinted Hinted::edges(int count, int nodes) {
  Hinted made{.gradient = Sparse(count), .dimensions = 3, .points = sines(std::size_t{3} * nodes)};
  for (int i = 0; i < count; ++i) {
    made.gradient[i][(i + 3) % nodes] = 0;
    if (i % 7 != 0) made.gradient[i][i % nodes] = 1;
    if (i % 5 != 0) made.gradient[i][(i + nodes / 2) % nodes] = -1;
  }
  made.node_of_row.resize(count);
  std::iota(made.node_of_row.begin(), made.node_of_row.end(), 0);
  made.a = scattered_ring(made.node_of_row);
  return made;
}

void Hinted::add_schur(bool diagonal) {
  pressure_field = 2;
  schur.assign(a.size(), {});
  for (int i = 0, before = -1; i < std::ssize(a); ++i) {
    schur[i][i] = fields[i] == 2 ? -1 - i : 0;
    if (fields[i] != 2 || diagonal) continue;
    if (before >= 0) schur[before][i] = 0.5 * i;
    before = i;
  }
}

SolverOptions probing() { return {.precond = precond_named("probe")}; }

void check_probe(const Hinted& given, int block_size, bool keeps_nodes_together) {
  const auto rows = std::exchange(probed.rows, {});
  CHECK(gather(Vector(rows.size())).size() == given.a.size());
  if (rows.empty()) return;
  CHECK(probed.unknowns.block_size == block_size);
  CHECK(probed.unknowns.field_count == (given.fields.empty() ? 0 : 3));
  CHECK(probed.unknowns.pressure_field == given.pressure_field);
  for (const auto& [i, row] : rows) {
    const ProbedRow expected = expected_row(given, i);
    INFO("row " << i);
    CHECK((row.field == expected.field && row.gradient_entries == expected.gradient_entries));
    CHECK(row.point == expected.point);
    CHECK(row.schur == expected.schur);
    if (keeps_nodes_together && i > 0 && given.node_of_row[i] == given.node_of_row[i - 1])
      CHECK((rows.contains(i - 1) && rows.at(i - 1).worker == row.worker));
  }
}

}  // namespace rondo::test
