tidepool_library(config)
tidepool_use_libraries(tidepool_config)
target_link_libraries(tidepool_config PUBLIC tidepool_net)

file(READ tidepool.json default_config)
file(READ ../installer/jobs/word-count.ps1 sample_job)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS
  tidepool.json ../installer/jobs/word-count.ps1)
configure_file(shipped.cpp.in shipped.cpp @ONLY)
target_sources(tidepool_config PRIVATE "${CMAKE_CURRENT_BINARY_DIR}/shipped.cpp")
