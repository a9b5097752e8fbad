# Each folder is one program of the same name, built into this folder of the build tree,
# unless it has a CMakeLists.txt of its own.
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}")

find_package(cxxopts REQUIRED)
find_package(tinyobjloader REQUIRED)
find_library(WEFT_STB_LIBRARY stb REQUIRED)

add_library(weft_example INTERFACE)
target_include_directories(weft_example INTERFACE .)
target_compile_options(weft_example INTERFACE ${WEFT_EXAMPLE_OPTIONS})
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

option(WEFT_GPU "Build the GPU part of kmeans with nvcc" OFF)
if(WEFT_GPU)
  enable_language(CUDA)
  # A library of its own, since nvcc takes none of the other files' flags.
  add_library(kmeans_gpu STATIC kmeans/gpu.cpp)
  set_source_files_properties(kmeans/gpu.cpp PROPERTIES LANGUAGE CUDA)
  target_include_directories(kmeans_gpu PRIVATE "${weft_INCLUDE_DIR}")
  target_link_libraries(kmeans_gpu PRIVATE weft::gpu)
  set_property(TARGET kmeans PROPERTY SOURCES kmeans/main.cpp)
  target_link_libraries(kmeans PRIVATE kmeans_gpu)
endif()
