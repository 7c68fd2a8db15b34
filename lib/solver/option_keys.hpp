#pragma once

// The options that the command line, configs and the C API share. Names and values are promised.
//
// `S` is where they go. It has the members `tolerances`, `team` and `solver`, and that has the
// fields of `SolverOptions` that are named here.

#include <functional>
#include <string>
#include <vector>

#include "comm/mpi_relay.hpp"
#include "rondo/solver/options.hpp"
#include "solver/option_text.hpp"

namespace rondo::detail {

template <class S>
struct OptionKey {
  std::string name;
  std::string value_name;  ///< Empty for a flag, whose value is "true" or "false".
  std::string help;
  /// Throws the reason if the value will not do.
  std::function<void(S&, const std::string& value)> set;
};

/// An option that takes `auto` or one of an enumeration's names.
template <class S, class Enum>
OptionKey<S> choice_key(const std::string& name, const std::string& help,
                        const std::vector<Enum>& values, std::optional<Enum>& (*field)(S&)) {
  std::vector<std::string> words{"auto"};
  for (const Enum value : values) words.emplace_back(to_string(value));
  return {name, "NAME", listed(words) + ": " + help, [=](S& s, const std::string& text) {
            const std::size_t at = parse_word(text, words);
            field(s) = at == 0 ? std::nullopt : std::optional(values[at - 1]);
          }};
}

/// Those that may change from one solve to the next.
template <class S>
std::vector<OptionKey<S>> tolerance_keys() {
  using Text = const std::string&;
  return {
      {"rtol", "X", "Converged means |b - Ax| <= max(rtol |b|, atol) [1e-8]",
       [](S& s, Text text) { s.tolerances.rtol = parse_number(text); }},
      {"atol", "X", "[0]", [](S& s, Text text) { s.tolerances.atol = parse_number(text); }},
      {"max-iters", "K", "The iteration limit, for each of auto's attempts [10000]",
       [](S& s, Text text) { s.tolerances.max_iterations = parse_whole(text, 0); }},
  };
}

template <class S>
std::vector<OptionKey<S>> solver_keys() {
  using Text = const std::string&;
  return {
      choice_key<S, Method>(
          "method", "a named one is never swapped",
          {Method::cg, Method::pipecg, Method::bicgstab, Method::gmres, Method::minres},
          [](S& s) -> std::optional<Method>& { return s.solver.method; }),
      choice_key<S, Precond>("precond", "likewise",
                             {Precond::none, Precond::jacobi, Precond::block_jacobi,
                              Precond::chebyshev, Precond::ilu, Precond::amg},
                             [](S& s) -> std::optional<Precond>& { return s.solver.precond; }),
      {"restart", "K", "Iterations in a cycle of GMRES [30]",
       [](S& s, Text text) { s.solver.restart = parse_count(text); }},
      {"block-size", "K", "Unknowns a node [1]",
       [](S& s, Text text) { s.solver.block_size = parse_count(text); }},
      {"reproducible", "", "The same bits of x for any number of ranks and devices",
       [](S& s, Text text) { s.solver.reproducible = parse_flag(text); }},
      choice_key<S, Refresh>("refresh", "what new values do to the preconditioner",
                             {Refresh::keep, Refresh::values, Refresh::full},
                             [](S& s) -> std::optional<Refresh>& { return s.solver.refresh; }),
      {"expected-solves", "K", "What auto weighs set-up against [the number of rounds]",
       [](S& s, Text text) { s.solver.expected_solves = parse_whole(text, 1); }},
  };
}

template <class S>
std::vector<OptionKey<S>> amg_keys() {
  using Text = const std::string&;
  return {
      {"amg-strength", "X", "A strong coupling's least share of its row's largest [0.25]",
       [](S& s, Text text) {
         s.solver.amg.strength = text == "auto" ? std::nullopt : std::optional(parse_number(text));
       }},
      choice_key<S, AmgSmoother>(
          "amg-smoother", "auto is chebyshev for a symmetric matrix",
          {AmgSmoother::chebyshev, AmgSmoother::l1_jacobi},
          [](S& s) -> std::optional<AmgSmoother>& { return s.solver.amg.smoother; }),
      {"amg-sweeps", "K", "Smoothing steps before and after each correction [auto]",
       [](S& s, Text text) {
         s.solver.amg.sweeps = text == "auto" ? std::nullopt : std::optional(parse_count(text));
       }},
      choice_key<S, AmgPrecision>(
          "amg-precision", "auto is single where that is safe",
          {AmgPrecision::single, AmgPrecision::double_},
          [](S& s) -> std::optional<AmgPrecision>& { return s.solver.amg.precision; }),
  };
}

template <class S>
std::vector<OptionKey<S>> team_keys() {
  using Text = const std::string&;
  return {
      choice_key<S, Backend>("backend", "auto is cuda where every rank has a GPU",
                             {Backend::cuda, Backend::host},
                             [](S& s) -> std::optional<Backend>& { return s.team.backend; }),
      {"devices", "K", "Devices a rank; more than it has GPUs gives logical ones [its share]",
       [](S& s, Text text) {
         s.team.devices =
             text == "auto" ? 0 : static_cast<int>(parse_whole(text, 1, kMaxWorkersPerRank));
       }},
      choice_key<S, TransportKind>(
          "transport", "how devices communicate",
          {TransportKind::nccl, TransportKind::peer, TransportKind::mpi},
          [](S& s) -> std::optional<TransportKind>& { return s.team.transport; }),
      choice_key<S, LoopMode>(
          "loop", "how iterations are launched",
          {LoopMode::while_node, LoopMode::replay, LoopMode::stream, LoopMode::resident},
          [](S& s) -> std::optional<LoopMode>& { return s.team.loop; }),
      {"timeout", "S", "Give up on a silent rank or device after S seconds; 0 never does [300]",
       [](S& s, Text text) { s.team.timeout = parse_number(text); }},
  };
}

}  // namespace rondo::detail
