add_library(widetable_fuzz_targets STATIC targets.cc)
target_link_libraries(widetable_fuzz_targets PUBLIC widetable_test_support)
widetable_enable_warnings(widetable_fuzz_targets)

widetable_add_test(fuzz_test mutation_test.cc)
target_link_libraries(fuzz_test PRIVATE widetable_fuzz_targets)

# Built by run.sh, which also has the library compiled for coverage.
if(CMAKE_CXX_COMPILER_ID STREQUAL "Clang")
  add_executable(fuzzer EXCLUDE_FROM_ALL fuzzer.cc)
  target_link_libraries(fuzzer PRIVATE widetable_fuzz_targets)
  target_link_options(fuzzer PRIVATE -fsanitize=fuzzer)
  widetable_enable_warnings(fuzzer)
endif()
