#include <fmt/core.h>
#include <sys/stat.h>

#include <array>
#include <bit>
#include <cmath>
#include <random>
#include <thread>

#include "io/petsc_header.hpp"
#include "io/scratch.hpp"
#include "io/text_pieces.hpp"

using namespace rondo;
using namespace rondo::io;
using namespace rondo::test;
namespace fs = std::filesystem;

namespace {

using Integers = std::vector<std::int64_t>;
using Refusals = std::vector<std::pair<std::string, std::string>>;

/// Unsymmetric, with an empty row and an empty column.
const Matrix kMatrix{{{0, 0}, 4}, {{0, 1}, -1.5}, {{2, 0}, 2}, {{2, 1}, -8}};
const Values kRhs{1, -2, 0.5};

struct Petsc {
  int index_bytes = 4;
  int scalar_bytes = 8;

  static std::string bytes(std::uint64_t bits, int count) {
    std::string data;
    while (count-- > 0) data += static_cast<char>(bits >> 8 * count);
    return data;
  }
  [[nodiscard]] std::string object(const Integers& integers, const Values& values = {}) const {
    std::string data;
    for (const std::int64_t integer : integers) data += bytes(integer, index_bytes);
    for (const double value : values) {
      data += scalar_bytes == 4 ? bytes(std::bit_cast<std::uint32_t>(static_cast<float>(value)), 4)
                                : bytes(std::bit_cast<std::uint64_t>(value), 8);
    }
    return data;
  }
  [[nodiscard]] std::string vector(const Values& values) const {
    return object({1211214, std::ssize(values)}, values);
  }
  [[nodiscard]] std::string matrix(const Matrix& matrix = kMatrix, int n = 3) const {
    Integers integers{1211216, n, n, std::ssize(matrix)};
    integers.resize(4 + n);
    Values values;
    for (const auto& [at, value] : matrix) {
      ++integers[4 + at.first];
      integers.push_back(at.second);
      values.push_back(value);
    }
    return object(integers, values);
  }
};

std::string boeing(const std::string& sizes, const std::string& rest, int rhs_lines = 0) {
  return fmt::format("A title\n 3 1 1 1 {}\n{}\n{}", rhs_lines, sizes, rest);
}

const std::string kFormats = "(4I2) (4I2) (4F5.1)\n";
const std::string kColumns = " 1 3 5 5\n 1 3 1 3\n  4.0  2.0 -1.5 -8.0\n";
const std::string kAmgx = "%%MatrixMarket matrix coordinate real general\n%%AMGX ";
const std::string kEntries = "\n3 3 4\n1 1 4\n1 2 -1.5\n3 1 2\n3 2 -8\n";

void check_matrix(Scratch& scratch, const std::string& text, const Matrix& expected = kMatrix) {
  for (const bool gzip : {false, true}) {
    const fs::path path = scratch.save(text, gzip);
    for (const std::size_t piece_bytes : {0, 5}) {
      const Outcome outcome = load(scratch, path, piece_bytes);
      INFO(text << outcome.error);
      CHECK(outcome.error.empty());
      CHECK(outcome.matrix == expected);
    }
  }
}

void check_system(Scratch& scratch, const std::string& text, const Values& rhs) {
  check_matrix(scratch, text);
  for (const bool gzip : {false, true}) {
    INFO(text);
    CHECK(columns_error(scratch, read_own_rhs, scratch.save(text, gzip), 3, rhs) == "");
  }
  if (!rhs.empty()) CHECK(columns_error(scratch, read_vectors, scratch.save(text), 3, rhs) == "");
}

void check_refusals(Scratch& scratch, const Refusals& cases, const std::string& name = "input") {
  for (const auto& [text, cause] : cases) {
    for (const bool gzip : {false, true}) {
      const std::string error = load(scratch, scratch.save(text, gzip, name), gzip ? 0 : 5).error;
      INFO(error << " should say " << cause);
      CHECK(contains(error, cause));
    }
  }
}

std::string as_boeing(const Matrix& matrix, int n) {
  std::string pointers = "  1";
  std::string indices;
  std::string values;
  int count = 0;
  for (int column = 0; column < n; ++column) {
    for (const auto& [at, value] : matrix) {
      if (at.second != column) continue;
      indices += fmt::format("{}{}", count % 7 == 0 ? "\n" : "", at.first + 1);
      values += fmt::format("{}{:23.16E}", count++ % 3 == 0 ? "\n" : "", value);
    }
    pointers += fmt::format("{}{:3}", column % 4 == 3 ? "\n" : "", count + 1);
  }
  return boeing(fmt::format("RUA {0} {0} {1} 0", n, count),
                "(4I3) (7I1) (3E23.16)\n" + pointers + indices + values);
}

std::string as_lines(const Matrix& matrix) {
  std::string text;
  for (const auto& [at, value] : matrix) {
    text += fmt::format("{} {} {}\n", at.first, at.second, value);
  }
  return text;
}

}  // namespace

