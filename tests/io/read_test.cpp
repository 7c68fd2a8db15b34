#include <fmt/core.h>
#include <sys/stat.h>

#include <cmath>
#include <random>
#include <thread>

#include "io/formats.hpp"
#include "io/scratch.hpp"
#include "support/catch.hpp"

using namespace rondo;
using namespace rondo::io;
using namespace rondo::test;
namespace fs = std::filesystem;

namespace {

const std::string kGeneral = "%%MatrixMarket matrix coordinate real general\n";
const std::string kSymmetric = "%%MatrixMarket matrix coordinate real symmetric\n";
const std::string kArray = "%%MatrixMarket matrix array real general\n";

std::string vector_error(Scratch& scratch, const std::string& text, GlobalIndex rows,
                         const Values& expected = {}) {
  return columns_error(scratch, read_vectors, scratch.save(text), rows, expected);
}

}  // namespace

TEST_CASE("a matrix reads the same however it was saved") {
  Scratch scratch;
  const Matrix expected{{{0, 0}, 4}, {{0, 1}, -1.5}, {{1, 0}, -1.5}, {{1, 1}, 1.5e-104}};
  for (const std::string& text : {
           kGeneral + "2 2 4\n2 2 1.5e-104\n1 2 -1.5\n1 1 4\n2 1 -1.5",
           kSymmetric + "2 2 3\n1 1 4\n2 1 -1.5\n2 2 1.5e-104\n",
           kSymmetric + "2 2 4\n1 1 1\n1 2 -1.5\n2 2 1.5e-104\n1 1 3\n",
           kSymmetric + "2 2 3\r1 1 +4.\r2 1 -0.15D+01\r2 2 1.5-104\r",
           kSymmetric + "2 2 3\n1.0 1.0 4\n2.000e+00 1.000e+00 -1.5\n+2 02 1.5e-104\n",
           "\xEF\xBB\xBF" + kSymmetric + "2 2 3\r\n1\t1\t4\r\n\r\n 2 1 -1.5 \r\n2 2 1.5E-104\r\n",
           "% a\n\n" + kSymmetric + "%b\n2 2 3 % c\n1 1 4%d\n# e\n2 1 -1.5\n2 2 1.5e-104\n% f",
           kArray + "2 2\n4\n-1.5\n-1.5\n1.5e-104\n",
           std::string("%%matrixmarket MATRIX Array Real SYMMETRIC\n2 2\n4\n-1.5\n1.5e-104\n"),
       }) {
    for (const bool gzip : {false, true}) {
      INFO(text);
      const Outcome outcome = load(scratch, scratch.save(text, gzip), gzip ? 0 : 5);
      CHECK(outcome.error.empty());
      CHECK(outcome.matrix == expected);
    }
  }
}

TEST_CASE("indices of every length are read, and so are values of one digit") {
  Scratch scratch;
  std::string text = kGeneral + "1 999999999999999999 18\n";
  Matrix expected;
  for (int digits = 1; digits <= 18; ++digits) {
    const std::string column = std::string("908172635445362718").substr(0, digits);
    text += fmt::format("1 {} {}\n", column, digits - 9);
    expected[{0, std::stoll(column) - 1}] = digits - 9;
  }
  CHECK(load(scratch, scratch.save(text)).matrix == expected);
  for (const char stray : {'/', ':', '\xb9', '\xff'}) {
    const fs::path path = scratch.save(kGeneral + "99 99 1\n1" + stray + " 1 1.000000\n");
    CHECK(contains(load(scratch, path).error, "is not a number"));
  }
}

TEST_CASE("arrays run down their columns, and patterns hold ones") {
  Scratch scratch;
  const auto matrix = [&](const std::string& text) {
    return load(scratch, scratch.save("%%MatrixMarket matrix " + text), 3).matrix;
  };
  CHECK(matrix("array integer general\n2 3\n1\n2\n0\n4\n5\n0\n") ==
        Matrix{{{0, 0}, 1}, {{1, 0}, 2}, {{1, 1}, 4}, {{0, 2}, 5}});
  CHECK(matrix("array real skew-symmetric\n3 3\n1\n2\n3\n") ==
        Matrix{{{1, 0}, 1}, {{2, 0}, 2}, {{2, 1}, 3}, {{0, 1}, -1}, {{0, 2}, -2}, {{1, 2}, -3}});
  CHECK(matrix("coordinate pattern symmetric\n2 2 1\n2 1\n") == Matrix{{{0, 1}, 1}, {{1, 0}, 1}});
}

