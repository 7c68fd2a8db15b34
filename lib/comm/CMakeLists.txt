rondo_sources(rondo_runtime communicator.cpp worker_pool.cpp heartbeat.cpp host_comm.cpp local_reduce.cpp
  mpi_link.cpp mpi_transport.cpp placement.cpp mpi_relay.cpp scatter.cu team.cpp team_core.cpp)
if(Rondo_WITH_CUDA)
  rondo_sources(rondo_runtime nccl/library.cpp nccl/transport.cpp peer/kernels.cu peer/scatter.cu
    peer/transport.cpp)
else()
  rondo_sources(rondo_runtime no_cuda.cpp)
endif()
