tidepool_library(service)
tidepool_use_libraries(tidepool_service)
target_link_libraries(tidepool_service PUBLIC tidepool_config PRIVATE OpenSSL::SSL ${TIDEPOOL_SQLITE})

# A room's embed.cmake lists the files that it embeds in the program.
file(GLOB lists CONFIGURE_DEPENDS */embed.cmake)
foreach(list IN LISTS lists)
  include("${list}")
endforeach()

add_executable(tidepool main.cpp)
tidepool_own_code(tidepool)
target_link_libraries(tidepool PRIVATE tidepool_service)
set_target_properties(tidepool PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}")

if(WIN32)
  target_link_libraries(tidepool_service PRIVATE advapi32 bcrypt crypt32 shell32 user32 ws2_32 mswsock)
  include(host/windows/resources/resources.cmake)
endif()
