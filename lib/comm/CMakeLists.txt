rondo_sources(rondo_runtime communicator.cpp device_waits.cpp gpu_connection.cpp heartbeat.cpp
  host_comm.cpp interrupt.cpp islands.cpp local_reduce.cpp mpi_link.cpp placement.cpp rank_groups.cpp
  relay/mpi_relay.cpp relay/transport.cpp scatter.cu shared_memory.cpp team.cpp team_core.cpp
  worker_pool.cpp)
if(Rondo_WITH_CUDA)
  rondo_sources(rondo_runtime nccl/library.cpp nccl/transport.cpp peer/kernels.cu
    peer/rank_mailboxes.cpp peer/scatter.cu peer/transport.cpp relay/gpu_transport.cu)
else()
  rondo_sources(rondo_runtime no_cuda.cpp)
endif()
