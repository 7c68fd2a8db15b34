#include "bindings/petsc/mat_hints.hpp"

#include <petscdmda.h>

#include <algorithm>

#include "bindings/petsc/arrays.hpp"

namespace rondo::petsc {
namespace {

/// Rondo's limit on the unknowns of a node, and on fields.
constexpr int kMostParts = 64;

void append(std::vector<double>& values, Vec v) {
  PetscInt count = 0;
  ok(VecGetLocalSize(v, &count));
  const Array<const double> array(v, false);
  values.insert(values.end(), array.data(), array.data() + count);
}

MatHints::Vectors vectors_of(MatNullSpace space, PetscInt rows) {
  if (space == nullptr) return {};
  PetscBool has_constant = PETSC_FALSE;
  PetscInt count = 0;
  const Vec* vectors = nullptr;
  ok(MatNullSpaceGetVecs(space, &has_constant, &count, &vectors));
  MatHints::Vectors result{static_cast<bool>(has_constant), static_cast<int>(count)};
  for (PetscInt k = 0; k < count; ++k) append(result.values, vectors[k]);
  if (on_any_rank(comm_of(space), std::ssize(result.values) != std::int64_t{count} * rows))
    throw Error(ErrorKind::invalid_input, "a MatNullSpace's vectors do not have the Mat's rows");
  return result;
}

/// Collective. Rows in no set are one more field, as for PCFIELDSPLIT. Nothing if the sets overlap,
/// or are not of this matrix; or if the fields are too few or too many to tell anything.
std::optional<std::vector<int>> fields_of(Mat a, const std::vector<IS>& sets) {
  if (sets.empty() || sets.size() >= kMostParts) return {};
  PetscInt first = 0;
  PetscInt end = 0;
  ok(MatGetOwnershipRange(a, &first, &end));
  std::vector<int> fields(end - first, -1);
  bool is_valid = true;
  int count = 0;
  for (IS set : sets) {
    PetscInt size = 0;
    const PetscInt* rows = nullptr;
    ok(ISGetLocalSize(set, &size));
    ok(ISGetIndices(set, &rows));
    for (PetscInt k = 0; k < size && is_valid; ++k) {
      is_valid = rows[k] >= first && rows[k] < end && fields[rows[k] - first] < 0;
      if (is_valid) fields[rows[k] - first] = count;
    }
    ok(ISRestoreIndices(set, &rows));
    if (on_any_rank(comm_of(a), size > 0)) ++count;
  }
  std::ranges::replace(fields, -1, count);
  if (on_any_rank(comm_of(a), std::ranges::count(fields, count) > 0)) ++count;
  if (on_any_rank(comm_of(a), !is_valid) || count < 2) return {};
  return fields;
}

std::optional<std::vector<int>> fields_of(const HintSources& sources, const Told& told) {
  std::vector<IS> sets;
  std::vector<Owned<IS>> owned;
  PetscInt count = 0;
  if (!told.splits.empty()) {
    for (const Owned<IS>& split : told.splits) sets.push_back(split.get());
  } else if (has_type(sources.a, MATNEST)) {
    ok(MatNestGetSize(sources.a, &count, nullptr));
    sets.resize(count);
    ok(MatNestGetISs(sources.a, sets.data(), nullptr));
  } else if (sources.dm != nullptr && !has_type(sources.dm, DMDA)) {  // Its nodes are blocks.
    IS* made = nullptr;
    ok(DMCreateFieldIS(sources.dm, &count, nullptr, &made));
    sets.assign(made, made + count);
    for (IS set : sets) owned.emplace_back(set);
    ok(PetscFree(made));
  }
  return fields_of(sources.a, sets);
}

/// Collective. Only a DMDA's points are sure to be in the order of its unknowns.
Coordinates coordinates_of(DM dm, PetscInt nodes) {
  if (dm == nullptr || !has_type(dm, DMDA)) return {};
  Vec points = nullptr;
  PetscInt dimensions = 0;
  ok(DMGetCoordinates(dm, &points));
  ok(DMGetCoordinateDim(dm, &dimensions));
  if (points == nullptr) return {};
  Coordinates result{static_cast<int>(dimensions)};
  append(result.values, points);
  const bool differs = std::ssize(result.values) != std::int64_t{nodes} * dimensions;
  return on_any_rank(comm_of(dm), differs) ? Coordinates{} : result;
}

}  // namespace

MatHints MatHints::read(const HintSources& sources, const Told& told) {
  MatHints hints;
  PetscInt block_size = 1;
  ok(MatGetLocalSize(sources.a, &hints.rows, nullptr));
  ok(MatGetBlockSize(sources.a, &block_size));
  if (block_size <= kMostParts) hints.block_size = static_cast<int>(block_size);
  hints.null_space = vectors_of(sources.null_space, hints.rows);
  hints.near_null_space = vectors_of(sources.near_null_space, hints.rows);
  // A constant alone is what multigrid takes anyway.
  if (Vectors& modes = hints.near_null_space; modes.has_constant && modes.count > 0) {
    modes.values.insert(modes.values.begin(), hints.rows, 1.0);
    ++modes.count;
  }
  hints.fields = fields_of(sources, told);
  hints.coordinates = told.coordinates;
  if (told.coordinates.dimensions > 0) {
    hints.gradient = id_of(told.gradient.get());
  } else if (hints.block_size > 1) {
    hints.coordinates = coordinates_of(sources.dm, hints.rows / block_size);
  }
  return hints;
}

void MatHints::add_to(SolverOptions& options) const {
  options.block_size = block_size;
  options.null_space = {null_space.has_constant, null_space.count, {null_space.values.data()}};
  options.near_null_space = {near_null_space.count, {near_null_space.values.data()}};
  if (fields) options.hints.fields = {fields->data()};
  if (coordinates.dimensions == 0) return;
  options.hints.dimensions = coordinates.dimensions;
  options.hints.points = {
      {std::ssize(coordinates.values) / coordinates.dimensions, coordinates.values.data()}};
}

}  // namespace rondo::petsc
