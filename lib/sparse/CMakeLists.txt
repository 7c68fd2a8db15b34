rondo_sources(rondo_solver assembly.cu csr.cu exchange.cu matrix.cu remote_rows.cpp row_names.cpp
  slices.cu traits.cu transpose.cu triple_product.cu)
