#pragma once

#include <memory>

#include "gallery/heat.hpp"
#include "host_hints.hpp"
#include "io/files.hpp"
#include "partition/renumbering.hpp"
#include "rondo/solver.hpp"
#include "settings.hpp"

namespace rondo::app {

/// One worker's part of the system that is being solved, from round to round. Its calls are
/// collective. Its arrays have the solver's numbering, and files the user's.
class Workload {
 public:
  /// How a matrix differs from the one before.
  enum class Change { none, values, pattern };

  explicit Workload(Worker& worker) : worker_(worker) {}

  /// Reads or generates what the settings name, unless it is here already. x is kept if the size
  /// is.
  Change load(const Settings& settings);

  /// The solves that the loaded settings call for: columns of b, or time steps.
  [[nodiscard]] int solves() const { return solves_; }
  /// Sets b for one of them, and x if a guess was given. True if the matrix's values changed.
  bool prepare(int solve);
  void zero_x();
  /// Puts the b and the guess of so many solves into two blocks. The `first` has been prepared.
  void prepare_blocks(int first, int count);
  /// Makes that column of the block the x.
  void take_from_block(int column);

  /// Adds x as a column to what `write_solutions` writes.
  void keep_solution();
  /// The kept columns; else x.
  void write_solutions(const Path& path);
  /// x alone. Files have the user's numbering.
  void write_x(const Path& path);
  void read_x(const Path& path);

  /// The time steps that have been prepared.
  [[nodiscard]] int time_step() const { return time_step_; }
  void set_time_step(int step) { time_step_ = step; }

  [[nodiscard]] Rows rows() const;
  [[nodiscard]] const double* values() const { return problem_.rows.values.data(); }
  [[nodiscard]] const double* b() const { return b_.data(); }
  [[nodiscard]] double* x() { return x_.data(); }
  [[nodiscard]] const double* b_block() const { return b_block_.data(); }
  [[nodiscard]] double* x_block() { return x_block_.data(); }
  [[nodiscard]] const std::string& rhs_name() const { return rhs_name_; }
  [[nodiscard]] bool has_constant_null_space() const { return constant_null_space_; }
  [[nodiscard]] const io::HostColumns& null_vectors() const { return null_vectors_; }
  [[nodiscard]] int block_size() const { return problem_.block_size; }
  [[nodiscard]] bool is_renumbered() const { return renumbering_.user_rows() != nullptr; }
  [[nodiscard]] const HostHints& hints() const { return hints_; }
  /// The near null space: a file's, else the problem's own.
  [[nodiscard]] int mode_count() const {
    return modes_.count > 0 ? static_cast<int>(modes_.count) : problem_.mode_count;
  }
  [[nodiscard]] const double* modes() const {
    return modes_.count > 0 ? modes_.values.data() : problem_.modes.data();
  }

  /// Since the last call.
  struct Seconds {
    double read = 0;
    double upload = 0;
  };
  Seconds take_seconds() { return std::exchange(seconds_, {}); }

 private:
  Change load_matrix(const Settings& settings, bool has_new_hints);
  void generate();
  Change read_matrix();
  /// Reads the hints, and returns a partition by graph or position that keeps their nodes together.
  partition::Renumbering divide(const HostRows& rows, int block_size);
  void put_rows(const HostRows& rows, bool same_pattern);
  void load_vectors(const Settings& settings);
  void carry_x_over(const partition::Renumbering& before);
  io::HostColumns to_solver(io::HostColumns columns);
  void write(const Path& path, io::HostColumns columns);
  void upload_column(const io::HostColumns& columns, std::int64_t column, Buffer<double>& into);

  Worker& worker_;
  Path matrix_;
  std::optional<gallery::ProblemName> name_;
  std::optional<Partitioning> partition_;  ///< None if the rows go by their positions.
  std::optional<int> node_rows_;  ///< The block size that was given, if the partition heeds it.
  HintFiles hint_files_;
  HostHints hints_;
  gallery::Problem problem_;
  partition::Renumbering renumbering_;
  HostRows pattern_;  ///< Of the last file, to tell whether the next has the same.
  std::unique_ptr<gallery::Heat> heat_;
  int time_step_ = 0;
  int solves_ = 1;
  std::string rhs_name_;
  bool constant_null_space_ = false;
  bool transposes_ = false;
  io::HostColumns rhs_, guesses_, null_vectors_, modes_, solutions_;
  Buffer<double> b_, x_;
  Buffer<double> b_block_, x_block_;
  Seconds seconds_;
};

}  // namespace rondo::app
