find_package(GTest REQUIRED)

# Tests spend their time in the libraries, and -O1 is quicker to compile.
add_compile_options(-O1)

file(GLOB support CONFIGURE_DEPENDS support/*.cc)
add_library(nlq_test_support STATIC ${support})
target_link_libraries(nlq_test_support PUBLIC nlq_server GTest::gmock)
target_compile_definitions(nlq_test_support
  PRIVATE NLQ_SOURCE_DIR="${PROJECT_SOURCE_DIR}")

foreach(part common server client)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${part}/*.cc)
  add_executable(${part}_test ${sources})
  target_link_libraries(${part}_test
    PRIVATE nlq_test_support nlq_client GTest::gmock_main)
  add_test(NAME ${part} COMMAND ${part}_test)
endforeach()
