rondo_sources(rondo_solver advice.cpp intake.cpp names.cpp option_text.cpp plan.cpp
  rank_solver.cpp solver.cpp worker_solver.cpp)
