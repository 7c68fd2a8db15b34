rondo_sources(rondo_solver aggregation.cu amg.cpp block_cycle.cpp choices.cpp classical.cu dense.cu dense_cycle.cu
  extended.cu fused_cycle.cu level.cpp level_part.cu modes.cu nodes.cu numbering.cu plain_cycle.cu
  prolongator.cu prolongator_pattern.cu rescaled.cu row_norms.cu smoothed_aggregation.cpp
  splitting.cu strength.cu tentative.cu transposed_amg.cpp)
