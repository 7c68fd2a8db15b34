#include "comm/mpi_link.hpp"

#include <algorithm>
#include <array>
#include <climits>
#include <cstdlib>
#include <cstring>
#include <functional>
#include <type_traits>
#include <utility>

#include "runtime/fail.hpp"
#include "runtime/wait.hpp"

namespace rondo::detail {
namespace {

// Parcels travel in units of this many bytes, so that an int counts up to 128 GiB.
constexpr std::size_t kUnit = 64;
constexpr int kParcelTag = 0;

MPI_Datatype mpi_type(ElementType type) {
  const std::array<MPI_Datatype, 8> types{MPI_INT8_T,  MPI_UINT8_T,  MPI_INT32_T, MPI_UINT32_T,
                                          MPI_INT64_T, MPI_UINT64_T, MPI_FLOAT,   MPI_DOUBLE};
  return types.at(static_cast<std::size_t>(type));
}

void add_bytes(void* in, void* total, int* count, MPI_Datatype*) {
  auto* const sums = static_cast<std::uint8_t*>(total);
  std::transform(sums, sums + *count, static_cast<const std::uint8_t*>(in), sums, std::plus<>{});
}

MPI_Op mpi_operation(const Arithmetic& arithmetic) {
  const Operation operation = arithmetic.operation;
  // Open MPI's vectorised sum of bytes saturates, where every other transport's wraps around.
  if (operation == Operation::plus &&
      (arithmetic.type == ElementType::int8 || arithmetic.type == ElementType::uint8)) {
    static MPI_Op wrapping_sum = MPI_OP_NULL;
    if (wrapping_sum == MPI_OP_NULL) {
      check_mpi(MPI_Op_create(add_bytes, 1, &wrapping_sum), "MPI_Op_create");
    }
    return wrapping_sum;
  }
  const std::array<MPI_Op, 4> operations{MPI_SUM, MPI_PROD, MPI_MIN, MPI_MAX};
  return operations.at(static_cast<std::size_t>(operation));
}

/// Sums and products of integers wrap around.
template <class T>
T combined(T total, T value, Operation operation) {
  using Wide = std::conditional_t<std::is_integral_v<T>, std::uint64_t, T>;
  if (operation == Operation::min) return total < value ? total : value;
  if (operation == Operation::max) return total > value ? total : value;
  const auto a = static_cast<Wide>(total);
  const auto b = static_cast<Wide>(value);
  return static_cast<T>(operation == Operation::plus ? a + b : a * b);
}

bool test(MPI_Request& request) {
  int done = 0;
  check_mpi(MPI_Test(&request, &done, MPI_STATUS_IGNORE), "MPI_Test");
  return done != 0;
}

std::vector<Bytes> own(Bytes first, Bytes second = {}) {
  std::vector<Bytes> memory;
  memory.push_back(std::move(first));
  memory.push_back(std::move(second));
  return memory;
}

class UnitType {
 public:
  UnitType() {
    check_mpi(MPI_Type_contiguous(kUnit, MPI_BYTE, &type_), "MPI_Type_contiguous");
    check_mpi(MPI_Type_commit(&type_), "MPI_Type_commit");
  }
  ~UnitType() { MPI_Type_free(&type_); }
  UnitType(const UnitType&) = delete;
  UnitType& operator=(const UnitType&) = delete;

  [[nodiscard]] MPI_Datatype get() const { return type_; }

