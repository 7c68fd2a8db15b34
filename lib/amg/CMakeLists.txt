rondo_sources(rondo_solver aggregation.cu amg.cpp cycle.cu row_norms.cu dense.cu level.cpp level_part.cu
  prolongator.cu prolongator_pattern.cu strength.cu tentative.cu)