TEST_CASE("PETSc files are read in either width and precision") {
  Scratch scratch;
  for (const Petsc petsc : {Petsc{4, 8}, Petsc{8, 8}, Petsc{4, 4}, Petsc{8, 4}}) {
    check_system(scratch, petsc.matrix(), {});
    check_system(scratch, petsc.matrix() + petsc.vector(kRhs) + petsc.vector({7}), kRhs);
    const std::string two = petsc.vector(kRhs) + petsc.vector({4, 5, 6});
    CHECK(columns_error(scratch, read_vectors, scratch.save(two), 3, {1, -2, 0.5, 4, 5, 6}) == "");
  }
  const Petsc petsc;
  check_matrix(scratch, petsc.object({1211216, 3, 2, -1}, {4, -1.5, 0, 0, 2, -8}));
  check_matrix(scratch, Petsc{8}.object({1211216, 1, 9000000000, 1, 1, 8589934592}, {2}),
               {{{0, 8589934592}, 2}});
  // As doubles, these four values would end with the file.
  const Matrix full{{{0, 0}, 1}, {{0, 1}, 2}, {{1, 0}, 3}, {{1, 1}, 4}};
  check_matrix(scratch, Petsc{4, 4}.matrix(full, 2) + Petsc{4, 4}.vector({5, 6}), full);
}

TEST_CASE("a PETSc matrix whose count of entries overflowed is read by its row lengths") {
  Scratch scratch;
  const Petsc petsc;
  const std::string matrix = petsc.matrix().replace(12, 4, Petsc::bytes(INT32_MAX, 4));
  check_system(scratch, matrix + petsc.vector(kRhs), kRhs);
  check_refusals(scratch,
                 {{matrix.substr(0, 22), "byte 22: the file ends within the row lengths"},
                  {matrix.substr(0, matrix.size() - 1), "it is truncated, or runs on"},
                  {petsc.object({1211216, 1, 1, INT32_MAX, -1}), "row 1 has the length -1"}});
}

TEST_CASE("bad PETSc files are refused") {
  Scratch scratch;
  const Petsc petsc;
  const std::string good = petsc.matrix();
  check_refusals(
      scratch,
      {{good.substr(0, 6), "byte 4: the file ends within a PETSc header"},
       {good.substr(0, good.size() - 1), "it is truncated, or runs on"},
       {good + "and more", "it is truncated, or runs on"},
       {petsc.object({1211218, 1, 0}), "neither a matrix nor a vector"},
       {petsc.object({1211216, 1, -1, 0}), "byte 8: a size is negative"},
       {petsc.object({1211216, 2, 2, 2000000000}), "more than a file of"},
       {Petsc{8}.object({1211216, INT64_MAX, INT64_MAX, -1}), "more than a file of"},
       {Petsc{8}.object({1211216, INT64_MAX, 0, -1}), "these sizes need"},
       {petsc.object({1211216, 1, 1, 1, 1, 0}, {1, 0}), "byte 24: complex values"},
       {petsc.object({1211216, 1, 1, 1, 1, 1}, {1}), "row 1, the column index 1 is outside 0 to 0"},
       {petsc.object({1211216, 2, 2, 1, 1, -1, 0}, {1}), "byte 20: row 2 has the length -1"},
       {petsc.object({1211216, 2, 2, 1, 1, 1, 0}, {1}), "add up to more"},
       {petsc.object({1211216, 2, 2, 1, 0, 0, 0}, {1}), "add up to less"},
       {petsc.vector({1, NAN}), "byte 16: the value in row 2, column 1 is not a finite"}});
  const auto error = [&](ColumnReader read, const std::string& data) {
    return columns_error(scratch, read, scratch.save(data), 3);
  };
  CHECK(contains(error(read_own_rhs, good + petsc.vector({1})), "the vector's length is 1"));
  CHECK(contains(error(read_vectors, petsc.vector(kRhs) + petsc.vector({1})), "vector 2 differs"));

  std::string packed = contents(scratch.save(good + petsc.vector(Values(50000)), true));
  packed[packed.size() - 6] ^= 1;
  CHECK(contains(load(scratch, scratch.save(packed)).error, "gzip data is corrupt"));
}

