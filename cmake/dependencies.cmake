# OpenSSL and SQLite are linked: the system's shared ones on Linux, so that they get its security
# updates, and static ones on Windows. Asio, fmt and spdlog are compiled into ours from their headers.
find_package(Threads REQUIRED)
find_package(OpenSSL 3 REQUIRED)

# vcpkg's package knows its debug library from its release one, which CMake's module does not.
if(VCPKG_TOOLCHAIN)
  set(TIDEPOOL_SQLITE_PACKAGE unofficial-sqlite3)
  set(TIDEPOOL_SQLITE unofficial::sqlite3::sqlite3)
else()
  set(TIDEPOOL_SQLITE_PACKAGE SQLite3)
  set(TIDEPOOL_SQLITE SQLite::SQLite3)
endif()
find_package(${TIDEPOOL_SQLITE_PACKAGE} REQUIRED)

set(tidepool_header_folders "")
set(tidepool_library_targets "")
set(TIDEPOOL_LINKED_PACKAGES "") # Those that a program which links to ours must find again.

# A cross compiler must not see the whole of the host's include folder, so it gets links to the
# named entries alone.
function(tidepool_find_headers name header)
  find_path(TIDEPOOL_${name}_INCLUDE ${header} PATHS /usr/include /usr/share/include/llhttp
            NO_CMAKE_FIND_ROOT_PATH REQUIRED)
  set(folder "${TIDEPOOL_${name}_INCLUDE}")
  if(CMAKE_CROSSCOMPILING)
    set(links "${PROJECT_BINARY_DIR}/host-headers")
    file(MAKE_DIRECTORY "${links}")
    foreach(entry IN LISTS ARGN)
      file(CREATE_LINK "${folder}/${entry}" "${links}/${entry}" SYMBOLIC)
    endforeach()
    set(folder "${links}")
  endif()
  set(tidepool_header_folders ${tidepool_header_folders} "${folder}" PARENT_SCOPE)
endfunction()

# For a library that we compile under names of our own, which its package's binary does not have.
macro(tidepool_take_headers target)
  list(APPEND tidepool_header_folders "$<TARGET_PROPERTY:${target},INTERFACE_INCLUDE_DIRECTORIES>")
endmacro()

macro(tidepool_link package target)
  get_target_property(tidepool_type ${target} TYPE)
  if(tidepool_type STREQUAL "INTERFACE_LIBRARY")
    list(APPEND tidepool_library_targets "$<BUILD_INTERFACE:${target}>")
  else()
    list(APPEND tidepool_library_targets ${target})
    list(APPEND TIDEPOOL_LINKED_PACKAGES ${package})
  endif()
endmacro()

if(CMAKE_CROSSCOMPILING)
  tidepool_find_headers(SPDLOG spdlog/spdlog.h spdlog)
  tidepool_find_headers(FMT fmt/format.h fmt)
  tidepool_find_headers(JSON nlohmann/json.hpp nlohmann)
  tidepool_find_headers(CLI11 CLI/CLI.hpp CLI)
else()
  foreach(package spdlog fmt nlohmann_json CLI11)
    find_package(${package} CONFIG REQUIRED)
  endforeach()
  tidepool_take_headers(spdlog::spdlog_header_only)
  tidepool_take_headers(fmt::fmt-header-only)
  tidepool_link(nlohmann_json nlohmann_json::nlohmann_json)
  tidepool_link(CLI11 CLI11::CLI11) # vcpkg's is compiled.
  find_package(asio CONFIG QUIET)
  find_package(llhttp CONFIG QUIET)
endif()

# Only vcpkg gives Asio a package.
if(TARGET asio::asio)
  tidepool_take_headers(asio::asio)
else()
  tidepool_find_headers(ASIO asio.hpp asio.hpp asio)
endif()

# Its target's name depends on how it was built. Debian ships only its C sources.
foreach(target llhttp::llhttp llhttp::llhttp_shared llhttp::llhttp_static)
  if(TARGET ${target})
    set(tidepool_llhttp ${target})
  endif()
endforeach()
if(tidepool_llhttp)
  tidepool_link(llhttp ${tidepool_llhttp})
else()
  tidepool_find_headers(LLHTTP llhttp.h llhttp.h)
  find_path(TIDEPOOL_LLHTTP_SOURCES llhttp.c PATHS /usr/share/llhttp NO_CMAKE_FIND_ROOT_PATH REQUIRED)
endif()
list(REMOVE_DUPLICATES tidepool_header_folders)

# The compiled halves of fmt and Asio are built once, in core/format.cpp and net/asio.cpp. Their
# symbols get names of our own, so that they cannot clash with those of a program that links to us.
function(tidepool_use_libraries target)
  target_include_directories(${target} SYSTEM PRIVATE ${tidepool_header_folders})
  if(NOT target STREQUAL "tidepool_core") # A program that uses the pool alone needs none of them.
    target_link_libraries(${target} PRIVATE ${tidepool_library_targets})
  endif()
  target_compile_definitions(${target} PRIVATE
    ASIO_STANDALONE ASIO_NO_DEPRECATED ASIO_SEPARATE_COMPILATION asio=tidepool_asio
    asio_signal_handler=tidepool_asio_signal_handler
    asio_detail_posix_thread_function=tidepool_asio_thread_function
    "FMT_BEGIN_NAMESPACE=namespace fmt { inline namespace in_tidepool {" "FMT_END_NAMESPACE=}}"
    SPDLOG_FMT_EXTERNAL)
endfunction()

function(tidepool_use_llhttp target)
  if(NOT tidepool_llhttp)
    file(GLOB sources "${TIDEPOOL_LLHTTP_SOURCES}/*.c")
    set_source_files_properties(${sources} PROPERTIES COMPILE_OPTIONS -w)
    target_sources(${target} PRIVATE ${sources})
  endif()
endfunction()
