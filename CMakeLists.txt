cmake_minimum_required(VERSION 4.4)
project(nlq VERSION 0.1.0
        DESCRIPTION "Learns feedback controllers for black-box plants"
        LANGUAGES C CXX)

option(NLQ_TESTS "Build the tests" ${PROJECT_IS_TOP_LEVEL})
option(NLQ_WERROR "Treat the compiler's warnings as errors" OFF)
option(NLQ_UNITY "Compile each folder as one unit, for a quick first build" ON)
set(NLQ_SANITIZE "" CACHE STRING "Sanitizers, such as address,undefined")

include(cmake/options.cmake)
include(cmake/dependencies.cmake)

# client -> common <- server: neither side links the other.
add_subdirectory(proto)
add_subdirectory(common)
add_subdirectory(server)
add_subdirectory(client)
include(cmake/install.cmake)
if(NLQ_TESTS)
  add_executable(cartpole-cpp examples/cpp/cartpole.cc)
  target_link_libraries(cartpole-cpp PRIVATE nlq::plant)
  enable_testing()
  add_subdirectory(tests)
endif()
