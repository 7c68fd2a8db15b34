#include "fingerprint.hpp"

#include <zlib.h>

#include <algorithm>
#include <fstream>

#include "io/files.hpp"
#include "runtime/fail.hpp"
#include "runtime/wait.hpp"
#include "sparse/partition.hpp"

namespace rondo::app {
namespace {

struct Checksum {
  std::int64_t bytes = 0;
  uLong crc = 0;
};

void add_range(Checksum& checksum, const std::string& name, std::int64_t from, std::int64_t to) {
  std::ifstream file(name, std::ios::binary);
  std::vector<char> piece(1 << 20);
  for (file.seekg(from); from < to; from += file.gcount()) {
    detail::pulse(detail::kReading);
    if (!file.read(piece.data(), std::min<std::int64_t>(std::ssize(piece), to - from))) {
      reject("{}: with --state, every rank must be able to read this file", name);
    }
    checksum.crc =
        crc32_z(checksum.crc, reinterpret_cast<const Bytef*>(piece.data()), file.gcount());
    checksum.bytes += file.gcount();
  }
}

}  // namespace

std::string fingerprint(HostComm& host, const std::filesystem::path& path) {
  std::vector<char> names;
  std::vector<std::int64_t> starts{0};
  if (host.id() == 0) {
    if (std::error_code absent; is_other(status(path, absent))) {
      reject("{}: a pipe cannot be read again, as --state needs; save it", path.string());
    }
    for (const std::filesystem::path& file : io::files_of(path)) {
      names.insert(names.end(), file.c_str(), file.c_str() + file.native().size() + 1);
      starts.push_back(starts.back() + static_cast<std::int64_t>(file_size(file)));
    }
  }
  names = host.broadcast(names, 0);
  starts = host.broadcast(starts, 0);

  const auto parts = Partition::even(starts.back(), host.size());
  Checksum mine;
  const char* name = names.data();
  for (std::size_t k = 0; k + 1 < starts.size(); ++k, name += std::strlen(name) + 1) {
    const std::int64_t from = std::max(parts.first(host.id()), starts[k]);
    const std::int64_t to =
        std::min(parts.first(host.id()) + parts.count(host.id()), starts[k + 1]);
    if (from < to) add_range(mine, name, from - starts[k], to - starts[k]);
  }
  uLong crc = 0;
  for (const Checksum& part : host.all_gather(mine)) crc = crc32_combine(crc, part.crc, part.bytes);
  return fmt::format("{}:{:08x}", starts.back(), crc);
}

}  // namespace rondo::app
