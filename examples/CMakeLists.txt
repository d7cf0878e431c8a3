add_executable(flights flights.cc)
target_link_libraries(flights PRIVATE widetable::widetable absl::str_format absl::strings absl::time)
widetable_enable_warnings(flights)
target_compile_definitions(flights PRIVATE SAMPLE_CSV="${CMAKE_CURRENT_SOURCE_DIR}/data/flights.csv")