TEST_CASE("a refusal names the first bad line and the cause") {
  Scratch scratch;
  const std::string endless(3 << 20, '1');
  const std::vector<std::pair<std::string, std::string>> cases{
      {"", "not a Matrix Market file"},
      {std::string("\0\x12\x7c\x50\0\0", 6), "line 1: not a Matrix Market file"},
      {"\xFF\xFE%", "line 1: the text is UTF-16"},
      {"%%MatrixMarket matrix coordinate complex general\n", "line 1: complex"},
      {"%%MatrixMarket matrix coordinate real\n", "line 1: the banner ends before its symmetry"},
      {"%%MatrixMarket matrix array integer general\n1 1\n1.5\n", "line 3: the banner says int"},
      {"%%MatrixMarket matrix coordinate real skew-symmetric\n1 1 1\n1 1 2\n", "line 3: a skew"},
      {"%%MatrixMarket\xC2\xA0matrix\n", "line 1: the banner starts with"},
      {kGeneral, "line 1: the file ends before its size line"},
      {kGeneral + "2 -2 0\n", "line 2: the number of columns is negative"},
      {kGeneral + "2 2 3000000000\n", "line 2: the size line promises 3000000000 entries"},
      {kGeneral + "900000000000000 1 0\n", "line 2: these sizes need"},
      {kGeneral + "99999999999999999999 1 0\n", "is too large"},
      {kArray + "4294967296 4294967296\n", "line 2: no file can hold"},
      {kSymmetric + "2 3 0\n", "line 2: a matrix with symmetry must be square"},
      {kGeneral + "2 2 3\n1 1 1\n\n0 1 1\n9 9 9\n", "line 5: the row index is 0"},
      {kGeneral + "2 2 1\r\n\r\n1 3 1\r\n", "line 4: the column index 3 is outside 1 to 2"},
      {kGeneral + "200 2 1\n1.2e2 1 1\n", "line 3: the row index \"1.2e2\" may have been rounded"},
      {kGeneral + "2 2 1\n1 1 1,5\n", "line 3: the value \"1,5\" holds a comma"},
      {kGeneral + "2 2 1\n1 1 1.5-2\n", "line 3: the value \"1.5-2\" is not a number"},
      {kGeneral + "2 2 1\n1 1 1 0\n", "line 3: there is an extra column"},
      {kGeneral + "2 2 1\n1 1\n", "line 3: the value is missing"},
      {kGeneral + "2 2 1\n1 1 NaN\n", "line 3: the value \"NaN\" is not a finite"},
      {kGeneral + "2 2 1\n1 1 -1.#IND00e+000\n",
       "line 3: the value \"-1.#IND00e+000\" is the mark"},
      {kGeneral + "2 2 1\n1 1 1e999\n", "line 3: the value \"1e999\" is not a finite"},
      {kGeneral + "2 2 2\n2 1 1e308\n2 1 1e308\n", "row 2, column 1 overflows"},
      {kGeneral + "2 2 2\n1 1 1\n", "line 3: the file ends after 1 entries, but line 2 promises 2"},
      {kGeneral + "2 2 1\n1 1 1\n2 2 1\nx\n", "line 4: there are more entries"},
      {kSymmetric + "2 2 4\n2 1 1\n1 1 1\n1 2 1\nx\n", "line 5: with entry (1, 2)"},
      {kGeneral + "2 2 1\n1 1 " + endless, "line 3: the line is longer"},
      {kGeneral + "%" + endless, "line 2: the line is longer"},
  };
  for (const auto& [text, cause] : cases) {
    for (const bool gzip : {false, true}) {
      const fs::path path = scratch.save(text, gzip);
      for (const std::size_t piece_bytes : {0, 4}) {
        const std::string error = load(scratch, path, piece_bytes).error;
        INFO(error << " should say " << cause);
        CHECK(contains(error, cause));
      }
    }
  }
  CHECK(contains(load(scratch, scratch.folder / "absent").error, "No such file"));
  CHECK(contains(load(scratch, scratch.folder).error, "directory"));
  CHECK(contains(load(scratch, "/dev/zero").error, "line 1: the line is longer"));
  CHECK(contains(load(scratch, scratch.save(kGeneral + "90000000 90000000 1\n1 1 1\n")).error,
                 "line 2: 1 entries cannot fill 90000000 rows"));
}

TEST_CASE("damaged and overlong gzip files are refused") {
  Scratch scratch;
  const std::string text = kGeneral + "1 1 1\n1 1 1.25\n";
  const std::string packed = contents(scratch.save(text, true));
  for (const std::size_t lost : {1, 8, 12, 40}) {
    const fs::path path = scratch.save(packed.substr(0, packed.size() - lost));
    CHECK(contains(load(scratch, path).error, "gzip data is truncated"));
  }
  std::string flipped = packed;
  flipped[flipped.size() - 6] ^= 1;
  CHECK(contains(load(scratch, scratch.save(flipped)).error, "gzip data is corrupt"));

  const std::string blanks = contents(scratch.save(std::string(1 << 19, ' ') + '\n', true));
  std::string overlong = packed;
  for (int member = 0; member < 140; ++member) overlong += blanks;
  CHECK(contains(load(scratch, scratch.save(overlong)).error, "runs on"));
}

