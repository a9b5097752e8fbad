# The functions that the CMakeLists.txt files under tests/ are written with.
add_library(weft_testing INTERFACE)
target_include_directories(weft_testing INTERFACE "${PROJECT_SOURCE_DIR}/tests")
target_link_libraries(weft_testing INTERFACE weft_with_engine)

# GCC otherwise starts to collect its garbage at 128 MB, and spends a tenth of its time on that.
target_compile_options(weft_testing INTERFACE $<$<CXX_COMPILER_ID:GNU>:--param=ggc-min-heapsize=1500000>)

# A cross compiler, or another standard library, can use Boost's headers but not its libraries.
option(WEFT_BUILD_BOOST_TEST "Compile Boost.Test from its headers" ${CMAKE_CROSSCOMPILING})
if(WEFT_BUILD_BOOST_TEST)
  add_library(weft_boost_test STATIC "${PROJECT_SOURCE_DIR}/tests/support/boost_test.cpp")
  target_compile_options(weft_boost_test PRIVATE -O0)
  target_compile_definitions(weft_boost_test INTERFACE BOOST_TEST_DYN_LINK)
  target_link_libraries(weft_testing INTERFACE weft_boost_test)
else()
  find_package(Boost REQUIRED NO_MODULE COMPONENTS unit_test_framework)
  target_link_libraries(weft_testing INTERFACE Boost::unit_test_framework)
endif()

add_library(weft_test_main OBJECT "${PROJECT_SOURCE_DIR}/tests/support/main.cpp")
target_link_libraries(weft_test_main PUBLIC weft_testing)
target_precompile_headers(weft_test_main PRIVATE <boost/test/unit_test.hpp> <tensor/tensor.hpp>)
# GCC's precompiled headers lose the pragma that silences this inside its own AVX-512 intrinsics.
target_compile_options(weft_test_main PUBLIC $<$<CXX_COMPILER_ID:GNU>:-Wno-maybe-uninitialized>)

# Lets a program run the kernels of <tensor/gpu.hpp> on host threads.
add_library(weft_host_threads INTERFACE)
target_sources(weft_host_threads INTERFACE "${PROJECT_SOURCE_DIR}/tests/gpu/host_threads/runtime.cpp")
target_include_directories(weft_host_threads SYSTEM INTERFACE "${PROJECT_SOURCE_DIR}/tests/gpu/host_threads")
target_compile_definitions(weft_host_threads INTERFACE WEFT_CUDA_STAND_IN)

# weft_add_test_program(TARGET [OWN_MAIN] SOURCES file...)
# A Boost.Test program. Its files are compiled a few at a time, so that they share instantiations.
function(weft_add_test_program target)
  cmake_parse_arguments(PARSE_ARGV 1 arg OWN_MAIN "" SOURCES)
  add_executable(${target} ${arg_SOURCES})
  target_link_libraries(${target} PRIVATE weft_testing)
  if(NOT arg_OWN_MAIN)
    target_link_libraries(${target} PRIVATE weft_test_main)
    target_precompile_headers(${target} REUSE_FROM weft_test_main)
    set_target_properties(${target} PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 6)
  endif()
endfunction()

# weft_add_test(NAME command...)
# Runs the command in a folder of its own. Idle OpenMP threads sleep, since tests share the cores.
# Open MPI and MPICH may run as root and oversubscribed, and stay on this machine.
function(weft_add_test name)
  set(folder "${PROJECT_BINARY_DIR}/tests/run/${name}")
  file(MAKE_DIRECTORY "${folder}")
  add_test(NAME ${name} COMMAND ${ARGN} WORKING_DIRECTORY "${folder}")
  set_property(TEST ${name} PROPERTY TIMEOUT 300)
  set_property(TEST ${name} PROPERTY ENVIRONMENT
    OMP_WAIT_POLICY=passive PYTHONDONTWRITEBYTECODE=1
    "LSAN_OPTIONS=suppressions=${PROJECT_SOURCE_DIR}/tests/support/leaks.supp"
    OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1
    OMPI_MCA_rmaps_base_oversubscribe=1 PRTE_MCA_rmaps_default_mapping_policy=:oversubscribe
    OMPI_MCA_hwloc_base_binding_policy=none OMPI_MCA_mpi_yield_when_idle=1
    OMPI_MCA_pml=ob1 OMPI_MCA_btl=self,vader OMPI_MCA_oob_tcp_if_include=lo
    HYDRA_IFACE=lo UCX_TLS=self,sm)
endfunction()

# weft_add_mpi_test(NAME RANKS TARGET argument...)
function(weft_add_mpi_test name ranks target)
  weft_add_test(${name} "${MPIEXEC_EXECUTABLE}" -n ${ranks} $<TARGET_FILE:${target}> ${ARGN})
  set_property(TEST ${name} PROPERTY PROCESSORS ${ranks})
  # Open MPI leaks in plugins that it unloads, where no suppression can name them. The same tests
  # run on threads too, with leaks checked.
  set_property(TEST ${name} APPEND PROPERTY ENVIRONMENT ASAN_OPTIONS=detect_leaks=0)
endfunction()

# weft_add_python_test(NAME SCRIPT argument...)
function(weft_add_python_test name script)
  cmake_path(ABSOLUTE_PATH script)
  weft_add_test(${name} "${WEFT_PYTHON}" "${script}" ${ARGN})
endfunction()