TEST_CASE("vectors are written as PETSc writes them") {
  Scratch scratch;
  const fs::path path = scratch.folder / "x.petsc";
  REQUIRE_NOTHROW(scratch.pool.run([&](HostComm& comm) {
    const Partition partition = Partition::even(3, comm.size());
    const auto mine = kRhs.begin() + partition.first(comm.id());
    write_vectors(comm, path, partition, {1, Values(mine, mine + partition.count(comm.id()))});
  }));
  CHECK(contents(path) == Petsc{}.vector(kRhs));
}

TEST_CASE("Harwell-Boeing files are read by their formats") {
  Scratch scratch;
  for (const std::string& rest : {
           kFormats + kColumns,
           fmt::format("{}F stray\n{}", kFormats, kColumns),
           kFormats + "1\t3\t5\t5\r\n\r\n% rows\r\n1 3 1 3 % a\r\n4.0 2.0 -1.5 -8.0",
           std::string("(3i1) (4i1) (1P,3D8.1)\n135\n5\n1313\n 4.0D+00 0.2D 01-1.5D+00\n-8.0D+00"),
           // Skips and groups. Later lines start again at the last outermost group.
           std::string("(1X,3I1) (T3,TR1,2(I1)) (2(1P,E8.1))\n 135\n 5\n   13\n13\n"
                       " 4.0E+00 2.0E+00\n-1.5E+00-8.0E+00\n"),
           std::string("(2(2I1,2X)) (I1,I2,2I1) (2(1X,F4.1,F5.2))\n13  55\n1 313\n"
                       "  4.0 2.00 -1.5-8.00\n"),
       }) {
    check_system(scratch, boeing("RUA 3 3 4 0", rest), {});
  }
  for (const std::string title : {"\n", "% no title\n", "\n\n(1) A title\n# more\n"}) {
    check_matrix(scratch,
                 fmt::format("{} 3 1 1 1\n\nRUA 3 3 4\n% c\n{}\n{}", title, kFormats, kColumns));
  }
  const auto with_rhs = [&](const std::string& line, const std::string& arrays) {
    return boeing("rua 3 3 4", "(4I2) (4I2) (4F5.1) (2F4.1)\n" + line + kColumns + arrays, 2);
  };
  check_system(scratch, with_rhs("F 2 0\n", " 1.0-2.0\n 0.5 4.0\n 5.0 6.0\n"),
               {1, -2, 0.5, 4, 5, 6});
  check_system(scratch, with_rhs("F X 1\n", " 1.0-2.0\n 0.5-9.0\n 9.0 9.0\n"), kRhs);
  check_system(scratch, with_rhs("MNN 1 1\n", " 1 2\n 3\n 0.5\n"), {0, 0, 0.5});
  CHECK(contains(columns_error(scratch, read_own_rhs, scratch.save(with_rhs("F 1\n", "1. 2.")), 3),
                 "ends before its last right-hand side value"));

  check_matrix(scratch, boeing("PSA 2 2 2", "(3I2) (2I2)\n 1 3 3\n 1 2\n"),
               {{{0, 0}, 1}, {{0, 1}, 1}, {{1, 0}, 1}});
  check_matrix(scratch, boeing("IZA 2 2 1", "(3I2) (2I2) (2I2)\n 1 2 2\n 2\n 7\n"),
               {{{0, 1}, -7}, {{1, 0}, 7}});
}

