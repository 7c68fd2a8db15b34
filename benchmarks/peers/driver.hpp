#pragma once

// What the peers' drivers share: the matrix, the clock, and a row of the table. Every solve is CG
// with b = 1 from x = 0.

#include <cuda_runtime.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <cmath>
#include <cstdio>
#include <fstream>
#include <limits>
#include <numeric>
#include <stdexcept>
#include <string>
#include <vector>

namespace peers {

constexpr double kTolerance = 1e-8;
constexpr int kJacobiLimit = 5000;
constexpr int kMultigridLimit = 300;
constexpr int kRepeats = 3;

struct Problem {
  std::string name;
  int rows = 0;
  std::vector<int> offsets;
  std::vector<int> columns;
  std::vector<double> values;

  int nonzeros() const { return offsets.back(); }

  double relative_residual(const std::vector<double>& x) const {
    double squares = 0;
    for (int i = 0; i < rows; ++i) {
      double r = 1;
      for (int k = offsets[i]; k < offsets[i + 1]; ++k) r -= values[k] * x[columns[k]];
      squares += r * r;
    }
    return std::sqrt(squares / rows);
  }
};

template <class T>
void read_big_endian(std::istream& file, T* numbers, std::size_t count) {
  char* const bytes = reinterpret_cast<char*>(numbers);
  if (!file.read(bytes, static_cast<std::streamsize>(count * sizeof(T)))) {
    throw std::runtime_error("the matrix file is missing or cut short");
  }
  for (std::size_t i = 0; i < count; ++i) {
    std::reverse(bytes + i * sizeof(T), bytes + (i + 1) * sizeof(T));
  }
}

inline Problem read_petsc(const char* path, const char* name) {
  constexpr int kPetscMatrix = 1211216;
  std::ifstream file(path, std::ios::binary);
  std::array<int, 4> header{};
  read_big_endian(file, header.data(), header.size());
  const auto [kind, rows, columns, nonzeros] = header;
  if (kind != kPetscMatrix || rows != columns) {
    throw std::runtime_error("the file holds no square PETSc matrix with 32-bit indices");
  }
  Problem problem{name, rows, std::vector<int>(rows + 1), std::vector<int>(nonzeros),
                  std::vector<double>(nonzeros)};
  read_big_endian(file, problem.offsets.data() + 1, rows);
  read_big_endian(file, problem.columns.data(), nonzeros);
  read_big_endian(file, problem.values.data(), nonzeros);
  std::partial_sum(problem.offsets.begin(), problem.offsets.end(), problem.offsets.begin());
  return problem;
}

/// The least time that some work has taken, with the GPU idle before it and after it.
class BestTime {
 public:
  template <class Work>
  void measure(Work work) {
    cudaDeviceSynchronize();
    const auto start = std::chrono::steady_clock::now();
    work();
    cudaDeviceSynchronize();
    const std::chrono::duration<double, std::milli> took = std::chrono::steady_clock::now() - start;
    ms_ = std::min(ms_, took.count());
  }

  double ms() const { return ms_; }

 private:
  double ms_ = std::numeric_limits<double>::infinity();
};

struct Result {
  BestTime setup;
  BestTime solve;
  int iterations = 0;
  double residual = NAN;  ///< Stays NaN if the peer reports an error.
};

inline void print_row(const Problem& problem, const char* peer, const char* setting,
                      const Result& result) {
  std::printf("%s\t%d\t%d\t%s\t%s\t%d\t%.2f\t%.2f\t%.1e\n", problem.name.c_str(), problem.rows,
              problem.nonzeros(), peer, setting, result.iterations, result.setup.ms(),
              result.solve.ms(), result.residual);
  std::fflush(stdout);
}

inline int run(int argc, char** argv, void (*time_settings)(const Problem&)) try {
  if (argc != 3) throw std::runtime_error("the arguments are FILE.petsc and the problem's name");
  time_settings(read_petsc(argv[1], argv[2]));
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s: %s\n", argv[0], error.what());
  return 2;
}

}  // namespace peers
