// The CG of cg.cu, which is its oracle, as one cooperative kernel. A block keeps its rows of the
// matrix in shared memory, and a thread its entries of the vectors in registers.
//
// The grid meets only in an iteration's two sums. So the new p cannot be handed round. A row hands
// round its z and its old p instead, and whoever needs z + beta p computes it.

#include "krylov/resident_cg.hpp"

#include <algorithm>

#include "krylov/cg_scalars.hpp"
#include "runtime/gpu.hpp"

#ifdef __CUDACC__
#include <cooperative_groups.h>

#include "comm/grid_sum.cuh"
#endif

namespace rondo::detail {
namespace {

constexpr int kResidentThreads = 512;
constexpr int kMostRowsAThread = 4;
constexpr std::size_t kResidentEntryBytes = sizeof(double) + sizeof(Index);

#ifdef __CUDACC__
struct ResidentInput {
  CsrView a;
  Scaling m;
  Residence residence;
  Pass* pass;
  CgScalars* k;
  const double* r;
  double* x;
  double2* z_and_p;
  SumLine* lines;
};

/// A block's entries, in shared memory if they fit.
class BlockEntries {
 public:
  __device__ BlockEntries(const CsrView& a, Offset first, Offset end, std::size_t room)
      : values_(a.values + first), columns_(a.columns + first) {
    extern __shared__ double staged_values[];
    if (end - first > static_cast<Offset>(room)) return;
    Index* const staged_columns = reinterpret_cast<Index*>(staged_values + room);
#pragma unroll 4
    for (int k = threadIdx.x; k < end - first; k += kResidentThreads) {
      staged_values[k] = __ldg(values_ + k);
      staged_columns[k] = __ldg(columns_ + k);
    }
    values_ = staged_values;
    columns_ = staged_columns;
  }

  /// From a whole warp: its rows of A (z + beta p). This thread has every `lanes`-th entry.
  __device__ double times(const double2* z_and_p, double beta, int first, int end,
                          int lanes) const {
    double sum = 0;
    for (; first < end; first += kInFlight * lanes) {
      double2 pairs[kInFlight];
#pragma unroll
      for (int u = 0, k = first; u < kInFlight; ++u, k += lanes) {
        pairs[u] = k < end ? z_and_p[columns_[k]] : double2{};
      }
#pragma unroll
      for (int u = 0, k = first; u < kInFlight; ++u, k += lanes) {
        if (k < end) sum = fma(values_[k], fma(beta, pairs[u].y, pairs[u].x), sum);
      }
    }
    for (int step = lanes / 2; step > 0; step /= 2) sum += __shfl_xor_sync(0xFFFFFFFF, sum, step);
    return sum;
  }

 private:
  const double* values_;
  const Index* columns_;
};

/// Every block makes the same decisions in a copy of its own. Only the first deals with the host.
struct Decisions {
  Pass pass;
  CgScalars k;
  double norm;
  bool needs_scaled;

