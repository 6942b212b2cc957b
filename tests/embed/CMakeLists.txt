# A project of its own, which gets tidepool in either of the two ways that a user would.
cmake_minimum_required(VERSION 3.25)
project(phonebook LANGUAGES CXX)

if(TIDEPOOL_GIT_URL)
  include(FetchContent)
  FetchContent_Declare(tidepool GIT_REPOSITORY "${TIDEPOOL_GIT_URL}" GIT_TAG main)
  FetchContent_MakeAvailable(tidepool)
else()
  find_package(tidepool 0.1 REQUIRED)
endif()

find_package(SQLite3 REQUIRED)
add_executable(phonebook phonebook.cpp)
target_link_libraries(phonebook PRIVATE tidepool::service SQLite::SQLite3)
