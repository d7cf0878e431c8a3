if(NOT TARGET widetable_sql)
  return()
endif()

file(GLOB sources CONFIGURE_DEPENDS *.cc)
widetable_add_test(sql_test ${sources})
target_link_libraries(sql_test PRIVATE widetable::sql)

# A sanitizer's runtime must come first in a process, and the sqlite3 shell has none.
if(TARGET widetable_cli AND NOT sanitizer_flag)
  add_test(NAME Sql.Extension COMMAND "${CMAKE_CURRENT_SOURCE_DIR}/extension_test.sh"
    $<TARGET_FILE:widetable_cli> $<TARGET_FILE:widetable_sqlite_extension>)
  set_tests_properties(Sql.Extension PROPERTIES SKIP_RETURN_CODE 77)
endif()