TEST_CASE("bad Harwell-Boeing files are refused") {
  Scratch scratch;
  const auto typed = [&](const std::string& sizes) { return boeing(sizes, kFormats + kColumns); };
  const auto one = [&](const std::string& rest) { return boeing("RUA 1 1 1", rest); };
  check_refusals(
      scratch,
      {{typed("CUA 3 3 4"), "line 3: complex"},
       {typed("RSE 3 3 4"), "line 3: elemental"},
       {typed("XYZ 3 3 4"), "line 3: the matrix type \"XYZ\" is unknown"},
       {typed("RSA 4 3 4"), "line 3: a matrix with symmetry must be square"},
       {typed("RUA 3 3 9000000000"), "line 3: the header promises 18000000003 numbers"},
       {typed("RUA 900000000000000 3 4"), "line 3: these sizes need"},
       {typed("RSA 3 3 4"), "line 6: with entry (1, 2) the file holds both triangles"},
       {typed("RZA 3 3 4"), "line 7: a skew-symmetric matrix has a zero diagonal"},
       {typed("RRA 2 3 4"), "line 6: the row index 3 is outside 1 to 2"},
       {typed("RUA 3 3 3"), "line 6: by the header, this line should hold 3 numbers"},
       {typed("PUA 3 3 4"), "line 7: the file runs on"},
       {one("(2I2) (1I2)\n"), "line 4: there are 2 Fortran formats"},
       {one("(2I2) (1I2) (2(1X,A9))\n"), "line 4: the Fortran format \"(2(1X,A9))\""},
       {one("(2I2) (1I2) (E9.1,2(E9.1))\n"), "equally many numbers on each line"},
       {one("(2I2) (1I2) (E9.1,T3,E9.1)\n"), "line 4: the Fortran format"},
       {one("(2I2) (1I2) (99999(99999(1P),E9.1))\n"), "line 4: the Fortran format"},
       {one("(1X,2I1) (1I2) (E9.1)\n112\n"), "line 5: by the header, this line should hold 2"},
       {one(kFormats + " 0 1\n 1\n 1.0\n"), "line 5: the first column pointer is 0"},
       {one(kFormats + " 1 3\n 1\n 1.0\n"), "line 5: the column pointer 3 is outside 1 to 2"},
       {one(kFormats + " 1 1\n 1\n 1.0\n"), "line 5: the column pointers cover 0 entries"},
       {one(kFormats + " 1 2\n 1\n"), "line 6: the file ends before its last value"},
       {one(kFormats + " 1 2\n 1\n 1 .5\n"), "line 7: the value \"1 .5\" holds a blank"},
       {one(kFormats + " 1 2\n 1\n 1.#INF\n"), "line 7: the value \"1.#INF\" is the mark"},
       {one(kFormats + " 1 2\n 1\n   15\n"), "line 7: the value \"15\" has no decimal point"},
       {one("(2I2) (1I2) (1PF5.1)\n 1 2\n 1\n  1.5\n"), "\"1.5\" has no exponent"}});
}

