#pragma once

#include <functional>
#include <limits>
#include <type_traits>

#include "rondo/comm/element.hpp"
#include "rondo/runtime/view.hpp"

namespace rondo {

/// Several values that share one reduction. The four operators below work on each.
template <class T, int N>
struct Values {
  T at[N];

  RONDO_HD T& operator[](int k) { return at[k]; }
  RONDO_HD const T& operator[](int k) const { return at[k]; }
};

namespace detail {

template <Operation kOperation>
struct Builtin {
  static constexpr Operation operation = kOperation;

  template <class T>
  RONDO_HD T operator()(const T& a, const T& b) const {
    if constexpr (kOperation == Operation::plus) return static_cast<T>(a + b);
    if constexpr (kOperation == Operation::times) return static_cast<T>(a * b);
    if constexpr (kOperation == Operation::min) return b < a ? b : a;
    if constexpr (kOperation == Operation::max) return a < b ? b : a;
  }

  template <class T, int N>
  RONDO_HD Values<T, N> operator()(const Values<T, N>& a, const Values<T, N>& b) const {
    Values<T, N> result;
    for (int k = 0; k < N; ++k) result[k] = (*this)(a[k], b[k]);
    return result;
  }
};

}  // namespace detail

using Plus = detail::Builtin<detail::Operation::plus>;
using Times = detail::Builtin<detail::Operation::times>;
using Min = detail::Builtin<detail::Operation::min>;
using Max = detail::Builtin<detail::Operation::max>;

/// Declares an associative operator not to be commutative. Elements are then combined in their
/// order, worker after worker.
template <class Op>
struct InOrder {
  Op op;

  template <class T>
  RONDO_HD T operator()(const T& a, const T& b) const {
    return op(a, b);
  }
};

template <class Op>
InOrder<Op> in_order(Op op) {
  return {op};
}

namespace detail {

/// The standard library's operators count as ours.
template <class Op>
Op canonical(Op op) {
  return op;
}
template <class T>
Plus canonical(std::plus<T>) {
  return {};
}
template <class T>
Times canonical(std::multiplies<T>) {
  return {};
}

template <class Op>
inline constexpr bool kBuiltin = false;
template <Operation kOperation>
inline constexpr bool kBuiltin<Builtin<kOperation>> = true;

template <class Op>
inline constexpr bool kInOrder = false;
template <class Op>
inline constexpr bool kInOrder<InOrder<Op>> = true;

/// A type as so many numbers of another.
template <class T>
struct Numbers {
  using Number = T;
  static constexpr int count = 1;
  static T all(T number) { return number; }
};
template <class T, int N>
struct Numbers<Values<T, N>> {
  using Number = T;
  static constexpr int count = N;
  static Values<T, N> all(T number) {
    Values<T, N> values{};
    for (T& value : values.at) value = number;
    return values;
  }
};

/// Whether the transports reduce it by themselves.
template <class T, class Op>
inline constexpr bool kNative = kBuiltin<Op>&& Element<typename Numbers<T>::Number>;

template <class T, class Op>
Arithmetic arithmetic_of(std::size_t count) {
  static_assert(kNative<T, Op>,
                "a communicator reduces numbers by Plus, Times, Min or Max; for other types and "
                "operators use rondo::reduce");
  return {count * Numbers<T>::count, element_type<typename Numbers<T>::Number>(), Op::operation};
}

template <class T, class Op>
T known_identity() {
  using Number = typename Numbers<T>::Number;
  constexpr bool kKnown = kBuiltin<Op> && std::is_arithmetic_v<Number>;
  static_assert(kKnown,
                "no identity is known for this operator and type: give one, as in "
                "reduce(worker, input, output, op, initial, identity)");
  if constexpr (kKnown) {
    using Limits = std::numeric_limits<Number>;
    const Number most = Limits::has_infinity ? Limits::infinity() : Limits::max();
    const Number least = Limits::has_infinity ? static_cast<Number>(-most) : Limits::lowest();
    return Numbers<T>::all(Op::operation == Operation::plus    ? static_cast<Number>(0)
                           : Op::operation == Operation::times ? static_cast<Number>(1)
                           : Op::operation == Operation::min   ? most
                                                               : least);
  } else {
    return T{};
  }
}

}  // namespace detail
}  // namespace rondo
