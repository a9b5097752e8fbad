# What Weft's own tests, examples and benchmarks share. A project that uses Weft sees none of it.
option(WEFT_OPENMP "Build Weft's own programs with OpenMP" ON)
option(WEFT_WERROR "Treat warnings in Weft's own programs as errors" OFF)
set(WEFT_ARCH_FLAGS "-march=native" CACHE STRING "The instruction set of Weft's own programs")
find_program(WEFT_PYTHON python3 HINTS /usr/bin DOC "A Python that has NumPy")

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_EXTENSIONS OFF)
# An imported target would make the library a system header and so hide its warnings.
set_property(TARGET weft::weft PROPERTY INTERFACE_INCLUDE_DIRECTORIES "")

# The flags of every program.
add_library(weft_flags INTERFACE)
separate_arguments(arch_flags UNIX_COMMAND "${WEFT_ARCH_FLAGS}")
target_compile_options(weft_flags INTERFACE ${arch_flags})
if(WEFT_OPENMP)
  find_package(OpenMP REQUIRED)
  target_link_libraries(weft_flags INTERFACE OpenMP::OpenMP_CXX)
endif()

# Warnings, and every part of Weft that this machine can build.
add_library(weft_parts INTERFACE)
target_include_directories(weft_parts INTERFACE "${weft_INCLUDE_DIR}")
target_compile_options(weft_parts INTERFACE
  -Wall -Wextra -Wpedantic -Wshadow $<$<BOOL:${WEFT_WERROR}>:-Werror>)
# Notes on changes in compilers older than any that Weft supports.
target_compile_options(weft_parts INTERFACE $<$<CXX_COMPILER_ID:GNU>:-Wno-psabi>)
target_link_libraries(weft_parts INTERFACE weft::weft)
foreach(part npz safetensors metis dlpack linalg mpi)
  target_link_libraries(weft_parts INTERFACE $<TARGET_NAME_IF_EXISTS:weft::${part}>)
endforeach()
target_link_options(weft_parts INTERFACE $<$<PLATFORM_ID:Linux>:LINKER:--as-needed>)

# Both, header-only.
add_library(weft_development INTERFACE)
target_link_libraries(weft_development INTERFACE weft_flags weft_parts)

# The same over one weft::engine for all programs. A program with flags of its own, such as a
# sanitizer's or another -march, sets the target property WEFT_HEADER_ONLY.
add_library(weft_engine_library STATIC EXCLUDE_FROM_ALL)
target_link_libraries(weft_engine_library PRIVATE weft_development weft::engine)
set_property(TARGET weft_engine_library PROPERTY POSITION_INDEPENDENT_CODE ON)
add_library(weft_with_engine INTERFACE)
set(uses_engine "$<NOT:$<BOOL:$<TARGET_PROPERTY:WEFT_HEADER_ONLY>>>")
target_compile_definitions(weft_with_engine INTERFACE
  "$<$<AND:$<COMPILE_LANGUAGE:CXX>,${uses_engine}>:WEFT_EXTERN_ENGINE>")
target_link_libraries(weft_with_engine INTERFACE weft_development weft_engine_library)

# Sets `result` to the names of the folders in the current one.
function(weft_list_folders result)
  file(GLOB entries RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}" CONFIGURE_DEPENDS *)
  set(folders "")
  foreach(entry IN LISTS entries)
    if(IS_DIRECTORY "${CMAKE_CURRENT_SOURCE_DIR}/${entry}" AND NOT entry MATCHES "^[._]")
      list(APPEND folders ${entry})
    endif()
  endforeach()
  set(${result} ${folders} PARENT_SCOPE)
endfunction()
