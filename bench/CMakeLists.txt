# add_benchmark(NAME [LIBRARY...]) builds NAME.c as build/bench/NAME.
function(add_benchmark name)
  add_executable(bench.${name} ${name}.c)
  set_target_properties(bench.${name} PROPERTIES OUTPUT_NAME ${name})
  target_link_libraries(bench.${name} libpodsim ${ARGN})
endfunction()

find_library(DNNL_LIBRARY dnnl REQUIRED)
pkg_check_modules(OPENBLAS REQUIRED IMPORTED_TARGET openblas)

find_package(OpenMP REQUIRED COMPONENTS C) # oneDNN takes its number of threads from OpenMP.

add_benchmark(mxu ${DNNL_LIBRARY} PkgConfig::OPENBLAS OpenMP::OpenMP_C)

find_library(SIMGRID_LIBRARY simgrid REQUIRED)
add_benchmark(network ${SIMGRID_LIBRARY})
target_sources(bench.network PRIVATE platform.c)
