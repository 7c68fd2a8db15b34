// The results as programs read them. Keys are promised: add to them, and change none.

#include <mpi.h>

#include <array>
#include <nlohmann/json.hpp>

#include "results.hpp"
#include "runtime/gpu.hpp"

namespace rondo::app {
namespace {

using Json = nlohmann::ordered_json;

std::string text_of(const Json& json) {
  return json.dump(2, ' ', false, Json::error_handler_t::replace) + "\n";
}

Json versions(const TeamInfo& team) {
  std::array<char, MPI_MAX_LIBRARY_VERSION_STRING> library{};
  int length = 0;
  MPI_Get_library_version(library.data(), &length);
  const std::string mpi = library.data();
  const auto or_null = [](const std::string& text) { return text.empty() ? Json() : Json(text); };
  return {{"rondo", RONDO_VERSION},
          {"mpi", mpi.substr(0, mpi.find_first_of(",\n"))},
          {"cuda", or_null(detail::cuda_version())},
          {"nccl", or_null(team.nccl_version)}};
}

Json machine(const TeamInfo& team) {
  return {{"backend", to_string(team.backend)},
          {"transport", to_string(team.transport)},
          {"loop", to_string(team.loop)},
          {"nodes", team.nodes},
          {"ranks", team.ranks},
          {"workers", team.workers},
          {"gpus", team.gpus},
          {"gpu_name", team.gpu_name},
          {"versions", versions(team)},
          {"warnings", team.warnings}};
}

Json times(double read, const Seconds& seconds, const std::optional<Profile>& profile) {
  Json json{{"read", read},
            {"upload", seconds.upload},
            {"setup", seconds.setup},
            {"solve", seconds.solve}};
  if (profile) {
    json["compute"] = profile->compute;
    json["halo"] = profile->halo;
    json["reduction"] = profile->reduction;
  }
  return json;
}

/// Of a report or an attempt.
Json verdict(const auto& result) {
  return {{"status", to_string(result.status)},
          {"iterations", result.iterations},
          {"relative_residual", result.relative_residual},
          {"method", to_string(result.method)},
          {"preconditioner", to_string(result.preconditioner)}};
}

Json spread(const Layout& layout) {
  return {{"partition", kPartitionings.at(static_cast<std::size_t>(layout.partition))},
          {"halo_size", layout.halo_size},
          {"largest_halo", layout.largest_halo},
          {"most_neighbours", layout.most_neighbours},
          {"imbalance", layout.imbalance}};
}

/// A round that was stopped early has chosen no method.
Json round_verdict(const Report& report) {
  Json json = verdict(report);
  json["scaled_residual"] = report.scaled_residual;
  if (report.attempts.empty()) json["method"] = json["preconditioner"] = nullptr;
  return json;
}

Json multigrid(const AmgHierarchy& amg) {
  Json json{{"levels", amg.levels.size()}, {"operator_complexity", amg.operator_complexity}};
  for (const AmgLevel& level : amg.levels) {
    json["hierarchy"].push_back({{"rows", level.rows},
                                 {"nonzeros", level.nonzeros},
                                 {"workers", level.workers},
                                 {"precision", to_string(level.precision)}});
  }
  return json;
}

}  // namespace

std::string json_report(const TeamInfo& team, const Results& results) {
  const Report& report = headline(results).report;
  Json json = round_verdict(report);
  if (!results.back().error.empty()) json["error"] = results.back().error;
  json["rows"] = report.rows;
  json["nonzeros"] = report.nonzeros;
  json["rhs"] = headline(results).rhs;
  json["nullspace_share"] = report.null_space_share;
  json.update(spread(headline(results).layout));
  json.update(machine(team));
  json["loop"] = to_string(report.loop);
  for (const std::string& warning : warnings_of(results)) json["warnings"].push_back(warning);
  const auto [read, seconds, profile] = totals_of(results);
  json["seconds"] = times(read, seconds, profile);
  if (profile) {
    const auto [exchanges, messages, bytes, reductions] = profile->traffic;
    json["traffic"] = {{"exchanges", exchanges},
                       {"messages", messages},
                       {"bytes", bytes},
                       {"reductions", reductions}};
  }
  std::size_t peak = 0;
  for (const RoundResult& round : results) peak = std::max(peak, round.report.peak_bytes);
  json["peak_bytes"] = peak;
  if (report.amg) json["amg"] = multigrid(*report.amg);
  json["attempts"] = Json::array();
  for (const Attempt& attempt : report.attempts) json["attempts"].push_back(verdict(attempt));
  for (const RoundResult& round : results) {
    Json entry = round_verdict(round.report);
    entry["seconds"] = times(round.read_seconds, round.report.seconds, round.profile);
    entry["reused"] = to_string(round.report.reused);
    json["rounds"].push_back(entry);
  }
  return text_of(json);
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
  return text_of(json);
}

}  // namespace rondo::app
