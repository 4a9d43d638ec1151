target_sources(ktune_cli PRIVATE commands.cpp completion.cpp man_page.cpp)

# The man page takes the environment variables from the manual, so that they are described once.
set(manual ${PROJECT_SOURCE_DIR}/docs/command.md)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${manual})
file(READ ${manual} text)
if(NOT text MATCHES "\n## Environment\n[^|]*[^\n]*\n[^\n]*\n(([|][^\n]*\n)+)")
  message(FATAL_ERROR "${manual} needs a table under \"## Environment\", for the man page")
endif()
ktune_embed_text(ktune_cli "${CMAKE_MATCH_1}" environment.inc)

if(NOT PROJECT_IS_TOP_LEVEL OR CMAKE_CROSSCOMPILING)
  return()
endif()

# Installs as FILE what the command prints for the further arguments.
function(ktune_install_printed file)
  cmake_path(GET file PARENT_PATH folder)
  cmake_path(GET file FILENAME name)
  add_custom_command(OUTPUT ${name} DEPENDS ktune_cli VERBATIM
    COMMAND ${CMAKE_COMMAND} -E env
      --modify LD_LIBRARY_PATH=path_list_prepend:$<TARGET_FILE_DIR:ktune>
      $<TARGET_FILE:ktune_cli> ${ARGN} > ${name})
  target_sources(ktune_usage PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/${name})
  install(FILES ${CMAKE_CURRENT_BINARY_DIR}/${name} DESTINATION ${folder})
endfunction()

add_custom_target(ktune_usage ALL)
set(share ${CMAKE_INSTALL_DATADIR})
ktune_install_printed(${CMAKE_INSTALL_MANDIR}/man1/ktune.1 manual)
ktune_install_printed(${share}/bash-completion/completions/ktune completion bash)
ktune_install_printed(${share}/zsh/site-functions/_ktune completion zsh)
ktune_install_printed(${share}/fish/vendor_completions.d/ktune.fish completion fish)
