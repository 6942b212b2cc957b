# Builds the warm jobs' runners into the service. They must be in ASCII.
foreach(file python_runner.py powershell_runner.ps1)
  cmake_path(GET file STEM name)
  file(READ "${CMAKE_CURRENT_LIST_DIR}/${file}" bytes HEX)
  string(REGEX REPLACE "(..)" "0x\\1,\n" ${name} "${bytes}")
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS "${CMAKE_CURRENT_LIST_DIR}/${file}")
endforeach()
configure_file("${CMAKE_CURRENT_LIST_DIR}/runner_sources.cpp.in" runner_sources.cpp @ONLY)
target_sources(tidepool_service PRIVATE "${CMAKE_CURRENT_BINARY_DIR}/runner_sources.cpp")
