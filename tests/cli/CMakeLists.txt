if(NOT TARGET widetable_cli)
  return()
endif()

function(add_cli_test name)
  add_test(NAME Cli.${name}
    COMMAND "${CMAKE_CURRENT_SOURCE_DIR}/cli_test.sh" $<TARGET_FILE:widetable_cli> ${ARGN})
  set_tests_properties(Cli.${name} PROPERTIES SKIP_RETURN_CODE 77 TIMEOUT 600)
endfunction()

add_cli_test(Usage usage)
add_cli_test(Schemas schemas)
add_cli_test(Writes writes)
add_cli_test(Reads reads)
add_cli_test(Imports imports)
add_cli_test(AtATerminal at_a_terminal)
add_cli_test(BesideAWriter beside_a_writer)
add_cli_test(Copies copies)
add_cli_test(Maintenance maintenance)
if(NOT sanitizer_flag)
  add_cli_test(Flights flights "${PROJECT_SOURCE_DIR}/../shared/data/nycflights13.csv.gz")
endif()

