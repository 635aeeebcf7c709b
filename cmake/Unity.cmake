# A small file takes seconds to parse the same library headers as its neighbours, so neighbours are compiled as one unit.
option(LOCKSTEP_UNITY "Compile neighbouring files as one unit" ON)
# Larger units shorten a first build, and lengthen the one after an edit.
set(LOCKSTEP_UNIT_BYTES 56000 CACHE STRING "About how much source one unit holds")

if(LOCKSTEP_UNITY AND CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
  # GCC takes a unit's files for headers, in which an unnamed namespace would be a mistake.
  add_compile_options($<$<COMPILE_LANGUAGE:CXX>:-Wno-subobject-linkage>)
endif()

# Files with uncommitted changes stay out of their units, so that each further edit compiles one file. A change to
# many files is quicker in units.
set(most_edited_files 20)
execute_process(COMMAND git --no-optional-locks -c color.status=never -c status.relativePaths=true
                        status --short --no-branch --no-renames --untracked-files=all -- "*.cpp"
                WORKING_DIRECTORY "${PROJECT_SOURCE_DIR}" OUTPUT_VARIABLE edited_files ERROR_QUIET)
string(REGEX MATCHALL "[^ \n]+\\.cpp" edited_files "${edited_files}")
list(LENGTH edited_files edited_count)
if(edited_count GREATER most_edited_files)
  set(edited_files "")
endif()

# compile_in_units(TARGET)
function(compile_in_units target)
  get_target_property(sources ${target} SOURCES)
  list(FILTER sources INCLUDE REGEX "\\.cpp$")
  list(LENGTH sources count)
  if(NOT LOCKSTEP_UNITY OR count LESS 2)
    return()
  endif()
  set_target_properties(${target} PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)

  set(bytes 0)
  foreach(source IN LISTS sources)
    file(SIZE "${source}" size)
    math(EXPR bytes "${bytes} + ${size}")
  endforeach()

  # By position, so that a file that grows seldom moves its neighbours to other units.
  set(position 0)
  foreach(source IN LISTS sources)
    math(EXPR unit "${position} * (${bytes} / ${LOCKSTEP_UNIT_BYTES} + 1) / ${count}")
    math(EXPR position "${position} + 1")
    file(RELATIVE_PATH name "${PROJECT_SOURCE_DIR}" "${source}")
    if(NOT name IN_LIST edited_files)
      set_source_files_properties("${source}" PROPERTIES UNITY_GROUP "${target}_${unit}")
    endif()
  endforeach()
endfunction()
