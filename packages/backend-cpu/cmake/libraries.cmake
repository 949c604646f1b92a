# Finds oneDNN, Highway and Eigen. Lists those that are missing or too old in HAFT_MISSING, and in the file
# missing-libraries.txt, from which scripts/build.mjs learns what to fetch.
#
# Their own CMake packages are not used: Debian's oneDNN asks for OpenCL headers that nothing here needs.

set(HAFT_MISSING "")

# Sets `out` to the value of a numeric macro in the first of the given headers that defines it.
function(haft_read_macro out macro)
  set(${out} 0 PARENT_SCOPE)
  foreach(header IN LISTS ARGN)
    if(EXISTS "${header}")
      file(STRINGS "${header}" line REGEX "^#define ${macro} +[0-9]+")
      if(line MATCHES "${macro} +([0-9]+)")
        set(${out} ${CMAKE_MATCH_1} PARENT_SCOPE)
        return()
      endif()
    endif()
  endforeach()
endfunction()

find_path(ONEDNN_INCLUDE_DIR oneapi/dnnl/dnnl.hpp)
find_library(ONEDNN_LIBRARY dnnl)
haft_read_macro(major DNNL_VERSION_MAJOR "${ONEDNN_INCLUDE_DIR}/oneapi/dnnl/dnnl_version.h")
haft_read_macro(minor DNNL_VERSION_MINOR "${ONEDNN_INCLUDE_DIR}/oneapi/dnnl/dnnl_version.h")
if(NOT ONEDNN_LIBRARY OR "${major}.${minor}" VERSION_LESS 2.6)
  list(APPEND HAFT_MISSING onednn)
endif()

find_path(HIGHWAY_INCLUDE_DIR hwy/highway.h)
find_library(HIGHWAY_LIBRARY hwy)
set(headers "${HIGHWAY_INCLUDE_DIR}/hwy/base.h" "${HIGHWAY_INCLUDE_DIR}/hwy/highway.h")
haft_read_macro(major HWY_MAJOR ${headers})
haft_read_macro(minor HWY_MINOR ${headers})
haft_read_macro(patch HWY_PATCH ${headers})
if(NOT HIGHWAY_LIBRARY OR "${major}.${minor}.${patch}" VERSION_LESS 1.0.3)
  list(APPEND HAFT_MISSING highway)
endif()

find_path(EIGEN_INCLUDE_DIR Eigen/Core PATH_SUFFIXES eigen3)
if(NOT EIGEN_INCLUDE_DIR)
  list(APPEND HAFT_MISSING eigen)
endif()

file(WRITE "${CMAKE_BINARY_DIR}/missing-libraries.txt" "${HAFT_MISSING}")
