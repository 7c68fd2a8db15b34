rondo_sources(rondo_solver aggregation.cu amg.cpp dense.cu dense_cycle.cu fused_cycle.cu level.cpp
  level_part.cu plain_cycle.cu prolongator.cu prolongator_pattern.cu row_norms.cu strength.cu tentative.cu)