TEST_CASE("AmgX files hold a system") {
  Scratch scratch;
  check_system(scratch, kAmgx + "1 1 sorted" + kEntries, {});
  check_system(scratch, kAmgx + "solution" + kEntries + "7\n8\n9\n", {});
  check_system(scratch, kAmgx + "rhs" + kEntries + "% b\n1\n-2\r\n\n0.5", kRhs);
  check_system(scratch, kAmgx + "RHS solution" + kEntries + "3\n1\n-2\n0.5\n3\n7\n8\n9\n", kRhs);
  check_system(scratch,
               "%%NVAMG base0 rhs\n%%MatrixMarket matrix coordinate real general\n% AmgX wrote it\n"
               "3 3 4\n0 0 4\n0 1 -1.5\n2 0 2\n2 1 -8\n1 -2 0.5\n",
               kRhs);
  const std::string blocks = kAmgx + "2 2 diagonal rhs\n4 4 1\n1 4 9\n1 2 3 4\n5 6 7 8\n4\n1 2 3 5";
  Matrix expected{{{0, 3}, 9}};
  for (int k = 0; k < 8; ++k) expected[{k / 2, k / 4 * 2 + k % 2}] = k + 1;
  check_matrix(scratch, blocks, expected);
  CHECK(columns_error(scratch, read_own_rhs, scratch.save(blocks), 4, {1, 2, 3, 5}) == "");
  CHECK(columns_error(scratch, read_own_rhs, scratch.save(kAmgx + "\n3 3 1\nunread\n"), 3) == "");

  check_refusals(
      scratch,
      {{kAmgx + "rsh" + kEntries, "line 2: the AmgX option \"rsh\""},
       {kAmgx + "3 1" + kEntries, "line 2: AmgX's blocks must be square"},
       {kAmgx + "2" + kEntries, "line 3: 3 x 3 is no whole number of blocks"},
       {kAmgx + "base0" + kEntries, "line 6: the row index 3 is outside 0 to 2"},
       {kAmgx + "diagonal" + kEntries + "1 1 1\n", "line 4: this entry is on the diagonal"},
       {kAmgx + "rhs" + kEntries + "1\n2\n", "line 9: the file ends 2 numbers after"},
       {kAmgx + "rhs" + kEntries + "1\n\nx\n", "line 10: the value \"x\" is not a number"},
       {kAmgx + "rhs" + kEntries + "1\n2\n3\n4\n", "its first, 1, is not its length, 3"},
       {kAmgx + "rhs" + kEntries + "3 3 1\n1\n2\n3\n", "more numbers follow the 4 entries"},
       {kAmgx + "rhs\n9000000000 9000000000 0\n", "line 3: the header promises 9000000000"},
       {"%%NVAMGBinary\n", "line 1: AmgX's binary format"}});
}

TEST_CASE("of an AmgX file's repeated entries, those count that count for AmgX") {
  Scratch scratch;
  const std::string entries = "\n2 2 6\n1 1 4\n2 2 0\n1 2 7\n2 2 5\n1 1 -1\n2 2 1\n";
  check_matrix(scratch, kAmgx + entries, {{{0, 0}, 4}, {{0, 1}, 7}, {{1, 1}, 5}});
  check_matrix(scratch, kAmgx + "sorted" + entries, {{{0, 0}, 3}, {{0, 1}, 7}, {{1, 1}, 6}});
  check_matrix(scratch, kAmgx + "2" + entries, {{{0, 0}, 4}, {{0, 1}, 7}, {{1, 1}, 0}});
  check_matrix(scratch,
               "%%MatrixMarket matrix coordinate real symmetric\n%%AMGX\n2 2 2\n2 1 3\n2 1 1\n",
               {{{0, 1}, 3}, {{1, 0}, 3}});
}

TEST_CASE("a system is refused in a pipe, where its right-hand side would be lost") {
  Scratch scratch;
  const fs::path path = scratch.folder / "pipe";
  std::jthread writer;
  scratch.on_first_rank([&] {
    EXPECT(mkfifo(path.c_str(), 0600) == 0);
    writer = std::jthread([&] { std::ofstream(path) << kAmgx + "rhs" + kEntries + "1 2 3\n"; });
  });
  CHECK(contains(load(scratch, path).error, "cannot come through a pipe"));
  CHECK(columns_error(scratch, read_own_rhs, path, 3) == "");
}

