# Its name must not contain "lockstep": it has to survive `pkill -9 lockstep`.
add_executable(server-reaper main.cpp)
target_include_directories(server-reaper PRIVATE "${PROJECT_BINARY_DIR}/include/module_os"
                                                 "${PROJECT_BINARY_DIR}/include/module_base")
set_target_properties(server-reaper PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/lib/lockstep")
add_dependencies(module_os server-reaper)
