#include <petscviewer.h>

#include <sstream>

#include "bindings/petsc/types.hpp"

namespace rondo::petsc {
namespace {

void line(PetscViewer viewer, const auto&... parts) {
  if (!has_type(viewer, PETSCVIEWERASCII)) return;
  std::ostringstream text;
  text.precision(3);
  (text << ... << parts);
  ok(PetscViewerASCIIPrintf(viewer, "  %s\n", text.str().c_str()));
}

void view_hints(const MatHints& hints, PetscViewer viewer) {
  if (hints.block_size > 1) line(viewer, "given: block size ", hints.block_size);
  if (const int count = hints.null_space.count + hints.null_space.has_constant; count > 0)
    line(viewer, "given: a null space of dimension ", count);
  if (hints.near_null_space.count > 0)
    line(viewer, "given: a near null space of dimension ", hints.near_null_space.count);
  if (hints.coordinates.dimensions > 0)
    line(viewer, "given: coordinates in ", hints.coordinates.dimensions, "D");
  if (hints.fields) line(viewer, "given: fields");
  if (hints.gradient != 0) line(viewer, "given: a discrete gradient");
}

}  // namespace

void view(MatSolver& solver, PetscViewer viewer) {
  for (const auto& [key, value] : solver.keys()) line(viewer, "option ", key, " = ", value);
  if (!solver.has_matrix()) return;
  const TeamInfo& team = solver.solver()->team().info();
  const SolverMemory memory = solver.solver()->memory();
  line(viewer, "preconditioner: ", to_string(memory.precond), ", from ", memory.set_ups,
       " full set-up(s)");
  line(viewer, "backend: ", to_string(team.backend), ", with ", team.workers, " worker(s)",
       team.gpu_name.empty() ? "" : " on " + team.gpu_name);
  view_hints(solver.hints(), viewer);
  for (const std::string& warning : team.warnings) line(viewer, "warning: ", warning);
}

void view(const Report& report, PetscViewer viewer) {
  line(viewer, "last solve: ", to_string(report.status), ", relative residual ",
       report.relative_residual, ", row-scaled ", report.scaled_residual);
  for (const Attempt& attempt : report.attempts) {
    line(viewer, "attempt: ", to_string(attempt.method), " with ",
         to_string(attempt.preconditioner), ", ", to_string(attempt.status), " after ",
         attempt.iterations, " iterations");
  }
  for (const auto& [path, value] : report.solver) line(viewer, path, " = ", value);
  if (report.amg) {
    line(viewer, "multigrid: ", report.amg->levels.size(), " levels, operator complexity ",
         report.amg->operator_complexity);
  }
  line(viewer, "reused: ", to_string(report.reused));
  line(viewer, "seconds: upload ", report.seconds.upload, ", set-up ", report.seconds.setup,
       ", solve ", report.seconds.solve);
  for (const std::string& warning : report.warnings) line(viewer, "warning: ", warning);
}

}  // namespace rondo::petsc
