# The sources under a folder, less the other platform's: its half of each _win32/_posix pair, and
# its windows/ or posix/ folder.
function(tidepool_sources result folder)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS "${folder}/*.cpp")
  if(WIN32)
    list(FILTER sources EXCLUDE REGEX "(_posix(_test)?|/posix/[^/]+)\\.cpp$")
  else()
    list(FILTER sources EXCLUDE REGEX "(_win32(_test)?|/windows/[^/]+)\\.cpp$")
  endif()
  set(${result} ${sources} PARENT_SCOPE)

  # Each room is compiled as one file, since most of the time goes on library headers.
  # A room's system code is another, which keeps the system's macros out of the rest.
  foreach(source IN LISTS sources)
    cmake_path(RELATIVE_PATH source BASE_DIRECTORY "${tidepool_SOURCE_DIR}" OUTPUT_VARIABLE path)
    cmake_path(GET path PARENT_PATH room)
    if(path MATCHES "_(posix|win32)")
      string(APPEND room "/system")
    endif()
    string(MAKE_C_IDENTIFIER "${room}" room)
    set_source_files_properties("${source}" PROPERTIES UNITY_GROUP ${room})
  endforeach()
endfunction()

# Settings for this project's own code. None of them reaches a program that links to it.
function(tidepool_own_code target)
  target_include_directories(${target} PRIVATE "${tidepool_SOURCE_DIR}")
  target_compile_definitions(${target} PRIVATE TIDEPOOL_VERSION="${tidepool_VERSION}")
  set_target_properties(${target} PROPERTIES
    COMPILE_WARNING_AS_ERROR ${TIDEPOOL_WERROR} UNITY_BUILD ON UNITY_BUILD_MODE GROUP)
  if(MSVC)
    target_compile_options(${target} PRIVATE /W3 /permissive- /utf-8 /bigobj)
  else()
    target_compile_options(${target} PRIVATE
      -Wall -Wextra -Wpedantic -Wno-missing-field-initializers)
  endif()
  if(WIN32)
    target_compile_definitions(${target} PRIVATE
      _WIN32_WINNT=0x0A00 WIN32_LEAN_AND_MEAN NOMINMAX= UNICODE _UNICODE _CRT_SECURE_NO_WARNINGS)
  endif()
endfunction()

# Makes the calling folder the library tidepool::<name>.
function(tidepool_library name)
  tidepool_sources(sources "${CMAKE_CURRENT_SOURCE_DIR}")
  list(FILTER sources EXCLUDE REGEX "/main\\.cpp$")
  add_library(tidepool_${name} STATIC ${sources})
  add_library(tidepool::${name} ALIAS tidepool_${name})
  set_target_properties(tidepool_${name} PROPERTIES EXPORT_NAME ${name})
  target_compile_features(tidepool_${name} PUBLIC cxx_std_20)
  if(EXISTS "${CMAKE_CURRENT_SOURCE_DIR}/include")
    target_include_directories(tidepool_${name} PUBLIC
      "$<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>"
      "$<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>")
  endif()
  tidepool_own_code(tidepool_${name})
endfunction()

# Builds a file into the target, as the function `std::string_view tidepool::<name>()`. It becomes a
# list of bytes, since MSVC limits the length of a string.
function(tidepool_embed target name file)
  file(READ "${file}" bytes HEX)
  string(REGEX REPLACE "(..)" "'\\\\x\\1',\n" bytes "${bytes}")
  string(REGEX MATCH "^(.+)::(.+)$" _ "${name}")
  set(source "${CMAKE_CURRENT_BINARY_DIR}/embedded/${CMAKE_MATCH_2}.cpp")
  file(CONFIGURE OUTPUT "${source}" @ONLY CONTENT "#include <string_view>
namespace tidepool::${CMAKE_MATCH_1} {
std::string_view ${CMAKE_MATCH_2}() {
  static constexpr char kBytes[] = {@bytes@};
  return {kBytes, sizeof kBytes};
}
}
")
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS "${file}")
  target_sources(${target} PRIVATE "${source}")
endfunction()
