file(GLOB sources CONFIGURE_DEPENDS *.cc)
list(FILTER sources EXCLUDE REGEX "/(session|extension)\\.cc$")
set(dependencies absl::cleanup absl::str_format absl::strings absl::time)

add_library(widetable_sql ${sources} session.cc)
widetable_configure_library(widetable_sql sql)
target_link_libraries(widetable_sql PUBLIC widetable PRIVATE ${dependencies} SQLite::SQLite3)

# It is compiled a second time, to call the SQLite of the program that loads it.
add_library(widetable_sqlite_extension MODULE ${sources} extension.cc)
set_target_properties(widetable_sqlite_extension PROPERTIES
  PREFIX "" OUTPUT_NAME widetable LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/lib/sqlite"
  CXX_VISIBILITY_PRESET hidden)
target_compile_definitions(widetable_sqlite_extension PRIVATE WIDETABLE_SQL_EXTENSION)
target_include_directories(widetable_sqlite_extension PRIVATE "${PROJECT_SOURCE_DIR}/src")
target_include_directories(widetable_sqlite_extension SYSTEM PRIVATE ${SQLite3_INCLUDE_DIRS})
target_link_libraries(widetable_sqlite_extension PRIVATE widetable ${dependencies})
target_link_options(widetable_sqlite_extension PRIVATE LINKER:--exclude-libs,ALL)
widetable_compile_in_units(widetable_sqlite_extension)
widetable_enable_warnings(widetable_sqlite_extension)
