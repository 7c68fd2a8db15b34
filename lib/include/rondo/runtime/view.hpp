#pragma once

#include <cstddef>
#include <type_traits>
#include <utility>

/// Marks a function or lambda that runs on either backend.
#ifdef __CUDACC__
#define RONDO_HD __host__ __device__
#else
#define RONDO_HD
#endif

namespace rondo {
namespace detail {

/// A view, or an owner of an array.
template <class A>
concept Array = requires(A& array) {
  requires std::is_pointer_v<decltype(array.data())>;
  array.size();
};

template <Array A>
using ElementOf = std::remove_cvref_t<decltype(*std::declval<A&>().data())>;

template <class A, class T>
concept OwnerOf = Array<A> && !requires(A & view) {
  view.subview(0, 0);
}
&&std::is_convertible_v<decltype(std::declval<A&>().data()), T*>;

}  // namespace detail

/// A pointer and a count, which kernels take by value. It owns nothing.
template <class T>
class View {
 public:
  View() = default;
  RONDO_HD View(T* data, std::size_t size) : data_(data), size_(size) {}
  template <class U, class = std::enable_if_t<std::is_same_v<const U, T>>>
  RONDO_HD View(const View<U>& other) : View(other.data(), other.size()) {}
  /// Views a `Buffer`, a `Pinned`, a `std::vector` or the like.
  template <detail::OwnerOf<T> Owner>
  View(Owner& owner) : View(owner.data(), owner.size()) {}

  [[nodiscard]] RONDO_HD T* data() const { return data_; }
  [[nodiscard]] RONDO_HD std::size_t size() const { return size_; }
  [[nodiscard]] RONDO_HD bool empty() const { return size_ == 0; }
  RONDO_HD T& operator[](std::size_t i) const { return data_[i]; }
  [[nodiscard]] RONDO_HD View subview(std::size_t first, std::size_t count) const {
    return {data_ + first, count};
  }

 private:
  T* data_ = nullptr;
  std::size_t size_ = 0;
};

}  // namespace rondo
