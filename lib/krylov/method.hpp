#pragma once

#include <memory>
#include <vector>

#include "krylov/pass.hpp"
#include "op/registry.hpp"

namespace rondo::detail {

/// What a method works on. The pointers are to the device.
struct System {
  Operator& a;
  Operator& m;
  SumWorkspace& sums;
  Pass* pass;
  double* r;  ///< The true residual at the start of a pass; the method may then overwrite it.

  [[nodiscard]] Queue& queue() const { return a.queue(); }
  [[nodiscard]] Index rows() const { return a.rows(); }
  /// Whether M is diagonal, and so applied inside the method's kernels.
  [[nodiscard]] bool fuses() const { return m.diagonal() != nullptr; }
  /// M^-1 if it is diagonal, else the identity.
  [[nodiscard]] Scaling scaling() const { return fuses() ? *m.diagonal() : Scaling{}; }
};

/// A Krylov method for one pass of a solve: see pass.hpp. Its constructor allocates; the rest
/// only enqueues. Scalars are computed in the `then` of a sum, which is all that touches `Pass`.
class KrylovMethod {
 public:
  explicit KrylovMethod(const System& system) : s_(system) {}
  virtual ~KrylovMethod() = default;
  KrylovMethod(const KrylovMethod&) = delete;
  KrylovMethod& operator=(const KrylovMethod&) = delete;

  /// Calls `Pass::begin`.
  virtual void begin() = 0;
  /// One iteration, behind the gate `Pass::running`. Calls `Pass::count`, in `counting`.
  virtual void step() = 0;
  /// Calls `correct`.
  virtual void end(double* x) = 0;

 protected:
  /// A vector that lives as long as the method.
  double* take() { return vectors_.emplace_back(s_.queue(), s_.rows()).data(); }

  System s_;

 private:
  std::vector<Buffer<double>> vectors_;
};

/// The `make_method` of a class whose constructor takes the system, and the options if it has any.
template <class Method>
std::unique_ptr<KrylovMethod> make_new_method(const System& system, const Options& options) {
  if constexpr (std::is_constructible_v<Method, const System&>) {
    return std::make_unique<Method>(system);
  } else {
    return std::make_unique<Method>(system, options);
  }
}

/// Gives a method the keys and the constructor with which it is an operator too.
PartType krylov_part(PartType type);

}  // namespace rondo::detail
