# One library, under the names of three. LD_LIBRARY_PATH=BUILD/tests/cuda/lib puts it in their place.
find_file(NVRTC_LIBRARY NAMES libnvrtc.so.13 libnvrtc.so.12
          PATHS /usr/local/cuda/lib64 /usr/lib/${CMAKE_LIBRARY_ARCHITECTURE}
          DOC "The real NVRTC, to which the stand-in hands each program")
set(nvrtc "")
if(NVRTC_LIBRARY)
  set(nvrtc ${NVRTC_LIBRARY})
endif()

# A module is compiled again when any of these changes.
set(version "")
foreach(name compile intrinsics.h kernel.h shim.h)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS stand_in/${name})
  file(SHA1 ${CMAKE_CURRENT_SOURCE_DIR}/stand_in/${name} hash)
  string(APPEND version ${hash})
endforeach()

file(GLOB sources CONFIGURE_DEPENDS stand_in/*.c)
add_library(cuda_stand_in SHARED ${sources})
set_target_properties(cuda_stand_in PROPERTIES C_VISIBILITY_PRESET hidden
                                               LIBRARY_OUTPUT_DIRECTORY lib)
target_compile_definitions(cuda_stand_in PRIVATE _GNU_SOURCE)
set_property(SOURCE stand_in/nvrtc.c stand_in/modules.c PROPERTY COMPILE_DEFINITIONS
  STAND_IN_NVRTC="${nvrtc}" STAND_IN_VERSION="${version}"
  STAND_IN_SOURCE="${CMAKE_CURRENT_SOURCE_DIR}/stand_in"
  STAND_IN_LIBRARY="${CMAKE_CURRENT_BINARY_DIR}/lib/libcuda_stand_in.so"
  STAND_IN_CACHE="${CMAKE_CURRENT_BINARY_DIR}/cache")
# Sanitizers cannot follow its fibers, and Python must be able to load it.
foreach(property COMPILE_OPTIONS LINK_OPTIONS)
  get_directory_property(options ${property})
  list(FILTER options EXCLUDE REGEX sanitize)
  set_property(TARGET cuda_stand_in PROPERTY ${property} ${options})
endforeach()
# Its calls are declared by those who load it.
target_compile_options(cuda_stand_in PRIVATE -Wno-missing-prototypes -U_FORTIFY_SOURCE)
target_link_options(cuda_stand_in PRIVATE LINKER:-Bsymbolic-functions)
target_link_libraries(cuda_stand_in PRIVATE Threads::Threads ${CMAKE_DL_LIBS} m)
file(MAKE_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/lib)
foreach(name libcuda.so.1 libnvrtc.so.13 libcublas.so.13)
  file(CREATE_LINK libcuda_stand_in.so ${CMAKE_CURRENT_BINARY_DIR}/lib/${name} SYMBOLIC)
endforeach()
