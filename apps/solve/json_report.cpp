// The results as programs read them. Keys are promised: add to them, and change none.

#include <mpi.h>

#include <algorithm>
#include <array>

#include "json.hpp"
#include "precond/direct/analysis.hpp"
#include "runtime/gpu.hpp"

namespace rondo::app {
namespace {

Json versions(const TeamInfo& team) {
  std::array<char, MPI_MAX_LIBRARY_VERSION_STRING> library{};
  int length = 0;
  MPI_Get_library_version(library.data(), &length);
  const std::string mpi = library.data();
  const auto or_null = [](const std::string& text) { return text.empty() ? Json() : Json(text); };
  return {{"rondo", RONDO_VERSION},
          {"mpi", mpi.substr(0, mpi.find_first_of(",\n"))},
          {"cuda", or_null(detail::cuda_version())},
          {"driver", or_null(detail::driver_version())},
          {"nccl", or_null(team.nccl_version)},
          {"mumps", or_null(detail::mumps_version())}};
}

Json machine(const TeamInfo& team) {
  Json json = json_of(team);
  json["versions"] = versions(team);
  return json;
}

Json times(double read, const Seconds& seconds, std::optional<Profile> profile) {
  Json json{{"read", read}};
  json.update(json_of(seconds));
  const auto key = [&](const char* name, double part) { json[name] = part; };
  if (profile) time_keys(key, *profile);
  return json;
}

}  // namespace

std::string json_report(const TeamInfo& team, const Results& results) {
  const auto [read, seconds, profile] = totals_of(results);
  Report report = headline(results).report;
  report.warnings = team.warnings;
  for (const std::string& warning : warnings_of(results)) report.warnings.push_back(warning);
  for (const RoundResult& round : results) {
    report.peak_bytes = std::max(report.peak_bytes, round.report.peak_bytes);
  }
  Json json = detail::report_json(report);
  json["seconds"] = times(read, seconds, profile);
  if (!report.amg) json.erase("amg");
  json.erase("reused");   // Each round has its own.
  json.erase("history");  // That is for --history.
  if (!results.back().error.empty()) json["error"] = results.back().error;
  json["rhs"] = headline(results).rhs;
  json.update(json_of(headline(results).layout));
  const Json workers = machine(team);  // The report's own loop and warnings stand.
  for (const auto& item : workers.items()) json.emplace(item.key(), Json(item.value()));
  if (profile) json["traffic"] = json_of(profile->traffic);
  for (const RoundResult& round : results) {
    Json entry = detail::verdict_json(round.report);
    entry["scaled_residual"] = round.report.scaled_residual;
    entry["transposed"] = round.report.transposed;
    entry["initial_residual"] = round.report.initial_residual;
    entry["earlier_solutions"] = round.report.earlier_solutions;
    entry["seconds"] = times(round.read_seconds, round.report.seconds, round.profile);
    entry["reused"] = to_string(round.report.reused);
    json["rounds"].push_back(entry);
  }
  return indented(json);
}

std::string json_report(const TeamInfo& team, const InfoResult& info) {
  Json json = machine(team);
  json["devices"] = info.devices;
  json["reasons"] = {{"backend", team.backend_reason},
                     {"transport", team.transport_reason},
                     {"loop", team.loop_reason}};
  json["host_access"] = info.host_access;
  json["checks"] = {{"all_reduce", info.all_reduce}, {"all_gather", info.all_gather}};
  if (const auto& links = info.links) {
    json["links"] = {{"halo", links->halo},
                     {"all_reduce_seconds", links->all_reduce_seconds},
                     {"all_gather_seconds", links->all_gather_seconds},
                     {"halo_seconds", links->halo_seconds},
                     {"halo_bytes_per_second", links->halo_bytes_per_second}};
  }
  return indented(json);
}

}  // namespace rondo::app