  __device__ void copy(const Pass& from, const CgScalars& scalars) {
    pass = from;
    k = scalars;
    k.begin(pass);
    if (blockIdx.x != 0) pass.monitor = {.stride = from.monitor.stride};
  }
};

/// What a thread holds of a row. Its other lanes, and rows past the end, have zeros for vectors.
struct ResidentRow {
  Index i;  ///< Negative for those.
  int first, end;
  double m, r, e, p, q;
};

template <int kRows>
__global__ void __launch_bounds__(kResidentThreads, 1) resident_cg(Gate gate, ResidentInput in) {
  if (!gate.open()) return;
  __shared__ alignas(Decisions) std::byte room[sizeof(Decisions)];
  auto& decisions = *reinterpret_cast<Decisions*>(room);
  Pass& pass = decisions.pass;
  CgScalars& k = decisions.k;
  if (threadIdx.x == 0) decisions.copy(*in.pass, *in.k);
  GridSum<1, kResidentThreads, false> sum_pq(in.lines);
  GridSum<2, kResidentThreads, true> sum_rr_and_rz(in.lines + gridDim.x);
  GridSum<1, kResidentThreads, false> sum_scaled(in.lines + 2 * gridDim.x);
  volatile int& stop = in.lines[gridDim.x].flag;

  const CsrView& a = in.a;
  const int lanes = in.residence.lanes;
  const int lane = threadIdx.x % lanes;
  const auto first_row = static_cast<Index>(Offset{a.rows} * blockIdx.x / gridDim.x);
  const auto end_row = static_cast<Index>(Offset{a.rows} * (blockIdx.x + 1) / gridDim.x);
  const Offset base = a.offsets[first_row];
  ResidentRow rows[kRows]{};
#pragma unroll
  for (int slot = 0; slot < kRows; ++slot) {
    ResidentRow& row = rows[slot];
    const Index i = first_row + (slot * kResidentThreads + threadIdx.x) / lanes;
    row.i = i < end_row && lane == 0 ? i : -1;
    if (i >= end_row) continue;
    row.first = static_cast<int>(a.offsets[i] - base) + lane;
    row.end = static_cast<int>(a.offsets[i + 1] - base);
    if (lane != 0) continue;
    row.m = in.m(i, 1);
    row.r = in.r[i];
    if (in.pass->resumes) row.p = in.z_and_p[i].y;
  }
  const BlockEntries entries(a, base, a.offsets[end_row], in.residence.entries_each);
  cooperative_groups::this_grid().sync();

  const auto precondition = [&] {  // z = M^-1 r
    Sums<2> terms{};
#pragma unroll
    for (const ResidentRow& row : rows) {
      const double z = row.m * row.r;
      if (row.i >= 0) in.z_and_p[row.i] = {z, row.p};
      PlainSum<2>::add(terms, {{row.r * row.r, row.r * z}});
    }
    return terms;
  };
  sum_rr_and_rz(precondition(), [&](const Sums<2>& total) {
    k.rho.set(total[1]);
    pass.begin(std::sqrt(total[0]));
  });
  while (pass.running != 0) {
    const double beta = k.rho.ratio;
    Sums<1> pq{};
#pragma unroll
    for (ResidentRow& row : rows) {
      const double q = entries.times(in.z_and_p, beta, row.first, row.end, lanes);
      row.p = fma(beta, row.p, row.m * row.r);  // p = z + beta p
      row.q = row.i >= 0 ? q : 0;               // q = Ap
      pq[0] += row.p * row.q;
    }
    sum_pq(pq, [&](const Sums<1>& total) { k.new_alpha(pass, total[0]); });
    if (pass.running == 0) break;
#pragma unroll
    for (ResidentRow& row : rows) {
      row.e += k.alpha * row.p;
      row.r -= k.alpha * row.q;
    }
    if (threadIdx.x == 0 && pass.sees_stop()) stop = 1;
    sum_rr_and_rz(precondition(), [&](const Sums<2>& total) {
      k.rho.set(total[1]);
      decisions.norm = std::sqrt(total[0]);
      const bool stops = pass.asks_host() && stop != 0;
      decisions.needs_scaled = !stops && pass.needs_scaled(decisions.norm);
      if (!decisions.needs_scaled) stops ? pass.stop() : pass.count(decisions.norm);
    });
    if (!decisions.needs_scaled) continue;
    // A third word in each iteration's sum would cost more than this sum does in the last few.
    Sums<1> scaled{};
#pragma unroll
    for (int slot = 0; slot < kRows; ++slot) {  // A range here puts the rows in local memory.
      if (rows[slot].i >= 0) scaled[0] += pass.scaled_square(rows[slot].i, rows[slot].r);
    }
    sum_scaled(scaled,
               [&](const Sums<1>& total) { pass.count(decisions.norm, std::sqrt(total[0])); });
  }

#pragma unroll
  for (const ResidentRow& row : rows) {
    const auto e = [&](Index) { return row.e; };
    if (row.i >= 0) AddCorrection<decltype(e)>{&pass, in.x, e}(row.i);
  }
  if (blockIdx.x == 0 && threadIdx.x == 0) *in.pass = pass, *in.k = k;
}

class ResidentCg : public KrylovMethod {
 public:
  ResidentCg(const System& system, const Residence& residence)
      : KrylovMethod(system),
        residence_(residence),
        scalars_(system.queue(), 1),
        z_and_p_(system.queue(), system.rows()),
        lines_(system.queue(), 3 * residence.blocks) {
    system.a.matrix()->keep_csr();
  }

  void begin() override {}
  void step() override {}

  void end(double* x) override {
    const bool one_each = s_.rows() <= residence_.blocks * (kResidentThreads / residence_.lanes);
    launch_pointer(s_.queue(),
                   {.grid = static_cast<unsigned>(residence_.blocks),
                    .block = kResidentThreads,
                    .shared_bytes = residence_.entries_each * kResidentEntryBytes,
                    .cooperative = true},
                   Gated::yes, one_each ? resident_cg<1> : resident_cg<kMostRowsAThread>,
                   gate_of(s_.queue()),
                   {s_.a.matrix()->csr(), s_.scaling(), residence_, s_.pass, scalars_.data(), s_.r,
                    x, z_and_p_.data(), lines_.data()});
  }

 private:
  Residence residence_;
  Buffer<CgScalars> scalars_;
  Buffer<double2> z_and_p_;
  Buffer<SumLine> lines_;
};
#endif

}  // namespace

std::optional<Residence> find_residence(Device device, const MatrixTraits& traits) {
  // Of a multiprocessor's memory, the rest is its cache for z and p.
  constexpr double kStagedShare = 0.85;
  constexpr Offset kMostBatches = 16;
  if (!device.is_gpu()) return {};
  const GpuFacts& gpu = gpu_facts(device.ordinal);
  const GlobalIndex threads = GlobalIndex{gpu.multiprocessors} * kResidentThreads;
  int lanes = 1;
  while (lanes < 32 && 4 * lanes < traits.longest_row && 2 * lanes * traits.rows <= threads) {
    lanes *= 2;
  }
  const auto blocks =
      static_cast<int>(std::min(traits.rows * lanes - 1, threads - 1) / kResidentThreads + 1);
  const auto room = static_cast<Offset>(kStagedShare * gpu.shared_bytes / kResidentEntryBytes);
  if (traits.rows > kMostRowsAThread * threads || traits.nonzeros > room * blocks ||
      traits.longest_row > kMostBatches * kInFlight * lanes) {
    return {};
  }
  const Offset most = (traits.rows / blocks + 1) * traits.longest_row;
  return Residence{blocks, lanes, static_cast<std::size_t>(std::min(most, room))};
}

std::unique_ptr<KrylovMethod> make_resident_cg([[maybe_unused]] const System& system,
                                               [[maybe_unused]] const Residence& residence) {
#ifdef __CUDACC__
  return std::make_unique<ResidentCg>(system, residence);
#else
  refuse_host_code();
#endif
}

}  // namespace rondo::detail
