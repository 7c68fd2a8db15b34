#include "io/byte_file.hpp"

#include <zlib.h>

#include <array>
#include <cerrno>
#include <system_error>

#include "io/scatter.hpp"
#include "io/text_stream.hpp"
#include "runtime/fail.hpp"
#include "runtime/wait.hpp"

namespace rondo::io {

ByteFile::ByteFile(const std::filesystem::path& path)
    : name_(path.string()), file_(gzopen(path.c_str(), "rbe"), gzclose) {
  if (!file_) reject("cannot read {}: {}", name_, std::generic_category().message(errno));
  file_bytes_ = static_cast<std::int64_t>(file_size(path));
  gzbuffer(file_.get(), 1 << 15);
  gzipped_ = gzdirect(file_.get()) == 0;
}

std::vector<char> ByteFile::read(std::int64_t offset, std::int64_t bytes) {
  if (bytes == 0 || (!gzipped_ && offset >= file_bytes_)) return {};
  detail::pulse(detail::kReading);
  std::vector<char> data(bytes);
  const bool found = gzseek(file_.get(), offset, SEEK_SET) == offset;
  data.resize(found ? gzfread(data.data(), 1, data.size(), file_.get()) : 0);
  const std::string damage = damage_of(file_.get());
  if (!damage.empty()) reject("{}: {}", name_, damage);
  return data;
}

void ByteFile::check_intact() {
  while (gzipped_ && !read(gztell(file_.get()), 1 << 16).empty()) {
  }
}

ByteRanges::ByteRanges(HostComm& comm, const std::filesystem::path& path) : comm_(comm) {
  std::vector<std::int64_t> plain_bytes;
  if (comm.id() == 0 && !file_.emplace(path).gzipped()) plain_bytes = {file_->file_bytes()};
  plain_bytes = comm.broadcast(plain_bytes, 0);
  gzipped_ = plain_bytes.empty();
  if (gzipped_ || comm.id() == 0) return;
  std::error_code ignored;
  if (static_cast<std::int64_t>(file_size(path, ignored)) != plain_bytes.front()) {
    reject("{}: rank {} does not see the file that rank 0 sees; put it on a shared file system",
           path.string(), comm.pool().rank());
  }
  file_.emplace(path);
}

std::vector<char> ByteRanges::read(std::int64_t offset, std::int64_t bytes) {
  if (!gzipped_) return read_here(offset, bytes);
  const auto ranges = comm_.all_gather(std::array{offset, bytes});
  return scatter_from_root<char>(comm_,
                                 [&](int to) { return read_here(ranges[to][0], ranges[to][1]); });
}

std::vector<char> ByteRanges::read_here(std::int64_t offset, std::int64_t bytes) {
  std::vector<char> data = file_->read(offset, bytes);
  if (std::ssize(data) != bytes) {
    fail(ErrorKind::failure, "{}: reading failed at byte {}; was the file changed meanwhile?",
         file_->name(), offset);
  }
  return data;
}

}  // namespace rondo::io
