cmake_minimum_required(VERSION 4.4)
project(cartpole LANGUAGES CXX)

find_package(nlq 0.1 REQUIRED)

add_executable(cartpole cartpole.cc)
target_link_libraries(cartpole PRIVATE nlq::plant)
