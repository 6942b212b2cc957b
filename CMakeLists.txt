cmake_minimum_required(VERSION 3.25)
project(tidepool VERSION 0.3.0 LANGUAGES C CXX)

option(TIDEPOOL_TESTS "Build the tests" ${PROJECT_IS_TOP_LEVEL})
option(TIDEPOOL_INSTALL "Add the install rules" ${PROJECT_IS_TOP_LEVEL})
option(TIDEPOOL_BENCHMARKS "Build the benchmarks; on Linux, needs Google Benchmark, ACE and libpq" OFF)
option(TIDEPOOL_FUZZERS "Build the libFuzzer targets; needs Clang" OFF)
option(TIDEPOOL_WERROR "Treat warnings as errors" OFF)

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)

include(GNUInstallDirs)
include(cmake/targets.cmake)
include(cmake/dependencies.cmake)

add_subdirectory(core)
add_subdirectory(net)
add_subdirectory(config)
add_subdirectory(service)

# A project that includes this one wants the libraries alone.
if(NOT PROJECT_IS_TOP_LEVEL)
  set_target_properties(tidepool PROPERTIES EXCLUDE_FROM_ALL ON)
elseif(WIN32)
  add_subdirectory(installer)
endif()

if(TIDEPOOL_INSTALL)
  include(cmake/install.cmake)
endif()

if(TIDEPOOL_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
