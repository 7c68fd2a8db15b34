#include "io/input_file.hpp"

#include <zlib.h>

#include <array>
#include <cerrno>
#include <system_error>

#include "io/scatter.hpp"
#include "runtime/background.hpp"
#include "runtime/fail.hpp"

namespace rondo::io {

// A pipe keeps its reader waiting for as long as its writer likes, so that wait must be bounded.
InputFile::InputFile(const std::filesystem::path& path) : name_(path.string()) {
  const auto open = [path] {
    gzFile file = gzopen(path.c_str(), "rbe");
    if (file == nullptr) {
      reject("cannot read {}: {}", path.string(), std::generic_category().message(errno));
    }
    gzbuffer(file, 1 << 15);
    return std::pair(std::shared_ptr<gzFile_s>(file, gzclose), gzdirect(file) == 0);
  };
  std::error_code absent;
  if (is_directory(path, absent)) reject("cannot read {}: it is a directory", name_);
  if (is_regular_file(path, absent)) file_bytes_ = static_cast<std::int64_t>(file_size(path));
  std::tie(file_, gzipped_) =
      file_bytes_ < 0 ? detail::run_in_background(detail::kReading, open) : open();
}

std::string InputFile::damage() const {
  int status = Z_OK;
  gzerror(file_.get(), &status);
  if (status == Z_OK) return {};
  return status == Z_ERRNO       ? std::generic_category().message(errno)
         : status == Z_BUF_ERROR ? "the gzip data is truncated; copy the file again"
                                 : "the gzip data is corrupt; copy the file again";
}

std::int64_t InputFile::read_some(char* data, std::int64_t offset, std::int64_t bytes) {
  if (bytes == 0 || (!gzipped_ && offset >= file_bytes_)) return 0;
  detail::pulse(detail::kReading);
  const bool found = gzseek(file_.get(), offset, SEEK_SET) == offset;
  const std::size_t got = found ? gzfread(data, 1, bytes, file_.get()) : 0;
  if (const std::string why = damage(); !why.empty()) reject("{}: {}", name_, why);
  return static_cast<std::int64_t>(got);
}

std::vector<char> InputFile::read(std::int64_t offset, std::int64_t bytes) {
  std::vector<char> data(bytes);
  data.resize(read_some(data.data(), offset, bytes));
  return data;
}

void InputFile::read_into(char* data, std::int64_t offset, std::int64_t bytes) {
  if (read_some(data, offset, bytes) != bytes) {
    fail(ErrorKind::failure, "{}: reading failed at byte {}; was the file changed meanwhile?",
         name_, offset);
  }
}

void InputFile::verify_checksum() {
  while (gzipped_ && !read(gztell(file_.get()), 1 << 16).empty()) {
  }
}

std::optional<InputFile> open_on_all(HostComm& comm, const std::filesystem::path& path,
                                     const InputFile* first) {
  const std::int64_t bytes =
      comm.from_first([&] { return first->gzipped() ? -1 : first->file_bytes(); });
  if (bytes <= 0) return {};
  if (std::error_code ignored; static_cast<std::int64_t>(file_size(path, ignored)) != bytes) {
    reject("{}: rank {} does not see the file that rank 0 sees; put it on a shared file system",
           path.string(), comm.pool().rank());
  }
  return InputFile(path);
}

ByteRanges::ByteRanges(HostComm& comm, const std::filesystem::path& path)
    : comm_(comm),
      own_(open_on_all(comm, path, comm.id() == 0 ? &first_.emplace(path) : nullptr)) {}

std::vector<char> ByteRanges::read(std::int64_t offset, std::int64_t bytes) {
  const auto read_from = [](InputFile& file, std::array<std::int64_t, 2> range) {
    std::vector<char> data(range[1]);
    file.read_into(data.data(), range[0], range[1]);
    return data;
  };
  if (own_) return read_from(*own_, {offset, bytes});
  const auto ranges = comm_.all_gather(std::array{offset, bytes});
  return scatter_from_root<char>(comm_, [&](int to) { return read_from(*first_, ranges[to]); });
}

}  // namespace rondo::io