TEST_CASE("hypre's parts are read on any number of workers") {
  Scratch scratch;
  const fs::path stem = scratch.folder / "A";
  const auto error = [&](const fs::path& path) {
    return error_of([&] { scratch.pool.run([&](HostComm& comm) { read_matrix(comm, path); }); });
  };
  const fs::path first = scratch.save("1 1 1 1\n1 1 4\r\n\n1 2 -1.5e+00", false, "A.00000");
  CHECK(files_of(stem) == std::vector{first});
  CHECK(contains(error(stem), "A.00000, line 4: the column index 2 is outside 1 to 1"));
  const fs::path last = scratch.save("2 3 2 3\n3 2 -8\n3 1 2\n", true, "A.00002.gz");
  CHECK(contains(error(stem), "A.00001 is missing"));
  scratch.save("2 1 2 1\n", false, "A.00001");
  CHECK(load(scratch, stem).matrix == kMatrix);
  CHECK(load(scratch, first, 3).matrix == kMatrix);
  CHECK(columns_error(scratch, read_own_rhs, stem, 3) == "");
  CHECK(contains(error(last), "name the first"));
  scratch.save("3 3 3 3\n", false, "A.00003");
  CHECK(contains(error(stem), "A.00003, line 1: the rows start at 3"));

  scratch.save("0 1\n0 1\n1 -2\n", false, "b.00000");
  scratch.save("2 2\n2 0.5\n", true, "b.00001");
  CHECK(columns_error(scratch, read_vectors, scratch.folder / "b", 3, kRhs) == "");
  // A part may add to the rows of others, and have its range on two lines.
  scratch.save("1\n2\n1 1\n3 0.25\n2 -2\n", false, "c.00000");
  scratch.save("3 3\n3 0.25\n", false, "c.00001");
  CHECK(columns_error(scratch, read_vectors, scratch.folder / "c.00000", 3, kRhs) == "");
  CHECK(columns_error(scratch, read_vectors, scratch.save("1\n-2\n.5", false, "d.00000"), 3,
                      kRhs) == "");
  scratch.save("3 3 3 3\n", false, "late.00001");
  CHECK(contains(error(scratch.folder / "late"), "late.00000 is missing"));
  CHECK(contains(error(scratch.save(std::string("\1\0\0", 3), false, "A.00000.bin")),
                 "binary format"));
  CHECK(load(scratch, scratch.save(kAmgx + kEntries, false, "step.00000")).matrix == kMatrix);

  check_refusals(scratch,
                 {{"0 1 0\n", "line 1: the last column is missing"},
                  {"5 1 0 1\n", "line 1: the range 5 to 1 runs backwards"},
                  {"0 900000000000000 0 1\n", "these sizes need"},
                  {"0 0 0 0\n\n0 0 1 0\n", "line 3: there is an extra column"},
                  {"0 1\n0 1\n", "line 2: the part ends after 1 values, but line 1 promises 2"}},
                 "bad.00000");
}

TEST_CASE("a hypre part that is cut off is refused") {
  Scratch scratch;
  const std::string whole = "0 1 0 1\n0 0 4.50e+00\n0 1 -1.25e-01\n1 1 2.50e+12";
  CHECK(load(scratch, scratch.save(whole, false, "A.00000")).matrix ==
        Matrix{{{0, 0}, 4.5}, {{0, 1}, -0.125}, {{1, 1}, 2.5e12}});
  for (std::size_t kept = 0; kept < whole.size(); ++kept) {
    INFO(whole.substr(0, kept));
    CHECK(load(scratch, scratch.save(whole.substr(0, kept), false, "A.00000")).error != "");
  }
}

