cmake_minimum_required(VERSION 3.25)
project(minimal LANGUAGES CXX)
find_package(tidepool 0.1 REQUIRED)

add_executable(greeter greeter.cpp)
target_link_libraries(greeter PRIVATE tidepool::service)

add_executable(folder_size folder_size.cpp)
target_link_libraries(folder_size PRIVATE tidepool::core)

add_executable(faulty faulty.cpp)
target_link_libraries(faulty PRIVATE tidepool::service)

find_package(fmt REQUIRED)
add_executable(own_libraries own_libraries.cpp)
target_link_libraries(own_libraries PRIVATE tidepool::service fmt::fmt)
