#pragma once

#include <mpi.h>
#include <zlib.h>

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <map>
#include <sstream>
#include <string>

#include "io/assemble.hpp"
#include "io/files.hpp"
#include "io/formats.hpp"
#include "support/catch.hpp"
#include "support/expect.hpp"

namespace rondo::test {

inline std::string contents(const std::filesystem::path& path) {
  std::ostringstream text;
  text << std::ifstream(path, std::ios::binary).rdbuf();
  return text.str();
}

/// A pool, and a folder that all its ranks share. Every member function is collective.
class Scratch {
 public:
  Scratch() {
    std::string name = (std::filesystem::temp_directory_path() / "rondo-io-XXXXXX").string();
    on_first_rank([&] { EXPECT(mkdtemp(name.data()) != nullptr); });
    MPI_Bcast(name.data(), static_cast<int>(name.size()), MPI_CHAR, 0, MPI_COMM_WORLD);
    folder = name;
  }
  ~Scratch() {
    MPI_Barrier(MPI_COMM_WORLD);
    std::error_code ignored;
    if (pool.rank() == 0) std::filesystem::remove_all(folder, ignored);
  }
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;

  void on_first_rank(const std::function<void()>& work) {
    pool.run([&](HostComm& comm) {
      comm.barrier();
      if (comm.id() == 0) work();
    });
  }

  std::filesystem::path save(const std::string& text, bool gzip = false,
                             const std::string& name = "input.mtx") {
    std::filesystem::path path = folder / name;
    on_first_rank([&] {
      gzFile file = gzopen(path.c_str(), gzip ? "wb1" : "wbT");
      gzwrite(file, text.data(), static_cast<unsigned>(text.size()));
      EXPECT(gzclose(file) == Z_OK);
    });
    return path;
  }

  detail::WorkerPool pool{MPI_COMM_WORLD, devices()};
  std::filesystem::path folder;
};

using Matrix = std::map<std::pair<GlobalIndex, GlobalIndex>, double>;
using Values = std::vector<double>;

struct Outcome {
  Matrix matrix;
  Partition partition;
  GlobalIndex columns = 0;
  std::string error;
};

inline std::vector<io::Entry> checked_entries(const HostRows& block, int worker) {
  EXPECT(std::ssize(block.offsets) == block.partition.count(worker) + 1);
  EXPECT(block.offsets.back() == std::ssize(block.values));
  std::vector<io::Entry> entries;
  for (GlobalIndex row = 0; row < block.partition.count(worker); ++row) {
    for (Offset k = block.offsets[row]; k < block.offsets[row + 1]; ++k) {
      EXPECT(k == block.offsets[row] || block.columns[k - 1] < block.columns[k]);
      EXPECT(block.columns[k] >= 0 && block.columns[k] < block.global_columns);
      entries.push_back({block.partition.first(worker) + row, block.columns[k], block.values[k]});
    }
  }
  return entries;
}

/// The whole matrix on every rank, or the refusal. A `piece_bytes` of 0 is the default.
inline Outcome load(Scratch& scratch, const std::filesystem::path& path,
                    std::size_t piece_bytes = 0) {
  Outcome outcome;
  try {
    scratch.pool.run([&](HostComm& comm) {
      const HostRows block =
          piece_bytes == 0 ? io::read_matrix(comm, path)
                           : io::assemble_rows(
                                 comm, *io::open_source(comm, path, io::Want::matrix, piece_bytes));
      const std::vector<io::Entry> mine = checked_entries(block, comm.id());
      Matrix all;
      for (int root = 0; root < comm.size(); ++root) {
        for (const io::Entry& e : comm.broadcast(mine, root)) all[{e.row, e.column}] = e.value;
      }
      if (comm.place() == 0) outcome = {all, block.partition, block.global_columns};
    });
  } catch (const Error& error) {
    outcome.error = error.what();
    INFO(outcome.error);
    CHECK(error.kind() == ErrorKind::invalid_input);
    CHECK(contains(outcome.error, path.string()));
  }
  return outcome;
}

using ColumnReader = decltype(&io::read_vectors);

/// The error, if the file does not hold `expected`, column after column.
inline std::string columns_error(Scratch& scratch, ColumnReader read,
                                 const std::filesystem::path& path, GlobalIndex rows,
                                 const Values& expected = {}) {
  return error_of([&] {
    scratch.pool.run([&](HostComm& comm) {
      const Partition partition = Partition::even(rows, comm.size());
      const io::HostColumns columns = read(comm, path, partition);
      EXPECT(columns.count * rows == std::ssize(expected));
      Values mine;
      for (GlobalIndex k = 0; k < std::ssize(expected); ++k) {
        if (partition.owner(k % rows) == comm.id()) mine.push_back(expected[k]);
      }
      EXPECT(columns.values == mine);
    });
  });
}

}  // namespace rondo::test
