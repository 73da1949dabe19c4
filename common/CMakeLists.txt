file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cc)
add_library(nlq_common STATIC ${sources})
nlq_unite(nlq_common)
target_include_directories(nlq_common
  PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}>
  PRIVATE ${NLQ_BOOST_INCLUDE} ${NLQ_RANDOM123_INCLUDE})
target_link_libraries(nlq_common
  PUBLIC nlq_proto absl::status absl::statusor absl::strings absl::str_format
         absl::synchronization absl::time Threads::Threads
  PRIVATE asmjit::asmjit CLI11::CLI11 OpenSSL::Crypto PkgConfig::highway PkgConfig::re2
          PkgConfig::sleef PkgConfig::yaml TBB::tbb)
set_property(SOURCE flags.cc
  PROPERTY COMPILE_DEFINITIONS NLQ_VERSION="${PROJECT_VERSION}")
set_property(SOURCE flags.cc PROPERTY COMPILE_OPTIONS -O1)
# The kernels count on loops being unrolled and vectorised.
set_property(SOURCE compute/kernels.cc PROPERTY COMPILE_OPTIONS -O3)

# For the programs to link first. Large messages make glibc's allocator map fresh
# pages all the time, which costs a fifth of the speed on short episodes.
add_library(nlq_allocator INTERFACE)
if(NOT NLQ_SANITIZE)
  find_library(NLQ_MIMALLOC mimalloc REQUIRED)
  target_link_libraries(nlq_allocator INTERFACE ${NLQ_MIMALLOC})
endif()