TEST_CASE("a text of any format that stops within its last value is refused") {
  Scratch scratch;
  const std::string market = "%%MatrixMarket matrix ";
  const std::string column = "2.500000000000000e-03\n-2.500000000000000e-03";
  const Values expected{2.5e-3, -2.5e-3};
  const std::string header = "(2I2) (2I2) (2E22.15)\n 1 3\n 1 2\n";
  for (const std::string& whole : {
           column,
           fmt::format("{}array real general\r\n2 1\r\n{}", market, column),
           market + "coordinate real general\n2 1 2\n1 1 0.002500\n2 1 -0.002500",
           fmt::format("{}rhs\n2 2 1\n1 1 1.00000000000000e+00\n2\n{}", kAmgx, column),
           boeing("RRA 2 1 2", header + " 2.500000000000000E-03-2.500000000000000E-03"),
           std::string("0 1\n0 2.5000e-03\n1 -2.5000e-03"),
       }) {
    for (const bool gzip : {false, true}) {
      const auto error = [&](std::size_t lost) {
        const std::string text = whole.substr(0, whole.size() - lost);
        return columns_error(scratch, read_vectors, scratch.save(text, gzip, "b.00000"), 2,
                             expected);
      };
      INFO(whole);
      CHECK(error(0) == "");
      for (const std::size_t lost : {1, 4, 5, 7}) CHECK(contains(error(lost), "seems cut off"));
    }
  }
  // A long text is judged by its end, in a pipe too.
  std::string text;
  for (int row = 0; row < 300000; ++row) text += "0.14285714285714285\n";
  const fs::path pipe = scratch.folder / "pipe";
  std::jthread writer;
  scratch.on_first_rank([&] {
    EXPECT(mkfifo(pipe.c_str(), 0600) == 0);
    writer = std::jthread([&] { std::ofstream(pipe) << text << "0.14"; });
  });
  for (const fs::path& path : {pipe, scratch.save(text + "0.14")}) {
    CHECK(contains(columns_error(scratch, read_vectors, path, 300001),
                   "line 300001: the file seems"));
  }
}

TEST_CASE("a whole text needs no last line end") {
  Scratch scratch;
  const std::vector<std::pair<std::string, Values>> cases{
      {"0.125\n2.5e-3\n4", {0.125, 2.5e-3, 4}},
      {"1.0\n2.0\n3", {1, 2, 3}},
      {"0.14285714285714285\n0.2857142857142857\n1", {1 / 7.0, 2 / 7.0, 1}},
      {"0\n0.123456789\n1", {0, 0.123456789, 1}},
      {"0.30000000000000004\n0.14285714285714285\n0.333333333333333",
       {0.30000000000000004, 0.14285714285714285, 0.333333333333333}},
      {"1.000000e-100\n-1.000000e+00\n2.000000e+00", {1e-100, -1, 2}},
      {"1.000000\n2.000000\n3 % the end", {1, 2, 3}},
      {"1.000000\n2.000000\n3\n", {1, 2, 3}}};
  for (const auto& [text, values] : cases) {
    INFO(text);
    CHECK(columns_error(scratch, read_vectors, scratch.save(text), 3, values) == "");
  }
}

TEST_CASE("half a PETSc vector does not pass for single precision beside doubles") {
  Scratch scratch;
  const auto error = [&](const std::string& matrix, const std::string& vector) {
    const fs::path a = scratch.save(matrix, false, "A");
    const fs::path b = scratch.save(vector, false, "b");
    return error_of([&] {
      scratch.pool.run(
          [&](HostComm& comm) { read_vectors_for(comm, a, b, Partition::even(3, comm.size())); });
    });
  };
  const Petsc doubles;
  const Petsc singles{4, 4};
  const std::string half = doubles.vector(kRhs).substr(0, 8 + 12);
  CHECK(contains(error(doubles.matrix(), half), "is in double precision"));
  CHECK(contains(columns_error(scratch, read_own_rhs, scratch.save(doubles.matrix() + half), 3),
                 "is in double precision"));
  CHECK(error(singles.matrix(), singles.vector(kRhs)) == "");
  CHECK(error(singles.matrix(), doubles.vector(kRhs)) == "");
  CHECK(error(kAmgx + kEntries, singles.vector(kRhs)) == "");
}

