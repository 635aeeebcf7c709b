set(json nlohmann_json::nlohmann_json)

add_module(base PUBLIC fmt::fmt Boost::headers Threads::Threads PRIVATE ${json})
add_module(os MODULES base PRIVATE OpenSSL::Crypto)
add_module(history MODULES os PRIVATE ${json} PkgConfig::zstd)
add_module(check SUBFOLDERS jepsen lease linear MODULES history)
add_module(redis SUBFOLDERS external managed protocol transport MODULES os
           PRIVATE OpenSSL::Crypto OpenSSL::SSL PkgConfig::uriparser)
add_module(runtime/core MODULES redis history)
add_module(runtime/sim MODULES runtime/core)
add_module(runtime/live MODULES runtime/core)
add_module(runtime/proxy MODULES runtime/core)
add_module(runtime/scheduler MODULES os)
add_module(faults MODULES runtime/core)
add_fault_rows()
add_module(workload MODULES check faults)
add_module(lua MODULES workload PRIVATE PkgConfig::lua ${json})
embed_lua(lua lua/prelude.lua)
add_module(workloads/lua MODULES lua PRIVATE PkgConfig::lua ${json})
embed_lua(workloads/lua workloads/lua/*.lua ../workloads/*.lua)
add_workloads()
add_module(targets/lua MODULES workloads lua PRIVATE PkgConfig::lua)
add_module(targets/process MODULES targets/lua runtime/proxy runtime/scheduler PRIVATE ${json})
add_module(targets/http MODULES targets/process PRIVATE ${json})
add_module(scenario MODULES workloads PRIVATE tomlplusplus::tomlplusplus ${json})
add_module(verdict MODULES workloads)
add_module(report MODULES verdict PRIVATE ${json} PkgConfig::utf8proc)
add_module(trial MODULES scenario report runtime/sim targets/http)
add_module(search MODULES trial PRIVATE ${json})
add_module(load MODULES trial runtime/live)
add_module(run MODULES search load)
add_module(compare MODULES run PRIVATE ${json})
add_module(recheck MODULES trial PRIVATE ${json})
add_module(cli MODULES compare recheck PRIVATE Boost::program_options)

add_subdirectory(os/reaper)
add_subdirectory(runtime/scheduler/preload)
add_subdirectory(runtime/sim/shim)
add_subdirectory(targets/process/skew)

add_executable(lockstep cli/main.cpp)
target_link_libraries(lockstep PRIVATE module_cli)
# A call makes dozens of small allocations, on which glibc's allocator spends a fifth of a live run.
find_library(LOCKSTEP_ALLOCATOR mimalloc DOC "A faster malloc for the program; empty for the C library's")
if(LOCKSTEP_ALLOCATOR AND NOT CMAKE_CXX_FLAGS MATCHES "-fsanitize")
  # The C++ runtime comes first, so that its `new` calls mimalloc's malloc. Debian's mimalloc aborts where `new` must throw.
  target_link_libraries(lockstep PRIVATE "-Wl,--push-state,--no-as-needed,-lstdc++" "${LOCKSTEP_ALLOCATOR}"
                                         "-Wl,--pop-state")
endif()
target_compile_definitions(module_run PUBLIC LOCKSTEP_VERSION="${PROJECT_VERSION}")
add_custom_command(TARGET lockstep POST_BUILD
                   COMMAND ${CMAKE_COMMAND} -E env "LOCKSTEP=$<TARGET_FILE:lockstep>" "${HELP2MAN}" --no-info
                           --include "${PROJECT_SOURCE_DIR}/cmake/man-page.h2m" --output "${man_page}"
                           "${PROJECT_SOURCE_DIR}/cmake/man-page-help"
                   BYPRODUCTS "${man_page}" VERBATIM)
