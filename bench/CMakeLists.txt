find_package(benchmark REQUIRED)

# They go beside the program, because they find the built-in files as it does. scripts/bench runs them.
add_executable(speed_bench sim_speed.cpp)
target_link_libraries(speed_bench PRIVATE module_run benchmark::benchmark_main)
target_compile_definitions(speed_bench PRIVATE LOCKSTEP_SOURCE_DIR="${PROJECT_SOURCE_DIR}")

add_library(bench_mutate STATIC mutate.cpp)
target_link_libraries(bench_mutate PUBLIC module_run Boost::program_options)
add_executable(detection_bench detection.cpp)
target_link_libraries(detection_bench PRIVATE bench_mutate)
add_executable(mutant_bench mutants.cpp)
target_link_libraries(mutant_bench PRIVATE bench_mutate)

add_executable(witness_bench witnesses.cpp)
target_link_libraries(witness_bench PRIVATE module_run)

add_executable(stall_bench stall.cpp)
target_link_libraries(stall_bench PRIVATE module_run)
target_include_directories(stall_bench PRIVATE "${PROJECT_SOURCE_DIR}/tests")
target_compile_definitions(stall_bench PRIVATE LOCKSTEP_SOURCE_DIR="${PROJECT_SOURCE_DIR}")

add_executable(proxy_bench proxy_speed.cpp)
target_link_libraries(proxy_bench PRIVATE module_targets_process module_runtime_live)

foreach(program speed_bench detection_bench mutant_bench witness_bench stall_bench)
  add_dependencies(${program} lockstep)
endforeach()

add_library(bench_traffic STATIC traffic.cpp services.cpp)
target_link_libraries(bench_traffic PUBLIC named_workloads)
add_executable(check_bench check_speed.cpp)
target_link_libraries(check_bench PRIVATE bench_traffic)
add_executable(check_memory_bench check_memory.cpp)
target_link_libraries(check_memory_bench PRIVATE bench_traffic)

add_executable(linear_bench linearizability.cpp)
target_link_libraries(linear_bench PRIVATE module_check)
target_include_directories(linear_bench PRIVATE "${PROJECT_SOURCE_DIR}/tests")

get_directory_property(programs BUILDSYSTEM_TARGETS)
add_custom_target(benchmarks DEPENDS ${programs})
