find_package(benchmark REQUIRED)

add_library(weft_benchmark INTERFACE)
target_include_directories(weft_benchmark INTERFACE .)
target_link_libraries(weft_benchmark INTERFACE weft_development benchmark::benchmark)

# Each NAME.cpp here is a Google Benchmark program, bench_NAME, with or without its own main.
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
foreach(source IN LISTS sources)
  cmake_path(GET source STEM name)
  add_executable(bench_${name} "${source}")
  target_link_libraries(bench_${name} PRIVATE weft_benchmark benchmark::benchmark_main)
endforeach()

include(harness/Contenders.cmake)

weft_list_folders(folders)
foreach(folder IN LISTS folders)
  if(EXISTS "${CMAKE_CURRENT_SOURCE_DIR}/${folder}/CMakeLists.txt")
    add_subdirectory(${folder})
  endif()
endforeach()
