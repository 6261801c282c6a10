# Compiles the headers that generated kernels include into the library, which hands them to NVRTC.
file(GLOB device_headers CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR} chip/cuda/device/*.h
     base/arithmetic/*.h chip/linalg/*.h)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${device_headers})
list(LENGTH device_headers device_header_count)
set(device_paths "")
set(device_texts "")
foreach(path ${device_headers})
  # As characters, since C promises string literals of only 4095.
  file(READ ${path} hex HEX)
  string(REGEX REPLACE "(..)" "'\\\\x\\1'," characters "${hex}")
  string(APPEND device_paths "    \"${path}\",\n")
  string(APPEND device_texts "    (const char[]){${characters} 0},\n")
endforeach()

file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/device_headers.c @ONLY CONTENT [[
/* Written by chip/cuda/embed.cmake. */
#include "chip/cuda/source.h"

const char *const pod_cuda_header_paths[] = {
@device_paths@};
const char *const pod_cuda_header_texts[] = {
@device_texts@};
const int pod_cuda_header_count = @device_header_count@;
]])
target_sources(libpodsim PRIVATE ${PROJECT_BINARY_DIR}/device_headers.c)
