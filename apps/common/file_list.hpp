#pragma once

#include <sys/types.h>

#include <filesystem>
#include <functional>
#include <map>
#include <set>
#include <string>
#include <tuple>
#include <vector>

namespace rondo::app {

using Path = std::filesystem::path;

/// The device and inode of something that exists, and the way on from there.
using FileId = std::tuple<dev_t, ino_t, Path>;

/// The same for all paths that lead to one entry of a folder, which need not exist yet. Unlike the
/// file's inode, it lasts when an output replaces the file.
FileId place_of(const Path& path);

/// All files of a job, in the order of their use. It refuses one that would cost the job another.
class FileList {
 public:
  enum class Use {
    source,    ///< Read, and never written.
    vectors,   ///< The same, unless it is a solution that was added before.
    guess,     ///< As vectors, but a solution may replace it.
    solution,  ///< Written, perhaps over another solution.
    series,    ///< Written among others of its kind, if the job gets so far.
    report,    ///< Written, and nothing else.
  };

  /// `role` is for messages. True if the job starts from this file, and that is news. Empty paths,
  /// devices and pipes can lose nothing.
  bool add(const Path& path, Use use, const char* role);

  /// After all else: the files `name(k)` of one folder, for k = step, 2 step, ... up to `last`.
  void add_series(const std::function<Path(int)>& name, int step, int last, const char* role);

  /// Fails if a solution or a report could not be written, and changes nothing.
  void check_writable() const;

 private:
  struct Mention {
    Path path;
    const char* role;
  };

  /// Each file is here under its place, and under its inode if it has one.
  std::map<FileId, std::map<Use, Mention>> files_;
  std::set<Path> names_;
  std::vector<Path> outputs_;
};

}  // namespace rondo::app
