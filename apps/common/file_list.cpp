#include "file_list.hpp"

#include <sys/stat.h>

#include <algorithm>
#include <charconv>

#include "io/output_file.hpp"
#include "runtime/fail.hpp"

namespace rondo::app {
namespace {

namespace fs = std::filesystem;
using Use = FileList::Use;

/// With no links. It may lead through a folder that the job has yet to make.
Path resolved(const Path& path) {
  const auto plain = [](const Path& some) {
    std::error_code unknown;
    const Path full = weakly_canonical(absolute(some, unknown), unknown);
    return unknown ? some : full;
  };
  return plain(io::follow_links(plain(path)));
}

FileId id_of(const Path& path, const Path& rest = {}) {
  struct stat found {};
  if (stat(path.c_str(), &found) != 0 && path.has_relative_path()) {
    return id_of(path.parent_path(), path.filename() / rest);
  }
  return {found.st_dev, found.st_ino, rest};
}

bool is_read(Use use) { return use <= Use::guess; }

bool may_share(Use a, Use b) {
  const auto holds_x = [](Use use) { return use == Use::guess || use == Use::solution; };
  return (is_read(a) && is_read(b)) || (holds_x(a) && holds_x(b)) ||
         (a == Use::series && b == Use::series);
}

}  // namespace

FileId place_of(const Path& path) {
  const Path full = resolved(path);
  return id_of(full.parent_path(), full.filename() / "");
}

bool FileList::add(const Path& path, Use use, const char* role) {
  if (path.empty()) return false;
  if (use == Use::solution || use == Use::report) outputs_.push_back(path);
  if (std::error_code absent; is_other(fs::status(path, absent))) return false;
  const FileId place = place_of(path);
  const auto& known = files_[place];
  if (is_read(use) &&
      (known.contains(use) || (use != Use::source && known.contains(Use::solution)))) {
    return false;
  }
  const Path full = resolved(path);
  names_.insert(full.filename());
  for (const FileId& id : std::set{place, id_of(full)}) {
    for (const auto& [earlier_use, earlier] : files_[id]) {
      if (may_share(earlier_use, use)) continue;
      reject(
          "{} is named both as {} and{} as {}; an output cannot replace a file that is named "
          "twice, so give it another name",
          earlier.path.string(), earlier.role,
          path == earlier.path ? "" : fmt::format(", by {},", path.string()), role);
    }
    files_[id].emplace(use, Mention{path, role});
  }
  return is_read(use);
}

// Only a name that the folder or the list holds can be another file, so these give the numbers.
void FileList::add_series(const std::function<Path(int)>& name, int step, int last,
                          const char* role) {
  std::set<Path> names = names_;
  std::error_code absent;
  for (const Path& file : fs::directory_iterator("." / name(step).parent_path(), absent)) {
    names.insert(file.filename());
  }
  std::set<int> numbers;
  for (const Path& file : names) {
    const char* const end = file.c_str() + file.native().size();
    for (const char* at = file.c_str(); at != end;) {
      int k = 0;
      at = std::max(at + 1, std::from_chars(at, end, k).ptr);
      if (k > 0 && k <= last && k % step == 0 && name(k).filename() == file) numbers.insert(k);
    }
  }
  for (const int k : numbers) add(name(k), Use::series, role);
}

void FileList::check_writable() const {
  for (const Path& path : outputs_) io::OutputFile::probe(path);
}

}  // namespace rondo::app
