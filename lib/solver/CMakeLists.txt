rondo_sources(rondo_solver advice.cpp attempts.cpp candidate.cpp contest.cpp device_hints.cu
  group_arrays.cpp group_changes.cpp group_layout.cpp group_solver.cpp hint_intake.cpp intake.cpp
  linear_system.cpp names.cpp option_changes.cpp option_keys.cpp plan.cpp point_map.cu prices.cpp
  progress_callback.cpp report_json.cpp
  rank_changes.cpp rank_solver.cpp report_bytes.cpp solver.cpp solver_core.cpp staleness.cpp
  together.cpp transposed_candidate.cpp transposed_system.cpp trials.cpp
  worker_changes.cpp worker_solver.cpp)