 private:
  MPI_Datatype type_ = MPI_DATATYPE_NULL;
};

}  // namespace

bool mpi_finalized() {
  int flag = 0;
  MPI_Finalized(&flag);
  return flag != 0;
}

void start_mpi(int thread_level) {
  if (mpi_finalized()) reject("MPI has been finalized; make teams and solve before MPI_Finalize");
  int started = 0;
  MPI_Initialized(&started);
  if (started != 0) return;
  int provided = 0;
  check_mpi(MPI_Init_thread(nullptr, nullptr, thread_level, &provided), "MPI_Init_thread");
  std::atexit([] {
    if (!mpi_finalized()) MPI_Finalize();
  });
}

void check_mpi(int code, const char* call) {
  if (code == MPI_SUCCESS) return;
  std::array<char, MPI_MAX_ERROR_STRING> text{};
  int length = 0;
  MPI_Error_string(code, text.data(), &length);
  fail(ErrorKind::failure, "{} failed: {}", call, text.data());
}

int mpi_count(std::size_t count) {
  if (count > INT_MAX) {
    fail(ErrorKind::failure, "a message of {} items is more than MPI-3 can count", count);
  }
  return static_cast<int>(count);
}

void abandon(std::shared_ptr<void> memory) {
  static auto* const kept = new std::vector<std::shared_ptr<void>>;
  kept->push_back(std::move(memory));
}

void reduce_locally(const void* in, void* total, const Arithmetic& arithmetic) {
  visit_element(arithmetic.type, [&]<class T>(T) {
    auto* const totals = static_cast<T*>(total);
    std::transform(totals, totals + arithmetic.count, static_cast<const T*>(in), totals,
                   [&](T sum, T value) { return combined(sum, value, arithmetic.operation); });
  });
}

MpiLink::MpiLink(MPI_Comm parent) : comm_(parent) {
  if (!uses_mpi()) return;
  start_mpi();
  if (parent == MPI_COMM_NULL) reject("a team cannot be made from MPI_COMM_NULL");
  check_mpi(MPI_Comm_dup(parent, &comm_), "MPI_Comm_dup");
  MPI_Comm_set_errhandler(comm_, MPI_ERRORS_RETURN);
  MPI_Comm_rank(comm_, &rank_);
  MPI_Comm_size(comm_, &size_);
}

MpiLink::~MpiLink() {
  if (is_freed_ && uses_mpi() && !is_cut()) MPI_Comm_free(&comm_);
}

std::vector<Bytes> MpiLink::complete(std::string_view what, MPI_Request& request,
                                     std::vector<Bytes> memory) {
  try {
    wait_until(what, [&] { return test(request); });
  } catch (...) {
    abandon(std::make_shared<std::vector<Bytes>>(std::move(memory)));
    throw;
  }
  return memory;
}

std::unique_ptr<MpiLink> MpiLink::split(int colour) const {
  if (!uses_mpi()) return colour == MPI_UNDEFINED ? nullptr : std::make_unique<MpiLink>(comm_);
  MPI_Comm part = MPI_COMM_NULL;
  check_mpi(MPI_Comm_split(comm_, colour, rank_, &part), "MPI_Comm_split");
  if (part == MPI_COMM_NULL) return nullptr;
  auto link = std::make_unique<MpiLink>(part);
  MPI_Comm_free(&part);
  return link;
}

MPI_Request MpiLink::start_all_reduce(Bytes& data, const Arithmetic& arithmetic) {
  MPI_Request request = MPI_REQUEST_NULL;
  check_mpi(MPI_Iallreduce(MPI_IN_PLACE, data.data(), mpi_count(arithmetic.count),
                           mpi_type(arithmetic.type), mpi_operation(arithmetic), comm_, &request),
            "MPI_Iallreduce");
  return request;
}

MPI_Request MpiLink::start_reduce(Bytes& data, const Arithmetic& arithmetic) {
  MPI_Request request = MPI_REQUEST_NULL;
  check_mpi(MPI_Ireduce(rank_ == 0 ? MPI_IN_PLACE : data.data(), rank_ == 0 ? data.data() : nullptr,
                        mpi_count(arithmetic.count), mpi_type(arithmetic.type),
                        mpi_operation(arithmetic), 0, comm_, &request),
            "MPI_Ireduce");
  return request;
}

MPI_Request MpiLink::start_all_gather(Bytes& all, const int* counts, const int* starts) {
  MPI_Request request = MPI_REQUEST_NULL;
  check_mpi(MPI_Iallgatherv(MPI_IN_PLACE, 0, MPI_BYTE, all.data(), counts, starts, MPI_BYTE, comm_,
                            &request),
            "MPI_Iallgatherv");
  return request;
}

MPI_Request MpiLink::start_broadcast(Bytes& data, int root) {
  MPI_Request request = MPI_REQUEST_NULL;
  check_mpi(MPI_Ibcast(data.data(), mpi_count(data.size()), MPI_BYTE, root, comm_, &request),
            "MPI_Ibcast");
  return request;
}

Bytes MpiLink::all_reduce(Bytes mine, const Arithmetic& arithmetic) {
  if (size_ == 1) return mine;
  MPI_Request request = start_all_reduce(mine, arithmetic);
  return std::move(complete("an all-reduce of the ranks", request, own(std::move(mine)))[0]);
}

Bytes MpiLink::all_gather(const Bytes& mine, const std::vector<std::size_t>& sizes) {
  if (size_ == 1) return mine;
  Bytes layout(2 * sizes.size() * sizeof(int));
  auto* const counts = reinterpret_cast<int*>(layout.data());
  int* const starts = counts + size_;
  std::size_t total = 0;
  for (int rank = 0; rank < size_; ++rank) {
    starts[rank] = mpi_count(total);
    counts[rank] = mpi_count(sizes[rank]);
    total += sizes[rank];
  }
  Bytes all(total);
  std::copy(mine.begin(), mine.end(), all.begin() + starts[rank_]);
  MPI_Request request = start_all_gather(all, counts, starts);
  return std::move(
      complete("an all-gather of the ranks", request, own(std::move(all), std::move(layout)))[0]);
}

Bytes MpiLink::broadcast(Bytes data, int root) {
  if (size_ == 1) return data;
  const auto share = [&](Bytes bytes) {
    MPI_Request request = start_broadcast(bytes, root);
    return std::move(complete("a broadcast", request, own(std::move(bytes)))[0]);
  };
  std::size_t size = data.size();
  Bytes header(sizeof size);
  std::memcpy(header.data(), &size, sizeof size);
  std::memcpy(&size, share(std::move(header)).data(), sizeof size);
  data.resize(size);
  return share(std::move(data));
}

// The nonblocking consensus of Hoefler, Siebert and Lumsdaine (2010): a rank whose synchronous
// sends have all been matched enters a barrier, and receives until that barrier completes.
std::map<int, Bytes> MpiLink::exchange(std::map<int, Bytes> parcels) {
  std::map<int, Bytes> arrived;
  if (size_ == 1) return arrived;
  const UnitType unit;
  std::vector<MPI_Request> sends;
  std::vector<MPI_Request> receives;
  const auto all_done = [](std::vector<MPI_Request>& requests) {
    return std::all_of(requests.begin(), requests.end(), test);
  };
  const auto receive_one = [&] {
    int found = 0;
    MPI_Status status;
    check_mpi(MPI_Iprobe(MPI_ANY_SOURCE, kParcelTag, comm_, &found, &status), "MPI_Iprobe");
    if (found == 0) return;
    int units = 0;
    MPI_Get_count(&status, unit.get(), &units);
    Bytes& parcel = arrived[status.MPI_SOURCE] = Bytes(units * kUnit);
    check_mpi(MPI_Irecv(parcel.data(), units, unit.get(), status.MPI_SOURCE, kParcelTag, comm_,
                        &receives.emplace_back()),
              "MPI_Irecv");
  };

  try {
    for (auto& [rank, parcel] : parcels) {
      const std::size_t units = (parcel.size() + kUnit - 1) / kUnit;
      parcel.resize(units * kUnit);
      check_mpi(MPI_Issend(parcel.data(), mpi_count(units), unit.get(), rank, kParcelTag, comm_,
                           &sends.emplace_back()),
                "MPI_Issend");
    }
    wait_until("other ranks to take their parcels", [&] {
      receive_one();
      return all_done(sends);
    });
    MPI_Request barrier = MPI_REQUEST_NULL;
    check_mpi(MPI_Ibarrier(comm_, &barrier), "MPI_Ibarrier");
    wait_until("parcels from other ranks", [&] {
      receive_one();
      return test(barrier) && all_done(receives);
    });
  } catch (...) {
    abandon(std::make_shared<std::map<int, Bytes>>(std::move(parcels)));
    abandon(std::make_shared<std::map<int, Bytes>>(std::move(arrived)));
    throw;
  }
  return arrived;
}

}  // namespace rondo::detail
