#include "precond/ilu/analysis.hpp"

#include <algorithm>
#include <numeric>

#include "comm/host_comm.hpp"
#include "precond/ilu/matching.hpp"
#include "rondo/runtime/pulse.hpp"

namespace rondo::detail {
namespace {

// Up to this size one worker matches the whole matrix, which takes about 30 bytes a nonzero. Beyond
// it each worker matches within its own block.
constexpr Offset kMostGatheredNonzeros = Offset{1} << 24;

HostCsr download(Matrix& a) {
  Queue& queue = a.worker().queue();
  const CsrView csr = a.csr();
  return {queue.read(View(csr.offsets, csr.rows + 1)), queue.read(View(csr.columns, a.nonzeros())),
          queue.read(View(csr.values, a.nonzeros()))};
}

std::vector<GlobalIndex> match_within_block(const Matrix& a, HostCsr own) {
  Offset kept = 0;
  Offset k = 0;
  for_each_pulsing(own.rows(), [&](Index row) {
    for (; k < own.offsets[row + 1]; ++k) {
      own.columns[kept] = own.columns[k];
      own.values[kept] = own.values[k];
      kept += own.columns[k] < a.rows() ? 1 : 0;
    }
    own.offsets[row + 1] = kept;
  });
  own.columns.resize(kept);
  own.values.resize(kept);
  std::vector<GlobalIndex> matched;
  for (const Index column : match_large_entries(own)) matched.push_back(a.first_row() + column);
  return matched;
}

/// All workers' values, one after another, on the first.
template <class T>
std::vector<T> gather_on_first(HostComm& host, std::vector<T> own) {
  Parcels<T> mine;
  mine[0] = std::move(own);
  const Parcels<T> parts = host.exchange(std::move(mine));
  std::size_t count = 0;
  for (const auto& [worker, part] : parts) count += part.size();
  std::vector<T> all;
  all.reserve(count);
  for (const auto& [worker, part] : parts) all.insert(all.end(), part.begin(), part.end());
  return all;
}

std::vector<GlobalIndex> match_whole(const Matrix& a, HostCsr own) {
  HostComm& host = host_comm(a.worker());
  const std::vector<GlobalIndex> ghosts = a.queue().read(a.ghosts());
  const LocalToGlobal global{a.first_row(), a.rows(), ghosts.data()};
  for (Index& column : own.columns) column = static_cast<Index>(global(column));
  std::adjacent_difference(own.offsets.begin(), own.offsets.end(), own.offsets.begin());
  if (host.id() > 0) own.offsets.erase(own.offsets.begin());
  HostCsr whole{gather_on_first(host, std::move(own.offsets)),
                gather_on_first(host, std::move(own.columns)),
                gather_on_first(host, std::move(own.values))};
  Parcels<GlobalIndex> answers;
  if (host.id() == 0) {
    std::partial_sum(whole.offsets.begin(), whole.offsets.end(), whole.offsets.begin());
    for (GlobalIndex row = 0; const Index column : match_large_entries(whole)) {
      answers[a.row_partition().owner(row++)].push_back(column);
    }
  }
  return host.exchange(std::move(answers))[0];
}

/// Row `matched[i]` of it has a 1 in the column of this worker's row i.
std::unique_ptr<Matrix> permutation(Matrix& a, const std::vector<GlobalIndex>& matched) {
  struct Move {
    GlobalIndex to;
    GlobalIndex from;
  };
  Parcels<Move> moves;
  for (GlobalIndex from = a.first_row(); const GlobalIndex to : matched) {
    moves[a.row_partition().owner(to)].push_back({to, from++});
  }
  std::vector<GlobalIndex> columns(a.rows());
  for (const auto& [worker, some] : host_comm(a.worker()).exchange(std::move(moves))) {
    for (const Move& move : some) columns[move.to - a.first_row()] = move.from;
  }
  std::vector<Offset> offsets(a.rows() + 1);
  std::iota(offsets.begin(), offsets.end(), 0);
  Queue& queue = a.worker().queue();
  Csr csr{{queue, offsets}, {}, {queue, std::vector<double>(a.rows(), 1)}};
  const Buffer<GlobalIndex> global(queue, columns);
  localize(a.worker(), global, a.row_partition(), csr);
  return std::make_unique<Matrix>(a.worker(), a.row_partition(), a.row_partition(), std::move(csr));
}

std::vector<Index> places_of(const Matrix& a, const std::vector<GlobalIndex>& matched) {
  const std::vector<GlobalIndex> ghosts = a.queue().read(a.ghosts());
  std::vector<Index> place(a.rows() + ghosts.size(), -1);
  for_each_pulsing(a.rows(), [&](Index row) {
    const GlobalIndex column = matched[row];
    const auto ghost = std::lower_bound(ghosts.begin(), ghosts.end(), column);
    if (column >= a.first_row() && column < a.first_row() + a.rows()) {
      place[column - a.first_row()] = row;
    } else if (ghost != ghosts.end() && *ghost == column) {
      place[a.rows() + (ghost - ghosts.begin())] = row;
    }
  });
  return place;
}

/// The rows of `b` have their diagonals, and their columns ascend.
LevelOrder order_by_level(Queue& queue, const HostCsr& b, bool forward) {
  std::vector<Index> levels(b.rows());
  std::vector<Offset> starts;
  for_each_pulsing(b.rows(), [&](Index step) {
    const Index row = forward ? step : b.rows() - 1 - step;
    Index level = 0;
    for (Offset k = forward ? b.offsets[row] : b.offsets[row + 1] - 1; b.columns[k] != row;
         k += forward ? 1 : -1) {
      level = std::max(level, levels[b.columns[k]] + 1);
    }
    levels[row] = level;
    if (levels[row] == std::ssize(starts)) starts.push_back(0);
    ++starts[levels[row]];
  });
  Offset total = 0;
  for (Offset& start : starts) {
    total += (std::exchange(start, total) + kSliceRows - 1) / kSliceRows * kSliceRows;
  }
  std::vector<Index> order(total, -1);
  for (Index row = 0; row < b.rows(); ++row) order[starts[levels[row]]++] = row;
  return {Buffer<Index>(queue, order), static_cast<Index>(starts.size())};
}

}  // namespace

IluAnalysis analyse_for_ilu(Matrix& a, bool match) {
  Queue& queue = a.queue();
  IluAnalysis result;
  Buffer<Index> places;
  if (match) {
    const bool gathers = a.worker().team_size() > 1 && a.global_nonzeros() <= kMostGatheredNonzeros;
    const std::vector<GlobalIndex> matched =
        gathers ? match_whole(a, download(a)) : match_within_block(a, download(a));
    result.unmatch = permutation(a, matched);
    places = Buffer<Index>(queue, places_of(a, matched));
  }
  result.block = extract_block(a, places);
  const HostCsr pattern{queue.read(result.block.offsets), queue.read(result.block.columns)};
  result.forward = order_by_level(queue, pattern, true);
  result.backward = order_by_level(queue, pattern, false);
  return result;
}

}  // namespace rondo::detail
