# ktune_embed_text(TARGET TEXT NAME) lets TARGET's sources write
#   constexpr std::string_view text =
#   #include "NAME"
#       ;
function(ktune_embed_text target text name)
  set(folder ${CMAKE_CURRENT_BINARY_DIR}/embedded)
  file(CONFIGURE OUTPUT ${folder}/${name} CONTENT "R\"ktune_embed(@text@)ktune_embed\"\n" @ONLY)
  target_include_directories(${target} PRIVATE ${folder})
endfunction()

# The same for the text of FILE.
function(ktune_embed target file name)
  cmake_path(ABSOLUTE_PATH file NORMALIZE)
  file(READ ${file} text)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${file})
  ktune_embed_text(${target} "${text}" ${name})
endfunction()
