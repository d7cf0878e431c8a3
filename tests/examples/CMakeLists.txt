if(NOT TARGET flights)
  return()
endif()

set(script "${CMAKE_CURRENT_SOURCE_DIR}/flights_test.sh")
add_test(NAME Flights.AnswersOnTheSample
  COMMAND "${script}" $<TARGET_FILE:flights> answers "${PROJECT_SOURCE_DIR}/examples/data/flights.csv")
add_test(NAME Flights.RejectsBadInput COMMAND "${script}" $<TARGET_FILE:flights> bad_input)

if(NOT sanitizer_flag)
  add_test(NAME Flights.AnswersOnTheWholeYear
    COMMAND "${script}" $<TARGET_FILE:flights> answers
            "${PROJECT_SOURCE_DIR}/../shared/data/nycflights13.csv.gz")
  set_tests_properties(Flights.AnswersOnTheWholeYear PROPERTIES SKIP_RETURN_CODE 77)
endif()

foreach(name counters feature_store hourly_rollup key_designs ledger lookup_table telemetry webtable)
  if(TARGET ${name})
    add_test(NAME Examples.${name}
      COMMAND "${CMAKE_CURRENT_SOURCE_DIR}/examples_test.sh" $<TARGET_FILE:${name}> ${name})
  endif()
endforeach()

if(TARGET tail_number)
  add_test(NAME TailNumber.FindsFlightsInTheSample
    COMMAND "${CMAKE_CURRENT_SOURCE_DIR}/tail_number_test.sh" $<TARGET_FILE:tail_number>
            "${PROJECT_SOURCE_DIR}/examples/data/flights.csv" N14228)
endif()
