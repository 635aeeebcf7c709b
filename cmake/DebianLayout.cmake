# CPack runs this on the installed tree before it packs it.
set(usr "${CPACK_TEMPORARY_DIRECTORY}/usr")

# Debian's zsh looks for a package's completion in a folder of its own.
file(RENAME "${usr}/share/zsh/site-functions" "${usr}/share/zsh/vendor-completions")
execute_process(COMMAND gzip -9n "${usr}/share/man/man1/lockstep.1" COMMAND_ERROR_IS_FATAL ANY)
# Whatever the umask of whoever builds the package, every user may run it.
execute_process(COMMAND chmod -R u=rwX,go=rX "${CPACK_TEMPORARY_DIRECTORY}" COMMAND_ERROR_IS_FATAL ANY)
