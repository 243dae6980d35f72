cmake_minimum_required(VERSION 3.16)
project(program C)

find_package(fern_task 99 QUIET)
if(fern_task_FOUND)
  message(FATAL_ERROR "a version that does not exist was accepted")
endif()
find_package(fern_task 0.1 REQUIRED)

add_executable(shared program.c)
target_link_libraries(shared fern_task::fern_task)
add_executable(static program.c)
target_link_libraries(static fern_task::static)
