#include <fcntl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <bit>
#include <csignal>
#include <thread>

#include "io/output_file.hpp"
#include "io/parallel_write.hpp"
#include "io/scratch.hpp"
#include "support/catch.hpp"

using namespace rondo;
using namespace rondo::io;
using namespace rondo::test;
namespace fs = std::filesystem;

namespace {

std::ptrdiff_t files_in(const fs::path& folder) {
  return std::distance(fs::directory_iterator(folder), {});
}

/// -0, the smallest and the largest double, and then finite ones of any exponent.
double awkward(std::uint64_t k) {
  if (k < 3) return std::array{-0.0, 5e-324, 1.7976931348623157e308}[k];
  return std::bit_cast<double>((k * 0x9E3779B97F4A7C15) & ~(std::uint64_t{1} << 52));
}

}  // namespace

TEST_CASE("vectors come back to the last bit") {
  Scratch scratch;
  const std::string name = GENERATE("x.mtx", "x.mtx.gz", "x.petsc", "x.petsc.gz");
  const GlobalIndex rows = GENERATE(2, 270'000);
  const fs::path path = scratch.folder / name;
  REQUIRE_NOTHROW(scratch.pool.run([&](HostComm& comm) {
    const Partition partition = Partition::even(rows, comm.size());
    HostColumns x{2};
    for (GlobalIndex column = 0; column < x.count; ++column) {
      for (GlobalIndex row = 0; row < partition.count(comm.id()); ++row) {
        x.values.push_back(awkward(column * rows + partition.first(comm.id()) + row));
      }
    }
    write_vectors(comm, path, partition, x);
    const HostColumns back = read_vectors(comm, path, partition);
    EXPECT(back.count == 2);
    EXPECT(detail::to_bytes<double>(back.values) == detail::to_bytes<double>(x.values));
  }));
  CHECK(contents(path).starts_with(name.ends_with(".gz") ? "\x1f\x8b"
                                   : name == "x.petsc"
                                       ? std::string("\0\x12\x7b\x4e", 4)
                                       : "%%MatrixMarket matrix array real general\n"));
  CHECK(files_in(scratch.folder) == 1);
}

TEST_CASE("an output is checked without being touched") {
  Scratch scratch;
  const auto check = [&](const fs::path& path) {
    return error_of([&] { scratch.on_first_rank([&] { OutputFile::probe(path); }); });
  };
  const fs::path earlier = scratch.save("earlier");
  CHECK(check(earlier).empty());
  CHECK(check(scratch.folder / "new").empty());
  CHECK(check("/dev/stdout").empty());
  CHECK(contains(check(scratch.folder / "absent" / "x"), "absent/x: No such file"));
  CHECK(contains(check(scratch.folder), "Is a directory"));
  CHECK(contains(check(earlier / "x"), "Not a directory"));
  CHECK(contains(check(""), "cannot write"));
  CHECK(contents(earlier) == "earlier");
  CHECK(files_in(scratch.folder) == 1);
}

TEST_CASE("a matrix comes back, whatever the size of its indices") {
  Scratch scratch;
  const std::string name = GENERATE("A.mtx", "A.mtx.gz", "A.petsc", "A.petsc.gz");
  const GlobalIndex columns = GENERATE(GlobalIndex{2147483647}, 2147483648, 9000000000);
  const Matrix expected{{{1, 0}, 0.1}, {{1, columns - 1}, 5e-324}, {{4, 7}, 0}};
  const fs::path input = scratch.save(fmt::format(
      "%%MatrixMarket matrix coordinate real general\n6 {0} 3\n2 1 0.1\n2 {0} 5e-324\n5 8 0\n",
      columns));
  const fs::path path = scratch.folder / name;
  REQUIRE_NOTHROW(scratch.pool.run(
      [&](HostComm& comm) { write_matrix(comm, path, read_matrix(comm, input)); }));
  const Outcome back = load(scratch, path);
  CHECK(back.matrix == expected);
  CHECK((back.partition.rows() == 6 && back.columns == columns));
  if (name == "A.petsc") CHECK(fs::file_size(path) == 13 * (columns > INT32_MAX ? 8 : 4) + 24);
}

TEST_CASE("shares land in order, in a file or a pipe, however few of them are kept") {
  constexpr std::int64_t kItems = 150'000;
  Scratch scratch;
  const bool pipe = GENERATE(false, true);
  const std::int64_t most_kept = GENERATE(0, 100'000);
  const fs::path path = scratch.folder / "out";
  std::string received;
  std::jthread reader;
  scratch.on_first_rank([&] {
    if (!pipe) return;
    EXPECT(mkfifo(path.c_str(), 0600) == 0);
    reader = std::jthread([&] { received = contents(path); });
  });
  const auto share = [&](int worker, int section) {
    std::string text(worker == 1 ? 0 : kItems, static_cast<char>('a' + 2 * worker + section));
    for (std::size_t k = 0; k < text.size(); k += 1000) text[k] = static_cast<char>(k / 1000);
    return text;
  };
  REQUIRE_NOTHROW(scratch.pool.run([&](HostComm& comm) {
    std::vector<Section> sections;
    for (const std::string& text : {share(comm.id(), 0), share(comm.id(), 1)}) {
      sections.push_back({std::ssize(text), [=](auto first, auto end, fmt::memory_buffer& bytes) {
                            bytes.append(text.substr(first, end - first));
                          }});
    }
    write_sections(comm, path, false, sections, most_kept);
  }));
  CHECK_NOTHROW(scratch.on_first_rank([&] {
    if (pipe) reader.join();
    std::string expected;
    for (int k = 0; k < 2 * scratch.pool.workers(); ++k) {
      expected += share(k % scratch.pool.workers(), k / scratch.pool.workers());
    }
    EXPECT((pipe ? received : contents(path)) == expected);
  }));
}

TEST_CASE("a disk that is full for any one rank leaves the earlier file") {
  Scratch scratch;
  const fs::path path = scratch.save("earlier");
  const int full_rank = GENERATE_REF(0, scratch.pool.ranks() - 1);
  rlimit usual{};
  getrlimit(RLIMIT_FSIZE, &usual);
  const rlimit small{100, usual.rlim_max};
  const auto handler = std::signal(SIGXFSZ, SIG_IGN);
  if (scratch.pool.rank() == full_rank) setrlimit(RLIMIT_FSIZE, &small);
  const std::string error = error_of([&] {
    scratch.pool.run([&](HostComm& comm) {
      write_vectors(comm, path, Partition::even(99 * comm.size(), comm.size()), {1, Values(99)});
    });
  });
  setrlimit(RLIMIT_FSIZE, &usual);
  std::signal(SIGXFSZ, handler);
  CHECK(contains(error, "input.mtx: File too large"));
  MPI_Barrier(MPI_COMM_WORLD);  // The first rank removes its draft as the error passes.
  CHECK(contents(path) == "earlier");
  CHECK(files_in(scratch.folder) == 1);
}

TEST_CASE("links, pipes and descriptors stay what they are") {
  Scratch scratch;
  const fs::path& folder = scratch.folder;
  REQUIRE_NOTHROW(scratch.on_first_rank([&] {
    fs::create_symlink("target", folder / "link");
    write_text(folder / "link", "one");
    fs::permissions(folder / "target", fs::perms::owner_all);
    write_text(folder / "link", "two");
    EXPECT(fs::is_symlink(folder / "link") && contents(folder / "target") == "two");
    EXPECT(fs::status(folder / "target").permissions() == fs::perms::owner_all);

    const int log = open((folder / "target").c_str(), O_WRONLY | O_APPEND);
    write_text("/dev/fd/" + std::to_string(log), " three");
    close(log);
    EXPECT(contents(folder / "target") == "two three");
    EXPECT(mkfifo((folder / "pipe").c_str(), 0600) == 0);
  }));
  REQUIRE_NOTHROW(scratch.on_first_rank([&] { OutputFile::probe(folder / "pipe"); }));
  REQUIRE_NOTHROW(scratch.on_first_rank([&] {
    std::string received;
    std::jthread reader([&] { received = contents(folder / "pipe"); });
    write_text(folder / "pipe", "four");
    reader.join();
    EXPECT(received == "four" && fs::is_fifo(folder / "pipe"));
  }));
}
