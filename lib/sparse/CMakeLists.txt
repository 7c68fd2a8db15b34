rondo_sources(rondo_solver assembly.cu compact.cu same_pattern.cu deep_halo.cu exchange.cu fill_estimate.cu ghost_rows.cu
  ghosts.cu matrix.cu replica.cu rounds.cu row_names.cpp row_signs.cu slices.cu submatrix.cu
  block_product.cu traits.cu transpose.cu triple_product.cu)
