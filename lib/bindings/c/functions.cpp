// The functions of rondo.h: C's types to C++'s, and exceptions to codes.

#include <array>
#include <cstdio>
#include <memory>

#include "bindings/c/handle.hpp"
#include "comm/team_core.hpp"
#include "rondo.h"
#include "runtime/fail.hpp"

struct rondo_solver : rondo::detail::Handle {
  using Handle::Handle;
};

namespace {

using rondo::ErrorKind;
using rondo::reject;
using rondo::detail::Copies;

/// Of a fixed size, so that reporting a failure cannot fail.
thread_local std::array<char, 2048> last_message{};

int answer(int code, const char* message) {
  std::snprintf(last_message.data(), last_message.size(), "%s", message);
  return code;
}

int code_of(ErrorKind kind) {
  return kind == ErrorKind::invalid_input   ? RONDO_BAD_INPUT
         : kind == ErrorKind::unavailable   ? RONDO_UNAVAILABLE
         : kind == ErrorKind::out_of_memory ? RONDO_OUT_OF_MEMORY
                                            : RONDO_FAILED;
}

template <class Work>
int guarded(Work work) noexcept {
  const rondo::detail::NoTraps no_traps;
  try {
    work();
    return answer(RONDO_OK, "");
  } catch (const rondo::Error& error) {
    return answer(code_of(error.kind()), error.what());
  } catch (const std::bad_alloc&) {
    return answer(RONDO_OUT_OF_MEMORY, "the host is out of memory");
  } catch (const std::exception& error) {
    return answer(RONDO_FAILED, error.what());
  } catch (...) {
    return answer(RONDO_FAILED, "an exception of an unknown type was thrown");
  }
}

template <class T>
T* given(T* pointer, const char* name = "the solver") {
  if (pointer == nullptr) reject("{} is a null pointer", name);
  return pointer;
}

/// Calls `visitor` with the array as one of its own type.
template <class Visitor>
auto with_type(const void* array, std::size_t bytes, const char* name, Visitor visitor) {
  if (bytes != 4 && bytes != 8) reject("{} have 4 or 8 bytes each, not {}", name, bytes);
  return bytes == 8 ? visitor(static_cast<const std::int64_t*>(array))
                    : visitor(static_cast<const std::int32_t*>(array));
}

rondo::Rows rows_of(int64_t rows, const void* offsets, size_t offset_bytes, const void* columns,
                    size_t column_bytes, const double* values, int base) {
  return with_type(offsets, offset_bytes, "offsets", [&](const auto* typed_offsets) {
    return with_type(columns, column_bytes, "columns", [&](const auto* typed_columns) {
      return rondo::Rows(rows, typed_offsets, typed_columns, values, base);
    });
  });
}

template <class Set>
int keep(rondo_solver* solver, const char* name, Set set) {
  return guarded([&] { given(solver)->keep(name, set); });
}

/// Of the first report that has not converged; else empty.
std::string shortfall_of(const std::vector<rondo::detail::KeyedReport>& reports) {
  for (std::size_t k = 0; k < reports.size(); ++k) {
    const rondo::Report& report = reports[k].report();
    if (report.converged()) continue;
    return fmt::format(
        "not converged: {} after {} iterations, at a relative residual of {:.3g}{}",
        to_string(report.status), report.iterations, report.relative_residual,
        reports.size() > 1 ? fmt::format(", in column {} (counted from 1)", k + 1) : "");
  }
  return {};
}

int solving(rondo_solver* solver, const rondo::detail::Handle::Solve& solve) {
  std::string shortfall;
  const int code = guarded([&] { shortfall = shortfall_of(given(solver)->solve(solve)); });
  return shortfall.empty() ? code : answer(RONDO_NOT_CONVERGED, shortfall.c_str());
}

void create_on(MPI_Comm comm, rondo_solver** solver) {
  auto made = std::make_unique<rondo_solver>(comm);
  made->agree([&] { given(solver, "the place for the solver"); });
  *solver = made.release();
}

}  // namespace

const char* rondo_version() { return RONDO_VERSION; }

const char* rondo_message() { return last_message.data(); }

int rondo_create(MPI_Comm comm, rondo_solver** solver) {
  if (solver != nullptr) *solver = nullptr;
  return guarded([&] { create_on(comm, solver); });
}

int rondo_create_fortran(int comm, rondo_solver** solver) {
  if (solver != nullptr) *solver = nullptr;
  return guarded([&] {
    rondo::detail::start_mpi();
    create_on(MPI_Comm_f2c(comm), solver);
  });
}

void rondo_destroy(rondo_solver* solver) { delete solver; }

int rondo_set_option(rondo_solver* solver, const char* key, const char* value) {
  return guarded([&] { given(solver)->set_option(key, value); });
}

