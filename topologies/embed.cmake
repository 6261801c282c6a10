# Compiles each topologies/*.cfg into the library, so that podsim runs from any folder.
file(GLOB pod_files CONFIGURE_DEPENDS ${CMAKE_CURRENT_LIST_DIR}/*.cfg)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${pod_files})

set(pod_entries "")
foreach(pod_file ${pod_files})
  file(RELATIVE_PATH pod_path ${PROJECT_SOURCE_DIR} ${pod_file})
  # As characters, since C promises string literals of only 4095.
  file(READ ${pod_file} pod_hex HEX)
  string(REGEX REPLACE "(..)" "'\\\\x\\1'," pod_characters "${pod_hex}")
  string(APPEND pod_entries "    {\"${pod_path}\", (const char[]){${pod_characters} '\\n', 0}},\n")
endforeach()

file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/built_in_files.c @ONLY CONTENT [[
/* Written by topologies/embed.cmake. */
#include "topologies/names.h"

const pod_built_in_file pod_built_in_files[] = {
@pod_entries@    {NULL, NULL}};
]])
target_sources(libpodsim PRIVATE ${PROJECT_BINARY_DIR}/built_in_files.c)