TEST_CASE("offsets in a file may pass 2^32") {
  constexpr std::int64_t kEntries = 3'000'000'000;
  constexpr std::int64_t kFar = std::int64_t{5} << 30;
  Scratch scratch;
  const fs::path binary = scratch.save(Petsc{8}.object({1211216, 1, kEntries, kEntries}));
  const fs::path text = scratch.save("", false, "far");
  CHECK_NOTHROW(scratch.on_first_rank([&] {  // Both are holes, which take no room.
    std::ofstream(text).seekp(kFar - 1) << "\n1 2 3\n";
    fs::resize_file(binary, 40 + 16 * kEntries);
    InputFile file(binary);
    const PetscObject object = *find_petsc_object(file, Want::matrix);
    EXPECT(object.values_at == 40 + 8 * kEntries && object.scalar_bytes == 8);
  }));
  CHECK_NOTHROW(scratch.pool.run([&](HostComm& comm) {
    std::optional<TextStream> stream;
    if (comm.id() == 0) stream.emplace(text);
    TextPieces pieces(comm, text, std::move(stream), 2);
    std::string piece;
    pieces.read(kFar / 2, piece);
    EXPECT(pieces.count() == kFar / 2 + 3 && piece == "1 2 3\n");
  }));
}

TEST_CASE("every worker gets a share of the entries, whatever the format") {
  Scratch scratch;
  const bool gzip = GENERATE(false, true);
  Matrix matrix;
  for (int k = 0; k < 81; ++k) matrix[{k / 9, k % 9}] = 1;
  for (const std::string& text :
       {Petsc{}.matrix(matrix, 9), as_boeing(matrix, 9), "0 8 0 8\n" + as_lines(matrix)}) {
    const fs::path path = scratch.save(text, gzip, "A.00000");
    CHECK_NOTHROW(scratch.pool.run([&](HostComm& comm) {
      const auto source = open_source(comm, path, Want::matrix);
      int held = 0;
      for (std::vector<Entry> entries; source->next(entries);) held += std::ssize(entries);
      EXPECT(held <= 81 / comm.size() + 18);
    }));
  }
}

TEST_CASE("random files of every format are read, and damaged ones fare the same in any pieces") {
  Scratch scratch;
  std::mt19937 random(2025);
  const auto pick = [&](std::size_t count) { return static_cast<int>(random() % count); };
  const std::string noise("0123456789 \n\r%-+.,eD(\0\1\x7f\xff", 25);
  for (int trial = 0; trial < 160; ++trial) {
    const int n = 1 + pick(7);
    Matrix matrix;
    for (int k = pick(30); k > 0; --k) {
      const int row = pick(n);
      matrix[{row, pick(n)}] = (pick(2001) - 1000) / 8.0;
    }
    if (trial % 4 == 3) matrix[{n - 1, 0}] = 1;  // Or hypre's part would look truncated.
    std::string rhs;
    for (int row = 0; row < n; ++row) rhs += "1.5\n";
    std::string text =
        std::array{Petsc{4 << pick(2), 4 << pick(2)}.matrix(matrix, n), as_boeing(matrix, n),
                   kAmgx + fmt::format("base0 rhs\n{0} {0} {1}\n{2}{3}", n, matrix.size(),
                                       as_lines(matrix), rhs),
                   fmt::format("0 {0} 0 {0}\n", n - 1) + as_lines(matrix)}[trial % 4];
    const bool gzip = pick(2) == 0;
    INFO(text);
    const Outcome clean = load(scratch, scratch.save(text, gzip, "A.00000"), 1 + pick(80));
    CHECK(clean.error == "");
    CHECK(clean.matrix == matrix);

    if (pick(5) == 0) text.resize(1 + pick(text.size()));
    for (int harm = pick(3); harm >= 0; --harm) text[pick(text.size())] = noise[pick(noise.size())];
    INFO(text);
    const fs::path path = scratch.save(text, gzip, "A.00000");
    const Outcome whole = load(scratch, path);
    const Outcome pieces = load(scratch, path, 1 + pick(80));
    CHECK(pieces.error.empty() == whole.error.empty());
    if (trial % 4 == 1) {
      // One worker alone reads a gzipped Harwell-Boeing file.
      const Outcome dealt = load(scratch, scratch.save(text, true, "A.00000"));
      CHECK(dealt.error.empty() == whole.error.empty());
      CHECK(dealt.matrix == whole.matrix);
    }
    CHECK(pieces.matrix == whole.matrix);
  }
}
