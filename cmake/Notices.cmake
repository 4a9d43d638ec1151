# These libraries are compiled into ktune's binaries, and their licences ask that their notices go
# along. Boost's, which utfcpp has too, does not. A Debian system has each as its package's
# copyright file.
#
# ktune_install_notices(FOLDER [install's options...])
function(ktune_install_notices folder)
  foreach(package libtomlplusplus-dev nlohmann-json3-dev libxxhash-dev libeigen3-dev libgtest-dev)
    file(REAL_PATH /usr/share/doc/${package}/copyright notice)
    if(EXISTS ${notice})
      string(REGEX REPLACE "^lib|3?-dev$" "" name ${package})
      install(FILES ${notice} DESTINATION ${folder} RENAME ${name}.txt ${ARGN})
    endif()
  endforeach()
endfunction()
