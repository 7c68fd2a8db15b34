#pragma once

#include <cstdio>
#include <functional>
#include <memory>
#include <set>

#include "file_list.hpp"
#include "record.hpp"

namespace rondo::app {

void make_state_folder(const Path& folder);

/// Adds what a job of up to so many rounds writes there.
void list_state_files(const Path& folder, int rounds, FileList& files);

/// The folder of `--state`: see docs/jobs.md. Rounds count from 1, and all calls are collective.
class State {
 public:
  /// Opens the folder, if it is new or this job's.
  State(Team& team, const Job& job);

  /// Of the finished rounds.
  [[nodiscard]] const std::vector<Record>& records() const { return records_; }
  /// The file of a round's x, which has been found whole.
  Path x_of(int round);

  /// Adds the next round, whose x `write_x` writes. Then forgets each x that no longer matters.
  void add(Record record, const std::function<void(const Path&)>& write_x);

  /// After an entry's output has been written. A job that goes on must find it so.
  void note_output(int entry);

  /// The rounds whose x a job needs to go on: the last, those that are columns of the same output,
  /// those that the solver remembers, and those from which its last set-up and refresh were made.
  [[nodiscard]] int first_column() const;
  /// The round from whose x a time step's matrix was computed.
  [[nodiscard]] std::optional<int> basis_of(int round) const;

 private:
  void open(const std::string& identity);
  void lock();
  [[nodiscard]] std::string read_records() const;
  void take(Record record);
  void remove_unneeded();
  void check_outputs();

  Team& team_;
  const Job& job_;
  Path folder_;
  std::unique_ptr<std::FILE, int (*)(std::FILE*)> lock_{nullptr, std::fclose};
  std::vector<Record> records_;
  std::vector<WrittenOutput> handovers_;  ///< For the next record.
  std::set<int> kept_;  ///< The rounds that have an x in the folder; worker 0 knows them.
};

}  // namespace rondo::app
