# add_module(FOLDER [SUBFOLDERS name...] [MODULES folder...] [PUBLIC library...] [PRIVATE library...])
#
# Builds src/FOLDER as the library module_FOLDER, with "_" for "/". Its include path holds a link to its own folder
# alone, so it sees itself, the MODULES that it lists and theirs, and any other include fails the build.
function(add_module folder)
  cmake_parse_arguments(ARG "" "" "SUBFOLDERS;MODULES;PUBLIC;PRIVATE" ${ARGN})
  string(REPLACE "/" "_" target "module_${folder}")
  set(source_dir "${PROJECT_SOURCE_DIR}/src/${folder}")
  set(link "${PROJECT_BINARY_DIR}/include/${target}/${folder}")
  cmake_path(GET link PARENT_PATH parent)
  file(MAKE_DIRECTORY "${parent}")
  file(CREATE_LINK "${source_dir}" "${link}" SYMBOLIC)

  list(TRANSFORM ARG_SUBFOLDERS REPLACE ".+" "${source_dir}/\\0/*.[ch]pp")
  file(GLOB sources CONFIGURE_DEPENDS "${source_dir}/*.[ch]pp" ${ARG_SUBFOLDERS})
  list(FILTER sources EXCLUDE REGEX "/main\\.cpp$")
  list(TRANSFORM ARG_MODULES REPLACE "/" "_")
  list(TRANSFORM ARG_MODULES PREPEND "module_")
  add_library(${target} STATIC ${sources})
  target_include_directories(${target} PUBLIC "${PROJECT_BINARY_DIR}/include/${target}")
  target_link_libraries(${target} PUBLIC ${ARG_MODULES} ${ARG_PUBLIC} PRIVATE ${ARG_PRIVATE})
  compile_in_units(${target})
endfunction()

# add_workloads()
#
# Builds each folder of src/workloads/ as a module, and module_workloads, whose table lists them. Other modules see
# that table alone, so none can name a workload.
function(add_workloads)
  set(source_dir "${PROJECT_SOURCE_DIR}/src/workloads")
  set(include_dir "${PROJECT_BINARY_DIR}/include/module_workloads")
  add_library(module_workloads STATIC "${source_dir}/table.cpp" "${source_dir}/table.hpp")
  target_include_directories(module_workloads PUBLIC "${include_dir}")
  target_link_libraries(module_workloads PUBLIC module_workload PRIVATE module_workloads_lua)

  file(GLOB files CONFIGURE_DEPENDS RELATIVE "${source_dir}" "${source_dir}/*/workload.cpp")
  foreach(file IN LISTS files)
    cmake_path(GET file PARENT_PATH name)
    add_module(workloads/${name} MODULES workload)
    target_link_libraries(module_workloads PRIVATE module_workloads_${name})
    string(APPEND declarations "const Workload& ${name}_workload();\n")
    string(APPEND rows "&${name}_workload(), ")
  endforeach()
  file(CONFIGURE OUTPUT "${include_dir}/workloads/rows.inc"
       CONTENT "${declarations}static std::vector<const Workload*> rows() { return {${rows}}; }\n")
  file(CREATE_LINK "${source_dir}/table.hpp" "${include_dir}/workloads/table.hpp" SYMBOLIC)
endfunction()

# embed_lua(FOLDER GLOB...)
#
# Writes FOLDER/embedded.hpp for that module, with the text of each file as embedded::NAME.
function(embed_lua folder)
  file(GLOB files CONFIGURE_DEPENDS ${ARGN})
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${files})
  foreach(file IN LISTS files)
    cmake_path(GET file STEM name)
    file(READ "${file}" text)
    string(APPEND texts "inline constexpr std::string_view ${name} = R\"lua(${text})lua\";\n")
  endforeach()
  set(generated "${CMAKE_CURRENT_BINARY_DIR}/generated")
  file(CONFIGURE OUTPUT "${generated}/${folder}/embedded.hpp" @ONLY
       CONTENT "#pragma once\n#include <string_view>\nnamespace lockstep::embedded {\n@texts@}\n")
  string(REPLACE "/" "_" target "module_${folder}")
  target_include_directories(${target} PRIVATE "${generated}")
endfunction()

# add_fault_rows()
#
# Writes faults_rows.inc, with a call of each function that src/faults/kinds.hpp declares, in their order. C++ cannot
# declare a function and list it in one line.
function(add_fault_rows)
  set(header "${PROJECT_SOURCE_DIR}/src/faults/kinds.hpp")
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS "${header}")
  file(READ "${header}" text)
  string(REGEX MATCHALL "\nFaultKind [a-z0-9_]+\\(\\)" rows "${text}")
  list(TRANSFORM rows REPLACE "\nFaultKind (.*)" "\\1,\n")
  list(JOIN rows "" rows)
  file(CONFIGURE OUTPUT "${PROJECT_BINARY_DIR}/include/module_faults/faults_rows.inc" CONTENT "${rows}")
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
