# The program finds its files at ../lib/lockstep and ../share/lockstep, so these names are fixed, and only the prefix
# can be chosen. share/lockstep mirrors the repository, which keeps the manual's links whole.
set(data share/lockstep)

# A build has the same layout, by links into the checkout.
file(MAKE_DIRECTORY "${PROJECT_BINARY_DIR}/${data}")
foreach(folder lua workloads scenarios faults reports templates docs adapters)
  file(CREATE_LINK "${PROJECT_SOURCE_DIR}/${folder}" "${PROJECT_BINARY_DIR}/${data}/${folder}" SYMBOLIC)
endforeach()

# The archive has its libraries in lib/lockstep. One from outside the system's folders, such as a Lua of one's own,
# must be found once installed too.
# The build gets the same path: CMake would pad it with empty entries, which stand for the working directory.
set_target_properties(lockstep PROPERTIES INSTALL_RPATH "$ORIGIN/../lib/lockstep" INSTALL_RPATH_USE_LINK_PATH ON
                                          BUILD_WITH_INSTALL_RPATH ON)
# As an RPATH, not a RUNPATH, it also serves the libraries that those need.
target_link_options(lockstep PRIVATE LINKER:--disable-new-dtags)
install(TARGETS lockstep DESTINATION bin)
install(TARGETS server-reaper clock_skew scheduler DESTINATION lib/lockstep)
# A server loads only a module that may be executed, which on Debian a library by default may not.
install(TARGETS clock_shim DESTINATION lib/lockstep
        PERMISSIONS OWNER_READ OWNER_WRITE OWNER_EXECUTE GROUP_READ GROUP_EXECUTE WORLD_READ WORLD_EXECUTE)

file(GLOB_RECURSE built_in_files CONFIGURE_DEPENDS RELATIVE "${PROJECT_SOURCE_DIR}"
     lua/*.lua workloads/*.lua scenarios/*.toml faults/*.toml templates/*.lua templates/*.yml templates/adapters/*
     templates/services/*.py templates/services/*.toml)
file(GLOB report_files CONFIGURE_DEPENDS RELATIVE "${PROJECT_SOURCE_DIR}"
     reports/*.html reports/*.css reports/*.json reports/js/*.js)
list(APPEND built_in_files ${report_files})
foreach(file IN LISTS built_in_files)
  cmake_path(GET file PARENT_PATH folder)
  install(FILES ${file} DESTINATION ${data}/${folder})
endforeach()

install(FILES README.md CHANGELOG.md DESTINATION ${data})
install(DIRECTORY docs examples adapters DESTINATION ${data}
        REGEX "/(node_modules|\\.venv|go/bin|java/target|__pycache__|lockstep-out|\\.gitignore)$" EXCLUDE
        REGEX "/java/run$"
        PERMISSIONS OWNER_READ OWNER_WRITE OWNER_EXECUTE GROUP_READ GROUP_EXECUTE WORLD_READ WORLD_EXECUTE)
file(MAKE_DIRECTORY "${PROJECT_BINARY_DIR}/install")
file(CREATE_LINK ../../lockstep/docs "${PROJECT_BINARY_DIR}/install/manual" SYMBOLIC)
install(FILES "${PROJECT_BINARY_DIR}/install/manual" DESTINATION share/doc/lockstep)

# `lockstep help --man` prints the first, since a package compresses the second.
install(FILES "${man_page}" DESTINATION ${data})
install(FILES "${man_page}" DESTINATION share/man/man1)
install(FILES completion/lockstep.bash DESTINATION share/bash-completion/completions RENAME lockstep)
install(FILES completion/_lockstep DESTINATION share/zsh/site-functions)
