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
  nlq_unite(${part}_test)
  target_link_libraries(${part}_test
    PRIVATE nlq_test_support nlq_client PkgConfig::highway TBB::tbb
            GTest::gmock_main)
endforeach()
add_test(NAME common COMMAND common_test)
add_test(NAME server COMMAND server_test)
# The learner's tests take most of the time, so they are shared between cores.
foreach(shard RANGE 3)
  add_test(NAME client_${shard} COMMAND client_test)
  set_tests_properties(client_${shard} PROPERTIES
    ENVIRONMENT "GTEST_TOTAL_SHARDS=4;GTEST_SHARD_INDEX=${shard}")
endforeach()

find_package(benchmark QUIET)
if(benchmark_FOUND)
  add_executable(kernel_bench EXCLUDE_FROM_ALL bench/kernels.cc)
  target_link_libraries(kernel_bench
    PRIVATE nlq_test_support nlq_client PkgConfig::highway benchmark::benchmark_main)
endif()
add_executable(bare_stream EXCLUDE_FROM_ALL bench/bare_stream.cc)
target_link_libraries(bare_stream PRIVATE nlq_allocator nlq_proto absl::synchronization)

# Only the threaded code, so that ThreadSanitizer needn't compile the learner.
add_executable(threads_test EXCLUDE_FROM_ALL
  common/rpc_test.cc server/episode_slots_test.cc server/threads_test.cc
  client/episode_runner_test.cc
  ../client/episode_runner.cc ../client/ordered_tasks.cc)
target_link_libraries(threads_test PRIVATE nlq_test_support GTest::gmock_main)

file(GLOB fuzzers fuzz/*.cc)
add_custom_target(fuzzers)
foreach(source ${fuzzers})
  cmake_path(GET source STEM name)
  add_executable(fuzz_${name} EXCLUDE_FROM_ALL ${source})
  target_link_libraries(fuzz_${name} PRIVATE nlq_server -fsanitize=fuzzer)
  add_dependencies(fuzzers fuzz_${name})
endforeach()
target_sources(fuzz_policy_file PRIVATE ../client/policy_file.cc)
target_link_libraries(fuzz_policy_file PRIVATE nlohmann_json::nlohmann_json)
