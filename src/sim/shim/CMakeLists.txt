add_library(clock_shim MODULE clock_shim.c)
set_target_properties(clock_shim PROPERTIES PREFIX "" C_STANDARD 11
                                            LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/lib/lockstep")
target_compile_definitions(clock_shim PRIVATE _GNU_SOURCE)
target_link_libraries(clock_shim PRIVATE ${CMAKE_DL_LIBS})
# It is loaded into a server that has no sanitizer's runtime.
target_compile_options(clock_shim PRIVATE -fno-sanitize=all)
target_link_options(clock_shim PRIVATE -fno-sanitize=all)
add_dependencies(room_sim clock_shim)
