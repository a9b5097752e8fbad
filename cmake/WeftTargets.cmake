# Defines weft::weft over weft_INCLUDE_DIR, and each optional target whose library is present.
# The source tree and the installed package both include this file, so the optional libraries are
# looked for where Weft is used and not where it was installed.

function(_weft_add_target name)
  add_library(weft::${name} INTERFACE IMPORTED GLOBAL)
  target_link_libraries(weft::${name} INTERFACE ${ARGN})
endfunction()

# For the C libraries that ship no usable CMake package.
function(_weft_add_c_library_target name header library)
  string(TOUPPER "WEFT_${library}" prefix)
  find_path(${prefix}_INCLUDE_DIR ${header})
  find_library(${prefix}_LIBRARY ${library})
  if(${prefix}_INCLUDE_DIR AND ${prefix}_LIBRARY)
    _weft_add_target(${name} weft::weft "${${prefix}_LIBRARY}")
    target_include_directories(weft::${name} INTERFACE "${${prefix}_INCLUDE_DIR}")
  endif()
endfunction()

function(_weft_add_targets)
  # Debian's xsimd target links to xtl, which it neither finds nor needs, so take only its headers.
  get_target_property(xsimd_folders xsimd INTERFACE_INCLUDE_DIRECTORIES)
  _weft_add_target(xsimd)
  target_include_directories(weft::xsimd INTERFACE ${xsimd_folders})

  _weft_add_target(weft weft::xsimd Threads::Threads)
  target_include_directories(weft::weft INTERFACE "${weft_INCLUDE_DIR}")
  target_compile_features(weft::weft INTERFACE cxx_std_20)

  # A source and not a library, since it must be built with the very flags of the files that use it.
  _weft_add_target(engine weft::weft)
  target_sources(weft::engine INTERFACE "${CMAKE_CURRENT_FUNCTION_LIST_DIR}/weft_engine.cpp")
  target_compile_definitions(weft::engine INTERFACE $<$<COMPILE_LANGUAGE:CXX>:WEFT_EXTERN_ENGINE>)

  _weft_add_c_library_target(npz zip.h zip)
  _weft_add_c_library_target(metis metis.h metis)
  if(TARGET weft::metis)
    target_link_libraries(weft::metis INTERFACE ${CMAKE_DL_LIBS})
  endif()

  find_path(WEFT_DLPACK_INCLUDE_DIR dlpack/dlpack.h)
  if(WEFT_DLPACK_INCLUDE_DIR)
    _weft_add_target(dlpack weft::weft)
    target_include_directories(weft::dlpack INTERFACE "${WEFT_DLPACK_INCLUDE_DIR}")
  endif()

  find_package(Eigen3 QUIET NO_MODULE)
  if(TARGET Eigen3::Eigen)
    _weft_add_target(linalg weft::weft Eigen3::Eigen)
    if(WEFT_USE_BLAS)
      find_package(BLAS REQUIRED)
      target_link_libraries(weft::linalg INTERFACE BLAS::BLAS)
      target_compile_definitions(weft::linalg INTERFACE EIGEN_USE_BLAS)
    endif()
    if(WEFT_USE_FFTW)
      find_path(WEFT_FFTW_INCLUDE_DIR fftw3.h REQUIRED)
      find_library(WEFT_FFTW_LIBRARY fftw3 REQUIRED)
      find_library(WEFT_FFTWF_LIBRARY fftw3f REQUIRED)
      target_include_directories(weft::linalg INTERFACE "${WEFT_FFTW_INCLUDE_DIR}")
      target_link_libraries(weft::linalg INTERFACE "${WEFT_FFTW_LIBRARY}" "${WEFT_FFTWF_LIBRARY}")
      target_compile_definitions(weft::linalg INTERFACE EIGEN_FFTW_DEFAULT)
    endif()
  endif()

  if(NOT TARGET nlohmann_json::nlohmann_json)
    find_package(nlohmann_json 3.9 QUIET)
  endif()
  if(TARGET nlohmann_json::nlohmann_json)
    _weft_add_target(safetensors weft::weft nlohmann_json::nlohmann_json)
  endif()

  # Finding pybind11 chooses a Python, so that is left to the project that builds the module.
  # It may do so in another folder, whose targets cannot be linked from here, so take the headers.
  _weft_add_target(pybind11 weft::weft)
  set(folders "$<TARGET_PROPERTY:pybind11::module,INTERFACE_INCLUDE_DIRECTORIES>")
  target_include_directories(weft::pybind11 INTERFACE "$<$<TARGET_EXISTS:pybind11::module>:${folders}>")

  # For a project that enables CUDA, which tells the linker where cuBLAS is.
  _weft_add_target(gpu weft::weft cublas)
  target_compile_options(weft::gpu INTERFACE
    "$<$<COMPILE_LANGUAGE:CUDA>:-std=c++20;--expt-relaxed-constexpr;--extended-lambda>")

  find_package(MPI 3.1 QUIET COMPONENTS CXX)
  if(MPI_CXX_FOUND)
    _weft_add_target(mpi weft::weft MPI::MPI_CXX)
  endif()
endfunction()

include("${CMAKE_CURRENT_LIST_DIR}/WeftKernels.cmake")
if(NOT TARGET weft::weft)
  _weft_add_targets()
endif()
