#include <dlfcn.h>
#include <link.h>

#include <filesystem>

#include "precond/direct/analysis.hpp"
#include "precond/direct/mumps.hpp"
#include "runtime/fail.hpp"

namespace rondo::detail {
namespace {

/// Of the library or the program that holds this code.
std::filesystem::path own_folder() {
  Dl_info symbol{};
  link_map* object = nullptr;
  dladdr1(reinterpret_cast<void*>(&own_folder), &symbol, reinterpret_cast<void**>(&object),
          RTLD_DL_LINKMAP);
  const bool is_library = object != nullptr && *object->l_name != '\0';
  std::error_code ignored;
  return std::filesystem::canonical(is_library ? object->l_name : "/proc/self/exe", ignored)
      .parent_path();
}

void* open_module() {
  std::filesystem::path path = RONDO_MUMPS_MODULE;
  const std::filesystem::path here = own_folder();
  for (const char* folder : {".", RONDO_BIN_TO_LIB, "../lib"}) {
    std::error_code ignored;
    if (!std::filesystem::exists(here / folder / path, ignored)) continue;
    path = here / folder / path;
    break;
  }
  void* const module = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL);
  if (module == nullptr) {
    fail(ErrorKind::unavailable, "direct cannot load MUMPS, which belongs beside librondo.so: {}",
         dlerror());  // NOLINT(concurrency-mt-unsafe): glibc's is each thread's own
  }
  return module;
}

}  // namespace

bool has_direct() { return *RONDO_MUMPS_MODULE != '\0'; }

std::string mumps_version() { return RONDO_MUMPS_VERSION; }

std::unique_ptr<Mumps> new_mumps() {
  if (!has_direct()) {
    fail(ErrorKind::unavailable,
         "direct needs MUMPS, and this Rondo was built without it; install it (libmumps-seq-dev) "
         "and build again");
  }
  static const auto make = reinterpret_cast<Mumps* (*)()>(dlsym(open_module(), "rondo_new_mumps"));
  return std::unique_ptr<Mumps>(make());
}

}  // namespace rondo::detail
