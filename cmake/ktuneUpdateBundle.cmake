# The build step of ktune_add_bundle. It leaves BUNDLE as a build from nothing would make it, and
# untouched if that is how it is. FOLDER holds the private cache.
cmake_minimum_required(VERSION 3.20)

set(ENV{KTUNE_CACHE} "${FOLDER}/cache.db")
set(ENV{KTUNE_CACHE_SIZE} 1000G)
# Whoever can write the build folder can change the application too.
set(ENV{KTUNE_TRUST_CACHE} 1)
# These are often set for the application's sake, and would keep binaries out of the bundle.
unset(ENV{KTUNE_BUNDLES})
unset(ENV{KTUNE_COMPILE})
unset(ENV{KTUNE_TUNING})

# Sets `report` to the command's JSON. Its errors go to the build's log.
function(run_ktune)
  execute_process(COMMAND "${KTUNE}" ${ARGN} --json OUTPUT_VARIABLE report RESULT_VARIABLE status)
  if(NOT status EQUAL 0)
    file(REMOVE "${BUNDLE}")
    message(FATAL_ERROR "ktune could not make ${BUNDLE} (${status})")
  endif()
  set(report "${report}" PARENT_SCOPE)
endfunction()

# Sets `inputs` to a digest of all that decides which binaries are wanted, but for the sources' text.
function(digest_inputs)
  set(files ${RECORDS})
  foreach(path IN LISTS SOURCES)
    file(GLOB_RECURSE below "${path}/ktune.toml")
    list(APPEND files ${below})
    set(child "")
    while(NOT path STREQUAL child)
      list(APPEND files "${path}/ktune.toml")
      set(child "${path}")
      cmake_path(GET child PARENT_PATH path)
    endwhile()
  endforeach()
  file(TIMESTAMP "${KTUNE}" installed UTC)
  set(text "${KTUNE} ${installed} ${SOURCES} ${TARGETS} ${RECORDS}")
  foreach(file IN LISTS files)
    if(EXISTS "${file}")
      file(SHA256 "${file}" digest)
      string(APPEND text " ${file} ${digest}")
    endif()
  endforeach()
  string(SHA256 text "${text}")
  set(inputs ${text} PARENT_SCOPE)
endfunction()

function(start_afresh)
  file(REMOVE_RECURSE "${FOLDER}")
  foreach(file IN LISTS RECORDS)
    run_ktune(cache import "${file}")
  endforeach()
endfunction()

# A cache forgets a file's earlier versions. It keeps what was built with other macros or targets,
# and the kernels of a file that has gone, so then it is made again.
digest_inputs()
set(memo "${FOLDER}/${inputs}")
set(built_before "")
if(EXISTS "${memo}")
  file(READ "${memo}" built_before)
else()
  start_afresh()
  file(WRITE "${memo}" "")
endif()

list(TRANSFORM TARGETS PREPEND --target= OUTPUT_VARIABLE target_flags)
run_ktune(build ${SOURCES} ${target_flags})
string(REGEX MATCHALL "\"source\": [^\n]*\n *\"kernels\": \\[[^]]*\\]" built "${report}")
if(built_before)
  list(REMOVE_ITEM built_before ${built})
endif()
if(built_before)
  start_afresh()
  run_ktune(build ${SOURCES} ${target_flags})
endif()
file(WRITE "${memo}" "${built}")

# Every kernel of the private cache, wherever its file is, but no record that fits none of them.
set(export_flags --from=/)
if(NO_SOURCES)
  list(APPEND export_flags --no-sources)
endif()
file(REMOVE "${FOLDER}/next.ktune")
run_ktune(cache export "${FOLDER}/next.ktune" ${export_flags})

string(JSON records GET "${report}" exported records)
if(RECORDS AND records EQUAL 0)
  message(WARNING "No tuning record in ${RECORDS} fits the kernels as they are now; tune them again")
endif()

execute_process(COMMAND "${CMAKE_COMMAND}" -E compare_files "${FOLDER}/next.ktune" "${BUNDLE}"
  RESULT_VARIABLE differs OUTPUT_QUIET ERROR_QUIET)
if(differs)
  # By rename, since a running application may have the old one open.
  file(RENAME "${FOLDER}/next.ktune" "${BUNDLE}")
endif()
