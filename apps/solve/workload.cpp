#include "workload.hpp"

#include <algorithm>
#include <numeric>

#include "gallery/right_hand_sides.hpp"
#include "partition/directory.hpp"
#include "partition/graph_partition.hpp"
#include "rondo/runtime/host_feed.hpp"
#include "runtime/fail.hpp"
#include "runtime/trace.hpp"
#include "runtime/wait.hpp"
#include "sparse/row_names.hpp"

namespace rondo::app {

using partition::Renumbering;

namespace {

template <class T>
void upload(Queue& queue, HostFeed& feed, const std::vector<T>& host, Buffer<T>& device) {
  if (device.size() != host.size()) device = {queue, host.size()};
  feed.upload(device.view(), host.data());
}

// A generated problem's rows are in a good order already.
std::optional<Partitioning> partition_for(const Settings& settings, int workers) {
  const bool keeps_rows = workers == 1 || settings.problem || settings.solver.reproducible;
  return keeps_rows ? settings.partition.value_or(Partitioning::rows) : settings.partition;
}

/// By the first kind of position that does much better than the rows' own blocks.
Renumbering by_position(HostComm& host, const HostRows& rows, const HostHints& hints,
                        int block_size) {
  // The solver refuses a block size that does not divide the rows.
  if (rows.partition.rows() % block_size != 0) return Renumbering(rows.partition);
  std::vector<bool> joins = hints.joins(host);
  for (GlobalIndex i = 0; block_size > 1 && i < std::ssize(joins); ++i)
    joins[i] = (rows.partition.first(host.id()) + i) % block_size != 0;
  const auto by = [&](const partition::Positions& positions) {
    return partition::partition_by_position(host, rows, positions, joins);
  };
  std::optional<Renumbering> found = by(hints.positions_by_points(host));
  if (!found) found = by(partition::positions_by_constraints(host, rows));
  if (!found) found = by(hints.positions_by_fields(host));
  return found.value_or(Renumbering(rows.partition));
}

}  // namespace

Workload::Change Workload::load(const Settings& settings) {
  const detail::TraceRange range("read");
  const Renumbering before = renumbering_;
  const bool has_new_hints = std::exchange(hint_files_, settings.hints) != settings.hints;
  const Change change = load_matrix(settings, has_new_hints);
  if (change == Change::pattern) {
    detail::name_rows(renumbering_.solvers().first(worker_.id()), renumbering_.user_rows());
    carry_x_over(before);
  }
  const auto start = Clock::now();
  // With any other partition, `load_matrix` has needed them.
  if (partition_ == Partitioning::rows && (has_new_hints || change == Change::pattern))
    hints_ = {host_comm(worker_), hint_files_, renumbering_.users()};
  load_vectors(settings);
  seconds_.read += seconds_since(start);
  return change;
}

Workload::Change Workload::load_matrix(const Settings& settings, bool has_new_hints) {
  const std::optional<Partitioning> partition = partition_for(settings, host_comm(worker_).size());
  const std::optional<int> node_rows =
      partition == Partitioning::rows || settings.solver.block_size == 0
          ? std::nullopt
          : std::optional(settings.solver.block_size);
  const bool same_source = settings.matrix == matrix_ && settings.problem == name_;
  const bool same_nodes = partition == partition_ && node_rows == node_rows_ &&
                          (!has_new_hints || partition == Partitioning::rows);
  if (same_source && same_nodes) return Change::none;
  if (!same_nodes) pattern_ = {};
  if (!same_source) time_step_ = 0;
  matrix_ = settings.matrix;
  name_ = settings.problem;
  partition_ = partition;
  node_rows_ = node_rows;
  heat_.reset();
  if (!name_) return read_matrix();

  const auto start = Clock::now();
  pattern_ = {};
  generate();
  if (name_->name == "heat")
    heat_ = std::make_unique<gallery::Heat>(worker_, name_->size, problem_.rows);
  worker_.queue().synchronize();
  seconds_.read += seconds_since(start);
  return Change::pattern;
}

void Workload::generate() {
  Queue& queue = worker_.queue();
  HostComm& host = host_comm(worker_);
  const bool boxes = partition_ == Partitioning::boxes;
  problem_ = {};
  problem_ = gallery::generate(worker_, *name_, boxes ? gallery::Cut::boxes : gallery::Cut::slabs);
  const int node_rows = node_rows_.value_or(problem_.block_size);
  if (boxes && problem_.block_size % node_rows != 0) {
    reject("--partition boxes would split the nodes of --block-size {}; use --partition graph",
           node_rows);
  }
  const gallery::DeviceRows& made = problem_.rows;
  const GlobalIndex size = made.partition.rows();
  renumbering_ = made.user_rows ? Renumbering(Partition::even(size, host.size()), made.partition,
                                              queue.read(*made.user_rows))
                                : Renumbering(made.partition);
  if (boxes) {
    hints_ = {host, hint_files_, renumbering_.users()};
    if (const int size = hints_.find_nodes(worker_, node_rows); problem_.block_size % size != 0) {
      reject(
          "--partition boxes would split the coordinates' nodes of {} rows; use --partition graph",
          size);
    }
    hints_.renumber(host, renumbering_);
  }
  if (partition_ != Partitioning::graph) return;

  const HostRows rows{made.partition, size, queue.read(made.offsets), queue.read(made.columns),
                      queue.read(made.values)};
  renumbering_ = divide(rows, node_rows);
  if (!renumbering_.user_rows()) return;
  put_rows(renumbering_.to_solver(host, rows), false);
  problem_.modes = {queue, to_solver({problem_.mode_count, queue.read(problem_.modes)}).values};
}

Workload::Change Workload::read_matrix() {
  HostComm& host = host_comm(worker_);
  auto start = Clock::now();
  HostRows rows = io::read_matrix(host, matrix_);
  if (rows.partition.rows() != rows.global_columns || rows.global_columns == 0) {
    reject("{}: the matrix is {} x {}, but a system to solve is square and not empty",
           matrix_.string(), rows.partition.rows(), rows.global_columns);
  }
  const bool same_here = rows.partition == pattern_.partition && rows.offsets == pattern_.offsets &&
                         rows.columns == pattern_.columns;
  const bool same = host.all(same_here);
  pattern_ = std::move(rows);
  if (!same) {
    problem_ = {};
    renumbering_ = partition_ == Partitioning::rows ? Renumbering(pattern_.partition)
                                                    : divide(pattern_, node_rows_.value_or(1));
  }
  const bool moves = is_renumbered();
  const HostRows moved = moves ? renumbering_.to_solver(host, pattern_) : HostRows{};
  seconds_.read += seconds_since(start);

  start = Clock::now();
  put_rows(moves ? moved : pattern_, same);
  pattern_.values = std::vector<double>();
  seconds_.upload += seconds_since(start);
  return same ? Change::values : Change::pattern;
}

Renumbering Workload::divide(const HostRows& rows, int block_size) {
  HostComm& host = host_comm(worker_);
  hints_ = {host, hint_files_, rows.partition};
  block_size = hints_.find_nodes(worker_, block_size);
  Renumbering renumbering = !partition_ ? by_position(host, rows, hints_, block_size)
                            : block_size > 1
                                ? partition::partition_by_graph(host, rows, block_size)
                                : partition::partition_by_graph(host, rows, hints_.joins(host));
  hints_.renumber(host, renumbering);
  return renumbering;
}

void Workload::put_rows(const HostRows& rows, bool same_pattern) {
  const detail::TraceRange range("upload");
  Queue& queue = worker_.queue();
  HostFeed feed(queue);
  gallery::DeviceRows& block = problem_.rows;
  if (!same_pattern) {
    block = {rows.partition};
    upload(queue, feed, rows.offsets, block.offsets);
    upload(queue, feed, rows.columns, block.columns);
    if (const auto& listed = renumbering_.user_rows())
      upload(queue, feed, *listed, block.user_rows.emplace());
  }
  upload(queue, feed, rows.values, block.values);
}

void Workload::carry_x_over(const Renumbering& before) {
  HostComm& host = host_comm(worker_);
  Queue& queue = worker_.queue();
  const Partition& now = renumbering_.users();
  std::vector<double> mine(renumbering_.solvers().count(host.id()));
  if (before.users().rows() == now.rows()) {
    const std::vector<double> x = before.to_user(host, queue.read(x_));
    std::vector<GlobalIndex> rows(x.size());
    std::iota(rows.begin(), rows.end(), before.users().first(host.id()));
    mine = renumbering_.to_solver(host, partition::scatter<double>(host, now, x, rows));
  }
  x_ = {queue, mine};
  b_ = {queue, mine.size()};
}

io::HostColumns Workload::to_solver(io::HostColumns columns) {
  return {columns.count,
          renumbering_.to_solver(host_comm(worker_), std::move(columns.values), columns.count)};
}

void Workload::load_vectors(const Settings& settings) {
  HostComm& host = host_comm(worker_);
  const auto read = [&](const Path& path) {
    return path.empty()
               ? io::HostColumns{}
               : to_solver(io::read_vectors_for(host, matrix_, path, renumbering_.users()));
  };
  const WordOrFile& null_space = settings.null_space;
  constant_null_space_ =
      null_space.empty() ? problem_.constant_null_space : null_space.word == "constant";
  null_vectors_ = read(null_space.file);
  modes_ = read(settings.near_null_space);
  const bool wants_own = settings.rhs.empty() && !name_;
  rhs_ = wants_own ? to_solver(io::read_own_rhs(host, matrix_, renumbering_.users()))
                   : read(settings.rhs.file);
  guesses_ = read(settings.x0);
  solutions_ = {};
  transposes_ = settings.solver.tolerances.transpose;
  solves_ = heat_ ? settings.time_steps.value_or(1) : std::max(static_cast<int>(rhs_.count), 1);
  if (guesses_.count > 1 && guesses_.count != rhs_.count) {
    reject("{}: the initial guess has {} columns; give one, or one for each right-hand side",
           settings.x0.string(), guesses_.count);
  }
  const bool singular = constant_null_space_ || null_vectors_.count > 0;
  rhs_name_ = heat_                   ? "heat"
              : !settings.rhs.empty() ? settings.rhs.text()
              : rhs_.count > 0        ? matrix_.string()
              : singular              ? "sin"
                                      : "ones";
}

void Workload::upload_column(const io::HostColumns& columns, std::int64_t column,
                             Buffer<double>& into) {
  const auto start = Clock::now();
  HostFeed(worker_.queue()).upload(into.view(), columns.values.data() + column * into.size());
  seconds_.upload += seconds_since(start);
}

bool Workload::prepare(int solve) {
  if (solve < guesses_.count) upload_column(guesses_, solve, x_);
  if (heat_) {
    worker_.barrier();
    heat_->prepare(++time_step_, x_.data(), b_.data());
  } else if (rhs_.count > 0) {
    upload_column(rhs_, solve, b_);
  } else if (rhs_name_ == "sin" && transposes_) {
    gallery::fill_with_transposed_product_of_sines(worker_, problem_.rows, b_);
  } else if (rhs_name_ == "sin") {
    gallery::fill_with_product_of_sines(worker_, problem_.rows, b_);
  } else {
    gallery::fill(worker_.queue(), b_, 1);
  }
  return heat_ != nullptr;
}

void Workload::prepare_blocks(int first, int count) {
  Queue& queue = worker_.queue();
  const std::size_t rows = x_.size();
  for (Buffer<double>* block : {&b_block_, &x_block_}) {
    if (block->size() != rows * count) *block = {queue, rows * count};
  }
  for (int k = 0; k < count; ++k) {
    if (k > 0) prepare(first + k);
    queue.copy(b_block_.view().subview(k * rows, rows), b_);
    queue.copy(x_block_.view().subview(k * rows, rows), x_);
  }
}

void Workload::take_from_block(int column) {
  worker_.queue().copy(x_, x_block_.view().subview(column * x_.size(), x_.size()));
}

void Workload::zero_x() {
  worker_.queue().zero(x_);
  time_step_ = 0;
}

void Workload::keep_solution() {
  if (rhs_.count <= 1) return;
  const std::vector<double> x = worker_.queue().read(x_);
  solutions_.values.insert(solutions_.values.end(), x.begin(), x.end());
  ++solutions_.count;
}

void Workload::write(const Path& path, io::HostColumns columns) {
  const detail::TraceRange range("write");
  HostComm& host = host_comm(worker_);
  columns.values = renumbering_.to_user(host, std::move(columns.values), columns.count);
  io::write_vectors(host, path, renumbering_.users(), columns);
}

void Workload::write_solutions(const Path& path) {
  if (solutions_.count == 0) return write_x(path);
  write(path, solutions_);
}

void Workload::write_x(const Path& path) { write(path, {1, worker_.queue().read(x_)}); }

void Workload::read_x(const Path& path) {
  upload_column(to_solver(io::read_vectors(host_comm(worker_), path, renumbering_.users())), 0, x_);
}

Rows Workload::rows() const {
  const gallery::DeviceRows& block = problem_.rows;
  return {block.partition.count(worker_.id()), block.offsets.data(), block.columns.data(),
          block.values.data()};
}

}  // namespace rondo::app
