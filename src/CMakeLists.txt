add_room(base PUBLIC fmt::fmt Boost::headers Threads::Threads)
add_room(history ROOMS base PRIVATE nlohmann_json::nlohmann_json PkgConfig::zstd)
add_room(redis ROOMS base PRIVATE OpenSSL::Crypto OpenSSL::SSL)
add_room(linear ROOMS history)
add_room(jepsen ROOMS linear)
add_room(check ROOMS linear)
add_table_rows(check)
# GCC raises this inside Boost's small_vector, on correct code.
target_compile_options(room_check PRIVATE $<$<CXX_COMPILER_ID:GNU>:-Wno-stringop-overflow>)
add_room(world ROOMS redis history)
add_room(sim ROOMS world)
add_room(live ROOMS world)
add_room(fault ROOMS world)
add_table_rows(fault)
add_room(client ROOMS world PRIVATE PkgConfig::lua)
add_room(proxy ROOMS world)
add_room(scheduler ROOMS redis)
add_room(adapter ROOMS client proxy scheduler PRIVATE nlohmann_json::nlohmann_json)
add_room(workload ROOMS client)
add_room(scenario ROOMS workload fault check PRIVATE tomlplusplus::tomlplusplus nlohmann_json::nlohmann_json)
add_room(report ROOMS check PRIVATE nlohmann_json::nlohmann_json PkgConfig::utf8proc)
add_room(run ROOMS scenario report sim live adapter PRIVATE nlohmann_json::nlohmann_json)
add_room(recheck ROOMS run jepsen PRIVATE nlohmann_json::nlohmann_json)
add_room(cli ROOMS recheck PRIVATE Boost::program_options)

add_subdirectory(adapter/skew)
add_subdirectory(redis/guardian)
add_subdirectory(scheduler/preload)
add_subdirectory(sim/shim)

set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS client/prelude.lua)
file(READ client/prelude.lua LUA_PRELUDE)
configure_file(client/prelude.hpp.in generated/prelude.hpp @ONLY)
target_include_directories(room_client PRIVATE "${CMAKE_CURRENT_BINARY_DIR}/generated")

add_executable(lockstep cli/main.cpp)
target_link_libraries(lockstep PRIVATE room_cli)
# A call makes dozens of small allocations, on which glibc's allocator spends a fifth of a live run.
find_library(LOCKSTEP_ALLOCATOR mimalloc DOC "A faster malloc for the program; empty for the C library's")
if(LOCKSTEP_ALLOCATOR AND NOT CMAKE_CXX_FLAGS MATCHES "-fsanitize")
  # The C++ runtime comes first, so that its `new` calls mimalloc's malloc. Debian's mimalloc aborts where `new` must throw.
  target_link_libraries(lockstep PRIVATE "-Wl,--push-state,--no-as-needed,-lstdc++" "${LOCKSTEP_ALLOCATOR}"
                                         "-Wl,--pop-state")
endif()
target_compile_definitions(room_run PUBLIC LOCKSTEP_VERSION="${PROJECT_VERSION}")
add_custom_command(TARGET lockstep POST_BUILD
                   COMMAND ${CMAKE_COMMAND} -E env "LOCKSTEP=$<TARGET_FILE:lockstep>" "${HELP2MAN}" --no-info
                           --include "${PROJECT_SOURCE_DIR}/cmake/man-page.h2m" --output "${man_page}"
                           "${PROJECT_SOURCE_DIR}/cmake/man-page-help"
                   BYPRODUCTS "${man_page}" VERBATIM)
