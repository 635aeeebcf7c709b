file(GLOB sources CONFIGURE_DEPENDS *.c)
add_preloaded_library(scheduler "${sources}")
target_include_directories(scheduler PRIVATE "${PROJECT_SOURCE_DIR}/src")
# Fortified headers would define some of the calls that it replaces.
target_compile_options(scheduler PRIVATE -U_FORTIFY_SOURCE -fvisibility=hidden -ftls-model=initial-exec)
add_dependencies(module_runtime_scheduler scheduler)
