# What the project's targets have in common. Every flag is private, so none reaches a user's code.

# Turns on the project's warnings. CMAKE_COMPILE_WARNING_AS_ERROR makes them errors.
function(widetable_enable_warnings target)
  target_compile_options(${target} PRIVATE -Wall -Wextra -Wshadow -Wconversion -Wno-sign-conversion)
  if(CMAKE_CXX_COMPILER_ID STREQUAL "Clang")
    target_compile_options(${target} PRIVATE -Wthread-safety)
  endif()
  if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU" AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 13)
    # When it optimizes, it sees an overlap that is not there in "text" + std::string.
    target_compile_options(${target} PRIVATE -Wno-restrict)
  endif()
  if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU" AND CMAKE_CXX_FLAGS MATCHES "-fsanitize=")
    # The sanitizers' checks make it see uses that are not there. The other builds still warn.
    target_compile_options(${target} PRIVATE -Wno-maybe-uninitialized)
  endif()
endfunction()

# Compiles the target's sources one folder at a time. Most of the time that a source takes goes to
# the headers that it includes, and a unit pays for those once. The price is that a name in an
# anonymous namespace must be unique within its folder.
function(widetable_compile_in_units target)
  set_target_properties(${target} PROPERTIES
    UNITY_BUILD ${WIDETABLE_UNITY_BUILD} UNITY_BUILD_MODE GROUP
    UNITY_BUILD_CODE_BEFORE_INCLUDE "// NOLINTNEXTLINE(bugprone-suspicious-include)")
  if(WIDETABLE_UNITY_BUILD AND CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
    # It takes every source of a unit for a header, where an anonymous namespace would be a mistake.
    target_compile_options(${target} PRIVATE -Wno-subobject-linkage)
    # It stops inlining once a large unit has grown by 40%, even the smallest and hottest functions.
    target_compile_options(${target} PRIVATE $<$<NOT:$<CONFIG:Debug>>:--param=inline-unit-growth=200>)
  endif()
  get_target_property(sources ${target} SOURCES)
  foreach(source IN LISTS sources)
    cmake_path(ABSOLUTE_PATH source NORMALIZE)
    cmake_path(GET source PARENT_PATH folder)
    cmake_path(GET folder FILENAME group)
    set_source_files_properties("${source}" PROPERTIES UNITY_GROUP ${group})
  endforeach()
endfunction()

# Sets up a library that users link as widetable::<public_name>, in the build tree and installed.
function(widetable_configure_library target public_name)
  add_library(widetable::${public_name} ALIAS ${target})
  set_target_properties(${target} PROPERTIES
    DEFINE_SYMBOL ""  # Unused. Without it, static and shared builds share their objects.
    EXPORT_NAME ${public_name}
    POSITION_INDEPENDENT_CODE ON
    VERSION ${PROJECT_VERSION}
    SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})
  target_compile_features(${target} PUBLIC cxx_std_20)
  target_include_directories(${target}
    PUBLIC "$<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>"
           "$<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>"
    PRIVATE "${PROJECT_SOURCE_DIR}/src")
  # Position-independent code may otherwise not inline one exported function into another.
  target_compile_options(${target} PRIVATE -fno-semantic-interposition)
  if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU" AND CMAKE_SYSTEM_PROCESSOR STREQUAL "x86_64")
    # It clears and copies small structs with `rep` instructions, which are slow to start.
    set(strategy "unrolled_loop:256:noalign,libcall:-1:noalign")
    target_compile_options(${target} PRIVATE
      "$<$<NOT:$<CONFIG:Debug>>:-mmemset-strategy=${strategy};-mmemcpy-strategy=${strategy}>")
  endif()
  widetable_compile_in_units(${target})
  widetable_enable_warnings(${target})
endfunction()
