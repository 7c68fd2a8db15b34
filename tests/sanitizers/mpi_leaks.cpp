// Keeps MPI's own leaks out of LeakSanitizer's report, through MPI's profiling interface.
//
// Open MPI loses memory as it starts and ends, in plug-ins that it unloads, so no suppression could
// name them at exit. The check therefore runs just before MPI ends, and not again.

#include <mpi.h>
#include <sanitizer/lsan_interface.h>

int MPI_Init(int* argc, char*** argv) {
  const __lsan::ScopedDisabler unchecked;
  return PMPI_Init(argc, argv);
}

int MPI_Init_thread(int* argc, char*** argv, int required, int* provided) {
  const __lsan::ScopedDisabler unchecked;
  return PMPI_Init_thread(argc, argv, required, provided);
}

int MPI_Finalize() {
  __lsan_do_leak_check();
  return PMPI_Finalize();
}
