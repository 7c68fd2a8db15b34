// rondo._core, which rondo/_core.pyi describes.

#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include "handle.hpp"
#include "spare_team.hpp"

namespace rondo::python {
namespace {

void raise_in_python(const std::exception_ptr& thrown, void* errors) {
  try {
    std::rethrow_exception(thrown);
  } catch (const Error& error) {
    const char* const name = error.kind() == ErrorKind::invalid_input   ? "InputError"
                             : error.kind() == ErrorKind::unavailable   ? "Unavailable"
                             : error.kind() == ErrorKind::out_of_memory ? "OutOfMemory"
                                                                        : "Error";
    PyErr_SetString(nb::handle(static_cast<PyObject*>(errors)).attr(name).ptr(), error.what());
  }
}

nb::dict team_of(const Handle& handle) {
  const TeamInfo& info = handle.info();
  nb::dict keys;
  keys["backend"] = to_string(info.backend);
  keys["transport"] = to_string(info.transport);
  keys["nodes"] = info.nodes;
  keys["ranks"] = info.ranks;
  keys["workers"] = info.workers;
  keys["gpus"] = info.gpus;
  keys["gpu_name"] = info.gpu_name;
  keys["warnings"] = info.warnings;
  return keys;
}

OptionTree team_options(const Keys& keys) {
  SolverOptions options;
  set_keys(options, keys);
  return options.values(OptionKey::Scope::team);
}

bool shares_mpi(std::uintptr_t world) {
  int started = 0;
  return world == (std::uintptr_t)MPI_COMM_WORLD && MPI_Initialized(&started) == MPI_SUCCESS &&
         started != 0;
}

}  // namespace

NB_MODULE(_core, core) {
  using namespace nb::literals;
  nb::set_leak_warnings(false);  // A daemon thread's solver is never freed.
  nb::register_exception_translator(raise_in_python,
                                    nb::module_::import_("rondo._errors").release().ptr());

  nb::class_<Report>(core, "Result")
      .def_prop_ro("converged", [](const Report& report) { return report.converged(); })
      .def("json", [](const Report& report) { return to_json(report); });

  nb::class_<Handle>(core, "Handle", nb::dynamic_attr())
      .def(
          nb::init<std::optional<std::uintptr_t>, const Arrays&, const std::optional<HostFunction>&,
                   const std::optional<HostFunction>&, const Keys&, const NamedArrays&>(),
          "comm"_a.none(), "matrix"_a.noconvert(), "function"_a.none().noconvert(),
          "preconditioner"_a.none().noconvert(), "keys"_a, "hints"_a.noconvert())
      .def("solve", &Handle::solve, "b"_a.noconvert(), "x"_a.noconvert(), "keys"_a,
           "callback"_a.none())
      .def("apply_preconditioner", &Handle::apply_preconditioner, "r"_a.noconvert(),
           "z"_a.noconvert(), "transposed"_a)
      .def("set_matrix", &Handle::set_matrix, "matrix"_a.noconvert())
      .def("set_options", &Handle::set_options, "keys"_a)
      .def("close", &Handle::close)
      .def("team", &team_of);

  core.def("team_options", &team_options, "keys"_a);
  core.def("shares_mpi", &shares_mpi, "world"_a);
  core.def("free_spare_team", &free_spare_team);
  core.def("end_other_calls", &end_other_calls);
  core.def("note_fork", &note_fork);
}

}  // namespace rondo::python
