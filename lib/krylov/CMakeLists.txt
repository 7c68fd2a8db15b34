rondo_sources(rondo_solver bicgstab.cu cg.cu condition.cpp gmres.cu inner.cu iteration.cu minres.cu
  joints.cu lockstep.cu null_space.cu pipecg.cu resident_cg.cu richardson.cu)
