# A user's project. It fetches widetable from WIDETABLE_URL if that is set, and finds it if not.
cmake_minimum_required(VERSION 3.25)
project(consumer LANGUAGES CXX)

set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

if(WIDETABLE_URL)
  include(FetchContent)
  FetchContent_Declare(widetable GIT_REPOSITORY "${WIDETABLE_URL}" GIT_TAG main)
  FetchContent_MakeAvailable(widetable)
else()
  # A request for an earlier version is met too.
  find_package(widetable 0.0 REQUIRED OPTIONAL_COMPONENTS tools sql remote server)
endif()

add_executable(consumer main.cc)
target_link_libraries(consumer PRIVATE widetable::widetable)

if(TARGET widetable::tools)
  add_executable(tools_consumer tools_main.cc)
  target_link_libraries(tools_consumer PRIVATE widetable::tools)
endif()

if(TARGET widetable::sql)
  add_executable(sql_consumer sql_main.cc)
  target_link_libraries(sql_consumer PRIVATE widetable::sql)
endif()

if(TARGET widetable::server)
  add_executable(server_consumer server_main.cc)
  target_link_libraries(server_consumer PRIVATE widetable::remote widetable::server)
endif()
