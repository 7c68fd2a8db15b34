find_package(CLI11 REQUIRED)

add_executable(rondo-route)
rondo_sources(rondo-route search/descent.cu search/search.cu search/start.cpp files/metrics.cpp
  files/tsplib.cpp)
target_include_directories(rondo-route PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(rondo-route PRIVATE rondo_common rondo_route_driver)

# Options and reports take no time to run, and build far sooner unoptimised.
add_library(rondo_route_driver OBJECT)
rondo_sources(rondo_route_driver command_line.cpp files/results.cpp main.cpp)
target_compile_definitions(rondo_route_driver PRIVATE RONDO_VERSION="${PROJECT_VERSION}")
target_compile_options(rondo_route_driver PRIVATE -O0)
target_include_directories(rondo_route_driver PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(rondo_route_driver PRIVATE rondo_common CLI11::CLI11 nlohmann_json::nlohmann_json)
