rondo_sources(rondo_runtime ask.cu buffer.cpp copy_threads.cpp graph.cpp host_access.cpp host_feed.cpp
  host_memory.cpp host_stream.cpp launch.cpp loop.cu queue.cpp scan.cu sort.cu tape.cpp text.cpp trace.cpp
  wait.cpp)
if(Rondo_WITH_CUDA)
  rondo_sources(rondo_runtime cuda/capture.cpp cuda/cuda_launch.cpp cuda/cuda_stream.cpp
    cuda/devices.cpp cuda/preload.cpp cuda/set_condition.cu)
else()
  rondo_sources(rondo_runtime no_cuda.cpp)
endif()
