rondo_sources(rondo_solver combination.cu earlier_solutions.cpp least_squares.cpp sketches.cu)