int rondo_set_null_space(rondo_solver* solver, int64_t rows, int count, const double* vectors) {
  return keep(solver, "the null space",
              [&](Copies& copies) { copies.set_null_space(rows, count, vectors); });
}

int rondo_set_near_null_space(rondo_solver* solver, int64_t rows, int count,
                              const double* vectors) {
  return keep(solver, "the near null space",
              [&](Copies& copies) { copies.set_near_null_space(rows, count, vectors); });
}

int rondo_set_fields(rondo_solver* solver, int64_t rows, const void* fields, size_t field_bytes) {
  return keep(solver, "the fields", [&](Copies& copies) {
    with_type(fields, field_bytes, "fields",
              [&](const auto* typed) { copies.set_fields(rows, typed); });
  });
}

int rondo_set_coordinates(rondo_solver* solver, int64_t points, int dimensions,
                          const double* coordinates) {
  return keep(solver, "the coordinates", [&](Copies& copies) {
    copies.set_coordinates({points, coordinates}, dimensions);
  });
}

int rondo_set_gradient(rondo_solver* solver, int64_t rows, const void* offsets, size_t offset_bytes,
                       const void* columns, size_t column_bytes, const double* values, int base) {
  return keep(solver, "the gradient", [&](Copies& copies) {
    copies.set_gradient(rows_of(rows, offsets, offset_bytes, columns, column_bytes, values, base));
  });
}

int rondo_set_schur(rondo_solver* solver, int64_t rows, const void* offsets, size_t offset_bytes,
                    const void* columns, size_t column_bytes, const double* values, int base) {
  return keep(solver, "the Schur complement", [&](Copies& copies) {
    copies.set_schur(rows_of(rows, offsets, offset_bytes, columns, column_bytes, values, base));
  });
}

int rondo_set_schur_diagonal(rondo_solver* solver, int64_t rows, const double* diagonal) {
  return keep(solver, "the Schur complement",
              [&](Copies& copies) { copies.set_schur_diagonal(rows, diagonal); });
}

int rondo_set_matrix(rondo_solver* solver, int64_t rows, const void* offsets, size_t offset_bytes,
                     const void* columns, size_t column_bytes, const double* values, int base) {
  return guarded([&] {
    given(solver)->set_matrix(
        [&] { return rows_of(rows, offsets, offset_bytes, columns, column_bytes, values, base); });
  });
}

int rondo_update_values(rondo_solver* solver, const double* values) {
  return guarded([&] { given(solver)->solver().update_values(values); });
}

int rondo_solve(rondo_solver* solver, const double* b, double* x) {
  return solving(solver, [&](rondo::Solver& held, const rondo::Tolerances& tolerances) {
    return std::vector{held.solve(b, x, tolerances)};
  });
}

int rondo_solve_together(rondo_solver* solver, int columns, const double* b, double* x) {
  return solving(solver, [&](rondo::Solver& held, const rondo::Tolerances& tolerances) {
    return held.solve_together(columns, b, x, tolerances);
  });
}

int rondo_set_progress(rondo_solver* solver, rondo_progress progress, void* context) {
  return guarded([&] {
    auto& callback = given(solver)->progress.callback;
    callback = nullptr;
    if (progress == nullptr) return;
    callback = [=](std::int64_t iterations, double residual) {
      return progress(context, iterations, residual) != 0;
    };
  });
}

int rondo_apply_preconditioner(rondo_solver* solver, const double* r, double* z) {
  return guarded([&] { given(solver)->solver().apply_preconditioner(r, z); });
}

int rondo_apply_transposed_preconditioner(rondo_solver* solver, const double* r, double* z) {
  return guarded([&] { given(solver)->solver().apply_transposed_preconditioner(r, z); });
}

int rondo_report_number(const rondo_solver* solver, const char* key, double* value) {
  return guarded([&] {
    *given(value, "the place for the number") =
        given(solver)->report().number(given(key, "the key"));
  });
}

int rondo_report_text(const rondo_solver* solver, const char* key, const char** text) {
  return guarded([&] {
    *given(text, "the place for the text") =
        given(solver)->report().text(given(key, "the key")).c_str();
  });
}

int rondo_report_json(const rondo_solver* solver, const char** text) {
  return guarded(
      [&] { *given(text, "the place for the text") = given(solver)->report().json().c_str(); });
}

int rondo_report_history(const rondo_solver* solver, int64_t* count, const double** residuals) {
  return guarded([&] {
    const std::vector<double>& history = given(solver)->report().history();
    *given(count, "the place for the count") = std::ssize(history);
    *given(residuals, "the place for the residuals") = history.data();
  });
}

int rondo_select_report(rondo_solver* solver, int column) {
  return guarded([&] { given(solver)->select_report(column); });
}
