add_preloaded_library(clock_shim clock_shim.c)
target_sources(clock_shim PRIVATE expiry_module.c)
add_dependencies(module_runtime_sim clock_shim)
