if(NOT TARGET widetable_tools)
  return()
endif()

widetable_add_test(keylab_test keylab_test.cc)
target_link_libraries(keylab_test PRIVATE widetable::tools)

function(add_command_test name)
  add_test(NAME KeyLabCommand.${name}
    COMMAND "${CMAKE_CURRENT_SOURCE_DIR}/command_test.sh" $<TARGET_FILE:widetable_cli> ${ARGN})
  set_tests_properties(KeyLabCommand.${name} PROPERTIES SKIP_RETURN_CODE 77 TIMEOUT 600)
endfunction()

add_command_test(Usage usage)
add_command_test(OnTheSample flights "${PROJECT_SOURCE_DIR}/examples/data/flights.csv")
if(NOT sanitizer_flag)
  add_command_test(OnTheWholeYear flights "${PROJECT_SOURCE_DIR}/../shared/data/nycflights13.csv.gz")
endif()
