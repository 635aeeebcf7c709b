find_package(benchmark REQUIRED)

# They go beside the program, because they find the built-in files as it does. scripts/bench runs them.
add_executable(speed_bench check_speed.cpp sim_speed.cpp)
target_link_libraries(speed_bench PRIVATE room_run benchmark::benchmark_main)
target_compile_definitions(speed_bench PRIVATE LOCKSTEP_SOURCE_DIR="${PROJECT_SOURCE_DIR}")

add_executable(detection_bench detection.cpp)
target_link_libraries(detection_bench PRIVATE room_run Boost::program_options)

add_executable(witness_bench witnesses.cpp)
target_link_libraries(witness_bench PRIVATE room_run)

foreach(program speed_bench detection_bench witness_bench)
  add_dependencies(${program} lockstep)
endforeach()
