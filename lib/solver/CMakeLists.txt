rondo_sources(rondo_solver advice.cpp device_hints.cu group_arrays.cpp group_layout.cpp
  group_solver.cpp hint_intake.cpp intake.cpp linear_system.cpp names.cpp option_keys.cpp plan.cpp
  point_map.cu rank_solver.cpp report_bytes.cpp solver.cpp solver_core.cpp worker_solver.cpp)
