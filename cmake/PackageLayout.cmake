# CPack runs this on the installed tree before it packs it, once for the .deb and once for the archive.

function(lay_out_for_debian usr)
  # Debian's zsh looks for a package's completion in a folder of its own.
  file(RENAME "${usr}/share/zsh/site-functions" "${usr}/share/zsh/vendor-completions")
  execute_process(COMMAND gzip -9n "${usr}/share/man/man1/lockstep.1" COMMAND_ERROR_IS_FATAL ANY)
endfunction()

# Adds the libraries that a machine cannot be expected to have, each with its licence.
function(bundle_libraries prefix)
  # OpenSSL stays the machine's own, for its security updates and its certificates.
  file(GET_RUNTIME_DEPENDENCIES EXECUTABLES "${prefix}/bin/lockstep" RESOLVED_DEPENDENCIES_VAR libraries
       PRE_EXCLUDE_REGEXES "^ld[-.6]" "^lib(c|m|dl|rt|pthread|stdc\\+\\+|gcc_s|ssl|crypto)\\.so")

  foreach(library IN LISTS libraries)
    cmake_path(GET library FILENAME name)
    file(REAL_PATH "${library}" file)
    file(COPY_FILE "${file}" "${prefix}/lib/lockstep/${name}")

    cmake_path(GET file FILENAME real_name)
    execute_process(COMMAND dpkg-query --search "*/${real_name}" OUTPUT_VARIABLE owner ERROR_QUIET)
    if(owner MATCHES "^[^:,]+")
      file(COPY_FILE "/usr/share/doc/${CMAKE_MATCH_0}/copyright" "${prefix}/lib/lockstep/${name}.licence")
    else()
      message(WARNING "No package owns ${file}, so the archive lacks its licence.")
    endif()
  endforeach()
endfunction()

if(CPACK_GENERATOR STREQUAL "DEB")
  lay_out_for_debian("${CPACK_TEMPORARY_DIRECTORY}/usr")
else()
  bundle_libraries("${CPACK_TEMPORARY_DIRECTORY}")
endif()
# Whatever the umask of whoever builds the package, every user may run it.
execute_process(COMMAND chmod -R u=rwX,go=rX "${CPACK_TEMPORARY_DIRECTORY}" COMMAND_ERROR_IS_FATAL ANY)
