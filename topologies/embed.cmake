# Compiles the built-in pods and software stacks into the library, so that podsim runs from any folder.
# The files that match `pattern` go in `out`, but for any that are named after it.
function(embed_files pattern out)
  file(GLOB paths CONFIGURE_DEPENDS ${CMAKE_CURRENT_LIST_DIR}/${pattern})
  list(REMOVE_ITEM paths ${ARGN})
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${paths})
  set(entries "")
  foreach(path ${paths})
    file(RELATIVE_PATH name ${PROJECT_SOURCE_DIR} ${path})
    # As characters, since C promises string literals of only 4095.
    file(READ ${path} hex HEX)
    string(REGEX REPLACE "(..)" "'\\\\x\\1'," characters "${hex}")
    string(APPEND entries "    {\"${name}\", (const char[]){${characters} '\\n', 0}},\n")
  endforeach()
  set(${out} "${entries}" PARENT_SCOPE)
endfunction()

embed_files(common.cfg common_entry)
embed_files(*.cfg pod_entries ${CMAKE_CURRENT_LIST_DIR}/common.cfg)
embed_files(software/*.cfg software_entries)

file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/built_in_files.c @ONLY CONTENT [[
/* Written by topologies/embed.cmake. */
#include "topologies/names.h"

const pod_built_in_file *const pod_common_file = (const pod_built_in_file[]){
@common_entry@};
const pod_built_in_file pod_built_in_files[] = {
@pod_entries@    {NULL, NULL}};
const pod_built_in_file pod_built_in_software[] = {
@software_entries@    {NULL, NULL}};
]])
target_sources(libpodsim PRIVATE ${PROJECT_BINARY_DIR}/built_in_files.c)
