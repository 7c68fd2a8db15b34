// The flat options, which the command line, configs and the APIs share. A line here gives an option
// its checks, its help, its place in a job's identity, and the check that all ranks agree on it.

#include <algorithm>
#include <array>

#include "comm/worker_pool.hpp"
#include "config/text.hpp"
#include "guess/system.hpp"
#include "op/registry.hpp"
#include "runtime/fail.hpp"
#include "solver/device_hints.hpp"
#include "solver/plan.hpp"

namespace rondo {
namespace {

using namespace detail;
using Text = const std::string&;
using Scope = OptionKey::Scope;

/// A part that gets another type loses its keys.
void retype(OptionTree& tree, Text path, Text before, Text after) {
  if (before == "auto" || before == after) return;
  std::erase_if(tree, [&](const auto& entry) { return entry.first.starts_with(path + "."); });
}

/// `field` returns a reference to the option, which may be optional: `auto` then unsets it.
template <class Field, class Parse>
OptionKey flat_key(Text name, Text value_name, Scope scope, Text help, Field field, Parse parse) {
  const auto text_of = [](const auto& value) -> std::string {
    if constexpr (std::is_enum_v<std::decay_t<decltype(value)>>) {
      return to_string(value);
    } else {
      return fmt::format("{}", value);
    }
  };
  constexpr bool kIsOptional = requires(SolverOptions o) { field(o).reset(); };
  return {name,
          value_name,
          scope,
          help,
          [=](SolverOptions& options, Text text) {
            if constexpr (kIsOptional) {
              if (field(options)) retype(options.tree, name, text_of(*field(options)), text);
              if (text == "auto") return field(options).reset();
            }
            field(options) = parse(text);
          },
          [=](const SolverOptions& options) -> std::string {
            if constexpr (kIsOptional) {
              return field(options) ? text_of(*field(options)) : "auto";
            } else {
              return text_of(field(options));
            }
          }};
}

template <class Enum, class Field>
OptionKey choice_key(Text name, Scope scope, Text help, Field field, std::vector<Enum> values) {
  std::vector<std::string> words{"auto"};
  for (const Enum value : values) words.emplace_back(to_string(value));
  return flat_key(name, "NAME", scope, listed(words) + ": " + help, field,
                  [=](Text text) { return values[parse_word(text, words) - 1]; });
}

auto counts_to(int most) {
  return [most](Text text) { return static_cast<int>(parse_whole(text, 1, most)); };
}

std::string as_amg_key(Text key, Text text) {
  return std::ranges::find(part_types().at("amg").keys, key, &Key::name)->canonical(text);
}

std::vector<Precond> named_preconditioners() {
  std::vector<Precond> all(part_types().size());
  for (int k = 0; Precond & one : all) one = static_cast<Precond>(k++);
  std::erase(all, Precond::user);
  return all;
}

#define RONDO_FIELD(member) ([](auto& options) -> auto& { return options.member; })

std::vector<OptionKey> make_keys() {
  using enum Method;
  const auto number = [](Text text) { return parse_number(text); };
  const Scope solve = Scope::solve;
  const Scope solver = Scope::solver;
  const Scope team = Scope::team;
  return {
      flat_key("rtol", "X", solve, "Converged means |b - Ax| <= max(rtol |b|, atol) [1e-8]",
               RONDO_FIELD(tolerances.rtol), number),
      flat_key("atol", "X", solve, "[0]", RONDO_FIELD(tolerances.atol), number),
      flat_key("max-iters", "K", solve, "The iteration limit, for each of auto's attempts [10000]",
               RONDO_FIELD(tolerances.max_iterations),
               [](Text text) { return parse_whole(text, 0); }),
      flat_key("transpose", "", solve, "Solve with the transpose of A, on the same set-up",
               RONDO_FIELD(tolerances.transpose), parse_flag),
      choice_key<Method>("method", solver, "a named one is never swapped", RONDO_FIELD(method),
                         {cg, pipecg, bicgstab, gmres, minres, richardson}),
      choice_key("precond", solver, "likewise", RONDO_FIELD(precond), named_preconditioners()),
      flat_key("restart", "K", solver, "Iterations in a cycle of GMRES [30]", RONDO_FIELD(restart),
               counts_to(kLongestRestart)),
      flat_key("block-size", "K", solver, "Unknowns a node [1]", RONDO_FIELD(block_size),
               counts_to(kLargestBlock)),
      flat_key("pressure-field", "K", solver, "Which field is the pressure, counted from 0",
               RONDO_FIELD(hints.pressure_field),
               [](Text text) { return static_cast<int>(parse_whole(text, 0, kMostFields - 1)); }),
      flat_key("reproducible", "", solver, "The same bits of x for any number of ranks and devices",
               RONDO_FIELD(reproducible), parse_flag),
      choice_key<Refresh>("refresh", solver, "what new values do to the preconditioner",
                          RONDO_FIELD(refresh), {Refresh::keep, Refresh::values, Refresh::full}),
      flat_key(
          "remember", "K", solver, "The most earlier solutions that a guess is made from [10]",
          RONDO_FIELD(remember),
          [](Text text) { return static_cast<int>(parse_whole(text, 0, kMostEarlierSolutions)); }),
      flat_key("expected-solves", "K", solver,
               "What auto weighs set-up against [the number of rounds]",
               RONDO_FIELD(expected_solves), [](Text text) { return parse_whole(text, 1); }),
      flat_key("amg-strength", "X", solver, "The key strength of amg", RONDO_FIELD(amg.strength),
               [](Text text) { return parse_number(as_amg_key("strength", text)); }),
      choice_key<AmgSmoother>("amg-smoother", solver, "the key smoother of amg",
                              RONDO_FIELD(amg.smoother),
                              {AmgSmoother::chebyshev, AmgSmoother::l1_jacobi}),
      flat_key("amg-sweeps", "K", solver, "The key sweeps of amg", RONDO_FIELD(amg.sweeps),
               [](Text text) { return parse_count(as_amg_key("sweeps", text)); }),
      choice_key<AmgPrecision>("amg-precision", solver, "the key precision of amg",
                               RONDO_FIELD(amg.precision),
                               {AmgPrecision::single, AmgPrecision::double_}),
      choice_key<Backend>("backend", team, "auto is cuda where every rank has a GPU",
                          RONDO_FIELD(team.backend), {Backend::cuda, Backend::host}),
      flat_key("devices", "K", team,
               "Devices a rank; more than it has GPUs gives logical ones [its share]",
               RONDO_FIELD(team.devices),
               [](Text text) { return text == "auto" ? 0 : counts_to(kMaxWorkersPerRank)(text); }),
      choice_key<TransportKind>("transport", team, "how devices communicate",
                                RONDO_FIELD(team.transport),
                                {TransportKind::nccl, TransportKind::peer, TransportKind::mpi}),
      choice_key<LoopMode>(
          "loop", team, "how iterations are launched", RONDO_FIELD(team.loop),
          {LoopMode::while_node, LoopMode::replay, LoopMode::stream, LoopMode::resident}),
      flat_key("timeout", "S", team,
               "Give up on a silent rank or device after S seconds; 0 never does [300]",
               RONDO_FIELD(team.timeout), number),
  };
}

#undef RONDO_FIELD

/// Without `.type`; and the root method's keys that are flat options, as those.
std::string shortest_path(std::string path) {
  if (path.ends_with(".type")) path.resize(path.size() - 5);
  const bool is_flat = path == "method.max-iters" || path == "method.restart" ||
                       path == "method.precond" || path.starts_with("method.precond.");
  return is_flat ? path.substr(7) : path;
}

}  // namespace

const std::vector<OptionKey>& option_keys() {
  static const std::vector<OptionKey> keys = make_keys();
  return keys;
}

void SolverOptions::set(const std::string& key, const std::string& value) {
  const std::string path = shortest_path(key);
  if (const auto flat = std::ranges::find(option_keys(), path, &OptionKey::name);
      flat != option_keys().end()) {
    try {
      flat->set(*this, value);
    } catch (const Error& error) {
      reject("{}: {}", key, error.what());
    }
  } else if (path.starts_with("method.") || path.starts_with("precond.")) {
    check_path(path);
    retype(tree, path, std::exchange(tree.try_emplace(path, "auto").first->second, value), value);
  } else {
    std::vector<std::string> names(option_keys().size());
    std::ranges::transform(option_keys(), names.begin(), &OptionKey::name);
    reject("there is no option '{}'{}", key, suggest(key.substr(0, key.find('.')), names));
  }
}

OptionTree SolverOptions::values(Scope scope) const {
  OptionTree all = scope == Scope::solver ? tree : OptionTree{};
  for (const OptionKey& key : option_keys()) {
    if (key.scope == scope) all[key.name] = key.get(*this);
  }
  return all;
}

void SolverOptions::check_tree() const { detail::with_checked_tree(*this); }

}  // namespace rondo
