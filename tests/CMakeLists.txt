pkg_check_modules(CUNIT REQUIRED IMPORTED_TARGET cunit)

file(GLOB support CONFIGURE_DEPENDS support/*.c)
add_library(test_support STATIC ${support})
target_link_libraries(test_support PUBLIC libpodsim launcher PkgConfig::CUNIT)

# Each FOLDER/test_NAME.c is one program, and the test FOLDER.NAME. It runs in the root.
file(GLOB sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} */test_*.c)
foreach(source ${sources})
  string(REGEX REPLACE "/test_(.*)\\.c" ".\\1" name ${source})
  add_executable(${name} ${source})
  target_link_libraries(${name} test_support)
  add_test(NAME ${name} COMMAND ${name} WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
  set_tests_properties(${name} PROPERTIES TIMEOUT 600) # so that a hang fails
endforeach()

# tests/cuda runs it on the stand-in, and scripts/test-gpu on a GPU.
file(GLOB sources CONFIGURE_DEPENDS conformance/*.c)
add_executable(conformance ${sources})
target_link_libraries(conformance test_support)
if(PODSIM_SANITIZE)
  add_test(NAME conformance.cpu COMMAND conformance cpu)
else()
  add_test(NAME conformance.cpu COMMAND conformance cpu --full)
endif()

# tests/cli runs these under mpirun.
add_executable(callbacks mpi/callbacks.c)
target_link_libraries(callbacks libpodsim MPI::MPI_C)
add_executable(delayed mpi/delayed.c)
target_link_libraries(delayed libpodsim MPI::MPI_C)
add_executable(failures mpi/failures.c)
target_link_libraries(failures libpodsim MPI::MPI_C)
target_link_options(failures PRIVATE
                    LINKER:--wrap=malloc,--wrap=posix_memalign,--wrap=mmap,--wrap=free)
add_executable(mismatches mpi/mismatches.c)
target_link_libraries(mismatches libpodsim MPI::MPI_C)
add_executable(train ../examples/c/train.c)
target_link_libraries(train libpodsim MPI::MPI_C)

# For the warnings and the linters. tests/packaging builds it against an installed copy.
add_executable(compare_pods ../examples/c/compare_pods.c)
target_link_libraries(compare_pods libpodsim)

add_subdirectory(cuda)
add_subdirectory(fuzz)
