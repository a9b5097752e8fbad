set(Python3_EXECUTABLE "${WEFT_PYTHON}")
find_package(Python3 REQUIRED COMPONENTS Interpreter Development.Module)
find_package(pybind11 REQUIRED)

pybind11_add_module(python_module NO_EXTRAS module.cpp)
target_link_libraries(python_module PRIVATE weft::pybind11 weft_development)
