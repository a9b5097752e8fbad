# The programs that the driver runs side by side. It builds the ones that it needs, by these names:
# SUITE_weft_TYPE[_some][_other], SUITE_PEER_TYPE[_conda][_threaded], breadth_AREA and copy.
set(WEFT_BENCH_PEERS "" CACHE PATH "A conda-forge prefix that holds newer Eigen and xtensor")
set(WEFT_BENCH_ROWS "" CACHE STRING "The rows that the SUITE_weft_TYPE_some programs compile")
set(WEFT_BENCH_INCLUDE "" CACHE PATH "The headers of Weft that the _other programs compile")

add_library(contender OBJECT harness/contender.cpp)
target_link_libraries(contender PUBLIC weft_benchmark)

function(add_contender target source)
  add_executable(${target} EXCLUDE_FROM_ALL "${source}")
  target_link_libraries(${target} PRIVATE contender)
  target_compile_definitions(${target} PRIVATE ${ARGN})
endfunction()

function(add_weft target source)
  add_contender(${target} "${source}" ${ARGN})
  if(WEFT_BENCH_INCLUDE)
    add_contender(${target}_other "${source}" ${ARGN})
    target_include_directories(${target}_other BEFORE PRIVATE "${WEFT_BENCH_INCLUDE}")
  endif()
endfunction()

function(add_peer target source)
  add_contender(${target} "${source}" ${ARGN})
  add_contender(${target}_threaded "${source}" ${ARGN} BENCH_THREADED)
  foreach(program ${target} ${target}_threaded)
    target_compile_options(${program} PRIVATE -w)
    if("BENCH_CONDA" IN_LIST ARGN)
      target_include_directories(${program} PRIVATE
        "${WEFT_BENCH_PEERS}/include/eigen3" "${WEFT_BENCH_PEERS}/include")
    endif()
  endforeach()
endfunction()

add_contender(copy harness/copy.cpp)

file(GLOB sources CONFIGURE_DEPENDS
  workloads/*.cpp tiny/*.cpp programs/*.cpp kernels/*.cpp routines/*.cpp
  fixed/*.cpp rows/*.cpp spots/*.cpp steps/*.cpp)
foreach(source IN LISTS sources)
  string(REGEX REPLACE ".*/([^/]+)/([^/]+)\\.cpp" "\\1_\\2" name "${source}")
  foreach(type float double)
    if(name MATCHES "_weft$")
      add_weft(${name}_${type} "${source}" BENCH_REAL=${type})
      add_weft(${name}_${type}_some "${source}" BENCH_REAL=${type} BENCH_ROWS="${WEFT_BENCH_ROWS}")
    else()
      add_peer(${name}_${type} "${source}" BENCH_REAL=${type})
      if(WEFT_BENCH_PEERS)
        add_peer(${name}_${type}_conda "${source}" BENCH_REAL=${type} BENCH_CONDA)
      endif()
    endif()
  endforeach()
endforeach()

foreach(type float double)
  target_link_libraries(routines_highway_${type} PRIVATE hwy_contrib hwy)
endforeach()

file(GLOB sources CONFIGURE_DEPENDS breadth/*.cpp)
foreach(source IN LISTS sources)
  cmake_path(GET source STEM area)
  add_contender(breadth_${area} "${source}")
endforeach()
