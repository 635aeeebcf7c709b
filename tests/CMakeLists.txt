find_package(GTest REQUIRED)
find_package(rapidcheck REQUIRED)
find_package(EXPAT REQUIRED)
include(GoogleTest)

# One program per folder. The label is `module` or `program`.
function(add_tests name label)
  file(GLOB sources CONFIGURE_DEPENDS "${CMAKE_CURRENT_SOURCE_DIR}/${name}/*.cpp")
  add_executable(${name}_tests ${sources})
  target_include_directories(${name}_tests PRIVATE "${CMAKE_CURRENT_SOURCE_DIR}")
  target_link_libraries(${name}_tests PRIVATE ${ARGN} GTest::gmock GTest::gtest_main rapidcheck
                                              nlohmann_json::nlohmann_json)
  target_compile_definitions(${name}_tests PRIVATE LOCKSTEP_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
  # Optimising test bodies costs more time than it saves.
  target_compile_options(${name}_tests PRIVATE -O0)
  compile_in_units(${name}_tests)
  # The limit only ends a hang. The catalogue alone needs minutes of CPU, and may get a tenth of a busy machine.
  gtest_discover_tests(${name}_tests DISCOVERY_MODE PRE_TEST PROPERTIES TIMEOUT 1800 LABELS ${label})
  add_dependencies(all_${label}_tests ${name}_tests)
endfunction()

add_custom_target(all_module_tests)
add_custom_target(all_program_tests)

# For support/workloads.hpp: unlike the program's modules, tests and benchmarks may name a workload.
add_library(named_workloads INTERFACE)
target_include_directories(named_workloads INTERFACE "${CMAKE_CURRENT_SOURCE_DIR}")
target_link_libraries(named_workloads INTERFACE module_workloads)
foreach(name limiter lock queue register stock)
  target_link_libraries(named_workloads INTERFACE module_workloads_${name})
endforeach()

foreach(module base redis)
  add_tests(${module} module module_${module})
endforeach()
foreach(module history scenario run)
  add_tests(${module} module module_${module} named_workloads)
endforeach()
add_tests(check module named_workloads)
add_tests(linear module module_check)
add_tests(jepsen module module_check)
add_tests(report module module_compare named_workloads)
add_tests(sim module module_runtime_sim)
add_tests(scheduler module module_runtime_scheduler)
add_tests(proxy module module_runtime_proxy module_runtime_live)
# The scheduler is preloaded into it, before which a sanitizer's runtime would have to come.
add_executable(scheduled_calls scheduler/calls.c)
target_compile_options(scheduled_calls PRIVATE -fno-sanitize=all -U_FORTIFY_SOURCE)
target_link_options(scheduled_calls PRIVATE -fno-sanitize=all)
target_compile_definitions(scheduled_calls PRIVATE _GNU_SOURCE)
target_compile_definitions(scheduler_tests PRIVATE LOCKSTEP_CALLS="$<TARGET_FILE:scheduled_calls>")
add_dependencies(scheduler_tests scheduled_calls)
target_link_libraries(report_tests PRIVATE EXPAT::EXPAT)

# tests/program uses the built program as a user does.
add_tests(program program named_workloads)
add_library(clock_ahead MODULE program/clock_ahead.c)
# A server loads it, which has no sanitizer's runtime.
target_compile_options(clock_ahead PRIVATE -fno-sanitize=all)
target_link_options(clock_ahead PRIVATE -fno-sanitize=all)
target_compile_definitions(clock_ahead PRIVATE _GNU_SOURCE)
target_compile_definitions(program_tests PRIVATE LOCKSTEP_CLOCK_AHEAD="$<TARGET_FILE:clock_ahead>")
add_dependencies(program_tests lockstep clock_ahead)

# tests/scripted does too, where the work is mostly with files and processes.
find_program(LOCKSTEP_PYTHON python3 HINTS /usr/bin REQUIRED)
file(GLOB scripted_tests CONFIGURE_DEPENDS "${CMAKE_CURRENT_SOURCE_DIR}/scripted/*_test.py")
foreach(file IN LISTS scripted_tests)
  cmake_path(GET file STEM module)
  add_test(NAME Scripted.${module} COMMAND "${LOCKSTEP_PYTHON}" -B -m unittest ${module}
           WORKING_DIRECTORY "${CMAKE_CURRENT_SOURCE_DIR}/scripted")
  set_tests_properties(Scripted.${module} PROPERTIES TIMEOUT 600 LABELS program
                                                     ENVIRONMENT "LOCKSTEP_BUILD=${PROJECT_BINARY_DIR}")
endforeach()

# scripts/fuzz builds these. The targets only tell the linter how they compile; each file defines the same entry point.
file(GLOB fuzz_targets CONFIGURE_DEPENDS "${CMAKE_CURRENT_SOURCE_DIR}/fuzz/*.cpp")
foreach(file IN LISTS fuzz_targets)
  cmake_path(GET file STEM name)
  add_library(fuzz_${name} OBJECT EXCLUDE_FROM_ALL "${file}")
  target_include_directories(fuzz_${name} PRIVATE "${PROJECT_SOURCE_DIR}/src" "${CMAKE_CURRENT_SOURCE_DIR}")
endforeach()
