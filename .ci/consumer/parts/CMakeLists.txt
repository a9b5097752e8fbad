add_executable(parts parts.cpp)
target_link_libraries(parts PRIVATE weft::linalg weft::safetensors)

find_package(Python3 REQUIRED COMPONENTS Interpreter Development.Module)
find_package(pybind11 REQUIRED)
pybind11_add_module(consumer_module NO_EXTRAS module.cpp)
target_link_libraries(consumer_module PRIVATE weft::pybind11)
