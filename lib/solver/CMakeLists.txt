rondo_sources(rondo_solver advice.cpp intake.cpp linear_system.cpp names.cpp option_keys.cpp plan.cpp
  rank_solver.cpp solver.cpp worker_solver.cpp)
