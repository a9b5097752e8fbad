cmake_minimum_required(VERSION 3.21)
project(consumer LANGUAGES CXX)

if(WEFT_URL)
  include(FetchContent)
  FetchContent_Declare(weft GIT_REPOSITORY "${WEFT_URL}" GIT_TAG "${WEFT_TAG}")
  FetchContent_MakeAvailable(weft)
else()
  find_package(weft 0.1 REQUIRED COMPONENTS npz safetensors linalg mpi)
endif()

add_executable(consumer main.cpp)
target_link_libraries(consumer PRIVATE weft::weft)

if(WITH_PARTS)
  add_subdirectory(parts)
  add_subdirectory(portable)
endif()
