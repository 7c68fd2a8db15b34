#include "job_files.hpp"

#include <climits>
#include <fstream>
#include <nlohmann/json.hpp>

#include "io/files.hpp"
#include "io/output_file.hpp"
#include "runtime/fail.hpp"
#include "state/state.hpp"

namespace rondo::app {
namespace {

/// A file of right-hand sides may hold any number.
int most_rounds(const Job& job) {
  std::int64_t rounds = 0;
  for (const Settings& round : job.rounds) {
    const bool reads_rhs = round.rhs.empty() ? !round.problem : !round.rhs.file.empty();
    rounds += reads_rhs ? INT_MAX : round.time_steps.value_or(1);
  }
  return static_cast<int>(std::min<std::int64_t>(rounds, INT_MAX));
}

FileList list_files(const Job& job) {
  using enum FileList::Use;
  const Settings& whole = job.whole;
  FileList files;
  files.add(job.config, source, "the config");
  for (const Settings& round : job.rounds) {
    for (Input input : inputs_of(round)) {
      // Once it is replaced, the same command would be another job.
      if (input.use == guess && !whole.state.empty())
        input = {input.path, vectors, "the guess of a job with --state"};
      if (!files.add(input.path, input.use, input.role)) continue;
      for (const Path& part : io::files_of(input.path)) {
        if (part != input.path) files.add(part, source, "a part of a hypre file");
      }
    }
    files.add(round.output, solution, "an output");
  }
  files.add(whole.output, solution, "an output");
  files.add(whole.history, report, "the history");
  if (whole.json != "-") files.add(whole.json, report, "the report");

  const int rounds = most_rounds(job);
  std::set<Path> numbered_outputs;
  for (const Settings& round : job.rounds)
    numbered_outputs.insert(whole.output.empty() ? round.output : whole.output);
  for (const Path& output : numbered_outputs) {
    if (output.empty() || whole.output_every == 0) continue;
    files.add_series([&](int round) { return numbered(output, round); }, whole.output_every, rounds,
                     "an output of --output-every");
  }
  if (!whole.state.empty()) list_state_files(whole.state, rounds, files);
  return files;
}

}  // namespace

void check_files(Team& team, const Job& job) {
  team.run([&](Worker& worker) {
    if (worker.id() != 0) return;
    const FileList files = list_files(job);
    if (!job.whole.state.empty()) make_state_folder(job.whole.state);  // An output may lie in it.
    files.check_writable();
  });
}

void withdraw_report(const Path& path) {
  std::error_code ignored;
  if (path == "-" || !is_regular_file(path, ignored) || io::is_written_in_place(path)) return;
  try {
    const auto earlier = nlohmann::json::parse(std::ifstream(path), nullptr, false);
    if (!earlier.contains("status") || earlier.contains("resume")) return;  // Or a state's record.
    io::write_text(path, R"({
  "status": "unfinished",
  "error": "the last run has failed or is still going; see its standard error"
}
)");
  } catch (const Error&) {
    resize_file(path, 0, ignored);  // A full disk allows this much.
  }
}

std::vector<Input> inputs_of(const Settings& round) {
  using enum FileList::Use;
  return {{round.matrix, source, "a matrix"},
          {round.rhs.file, vectors, "a right-hand side"},
          {round.x0, guess, "an initial guess"},
          {round.null_space.file, vectors, "a null space"},
          {round.near_null_space, vectors, "a near null space"},
          {round.hints.fields, source, "the fields"},
          {round.hints.coordinates, source, "the coordinates"},
          {round.hints.gradient, source, "a gradient"},
          {round.hints.schur, source, "a Schur complement"}};
}

std::vector<Path> outputs_of(const Job& job, int entry, bool stopped) {
  std::vector<Path> outputs{job.rounds[entry].output};
  if (stopped || entry + 1 == std::ssize(job.rounds)) outputs.push_back(job.whole.output);
  std::erase(outputs, Path());
  return outputs;
}

Path numbered(const Path& output, int round) {
  const bool gzipped = output.extension() == ".gz";
  const Path plain = gzipped ? output.stem() : output.filename();
  return output.parent_path() / fmt::format("{}.{:06}{}{}", plain.stem().string(), round,
                                            plain.extension().string(), gzipped ? ".gz" : "");
}

}  // namespace rondo::app
