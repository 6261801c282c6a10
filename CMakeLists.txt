cmake_minimum_required(VERSION 3.20)
project(podsim VERSION 0.1.0 LANGUAGES C
        DESCRIPTION "Emulator of a TPU pod: a program's values and its time")

option(PODSIM_WERROR "Treat warnings as errors" $ENV{PODSIM_WERROR})
option(PODSIM_TESTS "Build the tests" ON)
option(PODSIM_BENCH "Build the benchmarks, which need oneDNN, OpenBLAS and SimGrid" OFF)
option(PODSIM_FUZZ "Build the fuzzer, which needs clang and PODSIM_SANITIZE" OFF)
set(PODSIM_SANITIZE "" CACHE STRING "Sanitizers to build with, such as address,undefined")

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()
# Assertions guard our own invariants, so they stay on in a release. Line numbers are enough for
# backtraces and profiles; the build type Debug has the variables too.
set(CMAKE_C_FLAGS_RELEASE "-O2 -g1")
set(CMAKE_C_STANDARD 11)
set(CMAKE_C_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

# Contraction would let the compiler choose which bits come out.
add_compile_options(-ffp-contract=off -Wall -Wextra -Wpedantic -Wshadow -Wstrict-prototypes
                    -Wmissing-prototypes -Wvla)
# Nothing reads errno or the exception flags after arithmetic, and keeping them stops vectorising.
add_compile_options(-fno-math-errno -fno-trapping-math)
# Of OpenMP, only "omp simd" is used, which needs no runtime. base/workers.c has the threads.
add_compile_options(-fopenmp-simd)
add_compile_definitions(_POSIX_C_SOURCE=200809L)
if(PODSIM_WERROR)
  add_compile_options(-Werror)
endif()
if(PODSIM_SANITIZE)
  add_compile_options(-O1 -fsanitize=${PODSIM_SANITIZE} -fno-sanitize-recover=all)
  add_link_options(-fsanitize=${PODSIM_SANITIZE})
endif()
if(CMAKE_C_COMPILER_ID MATCHES Clang)
  # It would warn of each "omp simd" loop that the target, or a sanitizer, leaves scalar.
  add_compile_options(-Wno-pass-failed)
  if(PODSIM_SANITIZE)
    # Inlined and unrolled by force, with the checks in it, one kernel takes a minute to compile.
    add_compile_options("SHELL:-mllvm -pragma-unroll-threshold=1" -Dalways_inline=unused)
  endif()
endif()
if(PODSIM_FUZZ)
  # To trace comparisons would halve the speed, and the dictionaries have the readers' words.
  add_compile_options(-fsanitize=fuzzer-no-link -fno-sanitize-coverage=trace-cmp
                      -fsanitize-coverage-ignorelist=${PROJECT_SOURCE_DIR}/tests/fuzz/unguided.txt)
endif()

include(GNUInstallDirs)
find_package(MPI COMPONENTS C)
find_package(Threads REQUIRED)
find_package(PkgConfig)
if(PKG_CONFIG_FOUND)
  pkg_check_modules(HWLOC IMPORTED_TARGET hwloc)
  pkg_check_modules(JSONC IMPORTED_TARGET json-c)
  pkg_check_modules(LIBCONFIG IMPORTED_TARGET libconfig)
  pkg_check_modules(YAML IMPORTED_TARGET yaml-0.1)
  pkg_check_modules(CMINPACK IMPORTED_TARGET cminpack)
  pkg_check_modules(POPT IMPORTED_TARGET popt)
  pkg_check_modules(PROTOBUF IMPORTED_TARGET libprotobuf-c)
endif()
# These three have no pkg-config file.
find_library(CSV_LIBRARY csv)
find_library(UNISTRING_LIBRARY unistring)
find_path(UTHASH_FOLDER uthash.h)
find_program(PROTOC_PROGRAM protoc-c)
foreach(found PKG_CONFIG_FOUND MPI_C_FOUND HWLOC_FOUND JSONC_FOUND LIBCONFIG_FOUND YAML_FOUND
              CMINPACK_FOUND POPT_FOUND CSV_LIBRARY UNISTRING_LIBRARY UTHASH_FOLDER PROTOBUF_FOUND
              PROTOC_PROGRAM)
  if(NOT ${found})
    string(REGEX REPLACE "(_C)?_[A-Z]+$" "" missing ${found})
    message(FATAL_ERROR "podsim needs ${missing}, which was not found. On Debian or Ubuntu:
  sudo apt-get install pkg-config openmpi-bin libopenmpi-dev libhwloc-dev libjson-c-dev libconfig-dev \\
    libyaml-dev libcminpack-dev libpopt-dev libcsv-dev libunistring-dev uthash-dev \\
    libprotobuf-c-dev protobuf-c-compiler")
  endif()
endforeach()

# The program and the tests link this, since they use more than podsim.h.
add_library(libpodsim STATIC)
set_target_properties(libpodsim PROPERTIES OUTPUT_NAME podsim POSITION_INDEPENDENT_CODE ON
                                           C_VISIBILITY_PRESET hidden)
foreach(folder base topologies program chip ici collectives sharding frontends compiler simulator
               runtime studies report launcher pjrt)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${folder}/*.c)
  list(FILTER sources EXCLUDE REGEX "/launcher/cli/") # the program, which prints
  list(FILTER sources EXCLUDE REGEX "/runtime/mpi/table") # see tables.cmake there
  target_sources(libpodsim PRIVATE ${sources})
endforeach()
target_include_directories(libpodsim PUBLIC . include)
target_include_directories(libpodsim SYSTEM PRIVATE ${UTHASH_FOLDER})
target_compile_definitions(libpodsim PRIVATE POD_VERSION="${PROJECT_VERSION}")
target_link_libraries(libpodsim PUBLIC PkgConfig::HWLOC Threads::Threads PkgConfig::JSONC
                                       PkgConfig::LIBCONFIG PkgConfig::YAML PkgConfig::CMINPACK
                                       PkgConfig::POPT PkgConfig::PROTOBUF
                                       ${CSV_LIBRARY} ${UNISTRING_LIBRARY} m)
target_link_libraries(libpodsim PUBLIC ${CMAKE_DL_LIBS})
include(runtime/mpi/tables.cmake)
include(topologies/embed.cmake)
include(chip/cuda/embed.cmake)

# The code for FOLDER/NAME.proto is included as <NAME.pb-c.h>.
file(GLOB_RECURSE protos CONFIGURE_DEPENDS pjrt/*.proto report/*.proto)
file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/protos)
target_include_directories(libpodsim SYSTEM PUBLIC ${PROJECT_BINARY_DIR}/protos)
foreach(proto ${protos})
  cmake_path(GET proto STEM name)
  cmake_path(GET proto PARENT_PATH folder)
  add_custom_command(OUTPUT protos/${name}.pb-c.c protos/${name}.pb-c.h DEPENDS ${proto}
                     COMMAND ${PROTOC_PROGRAM} --c_out=protos -I ${folder} ${proto})
  target_sources(libpodsim PRIVATE ${PROJECT_BINARY_DIR}/protos/${name}.pb-c.c)
endforeach()
include(report/views/embed.cmake)

# The same objects, showing only podsim.h. The soname changes when that header breaks a caller.
add_library(shared SHARED $<TARGET_OBJECTS:libpodsim> ${mpi_tables})
set_target_properties(shared PROPERTIES OUTPUT_NAME podsim EXPORT_NAME podsim LINKER_LANGUAGE C)
if(NOT SKBUILD) # a wheel holds no symbolic links
  set_target_properties(shared PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION 0)
endif()
target_link_libraries(shared PRIVATE $<TARGET_PROPERTY:libpodsim,LINK_LIBRARIES>)
target_link_options(shared PRIVATE LINKER:--version-script=${PROJECT_SOURCE_DIR}/include/podsim.map)

add_subdirectory(launcher/cli)
add_subdirectory(packaging)

if(PODSIM_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
if(PODSIM_BENCH)
  add_subdirectory(bench)
endif()
