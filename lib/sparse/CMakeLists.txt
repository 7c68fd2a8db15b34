rondo_sources(rondo_solver assembly.cu csr.cu ghost_rows.cu halo.cu import.cu move_rows.cpp
  pattern.cu row_names.cpp slices.cu traits.cu transpose.cu triple_product.cu)
