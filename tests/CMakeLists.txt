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
    PRIVATE nlq_test_support nlq_client PkgConfig::highway TBB::tbb
            GTest::gmock_main)
  add_test(NAME ${part} COMMAND ${part}_test)
endforeach()

find_package(benchmark QUIET)
if(benchmark_FOUND)
  add_executable(kernel_bench EXCLUDE_FROM_ALL bench/kernels.cc)
  target_link_libraries(kernel_bench
    PRIVATE nlq_test_support nlq_client PkgConfig::highway benchmark::benchmark_main)
endif()
add_executable(bare_stream EXCLUDE_FROM_ALL bench/bare_stream.cc)
target_link_libraries(bare_stream PRIVATE nlq_proto)
