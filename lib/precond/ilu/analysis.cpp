#include "precond/ilu/analysis.hpp"

#include <algorithm>
#include <numeric>

#include "comm/host_comm.hpp"
#include "precond/ilu/matching.hpp"
#include "rondo/runtime/pulse.hpp"

namespace rondo::detail {
namespace {

// Up to this size one worker matches the whole matrix, which takes 20 bytes a nonzero. Beyond it
// each worker matches within its own block.
constexpr Offset kMostGatheredNonzeros = Offset{1} << 24;

HostCsr download(Matrix& a) {
  Queue& queue = a.worker().queue();
  const CsrView csr = a.csr();
  return {queue.read(View(csr.offsets, csr.rows + 1)), queue.read(View(csr.columns, a.nonzeros())),
          queue.read(View(csr.values, a.nonzeros()))};
}

/// The entries of `own` whose `place` is not negative, sorted by that, with a diagonal in every
/// row.
void extract_block(const HostCsr& own, const std::vector<Index>& place, IluAnalysis& result) {
  const std::size_t most = own.values.size() + own.rows();
  result.sources.reserve(most);
  result.block.columns.reserve(most);
  result.block.values.reserve(most);
  std::vector<std::pair<Index, Offset>> entries;
  for_each_pulsing(own.rows(), [&](Index row) {
    entries.clear();
    bool has_diagonal = false;
    for (Offset k = own.offsets[row]; k < own.offsets[row + 1]; ++k) {
      const Index column = place[own.columns[k]];
      if (column >= 0) entries.emplace_back(column, k);
      has_diagonal |= column == row;
    }
    if (!has_diagonal) entries.emplace_back(row, -1);
    std::sort(entries.begin(), entries.end());
    for (const auto& [column, source] : entries) {
      if (column == row) result.diagonals.push_back(std::ssize(result.sources));
      result.sources.push_back(source);
      result.block.columns.push_back(column);
      result.block.values.push_back(source < 0 ? 0 : own.values[source]);
    }
    result.block.end_row();
  });
}

std::vector<Index> own_columns_in_place(const Matrix& a) {
  std::vector<Index> place(a.rows() + a.ghosts().size(), -1);
  std::iota(place.begin(), place.begin() + a.rows(), 0);
  return place;
}

std::vector<GlobalIndex> match_within_block(const Matrix& a, const HostCsr& own) {
  IluAnalysis plain;
  extract_block(own, own_columns_in_place(a), plain);
  std::vector<GlobalIndex> matched;
  for (const Index column : match_large_entries(plain.block))
    matched.push_back(a.first_row() + column);
  return matched;
}

std::vector<GlobalIndex> match_whole(const Matrix& a, const HostCsr& own) {
  struct Entry {
    Index row;
    Index column;
    double value;
  };
  HostComm& host = host_comm(a.worker());
  const std::vector<GlobalIndex> ghosts = a.queue().read(a.ghosts());
  const LocalToGlobal global{a.first_row(), a.rows(), ghosts.data()};
  Parcels<Entry> mine;
  for_each_pulsing(own.rows(), [&](Index row) {
    for (Offset k = own.offsets[row]; k < own.offsets[row + 1]; ++k) {
      mine[0].push_back({static_cast<Index>(a.first_row() + row),
                         static_cast<Index>(global(own.columns[k])), own.values[k]});
    }
  });
  HostCsr whole;
  for (const auto& [worker, entries] : host.exchange(std::move(mine))) {
    for (const Entry& entry : entries) {
      while (whole.rows() < entry.row) whole.end_row();
      whole.columns.push_back(entry.column);
      whole.values.push_back(entry.value);
    }
  }
  Parcels<GlobalIndex> answers;
  if (host.id() == 0) {
    const Partition& rows = a.row_partition();
    while (whole.rows() < rows.rows()) whole.end_row();
    for (GlobalIndex row = 0; const Index column : match_large_entries(whole)) {
      answers[rows.owner(row++)].push_back(column);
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

std::vector<Index> order_by_level(const IluAnalysis& result, bool forward) {
  const HostCsr& b = result.block;
  std::vector<Index> levels(b.rows());
  std::vector<Offset> starts;
  for_each_pulsing(b.rows(), [&](Index step) {
    const Index row = forward ? step : b.rows() - 1 - step;
    const Offset last = forward ? result.diagonals[row] : b.offsets[row + 1];
    for (Offset k = forward ? b.offsets[row] : result.diagonals[row] + 1; k < last; ++k) {
      levels[row] = std::max(levels[row], levels[b.columns[k]] + 1);
    }
    if (levels[row] == std::ssize(starts)) starts.push_back(0);
    ++starts[levels[row]];
  });
  Offset total = 0;
  for (Offset& start : starts) {
    total += (std::exchange(start, total) + kSliceRows - 1) / kSliceRows * kSliceRows;
  }
  std::vector<Index> order(total, -1);
  for (Index row = 0; row < b.rows(); ++row) order[starts[levels[row]]++] = row;
  return order;
}

}  // namespace

IluAnalysis analyse_for_ilu(Matrix& a, bool match) {
  const HostCsr own = download(a);
  IluAnalysis result;
  if (match) {
    const Offset nonzeros = host_comm(a.worker()).all_reduce(a.nonzeros(), Operation::plus);
    const std::vector<GlobalIndex> matched =
        nonzeros <= kMostGatheredNonzeros ? match_whole(a, own) : match_within_block(a, own);
    result.unmatch = permutation(a, matched);
    extract_block(own, places_of(a, matched), result);
  } else {
    extract_block(own, own_columns_in_place(a), result);
  }
  result.forward = order_by_level(result, true);
  result.backward = order_by_level(result, false);
  return result;
}

}  // namespace rondo::detail
