#include <fmt/core.h>

#include <array>
#include <cmath>
#include <random>

#include "io/scratch.hpp"

using namespace rondo;
using namespace rondo::io;
using namespace rondo::test;

namespace {

/// Files of three rows in every format, with and without vectors.
std::vector<std::string> fuzz_samples(Scratch& scratch) {
  const std::string market = "%%MatrixMarket matrix ";
  const std::string entries = "3 3 3\n1 1 4\n3 1 -1.5e0\n3 3 2\n";
  const std::string cards = "Title\n 5 1 1 1 2\nRSA 3 3 3\n(4I2) (3I2) (1P,3E8.1) (2F4.1)\n";
  const std::string columns = " 1 3 3 4\n 1 3 3\n 4.0E+00-1.5E+00 2.0E+00\n";
  std::vector<std::string> samples{
      market + "coordinate real symmetric\n" + entries,
      market + "coordinate pattern general\n3 2 2\n1 1\n3 2\n",
      market + "array integer skew-symmetric\n3 3\n1\n2\n3\n",
      market + "array real general\n3 2\n1\n2\n3\n4\n5\n6\n",
      market + "coordinate real general\n%%AMGX rhs solution\n" + entries + "3\n1 2 3\n3\n4 5 6\n",
      market + "coordinate real general\n%%NVAMG 1 1 diagonal base0\n3 3 1\n0 2 5\n1\n2\n3\n",
      "%%MatrixMarket vector coordinate real general\n3 2\n1 1.5\n3 -2\n",
      "1.5\n0\n-2D0\n",
      cards + "F 1\n" + columns + " 1.0-2.0\n 0.5\n",
      cards + "M 1 1\n" + columns + " 1 2\n 3\n 0.5\n",
      "0 2 0 2\n0 0 4.0e+00\n2 1 -1.5e+00\n",
      "0 2\n0 1.0e+00\n1 2.0e+00\n2 3.0e+00\n"};
  const auto source = scratch.save(samples.front());
  scratch.pool.run([&](HostComm& comm) {
    const HostRows rows = read_matrix(comm, source);
    const HostColumns b{1, Values(rows.partition.count(comm.id()), 2)};
    write_matrix(comm, scratch.folder / "A.petsc", rows, b);
    write_vectors(comm, scratch.folder / "b.petsc", rows.partition, b);
  });
  for (const char* name : {"A.petsc", "b.petsc"})
    samples.push_back(contents(scratch.folder / name));
  return samples;
}

void mutate(std::string& text, std::mt19937& random) {
  const std::array words{"0",
                         "-1",
                         "2147483648",
                         "4294967297",
                         "9007199254740991",
                         "999999999999999999",
                         "9223372036854775807",
                         "1e308",
                         "nan",
                         "\n",
                         " 1",
                         "%",
                         "\xff\xff\xff\xff"};
  const std::size_t at = random() % (text.size() + 1);
  const std::size_t length = 1 + random() % 8;
  const std::size_t digit = std::min(text.find_first_of("0123456789", at), text.size());
  switch (random() % 8) {
    case 0:
      return text.resize(at);
    case 1:
      text.erase(at, length);
      return;
    case 2:
      text.insert(at, text.substr(at, length));
      return;
    case 3:
    case 4:
      text.replace(at, 1, 1, static_cast<char>(random()));
      return;
    default:
      text.replace(digit, 1, words[random() % words.size()]);
  }
}

/// What `read_contents` does, but for files whose rows alone would fill the memory.
void read_if_small(HostComm& comm, const std::filesystem::path& path) {
  const auto source = open_source(comm, path, Want::either, 16);
  if (source->shape().rows > 1 << 16 && source->shape().rows < 1e15) return;
  for (const Entry& entry : checked_entries(assemble_rows(comm, *source, true), comm.id())) {
    EXPECT(std::isfinite(entry.value));
  }
}

}  // namespace

TEST_CASE("a mutated file is read as something well formed, or refused as bad input") {
  constexpr int kTrials = 700;
  Scratch scratch;
  std::mt19937 random(6);
  const std::vector<std::string> samples = fuzz_samples(scratch);
  int accepted = 0;
  for (int trial = 0; trial < kTrials; ++trial) {
    std::string text = samples[trial % samples.size()];
    const int changes = trial < std::ssize(samples) ? 0 : 1 + random() % 2;
    const bool packed_first = random() % 10 == 0;
    if (packed_first) text = contents(scratch.save(text, true, "A.00000"));
    for (int change = 0; change < changes; ++change) mutate(text, random);
    const auto path = scratch.save(text, !packed_first && random() % 4 == 0, "A.00000");
    INFO(text);
    try {
      scratch.pool.run([&](HostComm& comm) {
        if (changes == 0 || trial / samples.size() % 3 == 0) return read_if_small(comm, path);
        const Partition partition = Partition::even(3, comm.size());
        const auto source = open_source(comm, path, Want::vectors);
        if (source->shape().columns > 1 << 16 && source->shape().columns < 1e15) return;
        const HostColumns columns = trial / samples.size() % 3 == 1
                                        ? read_vectors(comm, path, partition)
                                        : read_own_rhs(comm, path, partition);
        EXPECT(std::ssize(columns.values) == columns.count * partition.count(comm.id()));
        for (const double value : columns.values) EXPECT(std::isfinite(value));
      });
      ++accepted;
    } catch (const Error& error) {
      INFO(error.what());
      CHECK(changes > 0);
      CHECK(error.kind() == ErrorKind::invalid_input);
      CHECK(contains(error.what(), path.string()));
    }
  }
  CHECK(accepted > kTrials / 20);
  CHECK(accepted < kTrials / 2);
}
