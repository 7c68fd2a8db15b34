// What MUMPS, PORD and OpenBLAS get in place of the calls by which they would print, end the
// process, or share its random numbers. The linker's --wrap puts these in, for this module alone.

#include "precond/direct/module/containment.hpp"

#include <sys/mman.h>

#include <cstddef>
#include <cstdint>
#include <new>
#include <random>

namespace rondo::detail {
namespace {

std::minstd_rand numbers;  // NOLINT(cert-*): runs must repeat

/// How libgfortran's record of a WRITE statement begins.
struct FortranWrite {
  std::int32_t flags, unit;

  [[nodiscard]] bool is_to_terminal() const { return unit == 0 || unit == 6; }
};

}  // namespace

void restart_random_numbers() { numbers.seed(); }

// NOLINTBEGIN(bugprone-reserved-identifier,readability-identifier-naming,cert-*)
extern "C" {

int __wrap_rand() { return static_cast<int>(numbers()); }

void __wrap_exit() { throw MumpsGaveUp{}; }
void __wrap__gfortran_stop_string() { throw MumpsGaveUp{}; }
void __wrap__gfortran_stop_numeric() { throw MumpsGaveUp{}; }
void __wrap__gfortran_os_error_at() { throw MumpsGaveUp{}; }
void __wrap__gfortran_runtime_error() { throw MumpsGaveUp{}; }
void __wrap__gfortran_runtime_error_at() { throw MumpsGaveUp{}; }

int __wrap_printf() { return 0; }
int __wrap___printf_chk() { return 0; }
int __wrap_fprintf() { return 0; }
int __wrap___fprintf_chk() { return 0; }
int __wrap_puts() { return 0; }
int __wrap_putchar() { return 0; }
std::size_t __wrap_fwrite() { return 0; }

void __real__gfortran_st_write(FortranWrite* statement);
void __real__gfortran_st_write_done(FortranWrite* statement);

// The items of a statement that has failed are skipped.
void __wrap__gfortran_st_write(FortranWrite* statement) {
  constexpr std::int32_t kFailed = 1;
  if (!statement->is_to_terminal()) return __real__gfortran_st_write(statement);
  statement->flags |= kFailed;
}
void __wrap__gfortran_st_write_done(FortranWrite* statement) {
  if (!statement->is_to_terminal()) __real__gfortran_st_write_done(statement);
}

// OpenBLAS would ask for its buffer for ever.
void* __real_mmap(void* at, std::size_t bytes, int protection, int flags, int file, off_t offset);
void* __wrap_mmap(void* at, std::size_t bytes, int protection, int flags, int file, off_t offset) {
  void* const mapped = __real_mmap(at, bytes, protection, flags, file, offset);
  if (mapped == MAP_FAILED) throw std::bad_alloc();
  return mapped;
}

// A factorisation that was stopped runs on while the process exits, so OpenBLAS must stay whole.
int __wrap_munmap() { return 0; }
void __wrap_gotoblas_dynamic_quit() {}
}
// NOLINTEND(bugprone-reserved-identifier,readability-identifier-naming,cert-*)

}  // namespace rondo::detail
