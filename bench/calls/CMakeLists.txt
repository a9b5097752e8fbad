set(CMAKE_RUNTIME_OUTPUT_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}/..")

# The same kernels twice: built for this processor, and picked at start-up.
add_executable(calls_native EXCLUDE_FROM_ALL rows.cpp kernels.cpp)
target_link_libraries(calls_native PRIVATE contender)
target_compile_definitions(calls_native PRIVATE BENCH_NATIVE)

add_executable(calls_dispatched EXCLUDE_FROM_ALL rows.cpp $<TARGET_OBJECTS:contender>)
target_include_directories(calls_dispatched PRIVATE ..)
target_link_libraries(calls_dispatched PRIVATE
  weft_parts benchmark::benchmark $<TARGET_NAME_IF_EXISTS:OpenMP::OpenMP_CXX>)
weft_add_kernels(calls_dispatched kernels.cpp)

set(Python3_EXECUTABLE "${WEFT_PYTHON}")
find_package(Python3 REQUIRED COMPONENTS Interpreter Development.Module)
find_package(pybind11 REQUIRED)
pybind11_add_module(calls_module EXCLUDE_FROM_ALL NO_EXTRAS module.cpp)
target_link_libraries(calls_module PRIVATE weft::pybind11 weft_development)