TEST_CASE("a matrix can come through a pipe") {
  Scratch scratch;
  const fs::path path = scratch.folder / "pipe";
  std::jthread writer;
  scratch.on_first_rank([&] {
    EXPECT(mkfifo(path.c_str(), 0600) == 0);
    writer = std::jthread([&] { std::ofstream(path) << kGeneral << "2 2 2\n1 1 3\n2 2 5\n"; });
  });
  CHECK(load(scratch, path, 4).matrix == Matrix{{{0, 0}, 3}, {{1, 1}, 5}});
}

TEST_CASE("blocks are balanced by entries") {
  Scratch scratch;
  std::string text = kGeneral + "1000 50 5000\n";
  for (int k = 0; k < 5000; ++k) text += fmt::format("{} {} 1\n", k % 100 + 1, k / 100 + 1);
  const Outcome outcome = load(scratch, scratch.save(text), 4096);
  REQUIRE(outcome.matrix.size() == 5000);
  std::vector<int> weights(scratch.pool.workers());
  for (const auto& entry : outcome.matrix) ++weights[outcome.partition.owner(entry.first.first)];
  for (int row = 0; row < 1000; ++row) weights[outcome.partition.owner(row)] += 2;
  for (const int weight : weights) CHECK(std::abs(weight - 7000 / scratch.pool.workers()) <= 53);
}

