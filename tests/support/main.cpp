#if __has_include(<catch2/catch_session.hpp>)
#include <catch2/catch_session.hpp>
namespace cli = Catch::Clara;
#else
#define CATCH_CONFIG_RUNNER
#include <catch2/catch.hpp>
namespace cli = Catch::clara;
#endif

#include <mpi.h>

#include <cstdio>
#include <cstdlib>
#include <initializer_list>
#include <string>

#include "support/catch.hpp"
#include "support/expect.hpp"
#include "support/team.hpp"

namespace rondo::test {
namespace {

constexpr int kSkipped = 77;

TeamOptions options{.devices = 1, .set_variable = setenv};
std::optional<Team> shared_team;
bool skipped = false;

template <class Choice>
std::optional<Choice> parse(const std::string& word, std::initializer_list<Choice> choices) {
  for (const Choice choice : choices) {
    if (word == to_string(choice)) return choice;
  }
  if (word != "auto") throw std::invalid_argument("unknown choice: " + word);
  return std::nullopt;
}

}  // namespace

int devices() { return options.devices; }

TeamOptions team_options() { return options; }

Team& team() { return shared_team ? *shared_team : shared_team.emplace(options); }

void skip(const char* reason) {
  std::printf("skipped: %s\n", reason);
  skipped = true;
}

int run(int argc, char** argv) {
  std::string backend = "host";
  std::string transport = "auto";
  std::string loop = "auto";
  Catch::Session session;
  session.cli(session.cli() | cli::Opt(options.devices, "count")["--devices"]("workers a rank") |
              cli::Opt(backend, "host|cuda")["--backend"]("where the tests run") |
              cli::Opt(transport, "auto|nccl|peer|mpi")["--transport"]("between workers") |
              cli::Opt(loop, "auto|while|replay|stream")["--loop"]("the team's loop mode"));
  if (const int status = session.applyCommandLine(argc, argv); status != 0) return status;
  options.backend = parse(backend, {Backend::host, Backend::cuda});
  options.transport =
      parse(transport, {TransportKind::nccl, TransportKind::peer, TransportKind::mpi});
  options.loop = parse(loop, {LoopMode::while_node, LoopMode::replay, LoopMode::stream});
  setenv("RONDO_POISON", "1", 0);

  MPI_Init(&argc, &argv);  // The plain one, as most simulation codes call it.
  int status = 0;
  const std::string obstacle = on_gpu() ? error_of([] { team(); }) : "";
  if (obstacle.empty() || gpu_count() > 0) {
    status = session.run();
  } else {
    skip(obstacle.c_str());
  }
  shared_team.reset();
  MPI_Finalize();
  if (status != 0) return 1;  // Catch2 may return a count, which could equal kSkipped.
  return skipped ? kSkipped : 0;
}

}  // namespace rondo::test

int main(int argc, char** argv) try {
  return rondo::test::run(argc, argv);
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 2;
}
