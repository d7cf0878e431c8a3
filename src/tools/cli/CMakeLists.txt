file(GLOB sources CONFIGURE_DEPENDS *.cc)
pkg_check_modules(widetable_httplib QUIET IMPORTED_TARGET cpp-httplib)
if(TARGET widetable_wire AND NOT widetable_httplib_FOUND)
  message(WARNING "\"widetable serve\" is left out: it needs cpp-httplib (in Debian: libcpp-httplib-dev).")
endif()
if(NOT TARGET widetable_wire OR NOT widetable_httplib_FOUND)
  list(FILTER sources EXCLUDE REGEX "/serve[^/]*\\.cc$")
endif()
if(NOT TARGET widetable_sql)
  list(FILTER sources EXCLUDE REGEX "/sql[^/]*\\.cc$")
endif()
add_executable(widetable_cli ${sources})
set_target_properties(widetable_cli PROPERTIES
  OUTPUT_NAME widetable
  RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/bin")
target_include_directories(widetable_cli PRIVATE "${PROJECT_SOURCE_DIR}/src")
target_link_libraries(widetable_cli PRIVATE
  widetable::tools absl::str_format absl::strings CLI11::CLI11)
widetable_compile_in_units(widetable_cli)
widetable_enable_warnings(widetable_cli)
if(TARGET widetable_wire)
  target_compile_definitions(widetable_cli PRIVATE WIDETABLE_HAS_GRPC)
  target_link_libraries(widetable_cli PRIVATE widetable::remote)
endif()
if(TARGET widetable_wire AND widetable_httplib_FOUND)
  target_compile_definitions(widetable_cli PRIVATE WIDETABLE_HAS_SERVE)
  target_link_libraries(widetable_cli PRIVATE
    widetable::server absl::synchronization PkgConfig::widetable_httplib)
  # The library's header defines many macros.
  set_source_files_properties(serve_metrics.cc PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
endif()
if(TARGET widetable_sql)
  target_compile_definitions(widetable_cli PRIVATE WIDETABLE_HAS_SQL)
  target_link_libraries(widetable_cli PRIVATE widetable::sql)
endif()

# Only this source includes CLI11. It runs once, and takes several times as long to optimize fully.
# At -O0, the linker could pick its slow copies of inline functions for the whole program.
set_source_files_properties(main.cc PROPERTIES
  COMPILE_DEFINITIONS WIDETABLE_VERSION="${PROJECT_VERSION}"
  COMPILE_OPTIONS -O1
  SKIP_UNITY_BUILD_INCLUSION ON)

