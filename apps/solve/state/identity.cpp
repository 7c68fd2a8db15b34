#include "identity.hpp"

#include <map>
#include <nlohmann/json.hpp>

#include "file_list.hpp"
#include "fingerprint.hpp"
#include "runtime/fail.hpp"

namespace rondo::app {
namespace {

constexpr int kStateVersion = 1;

/// An option that is not given is left out, so that a new option leaves old states good.
class RoundIdentity {
 public:
  explicit RoundIdentity(HostComm& host) : host_(host) {}

  nlohmann::json of(const Settings& round) {
    keys_ = nlohmann::json::object();
    if (round.problem)
      keys_["problem"] = fmt::format("{}:{}", round.problem->name, round.problem->size);
    add_input("matrix", {"", round.matrix});
    add_input("rhs", round.rhs);
    add_input("x0", {"", round.x0});
    add_input("nullspace", round.null_space);
    add_input("near-nullspace", {"", round.near_null_space});
    add_input("fields", {"", round.hints.fields});
    add_input("coordinates", {"", round.hints.coordinates});
    add_input("gradient", {"", round.hints.gradient});
    add_input("schur", {"", round.hints.schur});
    if (round.time_steps) keys_["rounds"] = *round.time_steps;
    if (round.batch() > 1) keys_["together"] = round.batch();
    if (round.fixed_iterations) keys_["fixed-iters"] = *round.fixed_iterations;
    add_solver(round.solver, OptionKey::Scope::solve);
    add_solver(round.solver, OptionKey::Scope::solver);
    ++rounds_;
    if (!round.output.empty())
      contents_[place_of(round.output)] = fmt::format("output {}", rounds_);
    return keys_;
  }

 private:
  void add_solver(const SolverOptions& solver, OptionKey::Scope scope) {
    OptionTree not_given = Settings{}.solver.values(scope);
    for (const char* const always : {"rtol", "atol", "max-iters", "restart", "reproducible"})
      not_given.erase(always);
    for (const auto& [key, text] : solver.values(scope)) {
      if (text == not_given[key]) continue;
      keys_[key] =
          nlohmann::json::accept(text) ? nlohmann::json::parse(text) : nlohmann::json(text);
    }
  }

  void add_input(const char* key, const WordOrFile& input) {
    if (!input.word.empty()) keys_[key] = input.word;
    if (input.file.empty()) return;
    std::string& content = contents_[place_of(input.file)];
    if (content.empty()) content = fingerprint(host_, input.file);
    keys_[key] = content;
  }

  HostComm& host_;
  std::map<FileId, std::string> contents_;
  int rounds_ = 0;
  nlohmann::json keys_;
};

/// What differs first; empty if nothing does.
std::string difference(const nlohmann::json& stored, const nlohmann::json& wanted) {
  if (stored.size() != wanted.size()) return "number of rounds";
  for (std::size_t k = 0; k < stored.size(); ++k) {
    const nlohmann::json changes = nlohmann::json::diff(stored.at(k), wanted.at(k));
    if (changes.empty()) continue;
    const std::string pointer = changes[0]["path"];
    return fmt::format("'{}'{}", pointer.substr(pointer.find('/') + 1),
                       stored.size() > 1 ? fmt::format(" in [[round]] {}", k + 1) : "");
  }
  return {};
}

}  // namespace

std::string identity_of(HostComm& host, const Job& job) {
  nlohmann::json json{{"version", kStateVersion}};
  RoundIdentity identity(host);
  for (const Settings& round : job.rounds) json["rounds"].push_back(identity.of(round));
  return json.dump(2) + "\n";
}

std::string difference_of_jobs(const std::string& stored, const Path& file,
                               const std::string& identity) {
  try {
    const auto json = nlohmann::json::parse(stored);
    if (json.at("version") != kStateVersion) {
      reject("{}: the state has version {}, and this Rondo reads version {}", file.string(),
             json["version"].dump(), kStateVersion);
    }
    return difference(json.at("rounds"), nlohmann::json::parse(identity)["rounds"]);
  } catch (const nlohmann::json::exception& error) {
    reject("{} is damaged, or is not Rondo's: {}", file.string(), error.what());
  }
}

}  // namespace rondo::app
