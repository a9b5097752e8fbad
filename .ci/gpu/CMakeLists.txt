# A user's project with one file for the GPU.
cmake_minimum_required(VERSION 3.25)
set(CMAKE_CUDA_ARCHITECTURES 90)
project(two_statements CXX CUDA)

add_subdirectory(../.. weft)
add_executable(two_statements two_statements.cu)
target_link_libraries(two_statements PRIVATE weft::gpu)
