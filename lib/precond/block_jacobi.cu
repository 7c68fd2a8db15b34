// The inverses of the diagonal blocks of `size` consecutive rows. Workers that share a block each
// invert all of it, so the partition does not matter.

#include <cmath>

#include "op/registry.hpp"
#include "precond/gauss_jordan.hpp"
#include "rondo/runtime/error.hpp"
#include "sparse/find.hpp"

namespace rondo::detail {
namespace {

/// The blocks that hold a worker's rows. Their other rows, before and after its own, are its
/// ghosts.
struct Blocks {
  Index rows;  ///< Own ones.
  int size;
  int lead;         ///< Ghosts before them.
  double* inverse;  ///< Entry k of a row's part of its block is at `k * all() + row`.

  [[nodiscard]] RONDO_HD Index all() const {
    return rows == 0 ? 0 : (lead + rows + size - 1) / size * size;
  }
  [[nodiscard]] RONDO_HD Index ghost(Index k) const { return k < lead ? k : k + rows; }
  [[nodiscard]] RONDO_HD double& at(Index row, int k) const {
    return inverse[Offset{k} * all() + row];
  }
};

std::vector<GlobalIndex> ghosts_of(const Blocks& blocks, GlobalIndex first_row) {
  std::vector<GlobalIndex> ghosts(blocks.all() - blocks.rows);
  for (Index k = 0; GlobalIndex & ghost : ghosts)
    ghost = first_row - blocks.lead + blocks.ghost(k++);
  return ghosts;
}

/// False if the block is singular.
RONDO_HD bool invert(const Blocks& blocks, Index first, int n) {
  bool is_regular = true;
  gauss_jordan([&](int i, int k) -> double& { return blocks.at(first + i, k); }, n, true,
               [&](int, double pivot) {
                 is_regular = is_regular && std::isfinite(1 / pivot);
                 return pivot;
               });
  return is_regular;
}

class BlockJacobi : public Operator {
 public:
  BlockJacobi(const Problem& problem, const Options&)
      : BlockJacobi(*problem.a.matrix(), problem.unknowns.block_size) {}
  BlockJacobi(Matrix& a, int size)
      : Operator(a.worker(), a.row_partition()),
        a_(a),
        blocks_{a.rows(), size, static_cast<int>(a.first_row() % size), nullptr},
        inverse_(a.worker().queue(), static_cast<std::size_t>(blocks_.all()) * size),
        halo_(a.worker(), a.row_partition(),
              Buffer<GlobalIndex>(a.queue(), ghosts_of(blocks_, a.first_row()))) {
    blocks_.inverse = inverse_.data();
    BlockJacobi::update();
  }

  void apply(const double* r, double* z) override {
    const Blocks blocks = blocks_;
    const double* const ghosts = halo_.ghosts<double>();
    halo_.exchange(r);
    for_each(queue(), blocks.rows, [=] RONDO_HD(Index i) {
      const Index row = i + blocks.lead;
      double total = 0;
      for (int k = 0; k < blocks.size; ++k) {
        const Index j = row - row % blocks.size + k - blocks.lead;
        total += blocks.at(row, k) * (j < 0             ? ghosts[j + blocks.lead]
                                      : j < blocks.rows ? r[j]
                                                        : ghosts[j + blocks.lead - blocks.rows]);
      }
      z[i] = total;
    });
  }

  void update() override {
    gather_blocks();
    const Blocks blocks = blocks_;
    queue().synchronize();
    worker().barrier();
    const auto singular = find_first(
        queue(), blocks.all() / blocks.size,
        [=] RONDO_HD(Index block) { return !invert(blocks, block * blocks.size, blocks.size); });
    if (singular) {
      throw Error(
          ErrorKind::invalid_input,
          "the diagonal block that starts at " +
              row_name(a_.first_row() - blocks.lead + *singular * blocks.size) +
              " is singular; check the block size, or choose the preconditioner auto or ilu");
    }
    worker().barrier();
  }

  void gather_blocks() {
    Queue& queue = this->queue();
    const Blocks blocks = blocks_;
    const CsrView a = a_.csr();
    const GlobalIndex first = a_.first_row();
    queue.zero(inverse_);
    for_each(queue, blocks.rows, [=] RONDO_HD(Index i) {
      const GlobalIndex start = (first + i) / blocks.size * blocks.size;
      for (Offset k = a.offsets[i]; k < a.offsets[i + 1]; ++k) {
        const GlobalIndex j = a.global(a.columns[k]) - start;
        if (j >= 0 && j < blocks.size)
          blocks.at(i + blocks.lead, static_cast<int>(j)) = a.values[k];
      }
    });
    worker().barrier();
    const double* const ghosts = halo_.ghosts<double>();
    for (int k = 0; k < blocks.size; ++k) {
      halo_.exchange<double>(blocks.rows > 0 ? &blocks.at(blocks.lead, k) : nullptr);
      for_each(queue, blocks.all() - blocks.rows,
               [=] RONDO_HD(Index g) { blocks.at(blocks.ghost(g), k) = ghosts[g]; });
    }
  }

 private:
  Matrix& a_;
  Blocks blocks_;
  Buffer<double> inverse_;
  Halo halo_;
};

const Registration block_jacobi({.name = "block-jacobi",
                                 .help = "The diagonal blocks of the block size",
                                 .make = make_new<BlockJacobi>});

}  // namespace
}  // namespace rondo::detail
