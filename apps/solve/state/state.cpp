#include "state.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <cerrno>
#include <charconv>
#include <fstream>
#include <map>

#include "../job_files.hpp"
#include "fingerprint.hpp"
#include "identity.hpp"
#include "io/files.hpp"
#include "io/output_file.hpp"
#include "runtime/fail.hpp"
#include "runtime/wait.hpp"

namespace rondo::app {
namespace {

namespace fs = std::filesystem;

[[noreturn]] void cannot_keep(const Path& path, std::error_code why) {
  fail(ErrorKind::failure, "cannot keep the state in {}: {}", path.string(), why.message());
}

std::string contents_of(const Path& path) {
  std::ifstream file(path, std::ios::binary);
  if (!file) reject("cannot read {}: {}", path.string(), std::strerror(errno));
  return {std::istreambuf_iterator<char>(file), {}};
}

/// So that its new names outlast a power cut. Not every file system can.
void flush_folder(const Path& folder) {
  const int descriptor = open(folder.c_str(), O_RDONLY | O_CLOEXEC);
  fsync(descriptor);
  close(descriptor);
}

/// The round in a name like 000012.json; 0 for any other name.
int round_of(const Path& file, const char* extension) {
  const std::string name = file.filename().string();
  int round = 0;
  std::from_chars(name.data(), name.data() + name.size(), round);
  return name == fmt::format("{:06}{}", round, extension) ? round : 0;
}

Path job_file(const Path& folder) { return folder / "job.json"; }
Path lock_file(const Path& folder) { return folder / "lock"; }
/// rounds/ only ever holds whole records.
Path draft_file(const Path& folder) { return folder / "x" / "record.new"; }

Path record_file(const Path& folder, int round) {
  return folder / "rounds" / fmt::format("{:06}.json", round);
}

Path x_file(const Path& folder, int round) {
  return folder / "x" / fmt::format("{:06}.petsc", round);
}

bool has_output_file(const Settings& entry) {
  return !entry.output.empty() && !io::is_written_in_place(entry.output);
}

/// The entries before `last`'s whose outputs must still be there: a round to come reads them, or
/// nothing replaces them.
std::vector<int> lasting_outputs(const Job& job, const Checkpoint& last) {
  const int unfinished = last.solve + 1 < last.solves ? last.entry : last.entry + 1;
  std::vector<int> entries;
  std::map<FileId, bool> is_needed;  // By the entries after the one at hand.
  if (!job.whole.output.empty()) is_needed[place_of(job.whole.output)] = false;
  for (int entry = static_cast<int>(job.rounds.size()); entry-- > 0;) {
    const Settings& round = job.rounds[entry];
    if (has_output_file(round)) {
      bool& needed = is_needed.emplace(place_of(round.output), true).first->second;
      if (std::exchange(needed, false) && entry < last.entry) entries.push_back(entry);
    }
    for (const Input& input : inputs_of(round)) {
      if (entry >= unfinished && !input.path.empty()) is_needed[place_of(input.path)] = true;
    }
  }
  return entries;
}

bool is_heat(const Settings& entry) { return entry.problem && entry.problem->name == "heat"; }

/// Rounds that are solved together count only when all of them are there.
bool ends_batch(const Job& job, const Checkpoint& at) {
  return at.solve + 1 == at.solves || (at.solve + 1) % job.rounds[at.entry].batch() == 0;
}

}  // namespace

void make_state_folder(const Path& folder) {
  if (std::error_code why; !fs::create_directories(folder, why) && why) cannot_keep(folder, why);
}

void list_state_files(const Path& folder, int rounds, FileList& files) {
  const char* const role = "a file of the state";
  for (const auto name : {job_file, lock_file, draft_file})
    files.add(name(folder), FileList::Use::series, role);
  for (const auto name : {record_file, x_file})
    files.add_series([&](int round) { return name(folder, round); }, 1, rounds, role);
}

State::State(Team& team, const Job& job) : team_(team), job_(job), folder_(job.whole.state) {
  team.run([&](Worker& worker) {
    HostComm& host = host_comm(worker);
    const std::string identity = identity_of(host, job);
    if (worker.id() == 0) open(identity);
    const std::string texts = host.from_first([&] { return read_records(); });
    if (worker.local_id() != 0) return;
    for (auto text = texts.begin(); text != texts.end();) {
      const auto end = std::find(text, texts.end(), '\0');
      take(parse_record({text, end}, record_file(folder_, static_cast<int>(records_.size()) + 1)));
      text = end + 1;
    }
    while (!records_.empty() && !ends_batch(job_, records_.back().checkpoint)) records_.pop_back();
  });
  if (!records_.empty()) check_outputs();
}

void State::note_output(int entry) {
  if (entry + 1 == std::ssize(job_.rounds)) return;
  team_.run([&](Worker& worker) {
    HostComm& host = host_comm(worker);
    const Settings& round = job_.rounds[entry];
    const bool is_file = host.from_first([&] { return int{has_output_file(round)}; }) != 0;
    const std::string content = is_file ? fingerprint(host, round.output) : "";
    if (worker.local_id() == 0) handovers_.push_back({entry, content});
  });
}

// Only the last entry's x is kept, so the outputs of those before it cannot be written again.
void State::check_outputs() {
  std::map<int, std::string> written;
  for (const Record& record : records_) {
    for (const auto& [entry, content] : record.checkpoint.handovers) written[entry] = content;
  }
  team_.run([&](Worker& worker) {
    HostComm& host = host_comm(worker);
    for (const int entry : host.broadcast(lasting_outputs(job_, records_.back().checkpoint), 0)) {
      const Path& file = job_.rounds[entry].output;
      const auto refuse = [&](const char* fault) {
        reject(
            "{} {}, and cannot be written again, as [[round]] {} has finished and its x is not "
            "kept; put that round's output there, or give --state another folder",
            file.string(), fault, entry + 1);
      };
      if (worker.id() == 0 && !fs::is_regular_file(file)) refuse("is missing");
      // A state need not have noted an output that no round reads.
      if (written.contains(entry) && fingerprint(host, file) != written.at(entry))
        refuse("has changed");
    }
  });
}

void State::open(const std::string& identity) {
  lock();
  const Path file = job_file(folder_);
  const auto holds_files = [&](const char* part) {
    return fs::exists(folder_ / part) && !fs::is_empty(folder_ / part);
  };
  if (!fs::exists(file) && (holds_files("rounds") || holds_files("x"))) {
    reject("{} has a rounds or an x folder, but no job.json; give --state another folder",
           folder_.string());
  }
  const std::string difference =
      fs::exists(file) ? difference_of_jobs(contents_of(file), file, identity) : "";
  if (!holds_files("rounds")) {  // A job that finished no round has no claim.
    io::write_text(file, identity);
  } else if (!difference.empty()) {
    reject("{} holds the state of another job, with a different {}; give --state another folder",
           folder_.string(), difference);
  }
  make_state_folder(folder_ / "rounds");
  make_state_folder(folder_ / "x");
  flush_folder(folder_);
}

// The ranks of a job whose launcher was killed may live on for some seconds.
void State::lock() {
  constexpr double kPatience = 10;
  lock_.reset(std::fopen(lock_file(folder_).c_str(), "ae"));
  if (!lock_) cannot_keep(folder_, {errno, std::generic_category()});
  const auto start = Clock::now();
  detail::wait_until("the state's lock", [&] {
    if (flock(fileno(lock_.get()), LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK) return true;
    if (seconds_since(start) > kPatience) {
      reject("{} is in use by a job that is still running", folder_.string());
    }
    detail::note_step();
    return false;
  });
}

/// Each ends with a zero byte.
std::string State::read_records() const {
  int last = 0;
  for (const Path& file : fs::directory_iterator(folder_ / "rounds")) {
    last = std::max(last, round_of(file, ".json"));
  }
  std::string texts;
  for (int round = 1; round <= last; ++round) {
    detail::pulse(detail::kReading);
    const std::string text = contents_of(record_file(folder_, round));
    texts.append(text, 0, text.find('\0')).push_back('\0');
  }
  return texts;
}

void State::take(Record record) {
  const Checkpoint& now = record.checkpoint;
  const Checkpoint before = records_.empty() ? Checkpoint{.entry = -1} : records_.back().checkpoint;
  const bool follows = before.solve + 1 < before.solves
                           ? now.entry == before.entry && now.solve == before.solve + 1
                           : now.entry == before.entry + 1 && now.solve == 0;
  const int round = static_cast<int>(records_.size()) + 1;
  const bool hands_over = std::ranges::all_of(now.handovers, [&](const WrittenOutput& one) {
    return one.entry >= 0 && one.entry < now.entry;
  });
  const auto is_past = [&](int one) { return one >= 1 && one <= round; };
  if (!follows || !hands_over || now.entry >= std::ssize(job_.rounds) ||
      !is_past(now.set_up_round) || !is_past(now.refresh_round) ||
      !std::ranges::all_of(now.remembered, is_past) ||
      !std::ranges::all_of(now.remembered_transposed, is_past) || now.update_entry < 0 ||
      now.update_entry > now.entry) {
    reject("{} is damaged: it does not follow the round before it",
           record_file(folder_, round).string());
  }
  records_.push_back(std::move(record));
}

Path State::x_of(int round) {
  team_.run([&](Worker& worker) {
    if (fingerprint(host_comm(worker), x_file(folder_, round)) !=
        records_[round - 1].checkpoint.x) {
      reject("{} is damaged: it is not the file that was written", x_file(folder_, round).string());
    }
  });
  return x_file(folder_, round);
}

// A round is finished when its record has its name. Until then, what the last one needs is kept.
void State::add(Record record, const std::function<void(const Path&)>& write_x) {
  const int round = static_cast<int>(records_.size()) + 1;
  write_x(x_file(folder_, round));
  team_.run([&](Worker& worker) {
    const std::string x = fingerprint(host_comm(worker), x_file(folder_, round));
    if (worker.local_id() != 0) return;
    Checkpoint& now = record.checkpoint;
    now.handovers = std::exchange(handovers_, {});
    now.x = x;
    take(record);
    if (worker.id() != 0) return;
    const Path draft = draft_file(folder_);
    io::write_text(draft, record_text(record));
    flush_folder(folder_ / "x");
    std::error_code why;
    fs::rename(draft, record_file(folder_, round), why);
    if (why) cannot_keep(folder_, why);
    flush_folder(folder_ / "rounds");
    remove_unneeded();
  });
}

int State::first_column() const {
  const Checkpoint& last = records_.back().checkpoint;
  return static_cast<int>(records_.size()) - (is_heat(job_.rounds[last.entry]) ? 0 : last.solve);
}

std::optional<int> State::basis_of(int round) const {
  const Record& set_up = records_[round - 1];
  if (round == 1 || !is_heat(job_.rounds[set_up.checkpoint.entry]) ||
      records_[round - 2].result.report.rows != set_up.result.report.rows) {
    return {};
  }
  return round - 1;
}

// The folder may hold thousands of columns, so only a run's first round lists it.
void State::remove_unneeded() {
  std::error_code ignored;
  if (kept_.empty()) {
    for (const Path& file : fs::directory_iterator(folder_ / "x")) {
      if (file.filename().string().starts_with(".rondo-")) fs::remove(file, ignored);
      kept_.insert(round_of(file, ".petsc"));
    }
  }
  kept_.insert(static_cast<int>(records_.size()));
  const Checkpoint& last = records_.back().checkpoint;
  if (!ends_batch(job_, last)) return;
  for (auto round = kept_.upper_bound(0); *round < first_column();) {
    if (*round == basis_of(last.set_up_round) || *round == basis_of(last.refresh_round) ||
        std::ranges::count(last.remembered, *round) > 0 ||
        std::ranges::count(last.remembered_transposed, *round) > 0) {
      ++round;
      continue;
    }
    fs::remove(x_file(folder_, *round), ignored);
    round = kept_.erase(round);
  }
}

}  // namespace rondo::app