TEST_CASE("indices and counts may pass 2^32") {
  Scratch scratch;
  CHECK(load(scratch, scratch.save(kGeneral + "1 9000000000 1\n1 8589934593 2\n")).matrix ==
        Matrix{{{0, 8589934592}, 2}});
  const Entry general = array_position({100000, 100000}, 9'999'999'998);
  CHECK((general.row == 99998 && general.column == 99999));
  const Entry triangle = array_position({100000, 100000, 0, Symmetry::symmetric}, 5'000'049'998);
  CHECK((triangle.row == 99999 && triangle.column == 99998));
  CHECK(load(scratch, scratch.save(kGeneral + "1 4294967295 1\n1 4294967295 2\n")).matrix ==
        Matrix{{{0, 4294967294}, 2}});
  CHECK_NOTHROW(scratch.pool.run([&](HostComm& comm) {
    // The first worker has all the rows, of 2^33 entries each.
    const std::vector<Offset> lengths(comm.id() == 0 ? 5 * comm.size() : 0, Offset{1} << 33);
    EXPECT(balance_rows(comm, lengths) == Partition::even(5 * comm.size(), comm.size()));
  }));
}

TEST_CASE("entries reach their rows from any place in a long file") {
  constexpr int kRows = 1000;
  constexpr int kCopies = 400;
  Scratch scratch;
  std::string text = kSymmetric + fmt::format("{0} {0} {1}\n", kRows, kRows * kCopies);
  Matrix expected;
  for (int row = 0; row < kRows; ++row) expected[{row, 0}] = expected[{0, row}] = kCopies;
  std::string column;
  for (int row = kRows; row > 0; --row) column += fmt::format("{} 1 1\n", row);
  for (int k = 0; k < kCopies; ++k) text += column;
  CHECK(load(scratch, scratch.save(text), 4096).matrix == expected);

  // Enough pieces for the workers to meet on their way, and to find the later fault first.
  text.replace(text.find("\n1000 1 1", 170 * column.size()), 9, "\n1000 1 x");
  text.replace(text.find("\n1000 1 1", 210 * column.size()), 9, "\n1000 1 y");
  CHECK(contains(load(scratch, scratch.save(text), 4096).error, "line 170003: the value \"x\""));
}

TEST_CASE("random files sum from the smallest up, and damaged ones fare the same in any pieces") {
  Scratch scratch;
  std::mt19937 random(2024);
  const auto pick = [&](std::size_t count) { return static_cast<int>(random() % count); };
  const std::vector<std::string> breaks{"\n", "\r\n", "\r", " \n\n", "\n% 1 1 1\n", "\t% x\r\n"};
  const std::string noise("0123456789 \n\r%-+.,eD\0\xff", 22);
  for (int trial = 0; trial < 60; ++trial) {
    const bool symmetric = pick(2) == 0;
    const int n = 1 + pick(6);
    const int entries = pick(30);
    std::string text = (symmetric ? kSymmetric : kGeneral) + fmt::format("{0} {0} {1}", n, entries);
    std::vector<Entry> listed;
    for (int k = 0; k < entries; ++k) {
      const int row = pick(n);
      const int column = pick(symmetric ? row + 1 : n);
      const double mantissa = (pick(2001) - 1000) / 7.0;
      const double value = std::ldexp(mantissa, pick(60) - 30);
      text += breaks[pick(breaks.size())] + fmt::format("{} {} {}", row + 1, column + 1, value);
      listed.push_back({row, column, value});
    }
    std::ranges::sort(listed, {}, [](const Entry& entry) { return std::abs(entry.value); });
    Matrix expected;
    for (const auto& [row, column, value] : listed) {
      expected[{row, column}] += value;
      if (symmetric && row != column) expected[{column, row}] += value;
    }
    const bool gzip = pick(2) == 0;
    INFO(text);
    CHECK(load(scratch, scratch.save(text, gzip), 1 + pick(80)).matrix == expected);

    for (int harm = 0; harm <= trial % 3; ++harm) {
      const int at = kGeneral.size() + pick(text.size() - kGeneral.size());
      text[at] = noise[pick(noise.size())];
    }
    INFO(text);
    const fs::path path = scratch.save(text, gzip);
    const Outcome whole = load(scratch, path);
    const Outcome pieces = load(scratch, path, 1 + pick(80));
    CHECK(pieces.error == whole.error);
    CHECK(pieces.matrix == whole.matrix);
  }
}

TEST_CASE("vectors come as arrays, coordinates, rows and plain columns") {
  Scratch scratch;
  for (const std::string& text : {
           kArray + "3 1\n1.5\n0\n-2\n",
           kArray + "1 3\n1.5\n0\n-2\n",
           kGeneral + "3 1 3\n3 1 -2\n1 1 1\n1 1 0.5\n",
           kGeneral + "1 3 2\n1 3 -2\n1 1 1.5\n",
           std::string("%%MatrixMarket vector array real general\n3\n1.5\n0\n-2\n"),
           std::string("%%MatrixMarket vector coordinate real general\n3 2\n1 1.5\n3 -2\n"),
           std::string("\xEF\xBB\xBF# b\r\n1.5D0\r\n0\r\n\r\n-2"),
           std::string("\xEF\xBB\xBF+1.5\n0\n-2\n"),
       }) {
    INFO(text);
    CHECK(vector_error(scratch, text, 3, {1.5, 0, -2}).empty());
  }
  CHECK(vector_error(scratch, kArray + "2 2\n1\n2\n3\n4\n", 2, {1, 2, 3, 4}).empty());
  CHECK(vector_error(scratch, "7", 1, {7}).empty());
  CHECK(contains(vector_error(scratch, "1\n2\n", 3), "length is 2, but the matrix has 3 rows"));
  CHECK(contains(vector_error(scratch, "1\n2\n3\n", 2), "length is 3, but the matrix has 2 rows"));
  CHECK(contains(vector_error(scratch, kArray + "2 1\n1\n2\n", 3), "line 2: the vector's length"));
  CHECK(contains(vector_error(scratch, "1 5\n2 6\n", 2), "line 1: there is an extra column"));
  CHECK(contains(vector_error(scratch, "1\ninf\n", 2), "line 2: the value \"inf\""));
  CHECK(contains(vector_error(scratch, "#N/A\n1\n", 1), "line 1: the value \"#N/A\""));
  CHECK(contains(vector_error(scratch, "1\n#VALUE!\n", 1), "line 2: the value \"#VALUE!\""));
  CHECK(vector_error(scratch, "#INDEX\n#\n7#NAME\n", 1, {7}).empty());
  CHECK(contains(vector_error(scratch, "b\n1\n", 1), "nor a plain column"));
}

TEST_CASE("public files hold their right-hand sides", "[.][data]") {
  const char* data = std::getenv("RONDO_DATA");
  const fs::path folder = fs::path(data != nullptr ? data : "") / "formats";
  if (!fs::exists(folder)) return skip("$RONDO_DATA/formats is absent");
  Scratch scratch;
  CHECK(columns_error(scratch, read_own_rhs, folder / "petsc/tiny_system", 4, {3, 4, 4, 3}) == "");
  Values afiro(27);
  afiro[2] = afiro[6] = 80;
  afiro[12] = afiro[16] = 500;
  afiro[15] = 44;
  afiro[25] = 310;
  afiro[26] = 300;
  CHECK(columns_error(scratch, read_own_rhs, folder / "harwell-boeing/lp_afiro.rra", 27, afiro) ==
        "");
}
