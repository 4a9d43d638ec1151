# ktune_embed(TARGET FILE NAME) lets TARGET's sources write
#   constexpr std::string_view text =
#   #include "NAME"
#       ;
# to get the text of FILE.
function(ktune_embed target file name)
  cmake_path(ABSOLUTE_PATH file NORMALIZE)
  set(folder ${CMAKE_CURRENT_BINARY_DIR}/embedded)
  file(READ ${file} text)
  file(CONFIGURE OUTPUT ${folder}/${name} CONTENT "R\"ktune_embed(@text@)ktune_embed\"\n" @ONLY)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${file})
  target_include_directories(${target} PRIVATE ${folder})
endfunction()
