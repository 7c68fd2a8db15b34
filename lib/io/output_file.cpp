#include "io/output_file.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <charconv>
#include <cstdio>
#include <random>
#include <utility>

#include "runtime/fail.hpp"
#include "runtime/wait.hpp"

namespace rondo::io {
namespace {

namespace fs = std::filesystem;

[[noreturn]] void cannot_write(const fs::path& path, int code = errno) {
  fail(ErrorKind::failure, "cannot write {}: {}", path.string(),
       std::generic_category().message(code));
}

bool names_descriptor(const fs::path& path) {
  std::error_code absent;
  return fs::equivalent(path.parent_path(), "/dev/fd", absent);
}

/// Opening the name again would start at the beginning of a redirected file, over other output.
int duplicate(const fs::path& path, const std::string& number) {
  int descriptor = -1;
  std::from_chars(number.data(), number.data() + number.size(), descriptor);
  const int flags = fcntl(descriptor, F_GETFL);
  if (flags < 0 || (flags & O_ACCMODE) == O_RDONLY) cannot_write(path, EBADF);
  if (descriptor == STDOUT_FILENO) std::fflush(stdout);
  return fcntl(descriptor, F_DUPFD_CLOEXEC, 0);
}

}  // namespace

fs::path follow_links(const fs::path& path) {
  constexpr int kMostLinks = 40;
  fs::path target = path;
  std::error_code absent;
  for (int links = 0; !names_descriptor(target) && fs::is_symlink(target, absent); ++links) {
    if (links == kMostLinks) cannot_write(path, ELOOP);
    target = target.parent_path() / fs::read_symlink(target);
  }
  return target;
}

bool is_written_in_place(const fs::path& path) {
  std::error_code absent;
  return is_other(fs::status(path, absent)) || names_descriptor(follow_links(path));
}

OutputFile::OutputFile(fs::path path) : OutputPart(std::move(path)), target_(follow_links(path_)) {
  struct stat earlier {};
  const bool exists = stat(target_.c_str(), &earlier) == 0;
  if (!exists && (errno != ENOENT || !target_.has_filename())) cannot_write(path_);

  if (names_descriptor(target_)) {
    descriptor_ = duplicate(path_, target_.filename().string());
  } else if (exists && !S_ISREG(earlier.st_mode)) {
    descriptor_ = open(target_.c_str(), O_WRONLY | O_CLOEXEC);
  } else if (!exists || access(target_.c_str(), W_OK) == 0) {
    std::random_device random;
    temporary_ = target_.parent_path() / fmt::format(".rondo-{:08x}{:08x}.tmp", random(), random());
    descriptor_ = open(temporary_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    if (descriptor_ >= 0 && exists) fchmod(descriptor_, earlier.st_mode & 0777);
  }
  if (descriptor_ < 0) cannot_write(path_);
}

OutputFile::~OutputFile() {
  if (descriptor_ >= 0) close(std::exchange(descriptor_, -1));  // Else NFS would keep the file.
  if (!temporary_.empty()) unlink(temporary_.c_str());
}

void OutputFile::commit() {
  const bool in_place = temporary_.empty();
  finish(!in_place);
  if (!in_place && std::rename(temporary_.c_str(), target_.c_str()) != 0) cannot_write(path_);
  temporary_.clear();
}

void OutputFile::probe(const fs::path& path) {
  // Opening a named pipe would wait for its reader, and closing it would end the reader's input.
  std::error_code absent;
  if (fs::is_fifo(path, absent) && !names_descriptor(follow_links(path))) {
    if (access(path.c_str(), W_OK) != 0) cannot_write(path);
    return;
  }
  const OutputFile trial(path);
}

OutputPart::OutputPart(const fs::path& temporary, fs::path path)
    : path_(std::move(path)), descriptor_(open(temporary.c_str(), O_WRONLY | O_CLOEXEC)) {
  if (descriptor_ < 0) cannot_write(path_);
}

OutputPart::~OutputPart() {
  if (descriptor_ >= 0) close(descriptor_);
}

void OutputPart::seek(std::int64_t offset) {
  if (lseek(descriptor_, offset, SEEK_SET) < 0) cannot_write(path_);
}

void OutputPart::resize(std::int64_t bytes) {
  if (ftruncate(descriptor_, bytes) != 0) cannot_write(path_);
}

void OutputPart::write(std::string_view bytes) {
  while (!bytes.empty()) {
    detail::pulse("a file to be written");
    const ssize_t written = ::write(descriptor_, bytes.data(), bytes.size());
    if (written < 0 && errno != EINTR) cannot_write(path_);
    if (written > 0) bytes.remove_prefix(written);
  }
}

void OutputPart::finish(bool sync) {
  if (sync && fsync(descriptor_) != 0) cannot_write(path_);
  if (close(std::exchange(descriptor_, -1)) != 0) cannot_write(path_);
}

}  // namespace rondo::io
