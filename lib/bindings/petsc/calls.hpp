#pragma once

// Within the plug-in, errors are exceptions. `ok` makes one of PETSc's code, and `guarded` makes a
// code of any.

#include <petscmat.h>

#include <memory>
#include <new>
#include <type_traits>

#include "bindings/petsc/suits.hpp"
#include "rondo/runtime/error.hpp"

namespace rondo::petsc {

/// PETSc has reported it already.
struct Failed {
  PetscErrorCode code;
};

inline void ok(PetscErrorCode code) {
  if (code != PetscErrorCode{}) throw Failed{code};
}

template <class Handle>
PetscObject object(Handle handle) {
  return reinterpret_cast<PetscObject>(handle);
}

template <class Handle>
MPI_Comm comm_of(Handle handle) {
  return PetscObjectComm(object(handle));
}

template <class Handle>
PetscObjectId id_of(Handle handle) {
  PetscObjectId id = 0;
  if (handle != nullptr) ok(PetscObjectGetId(object(handle), &id));
  return id;
}

template <class Handle, class... Names>
bool has_type(Handle handle, Names... names) {
  PetscBool has = PETSC_FALSE;
  ok(PetscObjectTypeCompareAny(object(handle), &has, names..., ""));
  return has;
}

/// Collective.
inline bool on_any_rank(MPI_Comm comm, bool holds) {
  int any = holds ? 1 : 0;
  if (MPI_Allreduce(MPI_IN_PLACE, &any, 1, MPI_INT, MPI_MAX, comm) != MPI_SUCCESS)
    throw Error(ErrorKind::failure, "MPI_Allreduce failed");
  return any != 0;
}

struct Dereference {
  void operator()(void* handle) const { static_cast<void>(PetscObjectDereference(object(handle))); }
};

/// One reference to a PETSc object.
template <class Handle>
using Owned = std::unique_ptr<std::remove_pointer_t<Handle>, Dereference>;

/// What `make` leaves in its last argument.
template <class Handle, class Make, class... Arguments>
Owned<Handle> made_by(Make make, Arguments... arguments) {
  Handle handle = nullptr;
  ok(make(arguments..., &handle));
  return Owned<Handle>(handle);
}

/// One that `a` can multiply.
inline Owned<Vec> vector_for(Mat a) {
  Vec v = nullptr;
  ok(MatCreateVecs(a, &v, nullptr));
  return Owned<Vec>(v);
}

/// An `Error` must be one of all ranks of `comm`.
template <class Work>
PetscErrorCode guarded(MPI_Comm comm, const char* function, Work work) noexcept {
  const auto raise = [&](MPI_Comm on, PetscErrorCode code, const char* message) {
    return PetscError(on, __LINE__, function, __FILE__, code, PETSC_ERROR_INITIAL, "Rondo: %s",
                      message);
  };
  try {
    work();
    return {};
  } catch (const Failed& failed) {
    return PetscError(PETSC_COMM_SELF, __LINE__, function, __FILE__, failed.code,
                      PETSC_ERROR_REPEAT, " ");
  } catch (const Error& error) {
    return raise(comm,
                 error.kind() == ErrorKind::invalid_input   ? PETSC_ERR_ARG_WRONG
                 : error.kind() == ErrorKind::unavailable   ? PETSC_ERR_SUP
                 : error.kind() == ErrorKind::out_of_memory ? PETSC_ERR_MEM
                                                            : PETSC_ERR_LIB,
                 error.what());
  } catch (const std::bad_alloc&) {
    return raise(PETSC_COMM_SELF, PETSC_ERR_MEM, "the host is out of memory");
  } catch (const std::exception& error) {
    return raise(PETSC_COMM_SELF, PETSC_ERR_LIB, error.what());
  }
}

/// An operation of a PC or a KSP, as PETSc calls it.
template <auto kFunction, class Handle, class... Arguments>
PetscErrorCode operation(Handle handle, Arguments... arguments) {
  return guarded(comm_of(handle), std::is_same_v<Handle, struct _p_PC*> ? "PCRONDO" : "KSPRONDO",
                 [&] { kFunction(handle, arguments...); });
}

}  // namespace rondo::petsc
