find_package(CLI11 REQUIRED)
find_package(tomlplusplus REQUIRED)

add_executable(rondo)
rondo_sources(rondo command_line.cpp config.cpp convert.cpp digest.cpp driver.cpp host_hints.cpp
  info.cu inspect.cpp job_files.cpp json_report.cpp links.cpp main.cpp profiler.cu
  resume.cpp settings.cpp signals.cpp solve.cpp summary.cpp progress_printer.cpp watchdog.cpp workload.cpp
  state/fingerprint.cpp state/identity.cpp state/record.cpp state/state.cpp)
target_compile_definitions(rondo PRIVATE RONDO_VERSION="${PROJECT_VERSION}")
# The driver only reads options and writes reports, and builds in half the time like this.
target_compile_options(rondo PRIVATE "$<$<AND:$<COMPILE_LANGUAGE:CXX>,$<CONFIG:Release>>:-O1>")
target_link_libraries(rondo PRIVATE rondo_solver_internals rondo_common rondo_gallery rondo_partition ZLIB::ZLIB
  CLI11::CLI11 fmt::fmt nlohmann_json::nlohmann_json tomlplusplus::tomlplusplus)
