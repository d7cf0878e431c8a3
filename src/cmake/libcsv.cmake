# Defines the target widetable_csv if libcsv is found. It has no package file of its own.
find_library(WIDETABLE_CSV_LIBRARY csv)
find_path(WIDETABLE_CSV_INCLUDE_DIR csv.h)
if(WIDETABLE_CSV_LIBRARY AND WIDETABLE_CSV_INCLUDE_DIR AND NOT TARGET widetable_csv)
  add_library(widetable_csv UNKNOWN IMPORTED)
  set_target_properties(widetable_csv PROPERTIES
    IMPORTED_LOCATION "${WIDETABLE_CSV_LIBRARY}"
    INTERFACE_INCLUDE_DIRECTORIES "${WIDETABLE_CSV_INCLUDE_DIR}")
endif()
