# Every build compiles the readers, so that they keep up with the library. Only clang has libFuzzer.
add_library(fuzz_readers OBJECT fuzz.c mutate.c readers.c)
target_link_libraries(fuzz_readers PUBLIC libpodsim)

if(PODSIM_FUZZ)
  add_executable(fuzz)
  target_link_libraries(fuzz fuzz_readers)
  target_link_options(fuzz PRIVATE -fsanitize=fuzzer)
endif()
