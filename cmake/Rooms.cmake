# add_room(NAME [ROOMS room...] [PUBLIC library...] [PRIVATE library...])
#
# Builds src/NAME as a library. A room's include path holds a link to its own folder alone, so it sees
# itself, the ROOMS that it lists and theirs, and any other include fails the build.
function(add_room name)
  cmake_parse_arguments(ARG "" "" "ROOMS;PUBLIC;PRIVATE" ${ARGN})
  set(door "${PROJECT_BINARY_DIR}/rooms/${name}")
  file(MAKE_DIRECTORY "${door}")
  file(CREATE_LINK "${PROJECT_SOURCE_DIR}/src/${name}" "${door}/${name}" SYMBOLIC)

  file(GLOB sources CONFIGURE_DEPENDS "${PROJECT_SOURCE_DIR}/src/${name}/*.[ch]pp")
  list(FILTER sources EXCLUDE REGEX "/main\\.cpp$")
  list(TRANSFORM ARG_ROOMS PREPEND "room_")
  add_library(room_${name} STATIC ${sources})
  set_target_properties(room_${name} PROPERTIES LINKER_LANGUAGE CXX)
  target_include_directories(room_${name} PUBLIC "${door}")
  target_link_libraries(room_${name} PUBLIC ${ARG_ROOMS} ${ARG_PUBLIC} PRIVATE ${ARG_PRIVATE})
  compile_in_units(room_${name})
endfunction()

# add_table_rows(ROOM)
#
# Writes ROOM_rows.inc, with a call of each function that src/ROOM/kinds.hpp declares, in their order. C++ cannot
# declare a function and list it in one line.
function(add_table_rows room)
  set(header "${PROJECT_SOURCE_DIR}/src/${room}/kinds.hpp")
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS "${header}")
  file(READ "${header}" text)
  string(REGEX MATCHALL "\n[A-Za-z]+Kind [a-z0-9_]+\\(\\)" rows "${text}")
  list(TRANSFORM rows REPLACE "\n[A-Za-z]+Kind (.*)" "\\1,\n")
  list(JOIN rows "" rows)
  file(CONFIGURE OUTPUT "${PROJECT_BINARY_DIR}/rooms/${room}/${room}_rows.inc" CONTENT "${rows}")
endfunction()

# add_preloaded_library(NAME SOURCE)
#
# Builds lib/lockstep/NAME.so from C, for LD_PRELOAD in a program that has no sanitizer's runtime.
function(add_preloaded_library name source)
  add_library(${name} MODULE ${source})
  set_target_properties(${name} PROPERTIES PREFIX "" C_STANDARD 11
                                           LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/lib/lockstep")
  target_compile_definitions(${name} PRIVATE _GNU_SOURCE)
  target_link_libraries(${name} PRIVATE ${CMAKE_DL_LIBS})
  target_compile_options(${name} PRIVATE -fno-sanitize=all)
  target_link_options(${name} PRIVATE -fno-sanitize=all)
endfunction()
