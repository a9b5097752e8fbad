# Each folder is one program of the same name, built into this folder of the build tree,
# unless it has a CMakeLists.txt of its own.
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}")

find_package(cxxopts REQUIRED)
find_package(tinyobjloader REQUIRED)
find_library(WEFT_STB_LIBRARY stb REQUIRED)

add_library(weft_example INTERFACE)
target_include_directories(weft_example INTERFACE .)
target_link_libraries(weft_example INTERFACE
  weft_with_engine cxxopts::cxxopts tinyobjloader::tinyobjloader_double "${WEFT_STB_LIBRARY}")

weft_list_folders(folders)
foreach(name IN LISTS folders)
  file(GLOB sources CONFIGURE_DEPENDS ${name}/*.cpp)
  if(EXISTS "${CMAKE_CURRENT_SOURCE_DIR}/${name}/CMakeLists.txt")
    add_subdirectory(${name})
  elseif(sources)
    add_executable(${name} ${sources})
    target_link_libraries(${name} PRIVATE weft_example)
  endif()
endforeach()
