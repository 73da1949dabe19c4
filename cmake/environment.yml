# The compiler and libraries from conda-forge, for a build on any Linux.
channels: [conda-forge]
dependencies:
  - cli11
  - cmake
  - eigen
  - gcc
  - gmock
  - gtest
  - gxx
  - libabseil
  - libgrpc
  - libhwy
  - libprotobuf
  - libzip
  - mimalloc
  - ninja
  - nlohmann_json
  - openssl
  - pkgconf
  - pugixml
  - re2
  - sleef
  - spdlog
  - sysroot_linux-64=2.34
  - tbb-devel
  - yaml
  - zlib
