rondo_sources(rondo_solver aggregation.cu amg.cpp cycle.cu row_norms.cu direct.cu level.cpp
  prolongator.cu prolongator_pattern.cu strength.cu tentative.cu)
