# The snippets need every component, and a sanitizer would add nothing to them.
if(sanitizer_flag OR NOT WIDETABLE_INSTALL OR NOT TARGET widetable_cli OR NOT TARGET widetable_sql
   OR NOT TARGET widetable_server)
  return()
endif()

add_test(NAME Docs.Cpp COMMAND "${CMAKE_CURRENT_SOURCE_DIR}/cpp_test.sh" "${PROJECT_BINARY_DIR}")
add_test(NAME Docs.Shell
  COMMAND "${CMAKE_CURRENT_SOURCE_DIR}/shell_test.sh" $<TARGET_FILE:widetable_cli>)
add_test(NAME Docs.Links COMMAND "${CMAKE_CURRENT_SOURCE_DIR}/links_test.sh")
set_tests_properties(Docs.Cpp Docs.Shell Docs.Links PROPERTIES
  ENVIRONMENT "CXX=${CMAKE_CXX_COMPILER}" TIMEOUT 600)
