#include "precond/dilu/cut_nodes.hpp"

#include <algorithm>

#include "rondo/runtime/launch.hpp"

namespace rondo::detail {

struct CutNodes::Rows {
  std::vector<Index> all;
  std::vector<GlobalIndex> ghosts;

  Rows(const Matrix& a, int size) {
    const GlobalIndex first = a.first_row();
    const GlobalIndex end = first + a.rows();
    const auto add_if_cut = [&](GlobalIndex node) {
      if (node * size >= first && (node + 1) * size <= end) return;
      for (GlobalIndex row = node * size; row < (node + 1) * size; ++row) {
        const bool is_own = row >= first && row < end;
        all.push_back(static_cast<Index>(is_own ? row - first : a.rows() + std::ssize(ghosts)));
        if (!is_own) ghosts.push_back(row);
      }
    };
    if (first == end) return;
    add_if_cut(first / size);
    if ((end - 1) / size != first / size) add_if_cut((end - 1) / size);
  }
};

bool CutNodes::occur(const Partition& partition, int block_size) {
  return std::ranges::any_of(partition.starts(),
                             [&](GlobalIndex start) { return start % block_size != 0; });
}

CutNodes::CutNodes(const Matrix& a, int block_size)
    : CutNodes(a, block_size, Rows(a, block_size)) {}

CutNodes::CutNodes(const Matrix& a, int block_size, const Rows& rows)
    : a_(a),
      size_(block_size),
      halo_(a.worker(), a.row_partition(), Buffer<GlobalIndex>(a.queue(), rows.ghosts)),
      rows_(a.queue(), rows.all),
      inverses_(a.queue(), rows.all.size() * block_size) {}

void CutNodes::update(PivotRules rules, const double* shifts) {
  Queue& queue = a_.queue();
  const CsrView a = a_.csr();
  const int n = size_;
  const Index* const rows = rows_.data();
  double* const inverses = inverses_.data();
  // A row travels as its part of the block, and then its size.
  const int width = n + 1;
  Buffer<double> own(queue, static_cast<std::size_t>(a.rows) * width);
  double* const out = own.data();
  for_each(queue, std::ssize(rows_), [=] RONDO_HD(Index slot) {
    const Index row = rows[slot];
    if (row >= a.rows) return;
    double* const to = out + Offset{row} * width;
    for (int c = 0; c < width; ++c) to[c] = 0;
    for (Offset k = a.offsets[row]; k < a.offsets[row + 1]; ++k) {
      const GlobalIndex c = a.global(a.columns[k]) - (a.global.first + row - slot % n);
      if (c >= 0 && c < n) to[c] = a.values[k];
      if (!rules.definite || c == slot % n) to[n] = std::fmax(to[n], std::fabs(a.values[k]));
    }
    if (shifts != nullptr) to[slot % n] += shifts[row];
  });
  const Ghosted<double> fetched = halo_.fetch(out, width);
  const GhostedView<double> all = fetched.view();
  for_each(queue, std::ssize(rows_) / n, [=] RONDO_HD(Index node) {
    const auto entry = [&](int r, int c) { return all[Offset{rows[node * n + r]} * width + c]; };
    double* const block = inverses + Offset{node} * n * n;
    for (int at = 0; at < n * n; ++at) block[at] = entry(at / n, at % n);
    const auto column_size = [&](int c) {
      double largest = 0;
      for (int r = 0; r < n; ++r) largest = std::fmax(largest, std::fabs(entry(r, c)));
      return largest;
    };
    rules.invert(
        block, n, [&](int r) { return entry(r, n); }, column_size);
  });
}

void CutNodes::apply(double sign, const double* r, double* z) {
  halo_.exchange(r);
  const GhostedView<double> all{r, halo_.ghosts<double>(), a_.rows()};
  const int n = size_;
  const Index* const rows = rows_.data();
  const double* const inverses = inverses_.data();
  for_each(a_.queue(), std::ssize(rows_), [=] RONDO_HD(Index slot) {
    if (rows[slot] >= all.own_count) return;
    double sum = 0;
    for (int c = 0; c < n; ++c) sum += inverses[slot * n + c] * all[rows[slot / n * n + c]];
    z[rows[slot]] = sign * sum;
  });
}

}  // namespace rondo::detail
