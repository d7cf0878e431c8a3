file(GLOB sources CONFIGURE_DEPENDS *.cc ../keylab/*.cc)
add_library(widetable_tools ${sources})
widetable_configure_library(widetable_tools tools)
target_link_libraries(widetable_tools
  PUBLIC widetable
  PRIVATE absl::cleanup absl::str_format absl::strings absl::time PkgConfig::widetable_xxhash Threads::Threads
          widetable_csv Iconv::Iconv ZLIB::ZLIB zstd::libzstd_shared
          "$<BUILD_INTERFACE:nlohmann_json::nlohmann_json>")
