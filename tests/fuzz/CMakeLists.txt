if(NOT CMAKE_CXX_COMPILER_ID STREQUAL "Clang")
  message(FATAL_ERROR "libFuzzer comes with Clang; configure with -DCMAKE_CXX_COMPILER=clang++")
endif()

# The parsers are compiled again, with coverage feedback and without the rest of the server.
tidepool_sources(parsers "${PROJECT_SOURCE_DIR}/config")
foreach(file core/format core/text core/url core/utc core/os/process_lookup_posix
        core/os/random_posix net/asio net/cidr net/key net/options net/port_set net/secret
        net/http/authorization net/http/body_reader net/http/multipart net/http/request_reader
        net/http/site net/listen/proxy_header net/work/request_parser service/api/body_params
        service/jobs/invocation service/runs/model/run_id service/runs/model/run_status)
  list(APPEND parsers "${PROJECT_SOURCE_DIR}/${file}.cpp")
endforeach()

add_library(fuzzed_parsers STATIC ${parsers})
tidepool_own_code(fuzzed_parsers)
tidepool_use_libraries(fuzzed_parsers)
tidepool_use_llhttp(fuzzed_parsers)
target_link_libraries(fuzzed_parsers PRIVATE OpenSSL::Crypto)
target_include_directories(fuzzed_parsers PUBLIC
  "${PROJECT_SOURCE_DIR}/core/include" "${PROJECT_SOURCE_DIR}/net/include")
target_compile_definitions(fuzzed_parsers PUBLIC _GLIBCXX_ASSERTIONS)
target_compile_options(fuzzed_parsers PUBLIC
  -O1 -g1 -fsanitize=fuzzer-no-link,address,undefined -fno-sanitize-recover=all)
target_link_options(fuzzed_parsers INTERFACE -fsanitize=fuzzer,address,undefined)

add_custom_target(fuzzers)
foreach(name cidr config framing http multipart proxy_header)
  add_executable(${name}_fuzzer ${name}_fuzzer.cpp)
  tidepool_own_code(${name}_fuzzer)
  tidepool_use_libraries(${name}_fuzzer)
  target_link_libraries(${name}_fuzzer PRIVATE fuzzed_parsers)
  add_dependencies(fuzzers ${name}_fuzzer)
endforeach()
