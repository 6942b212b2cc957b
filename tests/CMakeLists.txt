# Debian's GoogleTest library is native only, so a cross build compiles it from source.
if(CMAKE_CROSSCOMPILING)
  set(INSTALL_GTEST OFF)
  add_subdirectory(/usr/src/googletest googletest EXCLUDE_FROM_ALL SYSTEM)
else()
  find_package(GTest CONFIG REQUIRED)
endif()

add_subdirectory(child)

# One executable for each source folder, from the subfolder of the same name.
foreach(folder core net config service)
  tidepool_sources(sources "${CMAKE_CURRENT_SOURCE_DIR}/${folder}")
  add_executable(${folder}_tests ${sources})
  tidepool_own_code(${folder}_tests)
  tidepool_use_libraries(${folder}_tests)
  target_compile_definitions(${folder}_tests PRIVATE
    TIDEPOOL_SOURCE_DIR="${PROJECT_SOURCE_DIR}" TIDEPOOL_JOB_CHILD="$<TARGET_FILE:job_child>")
  add_dependencies(${folder}_tests job_child)
  target_link_libraries(${folder}_tests PRIVATE tidepool_${folder} GTest::gmock_main)
  if(NOT MSVC)
    target_compile_options(${folder}_tests PRIVATE -O0) # They spend their time in the libraries.
  endif()
  if(CMAKE_CROSSCOMPILING)
    target_link_options(${folder}_tests PRIVATE
      "-B${PROJECT_SOURCE_DIR}/cmake/lld" -fno-use-linker-plugin)
  endif()
  add_test(NAME ${folder} COMMAND ${folder}_tests)
  set_tests_properties(${folder} PROPERTIES TIMEOUT 1200)
endforeach()
target_link_libraries(net_tests PRIVATE OpenSSL::SSL)
target_link_libraries(service_tests PRIVATE OpenSSL::SSL ${TIDEPOOL_SQLITE})
if(MINGW)
  target_compile_options(service_tests PRIVATE -Wa,-mbig-obj) # Unoptimised, it has too many sections.
endif()

# The simulator is the exception. It has one thread.
if(NOT MSVC)
  set_source_files_properties(core/simulated_pool.cpp PROPERTIES
    COMPILE_OPTIONS "-O2;-fno-sanitize=thread")
endif()

# The long simulations have one thread, and a sanitizer makes them many times slower. So TSan
# leaves them out, and ASan runs a part.
if(CMAKE_CXX_FLAGS_RELEASE MATCHES "sanitize=thread")
  set_tests_properties(core service PROPERTIES
    ENVIRONMENT "GTEST_FILTER=-Tuner/*:Seeds/Tuning.*:RunSimulation.*:ScheduleTest.*")
elseif(CMAKE_CXX_FLAGS_RELEASE MATCHES "sanitize")
  set_tests_properties(core service PROPERTIES
    ENVIRONMENT "GTEST_FILTER=-Tuner/*;TIDEPOOL_SEEDS=200")
endif()

if(TIDEPOOL_BENCHMARKS)
  add_subdirectory(bench)
endif()
if(TIDEPOOL_FUZZERS)
  add_subdirectory(fuzz)
endif()
