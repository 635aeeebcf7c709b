add_preloaded_library(clock_shim clock_shim.c)
add_dependencies(room_sim clock_shim)
