tidepool_library(core)
tidepool_use_libraries(tidepool_core)
set_source_files_properties(format.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
target_link_libraries(tidepool_core PUBLIC Threads::Threads)
if(WIN32)
  target_link_libraries(tidepool_core PRIVATE bcrypt synchronization winmm)
endif()

# On Windows, the default semaphore of GCC 12's library can miss its wake-up. A std::stop_callback
# that ends as it is called would then hold its worker for ever. This changes the class's layout,
# so programs that link to us get it too.
if(MINGW AND CMAKE_CXX_COMPILER_ID STREQUAL "GNU" AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 13)
  target_compile_definitions(tidepool_core PUBLIC _GLIBCXX_USE_POSIX_SEMAPHORE=1)
endif()
