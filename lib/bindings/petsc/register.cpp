#include <string>

#include "bindings/petsc/types.hpp"

namespace rondo::petsc {
namespace {

std::string describe_petsc(int major, int minor, std::size_t index_bytes) {
  return "PETSc " + std::to_string(major) + "." + std::to_string(minor) + " with " +
         std::to_string(8 * index_bytes) + "-bit indices";
}

/// The program's PETSc need not be the one whose structs were compiled in, so only calls that mean
/// the same in all of them are made here.
void check_running_petsc() {
  PetscDataType scalar = PETSC_DATATYPE_UNKNOWN;
  PetscBool found = PETSC_FALSE;
  ok(PetscDataTypeFromString("scalar", &scalar, &found));
  if (found && scalar != PETSC_DOUBLE) {
    throw Error(ErrorKind::unavailable,
                std::string("scalars must be real and in double precision, but this PETSc's are ") +
                    (scalar == PETSC_COMPLEX ? "complex" : "of another precision"));
  }
  std::size_t index_bytes = 0;
  ok(PetscDataTypeGetSize(PETSC_INT, &index_bytes));
  // Each has room for either width.
  std::int64_t major = 0;
  std::int64_t minor = 0;
  ok(PetscGetVersionNumber(reinterpret_cast<PetscInt*>(&major), reinterpret_cast<PetscInt*>(&minor),
                           nullptr, nullptr));
  const std::string running =
      describe_petsc(static_cast<int>(major), static_cast<int>(minor), index_bytes);
  const std::string built =
      describe_petsc(PETSC_VERSION_MAJOR, PETSC_VERSION_MINOR, sizeof(PetscInt));
  if (running == built) return;
  throw Error(ErrorKind::unavailable, "the plug-in was built for " + built +
                                          ", but the program has " + running +
                                          "; build it with that PETSC_DIR");
}

}  // namespace
}  // namespace rondo::petsc

/// -dll_append calls it. So may a program that is linked to the plug-in, after PetscInitialize.
extern "C" [[gnu::visibility("default")]] PetscErrorCode PetscDLLibraryRegister_petscrondo() {
  using namespace rondo::petsc;
  return guarded(PETSC_COMM_SELF, __func__, [] {
    check_running_petsc();
    ok(PCRegister(kType, operation<create_pc>));
    ok(KSPRegister(kType, operation<create_ksp>));
  });
}
