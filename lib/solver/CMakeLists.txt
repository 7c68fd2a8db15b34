rondo_sources(rondo_solver advice.cpp group_layout.cpp group_solver.cpp intake.cpp linear_system.cpp
  names.cpp option_keys.cpp plan.cpp rank_solver.cpp report_bytes.cpp solver.cpp solver_core.cpp
  worker_solver.cpp)
rondo_sources(rondo_solver device_hints.cu group_arrays.cpp hint_intake.cpp point_map.cu)
