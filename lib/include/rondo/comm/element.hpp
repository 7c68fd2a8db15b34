#pragma once

#include <cstddef>
#include <cstdint>
#include <type_traits>
#include <vector>

namespace rondo::detail {

/// The types and operators that NCCL and MPI both reduce by themselves.
enum class ElementType { int8, uint8, int32, uint32, int64, uint64, float32, float64 };
enum class Operation { plus, times, min, max };

template <class T>
concept Element = std::is_same_v<T, float> || std::is_same_v<T, double> ||
    (std::is_integral_v<T> && !std::is_same_v<T, bool> &&
     (sizeof(T) == 1 || sizeof(T) == 4 || sizeof(T) == 8));

template <Element T>
constexpr ElementType element_type() {
  if (std::is_floating_point_v<T>)
    return sizeof(T) == 4 ? ElementType::float32 : ElementType::float64;
  if (sizeof(T) == 1) return std::is_signed_v<T> ? ElementType::int8 : ElementType::uint8;
  if (sizeof(T) == 4) return std::is_signed_v<T> ? ElementType::int32 : ElementType::uint32;
  return std::is_signed_v<T> ? ElementType::int64 : ElementType::uint64;
}

/// Calls `visitor` with a zero of the type that `type` stands for.
template <class Visitor>
auto visit_element(ElementType type, Visitor visitor) {
  switch (type) {
    case ElementType::int8:
      return visitor(std::int8_t{});
    case ElementType::uint8:
      return visitor(std::uint8_t{});
    case ElementType::int32:
      return visitor(std::int32_t{});
    case ElementType::uint32:
      return visitor(std::uint32_t{});
    case ElementType::int64:
      return visitor(std::int64_t{});
    case ElementType::uint64:
      return visitor(std::uint64_t{});
    case ElementType::float32:
      return visitor(float{});
    case ElementType::float64:
      break;
  }
  return visitor(double{});
}

/// An element-wise reduction of `count` numbers.
struct Arithmetic {
  std::size_t count;
  ElementType type;
  Operation operation;

  [[nodiscard]] std::size_t bytes() const {
    return count * visit_element(type, [](auto zero) { return sizeof(zero); });
  }
};

/// One side of a point-to-point message.
struct Message {
  int worker;
  void* data;
  std::size_t bytes;
};

inline constexpr int kEveryWorker = -1;

struct Reduction {
  const void* in;
  void* out;  ///< Null on a worker that does not get the result.
  Arithmetic arithmetic;
  int root = kEveryWorker;
};

/// Operations that start together, so that none waits for another.
struct Batch {
  std::vector<Message> sends;
  std::vector<Message> receives;
  std::vector<Reduction> reductions;
};

}  // namespace rondo::detail
