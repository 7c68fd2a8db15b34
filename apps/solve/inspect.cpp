// `rondo inspect`: what a file holds, and how `rondo solve` would go about it.

#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "commands.hpp"
#include "digest.hpp"
#include "krylov/resident_cg.hpp"
#include "publish.hpp"
#include "runtime/fail.hpp"
#include "runtime/wait.hpp"
#include "solver/contest.hpp"
#include "sparse/row_signs.hpp"

namespace rondo::app {
namespace {

struct Inspection {
  Digest digest;
  bool symmetric = false;
  /// The first attempt of `auto`; if there is none, `warnings` says why.
  std::optional<detail::Recipe> choice;
  std::vector<std::string> warnings;
  double read_seconds = 0;
};

/// Frees each array on the host as soon as the device has it.
detail::Csr move_to_device(Worker& worker, HostRows& block) {
  Queue& queue = worker.queue();
  detail::Csr csr{{queue, std::exchange(block.offsets, {})}};
  {
    const Buffer<GlobalIndex> columns(queue, std::exchange(block.columns, {}));
    detail::localize(worker, columns, block.partition, csr);
  }
  csr.values = {queue, std::exchange(block.values, {})};
  return csr;
}

void choose_as_auto(Worker& worker, const TeamInfo& team, HostRows block, Inspection& found) {
  const Partition& partition = block.partition;
  detail::Matrix a(worker, partition, partition, move_to_device(worker, block));
  detail::SumWorkspace sums(worker);
  Buffer<double> row_weights(worker.queue(), a.rows());
  detail::MatrixTraits traits = detail::traits_of(a, sums, row_weights);
  found.symmetric |= traits.symmetric;
  if (traits.inactive_rows > 0) {
    found.warnings.push_back(fmt::format(
        "Rows with no nonzero entry: {}. A solve leaves their unknowns, and needs b = 0 there.",
        traits.inactive_rows));
  }
  if (Buffer<double> signs; detail::align_row_signs(a, traits, signs))
    traits = detail::traits_of(a, sums, row_weights);
  const int workers = worker.team_size();
  detail::Machine machine = detail::machine_of(worker, team, false);
  machine.resides = workers == 1 && detail::find_residence(worker.device(), traits);
  const auto matrix = detail::as_operator(a);
  const detail::Problem problem{*matrix, sums, &traits};
  detail::Contest contest(plan({}, traits, partition, workers, detail::blocks_for(problem)), traits,
                          machine, 1);
  contest.analyse(contest.cheapest().value(), problem);
  found.choice = contest.recipe(contest.cheapest().value());
}

Inspection inspect(Worker& worker, const TeamInfo& team, const Path& path) {
  HostComm& host = host_comm(worker);
  const auto start = Clock::now();
  HostRows block = io::read_contents(host, path).rows;
  Inspection found{.read_seconds = host.all_reduce(seconds_since(start), Operation::max)};
  found.digest = digest_of(host, block);
  found.symmetric = found.digest.exactly_symmetric;
  if (found.digest.rows != found.digest.columns || found.digest.rows == 0) {
    found.warnings.emplace_back("Only a matrix that is square and not empty can be solved.");
  } else if (const auto error =
                 host.attempt([&] { choose_as_auto(worker, team, std::move(block), found); })) {
    if (error->kind() == ErrorKind::failure) throw Error(*error);
    found.warnings.push_back(fmt::format("A solve would fail: {}.", error->what()));
  }
  return found;
}

std::string json_report(const TeamInfo& team, const Inspection& found) {
  const Digest& digest = found.digest;
  nlohmann::ordered_json json{{"rows", digest.rows},
                              {"columns", digest.columns},
                              {"nonzeros", digest.nonzeros},
                              {"sum", digest.sum},
                              {"frobenius_norm", digest.frobenius_norm},
                              {"symmetric", found.symmetric},
                              {"zero_diagonals", digest.zero_diagonals},
                              {"method", nullptr},
                              {"preconditioner", nullptr},
                              {"warnings", found.warnings},
                              {"ranks", team.ranks},
                              {"workers", team.workers}};
  if (found.choice) {
    json["method"] = to_string(found.choice->method);
    json["preconditioner"] = to_string(found.choice->precond);
  }
  json["seconds"]["read"] = found.read_seconds;
  return json.dump(2) + "\n";
}

std::string summary(const TeamInfo&, const Inspection& found) {
  const Digest& digest = found.digest;
  std::string text = fmt::format(
      "rows            {}\ncolumns         {}\nnonzeros        {}\nsum             {}\n"
      "Frobenius norm  {}\nsymmetric       {}\nzero diagonals  {}\n",
      digest.rows, digest.columns, digest.nonzeros, digest.sum, digest.frobenius_norm,
      digest.exactly_symmetric ? "yes"
      : found.symmetric        ? "yes, to rounding"
                               : "no",
      digest.zero_diagonals);
  if (found.choice) {
    text += fmt::format("auto chooses    {}, preconditioner {}\n", to_string(found.choice->method),
                        to_string(found.choice->precond));
  }
  for (const std::string& warning : found.warnings) text += warning + "\n";
  return text;
}

}  // namespace

ExitStatus run_inspect(Team& team, const Job& job) {
  const Settings& settings = job.whole;
  Inspection result;
  team.run([&](Worker& worker) {
    const Inspection found = inspect(worker, team.info(), settings.matrix);
    if (worker.local_id() == 0) result = found;
  });
  publish(team, settings.json, result);
  return kSuccess;
}

}  // namespace rondo::app
