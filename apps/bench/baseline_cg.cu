#include "baseline_cg.hpp"

#include <cublas_v2.h>
#include <cusparse.h>

#include <memory>
#include <stdexcept>
#include <string>

#include "bench.hpp"
#include "rondo/runtime/launch.hpp"

namespace rondo::bench {
namespace {

template <class Code>
void check(Code code) {
  if (code != Code{})
    throw std::runtime_error("cuBLAS or cuSPARSE failed with " + std::to_string(code));
}

template <class Handle, class Create, class Destroy>
auto own(Create create, Destroy destroy) {
  Handle handle = nullptr;
  check(create(&handle));
  return std::unique_ptr<std::remove_pointer_t<Handle>, Destroy>(handle, destroy);
}

/// cuSPARSE is fastest with 32-bit indices.
void narrow(Queue& queue, const gallery::DeviceRows& rows, View<int> offsets, View<int> columns,
            View<double> inverse_diagonal) {
  const Offset* const wide_offsets = rows.offsets.data();
  const GlobalIndex* const wide_columns = rows.columns.data();
  const double* const values = rows.values.data();
  for_each(queue, std::ssize(offsets),
           [=] RONDO_HD(int i) { offsets[i] = static_cast<int>(wide_offsets[i]); });
  for_each(queue, std::ssize(inverse_diagonal), [=] RONDO_HD(int i) {
    for (int k = offsets[i]; k < offsets[i + 1]; ++k) {
      columns[k] = static_cast<int>(wide_columns[k]);
      if (columns[k] == i) inverse_diagonal[i] = 1 / values[k];
    }
  });
}

}  // namespace

double baseline_cg(Queue& queue, const gallery::DeviceRows& rows, const double* b, double* x,
                   int iterations) {
  const auto n = static_cast<int>(rows.partition.rows());
  Buffer<int> offsets(queue, n + 1), columns(queue, rows.columns.size());
  Buffer<double> inverse(queue, n), r(queue, n), z(queue, n), p(queue, n), q(queue, n);
  narrow(queue, rows, offsets, columns, inverse);

  static const auto blas = own<cublasHandle_t>(cublasCreate, cublasDestroy).release();
  static const auto sparse = own<cusparseHandle_t>(cusparseCreate, cusparseDestroy).release();
  check(cublasSetStream(blas, queue.native()));
  check(cusparseSetStream(sparse, queue.native()));
  const auto a = own<cusparseConstSpMatDescr_t>(
      [&](auto* made) {
        return cusparseCreateConstCsr(made, n, n, std::ssize(columns), offsets.data(),
                                      columns.data(), rows.values.data(), CUSPARSE_INDEX_32I,
                                      CUSPARSE_INDEX_32I, CUSPARSE_INDEX_BASE_ZERO, CUDA_R_64F);
      },
      cusparseDestroySpMat);
  const auto dense = [&](Buffer<double>& vector) {
    return own<cusparseDnVecDescr_t>(
        [&](auto* made) { return cusparseCreateDnVec(made, n, vector.data(), CUDA_R_64F); },
        cusparseDestroyDnVec);
  };
  const auto in = dense(p);
  const auto out = dense(q);
  const double one = 1;
  const double zero = 0;
  const auto product = [&](auto call, auto* last) {
    check(call(sparse, CUSPARSE_OPERATION_NON_TRANSPOSE, &one, a.get(), in.get(), &zero, out.get(),
               CUDA_R_64F, CUSPARSE_SPMV_ALG_DEFAULT, last));
  };
  std::size_t bytes = 0;
  product(cusparseSpMV_bufferSize, &bytes);
  Buffer<std::byte> scratch(queue, bytes);
  product(cusparseSpMV_preprocess, scratch.data());
  const auto dot = [&](const Buffer<double>& u, const Buffer<double>& v) {
    double result = 0;
    check(cublasDdot(blas, n, u.data(), 1, v.data(), 1, &result));
    return result;
  };
  const auto axpy = [&](double factor, const double* from, double* to) {
    check(cublasDaxpy(blas, n, &factor, from, 1, to, 1));
  };

  queue.copy(r, View(b, n));
  queue.zero(View(x, n));
  queue.zero(p);
  queue.synchronize();
  return seconds_of([&] {
    double rho = 1;
    for (int k = 0; k < iterations && dot(r, r) > 0; ++k) {
      check(cublasDdgmm(blas, CUBLAS_SIDE_LEFT, n, 1, r.data(), n, inverse.data(), 1, z.data(), n));
      const double before = std::exchange(rho, dot(r, z));
      const double beta = rho / before;
      check(cublasDgeam(blas, CUBLAS_OP_N, CUBLAS_OP_N, n, 1, &beta, p.data(), n, &one, z.data(), n,
                        p.data(), n));
      product(cusparseSpMV, scratch.data());
      const double alpha = rho / dot(p, q);
      axpy(alpha, p.data(), x);
      axpy(-alpha, q.data(), r.data());
    }
    queue.synchronize();
  });
}

}  // namespace rondo::bench
