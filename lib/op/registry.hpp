#pragma once

// The registry maps a part's name to its keys, its statements and its constructor. The command
// line, configs, the APIs, `--help` and the manual's table all read it.

#include "config/options.hpp"
#include "op/operator.hpp"
#include "sparse/traits.hpp"

namespace rondo::detail {

class DirectAnalysis;
class KrylovMethod;
struct System;

inline constexpr int kLargestBlock = 64;
inline constexpr int kLongestRestart = 10000;

/// What is known of the unknowns.
struct Unknowns {
  /// A node's unknowns are consecutive. This must divide the number of rows.
  int block_size = 1;
  /// Vectors that the matrix takes nearly to zero. With none: a constant for each unknown of a
  /// node.
  int mode_count = 0;
  /// The worker's rows of them on its device, vector after vector. Only set-up reads them.
  const double* modes = nullptr;

  /// Each own row's field, below `field_count`, on the device. With none, the count is 0, and a
  /// node's unknowns are the fields.
  int field_count = 0;
  const std::int32_t* fields = nullptr;
  std::optional<int> pressure_field;
  /// The point of each own row, axis after axis, on the device; with a `gradient`, those of its own
  /// columns. With none, there are no `dimensions`.
  int dimensions = 0;
  const double* coordinates = nullptr;
  /// Of edge elements. It has A's rows, each with +1 and -1 for an edge's nodes, or one of them if
  /// the other node has been eliminated.
  const Matrix* gradient = nullptr;
  /// The user's stand-in for the pressure's Schur complement, of either sign. It has A's rows and
  /// columns, and no entry outside the pressure's.
  const Matrix* schur = nullptr;
};

/// What a part states of itself. It holds for a tree if it holds for all the tree's parts.
struct Properties {
  bool linear = true;
  bool symmetric = true;  ///< Whenever the matrix is.
  bool independent_of_partition = true;
  bool capturable = true;  ///< If not, its `apply` waits, and its loop must be `stream`.
  /// It gives its `transposed`. If not, transposed solves set it up once more, on A^T.
  bool shares_transpose = false;
  /// It is made alike whether or not a method above `needs_symmetric`, or `needs_definite`.
  bool ignores_symmetric = true, ignores_definite = true;
  /// Its graphs use the matrix only in products, so that may be compact.
  bool only_multiplies = false;
};

/// What a part is made for: an approximate inverse of `a`. All of it outlives the part.
struct Problem {
  Operator& a;
  SumWorkspace& sums;
  const MatrixTraits* traits = nullptr;  ///< Of the matrix as it now is; null for a function.
  Unknowns unknowns;
  const Function* function = nullptr;  ///< The user's preconditioner.
  /// What a method above needs of its preconditioner.
  bool needs_symmetric = false, needs_definite = false;
  /// If it was made for this very matrix, `direct` takes it over.
  std::shared_ptr<DirectAnalysis> analysis;
  /// How much of each own row may be only the rounding of the products that made it, on the device.
  /// Null for the user's matrix.
  const Buffer<double>* noise = nullptr;
  /// The same part as it was made for the transpose of `a`, if it may share that set-up.
  Operator* original = nullptr;
};

struct PartType {
  std::string name;
  std::string help;
  std::vector<Key> keys;
  Properties is;
  bool needs_matrix = true;
  std::unique_ptr<Operator> (*make)(const Problem& problem, const Options& options) = nullptr;

  /// An offer to multigrid, which then runs this smoother inside its own kernels, in either
  /// precision: it is steps x += w D^-1 (b - Ax), where D has the rows' 1-norms, and these are
  /// their weights w.
  std::vector<double> (*smoothing_steps)(int sweeps, bool has_weak_diagonal) = nullptr;

  // For a Krylov method.
  std::unique_ptr<KrylovMethod> (*make_method)(const System& system,
                                               const Options& options) = nullptr;
  /// A linear and symmetric preconditioner; and one that is definite even if the matrix is not.
  bool needs_symmetric = false, needs_definite = false;
};

/// The `make` of a class whose constructor takes those arguments.
template <class Part>
std::unique_ptr<Operator> make_new(const Problem& problem, const Options& options) {
  return std::make_unique<Part>(problem, options);
}

/// One of these at namespace scope adds a part to the registry.
struct Registration {
  explicit Registration(const PartType& type);
};

/// By name.
const std::map<std::string, PartType>& part_types();
/// Of a part that has been through `complete`.
const PartType& type_of(const Options& part);

/// Throws unless some part has each key of the path, which starts with `method` or `precond`.
void check_path(const std::string& path);
/// Checks a part and those within it, and fills in their defaults. A part that is given only by its
/// keys is the one that has them. False if nothing is given.
bool complete(const Options& part);
/// Throws, with the reason, if the method cannot work with that preconditioner.
void check_pairing(const Options& method, const Options& precond);
Properties properties_of(const Options& part);

/// Collective. For a part that has been through `complete`.
std::unique_ptr<Operator> make_part(Problem problem, const Options& part);
/// The same, for a method's preconditioner.
std::unique_ptr<Operator> make_preconditioner(Problem problem, const Options& method,
                                              const Options& precond);

}  // namespace rondo::detail
