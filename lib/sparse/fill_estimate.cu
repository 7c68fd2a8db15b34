// Cohen's estimate (1998). Each column draws a few uniform keys, and each row takes the greatest of
// those that it reaches. The more columns it reaches, the nearer these are to 1.

#include "sparse/fill_estimate.hpp"

#include <cmath>

#include "comm/host_comm.hpp"
#include "runtime/scan.hpp"
#include "sparse/fold.hpp"
#include "sparse/hash.hpp"

namespace rondo::detail {
namespace {

constexpr int kKeys = 8;
using Keys = Values<std::uint32_t, kKeys>;

Buffer<Keys> greatest_reached(const Pattern& a, const Buffer<Keys>& of_columns) {
  const Ghosted<Keys> fetched = a.halo().fetch(of_columns.data());
  const GhostedView<Keys> keys = fetched.view();
  const Index* const columns = a.csr().columns;
  Buffer<Keys> of_rows(a.queue(), a.rows());
  Keys* const out = of_rows.data();
  fold_rows<Keys>(
      a, Max{}, [=] RONDO_HD(Index, Offset k) { return keys[columns[k]]; },
      [=] RONDO_HD(Index row, const Keys& greatest) { out[row] = greatest; });
  return of_rows;
}

}  // namespace

Offset estimate_nonzeros(const Pattern& r, const Pattern& a, const Pattern& p) {
  Queue& queue = a.queue();
  const CsrView columns = p.csr();
  Buffer<Keys> drawn(queue, columns.own_columns);
  Keys* const draw = drawn.data();
  for_each(queue, Offset{columns.own_columns} * kKeys, [=] RONDO_HD(Offset at) {
    draw[at / kKeys][static_cast<int>(at % kKeys)] =
        static_cast<std::uint32_t>(splitmix64(columns.global.first * kKeys + at) >> 32);
  });
  const Buffer<Keys> reached = greatest_reached(r, greatest_reached(a, greatest_reached(p, drawn)));
  const Keys* const keys = reached.data();
  Buffer<Offset> lengths(queue, r.rows() + 1);
  Offset* const length = lengths.data();
  for_each(queue, r.rows(), [=] RONDO_HD(Index row) {
    double sum = 0;
    for (const std::uint32_t key : keys[row].at) sum -= std::log((key + 0.5) * 0x1p-32);
    length[row] = std::llround((kKeys - 1) / sum);
  });
  return host_comm(a.worker()).all_reduce(counts_to_offsets(queue, lengths), Operation::plus);
}

}  // namespace rondo::detail
